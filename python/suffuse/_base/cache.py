"""The user's cache folder, and connections to the private SQLite files in it."""

import atexit
import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_SECONDS_TO_WAIT = 10


def cache_path(name: str) -> Path:
    folder = os.environ.get("SUFFUSE_CACHE") or user_cache_path("suffuse", appauthor=False)
    return Path(folder).expanduser() / name


class SharedConnection:
    """The process's one connection to a cache, which stays open. Use it under `lock`."""

    def __init__(self, setup: str) -> None:
        self._setup = setup
        self.lock = threading.RLock()
        self._database: sqlite3.Connection | None = None
        self._file: tuple[int, int] | None = None
        atexit.register(self.close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before_fork,
                after_in_parent=lambda: self.lock.release(),
                after_in_child=lambda: setattr(self, "lock", threading.RLock()),
            )

    def open(self, path: Path) -> sqlite3.Connection:
        """Return a connection to the file that is now at `path`, which the user may delete."""
        if self._database is None or self._file != _identity(path):
            self.close()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._database = sqlite3.connect(path, _SECONDS_TO_WAIT, check_same_thread=False)
            self._database.executescript(self._setup)
            self._file = _identity(path)
        return self._database

    def close(self) -> None:
        with self.lock:
            if self._database is not None:
                self._database.close()
            self._database = self._file = None

    def _before_fork(self) -> None:
        # SQLite can corrupt a file whose connection is carried across a fork.
        self.lock.acquire()
        self.close()


def _identity(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return -1, -1
    return status.st_dev, status.st_ino

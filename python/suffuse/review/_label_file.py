"""The page's label file. Each change replaces it atomically, and counts once it is on disk."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import filelock
import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.files import create_empty, replacing
from suffuse._base.keys import texts
from suffuse._base.wording import fold
from suffuse.io import TextFormat, csv_lines, read_table
from suffuse.targets import (
    REVIEW_COLUMNS,
    ReviewEntry,
    RowKeys,
    keys_as_written,
    read_review,
    review_target,
)

Changes = Mapping[int, ReviewEntry | None]


class ConflictError(Exception):
    """Another tab or program has changed what the person saw."""


class LabelFile:
    """Holds the `entries` by row, the oldest first. One process at a time may have it open.

    A change replaces the dictionary instead of modifying it, so any thread may read it.
    """

    def __init__(self, path: str, target: str, keys: RowKeys) -> None:
        self.name, self.target, self._keys = path, target, keys
        self._path = Path(path).resolve()
        self.entries: dict[int, ReviewEntry] = {}
        self._csv_lines: dict[int, str] = {}
        self._version: tuple[int, int] | None = None
        [self._header] = csv_lines([[keys.key, target, *REVIEW_COLUMNS]])
        self._lock = filelock.FileLock(self.sidecar("lock"), thread_local=False)

    def __enter__(self) -> Self:
        create_empty(self.sidecar("lock"))
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"another `suffuse review` is writing {self.name}",
                "use its page, or stop it",
                code="file_locked",
            ) from None
        try:
            self._open()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def sidecar(self, kind: str) -> Path:
        """A hidden file that goes with this one."""
        return self._path.with_name(f".{self._path.name}.{kind}")

    def write(self, changes: Changes, order: Sequence[int] = ()) -> None:
        """Give these rows new entries, or none. After an error, `entries` is as it was.

        A new entry comes last, unless its row has a place in `order`.
        """
        if self._version_on_disk() not in (self._version, None):
            raise ConflictError(
                f"another program has changed {self.name}; start the command again to read it"
            )
        entries, csv = self.entries.copy(), self._csv_lines.copy()
        for row in changes:
            entries.pop(row, None)
            csv.pop(row, None)
        new = {row: entry for row, entry in changes.items() if entry is not None}
        entries.update(new)
        csv.update(self._as_csv(new))
        if order:
            entries = {row: entries[row] for row in (*order, *entries) if row in entries}
            csv = {row: csv[row] for row in entries}
        with replacing(str(self._path), holds_labels=True) as file:
            file.write("".join([self._header, *csv.values()]).encode())
        self._version = self._version_on_disk()
        self.entries, self._csv_lines = entries, csv

    def _open(self) -> None:
        self._version = self._version_on_disk()
        if self._path.exists() and self._path.stat().st_size:
            self.entries = self._read()
        keys = self._keys
        assert keys.fingerprints is not None
        self._fingerprints = keys.fingerprints(np.arange(len(keys.names)))
        self._csv_lines = self._as_csv(self.entries)
        self.write({})

    def _read(self) -> dict[int, ReviewEntry]:
        try:
            file = read_table(self.name, TextFormat(), header=False)
        except InputError as error:  # Its remedy names options that apply only to the data.
            remedy = "save it as CSV in UTF-8, or name another file"
            raise InputError(error.problem, remedy, code="bad_label_file") from None
        # Whatever else a person has put into the file would be lost with the next label.
        n_filled = sum(any(texts(column)) for column in file.data.columns)
        has_more = file.notes or n_filled > 2 + len(REVIEW_COLUMNS)
        if (column := review_target(file)) is None or has_more:
            raise InputError(
                f"{self.name} exists, and is not as `suffuse review` writes it",
                f"name another file with -o, and pass --labels {self.name} to start from it",
                code="bad_label_file",
            )
        if fold(column) != fold(self.target):
            raise InputError(
                f"{self.name} holds labels for {column!r}, not {self.target!r}",
                "name another file",
                code="bad_label_file",
                column=column,
            )
        self._keys = keys_as_written(file, self._keys)
        return read_review(file, self._keys)

    def _as_csv(self, entries: Mapping[int, ReviewEntry]) -> dict[int, str]:
        names = self._keys.names
        rows = [
            [str(names[row]), *entry, self._fingerprints[row]] for row, entry in entries.items()
        ]
        return dict(zip(entries, csv_lines(rows), strict=True))

    def _version_on_disk(self) -> tuple[int, int] | None:
        if not self._path.exists():
            return None
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

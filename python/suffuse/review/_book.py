"""The file of labels. Each change replaces it whole, and is on disk before it counts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import filelock
import numpy as np

from suffuse._base.files import create_empty, replacing
from suffuse._base.wording import fold
from suffuse.io import (
    REVIEW_COLUMNS,
    Identities,
    Line,
    TextFormat,
    csv_lines,
    read_review,
    read_table,
    reviewed_column,
    texts,
)

Changes = Mapping[int, Line | None]


class Conflict(Exception):
    """What the person saw has been changed from elsewhere."""


class Book:
    """The `lines` by row, the oldest first. They are replaced, never changed, so any thread reads.

    One process at a time may have it open.
    """

    def __init__(self, path: str, target: str, identities: Identities) -> None:
        self.name, self.target, self._identities = path, target, identities
        self._path = Path(path).resolve()
        self.lines: dict[int, Line] = {}
        self._texts: dict[int, str] = {}
        self._stamp: tuple[int, int] | None = None
        [self._header] = csv_lines([[identities.key, target, *REVIEW_COLUMNS]])
        self._lock = filelock.FileLock(self.beside("lock"), thread_local=False)

    def __enter__(self) -> Self:
        create_empty(self.beside("lock"))
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise ValueError(
                f"another `suffuse review` is writing {self.name}; use its page, or stop it"
            ) from None
        try:
            self._open()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def beside(self, kind: str) -> Path:
        """A hidden file that goes with this one."""
        return self._path.with_name(f".{self._path.name}.{kind}")

    def write(self, changes: Changes) -> None:
        """Give these rows new lines, or none. After an error, `lines` is as it was."""
        if self._stamp_now() not in (self._stamp, None):
            raise Conflict(
                f"another program has changed {self.name}; start the command again to read it"
            )
        lines, texts = self.lines.copy(), self._texts.copy()
        for row in changes:
            lines.pop(row, None)
            texts.pop(row, None)
        new = {row: line for row, line in changes.items() if line is not None}
        lines.update(new)
        texts.update(self._spelt(new))
        with replacing(str(self._path), holds_labels=True) as file:
            file.write("".join([self._header, *texts.values()]).encode())
        self._stamp = self._stamp_now()
        self.lines, self._texts = lines, texts

    def _open(self) -> None:
        identities, self._stamp = self._identities, self._stamp_now()
        assert identities.fingerprints is not None
        if self._path.exists() and self._path.stat().st_size:
            self.lines = self._read()
        self._prints = identities.fingerprints(np.arange(len(identities.names)))
        self._texts = self._spelt(self.lines)
        self.write({})

    def _read(self) -> dict[int, Line]:
        try:
            file = read_table(self.name, TextFormat(), header=False)
        except ValueError as error:  # Its advice names options, which are for the data alone.
            cause = str(error).partition(";")[0]
            raise ValueError(f"{cause}; save it as CSV in UTF-8, or name another file") from None
        # Whatever else a person has put into the file would be lost with the next label.
        n_filled = sum(any(texts(column)) for column in file.data.columns)
        has_more = file.notes or n_filled > 2 + len(REVIEW_COLUMNS)
        if (column := reviewed_column(file)) is None or has_more:
            raise ValueError(
                f"{self.name} exists, and is not as `suffuse review` writes it; name another "
                f"file with -o, and pass --labels {self.name} to start from its labels"
            )
        if fold(column) != fold(self.target):
            raise ValueError(
                f"{self.name} holds labels for {column!r}, not {self.target!r}; name another file"
            )
        return read_review(file, self._identities)

    def _spelt(self, lines: Mapping[int, Line]) -> dict[int, str]:
        names = self._identities.names
        rows = [[str(names[row]), *line, self._prints[row]] for row, line in lines.items()]
        return dict(zip(lines, csv_lines(rows), strict=True))

    def _stamp_now(self) -> tuple[int, int] | None:
        if not self._path.exists():
            return None
        status = self._path.stat()
        return status.st_mtime_ns, status.st_size

"""The file of labels that `suffuse review` keeps: its lines, and the rows that they belong to.

Each line has a fingerprint of its row, so that its label follows the row if the data is sorted.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.keys import row_numbers, texts
from suffuse._base.wording import count, fold
from suffuse.encoding import is_earlier_result
from suffuse.io.tables import Table, TextFormat, read_table

# After the row's number or file, and its label.
REVIEW_COLUMNS = ("purpose", "via", "fingerprint")
_CELLS_PER_SLICE = 2**20


class Line(NamedTuple):
    """What a person did with a row: `via` is one, bulk, fix, skip or rejected."""

    label: str
    purpose: str
    via: str

    @property
    def decides(self) -> bool:
        """Whether it stands in place of a label that came with the data. An empty fix withdraws."""
        return bool(self.label) or self.via == "fix"


class Identities(NamedTuple):
    """How the rows of `source` are named under the header `key`, and their fingerprints."""

    source: str
    key: str
    names: Sequence[object]
    find: Callable[[list[str]], np.ndarray]
    fingerprints: Callable[[np.ndarray], list[str]] | None

    @classmethod
    def of_table(cls, table: Table, n_rows: int, target: str) -> "Identities":
        """By all cells but labels and guesses. Without any such, only numbers tell rows apart."""
        names = table.data.column_names
        kept = sorted(
            (fold(name), place)
            for place, name in enumerate(names)
            if fold(name) != fold(target) and not is_earlier_result(name, names)
        )
        data = table.data.select([place for _, place in kept])
        prints = (lambda rows: _of_rows(data, rows)) if kept else None
        return cls(table.name, "row", range(n_rows), lambda keys: row_numbers(keys, n_rows), prints)

    @classmethod
    def of_images(cls, folder: str, images: list[str]) -> "Identities":
        """By the bytes of each file."""
        places = {name.strip(): row for row, name in enumerate(images)}
        return cls(
            folder,
            "file",
            images,
            lambda keys: np.array([places.get(key, -1) for key in keys], np.intp),
            lambda rows: [_of_file(os.path.join(folder, images[row])) for row in rows],
        )


def as_review_wrote(path: str) -> Table | None:
    """The file, if it is still in the UTF-8 of `review`, whatever the data's format is."""
    if os.path.isfile(path):
        with suppress(ValueError), open(path, "rb") as file:
            if file.readline(2**16).rstrip().endswith(",".join(REVIEW_COLUMNS).encode()):
                return read_table(path, TextFormat(), header=False)
    return None


def reviewed_column(file: Table) -> str | None:
    """The header over the labels, if `file`, read with no header, is one of `review`."""
    columns = _review_columns(file.data)
    return columns[1][0] if columns else None


def read_review(file: Table, identities: Identities) -> dict[int, Line]:
    """The line of each row, the oldest first. An error if a labelled row is no longer there."""
    columns = [column[1:] for column in _review_columns(file.data)]
    entries = [entry for entry in zip(*columns, strict=True) if any(entry)]
    lines = [Line(label, fold(purpose), fold(via)) for _, label, purpose, via, _ in entries]
    keys, prints = [entry[0] for entry in entries], [fold(entry[-1]) for entry in entries]
    rows = _follow(identities.find(keys), prints, identities)
    lost = [key for key, row, line in zip(keys, rows, lines, strict=True) if row < 0 and line.label]
    if lost:
        raise ValueError(
            f"{identities.source} has changed since {file.name} was written: it no longer has "
            f"what {count(len(lost), 'label')} of that file stood for, first the {identities.key} "
            f"{lost[0]}; restore it or delete such lines, or empty their cells under "
            f"'fingerprint' if the {identities.key} is still the right one"
        )
    found: dict[int, Line] = {}
    for row, line in zip(rows.tolist(), lines, strict=True):
        if row >= 0 and (other := found.setdefault(row, line)).label != line.label:
            raise ValueError(
                f"{file.name} labels the {identities.key} {identities.names[row]} both "
                f"{other.label!r} and {line.label!r}; keep one"
            )
    return found


def _follow(rows: np.ndarray, prints: list[str], identities: Identities) -> np.ndarray:
    """Lines keep their `rows` if those are unchanged. Others go to a free row that fits, or -1."""
    if identities.fingerprints is None:
        return rows
    named = np.flatnonzero(rows >= 0)
    for line, now in zip(named, identities.fingerprints(rows[named]), strict=True):
        if prints[line] not in ("", now):
            rows[line] = -1
    if (rows < 0).any():
        free, places = np.setdiff1d(np.arange(len(identities.names)), rows)[::-1], defaultdict(list)
        for row, now in zip(free, identities.fingerprints(free), strict=True):
            places[now].append(row)
        for line in np.flatnonzero(rows < 0):
            rows[line] = (places[prints[line]] or [-1]).pop()
    return rows


def _review_columns(data: pa.Table) -> list[list[str]]:
    """The key, the label and `REVIEW_COLUMNS`, with their headers, in any order."""
    named = [column for column in data.columns if any(texts(column[:1]))]
    names = [fold(texts(column[:1])[0]) for column in named]
    keys = [place for place, name in enumerate(names) if name in ("row", "file")][:1]
    if not keys or len(names) < 5 or not set(REVIEW_COLUMNS) <= set(names):
        return []
    # The labels' own header may be one of these names too, and comes first.
    own = [len(names) - 1 - names[::-1].index(name) for name in REVIEW_COLUMNS]
    label = min(set(range(len(names))) - {*keys, *own})
    return [texts(named[place]) for place in (*keys, label, *own)]


def _of_rows(data: pa.Table, rows: np.ndarray) -> list[str]:
    prints, step = [], max(1, _CELLS_PER_SLICE // data.num_columns)
    for start in range(0, len(rows), step):
        columns = map(_as_text, data.take(rows[start : start + step]).columns)
        joined = pc.binary_join_element_wise(*columns, "\x1f", null_handling="replace")
        prints += [_digest(text.replace("\r\n", "\n").encode()) for text in joined.to_pylist()]
    return prints


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = cells.decoded(column)
    with suppress(pa.ArrowException):
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pa.chunked_array([map(str, column.to_pylist())], pa.string())


def _of_file(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return _digest(file.read())
    return ""


def _digest(content: bytes) -> str:
    """The letter keeps a spreadsheet from taking it for a number."""
    return "h" + hashlib.sha256(content).hexdigest()[:16]

"""The label file of the review page: its entries, and the rows that they belong to.

Each entry has a fingerprint of its row, so that its label follows the row if the data is sorted.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError
from suffuse._base.keys import row_numbers, texts
from suffuse._base.wording import count, fold
from suffuse.targets._classes import class_labels
from suffuse.targets._join import LabelColumn, Table
from suffuse.targets._labels import Labels, Source

# These follow the row's number or file name, and its label.
REVIEW_COLUMNS = ("purpose", "via", "fingerprint")
_CELLS_PER_BATCH = 2**20


class ReviewEntry(NamedTuple):
    """What a person did with a row. `via` is "one", "bulk", "fix", "skip" or "rejected"."""

    label: str
    purpose: str
    via: str

    @property
    def overrides(self) -> bool:
        """Whether it replaces a label that came with the data. An empty fix withdraws one."""
        return bool(self.label) or self.via == "fix"


class RowKeys(NamedTuple):
    """How a review file identifies the rows of `source`: by `names`, under the header `key`."""

    source: str
    key: str
    names: Sequence[object]
    find: Callable[[list[str]], np.ndarray]
    fingerprints: Callable[[np.ndarray], list[str]] | None

    @classmethod
    def of_table(cls, source: str, data: pa.Table, n_rows: int) -> "RowKeys":
        """The fingerprints cover all of `data`. If it has no columns, there are none."""
        names = list(map(fold, data.column_names))
        data = data.select(sorted(range(len(names)), key=names.__getitem__))
        hashes = (lambda rows: _hash_rows(data, rows)) if names else None
        return cls(source, "row", range(n_rows), lambda keys: row_numbers(keys, n_rows), hashes)

    @classmethod
    def of_images(cls, folder: str, images: list[str]) -> "RowKeys":
        """The fingerprints cover the bytes of each file."""
        positions = {name.strip(): row for row, name in enumerate(images)}
        return cls(
            folder,
            "file",
            images,
            lambda keys: np.array([positions.get(key, -1) for key in keys], np.intp),
            lambda rows: [_hash_file(os.path.join(folder, images[row])) for row in rows],
        )


def review_target(file: Table) -> str | None:
    """The header of the labels if `file` is a review file, and otherwise None."""
    columns = _review_columns(file.data)
    return columns[1][0] if columns else None


def read_review(file: Table, keys: RowKeys) -> dict[int, ReviewEntry]:
    """The entry of each row, the oldest first. It is an error if a labelled row is gone."""
    columns = [column[1:] for column in _review_columns(file.data)]
    lines = [line for line in zip(*columns, strict=True) if any(line)]
    entries = [ReviewEntry(label, fold(purpose), fold(via)) for _, label, purpose, via, _ in lines]
    names, fingerprints = [line[0] for line in lines], [fold(line[-1]) for line in lines]
    rows = _follow_moved_rows(keys.find(names), fingerprints, keys)
    if lost := [names[line] for line in np.flatnonzero(rows < 0) if entries[line].label]:
        raise InputError(
            f"{keys.source} has changed since {file.name} was written: it no longer has what "
            f"{count(len(lost), 'label')} of that file stood for, first the {keys.key} {lost[0]}",
            "restore it or delete such lines, or empty their cells under 'fingerprint' if the "
            f"{keys.key} is still the right one",
            code="data_changed",
        )
    found: dict[int, ReviewEntry] = {}
    for row, entry in zip(rows.tolist(), entries, strict=True):
        if row >= 0 and (other := found.setdefault(row, entry)).label != entry.label:
            raise InputError(
                f"{file.name} labels the {keys.key} {keys.names[row]} both {other.label!r} and "
                f"{entry.label!r}",
                "keep one",
                code="conflicting_labels",
                row=row,
            )
    return found


def join_review(file: Table, keys: RowKeys) -> LabelColumn:
    """Join a review file to the rows, to be merged with other sources."""
    entries = read_review(file, keys)
    rows = np.array(list(entries), np.intp)
    return LabelColumn(
        source=file.name,
        rows=rows,
        cells=pa.chunked_array([[entry.label for entry in entries.values()]], pa.string()),
        purposes=np.array([entry.purpose for entry in entries.values()], object),
        header=review_target(file),
        describe_row=lambda line: f"{keys.key} {keys.names[rows[line]]}",
        overridden=rows[np.array([entry.overrides for entry in entries.values()], bool)],
    )


def with_review(
    given: Labels, entries: Mapping[int, ReviewEntry], name: str, n_rows: int
) -> Labels:
    """The `given` classes as text, updated with the `entries` of the review file `name`.

    Unlike `merge_labels` it parses nothing, because the page checks each class as it is typed.
    """
    edits = {row: entry.label for row, entry in entries.items() if entry.overrides}
    by_row = {row: text for row, text in sorted((given.texts() | edits).items()) if text}
    codes = {text: code for code, text in enumerate(sorted(set(by_row.values())))}
    rows = np.fromiter(by_row, np.intp)
    labels = class_labels(
        rows,
        np.array([codes[text] for text in by_row.values()], np.intp),
        np.fromiter(codes, object),
        n_rows,
    )
    source_ids = np.full(n_rows, len(given.sources), np.intp)
    source_ids[given.rows] = given.source_ids
    source_ids[list(edits)] = len(given.sources)
    suggested = [row for row, entry in entries.items() if entry.purpose == "learn"]
    checks = [row for row, entry in entries.items() if entry.purpose == "check"]
    drawn = np.array([*checks, *given.rows_with("check"), *given.skipped_checks], np.intp)
    labels = replace(
        labels,
        sources=(*given.sources, Source(name)),
        source_ids=source_ids[rows],
        skipped_checks=np.setdiff1d(drawn, rows),
    )
    labels = labels.with_purpose(
        np.array([*suggested, *given.rows_with("learn")], np.intp), "learn"
    )
    return labels.with_purpose(drawn, "check")


def _follow_moved_rows(rows: np.ndarray, fingerprints: list[str], keys: RowKeys) -> np.ndarray:
    """An entry keeps its row if that is unchanged. Otherwise it gets a free matching row, or -1."""
    if keys.fingerprints is None:
        return rows
    named = np.flatnonzero(rows >= 0)
    for line, current in zip(named, keys.fingerprints(rows[named]), strict=True):
        if fingerprints[line] not in ("", current):
            rows[line] = -1
    if (rows < 0).any():
        free, matches = np.setdiff1d(np.arange(len(keys.names)), rows)[::-1], defaultdict(list)
        for row, current in zip(free, keys.fingerprints(free), strict=True):
            matches[current].append(row)
        for line in np.flatnonzero(rows < 0):
            rows[line] = (matches[fingerprints[line]] or [-1]).pop()
    return rows


def _review_columns(data: pa.Table) -> list[list[str]]:
    """The key, the label and `REVIEW_COLUMNS` with their headers, wherever they are in `data`."""
    named = [column for column in data.columns if any(texts(column[:1]))]
    names = [fold(texts(column[:1])[0]) for column in named]
    keys = [position for position, name in enumerate(names) if name in ("row", "file")][:1]
    if not keys or len(names) < 5 or not set(REVIEW_COLUMNS) <= set(names):
        return []
    # The header of the labels may be one of these names too, and then comes first.
    fixed = [len(names) - 1 - names[::-1].index(name) for name in REVIEW_COLUMNS]
    label = min(set(range(len(names))) - {*keys, *fixed})
    return [texts(named[position]) for position in (*keys, label, *fixed)]


def _hash_rows(data: pa.Table, rows: np.ndarray) -> list[str]:
    hashes, step = [], max(1, _CELLS_PER_BATCH // data.num_columns)
    for start in range(0, len(rows), step):
        columns = map(_as_text, data.take(rows[start : start + step]).columns)
        joined = pc.binary_join_element_wise(*columns, "\x1f", null_handling="replace")
        hashes += [_hash(text.replace("\r\n", "\n").encode()) for text in joined.to_pylist()]
    return hashes


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = cells.decoded(column)
    with suppress(pa.ArrowException):
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    return pa.chunked_array([map(str, column.to_pylist())], pa.string())


def _hash_file(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return _hash(file.read())
    return ""


def _hash(content: bytes) -> str:
    """The leading letter keeps a spreadsheet from taking the hash for a number."""
    return "h" + hashlib.sha256(content).hexdigest()[:16]

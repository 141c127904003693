"""The label file of the review page: its entries, and the rows that they belong to.

Each entry has a fingerprint of its row, so that its label follows the row if the data is sorted.
It covers the columns that the data had at first, so more columns may be added.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, groupby, islice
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
from suffuse.targets._labels import NO_GROUP, Labels, Source

# These follow the row's number or file name, and its label.
REVIEW_COLUMNS = ("purpose", "via", "fingerprint")
_CELLS_PER_BATCH = 2**20
# The search for added columns looks at this many entries, and is bounded by these two.
_N_PROBES, _MAX_SUBSETS, _MAX_HASHED_CELLS = 8, 5000, 2**23
_SEPARATOR = "\x1f"


class ReviewEntry(NamedTuple):
    """What a person did with a row. The manual lists the values of `via`."""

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
    # The columns that the fingerprints cover, if the rows are those of a table.
    data: pa.Table | None = None

    @classmethod
    def of_table(cls, source: str, data: pa.Table, n_rows: int) -> "RowKeys":
        """The fingerprints cover all of `data`. If it has no columns, there are none."""
        ordered = data.select(_by_name(data))
        hashes = (lambda rows: _hash_rows(ordered, rows)) if data.num_columns else None
        return cls(
            source, "row", range(n_rows), lambda keys: row_numbers(keys, n_rows), hashes, data
        )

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


def keys_as_written(file: Table, keys: RowKeys) -> RowKeys:
    """`keys` without the columns that the data has gained since the review `file` was begun.

    The file does not name its columns, so subsets are tried until a fingerprint matches.
    """
    data, (names, *_, hashes) = keys.data, _review_columns(file.data)
    probes = [(name, fold(h)) for name, h in zip(names[1:], hashes[1:], strict=True) if h]
    if data is None or data.num_columns < 2 or not probes:
        return keys
    probes = probes[:: len(probes) // _N_PROBES + 1]
    rows, wanted = keys.find([name for name, _ in probes]), {each for _, each in probes}
    # All rows are searched only if no probe is in its place, as after sorting.
    n_affordable = max(_MAX_HASHED_CELLS // max(len(data) * data.num_columns, 1), 3)
    order = _by_name(data)
    for part, limit in ((data.take(rows[rows >= 0]), _MAX_SUBSETS), (data, n_affordable)):
        columns = [_as_text(column).fill_null("").to_pylist() for column in part.columns]
        for added in islice(_likely_additions(data.num_columns), min(limit, _MAX_SUBSETS)):
            kept = [position for position in order if position not in added]
            lines = map(_SEPARATOR.join, zip(*(columns[each] for each in kept), strict=True))
            if not wanted.isdisjoint(map(_hash_text, lines)):
                return RowKeys.of_table(keys.source, data.select(kept), len(keys.names))
    return keys


def _likely_additions(n_columns: int) -> Iterator[Collection[int]]:
    """The positions of added columns: none, some at either end, and then any few."""
    yield ()
    for size in range(1, n_columns):
        yield from (range(n_columns - size, n_columns), range(size))
    for size in range(1, n_columns):
        yield from combinations(range(n_columns), size)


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
    entries = read_review(file, keys_as_written(file, keys))
    rows = np.array(list(entries), np.intp)
    return LabelColumn(
        source=file.name,
        rows=rows,
        cells=pa.chunked_array([[entry.label for entry in entries.values()]], pa.string()),
        purposes=np.array([entry.purpose for entry in entries.values()], object),
        header=review_target(file),
        describe_row=lambda line: f"{keys.key} {keys.names[rows[line]]}",
        overridden=rows[np.array([entry.overrides for entry in entries.values()], bool)],
        actions=_bulk_actions(entries),
    )


def with_review(
    given: Labels, entries: Mapping[int, ReviewEntry], name: str, n_rows: int
) -> Labels:
    """The `given` classes as text, updated with the `entries` of the review file `name`.

    Unlike `merge_labels` it parses nothing, because the page checks each class as it is typed.
    """
    edits = {row: entry.label for row, entry in entries.items() if entry.overrides}
    by_row = {row: text for row, text in sorted((given.texts() | edits).items()) if text}
    classes = sorted({*by_row.values(), *weak_classes(given)})
    codes = {text: code for code, text in enumerate(classes)}
    rows = np.fromiter(by_row, np.intp)
    labels = class_labels(
        rows,
        np.array([codes[text] for text in by_row.values()], np.intp),
        np.fromiter(codes, object),
        n_rows,
    )
    source_ids = np.full(n_rows, len(given.sources), np.intp)
    groups = np.full(n_rows, NO_GROUP, np.intp)
    source_ids[given.rows], groups[given.rows] = given.source_ids, given.groups
    source_ids[list(edits)], groups[list(edits)] = len(given.sources), NO_GROUP
    suggested = [row for row, entry in entries.items() if entry.purpose == "learn"]
    checks = [row for row, entry in entries.items() if entry.purpose == "check"]
    drawn = np.array([*checks, *given.rows_with("check"), *given.skipped_checks], np.intp)
    labels = replace(
        labels,
        sources=(*given.sources, Source(name)),
        source_ids=source_ids[rows],
        groups=groups[rows],
        skipped_checks=np.setdiff1d(drawn, rows),
    )
    if given.is_weak:
        labels = _with_weak_labels_of(given, labels)
    labels = labels.with_bulk(name, np.fromiter(entries, np.intp), _bulk_actions(entries))
    labels = labels.with_purpose(
        np.array([*suggested, *given.rows_with("learn")], np.intp), "learn"
    )
    return labels.with_purpose(drawn, "check")


def weak_classes(given: Labels) -> list[str]:
    """The classes that were named or have a vote, which exist even without a label."""
    names = given.class_names
    if given.descriptions or given.votes is None:
        return names if given.descriptions else []
    return [names[code] for code in np.flatnonzero(np.bincount(given.votes.codes))]


def _with_weak_labels_of(given: Labels, labels: Labels) -> Labels:
    """`labels` with the votes and descriptions of `given`. A new class has no description."""
    names, votes = given.class_names, given.votes
    if votes is not None:
        votes = replace(votes, codes=np.searchsorted(labels.classes, names)[votes.codes])
    if not given.descriptions:
        return replace(labels, votes=votes)
    texts = dict(zip(names, map(given.descriptions.get, given.classes.tolist()), strict=True))
    descriptions = {name: texts.get(name) or "" for name in labels.class_names}
    return replace(labels, votes=votes, descriptions=descriptions)


def _bulk_actions(entries: Mapping[int, ReviewEntry]) -> np.ndarray:
    """A number for each entry. Successive bulk labels of one class count as one action."""
    runs = enumerate(groupby(entries.values()))
    numbers = (n if entry.via == "bulk" else NO_GROUP for n, (entry, run) in runs for _ in run)
    return np.fromiter(numbers, np.intp)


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
    hashes: list[str] = []
    step = max(1, _CELLS_PER_BATCH // data.num_columns)
    for start in range(0, len(rows), step):
        columns = map(_as_text, data.take(rows[start : start + step]).columns)
        joined = pc.binary_join_element_wise(*columns, _SEPARATOR, null_handling="replace")
        hashes += map(_hash_text, joined.to_pylist())
    return hashes


def _by_name(data: pa.Table) -> list[int]:
    names = list(map(fold, data.column_names))
    return sorted(range(len(names)), key=names.__getitem__)


def _hash_text(text: str) -> str:
    return _hash(text.replace("\r\n", "\n").encode())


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

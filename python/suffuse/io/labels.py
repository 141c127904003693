"""The known labels, from a table's target column or from a file of rows or nodes and labels."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse import _cells as cells
from suffuse._checks import warn
from suffuse._wording import count, fold, listing
from suffuse.io.tables import Table

# A dash is a class where its partner is a plus.
_UNLABELLED = {*cells.MISSING, "-1", "-1.0"} - {"-", "nat"}
_ROW_NUMBER = re.compile(r"[+-]?\d+(\.0*)?")
_NODE_NAMES = ("node", "id", "node id", "node_id", "vertex", "name")
_LABEL_NAMES = ("label", "class", "target", "category", "group", "community")


@dataclass(frozen=True)
class Labels:
    """Each row's position in `classes`, or -1; `markers` are the cells that meant unlabelled."""

    codes: np.ndarray
    classes: pa.Array
    markers: list[str]

    def decode(self, codes: np.ndarray) -> pa.Array:
        """The classes at `codes`, in the type that they came in; null for -1."""
        return self.classes.take(pa.array(codes, mask=codes < 0))


def no_labels(n_rows: int) -> Labels:
    """The labels of rows of which none is labelled yet."""
    return Labels(np.full(n_rows, -1), pa.array([], pa.string()), [])


def column_labels(column: pa.ChunkedArray, place: str, unlabeled: Sequence[str] | None) -> Labels:
    """The labels in `column`. Empty cells are unlabelled, and so are those in `unlabeled`."""
    column = cells.decoded(column)
    if pa.types.is_nested(column.type):
        raise ValueError(f"{place} holds {column.type}; it must hold one label in each row")
    if column.null_count == len(column):
        column = column.cast(pa.string())
    if cells.is_text(column.type):
        column = column.cast(pa.string())
        _warn_of_padding(column.unique().drop_null().to_pylist(), place)
        column = pc.utf8_trim_whitespace(column)
    values = column.unique().drop_null().sort()
    spelt = values.cast(pa.string()).to_pylist()
    is_marker = [
        text.casefold() in _UNLABELLED
        if unlabeled is None
        else text in ("", "nan") or text in unlabeled
        for text in spelt
    ]
    markers = [text for text, marker in zip(spelt, is_marker, strict=True) if marker and text]
    classes = values.filter(pa.array([not marker for marker in is_marker], pa.bool_()))
    if (
        cells.is_text(classes.type)
        and (numbers := cells.try_cast(classes, pa.float64())) is not None
    ):
        classes = classes.take(pc.sort_indices(numbers))
    _check_classes(classes.cast(pa.string()).to_pylist(), markers, place)
    return Labels(np.asarray(pc.index_in(column, classes).fill_null(-1)), classes, markers)


def row_labels(table: Table, n_rows: int, unlabeled: Sequence[str] | None) -> Labels:
    """The labels of `n_rows` rows, from a table of row numbers and labels read with no header."""
    data = table.data
    numbers = _keys(table, "the row number (from 0)")
    start = 0 if _ROW_NUMBER.match(numbers[0]) else 1
    given = column_labels(data.column(1)[start:], table.name, unlabeled)
    codes = np.full(n_rows, -1)
    for text, code in zip(numbers[start:], given.codes, strict=True):
        row = int(text.partition(".")[0]) if _ROW_NUMBER.fullmatch(text) else -1
        if not 0 <= row < n_rows:
            raise ValueError(
                f"{table.name} names row {text!r}; "
                f"its first column must hold row numbers from 0 to {n_rows - 1}"
            )
        if code >= 0 and codes[row] not in (-1, code):
            both = given.decode(np.array([codes[row], code])).to_pylist()
            raise ValueError(f"{table.name} labels row {row} both {both[0]!r} and {both[1]!r}")
        codes[row] = max(codes[row], code)
    return Labels(codes, given.classes, given.markers)


def node_labels(table: Table, nodes: np.ndarray, unlabeled: Sequence[str] | None) -> Labels:
    """The labels of `nodes`, from a table of names and labels read with no header."""
    table = _node_and_label(table)
    names, column = _keys(table, "the node"), cells.decoded(table.data.column(1))
    places = find_nodes(names, nodes)
    rows = [row for row, name in enumerate(names) if places[row] >= 0 or name[:1] not in ("#", "%")]
    # The first row is a header if it holds neither a node nor a label that another row has.
    if rows and places[rows[0]] < 0 and not _ROW_NUMBER.fullmatch(names[rows[0]]):
        first = rows[0]
        rows = rows[pc.index(column[first + 1 :], column[first]).as_py() < 0 :]
    given = column_labels(column.take(pa.array(rows, pa.int64())), table.name, unlabeled)
    codes = np.full(len(nodes), -1)
    for row, code in zip(rows, given.codes, strict=True):
        if code < 0:
            continue
        if (place := places[row]) < 0:
            raise ValueError(f"{table.name} labels {names[row]!r}, which is no node of the graph")
        if codes[place] not in (-1, code):
            both = given.decode(np.array([codes[place], code])).to_pylist()
            raise ValueError(f"{table.name} labels {names[row]!r} both {both[0]!r} and {both[1]!r}")
        codes[place] = code
    return Labels(codes, given.classes, given.markers)


def class_shares(given: Mapping[str, float], labels: Labels) -> list[float]:
    """The shares of --class-prior, in the order of the classes."""
    classes = labels.classes.cast(pa.string()).to_pylist()
    if set(given) != set(classes):
        raise ValueError(
            f"--class-prior names {listing(map(repr, given))}, "
            f"but the classes are {listing(map(repr, classes))}; give a share for each"
        )
    return [given[name] for name in classes]


def find_nodes(names: Sequence[str], nodes: np.ndarray) -> np.ndarray:
    """Where the nodes that are spelt `names` are, or -1."""
    spelt = pa.array(names, pa.string())
    known = pa.array(nodes).cast(pa.string())
    if nodes.dtype != object:
        spelt = pc.replace_substring_regex(spelt, r"\.0+$", "")
    if (places := pc.index_in(spelt, known)).null_count:
        # Two programs may write one accent in two ways.
        decomposed = (pc.utf8_normalize(text, "NFD") for text in (spelt, known))
        places = pc.coalesce(places, pc.index_in(*decomposed))
    return np.asarray(places.fill_null(-1))


def _node_and_label(table: Table) -> Table:
    """The columns that have the usual names, without their header; else those with any cell."""
    data = table.data
    top = [fold(str(column[0].as_py())) for column in data.columns]
    for header, rows in ((list(map(fold, data.column_names)), data), (top, data[1:])):
        found = [
            [header.index(n) for n in usual if n in header] for usual in (_NODE_NAMES, _LABEL_NAMES)
        ]
        if all(found):
            return replace(table, data=rows.select([found[0][0], found[1][0]]))
    filled = [i for i, column in enumerate(data.columns) if column.unique().to_pylist() != [""]]
    return replace(table, data=data.select(filled))


def _keys(table: Table, meaning: str) -> list[str]:
    """The first of the two columns of a file of labels."""
    if table.data.num_columns != 2:
        raise ValueError(
            f"{table.name} has {count(table.data.num_columns, 'column')}; "
            f"it must have two: {meaning} and the label"
        )
    return [(text or "").strip() for text in table.data.column(0).cast(pa.string()).to_pylist()]


def _warn_of_padding(texts: list[str], place: str) -> None:
    every = set(texts)
    padded = [text for text in texts if text != text.strip() != "" and text.strip() in every]
    if padded:
        warn(f"{place}: spaces around labels are ignored, in {listing(map(repr, padded), 4)}")


def _check_classes(classes: list[str], markers: list[str], place: str) -> None:
    if {text.lstrip("+").removesuffix(".0") for text in classes} == {"1"} and (
        {"-1", "-1.0"} & set(markers)
    ):
        raise ValueError(
            f"{place} holds only -1 and 1, and -1 means unlabelled; "
            "if it is a class, name the real marker: --unlabeled 0, or --unlabeled '' for none"
        )
    if len(classes) == 1:
        warn(f"{place} has only the class {classes[0]!r}, so no row can get another")
    alike = defaultdict(list)
    for text in classes:
        alike[re.sub(r"\.0*$", "", fold(text))].append(text)
    if groups := [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]:
        warn(f"{place}: {listing(groups, 4)} count as different classes; spell them alike if not")

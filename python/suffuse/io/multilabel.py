"""Reads multi-label data from ARFF files in the Mulan or MEKA layout, and from tables."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from suffuse._base import cells
from suffuse._base.cells import is_text
from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.wording import count, fold, listing
from suffuse.encoding import find_column
from suffuse.io.arff import Arff, read_arff, read_mulan_labels
from suffuse.io.tables import Table, filled_rows
from suffuse.targets import find_separator, split_tags

PathLike = str | os.PathLike[str]
_YES = {"1", "+1", "1.0", "1,0", "true", "t", "yes", "y", "x"}
_NO = {"0", "-1", "0.0", "0,0", "-1.0", "false", "f", "no", "n"}


@dataclass(frozen=True)
class MultilabelData:
    """Dense or CSR features `X`, a boolean label matrix `Y`, and notes for the summary."""

    X: Any
    Y: np.ndarray
    label_names: list[str]
    notes: list[tuple[str, str]] = field(default_factory=list)


def is_arff(path: str) -> bool:
    """Whether the name is that of an ARFF file, compressed or not."""
    return ".arff" in [suffix.lower() for suffix in Path(path).suffixes[-2:]]


def read_multilabel_arff(
    *paths: PathLike,
    labels: PathLike | None = None,
    label_columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    encoding: str = "utf-8",
) -> MultilabelData:
    """The rows of one or more ARFF files with the same attributes, such as a train and a test set.

    The labels are those of the Mulan XML file `labels`, or `label_columns`, or else those of
    MEKA's `-C n` in the relation's name. They come in the order of the ARFF file.
    """
    if not paths:
        raise InputTypeError("give at least one ARFF file", code="bad_argument")
    listed = label_columns if labels is None else read_mulan_labels(os.fspath(labels))
    file = _concatenate([read_arff(os.fspath(path), encoding) for path in paths])
    if labels is not None:
        positions = sorted({find_column(file.names, name, file.name) for name in listed})
    else:
        positions = _select_columns(file.names, file.name, listed) or file.meka_labels() or []
    if not positions:
        raise InputError(
            f"{file.name} does not say which attributes are labels (MEKA's -C in the relation)",
            "give Mulan's XML file with --labels, or name them with --label-columns",
            code="no_labels",
        )
    Y = np.column_stack([_arff_indicator(file, position) for position in positions])
    X, notes = _features(file, {*positions, *_select_columns(file.names, file.name, exclude)})
    return MultilabelData(X, Y, [file.names[position] for position in positions], notes)


def table_labels(
    table: Table, label_columns: Sequence[str], tag_column: str | None, separator: str | None
) -> tuple[np.ndarray, list[str], Table]:
    """Return the label matrix, the labels' names, and the table without the label columns."""
    if all(map(is_text, table.data.schema.types)) and not any(c.null_count for c in table.data):
        table = replace(table, data=table.data.filter(filled_rows(table.data)))
    if tag_column is not None:
        positions = [table.position(tag_column)]
        Y, names = _tag_matrix(table, positions[0], separator)
    else:
        positions = _select_columns(table.data.column_names, table.name, label_columns)
        Y = np.column_stack([_column_indicator(table, position) for position in positions])
        names = [table.data.column_names[position].strip() for position in positions]
    others = [i for i in range(table.data.num_columns) if i not in positions]
    return Y, names, replace(table, data=table.data.select(others))


def _concatenate(files: list[Arff]) -> Arff:
    first = files[0]
    for other in files[1:]:
        if (other.names, other.kinds) != (first.names, first.kinds):
            raise InputError(
                f"{other.name} and {first.name} do not declare the same attributes",
                code="columns_differ",
            )
    return replace(first, cells=sparse.vstack([file.cells for file in files], format="csc"))


def _arff_indicator(file: Arff, position: int) -> np.ndarray:
    name, kind = file.names[position], file.kinds[position]
    if kind == "STRING":
        raise InputError(
            f"the label {name!r} is a string attribute",
            "labels must be binary",
            code="bad_tag_matrix",
            column=name,
        )
    numbers, codes = np.unique(file.cells[:, [position]].toarray().ravel(), return_inverse=True)
    values = [
        "?" if np.isnan(n) else kind[int(n)] if isinstance(kind, list) else n
        for n in numbers.tolist()
    ]
    return _indicator(name, values, codes)


def _features(file: Arff, taken: set[int]) -> tuple[Any, list[tuple[str, str]]]:
    """Keep numeric attributes, and one-hot encode nominal ones with more than two values."""
    kinds = {position: kind for position, kind in enumerate(file.kinds) if position not in taken}
    strings = [position for position, kind in kinds.items() if kind == "STRING"]
    nominal = [
        position for position, kind in kinds.items() if isinstance(kind, list) and len(kind) > 2
    ]
    X = file.cells[:, sorted(kinds.keys() - {*strings, *nominal})]
    notes = []
    if strings:
        notes.append(
            ("Left out", f"{listing(file.names[position] for position in strings)} (strings)")
        )
    if (missing := np.isnan(X.data)).any():
        columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))[missing]
        X.data[missing] = 0
        known = X.shape[0] - np.bincount(columns, minlength=X.shape[1])
        X.data[missing] = (X.sum(axis=0) / np.maximum(known, 1))[columns]
        notes.append(("Empty", f"{count(len(columns), 'cell')} (taken as the column's mean)"))
    indicators = [
        sparse.csc_array(file.cells[:, [position]].toarray() == np.arange(len(kinds[position])))
        for position in nominal
    ]
    X = sparse.hstack([X, *indicators], format="csr", dtype=float)
    return X if file.is_sparse else X.toarray(), notes


def _select_columns(names: list[str], source: str, wanted: Sequence[str]) -> list[int]:
    """Find columns by name, by a range such as `first:last`, or by a pattern such as `tag_*`."""
    find, positions = partial(find_column, names, source=source), set()
    for item in (
        part for text in wanted for part in ([text] if text in names else text.split(","))
    ):
        if item in names:
            positions.add(find(item))
        elif matches := [i for i, name in enumerate(names) if fnmatch.fnmatchcase(name, item)]:
            positions.update(matches)
        elif item.count(":") == 1:
            first, last = sorted(map(find, item.split(":")))
            positions.update(range(first, last + 1))
        else:
            positions.add(find(item))
    return sorted(positions)


def _indicator(name: str, values: Sequence[object], codes: np.ndarray) -> np.ndarray:
    """Whether each row has the label, given a column's distinct `values` and each row's code.

    An empty cell means no only if the column has no explicit value for no.
    """
    words = ["" if value is None else str(value).strip().lower() for value in values]
    allowed = _YES | _NO | (set() if _NO.intersection(words) else {""})
    if (invalid := np.array([word not in allowed for word in words])[codes]).any():
        row = int(invalid.argmax())
        found = repr(values[codes[row]]) if words[codes[row]] else "no value"
        raise InputError(
            f"the label {name!r} has {found} in data row {row + 1}",
            "labels must be binary: 1 and 0, true and false, or yes and no",
            code="bad_tag_matrix",
            column=name,
            row=row,
        )
    return np.array([word in _YES for word in words])[codes]


def _column_indicator(table: Table, position: int) -> np.ndarray:
    """Whether each row has the label of a table's column."""
    column = cells.decoded(table.data.column(position)).combine_chunks()
    name = table.data.column_names[position]
    if pa.types.is_nested(column.type):
        raise InputError(
            f"the column {name!r} holds lists",
            "give it as --tags",
            code="bad_tag_matrix",
            column=name,
        )
    encoded = column.dictionary_encode(null_encoding="encode")
    return _indicator(name, encoded.dictionary.to_pylist(), np.asarray(encoded.indices))


def _tag_matrix(table: Table, position: int, separator: str | None) -> tuple[np.ndarray, list[str]]:
    """Return the label matrix and sorted tags of a column of lists, or of text like `a; b`."""
    column, name = table.data.column(position), table.data.column_names[position]
    if pa.types.is_nested(column.type):
        rows = [[str(tag) for tag in row or () if tag is not None] for row in column.to_pylist()]
    else:
        texts = [text or "" for text in cells.per_cell(column, cells.trimmed).to_pylist()]
        separator = separator or _find_separator(name, texts)
        rows = [split_tags(text, separator) for text in texts]
    spellings: dict[str, str] = {}
    for tag in (tag for row in rows for tag in row if tag.strip()):
        spellings.setdefault(fold(tag), tag.strip())
    if not spellings:
        raise InputError(f"the column {name!r} holds no tags", code="no_labels", column=name)
    positions = {key: position for position, key in enumerate(sorted(spellings))}
    pairs = [(i, positions[fold(tag)]) for i, row in enumerate(rows) for tag in row if tag.strip()]
    job = f"{count(len(rows), 'row')} with {count(len(positions), 'tag')}"
    check_memory(job, len(rows) * len(positions), "keep the frequent tags")
    shape = len(rows), len(positions)
    Y = sparse.coo_array((np.ones(len(pairs), bool), tuple(np.array(pairs).T)), shape).toarray()
    return Y, [spellings[key] for key in positions]


def _find_separator(name: str, texts: list[str]) -> str | None:
    separator = find_separator(texts, repr(name))
    is_unused = separator is not None and not any(separator in text for text in texts)
    if is_unused and any(" " in text for text in texts):
        warn(
            f"each cell of {name!r} is one tag",
            "if spaces separate tags, give --tag-separator ' '",
            code="single_tags",
            column=name,
        )
    return separator

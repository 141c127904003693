"""Reads multi-label data: ARFF in the Mulan and MEKA layouts, and tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from suffuse._base.cells import is_text
from suffuse._base.wording import count, listing
from suffuse.io import tags
from suffuse.io.arff import Arff, read_arff, read_mulan_labels
from suffuse.io.csv_rows import filled_rows
from suffuse.io.tables import Table

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class MultilabelData:
    """Features, dense or CSR; whether each row has each label; and notes on the reading."""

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
        raise TypeError("give at least one ARFF file")
    listed = label_columns if labels is None else read_mulan_labels(os.fspath(labels))
    file = _joined([read_arff(os.fspath(path), encoding) for path in paths])
    header = Table(file.name, pa.table({name: pa.nulls(0) for name in file.names}))
    if labels is not None:
        places = sorted({header.position(name) for name in listed})
    else:
        places = tags.choose_columns(header, listed) or file.meka_labels() or []
    if not places:
        raise ValueError(
            f"{file.name} does not say which attributes are labels (MEKA's -C in the relation); "
            "give Mulan's XML file with --labels, or name them with --label-columns"
        )
    Y = np.column_stack([_presence(file, place) for place in places])
    X, notes = _features(file, {*places, *tags.choose_columns(header, exclude)})
    return MultilabelData(X, Y, [file.names[place] for place in places], notes)


def table_labels(
    table: Table, label_columns: Sequence[str], tag_column: str | None, separator: str | None
) -> tuple[np.ndarray, list[str], Table]:
    """The label matrix, its names, and the table without the columns that they came from."""
    if all(map(is_text, table.data.schema.types)) and not any(c.null_count for c in table.data):
        table = replace(table, data=table.data.filter(filled_rows(table.data)))
    if tag_column is not None:
        places = [table.position(tag_column)]
        Y, names = tags.tag_matrix(table, places[0], separator)
    else:
        places = tags.choose_columns(table, label_columns)
        Y = np.column_stack([tags.column_presence(table, place) for place in places])
        names = [table.data.column_names[place].strip() for place in places]
    others = [i for i in range(table.data.num_columns) if i not in places]
    return Y, names, replace(table, data=table.data.select(others))


def _joined(files: list[Arff]) -> Arff:
    first = files[0]
    for other in files[1:]:
        if (other.names, other.kinds) != (first.names, first.kinds):
            raise ValueError(f"{other.name} and {first.name} do not declare the same attributes")
    return replace(first, cells=sparse.vstack([file.cells for file in files], format="csc"))


def _presence(file: Arff, place: int) -> np.ndarray:
    name, kind = file.names[place], file.kinds[place]
    if kind == "STRING":
        raise ValueError(f"the label {name!r} is a string attribute; labels must be binary")
    numbers, codes = np.unique(file.cells[:, [place]].toarray().ravel(), return_inverse=True)
    values = [
        "?" if np.isnan(n) else kind[int(n)] if isinstance(kind, list) else n
        for n in numbers.tolist()
    ]
    return tags.presence(name, values, codes)


def _features(file: Arff, taken: set[int]) -> tuple[Any, list[tuple[str, str]]]:
    """Numbers as they are, and a column for each value of an attribute that has over two."""
    kinds = {place: kind for place, kind in enumerate(file.kinds) if place not in taken}
    strings = [place for place, kind in kinds.items() if kind == "STRING"]
    nominal = [place for place, kind in kinds.items() if isinstance(kind, list) and len(kind) > 2]
    X = file.cells[:, sorted(kinds.keys() - {*strings, *nominal})]
    notes = []
    if strings:
        notes.append(("Left out", f"{listing(file.names[place] for place in strings)} (strings)"))
    if (missing := np.isnan(X.data)).any():
        columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))[missing]
        X.data[missing] = 0
        known = X.shape[0] - np.bincount(columns, minlength=X.shape[1])
        X.data[missing] = (X.sum(axis=0) / np.maximum(known, 1))[columns]
        notes.append(("Empty", f"{count(len(columns), 'cell')} (taken as the column's mean)"))
    indicators = [
        sparse.csc_array(file.cells[:, [place]].toarray() == np.arange(len(kinds[place])))
        for place in nominal
    ]
    X = sparse.hstack([X, *indicators], format="csr", dtype=float)
    return X if file.is_sparse else X.toarray(), notes

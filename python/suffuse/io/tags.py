"""Turns label columns, or one column of tags, into a matrix of which row has which label."""

import fnmatch
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from suffuse._base import cells
from suffuse._base.checks import check_memory
from suffuse._base.errors import warn
from suffuse._base.wording import count, fold
from suffuse.io.tables import Table
from suffuse.targets import find_separator, split_tags

_YES = {"1", "+1", "1.0", "1,0", "true", "t", "yes", "y", "x"}
_NO = {"0", "-1", "0.0", "0,0", "-1.0", "false", "f", "no", "n"}


def choose_columns(table: Table, wanted: Sequence[str]) -> list[int]:
    """The places of names, of ranges such as `first:last`, and of patterns such as `tag_*`."""
    names, places = table.data.column_names, set()
    for item in (
        part for text in wanted for part in ([text] if text in names else text.split(","))
    ):
        if item in names:
            places.add(table.position(item))
        elif matches := [i for i, name in enumerate(names) if fnmatch.fnmatchcase(name, item)]:
            places.update(matches)
        elif item.count(":") == 1:
            first, last = sorted(map(table.position, item.split(":")))
            places.update(range(first, last + 1))
        else:
            places.add(table.position(item))
    return sorted(places)


def presence(name: str, values: Sequence[object], codes: np.ndarray) -> np.ndarray:
    """Whether each row has the label, from a column's distinct `values` and each row's code.

    An empty cell means no only in a column that has no other way to say so.
    """
    words = ["" if value is None else str(value).strip().lower() for value in values]
    allowed = _YES | _NO | (set() if _NO.intersection(words) else {""})
    if (odd := np.array([word not in allowed for word in words])[codes]).any():
        row = int(odd.argmax())
        found = repr(values[codes[row]]) if words[codes[row]] else "no value"
        raise ValueError(
            f"the label {name!r} has {found} in data row {row + 1}; labels must be binary: "
            "1 and 0, true and false, or yes and no"
        )
    return np.array([word in _YES for word in words])[codes]


def column_presence(table: Table, position: int) -> np.ndarray:
    """Whether each row has the label of a table's column."""
    column = cells.decoded(table.data.column(position)).combine_chunks()
    name = table.data.column_names[position]
    if pa.types.is_nested(column.type):
        raise ValueError(f"the column {name!r} holds lists; give it as --tags")
    encoded = column.dictionary_encode(null_encoding="encode")
    return presence(name, encoded.dictionary.to_pylist(), np.asarray(encoded.indices))


def tag_matrix(table: Table, position: int, separator: str | None) -> tuple[np.ndarray, list[str]]:
    """The matrix and the sorted tags of a column of lists, or of text such as `sea; sunset`."""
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
        raise ValueError(f"the column {name!r} holds no tags")
    places = {key: place for place, key in enumerate(sorted(spellings))}
    pairs = [(i, places[fold(tag)]) for i, row in enumerate(rows) for tag in row if tag.strip()]
    job = f"{count(len(rows), 'row')} with {count(len(places), 'tag')}"
    check_memory(job, len(rows) * len(places), "keep the frequent tags")
    shape = len(rows), len(places)
    Y = sparse.coo_array((np.ones(len(pairs), bool), tuple(np.array(pairs).T)), shape).toarray()
    return Y, [spellings[key] for key in places]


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

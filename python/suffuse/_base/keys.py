"""Finds the rows and nodes that a file names: by number, by id or by name."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError

ROW_NUMBER = re.compile(r"[+-]?\d+(\.0*)?")


def texts(column: pa.ChunkedArray) -> list[str]:
    """Each cell as text, without surrounding spaces."""
    column = cells.decoded(column)
    values = (column if pa.types.is_nested(column.type) else column.cast(pa.string())).to_pylist()
    return ["" if value is None else str(value).strip() for value in values]


def with_header(lines: pa.Table) -> pa.Table:
    """Name the columns by the first line, if a file was read without a header and declares none."""
    if lines.column_names != [str(i + 1) for i in range(lines.num_columns)] or not len(lines):
        return lines
    return lines[1:].rename_columns([texts(column[:1])[0] for column in lines.columns])


def row_numbers(keys: Sequence[str], n_rows: int) -> np.ndarray:
    """The row number in each key, or -1 if it is not one."""
    numbers = (int(key.partition(".")[0]) if ROW_NUMBER.fullmatch(key) else -1 for key in keys)
    return np.array([row if 0 <= row < n_rows else -1 for row in numbers], np.intp)


def find_rows(keys: Sequence[str], column: pa.ChunkedArray, name: str) -> np.ndarray:
    """The one row in which `column` holds each key, or -1."""
    # pandas writes 7 as 7.0 in a column that has a gap.
    known, wanted = (
        pc.replace_substring_regex(pa.array(each, pa.string()), r"^(-?\d+)\.0+$", r"\1")
        for each in (texts(column), keys)
    )
    ids = known.to_numpy(zero_copy_only=False)
    rows = np.where(np.array(keys, object) == "", -1, find_nodes(wanted.to_pylist(), ids))
    times = np.bincount(pc.index_in(known, known), minlength=len(known))
    for row in rows[(rows >= 0) & (times[rows] > 1)][:1]:
        raise InputError(
            f"{times[row]:,} rows have the {name} {ids[row]!r}, so it cannot say which is labelled",
            "give their numbers, from 0, in a column named row",
            code="duplicate_key",
            column=name,
            row=int(row),
        )
    return rows


def find_nodes(names: Sequence[str], nodes: np.ndarray) -> np.ndarray:
    """The position in `nodes` of each name, or -1."""
    wanted = pa.array(names, pa.string())
    known = pa.array(nodes).cast(pa.string())
    if nodes.dtype != object:
        wanted = pc.replace_substring_regex(wanted, r"\.0+$", "")
    if (places := pc.index_in(wanted, known)).null_count:
        # Two programs may write one accent in two ways.
        decomposed = (pc.utf8_normalize(text, "NFD") for text in (wanted, known))
        places = pc.coalesce(places, pc.index_in(*decomposed))
    return np.asarray(places.fill_null(-1))

"""Detects a last row that holds the totals of a table, and so is not an observation."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import warn
from suffuse.encoding.columns.base import Column, is_numeric
from suffuse.encoding.columns.numbers import ParsedNumbers

_TOTAL_WORD = re.compile(r"(?i)\W*(grand )?(totals?|totale|totaal|sum|summe|suma|gesamt\w*)\b")


def ends_in_totals(end: pa.Table, parts: Iterable[pa.Table], argument: str) -> bool:
    """Whether the last row has a word like "total" and a number that sums the rows above it.

    `end` is the end of the table. `parts` make up all of it, and are read only if the word is
    found.
    """
    if not len(end):
        return False
    texts = (cells[-1].as_py() for cells in end.columns if _cells.is_text(cells.type))
    if not any(text and _TOTAL_WORD.match(text) for text in texts):
        return False
    last, _ = _sums(end[-1:])
    sums, counts = np.sum([_sums(part) for part in parts if len(part)], axis=0)
    # The cells may be shown with fewer digits than were summed.
    if not ((counts > 3) & (last != 0) & np.isclose(sums - last, last, rtol=1e-3, atol=0)).any():
        return False
    warn(
        f"the last row of {argument} holds the totals of the others",
        "it counts as empty",
        code="totals_row",
        argument=argument,
    )
    return True


def with_last_row_empty(table: pa.Table) -> pa.Table:
    """Empty the last row instead of dropping it, so that the output keeps all its rows."""
    rows = np.arange(len(table))
    return table.take(pa.array(rows, mask=rows == rows[-1]))


def _sums(table: pa.Table) -> NDArray[Any]:
    """Return the sum and the count of the nonzero numbers, by column and by decimal mark."""
    sums = np.zeros((2, table.num_columns, 2))
    for position, cells in enumerate(table.columns):
        column = Column("", cells)
        if column.is_text or is_numeric(column.type):
            values = np.array(list(ParsedNumbers(column).by_mark.values()))
            values[~np.isfinite(values)] = 0
            sums[:, position] = values.sum(axis=1), np.count_nonzero(values, axis=1)
    return sums

"""The line of totals under a table, which describes no one row."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import warn
from suffuse.encoding._kind import Column
from suffuse.encoding._numbers import is_number
from suffuse.encoding._written import Written

_WORD = re.compile(r"(?i)\W*(grand )?(totals?|totale|totaal|sum|summe|suma|gesamt\w*)\b")


def ends_in_totals(end: pa.Table, parts: Iterable[pa.Table], argument: str) -> bool:
    """Whether the last row says so, and one of its numbers is the sum of those above it.

    `parts` make up the table, and are read only if the last row of its `end` has such a word.
    """
    if not len(end):
        return False
    texts = (cells[-1].as_py() for cells in end.columns if _cells.is_text(cells.type))
    if not any(text and _WORD.match(text) for text in texts):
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
    """The same number of rows, so that each answer keeps its place."""
    rows = np.arange(len(table))
    return table.take(pa.array(rows, mask=rows == rows[-1]))


def _sums(table: pa.Table) -> NDArray[Any]:
    """The sum and the count of the numbers other than 0, in each column with each decimal mark."""
    found = np.zeros((2, table.num_columns, 2))
    for place, cells in enumerate(table.columns):
        column = Column("", cells)
        if column.is_text or is_number(column.type):
            values = np.array(list(Written(column).readings.values()))
            values[~np.isfinite(values)] = 0
            found[:, place] = values.sum(axis=1), np.count_nonzero(values, axis=1)
    return found

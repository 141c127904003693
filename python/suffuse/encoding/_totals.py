"""The line of totals under a table, which describes no one row."""

import re

import numpy as np
import pyarrow as pa

from suffuse import _cells
from suffuse.encoding._kind import Column
from suffuse.encoding._numbers import is_number
from suffuse.encoding._written import Written

_WORD = re.compile(r"(?i)\W*(grand )?(totals?|totale|totaal|sum|summe|suma|gesamt\w*)\b")


def ends_in_totals(table: pa.Table) -> bool:
    """Whether the last row says so, and one of its numbers is the sum of those above it."""
    if table.num_rows < 4:
        return False
    texts = (cells[-1].as_py() for cells in table.columns if _cells.is_text(cells.type))
    return any(text and _WORD.match(text) for text in texts) and any(map(_adds_up, table.columns))


def _adds_up(cells: pa.ChunkedArray) -> bool:
    column = Column("", cells)
    if not (column.is_text or is_number(column.type)):
        return False
    # The cells may be shown with fewer digits than were summed.
    return any(
        np.count_nonzero(np.nan_to_num(values[:-1])) > 2
        and 0 < abs(values[-1]) < np.inf
        and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0)
        for values in Written(column).readings.values()
    )

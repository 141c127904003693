"""Numbers that only count the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.encoding._names import may_name_a_counter

# Years, ages and doses can come once each, but not this many of them.
_LONGEST_SERIES = 500


def are_whole(values: NDArray[Any]) -> bool:
    return bool((np.isnan(values) | (values == np.rint(values))).all())


def count_rows(values: NDArray[Any], name: str = "") -> bool:
    """Whether numbers are whole and distinct, and their name or their run says that they count."""
    numbers = values[~np.isnan(values)]
    n = len(numbers)
    if n <= 2 or len(values) - n > n // 20:
        return False
    first, span = float(numbers.min()), float(numbers.max()) - float(numbers.min()) + 1
    from_the_start = first in (0, 1) and span <= n + n // 20
    dense = span <= 2 * n and (n > _LONGEST_SERIES or may_name_a_counter(name))
    return span >= n and (from_the_start or dense) and are_whole(numbers) and are_distinct(numbers)


def are_distinct(values: NDArray[Any]) -> bool:
    return len(np.unique(values, equal_nan=False)) == len(values)

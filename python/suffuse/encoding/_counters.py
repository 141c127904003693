"""Numbers that only count the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_whole(values: NDArray[Any]) -> bool:
    return bool((np.isnan(values) | (values == np.rint(values))).all())


def count_rows(values: NDArray[Any]) -> bool:
    """Whether numbers are whole, distinct, and closer together than chance would allow."""
    n = len(values) - np.count_nonzero(np.isnan(values))
    widest = 2 * n if n >= 20 else n - 1
    return bool(
        n > 2
        and len(values) - n <= n // 20
        and n - 1 <= float(np.fmax.reduce(values)) - float(np.fmin.reduce(values)) <= widest
        and are_whole(values)
        and len(np.unique(values[~np.isnan(values)])) == n
    )

"""How columns of numbers vary, by statistics that a few wild cells do not move.

Every statistic is taken from the sorted column, so the order of the rows cannot round it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Differences between numbers up to this size do not overflow.
LARGEST = 1e300
MANY_COLUMNS = 16
_RARELY = 0.1
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Spread:
    """One value for each column, from its filled cells.

    The bulk, from `low` to `high`, leaves out the outer hundredth of the cells at each end.
    `busy` is the share of the cells that are off the bulk's commoner end. `mean` and `deviation`
    count a cell as at most `reach` beyond the bulk.
    """

    least: NDArray[Any]
    low: NDArray[Any]
    high: NDArray[Any]
    most: NDArray[Any]
    reach: NDArray[Any]
    busy: NDArray[Any]
    mean: NDArray[Any]
    deviation: NDArray[Any]

    @property
    def widest(self) -> float:
        """The widest bulk, or the widest range if all columns are nearly constant."""
        return float((self.high - self.low).max(initial=0) or self.reach.max(initial=0))

    def disparity(self) -> float:
        """How many times wider the widest bulk is than the narrow ones.

        Among many columns, a narrow bulk alone is no sign of another unit: the border pixels of
        images and rare words hardly ever leave their background value, and an embedding has a few
        weak components. So those columns, and the narrowest tenth of the rest, have no say.
        """
        many = np.count_nonzero(self.reach) >= MANY_COLUMNS
        spans = (self.high - self.low)[self.busy >= (_RARELY if many else 0)]
        if not spans.any():
            return 1.0
        narrow = np.quantile(spans[spans > 0], 0.1 if many else 0, method="lower")
        return self.widest / float(narrow)


def measure(values: NDArray[Any]) -> Spread:
    """The spread of each column of a matrix, in which NaN is an empty cell."""
    step = max(16, _CELLS_AT_ONCE // len(values))
    parts = [_measure(values[:, i : i + step]) for i in range(0, values.shape[1], step)]
    return Spread(*np.hstack(parts or [np.empty((8, 0))]))


def _measure(values: NDArray[Any]) -> NDArray[Any]:
    cells = values.T.copy()
    cells.sort()
    cells = cells.astype(np.float64, copy=False).clip(-LARGEST, LARGEST)
    empty = np.isnan(cells)
    n = np.maximum(len(values) - empty.sum(axis=1), 1)
    cells[empty[:, 0], 0], empty[:, 0] = 0, False  # A column of empty cells is all zeros.
    outer = np.where(n < 10, 0, np.maximum(n // 100, 1))
    least, low, high, most = cells[np.arange(len(cells)), [0 * n, outer, n - 1 - outer, n - 1]]
    # A rare flag has a bulk without width, and its few cells are all that it has to say.
    reach = np.where(high > low, high - low, most - least)
    busy = np.minimum((cells > low[:, None]).sum(axis=1), (cells < high[:, None]).sum(axis=1)) / n

    # In units of the reach, squares neither overflow nor vanish.
    with np.errstate(over="ignore"):
        cells -= low[:, None]
        cells /= np.where(reach > 0, reach, 1)[:, None]
    cells.clip(-1, 2, out=cells)
    cells[empty] = 0
    mean = cells.sum(axis=1) / n
    deviation = np.sqrt(np.square(cells, out=cells).sum(axis=1) / n - mean**2)
    return np.array([least, low, high, most, reach, busy, low + mean * reach, deviation * reach])

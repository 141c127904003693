"""Whether columns are in unlike units, and so must be put on one scale."""

from dataclasses import dataclass

import numpy as np

_WIDELY = 10
_MANY_COLUMNS = 16
_RARELY = 0.1


@dataclass(frozen=True)
class Spread:
    """How the filled cells of a column vary. `busy` is the share off its commoner extreme."""

    low: float
    range: float
    mean: float
    deviation: float
    busy: float


def measure(values: np.ndarray) -> Spread:
    """The spread of finite `values`."""
    low, high = float(values.min()), float(values.max())
    # Squares of numbers in [0, 1] neither overflow nor vanish.
    unit = (values - low) / (high - low or 1)
    busy = min(np.count_nonzero(unit), np.count_nonzero(unit < 1)) / len(unit)
    mean, deviation = float(unit.mean()), float(unit.std())
    return Spread(low, high - low, low + mean * (high - low), deviation * (high - low), busy)


def ranges_differ_widely(spreads: list[Spread]) -> bool:
    """Whether the widest range is over ten times the narrow ones.

    Among many columns, a narrow range alone is no sign of another unit: the border pixels of
    images and rare words hardly ever leave their background value, and an embedding has a few
    weak components. So those columns, and the narrowest tenth of the rest, have no say.
    """
    many = len(spreads) >= _MANY_COLUMNS
    ranges = [spread.range for spread in spreads if not many or spread.busy >= _RARELY]
    if not ranges:
        return False
    narrow = np.quantile(ranges, 0.1 if many else 0, method="lower")
    return bool(max(spread.range for spread in spreads) > _WIDELY * narrow)

"""Scales numeric features, by the same rule for arrays and frames.

Columns in different units are standardised, because the widest would otherwise dominate the
distances. Columns in one unit, such as pixels, are not. In both cases outliers are compressed.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.features import Features, as_dense, blocks_of_rows
from suffuse._base.runtime import map_in_threads
from suffuse._base.stored import Stored

# Columns whose ranges differ by more than this factor are assumed to have different units.
_MAX_RANGE_RATIO = 10
# A few numeric columns next to categories rarely share a unit, so their threshold is lower.
_MAX_RANGE_RATIO_MIXED = 3
_SAMPLE_ROWS, _SAMPLE_CELLS = 400, 2**18
_MAX_FLOAT32_MAGNITUDE = 1e30

# This is either a value for each column or one value for all.
PerColumn = NDArray[Any] | float

# Differences between numbers up to this size do not overflow.
MAX_MAGNITUDE = 1e300
_MANY_COLUMNS = 16
_MIN_ACTIVE_SHARE = 0.1
_CELLS_PER_BATCH = 2**16


@dataclass(frozen=True)
class ColumnStats:
    """Robust statistics of the filled cells, with one value per column in each array.

    The trimmed range, from `low` to `high`, leaves out 1% of the cells at each end. `mean` and
    `std` are winsorised at `margin` beyond it. `active_share` is the share of the cells that differ
    from its more frequent end.
    """

    minimum: NDArray[Any]
    low: NDArray[Any]
    high: NDArray[Any]
    maximum: NDArray[Any]
    margin: NDArray[Any]
    active_share: NDArray[Any]
    mean: NDArray[Any]
    std: NDArray[Any]

    @property
    def widest_range(self) -> float:
        """The widest trimmed range, or the widest full range if all columns are nearly constant."""
        return float((self.high - self.low).max(initial=0) or self.margin.max(initial=0))

    def range_ratio(self) -> float:
        """Return the ratio of the widest trimmed range to the narrow ones.

        Among many columns, a narrow range alone does not indicate another unit: border pixels and
        rare words hardly ever leave their background value, and an embedding has a few weak
        components. Such columns are ignored, and so is the narrowest tenth of the rest.
        """
        many = np.count_nonzero(self.margin) >= _MANY_COLUMNS
        spans = (self.high - self.low)[self.active_share >= (_MIN_ACTIVE_SHARE if many else 0)]
        if not spans.any():
            return 1.0
        narrow = np.quantile(spans[spans > 0], 0.1 if many else 0, method="lower")
        return self.widest_range / float(narrow)


def column_stats(values: NDArray[Any]) -> ColumnStats:
    """Compute the statistics of each column of a matrix, in which NaN is an empty cell.

    They are taken from sorted columns, so that the order of the rows cannot affect the rounding.
    """
    step = max(16, _CELLS_PER_BATCH // len(values))
    parts = [_stats_of_batch(values[:, i : i + step]) for i in range(0, values.shape[1], step)]
    return ColumnStats(*np.hstack(parts or [np.empty((8, 0))]))


def _stats_of_batch(values: NDArray[Any]) -> NDArray[Any]:
    cells = values.T.copy()
    cells.sort()
    cells = cells.astype(np.float64, copy=False).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    empty = np.isnan(cells)
    n = np.maximum(len(values) - empty.sum(axis=1), 1)
    cells[empty[:, 0], 0], empty[:, 0] = 0, False  # A column of empty cells is all zeros.
    n_trimmed = np.where(n < 10, 0, np.maximum(n // 100, 1))
    ranks = [0 * n, n_trimmed, n - 1 - n_trimmed, n - 1]
    minimum, low, high, maximum = cells[np.arange(len(cells)), ranks]
    # The trimmed range of a rare flag is 0, but its few set cells are not outliers.
    margin = np.where(high > low, high - low, maximum - minimum)
    n_active = np.minimum((cells > low[:, None]).sum(axis=1), (cells < high[:, None]).sum(axis=1))

    # In units of the margin, squares neither overflow nor vanish.
    with np.errstate(over="ignore"):
        cells -= low[:, None]
        cells /= np.where(margin > 0, margin, 1)[:, None]
    cells.clip(-1, 2, out=cells)
    cells[empty] = 0
    mean = cells.sum(axis=1) / n
    std = np.sqrt(np.square(cells, out=cells).sum(axis=1) / n - mean**2)
    mean, std = low + mean * margin, std * margin
    return np.array([minimum, low, high, maximum, margin, n_active / n, mean, std])


@dataclass(frozen=True, eq=False)
class Scaling(Stored, kind="scaling", keys="dtype standardised fill low high margin shift scale"):
    """Fills empty cells, compresses outliers, subtracts `shift` and divides by `unit`.

    Beyond `low` and `high`, a value grows only with the logarithm of its excess in units of
    `margin`. An outlier thus keeps its rank, but cannot dominate the distances.
    """

    dtype: str
    standardised: bool = False
    fill: PerColumn = 0
    low: PerColumn = -MAX_MAGNITUDE
    high: PerColumn = MAX_MAGNITUDE
    margin: PerColumn = 1
    shift: PerColumn = 0
    unit: PerColumn = 1

    @property
    def only_divides(self) -> bool:
        """Whether zeros stay zeros."""
        return not np.any(self.shift) and bool(np.all(self.high == MAX_MAGNITUDE))

    @property
    def is_identity(self) -> bool:
        """Whether filled cells stay as they are."""
        return self.only_divides and bool(np.all(self.unit == 1))

    def transform(self, values: Any, argument: str, n_threads: int = 1) -> Any:
        """Scale finite `values`. If nothing would change, they are returned without a copy."""
        if self.is_identity:
            return values
        if sparse.issparse(values) and self.only_divides:
            scaled = values.copy()
            units = np.broadcast_to(self.unit, values.shape[1])[values.indices]
            with np.errstate(over="ignore"):
                scaled.data = self._clip(values.data / units).astype(self.dtype)
            scaled.eliminate_zeros()
            return scaled
        values = as_dense(values, argument)
        n_bytes = values.size * np.dtype(self.dtype).itemsize
        check_memory(f"a scaled copy of {argument}", n_bytes, "set the scale to 'none'")
        return self.transform_into(values, np.empty(values.shape, self.dtype), n_threads)

    def transform_into(
        self, values: NDArray[Any], out: NDArray[Any], n_threads: int = 1
    ) -> NDArray[Any]:
        """Scale `values`, in which NaN is an empty cell, and write them to `out`."""
        changes, has_fences = not self.is_identity, bool(np.any(self.high != MAX_MAGNITUDE))

        def fill(rows: slice) -> None:
            cells = values[rows].astype(np.float64)
            if (is_empty := np.isnan(cells)).any():
                np.copyto(cells, self.fill, where=is_empty)
            if changes:
                with np.errstate(over="ignore"):
                    cells = self._compress_outliers(cells) if has_fences else cells
                    cells -= self.shift
                    cells /= self.unit
            out[rows] = self._clip(cells)

        blocks = list(blocks_of_rows(values))
        list(map_in_threads(fill, blocks, min(n_threads, max(len(blocks) // 2, 1))))
        return out

    def invert(self, rows: NDArray[Any], column: int) -> NDArray[Any]:
        """One column of scaled rows in its own unit. Outliers stay compressed."""
        unit, shift = (np.take(each, column, mode="clip") for each in (self.unit, self.shift))
        return np.asarray(rows[:, column] * np.float64(unit if np.isfinite(unit) else 0) + shift)

    def _compress_outliers(self, cells: NDArray[Any]) -> NDArray[Any]:
        inside = np.minimum(np.maximum(cells, self.low), self.high)
        outliers = np.unravel_index(np.flatnonzero(cells != inside), cells.shape)
        excess = cells[outliers] - inside[outliers]
        margin = np.broadcast_to(self.margin, cells.shape)[outliers]
        growth = np.log1p(np.minimum(np.abs(excess) / margin, MAX_MAGNITUDE))
        inside[outliers] += np.sign(excess) * margin * growth
        return inside

    def _clip(self, cells: NDArray[Any]) -> NDArray[Any]:
        largest = _MAX_FLOAT32_MAGNITUDE if self.dtype == "float32" else MAX_MAGNITUDE
        return cells.clip(-largest, largest, out=cells)


def choose_scaling(
    stats: ColumnStats, dtype: str, scale: str, metric: str, mixed: bool = False
) -> Scaling:
    """Choose the scaling for numbers of `dtype`. A `mixed` table also has unscaled features."""
    few = len(stats.mean) < _MANY_COLUMNS
    limit = _MAX_RANGE_RATIO_MIXED if mixed and few else _MAX_RANGE_RATIO
    standardise = scale == "standard" or (scale == "auto" and stats.range_ratio() > limit)
    compress = scale == "auto"
    steps = _standardising_steps(stats) if standardise else _common_unit_steps(stats, compress)
    # A shift would change angles. Without one, float32 could lose the differences between cells.
    if metric != "cosine" and (standardise or mixed):
        dtype, steps["shift"] = "float32", stats.mean
    return Scaling(dtype, standardise, stats.mean, **steps)


def fit_array_scaling(features: Features, scale: str, metric: str) -> Scaling:
    """Choose the scaling of an array. A sample and the extremes often show that it needs none."""
    values = features.values
    dtype, (n_rows, width) = values.dtype.name, values.shape
    if n_rows == 0 or (sparse.issparse(values) and scale != "standard"):
        return Scaling(dtype)
    if sparse.issparse(values):
        return Scaling(dtype, standardised=True, unit=_sparse_std(values))
    size = max(_SAMPLE_ROWS, _SAMPLE_CELLS // width)
    if scale != "standard":
        # Evenly spaced rows could coincide with a periodic pattern in the data.
        rows = np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False)
        sample = column_stats(values[np.sort(rows)])
        if scale == "none":
            return Scaling(dtype, fill=sample.mean)
        scaling = choose_scaling(sample, dtype, scale, metric)
        if size >= n_rows:
            return scaling
        in_one_unit = scaling.is_identity and sample.range_ratio() < 0.7 * _MAX_RANGE_RATIO
        if in_one_unit and not _has_outlier(features, sample):
            return scaling
    return choose_scaling(column_stats(values), dtype, scale, metric)


def _has_outlier(features: Features, sample: ColumnStats) -> bool:
    (low, high), (minimum, maximum) = _common_fences(sample), features.bounds
    if low.max() <= minimum and maximum <= high.min():
        return False
    blocks = (features.values[rows] for rows in blocks_of_rows(features.values))
    return any(((block < low) | (block > high)).any() for block in blocks)


def _common_fences(stats: ColumnStats) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the limits for outliers, if all columns are in one unit."""
    margin = _MAX_RANGE_RATIO * stats.widest_range
    return stats.low - margin, stats.high + margin


def _standardising_steps(stats: ColumnStats) -> dict[str, Any]:
    varies = stats.std > 0
    margin = np.where(varies, stats.margin, 1)
    unit = np.where(varies, stats.std, np.inf)  # A constant column becomes 0.
    return {"low": stats.low - margin, "high": stats.high + margin, "margin": margin, "unit": unit}


def _common_unit_steps(stats: ColumnStats, compress: bool) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    widest_range = stats.widest_range
    low, high = _common_fences(stats)
    if compress and ((stats.minimum < low) | (stats.maximum > high)).any():
        steps = {"low": low, "high": high, "margin": widest_range}
    if widest_range and not 1e-12 < widest_range < 1e12:
        # A power of two rounds nothing, and keeps the squares of extreme numbers finite.
        steps["unit"] = 2.0 ** math.floor(math.log2(widest_range))
    return steps


def _sparse_std(values: sparse.csr_array) -> NDArray[Any]:
    (n_rows, width), columns = values.shape, values.indices
    check_memory("standardising the columns", 48 * width, "set the scale to 'none'")
    largest = np.zeros(width)
    np.maximum.at(largest, columns, np.abs(values.data))
    cells = values.data / largest[columns]
    mean = np.bincount(columns, cells, width) / n_rows
    n_zeros = n_rows - np.bincount(columns, minlength=width)
    squares = np.bincount(columns, (cells - mean[columns]) ** 2, width) + n_zeros * mean**2
    return np.where(squares > 0, np.sqrt(squares / n_rows) * largest, np.inf)

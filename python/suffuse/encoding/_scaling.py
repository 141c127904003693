"""The one rule for scale, for arrays and frames alike.

Columns in unlike units are standardised, or the widest alone would decide which rows are near.
Columns in one unit, such as pixels, are left as they are. Either way, wild cells are pulled in.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.features import Features, as_dense, blocks_of_rows
from suffuse.encoding._spread import LARGEST, MANY_COLUMNS, Spread, measure

_WIDELY = 10
# A few numbers beside categories are seldom in one unit, so less evidence will do.
_WIDELY_IN_MIXED_TABLES = 3
_SAMPLE_ROWS, _SAMPLE_CELLS = 400, 2**18
_LARGEST_SINGLE = 1e30

# A value for each column, or one for all.
PerColumn = NDArray[Any] | float


@dataclass(frozen=True, eq=False)
class Scaling:
    """Fills gaps, pulls in what is outside `low` to `high`, subtracts `shift`, divides by `unit`.

    Beyond these fences, a cell grows only as the logarithm of its distance in `reach`: it stays
    far and in order, but decides nothing.
    """

    dtype: str
    standardised: bool = False
    fill: PerColumn = 0
    low: PerColumn = -LARGEST
    high: PerColumn = LARGEST
    reach: PerColumn = 1
    shift: PerColumn = 0
    unit: PerColumn = 1

    @property
    def only_divides(self) -> bool:
        """Whether zeros stay zeros."""
        return not np.any(self.shift) and bool(np.all(self.high == LARGEST))

    @property
    def changes_nothing(self) -> bool:
        """Whether filled cells stay as they are."""
        return self.only_divides and bool(np.all(self.unit == 1))

    def transform(self, values: Any, argument: str) -> Any:
        """Finite `values` on this scale: the same object, if nothing is to be changed."""
        if self.changes_nothing:
            return values
        if sparse.issparse(values) and self.only_divides:
            scaled = values.copy()
            units = np.broadcast_to(self.unit, values.shape[1])[values.indices]
            with np.errstate(over="ignore"):
                scaled.data = self._bounded(values.data / units).astype(self.dtype)
            scaled.eliminate_zeros()
            return scaled
        values = as_dense(values, argument)
        n_bytes = values.size * np.dtype(self.dtype).itemsize
        check_memory(f"a scaled copy of {argument}", n_bytes, "set the scale to 'none'")
        return self.write(values, np.empty(values.shape, self.dtype))

    def write(self, values: NDArray[Any], out: NDArray[Any]) -> NDArray[Any]:
        """Put `values`, in which NaN is an empty cell, on this scale into `out`."""
        changes = not self.changes_nothing
        for rows in blocks_of_rows(values):
            cells = values[rows].astype(np.float64)
            np.copyto(cells, self.fill, where=np.isnan(cells))
            if changes:
                with np.errstate(over="ignore"):
                    cells = (self._pulled_in(cells) - self.shift) / self.unit
            out[rows] = self._bounded(cells)
        return out

    def _pulled_in(self, cells: NDArray[Any]) -> NDArray[Any]:
        inside = cells.clip(self.low, self.high)
        wild = np.nonzero(cells != inside)
        excess = cells[wild] - inside[wild]
        reach = np.broadcast_to(self.reach, cells.shape)[wild]
        growth = np.log1p(np.minimum(np.abs(excess) / reach, LARGEST))
        inside[wild] += np.sign(excess) * reach * growth
        return inside

    def _bounded(self, cells: NDArray[Any]) -> NDArray[Any]:
        largest = _LARGEST_SINGLE if self.dtype == "float32" else LARGEST
        return cells.clip(-largest, largest, out=cells)


def choose_scaling(
    spread: Spread, dtype: str, scale: str, metric: str, mixed: bool = False
) -> Scaling:
    """The scaling for numbers of this `dtype`. In a `mixed` table they stand beside categories."""
    few = len(spread.mean) < MANY_COLUMNS
    limit = _WIDELY_IN_MIXED_TABLES if mixed and few else _WIDELY
    standardise = scale == "standard" or (scale == "auto" and spread.disparity() > limit)
    steps = _own_units(spread) if standardise else _common_unit(spread, pull_in=scale == "auto")
    # A shift would change angles. Without one, float32 could lose the differences between cells.
    if metric != "cosine" and (standardise or mixed):
        dtype, steps["shift"] = "float32", spread.mean
    return Scaling(dtype, standardise, spread.mean, **steps)


def scaling_of_array(features: Features, scale: str, metric: str) -> Scaling:
    """The scaling for `features`. A sample and the extremes show if they need none."""
    values = features.values
    dtype, (n_rows, width) = values.dtype.name, values.shape
    if n_rows == 0 or (sparse.issparse(values) and scale != "standard"):
        return Scaling(dtype)
    if sparse.issparse(values):
        return Scaling(dtype, standardised=True, unit=_sparse_deviations(values))
    size = max(_SAMPLE_ROWS, _SAMPLE_CELLS // width)
    if scale != "standard":
        # Evenly spaced rows could fall in step with a pattern in the data.
        rows = np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False)
        sample = measure(values[np.sort(rows)])
        if scale == "none":
            return Scaling(dtype, fill=sample.mean)
        scaling = choose_scaling(sample, dtype, scale, metric)
        if size >= n_rows:
            return scaling
        in_one_unit = scaling.changes_nothing and sample.disparity() < 0.7 * _WIDELY
        if in_one_unit and not _has_wild_cell(features, sample):
            return scaling
    return choose_scaling(measure(values), dtype, scale, metric)


def _has_wild_cell(features: Features, sample: Spread) -> bool:
    (low, high), (least, most) = _common_fences(sample), features.bounds
    if low.max() <= least and most <= high.min():
        return False
    blocks = (features.values[rows] for rows in blocks_of_rows(features.values))
    return any(((block < low) | (block > high)).any() for block in blocks)


def _common_fences(spread: Spread) -> tuple[NDArray[Any], NDArray[Any]]:
    return spread.low - _WIDELY * spread.widest, spread.high + _WIDELY * spread.widest


def _own_units(spread: Spread) -> dict[str, Any]:
    varies = spread.deviation > 0
    reach = np.where(varies, spread.reach, 1)
    unit = np.where(varies, spread.deviation, np.inf)  # A constant column counts for nothing.
    return {"low": spread.low - reach, "high": spread.high + reach, "reach": reach, "unit": unit}


def _common_unit(spread: Spread, pull_in: bool) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    widest = spread.widest
    low, high = _common_fences(spread)
    if pull_in and ((spread.least < low) | (spread.most > high)).any():
        steps = {"low": low, "high": high, "reach": widest}
    if widest and not 1e-12 < widest < 1e12:
        # A power of two rounds nothing, and keeps the squares of extreme numbers finite.
        steps["unit"] = 2.0 ** math.floor(math.log2(widest))
    return steps


def _sparse_deviations(values: sparse.csr_array) -> NDArray[Any]:
    (n_rows, width), columns = values.shape, values.indices
    check_memory("standardising the columns", 48 * width, "set the scale to 'none'")
    largest = np.zeros(width)
    np.maximum.at(largest, columns, np.abs(values.data))
    cells = values.data / largest[columns]
    mean = np.bincount(columns, cells, width) / n_rows
    n_zeros = n_rows - np.bincount(columns, minlength=width)
    squares = np.bincount(columns, (cells - mean[columns]) ** 2, width) + n_zeros * mean**2
    return np.where(squares > 0, np.sqrt(squares / n_rows) * largest, np.inf)

"""Randomised PCA of dense or sparse rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored

Coordinates = NDArray[np.float32]

# A row is an outlier at this multiple of the median distance from the centre.
OUTLIER_FACTOR = 5
_OVERSAMPLING = 10
_POWER_ITERATIONS = 2
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Projection(Stored, kind="projection", keys="columns centre unit axes"):
    """Projects rows on their principal axes. Rows with few columns have no `axes`."""

    # Sparse rows are restricted to `columns`, and dense rows are shifted by `centre`.
    columns: NDArray[np.int64] | None
    centre: NDArray[Any] | None
    unit: float
    axes: Coordinates | None

    def __call__(self, rows: Any, precision: type = np.float32) -> Coordinates:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.columns is not None:
                rows = select_columns(sparse.csr_array(rows), self.columns, self.unit)
            else:
                rows = (rows.toarray() if sparse.issparse(rows) else rows) - self.centre
                rows /= self.unit
            if self.axes is not None:
                rows = rows.astype(precision, copy=False) @ self.axes
            return rows.astype(np.float32, copy=False)


def fit_projection(sample: Any, n_axes: int, rng: np.random.Generator) -> Projection:
    """Fit a projection on at most `n_axes` principal axes of a dense or sparse sample."""
    is_wide_and_sparse = sparse.issparse(sample) and sample.shape[1] > n_axes
    return (_fit_sparse if is_wide_and_sparse else _fit_dense)(sample, n_axes, rng)


def _fit_dense(sample: Any, n_axes: int, rng: np.random.Generator) -> Projection:
    sample = sample.toarray() if sparse.issparse(sample) else sample
    # Unlike a mean, a middle value of each column can neither overflow nor be rounded.
    subsample = np.sort(sample[:: max(1, len(sample) // 30)], axis=0)
    centre = subsample[len(subsample) // 2]
    sample = sample / 2 - centre / 2
    sizes = np.maximum(sample.max(axis=1), -sample.min(axis=1))
    unit, axes = positive_median(sizes), None
    if sample.shape[1] > n_axes:
        sample /= np.maximum(unit, sizes / OUTLIER_FACTOR)[:, None]
        axes = _principal_axes(sample.astype(np.float32, copy=False), n_axes, rng)
    return Projection(None, centre, unit, axes)


def _fit_sparse(sample: sparse.csr_array, n_axes: int, rng: np.random.Generator) -> Projection:
    # Columns that are empty in the sample are dropped, because there may be a billion of them.
    columns = np.union1d(sample.indices, [0]).astype(np.int64)
    unit = float(np.abs(sample.data).max(initial=0)) or 1.0
    axes = _principal_axes(select_columns(sample, columns, unit).astype(np.float32), n_axes, rng)
    return Projection(columns, None, unit, axes)


def select_columns(rows: sparse.csr_array, columns: NDArray[np.int64], unit: float) -> Any:
    """Select the sorted `columns` of sparse rows, and divide them by `unit`."""
    positions = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
    kept = columns[positions] == rows.indices
    offsets = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    parts = (rows.data[kept] / np.float64(unit), positions[kept], offsets)
    return sparse.csr_array(parts, shape=(rows.shape[0], len(columns)))


def _principal_axes(sample: Any, n_axes: int, rng: np.random.Generator) -> Coordinates:
    """Run subspace iteration without forming the covariance, so a sparse sample stays sparse."""
    mean = np.asarray(sample.mean(axis=0), np.float32)
    width = min(n_axes + _OVERSAMPLING, *sample.shape)
    projected = rng.standard_normal((sample.shape[0], width), np.float32)
    for _ in range(_POWER_ITERATIONS):
        axes = sample.T @ (projected - projected.mean(axis=0))
        projected = _orthonormal(sample @ axes - mean @ axes, _TOLERANCE**2)
    axes = _orthonormal(sample.T @ (projected - projected.mean(axis=0)), _TOLERANCE)
    return axes[:, -n_axes:].copy()


def _orthonormal(columns: Coordinates, tolerance: float) -> Coordinates:
    """Return the left singular vectors, in increasing order of their singular values.

    A vector is zero if its squared value is below `tolerance` times the largest. On tall matrices
    this is much faster than a QR decomposition.
    """
    precise = columns.astype(float)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    is_significant = squares > tolerance * squares[-1]
    rotation *= is_significant / np.sqrt(np.where(is_significant, squares, 1))
    return columns @ rotation.astype(np.float32)


def positive_median(sizes: NDArray[Any]) -> float:
    """Return the median of the positive `sizes`, or 1 if there are none."""
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

"""Randomised PCA of dense or sparse rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored

Coordinates = NDArray[np.float32]

# A row is an outlier at this multiple of the median distance from the centre.
OUTLIER_FACTOR = 5
_OVERSAMPLING = 10
_POWER_ITERATIONS = 2
_TOLERANCE = 1e-7
_MANY_ENTRIES = 2**20
# A table with an entry for each of this many columns is quicker than a search among them.
_MAX_TABLE = 2**19
_ONE_THREAD = Runtime(1)


@dataclass(frozen=True, eq=False)
class Projection(Stored, kind="projection", keys="columns centre unit axes"):
    """Projects rows on their principal axes. Rows with few columns have no `axes`."""

    # Sparse rows are restricted to `columns`, and dense rows are shifted by `centre`.
    columns: NDArray[np.int64] | None
    centre: NDArray[Any] | None
    unit: float
    axes: Coordinates | None

    def __call__(
        self, rows: Any, precision: type = np.float32, runtime: Runtime = _ONE_THREAD
    ) -> Coordinates:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.columns is not None:
                rows = sparse.csr_array(rows)
                return multiply_columns(rows, self.columns, self.unit, self.axes, runtime)
            rows = (rows.toarray() if sparse.issparse(rows) else rows) - self.centre
            rows /= self.unit
            if self.axes is not None:
                rows = rows.astype(precision, copy=False) @ self.axes
            return rows.astype(np.float32, copy=False)


def fit_projection(
    sample: Any, n_axes: int, rng: np.random.Generator, runtime: Runtime = _ONE_THREAD
) -> Projection:
    """Fit a projection on at most `n_axes` principal axes of a dense or sparse sample."""
    if sparse.issparse(sample) and sample.shape[1] > n_axes:
        return _fit_sparse(sample, n_axes, rng, runtime)
    return _fit_dense(sample, n_axes, rng)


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
        axes = _principal_axes(sample.astype(np.float32, copy=False), n_axes, rng, _ONE_THREAD)
    return Projection(None, centre, unit, axes)


def _fit_sparse(
    sample: sparse.csr_array, n_axes: int, rng: np.random.Generator, runtime: Runtime
) -> Projection:
    # Columns that are empty in the sample are dropped, because there may be a billion of them.
    columns = used_columns(sample)
    unit = float(np.abs(sample.data).max(initial=0)) or 1.0
    axes = _principal_axes(
        select_columns(sample, columns, unit).astype(np.float32), n_axes, rng, runtime
    )
    # With many terms the axes are most of a model's file, and their rounding errors average out.
    return Projection(columns, None, unit, quantized(axes) if axes.size > _MANY_ENTRIES else axes)


def used_columns(rows: sparse.csr_array) -> NDArray[np.int64]:
    """The sorted columns that have an entry. The first always counts, so that there is one."""
    if rows.shape[1] > _MAX_TABLE:
        return np.union1d(rows.indices, [0]).astype(np.int64)
    is_used = np.zeros(rows.shape[1], bool)
    is_used[rows.indices] = is_used[0] = True
    return np.flatnonzero(is_used).astype(np.int64)


def multiply_columns(
    rows: Any, columns: NDArray[np.int64], unit: float, matrix: Any, runtime: Runtime = _ONE_THREAD
) -> Coordinates:
    """The product of `select_columns` and `matrix`, in single precision."""
    if rows.shape[1] > _MAX_TABLE or rows.dtype != np.float32 or not 1e-3 < unit < 1e3:
        return multiply(select_columns(rows, columns, unit), matrix, runtime)
    product = multiply(rows, matrix, runtime, _places(columns, rows.shape[1]))
    return np.divide(product, np.float32(unit), out=product)


def _places(columns: NDArray[np.int64], width: int) -> NDArray[np.int32]:
    """For each of `width` columns, its position among `columns`, or -1."""
    places = np.full(width, -1, np.int32)
    places[columns] = np.arange(len(columns))
    return places


def select_columns(rows: sparse.csr_array, columns: NDArray[np.int64], unit: float) -> Any:
    """Select the sorted `columns` of sparse rows, and divide them by `unit`."""
    if rows.shape[1] <= _MAX_TABLE:
        positions = _places(columns, rows.shape[1])[rows.indices]
        kept = positions >= 0
    else:
        positions = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
        kept = columns[positions] == rows.indices
    kept = np.flatnonzero(kept)
    offsets = np.searchsorted(kept, rows.indptr).astype(rows.indptr.dtype)
    parts = (rows.data[kept] / np.float64(unit), positions[kept], offsets)
    return sparse.csr_array(parts, shape=(rows.shape[0], len(columns)))


def _principal_axes(
    sample: Any, n_axes: int, rng: np.random.Generator, runtime: Runtime
) -> Coordinates:
    """Run subspace iteration without forming the covariance, so a sparse sample stays sparse."""
    mean = np.asarray(sample.mean(axis=0), np.float32)
    width = min(n_axes + _OVERSAMPLING, *sample.shape)
    transposed = sample.T.tocsr() if sparse.issparse(sample) else sample.T
    projected = rng.standard_normal((sample.shape[0], width), np.float32)
    for _ in range(_POWER_ITERATIONS):
        axes = multiply(transposed, projected - projected.mean(axis=0), runtime)
        projected = _orthonormal(multiply(sample, axes, runtime) - mean @ axes, _TOLERANCE**2)
    axes = _orthonormal(
        multiply(transposed, projected - projected.mean(axis=0), runtime), _TOLERANCE
    )
    return axes[:, -n_axes:].copy()


def multiply(
    rows: Any, matrix: Any, runtime: Runtime = _ONE_THREAD, places: Any = None
) -> Coordinates:
    """The product in single precision. That of a sparse row does not depend on the other rows."""
    if not sparse.issparse(rows):
        return rows @ matrix
    offsets, columns = (
        np.require(each, np.int32, ["C", "A"]) for each in (rows.indptr, rows.indices)
    )
    values, matrix = (np.require(each, np.float32, ["C", "A"]) for each in (rows.data, matrix))
    places = np.arange(rows.shape[1], dtype=np.int32) if places is None else places
    return _core.sparse.multiply(offsets, columns, values, places, matrix, runtime)


def quantized(values: NDArray[Any]) -> NDArray[Any]:
    """The values rounded to five significant bits, which a model file stores in about a byte."""
    bits = np.array(values, np.float32).view(np.uint32)
    bits += 1 << 18
    bits &= 0xFFF80000
    return bits.view(np.float32)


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

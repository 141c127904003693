"""Rows on their principal axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored

Coordinates = NDArray[np.float32]

# A row is wild at this many times the typical distance from the centre.
WILD = 5
_SPARE_COLUMNS = 10
_POWER_STEPS = 2
_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class Projection(Stored, kind="projection", keys="columns centre unit axes"):
    """Rows on their principal axes. Narrow rows keep their own."""

    # The columns that sparse rows are cut to, or the centre that dense ones are measured from.
    columns: NDArray[np.int64] | None
    centre: NDArray[Any] | None
    unit: float
    axes: Coordinates | None

    def __call__(self, rows: Any, precision: type = np.float32) -> Coordinates:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.columns is not None:
                rows = in_columns(sparse.csr_array(rows), self.columns, self.unit)
            else:
                rows = (rows.toarray() if sparse.issparse(rows) else rows) - self.centre
                rows /= self.unit
            if self.axes is not None:
                rows = rows.astype(precision, copy=False) @ self.axes
            return rows.astype(np.float32, copy=False)


def fit_projection(sample: Any, n_axes: int, rng: np.random.Generator) -> Projection:
    """The projection on at most `n_axes` axes of these rows, dense or sparse."""
    is_wide_and_sparse = sparse.issparse(sample) and sample.shape[1] > n_axes
    return (_fit_sparse if is_wide_and_sparse else _fit_dense)(sample, n_axes, rng)


def _fit_dense(sample: Any, n_axes: int, rng: np.random.Generator) -> Projection:
    sample = sample.toarray() if sparse.issparse(sample) else sample
    # A middle value of each column is a centre that neither overflows nor rounds.
    few = np.sort(sample[:: max(1, len(sample) // 30)], axis=0)
    centre = few[len(few) // 2]
    sample = sample / 2 - centre / 2
    sizes = np.maximum(sample.max(axis=1), -sample.min(axis=1))
    unit, axes = typical(sizes), None
    if sample.shape[1] > n_axes:
        sample /= np.maximum(unit, sizes / WILD)[:, None]
        axes = _principal_axes(sample.astype(np.float32, copy=False), n_axes, rng)
    return Projection(None, centre, unit, axes)


def _fit_sparse(sample: sparse.csr_array, n_axes: int, rng: np.random.Generator) -> Projection:
    # Columns that the sample lacks lie on no axis, and there may be a billion of them.
    columns = np.union1d(sample.indices, [0]).astype(np.int64)
    unit = float(np.abs(sample.data).max(initial=0)) or 1.0
    axes = _principal_axes(in_columns(sample, columns, unit).astype(np.float32), n_axes, rng)
    return Projection(columns, None, unit, axes)


def in_columns(rows: sparse.csr_array, columns: NDArray[np.int64], unit: float) -> Any:
    """Only the sorted `columns`, divided by `unit`."""
    places = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
    kept = columns[places] == rows.indices
    offsets = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    parts = (rows.data[kept] / np.float64(unit), places[kept], offsets)
    return sparse.csr_array(parts, shape=(rows.shape[0], len(columns)))


def _principal_axes(sample: Any, n_axes: int, rng: np.random.Generator) -> Coordinates:
    """Subspace iteration on the covariance, which is never formed, so a sparse sample stays so."""
    mean = np.asarray(sample.mean(axis=0), np.float32)
    width = min(n_axes + _SPARE_COLUMNS, *sample.shape)
    projected = rng.standard_normal((sample.shape[0], width), np.float32)
    for _ in range(_POWER_STEPS):
        axes = sample.T @ (projected - projected.mean(axis=0))
        projected = _orthonormal(sample @ axes - mean @ axes, _ROUNDING**2)
    axes = _orthonormal(sample.T @ (projected - projected.mean(axis=0)), _ROUNDING)
    return axes[:, -n_axes:].copy()


def _orthonormal(columns: Coordinates, least: float) -> Coordinates:
    """The left singular vectors, the largest last; zeros where a square is below the share `least`.

    On tall matrices this takes a fraction of the time of a QR decomposition.
    """
    precise = columns.astype(float)
    squares, rotation = np.linalg.eigh(precise.T @ precise)
    is_real = squares > least * squares[-1]
    rotation *= is_real / np.sqrt(np.where(is_real, squares, 1))
    return columns @ rotation.astype(np.float32)


def typical(sizes: NDArray[Any]) -> float:
    """The median of those that are not 0."""
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

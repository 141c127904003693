"""A few dense columns that stand for the features, small enough to fit a model on in each fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._stored import Stored
from suffuse.labelling._backend import Backend, Table
from suffuse.labelling._views import Extension, NewRows, View

Coordinates = NDArray[np.float32]

N_COORDINATES = 64
_SPARE_COLUMNS = 10
_SAMPLE = 3000
_POWER_STEPS = 2
# A row is wild at this many times the typical distance from the centre.
_WILD = 5


@dataclass(frozen=True, eq=False)
class Projection(Stored, kind="projection"):
    """Rows on at most 64 principal axes. Narrow rows keep their own."""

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


@dataclass(frozen=True, eq=False)
class Standardizer(Stored, kind="standardizer"):
    """Centres rows, with a total variance of 1. A wild row is pulled in."""

    median: Coordinates
    limit: float
    mean: Coordinates
    unit: float

    @classmethod
    def fit(cls, sample: Coordinates) -> "Standardizer":
        spread = np.nan_to_num(sample).astype(np.float64)
        median = np.median(spread, axis=0)
        limit = _WILD * _typical(np.abs(spread - median).max(axis=1))
        spread = np.clip(spread - median, -limit, limit)
        mean, unit = spread.mean(axis=0), float(spread.var(axis=0).sum()) ** 0.5 or 1.0
        return cls(median.astype(np.float32), limit, mean.astype(np.float32), unit)

    def __call__(self, rows: Coordinates) -> Coordinates:
        limit = np.float32(self.limit)
        return (np.fmax(np.fmin(rows - self.median, limit), -limit) - self.mean) / np.float32(
            self.unit
        )


@dataclass(frozen=True, eq=False)
class ToCoordinates(Extension, kind="to coordinates"):
    """A projection, and then each standardizer in turn."""

    projection: Projection
    standardizers: tuple[Standardizer, ...]

    def __call__(self, rows: Any, precision: type = np.float32) -> Coordinates:
        rows = self.projection(rows, precision)
        for standardize in self.standardizers:
            rows = standardize(rows)
        return rows

    def extend(self, new: NewRows) -> Coordinates:
        # In single precision, a product is rounded differently in batches of different sizes.
        return self(new.values, np.float64)


def principal_coordinates(backend: Backend, features: Table, seed: int) -> View:
    """The nodes on the principal axes of a sample."""
    n_nodes, rng = backend.n_nodes, np.random.default_rng(seed)
    sample = features[np.sort(rng.choice(n_nodes, min(n_nodes, _SAMPLE), replace=False))]
    is_wide_and_sparse = sparse.issparse(sample) and sample.shape[1] > N_COORDINATES
    projection = (_fit_sparse if is_wide_and_sparse else _fit_dense)(sample, rng)
    function = ToCoordinates(projection, (Standardizer.fit(projection(sample)),))
    return View(backend.map(function, features), function)


def _fit_dense(sample: Any, rng: np.random.Generator) -> Projection:
    sample = sample.toarray() if sparse.issparse(sample) else sample
    # A middle value of each column is a centre that neither overflows nor rounds.
    few = np.sort(sample[:: max(1, len(sample) // 30)], axis=0)
    centre = few[len(few) // 2]
    sample = sample / 2 - centre / 2
    sizes = np.maximum(sample.max(axis=1), -sample.min(axis=1))
    unit, axes = _typical(sizes), None
    if sample.shape[1] > N_COORDINATES:
        sample /= np.maximum(unit, sizes / _WILD)[:, None]
        axes = _principal_axes(sample.astype(np.float32, copy=False), rng)
    return Projection(None, centre, unit, axes)


def _fit_sparse(sample: sparse.csr_array, rng: np.random.Generator) -> Projection:
    # Columns that the sample lacks lie on no axis, and there may be a billion of them.
    columns = np.union1d(sample.indices, [0]).astype(np.int64)
    unit = float(np.abs(sample.data).max(initial=0)) or 1.0
    axes = _principal_axes(in_columns(sample, columns, unit).astype(np.float32), rng)
    return Projection(columns, None, unit, axes)


def in_columns(rows: sparse.csr_array, columns: NDArray[np.int64], unit: float) -> Any:
    """Only the sorted `columns`, divided by `unit`."""
    places = np.minimum(np.searchsorted(columns, rows.indices), len(columns) - 1)
    kept = columns[places] == rows.indices
    offsets = np.concatenate([[0], np.cumsum(kept)])[rows.indptr]
    parts = (rows.data[kept] / np.float64(unit), places[kept], offsets)
    return sparse.csr_array(parts, shape=(rows.shape[0], len(columns)))


def _principal_axes(sample: Any, rng: np.random.Generator) -> Coordinates:
    """Subspace iteration on the covariance, which is never formed, so a sparse sample stays so."""
    mean = np.asarray(sample.mean(axis=0), np.float32)
    width = min(N_COORDINATES + _SPARE_COLUMNS, *sample.shape)
    projected = rng.standard_normal((sample.shape[0], width), np.float32)
    for _ in range(_POWER_STEPS + 1):
        axes = np.linalg.qr(sample.T @ (projected - projected.mean(axis=0))).Q
        projected = sample @ axes - mean @ axes
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors
    return axes @ rotation[:, -N_COORDINATES:]


def _typical(sizes: NDArray[Any]) -> float:
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

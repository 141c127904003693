"""A few dense columns that stand for the features, small enough to fit a model on in each fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.projection import (
    OUTLIER_FACTOR,
    Coordinates,
    Projection,
    fit_projection,
    positive_median,
)
from suffuse._base.runtime import one_blas_thread
from suffuse._base.stored import Stored
from suffuse.labelling.data.backend import Table
from suffuse.labelling.data.views import NewRows, Transform, View

N_COORDINATES = 64
_SAMPLE = 3000
# Narrow features with more cells than this are not kept a second time.
_HUGE = 2**27
# Texts have many topics, each of which few rows share.
_N_DIRECTIONS, _SAMPLE_OF_DIRECTIONS = 160, 8000


@dataclass(frozen=True, eq=False)
class Standardizer(Stored, kind="standardizer", keys="median limit mean unit"):
    """Centres rows, with a total variance of 1. A wild row is pulled in."""

    median: Coordinates
    limit: float
    mean: Coordinates
    unit: float

    @classmethod
    def fit(cls, sample: Coordinates) -> "Standardizer":
        spread = np.nan_to_num(sample).astype(np.float64)
        median = np.median(spread, axis=0)
        limit = OUTLIER_FACTOR * positive_median(np.abs(spread - median).max(axis=1))
        spread = np.clip(spread - median, -limit, limit)
        mean, unit = spread.mean(axis=0), float(spread.var(axis=0).sum()) ** 0.5 or 1.0
        return cls(median.astype(np.float32), limit, mean.astype(np.float32), unit)

    def __call__(self, rows: Coordinates) -> Coordinates:
        limit = np.float32(self.limit)
        return (np.fmax(np.fmin(rows - self.median, limit), -limit) - self.mean) / np.float32(
            self.unit
        )


@dataclass(frozen=True, eq=False)
class CoordinateTransform(
    Transform, kind="to coordinates", keys="projection standardizers directions"
):
    """A projection, each standardizer in turn, and for `directions` a cut to length 1."""

    projection: Projection
    standardizers: tuple[Standardizer, ...]
    directions: bool = False

    def __call__(self, rows: Any, precision: type = np.float32) -> Coordinates:
        return self.finish(self.projection(rows, precision))

    def finish(self, rows: Coordinates) -> Coordinates:
        """The steps that follow the projection."""
        for standardize in self.standardizers:
            rows = standardize(rows)
        if self.directions:
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
        return rows

    def apply(self, new: NewRows) -> Coordinates:
        # In single precision, a product is rounded differently in batches of different sizes.
        return self(new.values, np.float64)


@dataclass(frozen=True, eq=False)
class _WhenRead:
    """A table of coordinates that takes no memory."""

    function: CoordinateTransform
    features: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape

    def __getitem__(self, rows: Any) -> Coordinates:
        return self.function(self.features[rows])


@one_blas_thread
def principal_coordinates(
    map_rows: Callable[..., Table], features: Table, seed: int, directions: bool
) -> View:
    """The nodes on the principal axes of a sample. Rows that cosines compare are `directions`."""
    n_nodes, rng = features.shape[0], np.random.default_rng(seed)
    n_axes, size = (
        (_N_DIRECTIONS, _SAMPLE_OF_DIRECTIONS) if directions else (N_COORDINATES, _SAMPLE)
    )
    sample = features[np.sort(rng.choice(n_nodes, min(n_nodes, size), replace=False))]
    projection = fit_projection(sample, n_axes, rng)
    projected = projection(sample)
    function = CoordinateTransform(projection, (Standardizer.fit(projected),), directions)
    if n_nodes <= size and sparse.issparse(features):  # The sample is all of them.
        return View(function.finish(projected), function)
    if isinstance(features, np.ndarray) and projection.axes is None and features.size > _HUGE:
        return View(_WhenRead(function, features), function)
    return View(map_rows(function, features), function)

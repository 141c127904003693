"""Coordinates: the principal components of the features, few enough to fit on in each fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
from suffuse.labelling.data.backend import Table, map_blocks
from suffuse.labelling.data.views import NewRows, Transform, View

N_COORDINATES = 64
_SAMPLE = 3000
# The coordinates of narrow features with more cells than this are not stored, to save memory.
_HUGE = 2**27
# Embeddings and words need more components, because texts have many rare topics.
_N_EMBEDDING_COORDINATES, _EMBEDDING_SAMPLE = 160, 8000


@dataclass(frozen=True, eq=False)
class Standardizer(Stored, kind="standardizer", keys="median limit mean unit"):
    """Clips outliers, centres the rows, and scales them to a total variance of 1."""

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
        clipped = np.fmax(np.fmin(rows - self.median, limit), -limit)
        return (clipped - self.mean) / np.float32(self.unit)


@dataclass(frozen=True, eq=False)
class CoordinateTransform(Transform, kind="coordinates", keys="projection standardizers normalize"):
    """A projection, then each standardizer in turn, and then optionally scaling to length 1."""

    projection: Projection
    standardizers: tuple[Standardizer, ...]
    normalize: bool = False

    def __call__(self, rows: Any, precision: type = np.float32) -> Coordinates:
        return self.finish(self.projection(rows, precision))

    def finish(self, rows: Coordinates) -> Coordinates:
        """The steps that follow the projection."""
        for standardize in self.standardizers:
            rows = standardize(rows)
        if self.normalize:
            rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
        return rows

    def apply(self, new: NewRows) -> Coordinates:
        # In single precision, a product is rounded differently in batches of different sizes.
        project, n_threads = partial(self, precision=np.float64), new.runtime.n_threads
        return new.cached(self, lambda: map_blocks(project, new.values, n_threads=n_threads))


@dataclass(frozen=True, eq=False)
class _LazyCoordinates:
    """A table of coordinates that are computed when they are read."""

    function: CoordinateTransform
    features: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.features.shape

    def __getitem__(self, rows: Any) -> Coordinates:
        return self.function(self.features[rows])


@one_blas_thread
def principal_coordinates(
    map_rows: Callable[..., Table], features: Table, seed: int, is_embedding: bool
) -> View:
    """Project the nodes on the principal axes of a sample. An embedding's rows get length 1."""
    n_nodes, rng = features.shape[0], np.random.default_rng(seed)
    n_axes = _N_EMBEDDING_COORDINATES if is_embedding else N_COORDINATES
    size = _EMBEDDING_SAMPLE if is_embedding else _SAMPLE
    sample = features[np.sort(rng.choice(n_nodes, min(n_nodes, size), replace=False))]
    projection = fit_projection(sample, n_axes, rng)
    projected = projection(sample)
    function = CoordinateTransform(projection, (Standardizer.fit(projected),), is_embedding)
    if n_nodes <= size and sparse.issparse(features):  # The sample has all nodes.
        return View(function.finish(projected), function)
    if isinstance(features, np.ndarray) and projection.axes is None and features.size > _HUGE:
        return View(_LazyCoordinates(function, features), function)
    return View(map_rows(function, features), function)

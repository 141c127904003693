"""Overlapping cells of rows. Two rows are compared only if they share a cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.distributed._search.rows import Rows, nearest

Numbers = NDArray[np.int64]

_SAMPLE_PER_CELL = 64
_LEAST_SAMPLE = 4096
_LLOYD_STEPS = 8
# A cell of this many times the planned size is cut into pieces, to keep a task's memory bounded.
_CROWDED = 2.5


@dataclass(frozen=True)
class AllPairs:
    """The rows are dealt into groups, and each two groups are a cell, so no pair is missed."""

    n_groups: int

    def __len__(self) -> int:
        return self.n_groups * (self.n_groups - 1) // 2

    def of(self, values: NDArray[Any], rows: Numbers, runtime: Runtime) -> Numbers:
        """The cells of each row."""
        own = rows[:, None] % self.n_groups
        others = (own + np.arange(1, self.n_groups)) % self.n_groups
        high = np.maximum(own, others)
        return high * (high - 1) // 2 + np.minimum(own, others)


@dataclass(frozen=True, eq=False)
class AroundCentroids:
    """A row is in the cells of its `overlap` nearest centroids; a crowded one has `pieces`."""

    centroids: NDArray[Any]
    overlap: int
    pieces: Numbers

    def __len__(self) -> int:
        return int(self.pieces.sum())

    def of(self, values: NDArray[Any], rows: Numbers, runtime: Runtime) -> Numbers:
        """The cells of each row."""
        closest = _nearest(self.centroids, values, self.overlap, runtime)
        firsts = np.cumsum(self.pieces) - self.pieces
        return firsts[closest] + rows[:, None] % self.pieces[closest]


Cells = AllPairs | AroundCentroids


def all_pairs(n_rows: int, cell_rows: int) -> AllPairs:
    """Cells of about `cell_rows` rows for an exact search."""
    return AllPairs(max(2, -(-2 * n_rows // cell_rows)))


def around_centroids(rows: Rows, cell_rows: int, overlap: int, seed: int) -> AroundCentroids:
    """Cells of about `cell_rows` rows, by k-means on a sample."""
    rng, runtime = np.random.default_rng(seed), Runtime()
    n_cells = -(-len(rows) * overlap // cell_rows)
    n_sampled = min(max(_SAMPLE_PER_CELL * n_cells, _LEAST_SAMPLE), -(-len(rows) // 4))
    sample = rows.take(np.sort(rng.choice(len(rows), n_sampled, replace=False)))
    centroids = sample[rng.choice(n_sampled, min(n_cells, n_sampled), replace=False)]
    for _ in range(_LLOYD_STEPS):
        closest = _nearest(centroids, sample, 1, runtime).ravel()
        _, homes, sizes = np.unique(closest, return_inverse=True, return_counts=True)
        means = sparse.csr_array((1 / sizes[homes], (homes, np.arange(n_sampled))))
        centroids = (means @ sample).astype(sample.dtype)
    overlap = min(overlap, len(centroids))
    members = _nearest(centroids, sample, overlap, runtime).ravel()
    loads = np.bincount(members, minlength=len(centroids)) * len(rows) / n_sampled
    pieces = np.maximum(np.ceil(loads / (_CROWDED * cell_rows)), 1).astype(np.int64)
    return AroundCentroids(centroids, overlap, pieces)


def _nearest(
    centroids: NDArray[Any], values: NDArray[Any], count: int, runtime: Runtime
) -> NDArray[np.int32]:
    return nearest(centroids, values, count, runtime)[0]

"""Finds clusters that overlap too much for a cheap cut, as topics do.

Leiden's communities are the start, and k-means refines them on rows that were smoothed over the
graph. The resolution with the best silhouette wins.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import transition_matrix, unit_rows
from suffuse._base.projection import fit_projection
from suffuse._base.runtime import Runtime
from suffuse.community import leiden
from suffuse.encoding import Representation
from suffuse.graph import Graph

_N_AXES, _SAMPLE_SIZE = 128, 4000
# Words count this much beside an embedding.
_WORDS_WEIGHT = 0.6
_N_SMOOTHINGS, _N_STEPS, _N_MERGES = 3, 8, 4
_RESOLUTIONS, _FINE_RESOLUTION = (0.25, 0.5, 1, 2, 4), 8
# The silhouette rises when several hard topics are lumped together, so even sizes count too.
_EVENNESS_WEIGHT = 0.1
_RIVALS_BIAS = 0.1
# A partition with a larger cluster than this share of the rows is the last resort.
_MAX_SHARE = 0.7

Labels = NDArray[np.intp]
Points = NDArray[np.float32]


def joined(representations: list[Representation], runtime: Runtime) -> Representation:
    """One matrix for several representations of the same texts or images."""
    if len(representations) == 1:
        return representations[0]
    has_dense = not all(sparse.issparse(each.values) for each in representations)
    parts = [
        unit_rows(coordinates(values, metric, runtime))
        * (_WORDS_WEIGHT if has_dense and sparse.issparse(values) else 1)
        for values, metric in representations
    ]
    return Representation(np.hstack(parts), "cosine")


def coordinates(values: Any, metric: str, runtime: Runtime) -> Points:
    """Dense, centred rows. Under the cosine metric they have unit length."""
    rng = np.random.default_rng(0)
    if metric == "cosine" and not sparse.issparse(values):
        values = unit_rows(values)
    n_axes = _N_AXES if sparse.issparse(values) else 4 * _N_AXES
    sample = values[np.sort(rng.permutation(values.shape[0])[:_SAMPLE_SIZE])]
    points = np.nan_to_num(fit_projection(sample, n_axes, rng, runtime)(values, runtime=runtime))
    points = points.clip(-20, 20)  # The typical row has a size of 1.
    points -= points.mean(axis=0)
    return unit_rows(points) if metric == "cosine" else points


@dataclass(frozen=True)
class Topics:
    """The graph of some rows, those rows, and the same smoothed over the graph."""

    graph: Graph
    points: Points
    smoothed: Points
    seed: int
    n_jobs: int | None

    @classmethod
    def of(
        cls, points: Points, weights: Any, is_unit: bool, seed: int, n_jobs: int | None
    ) -> "Topics":
        walk, smoothed = transition_matrix(weights).astype(np.float32), points
        for _ in range(_N_SMOOTHINGS):
            smoothed = (smoothed + 2 * (walk @ smoothed)) / 3
        graph = Graph(weights, directed=False, n_jobs=n_jobs)
        return cls(graph, points, unit_rows(smoothed) if is_unit else smoothed, seed, n_jobs)

    def best(self) -> Labels:
        found = [_k_means(self.smoothed, self._communities(each)) for each in _RESOLUTIONS]
        at = max(range(len(found)), key=lambda number: self._quality(found[number]))
        # The right number may lie between two resolutions, so the finer one is merged step by step.
        best, finer = found[at], found[min(at + 1, len(found) - 1)]
        between = np.geomspace(best.max() + 1, finer.max() + 1, _N_MERGES + 2).round().astype(int)
        merged = (
            _k_means(self.smoothed, _merge_by_ward(self.smoothed, finer, k))
            for k in np.unique(between)
            if best.max() < k <= finer.max()
        )
        return max([best, *merged], key=self._quality)

    def exactly(self, k: int) -> Labels:
        """About `k` clusters, and never more, by merging small communities."""
        resolution = _FINE_RESOLUTION
        while (labels := self._communities(resolution)).max() + 1 < k and resolution < len(labels):
            resolution *= 4
        merged = _merge_by_ward(self.smoothed, labels, k)
        refined = _k_means(self.smoothed, merged)
        return refined if refined.max() == merged.max() else merged

    def _quality(self, labels: Labels) -> tuple[bool, float]:
        """Smoothing makes any partition look good, so the rows are judged as they came."""
        shares = np.bincount(labels) / len(labels)
        if len(shares) < 2:
            return False, -np.inf
        evenness = -np.log(len(shares) * shares @ shares)
        # The silhouette of any data rises if clusters are tiny, and if a row has few to go to.
        bias = len(shares) / len(labels) + _RIVALS_BIAS / len(shares)
        score = _silhouette(self.points, labels) - bias + _EVENNESS_WEIGHT * evenness
        return bool(shares.max() <= _MAX_SHARE), float(score)

    def _communities(self, resolution: float) -> Labels:
        found = leiden(self.graph, resolution, seed=self.seed, n_jobs=self.n_jobs)
        return found.labels.astype(np.intp)


def centroids(points: Points, labels: Labels) -> Points:
    members = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    return members @ points / members.sum(axis=1)[:, None]


def nearest_centroids(points: Points, centres: Points) -> Labels:
    blocks = np.array_split(points, len(points) * len(centres) // 2**20 + 1)
    return np.concatenate([_offsets(block, centres).argmin(axis=1) for block in blocks])


def _offsets(points: Points, centres: Points) -> Any:
    """The squared distances, less each point's squared length."""
    return (centres**2).sum(axis=1) - points @ (2 * centres.T)


def _k_means(points: Points, labels: Labels) -> Labels:
    for _ in range(_N_STEPS):
        nearest, before = nearest_centroids(points, centroids(points, labels)), labels
        labels = np.unique(nearest, return_inverse=True)[1]
        if np.mean(labels != before) < 0.002:
            break
    return labels


def _silhouette(points: Points, labels: Labels) -> float:
    """The silhouette by distances to centroids, with each row left out of its own."""
    step, sizes = len(points) // _SAMPLE_SIZE + 1, np.bincount(labels)
    sample, own = points[::step], labels[::step]
    squares = _offsets(sample, centroids(points, labels)) + (sample**2).sum(axis=1, keepdims=True)
    distances, rows = np.sqrt(np.maximum(squares, 1e-12)), np.arange(len(own))
    to_own = distances[rows, own] * (sizes / np.maximum(sizes - 1, 1))[own]
    distances[rows, own] = np.inf
    return float(np.mean(1 - to_own / distances.min(axis=1)))


def _merge_by_ward(points: Points, labels: Labels, k: int) -> Labels:
    """Merge the pair that adds least to the variance, until `k` clusters remain."""
    centres, sizes = centroids(points, labels).astype(float), np.bincount(labels).astype(float)
    target, norms = np.arange(len(sizes)), (centres**2).sum(axis=1)
    costs = (norms[:, None] + norms - 2 * centres @ centres.T) / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(sizes) - k):
        kept, merged = divmod(int(costs.argmin()), len(sizes))
        centres[kept] = np.average(centres[[kept, merged]], 0, sizes[[kept, merged]])
        sizes[kept] += sizes[merged]
        target[target == merged] = kept
        updated = ((centres - centres[kept]) ** 2).sum(axis=1) / (1 / sizes + 1 / sizes[kept])
        costs[kept] = costs[:, kept] = np.where(target == np.arange(len(sizes)), updated, np.inf)
        costs[merged] = costs[:, merged] = costs[kept, kept] = np.inf
    return np.unique(target, return_inverse=True)[1][labels]

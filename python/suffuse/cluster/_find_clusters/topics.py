"""Finds clusters that overlap too much for a cheap cut, as topics do.

Leiden's communities are the start, and k-means refines them on rows that were smoothed over the
graph. The resolution with the best silhouette wins.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import unit_rows
from suffuse._base.projection import fit_projection
from suffuse._base.runtime import Runtime
from suffuse.community import leiden
from suffuse.encoding import Representation
from suffuse.graph import Graph

_N_AXES, _SAMPLE_SIZE = 128, 4000
# Words count this much beside an embedding.
_WORDS_WEIGHT = 0.6
_N_SMOOTHINGS, _N_STEPS, _N_MERGES = 3, 8, 4
_RESOLUTIONS, _FINE_RESOLUTION = (1, 2, 4), 8
# The silhouette of any data rises by about this much times the clusters for each row.
_SILHOUETTE_BIAS = 3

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
    """The graph of some rows, and those rows smoothed over it."""

    graph: Graph
    points: Points
    seed: int
    n_jobs: int | None

    @classmethod
    def of(
        cls, points: Points, weights: Any, is_unit: bool, seed: int, n_jobs: int | None
    ) -> "Topics":
        walk = (sparse.diags_array(1 / np.maximum(weights.sum(axis=1), 1e-30)) @ weights).astype(
            "f4"
        )
        for _ in range(_N_SMOOTHINGS):
            points = (points + 2 * (walk @ points)) / 3
        graph = Graph(weights, directed=False, n_jobs=n_jobs)
        return cls(graph, unit_rows(points) if is_unit else points, seed, n_jobs)

    def best(self) -> Labels:
        def quality(found: tuple[Labels, float]) -> float:
            labels, silhouette = found
            return float(silhouette - _SILHOUETTE_BIAS * (labels.max() + 1) / len(labels))

        starts = map(self._communities, _RESOLUTIONS)
        best = max((_k_means(self.points, labels) for labels in starts), key=quality)
        # Leiden tends to split a large group, and one merge may not show a gain.
        fewer = best
        while (k := fewer[0].max()) > max(1, best[0].max() - _N_MERGES):
            fewer = _k_means(self.points, _merge_by_ward(self.points, fewer[0], k))
            best = fewer if fewer[1] > best[1] else best
        return best[0]

    def exactly(self, k: int) -> Labels:
        """About `k` clusters, and never more, by merging small communities."""
        resolution = _FINE_RESOLUTION
        while (labels := self._communities(resolution)).max() + 1 < k and resolution < len(labels):
            resolution *= 4
        merged = _merge_by_ward(self.points, labels, k)
        refined = _k_means(self.points, merged)[0]
        return refined if refined.max() == merged.max() else merged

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


def _k_means(points: Points, labels: Labels) -> tuple[Labels, float]:
    """The refined labels, and their simplified silhouette, which uses distances to centroids."""
    for _ in range(_N_STEPS):
        centres, before = centroids(points, labels), labels
        labels = np.unique(nearest_centroids(points, centres), return_inverse=True)[1]
        if np.mean(labels != before) < 0.002:
            break
    if len(centres) < 2:
        return labels, 0.0
    sample = points[:: len(points) // _SAMPLE_SIZE + 1]
    squares = np.partition(_offsets(sample, centres), 1, axis=1)[:, :2].T + (sample**2).sum(axis=1)
    own, other = np.sqrt(np.maximum(squares, 1e-12))
    return labels, float(np.mean(1 - own / other))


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

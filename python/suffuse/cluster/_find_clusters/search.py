"""Finds the clusters of rows or of a graph, and tests them against data without clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import number_by_appearance
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count
from suffuse.affinity import NeighborIndex, mutual_graph, nearest_neighbors
from suffuse.cluster._find_clusters.hierarchy import Splitter
from suffuse.cluster._find_clusters.topics import Topics, centroids, coordinates, nearest_centroids
from suffuse.community import Partition, leiden
from suffuse.graph import Graph

_NEIGHBORS = 15
# The minimum size of a cluster, for features and for a given graph.
_MIN_CLUSTER_ROWS, _MIN_CLUSTER_NODES = 5, 2
# Without clusters, small data scores up to about `_STRONG_SCORE`, and large data below
# `_WEAK_SCORE`.
_WEAK_SCORE, _STRONG_SCORE = 0.05, 0.45
_SMALL_DATA_ROWS = 1000
# A score between the two must pass a Monte Carlo test: its statistic must reach a minimum, and only
# a few null samples may match it.
_MIN_STATISTIC, _MAX_EXCEEDANCES, _N_NULL_SAMPLES = 0.07, 2, 20
# Communities, and topics in many dimensions, have too many edges between them for a cheap cut. They
# are accepted if their modularity exceeds that of the null model by this margin.
_MODULARITY_MARGIN = 0.08
# Gaps between clusters show below the first intrinsic dimension, and seldom above the second.
_LOW_DIMENSION, _HIGH_DIMENSION = 6, 12
# In many dimensions, cuts are tried for this many parts. One may have this share of the rows, or a
# smaller one if the score is weak.
_MAX_PARTS, _MAX_SHARE, _MAX_WEAK_SHARE = 40, 0.95, 0.7
# There, more rows than this are clustered by a sample. Texts have more clusters than other rows.
_MAX_ROWS, _MAX_TEXTS = 6000, 20_000
# A cluster of fewer rows is not searched for topics within it.
_MIN_PART_ROWS = 100
# Fine topics are up to this many times as numerous, and have at least this many rows on average.
_FINE_FACTOR, _MIN_FINE_ROWS = 3, 60
# The covariance of the null model is estimated from at most this many rows.
_MAX_SVD_ROWS = 1000

Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Search:
    """The settings of a search for clusters. Labels are numbered by first appearance."""

    n_clusters: int | None = None
    metric: str = "euclidean"
    k: int | None = None
    neighbors: str = "auto"
    seed: int = 0
    n_jobs: int | None = None
    # Whether large topics are cut finer than fits best, so that each is more likely of one class.
    fine: bool = False

    def in_rows(self, values: Any) -> Labels:
        """The cluster of each row. Duplicate rows share a cluster."""
        n_rows = values.shape[0]
        if n_rows < 2:
            self._check_n_clusters(n_rows, "row")
            return np.zeros(n_rows, np.intp)
        size = max(
            _MAX_TEXTS if self.metric == "cosine" else _MAX_ROWS, 50 * (self.n_clusters or 0)
        )
        if n_rows > size * 1.25:
            rows = np.sort(np.random.default_rng(self.seed).choice(n_rows, size, replace=False))
            if (labels := self._by_sample(values, rows)) is not None:
                return number_by_appearance(labels)
        index, splitter = self._neighbor_graph(values)
        self._check_n_clusters(len(index.row_of_node), "distinct row")
        labels = self._in_nodes(index, splitter)[0]
        return number_by_appearance(labels[index.node_of_row])

    def _by_sample(self, values: Any, rows: Labels) -> Labels | None:
        """In many dimensions a sample shows the clusters. In few, it would open false gaps."""
        index, splitter = self._neighbor_graph(values[rows])
        least = _LOW_DIMENSION if len(rows) >= _MAX_TEXTS else _HIGH_DIMENSION
        if _intrinsic_dimension(index) < least or len(index.row_of_node) < len(rows) / 4:
            return None
        labels, are_topics = self._in_nodes(index, splitter)
        runtime, nodes = Runtime(self.n_jobs), rows[index.row_of_node]
        if not labels.any():
            return np.zeros(values.shape[0], np.intp)
        points = coordinates(values, self.metric, runtime)
        if are_topics:
            found = nearest_centroids(points, centroids(points[nodes], labels))
        else:
            nearest = nearest_neighbors(points[nodes], 1, queries=points, n_jobs=self.n_jobs)
            found = labels[nearest.indices[:, 0]]
        return found if self.n_clusters in (None, len(np.unique(found))) else None

    def _in_nodes(self, index: NeighborIndex, splitter: Splitter) -> tuple[Labels, bool]:
        """The cluster of each distinct row, and whether they are topics rather than cuts."""
        n_duplicates, k = np.bincount(index.node_of_row), self.n_clusters
        if len(n_duplicates) <= _NEIGHBORS and n_duplicates.min() >= _MIN_CLUSTER_ROWS:
            # There are only a few distinct rows, each repeated often, so each is a cluster.
            labels = np.arange(len(n_duplicates))
            return labels if k is None else splitter.with_n_clusters(labels, k), False
        distinct, dimension = index.features[index.row_of_node], _intrinsic_dimension(index)
        # In many dimensions, only large parts can be cut off cheaply.
        size = len(n_duplicates) // _MAX_PARTS if dimension >= _HIGH_DIMENSION else 0
        labels, score = replace(splitter, min_size=max(splitter.min_size, size)).best_clusters()
        if _are_unsuited(labels, score, dimension):
            are_topics = k is not None or self._has_topics(distinct, splitter)
        else:
            are_topics = dimension >= _HIGH_DIMENSION and self._hide_topics(distinct, labels)
        if are_topics:
            return self._topics(distinct, splitter), True
        if (k is None or not labels.any()) and not self._are_significant(distinct, labels, score):
            labels = np.zeros_like(labels)
        return labels if k is None else splitter.with_n_clusters(labels, k), False

    def _topics(self, values: Any, splitter: Splitter) -> Labels:
        points = coordinates(values, self.metric, Runtime(self.n_jobs))
        topics = Topics.of(
            points, splitter.weights, self.metric == "cosine", self.seed, self.n_jobs
        )
        if self.n_clusters is not None:
            return splitter.with_n_clusters(topics.exactly(self.n_clusters), self.n_clusters)
        labels = topics.best()
        n_found = labels.max() + 1
        n_fine = min(_FINE_FACTOR * n_found, len(labels) // _MIN_FINE_ROWS)
        return topics.exactly(n_fine) if self.fine and n_fine > n_found else labels

    def in_graph(self, graph: Graph) -> Labels:
        """The cluster of each node of an undirected graph, or -1 in a very small component."""
        self._check_n_clusters(graph.n_nodes, "node")
        components, labels = graph.components(), np.full(graph.n_nodes, -1)
        sizes = np.bincount(components)[components]
        is_isolated = (sizes == 1) | (sizes < min(_MIN_CLUSTER_ROWS, sizes.max(initial=0) / 10))
        kept = np.flatnonzero(~is_isolated)
        if len(kept) < (self.n_clusters or 1):
            kept = np.arange(graph.n_nodes)
        if not len(kept):
            return labels
        splitter = self._splitter(graph.to_scipy()[kept][:, kept], _MIN_CLUSTER_NODES)
        observed, found, score = self._leiden(splitter.weights), np.zeros(len(kept), np.intp), 0.0
        if len(kept) <= _SMALL_DATA_ROWS or splitter.may_have_cheap_cuts(observed.labels):
            found, score = splitter.best_clusters()
        if score < _STRONG_SCORE and splitter.weights.nnz:
            samples = range(3 if len(kept) <= _SMALL_DATA_ROWS else 1)
            null = [self._leiden(_rewire(splitter.weights, self.seed + d)) for d in samples]
            expected = np.mean([each.modularity for each in null])
            is_significant = observed.modularity > _MODULARITY_MARGIN + expected
            found = observed.labels if is_significant else np.zeros_like(found)
        if self.n_clusters is not None:
            found = splitter.with_n_clusters(found, self.n_clusters)
        labels[kept] = number_by_appearance(found)
        return labels

    def _are_significant(self, values: Any, labels: Labels, score: float) -> bool:
        """Whether the cuts are cheaper than those of data without clusters."""
        if score >= _STRONG_SCORE or (score >= _WEAK_SCORE and len(labels) > _SMALL_DATA_ROWS):
            return True
        statistic = _test_statistic(labels, score)
        if statistic < _MIN_STATISTIC and score < _STRONG_SCORE / 2:
            return False
        samples = islice(self._null_graphs(values), _N_NULL_SAMPLES)
        null = (_test_statistic(*sample.best_clusters()) for sample in samples)
        exceedances = (each for each in null if each >= statistic)
        return next(islice(exceedances, _MAX_EXCEEDANCES, None), None) is None

    def _has_topics(self, values: Any, splitter: Splitter) -> bool:
        """Whether the communities are clearer than those of data without clusters."""
        observed, n = self._leiden(splitter.weights).modularity, values.shape[0]
        # Shuffled words are a closer null model than a Gaussian, so less than the margin will do.
        margin = _MODULARITY_MARGIN * (min(0.45 + 5 / n**0.5, 1) if sparse.issparse(values) else 1)
        samples = islice(self._null_graphs(values), 2 if n <= _SMALL_DATA_ROWS else 1)
        return all(observed > self._leiden(each.weights).modularity + margin for each in samples)

    def _hide_topics(self, values: Any, labels: Labels) -> bool:
        """Whether the cuts have left most rows in one part, which has topics of its own."""
        sizes = np.bincount(labels)
        if sizes.max() < max(len(labels) / 2, _MIN_PART_ROWS):
            return False
        rows = values[labels == sizes.argmax()]
        return self._has_topics(rows, self._neighbor_graph(rows)[1])

    def _null_graphs(self, values: Any) -> Iterator[Splitter]:
        # Dense null samples imitate rows that are already transformed for the metric.
        search = self if sparse.issparse(values) else replace(self, metric="euclidean")
        return (search._neighbor_graph(rows)[1] for rows in _null_samples(values, self.seed))

    def _neighbor_graph(self, values: Any) -> tuple[NeighborIndex, Splitter]:
        n = values.shape[0]
        index = NeighborIndex(
            values,
            min(_NEIGHBORS, max(n // 6, 2), n - 1) if self.k is None else min(self.k, n - 1),
            metric=self.metric,
            method=self.neighbors,
            merge=True,
            expect_new_rows=False,
            seed=self.seed,
            n_jobs=self.n_jobs,
        )
        graph, _ = mutual_graph(index, Runtime(self.n_jobs))
        return index, self._splitter(graph.to_scipy(), _MIN_CLUSTER_ROWS)

    def _splitter(self, weights: sparse.csr_array, min_size: int) -> Splitter:
        weights, n = weights.astype(float), weights.shape[0]
        if weights.nnz:
            # Round the weights, so that ties are broken the same way at any scale.
            weights.data = (weights.data / weights.data.max()).astype(np.float32).astype(float)
            weights.data *= n / weights.data.sum()
        return Splitter(weights, min(min_size, max(n // 12, 1)), self.seed, self.n_jobs)

    def _leiden(self, weights: sparse.csr_array) -> Partition:
        graph = Graph(weights, directed=False, n_jobs=self.n_jobs)
        return leiden(graph, seed=self.seed, n_jobs=self.n_jobs)

    def _check_n_clusters(self, n: int, unit: str) -> None:
        if (self.n_clusters or 0) > n:
            raise InputError(
                f"{count(self.n_clusters or 0, 'cluster')} cannot be made of {count(n, unit)}",
                code="too_many_clusters",
            )


def _are_unsuited(labels: Labels, score: float, dimension: float) -> bool:
    """Whether cuts have failed on data that may have overlapping groups."""
    is_weak = score < _STRONG_SCORE
    max_share = _MAX_WEAK_SHARE if is_weak else _MAX_SHARE
    is_lopsided = np.bincount(labels).max() > max_share * len(labels)
    is_fragmented = labels.max() >= _MAX_PARTS / 2 or dimension >= _HIGH_DIMENSION
    return bool(dimension >= _LOW_DIMENSION and (is_lopsided or (is_weak and is_fragmented)))


def _intrinsic_dimension(index: NeighborIndex) -> float:
    """The estimate of Levina and Bickel (2004), from how distances grow over the neighbours."""
    lengths = index.metric_space.lengths(
        index.neighbors.distances[:: len(index.row_of_node) // 2000 + 1]
    )
    if lengths.shape[1] < _MIN_CLUSTER_ROWS:
        return 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(lengths[:, -1:] / lengths[:, :-1]).mean(axis=1)
    return float(1 / (np.median(np.nan_to_num(ratios, nan=np.inf)) + 1e-9))


def _test_statistic(labels: Labels, score: float) -> float:
    """The score, discounted because many small clusters score well by chance more easily."""
    return float(score / np.sqrt(labels.max() + 1))


def _null_samples(values: Any, seed: int) -> Iterator[Any]:
    """Yield data sets that resemble `values` but have no clusters.

    They are alternately Gaussian and uniform, with the spreads of the principal components, as in
    SigClust and the gap statistic. For sparse data, each column is shuffled instead.
    """
    rng, n = np.random.default_rng(seed), values.shape[0]
    if sparse.issparse(values):
        entries = values.tocoo()
        while True:
            positions = (rng.integers(n, size=entries.nnz), entries.col)
            yield sparse.csr_array((entries.data, positions), values.shape)
    sample = values[rng.permutation(n)[:_MAX_SVD_ROWS]].astype(float)
    sample -= np.median(sample, axis=0)
    # Drop outliers, which would dominate the spreads.
    lengths = np.linalg.norm(sample, axis=1)
    sample = sample[lengths <= 3 * np.quantile(lengths, 0.9)]
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False)
    spreads = (spreads / (spreads[0] or 1)).astype(np.float32)
    while True:
        yield rng.standard_normal((n, len(spreads)), np.float32) * spreads
        yield (rng.random((n, len(spreads)), np.float32) - 0.5) * spreads


def _rewire(weights: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Reconnect the edges at random. Each node keeps its number of edges."""
    edges = sparse.triu(weights, format="coo")
    ends = np.random.default_rng(seed).permutation(np.concatenate([edges.row, edges.col]))
    half = sparse.csr_array((edges.data, tuple(ends.reshape(2, -1))), weights.shape)
    return half + half.T

"""Finds the clusters of rows or of a graph, and tests them against data without clusters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count
from suffuse.affinity import NeighborIndex, mutual_graph
from suffuse.cluster._find_clusters.hierarchy import Splitter
from suffuse.community import Partition, leiden, number_by_first_node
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
_HIGH_DIMENSION, _MODULARITY_MARGIN = 50, 0.08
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

    def in_rows(self, values: Any) -> Labels:
        """The cluster of each row. Duplicate rows share a cluster."""
        if values.shape[0] < 2:
            self._check_n_clusters(values.shape[0], "row")
            return np.zeros(values.shape[0], np.intp)
        index, splitter = self._neighbor_graph(values)
        n_duplicates = np.bincount(index.node_of_row)
        self._check_n_clusters(len(n_duplicates), "distinct row")
        if len(n_duplicates) <= _NEIGHBORS and n_duplicates.min() >= _MIN_CLUSTER_ROWS:
            # There are only a few distinct rows, each repeated often, so each is a cluster.
            labels = np.arange(len(n_duplicates))
        else:
            labels, score = splitter.best_clusters()
            if self.n_clusters is None or not labels.any():
                distinct = index.features[index.row_of_node]
                labels = self._keep_if_significant(distinct, splitter, labels, score)
        if self.n_clusters is not None:
            labels = splitter.with_n_clusters(labels, self.n_clusters)
        return number_by_first_node(labels[index.node_of_row])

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
        found, score = splitter.best_clusters()
        if score < _STRONG_SCORE and splitter.weights.nnz:
            observed = self._leiden(splitter.weights)
            samples = range(3 if len(kept) <= _SMALL_DATA_ROWS else 1)
            null = [self._leiden(_rewire(splitter.weights, self.seed + d)) for d in samples]
            expected = np.mean([each.modularity for each in null])
            is_significant = observed.modularity > _MODULARITY_MARGIN + expected
            found = observed.labels if is_significant else np.zeros_like(found)
        if self.n_clusters is not None:
            found = splitter.with_n_clusters(found, self.n_clusters)
        labels[kept] = number_by_first_node(found)
        return labels

    def _keep_if_significant(
        self, values: Any, splitter: Splitter, labels: Labels, score: float
    ) -> Labels:
        """Return `labels` if they are significant, else Leiden's if those are, else one cluster."""
        if score >= _STRONG_SCORE or (score >= _WEAK_SCORE and len(labels) > _SMALL_DATA_ROWS):
            return labels
        # Dense null samples imitate rows that are already transformed for the metric.
        null_search = self if sparse.issparse(values) else replace(self, metric="euclidean")
        samples = (
            null_search._neighbor_graph(rows)[1] for rows in _null_samples(values, self.seed)
        )
        statistic = _test_statistic(labels, score)
        if statistic >= _MIN_STATISTIC or score >= _STRONG_SCORE / 2:
            null = (
                _test_statistic(*sample.best_clusters())
                for sample in islice(samples, _N_NULL_SAMPLES)
            )
            exceedances = (each for each in null if each >= statistic)
            if next(islice(exceedances, _MAX_EXCEEDANCES, None), None) is None:
                return labels
        if values.shape[1] > _HIGH_DIMENSION and len(labels) > 2 * _NEIGHBORS:
            observed = self._leiden(splitter.weights)
            null = (self._leiden(sample.weights).modularity for sample in islice(samples, 2))
            if all(observed.modularity > each + _MODULARITY_MARGIN for each in null):
                return observed.labels
        return np.zeros_like(labels)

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

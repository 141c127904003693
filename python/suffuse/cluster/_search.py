"""The clusters of rows or of a graph, and the tests of whether there are any."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.wording import count
from suffuse.affinity import NeighborIndex, mutual_graph
from suffuse.cluster._chance import rewired, rows_without_clusters
from suffuse.cluster._hierarchy import Splitter
from suffuse.community import Partition, leiden
from suffuse.graph import Graph

_NEIGHBORS = 15
# The fewest rows, and nodes of a given graph, that are worth cutting off.
_FEWEST_ROWS, _FEWEST_NODES = 5, 2
# Chance gaps give few rows a score up to about `_CLEAR`, and many rows one below `_FAINT`.
_FAINT, _CLEAR, _FEW, _N_DRAWS = 0.05, 0.45, 1000, 20
# Between the two, rows must show some evidence, and more than nearly all draws without clusters.
_LEAST_EVIDENCE, _MOST_AS_GOOD = 0.07, 2
# Topics among many features, and communities, touch too many others to be cut off cheaply. They
# count if their modularity exceeds that of chance by this much.
_WIDE, _MARGIN = 50, 0.08

Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Search:
    """How clusters are sought. Labels are numbered by first row."""

    n_clusters: int | None = None
    metric: str = "euclidean"
    k: int | None = None
    neighbors: str = "auto"
    seed: int = 0
    n_jobs: int | None = None

    def in_rows(self, values: Any) -> Labels:
        """The cluster of each row. Copies share one."""
        if values.shape[0] < 2:
            self._check_enough(values.shape[0], "row")
            return np.zeros(values.shape[0], np.intp)
        index, splitter = self._link(values)
        copies = np.bincount(index.node_of_row)
        self._check_enough(len(copies), "distinct row")
        if len(copies) <= _NEIGHBORS and copies.min() >= _FEWEST_ROWS:
            labels = np.arange(len(copies))
        else:
            labels, score = splitter.best_clusters()
            if self.n_clusters is None or not labels.any():
                labels = self._tested(index.features[index.row_of_node], splitter, labels, score)
        if self.n_clusters is not None:
            labels = splitter.exactly(labels, self.n_clusters)
        return _by_first(labels[index.node_of_row])

    def in_graph(self, graph: Graph) -> Labels:
        """The cluster of each node of an undirected graph; -1 in a stray component."""
        self._check_enough(graph.n_nodes, "node")
        components, labels = graph.components(), np.full(graph.n_nodes, -1)
        sizes = np.bincount(components)[components]
        is_stray = (sizes == 1) | (sizes < min(_FEWEST_ROWS, sizes.max(initial=0) / 10))
        kept = np.flatnonzero(~is_stray)
        if len(kept) < (self.n_clusters or 1):
            kept = np.arange(graph.n_nodes)
        if not len(kept):
            return labels
        splitter = self._splitter(graph.to_scipy()[kept][:, kept], _FEWEST_NODES)
        found, score = splitter.best_clusters()
        if score < _CLEAR and splitter.weights.nnz:
            ours = self._leiden(splitter.weights)
            draws = range(3 if len(kept) <= _FEW else 1)
            chance = [self._leiden(rewired(splitter.weights, self.seed + d)) for d in draws]
            is_real = ours.modularity > _MARGIN + np.mean([each.modularity for each in chance])
            found = ours.labels if is_real else np.zeros_like(found)
        if self.n_clusters is not None:
            found = splitter.exactly(found, self.n_clusters)
        labels[kept] = _by_first(found)
        return labels

    def _tested(self, values: Any, splitter: Splitter, labels: Labels, score: float) -> Labels:
        """`labels` if chance does not explain them; else Leiden's, or else one cluster."""
        if score >= _CLEAR or (score >= _FAINT and len(labels) > _FEW):
            return labels
        # Dense draws are centred and stand for rows that the metric has already prepared.
        like = self if sparse.issparse(values) else replace(self, metric="euclidean")
        draws = (like._link(rows)[1] for rows in rows_without_clusters(values, self.seed))
        evidence = _evidence(labels, score)
        if evidence >= _LEAST_EVIDENCE or score >= _CLEAR / 2:
            chance = (_evidence(*draw.best_clusters()) for draw in islice(draws, _N_DRAWS))
            as_good = (each for each in chance if each >= evidence)
            if next(islice(as_good, _MOST_AS_GOOD, None), None) is None:
                return labels
        if values.shape[1] > _WIDE and len(labels) > 2 * _NEIGHBORS:
            ours = self._leiden(splitter.weights)
            chance = (self._leiden(draw.weights).modularity for draw in islice(draws, 2))
            if all(ours.modularity > each + _MARGIN for each in chance):
                return ours.labels
        return np.zeros_like(labels)

    def _link(self, values: Any) -> tuple[NeighborIndex, Splitter]:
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
        return index, self._splitter(graph.to_scipy(), _FEWEST_ROWS)

    def _splitter(self, weights: sparse.csr_array, fewest: int) -> Splitter:
        weights, n = weights.astype(float), weights.shape[0]
        if weights.nnz:
            # Rounded, so that the unit of the weights cannot break a tie another way.
            weights.data = (weights.data / weights.data.max()).astype(np.float32).astype(float)
            weights.data *= n / weights.data.sum()
        return Splitter(weights, min(fewest, max(n // 12, 1)), self.seed, self.n_jobs)

    def _leiden(self, weights: sparse.csr_array) -> Partition:
        graph = Graph(weights, directed=False, n_jobs=self.n_jobs)
        return leiden(graph, seed=self.seed, n_jobs=self.n_jobs)

    def _check_enough(self, n: int, unit: str) -> None:
        if (self.n_clusters or 0) > n:
            raise ValueError(
                f"{count(self.n_clusters or 0, 'cluster')} cannot be made of {count(n, unit)}"
            )


def _evidence(labels: Labels, score: float) -> float:
    """Chance gives small clusters a high score more easily than large ones."""
    return float(score / np.sqrt(labels.max() + 1))


def _by_first(labels: Labels) -> Labels:
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]

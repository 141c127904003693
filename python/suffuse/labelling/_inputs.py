"""What `label` and its relatives take as data: features, a graph, or a graph with features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._checks import check_choice, warn
from suffuse._features import Features, as_features
from suffuse._runtime import Runtime
from suffuse.affinity import METHODS, NeighborIndex, check_search, make_metric
from suffuse.graph import Graph, as_graph, is_graph
from suffuse.labelling._dataset import from_index, with_features


@dataclass(frozen=True, eq=False)
class Data:
    """Validated data. Its graph is built apart, so that bad labels are refused before that."""

    source: Graph | NeighborIndex | Features
    node_features: Any
    k: int | None
    metric: str
    neighbors: str
    seed: int
    runtime: Runtime

    @property
    def nodes(self) -> NDArray[Any]:
        return np.asarray(self.source.nodes)

    def graph(self) -> Graph:
        """The undirected graph with one node per row; `dataset_of` gives the rest."""
        source, n_jobs = self.source, self.runtime.n_threads
        if isinstance(source, Graph):
            graph = source.to_undirected(n_jobs=n_jobs)
            features = self.node_features
            return graph if features is None else with_features(graph, features, self.seed)
        if isinstance(source, Features):
            source = NeighborIndex(
                source,
                self.k,
                metric=self.metric,
                method=self.neighbors,
                merge=True,
                expect_new_rows=False,
                seed=self.seed,
                n_jobs=n_jobs,
                progress=self.runtime.bar is not None,
            )
        return from_index(source, self.seed, self.runtime)


def read_data(
    data: Any,
    features: Any,
    k: int | None,
    metric: str,
    neighbors: str,
    seed: int,
    runtime: Runtime,
) -> Data:
    """Validate the data and the options of its search."""
    check_choice("neighbors", neighbors, METHODS)
    check_search(metric, neighbors, seed)
    if k is not None and (is_graph(data) or isinstance(data, NeighborIndex)):
        raise ValueError(f"k is {k}, but data has its neighbours already; k is for features")
    if is_graph(data):
        data = as_graph(data, runtime)
        features = None if features is None else _node_features(features, data, metric)
    elif features is not None:
        raise ValueError("features describes the nodes of a graph, but data is no graph")
    elif not isinstance(data, NeighborIndex):
        data = as_features(data, "data")
        _warn_if_adjacency(data.values)
    return Data(data, features, k, metric, neighbors, seed, runtime)


def _node_features(features: Any, graph: Graph, metric: str) -> Any:
    """Rows go by position, unless they are a frame whose index lists the graph's nodes."""
    found = as_features(features, "features")
    if len(found.nodes) != graph.n_nodes:
        raise ValueError(
            f"features has {len(found.nodes):,} rows, but the graph has {graph.n_nodes:,} nodes"
        )
    values = make_metric(metric).read(found).values[:, : found.values.shape[1]]
    if np.array_equal(found.nodes, np.arange(graph.n_nodes)):
        return values
    positions = graph.positions(found.nodes, "the index of features")
    if len(np.unique(positions)) < len(positions):
        raise ValueError("the index of features repeats a node; it needs one row for each")
    return values[np.argsort(positions)]


def _warn_if_adjacency(matrix: Any) -> None:
    if _looks_like_adjacency(matrix):
        warn(
            "data is square, symmetric and not negative, and is read as one row of features per "
            "point; if it is an adjacency matrix, pass Graph(data)"
        )


def _looks_like_adjacency(matrix: Any) -> bool:
    n_rows = matrix.shape[0]
    if matrix.shape != (n_rows, n_rows) or n_rows < 2 or matrix.min() < 0:
        return False
    slack = 1e-6 * matrix.max()
    if sparse.issparse(matrix):
        return bool(abs(matrix - matrix.T).max() <= slack)
    return all(np.abs(matrix[i, i:] - matrix[i:, i]).max() <= slack for i in range(n_rows))

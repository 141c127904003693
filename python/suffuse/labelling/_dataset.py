"""All that labelling needs from the data, whatever the labels are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._runtime import Runtime
from suffuse.affinity import NeighborIndex, graph_of_rows, mutual_graph
from suffuse.graph import Graph
from suffuse.labelling._candidates import OnFeatures, on_features
from suffuse.labelling._coordinates import principal_coordinates, smoothed

_BACKUP_COUNT = 0.13
_PARTNER_COUNT = 1.0


@dataclass(frozen=True, eq=False)
class Dataset:
    """An undirected graph in which identical rows are one node, and the features' candidates."""

    graph: Graph
    node_of_row: NDArray[np.int32]
    on_features: tuple[OnFeatures, ...] = ()
    # The nodes whose own features can give them a label, although no edge leads to one.
    described: NDArray[np.bool_] | None = None


class FeatureGraph(Graph):
    """A graph with one node per row that also keeps a summary of the rows' features.

    `label` gives the same answer from it as from the features, without another search. To every
    other function it is a plain `Graph`, in which a repeated row hangs on its first copy.
    """

    dataset: Dataset

    def __getstate__(self) -> Any:
        return super().__getstate__(), self.dataset

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self.dataset = state[1]


def dataset_of(graph: Graph) -> Dataset:
    """The dataset that an undirected graph carries, or else that of its edges alone."""
    if isinstance(graph, FeatureGraph):
        return graph.dataset
    return Dataset(graph, np.arange(graph.n_nodes, dtype=np.int32))


def with_features(graph: Graph, values: Any, seed: int) -> FeatureGraph:
    """An undirected graph together with a row of features for each node."""
    own = principal_coordinates(values, seed)
    candidates = on_features(smoothed(own, graph), _PARTNER_COUNT, prefix="smoothed ")
    candidates += on_features(own, _BACKUP_COUNT)
    described = np.diff(values.indptr) > 0 if sparse.issparse(values) else values.any(axis=1)
    nodes = np.arange(graph.n_nodes, dtype=np.int32)
    return _carrying(graph, graph.nodes, Dataset(graph, nodes, candidates, described))


def from_index(index: NeighborIndex, seed: int, runtime: Runtime) -> FeatureGraph:
    """The graph of the neighbours, in which rows that list each other hold together most."""
    graph, reciprocity = mutual_graph(index, runtime)
    coordinates = principal_coordinates(index.features, seed)
    if graph.n_nodes < len(index.nodes):
        coordinates = coordinates[index.row_of_node]
    by_row = graph_of_rows(graph, index.row_of_node, index.node_of_row, runtime)
    # Most neighbours are mutual on a manifold of few dimensions, where straight borders do badly.
    candidates = on_features(coordinates, _BACKUP_COUNT, doubt=0.5 / (1.001 - reciprocity))
    return _carrying(by_row, index.nodes, Dataset(graph, index.node_of_row, candidates))


def _carrying(graph: Graph, nodes: NDArray[Any], dataset: Dataset) -> FeatureGraph:
    result = FeatureGraph._from_csr(graph.csr, directed=False, nodes=nodes)
    result.dataset = dataset
    return result

"""All that labelling needs from the data, whatever the labels are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.affinity._graphs import graph_of_lists
from suffuse.graph import Graph
from suffuse.propagate._blend.candidates import OnFeatures, on_features
from suffuse.propagate._blend.coordinates import principal_coordinates, smoothed

# What an edge that only one end lists keeps of its weight. Such edges often lead to a hub.
ONE_SIDED = 0.1
# A bridge leads labels to an island that has none, and hardly touches one that has.
_BRIDGE = 1e-7
_BACKUP_COUNT = 0.13
_PARTNER_COUNT = 1.0


@dataclass(frozen=True, eq=False)
class Ground:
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

    ground: Ground

    def __getstate__(self) -> Any:
        return super().__getstate__(), self.ground

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self.ground = state[1]


def ground_of(graph: Graph) -> Ground:
    """The ground that an undirected graph carries, or else that of its edges alone."""
    if isinstance(graph, FeatureGraph):
        return graph.ground
    return Ground(graph, np.arange(graph.n_nodes, dtype=np.int32))


def with_features(graph: Graph, values: Any, seed: int) -> FeatureGraph:
    """An undirected graph together with a row of features for each node."""
    own = principal_coordinates(values, seed)
    candidates = on_features(smoothed(own, graph), _PARTNER_COUNT, prefix="smoothed ")
    candidates += on_features(own, _BACKUP_COUNT)
    described = np.diff(values.indptr) > 0 if sparse.issparse(values) else values.any(axis=1)
    nodes = np.arange(graph.n_nodes, dtype=np.int32)
    return _carrying(graph, graph.nodes, Ground(graph, nodes, candidates, described))


def from_index(index: NeighborIndex, seed: int, runtime: Runtime) -> FeatureGraph:
    """The graph of the neighbours, in which rows that list each other hold together most."""
    mutual = graph_of_lists(index.neighbors, runtime, mutual=True).to_scipy()
    plain = graph_of_lists(index.neighbors, runtime) if index.has_bridges else index.graph()
    weights = mutual + ONE_SIDED * plain.to_scipy()
    if index.has_bridges:
        weights += _BRIDGE * index.graph().to_scipy()
    graph = Graph(weights, directed=False, n_jobs=runtime.n_threads)
    # Most neighbours are mutual on a manifold of few dimensions, where straight borders do badly.
    reciprocity = mutual.nnz / max(index.neighbors.indices.size, 1)
    del mutual, plain, weights
    coordinates = principal_coordinates(index.features, seed)
    by_row = graph
    if graph.n_nodes < len(index.nodes):
        coordinates = coordinates[index.row_of_node]
        by_row = Graph(_with_copies(graph, index), directed=False, n_jobs=runtime.n_threads)
    candidates = on_features(coordinates, _BACKUP_COUNT, doubt=0.5 / (1.001 - reciprocity))
    return _carrying(by_row, index.nodes, Ground(graph, index.node_of_row, candidates))


def _carrying(graph: Graph, nodes: NDArray[Any], ground: Ground) -> FeatureGraph:
    result = FeatureGraph._from_csr(graph.csr, directed=False, nodes=nodes)
    result.ground = ground
    return result


def _with_copies(graph: Graph, index: NeighborIndex) -> sparse.csr_array:
    weights, firsts, n_rows = graph.to_scipy(), index.row_of_node, len(index.nodes)
    offsets = weights.indptr[np.searchsorted(firsts, np.arange(n_rows + 1))]
    edges = sparse.csr_array((weights.data, firsts[weights.indices], offsets), (n_rows, n_rows))
    originals = firsts[index.node_of_row]
    copies = np.flatnonzero(originals != np.arange(n_rows)).astype(np.int32)
    links = sparse.csr_array((np.ones(len(copies)), (copies, originals[copies])), edges.shape)
    return edges + (links + links.T)

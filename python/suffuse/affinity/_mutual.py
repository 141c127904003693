"""The graph in which rows that list each other as neighbours hold together most."""

import numpy as np
from scipy import sparse

from suffuse._runtime import Runtime
from suffuse.affinity._graphs import graph_of_lists
from suffuse.affinity._index import NeighborIndex
from suffuse.graph import Graph

# What an edge that only one end lists keeps of its weight. Such edges often lead to a hub.
ONE_SIDED = 0.1
# A bridge leads labels to an island that has none, and hardly touches one that has.
BRIDGE = 1e-7


def mutual_graph(index: NeighborIndex, runtime: Runtime) -> tuple[Graph, float]:
    """The graph of the index's nodes, and the share of their neighbours that are mutual."""
    mutual = graph_of_lists(index.neighbors, runtime, mutual=True).to_scipy()
    plain = graph_of_lists(index.neighbors, runtime) if index.has_bridges else index.graph()
    weights = mutual + ONE_SIDED * plain.to_scipy()
    if index.has_bridges:
        weights += BRIDGE * index.graph().to_scipy()
    reciprocity = mutual.nnz / max(index.neighbors.indices.size, 1)
    return Graph(weights, directed=False, n_jobs=runtime.n_threads), reciprocity


def graph_of_rows(
    graph: Graph, firsts: np.ndarray, node_of_row: np.ndarray, runtime: Runtime
) -> Graph:
    """`graph` with a node for each row: a copy hangs on the first row of its node, or on none."""
    weights, n_rows = graph.to_scipy(), len(node_of_row)
    if graph.n_nodes == n_rows:
        return graph
    offsets = weights.indptr[np.searchsorted(firsts, np.arange(n_rows + 1))]
    edges = sparse.csr_array((weights.data, firsts[weights.indices], offsets), (n_rows, n_rows))
    originals = firsts[node_of_row]
    copies = np.flatnonzero((originals != np.arange(n_rows)) & (node_of_row >= 0)).astype(np.int32)
    links = sparse.csr_array((np.ones(len(copies)), (copies, originals[copies])), edges.shape)
    return Graph(edges + (links + links.T), directed=False, n_jobs=runtime.n_threads)

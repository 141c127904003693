"""The graph in which rows that list each other as neighbours hold together most."""

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity._graphs import MOSTLY_MUTUAL, graph_of_lists
from suffuse.affinity._index import NeighborIndex
from suffuse.graph import Graph


def mutual_graph(index: NeighborIndex, runtime: Runtime) -> tuple[Graph, float]:
    """The graph of the index's nodes, and the share of their neighbours that are mutual."""
    found = index.neighbors
    graph = index.mutual_graph
    if graph is None:
        graph = graph_of_lists(found, runtime, factors=MOSTLY_MUTUAL)
    # Each listed neighbour makes two entries, unless the two list each other.
    n_listed = np.count_nonzero(np.isfinite(index.measure.edge_lengths(found.distances)))
    n_mutual = 2 * n_listed - (graph.csr.n_entries - len(index.bridges))
    return graph, n_mutual / max(found.indices.size, 1)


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

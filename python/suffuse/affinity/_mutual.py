"""The kNN graph that favours mutual neighbours, and the edges that new rows would have in it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.affinity._approximate import SEARCH_GRAPH_K, graph_search
from suffuse.affinity._graphs import MUTUAL_FACTORS, ONE_SIDED, graph_from_neighbors
from suffuse.affinity._index import NeighborIndex
from suffuse.affinity._metrics import Metric
from suffuse.affinity._searches import Search, make_search
from suffuse.graph import Graph


def mutual_graph(index: NeighborIndex, runtime: Runtime) -> tuple[Graph, float]:
    """Return the graph of the index's nodes, and the share of their neighbours that are mutual."""
    found = index.neighbors
    graph = index.mutual_graph
    if graph is None:
        graph = graph_from_neighbors(found, runtime, factors=MUTUAL_FACTORS)
    # Each listed neighbour makes two entries, unless the two list each other.
    n_listed = np.count_nonzero(np.isfinite(index.metric_space.edge_lengths(found.distances)))
    n_mutual = 2 * n_listed - (graph.csr.n_entries - len(index.bridges))
    return graph, n_mutual / max(found.indices.size, 1)


# The k-th neighbour gets the weight exp(-4), as in the native kernel.
_DECAY = 4
# A row within this share of a node's radius equals that node, up to rounding.
_DUPLICATE_TOLERANCE = 1e-3
# Up to this size, comparing a batch with all rows is faster than searching the graph.
_MAX_SCANNED_CELLS = 2**22


def graph_of_rows(
    graph: Graph, firsts: np.ndarray, node_of_row: np.ndarray, runtime: Runtime
) -> Graph:
    """Expand `graph` to a node per row. A duplicate is joined to the first row of its node.

    A row whose node is -1 gets no edge.
    """
    weights, n_rows = graph.to_scipy(), len(node_of_row)
    if graph.n_nodes == n_rows:
        return graph
    offsets = weights.indptr[np.searchsorted(firsts, np.arange(n_rows + 1))]
    edges = sparse.csr_array((weights.data, firsts[weights.indices], offsets), (n_rows, n_rows))
    originals = firsts[node_of_row]
    copies = np.flatnonzero((originals != np.arange(n_rows)) & (node_of_row >= 0)).astype(np.int32)
    links = sparse.csr_array((np.ones(len(copies)), (copies, originals[copies])), edges.shape)
    return Graph(edges + (links + links.T), directed=False, n_jobs=runtime.n_threads)


class Edges(NamedTuple):
    """The nearest nodes of each new row, their weights, and whether the row equals the nearest."""

    nodes: NDArray[np.int32]
    weights: NDArray[np.float64]
    is_copy: NDArray[np.bool_]
    # The length of each row's longest edge.
    radii: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Lookup(Stored, kind="neighbor_lookup", keys="rows metric k radii max_length search_graph"):
    """Connects new rows to the mutual graph. `rows` are its nodes, as transformed by `metric`."""

    rows: Any
    metric: Metric
    k: int
    # A node's radius is the length to its k-th neighbour. A row beyond `far` gets no edge.
    radii: NDArray[np.float64]
    far: float
    # This graph is searched if there are too many rows to scan.
    links: Graph | None

    @classmethod
    def of(cls, index: NeighborIndex, rows: Any, graph: Graph) -> "Lookup":
        """Build the lookup for the nodes of `index`, whose features are `rows`."""
        found = index.neighbors
        lengths = index.metric_space.edge_lengths(found.distances)
        radii = lengths.max(axis=1, initial=0, where=np.isfinite(lengths))
        is_scanned = found.exact or math.prod(rows.shape) <= _MAX_SCANNED_CELLS
        links = None if is_scanned or found.indices.shape[1] < SEARCH_GRAPH_K else graph
        return cls(
            rows, index.metric_space, max(found.indices.shape[1], 1), radii, index.far, links
        )

    def edges(self, new: Any, runtime: Runtime) -> Edges:
        """Return the edges of rows that `metric` has transformed. A far row has zero weights."""
        if not sparse.issparse(new):
            # One row beyond the range of the type must not change the type of the others.
            peak = np.finfo(self.rows.dtype).max
            new = np.clip(new, -peak, peak).astype(self.rows.dtype, copy=False)
        nodes, lengths = self._search.neighbors(new, self.k, runtime)
        lengths = self.metric.edge_lengths(self.metric.distances(lengths, new))
        is_edge = np.isfinite(lengths) & (lengths[:, :1] <= self.far)
        lengths = np.where(is_edge, lengths, 0)
        outgoing = _weights(lengths, lengths.max(axis=1, keepdims=True))
        radii = self.radii[nodes]
        mutual = (1 + ONE_SIDED) * (outgoing + _weights(np.minimum(lengths, radii), radii))
        weights = np.where(lengths <= radii, mutual, ONE_SIDED * outgoing) * is_edge / 2
        is_copy = is_edge[:, 0] & (lengths[:, 0] <= _DUPLICATE_TOLERANCE * radii[:, 0])
        return Edges(nodes, weights, is_copy, lengths.max(axis=1))

    @cached_property
    def _search(self) -> Search:
        if self.links is None:
            return make_search(self.rows, None, self.metric.unit_rows)
        return graph_search(self.rows, self.links)


def _weights(lengths: NDArray[np.float64], last: NDArray[Any]) -> NDArray[np.float64]:
    return np.exp(-_DECAY * (lengths / np.where(last > 0, last, 1)) ** 2)

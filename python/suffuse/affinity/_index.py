"""An index of rows and their neighbours, which serves graphs and new rows from one search."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_number
from suffuse._base.results import read_only
from suffuse._base.runtime import Runtime
from suffuse.affinity._approximate import choose_search
from suffuse.affinity._graphs import MUTUAL_FACTORS, check_sigma, graph_from_neighbors
from suffuse.affinity._metrics import Metric, make_metric
from suffuse.affinity._near_duplicates import LocalLists, search_distinct_rows
from suffuse.affinity._neighbors import Neighbors, check_search, choose_k
from suffuse.affinity._searches import Positions, distinct_rows
from suffuse.graph import Graph

# A row counts as far from the data beyond this multiple of the largest k-th neighbour distance.
_FAR_FACTOR = 10
_ROUGH_RECALL = 0.92


def max_edge_length(longest: float, metric: Metric) -> float:
    """Return the limit on an edge's length, given the `longest` distance to any neighbour."""
    return min(_FAR_FACTOR * longest, metric.longest_edge)


class NeighborIndex:
    """The nearest neighbours within `X`, with an index for weighting new rows against it.

    Parameters
    ----------
    X : features
        It is not copied if it is a float32 or float64 array in C order and the metric is Euclidean.
    k : int, optional
        The number of neighbours. The default is 10, or fewer if X is small.
    metric, method
        As in `nearest_neighbors`.
    merge : bool
        Merge identical rows into one node, and near duplicates too if they crowd out other
        neighbours. Also join the connected components, unless they are far apart.
    rough : bool or float
        Let "auto" accept this recall, and distances that are accurate to 1%. True means
        0.92, which is enough for labelling.
    expect_new_rows : bool
        Build an index that makes `weights_to` fast for a large X. Without it, that call scans X.

    Attributes
    ----------
    nodes : ndarray of shape (n,)
        The names of the rows.
    node_of_row : ndarray of shape (n,)
        Each row's node in `graph()`.
    copy_groups : ndarray of shape (n_nodes,)
        With `merge`, the first node in each node's group of near duplicates.
    neighbors : Neighbors
        The nodes' neighbours.
    islands : ndarray of shape (n_nodes,)
        With `merge`, the connected component of each node before any were joined.
    has_bridges : bool
        Whether `graph()` has edges that join components.
    bridges : ndarray
        The two ends of each such edge, in one flat array.
    mutual_graph : Graph or None
        With `merge`, the graph in which edges between mutual neighbours weigh the most.
    """

    def __init__(
        self,
        X: Any,
        k: int | None = None,
        *,
        metric: str = "euclidean",
        method: str = "auto",
        merge: bool = False,
        rough: bool | float = False,
        expect_new_rows: bool = True,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        runtime = Runtime(n_jobs, progress)
        check_search(metric, method, seed)
        if isinstance(rough, bool | np.bool_):
            rough = _ROUGH_RECALL if rough else 0
        self._rough = check_number("rough", rough, 0, 1)
        self.metric_space = make_metric(metric)
        features = self.metric_space.read(X)
        k = choose_k(k, len(features.nodes) - 1)
        self._values, self._n_jobs, self.nodes = features.values, n_jobs, features.nodes
        self._row_of_node = self.node_of_row = np.arange(len(self.nodes), dtype=np.int32)
        search = partial(self._find_neighbors, k, method, seed, runtime)
        if merge:
            found, self._row_of_node, self.node_of_row, self.copy_groups = search_distinct_rows(
                *distinct_rows(self._values, runtime), search, runtime
            )
        else:
            found, self.copy_groups = search(self._row_of_node), self._row_of_node.copy()
        indices, lengths = found.indices, found.lengths
        self.neighbors = Neighbors(
            nodes=self.nodes[self._row_of_node],
            indices=indices,
            distances=self.metric_space.distances(lengths),
            exact=self._search.exact,
            metric=metric,
        )
        self.far = max_edge_length(float(lengths.max(initial=0)), self.metric_space)
        self.bridges, self.islands = np.zeros(0, np.int32), np.zeros(len(indices), np.int32)
        self._graph: Graph | None = None
        self.mutual_graph = self._join_islands(runtime) if merge else None
        self.has_bridges = bool(self.bridges.size)
        if expect_new_rows:
            self._search.build_index((indices, lengths), self.graph, runtime)

    @property
    def metric(self) -> str:
        """The name of the distance."""
        return self.metric_space.name

    @property
    def features(self) -> Any:
        """The rows that were searched: an array, or a `csr_array` if X is sparse.

        For "cosine" they have length 1, and if X has rows of zeros, one more column marks those.
        """
        values = self._values
        if not sparse.issparse(values):
            return read_only(values)
        parts = read_only((values.data, values.indices, values.indptr))
        return sparse.csr_array(parts, shape=values.shape)

    @property
    def row_of_node(self) -> NDArray[np.int32]:
        """Each node's first row."""
        return read_only(self._row_of_node)

    def graph(self) -> Graph:
        """The graph of the nodes."""
        if self._graph is None:
            self._graph = graph_from_neighbors(
                self.neighbors, Runtime(self._n_jobs), bridges=self.bridges
            )
        return self._graph

    def weights_to(self, X_new: Any, sigma: float | None = None) -> sparse.csr_array:
        """Weights from new rows to their nearest rows of X.

        Each row sums to 1, except that a new row that is far from all of X has none.
        """
        runtime, sigma = Runtime(self._n_jobs), check_sigma(sigma)
        new = self.metric_space.read_queries(X_new, "X").values
        k = max(self.neighbors.indices.shape[1], 1)
        indices, lengths = self._search.neighbors(new, k, runtime)
        lengths = self.metric_space.edge_lengths(self.metric_space.distances(lengths, new))
        near = lengths[:, 0] <= self.far
        indices, lengths = indices[near], lengths[near]
        if sigma is not None:
            # Only the ratios matter, and relative to the nearest row they cannot all underflow.
            nearest = lengths[:, :1]
            lengths = np.sqrt(lengths - nearest) * np.sqrt(lengths + nearest)
        weights = _core.affinity.neighbor_weights(lengths, sigma, runtime).reshape(-1, k)
        weights /= weights.sum(axis=1, keepdims=True)
        offsets = np.concatenate([[0], np.cumsum(near * k)])
        parts = (weights.ravel(), self._row_of_node[indices.ravel()], offsets)
        matrix = sparse.csr_array(parts, shape=(len(near), len(self.nodes)))
        matrix.eliminate_zeros()
        return matrix

    def _find_neighbors(
        self, k: int, method: str, seed: int, runtime: Runtime, rows: Positions
    ) -> LocalLists:
        self._search = choose_search(
            self._values, rows, self.metric_space.unit_rows, method, seed, self._rough
        )
        lists = self._search.neighbors(None, min(k, max(len(rows) - 1, 0)), runtime)
        return LocalLists(self._values, rows, *lists, runtime)

    def _join_islands(self, runtime: Runtime) -> Graph:
        graph = graph_from_neighbors(self.neighbors, runtime, factors=MUTUAL_FACTORS)
        self.islands = graph.components()
        if self.islands.any():
            self.bridges = self._search.bridges(graph, self.islands, self.far, runtime)
        if not self.bridges.size:
            return graph
        del graph
        return graph_from_neighbors(
            self.neighbors, runtime, factors=MUTUAL_FACTORS, bridges=self.bridges
        )

"""Rows with their neighbours, kept so that graphs and new rows need no second search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._features import as_features
from suffuse._runtime import Runtime
from suffuse.affinity._graphs import check_sigma, graph_of_lists
from suffuse.affinity._neighbors import Neighbors, check_search, choose_k, search
from suffuse.graph import Graph

# A row is far from the data beyond this many times the largest distance to a last neighbour.
_FAR = 10


class NeighborIndex:
    """The neighbours within `X`, and the means to weigh new rows against it.

    Parameters
    ----------
    X : features
        Kept, not copied, if it is a float array in C order.
    k : int, optional
        By default 10, or as many as there are.
    merge : bool
        Make identical rows one node, and join the graph's islands unless they are far apart.

    Attributes
    ----------
    nodes : ndarray of shape (n,)
        The names of the rows.
    node_of_row : ndarray of shape (n,)
        Each row's node in `graph()`.
    neighbors : Neighbors
        The nodes' neighbours.
    """

    def __init__(
        self,
        X: Any,
        k: int | None = None,
        *,
        metric: str = "euclidean",
        method: str = "auto",
        merge: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        runtime = Runtime(n_jobs, progress)
        check_search(metric, method, seed)
        features = as_features(X)
        k = choose_k(k, len(features.values) - 1)
        self._values, self._n_jobs, self.nodes = features.values, n_jobs, features.nodes
        self._row_of_node = self.node_of_row = np.arange(len(self.nodes), dtype=np.int32)
        if merge:
            self._row_of_node, self.node_of_row = distinct_rows(self._values, runtime)
        k = min(k, max(len(self._row_of_node) - 1, 0))
        indices, distances = search(self._values, self._row_of_node, None, k, runtime)
        names = self.nodes[self._row_of_node]
        self.neighbors = Neighbors(nodes=names, indices=indices, distances=distances, exact=True)
        self._far = _FAR * float(distances.max(initial=0))
        self._graph = self._joined_graph(runtime) if merge else None

    def graph(self) -> Graph:
        """The graph of the nodes."""
        if self._graph is None:
            self._graph = self._plain_graph(Runtime(self._n_jobs))
        return self._graph

    def weights_to(self, X_new: Any, sigma: float | None = None) -> sparse.csr_array:
        """Weights from new rows to their nearest rows of X.

        Each row sums to 1, except that a new row that is far from all of X has none.
        """
        runtime, sigma = Runtime(self._n_jobs), check_sigma(sigma)
        new = as_features(X_new).values
        k = max(self.neighbors.indices.shape[1], 1)
        indices, distances = search(self._values, self._row_of_node, new, k, runtime)
        near = distances[:, 0] <= self._far
        indices, distances = indices[near], distances[near]
        if sigma is not None:
            # Only the ratios matter, and measured from the nearest they cannot all underflow.
            nearest = distances[:, :1]
            distances = np.sqrt(distances - nearest) * np.sqrt(distances + nearest)
        weights = _core.affinity.neighbor_weights(distances, sigma, runtime).reshape(-1, k)
        weights /= weights.sum(axis=1, keepdims=True)
        offsets = np.concatenate([[0], np.cumsum(near * k)])
        parts = (weights.ravel(), self._row_of_node[indices.ravel()], offsets)
        return sparse.csr_array(parts, shape=(len(new), len(self.nodes)))

    def _plain_graph(self, runtime: Runtime, bridges: NDArray[np.int32] | None = None) -> Graph:
        found = self.neighbors
        return graph_of_lists(found.indices, found.distances, found.nodes, runtime, bridges=bridges)

    def _joined_graph(self, runtime: Runtime) -> Graph:
        graph = self._plain_graph(runtime)
        islands = graph.components()
        if not islands.any():
            return graph
        bridges = _core.affinity.bridges(
            self._values, self._row_of_node, islands, self._far, runtime
        )
        return self._plain_graph(runtime, bridges)


def distinct_rows(
    values: NDArray[Any], runtime: Runtime
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first row of each kind, and each row's position among those."""
    firsts = _core.affinity.first_copies(values, runtime)
    is_first = firsts == np.arange(len(firsts))
    return np.flatnonzero(is_first).astype(np.int32), (np.cumsum(is_first, dtype=np.int32) - 1)[
        firsts
    ]

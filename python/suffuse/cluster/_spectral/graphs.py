"""The affinity graphs that spectral clustering builds from features, including scikit-learn's.

scikit-learn is imported on use, because it takes longer to load than the rest of the package.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.checks import check_choice, check_integer, check_memory, check_number
from suffuse._base.runtime import Runtime
from suffuse.affinity import (
    DEFAULT_K,
    METHODS,
    NeighborIndex,
    check_search,
    epsilon_graph,
    gaussian_affinity,
    graph_of_rows,
    knn_graph,
    mutual_graph,
    nearest_neighbors,
)
from suffuse.cluster._spectral.clustering import MAX_CLUSTERS
from suffuse.graph import Graph, without_loops

PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_AFFINITIES = ("auto", "knn", "mutual_knn", "epsilon", "nearest_neighbors", *PRECOMPUTED)
# This covers the dense matrix, its graph, the Laplacian, and the solver's copies.
_BYTES_PER_PAIR = 72
# A component below this fraction of the mean cluster size is too small to be a cluster.
_MIN_COMPONENT_FRACTION = 0.1


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """How to build the affinity graph. The fields are parameters of `SpectralClustering`."""

    affinity: str | Callable[..., Any] = "auto"
    n_neighbors: int | None = None
    epsilon: float | None = None
    metric: str = "euclidean"
    neighbors: str = "auto"
    gamma: float | None = None
    degree: float = 3
    coef0: float = 1
    kernel_params: dict[str, Any] | None = None
    seed: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        from sklearn.metrics.pairwise import KERNEL_PARAMS

        if not callable(self.affinity):
            check_choice("affinity", self.affinity, (*_AFFINITIES, *KERNEL_PARAMS))
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0)
        check_number("degree", self.degree, 0)
        check_number("coef0", self.coef0)
        check_search(self.metric, check_choice("neighbors", self.neighbors, METHODS), self.seed)

    def link(self, X: Any, n_clusters: int | None) -> tuple[Graph, Any]:
        """The graph of `X`, and its affinity matrix. Only the matrix may have a diagonal."""
        affinity = self.affinity
        if affinity == "auto" and self.gamma is not None:
            affinity = "rbf"
        elif affinity == "auto" and self.epsilon is not None:
            affinity = "epsilon"
        if affinity == "auto":
            graph = self._connected_knn(X, n_clusters)
        elif affinity in ("knn", "mutual_knn"):
            graph = self._knn(X, mutual=affinity == "mutual_knn")
        elif affinity == "epsilon":
            radius = check_number("epsilon", self.epsilon, 0)
            graph = epsilon_graph(X, radius, metric=self.metric, n_jobs=self.n_jobs)
        else:
            matrix = self._matrix(X, affinity)
            weights = Graph(matrix, directed=False, n_jobs=self.n_jobs).to_scipy()
            # As in scikit-learn, a row's affinity to itself is ignored.
            return Graph(without_loops(weights), n_jobs=self.n_jobs), matrix
        return graph, graph.to_scipy()

    @property
    def _search_options(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "method": self.neighbors,
            "seed": self.seed,
            "n_jobs": self.n_jobs,
        }

    def _knn(self, X: Any, mutual: bool = False) -> Graph:
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1, X.shape[0] - 1)
        return knn_graph(X, self.n_neighbors, mutual, **self._search_options)

    def _connected_knn(self, X: Any, n_clusters: int | None) -> Graph:
        """The k-NN graph, unless it has tiny or too many components.

        Each such component would use up a cluster, so the graph of `label`, which connects them, is
        used instead.
        """
        graph, limit = self._knn(X), n_clusters or MAX_CLUSTERS
        sizes = np.bincount(graph.components())
        if len(sizes) <= limit and sizes.min() >= _MIN_COMPONENT_FRACTION * graph.n_nodes / limit:
            return graph
        index = NeighborIndex(
            X, self.n_neighbors, merge=True, expect_new_rows=False, **self._search_options
        )
        runtime = Runtime(self.n_jobs)
        joined, _ = mutual_graph(index, runtime)
        return graph_of_rows(joined, index.row_of_node, index.node_of_row, runtime)

    def _matrix(self, X: Any, affinity: Any) -> Any:
        from sklearn.metrics.pairwise import pairwise_kernels

        n = X.shape[0]
        if affinity == "precomputed":
            return X
        if affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            connectivity = self._connectivity(X, affinity in PRECOMPUTED)
            return (connectivity + connectivity.T) / 2
        advice = 'use affinity="knn", which clusters the knn_graph'
        check_memory(f"a full affinity of {n:,} rows", _BYTES_PER_PAIR * n * n, advice)
        X = X.astype(np.float64)  # Weights that underflow would cut the graph.
        if affinity == "rbf":
            sigma = None if self.gamma is None else (2 * max(self.gamma, 1e-300)) ** -0.5
            matrix = gaussian_affinity(X, sigma, n_jobs=self.n_jobs)
            np.fill_diagonal(matrix, 1)
            return matrix
        options = dict(self.kernel_params or {})
        if not callable(affinity):
            gamma = 1.0 if self.gamma is None else self.gamma
            options |= {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(X, metric=affinity, filter_params=True, **options)

    def _connectivity(self, X: Any, is_precomputed: bool) -> sparse.csr_array:
        """A matrix with a 1 for each of a row's neighbours, which include the row itself."""
        n = X.shape[0]
        k = check_integer("n_neighbors", self.n_neighbors or min(DEFAULT_K, n), 1, n)
        if is_precomputed:
            from sklearn.neighbors import NearestNeighbors

            search = NearestNeighbors(n_neighbors=k, metric="precomputed").fit(X)
            return sparse.csr_array(search.kneighbors_graph(X))
        columns = np.arange(n)[:, None]
        if k > 1:
            columns = np.hstack(
                [columns, nearest_neighbors(X, k - 1, **self._search_options).indices]
            )
        return sparse.csr_array((np.ones(n * k), columns.ravel(), k * np.arange(n + 1)), (n, n))

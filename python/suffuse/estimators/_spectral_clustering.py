"""`SpectralClustering`, with scikit-learn's parameters."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Self

from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.errors import InputError
from suffuse.cluster import (
    ASSIGNMENT_METHODS,
    MAX_CLUSTERS,
    MAX_ITER,
    OBJECTIVES,
    PRECOMPUTED,
    TOL,
    GraphOptions,
    Search,
    check_clusters,
    spectral_clustering,
)
from suffuse.estimators._base import FeatureEstimator, seed_from
from suffuse.graph import Graph, is_graph

# SciPy's solvers measure the residual against the whole spectrum, so they need a smaller one.
_SCIPY_TOL = 1e-5


class SpectralClustering(ClusterMixin, FeatureEstimator):
    """Cluster rows, or a graph's nodes, by the lowest eigenvectors of the Laplacian.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes as many as `find_clusters` finds, up to `max_clusters`.
    objective : {"ncut", "ratiocut"}
    affinity : str or callable
        "auto" is the kNN graph with small components connected; given `gamma` it is "rbf", and
        given `epsilon`, "epsilon". "knn", "mutual_knn" and "epsilon" are `knn_graph` and
        `epsilon_graph`. "nearest_neighbors", "precomputed", "precomputed_nearest_neighbors", the
        kernels' names and a callable are as in scikit-learn. A graph passed to `fit` needs none.
    n_neighbors : int, optional
        By default 10, or as many as there are.
    epsilon : float, optional
        The radius of the epsilon graph.
    metric : {"euclidean", "cosine"}
    neighbors : {"auto", "exact", "approximate"}
        The `method` of `nearest_neighbors`.
    gamma : float, optional
        For "rbf" the default follows `bandwidth`; for other kernels it is 1.
    degree, coef0, kernel_params, eigen_solver, eigen_tol, verbose
        As in scikit-learn. `eigen_solver=None` is the "auto" of `spectral_embedding`.
    max_clusters, n_components, assign_labels, n_init, max_iter
        As in `spectral_clustering`.
    random_state : int, RandomState or None
    n_jobs : int, optional

    Attributes
    ----------
    labels_, n_clusters_, eigenvalues_, embedding_, n_iter_
        As in `SpectralPartition`, which is `result_`.
    affinity_matrix_ : array or sparse matrix of shape (n, n)

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.SpectralClustering(2).fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        objective: str = "ncut",
        affinity: str | Callable[..., Any] = "auto",
        n_neighbors: int | None = None,
        epsilon: float | None = None,
        metric: str = "euclidean",
        neighbors: str = "auto",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        max_clusters: int | None = None,
        n_components: int | None = None,
        assign_labels: str = "kmeans",
        n_init: int = 10,
        eigen_solver: str | None = None,
        eigen_tol: float | str = "auto",
        max_iter: int = MAX_ITER,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.epsilon = epsilon
        self.metric = metric
        self.neighbors = neighbors
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.max_clusters = max_clusters
        self.n_components = n_components
        self.assign_labels = assign_labels
        self.n_init = n_init
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster features, a precomputed matrix or a graph. `y` is ignored."""
        seed, options = seed_from(self.random_state), self._options()
        names = (field.name for field in fields(GraphOptions) if field.name != "seed")
        graph_options = GraphOptions(seed=seed, **{name: getattr(self, name) for name in names})
        n_clusters = self.n_clusters
        given = X
        if is_graph(X):
            graph = Graph(X, directed=False, n_jobs=self.n_jobs)
            matrix = graph.to_scipy()
            validate_data(self, matrix, skip_check_array=True)
            nodes = graph.nodes
        else:
            rows = self._read_rows(X, reset=True)
            # An explicit zero distance marks a neighbour, but `_read_rows` drops explicit zeros.
            keeps_zeros = self.affinity == "precomputed_nearest_neighbors" and sparse.issparse(X)
            X, nodes = X.tocsr(copy=True) if keeps_zeros else rows.values, rows.nodes
            if X.shape[0] < 2:
                raise InputError(
                    "X has 1 sample", "clustering needs at least 2", code="too_few_rows"
                )
            k = check_clusters(n_clusters, X.shape[0])
            graph, matrix = graph_options.link(X, k)
            if k is None and self.affinity not in PRECOMPUTED:
                max_clusters = MAX_CLUSTERS if self.max_clusters is None else self.max_clusters
                options["max_clusters"] = check_integer("max_clusters", max_clusters, 2)
                search = Search(None, self.metric, None, self.neighbors, seed, self.n_jobs)
                n_clusters = min(int(search.in_rows(X).max()) + 1, max_clusters)
        if self.verbose:
            print(f"Clustering {graph} by {self.objective} and {self.assign_labels}")
        result = spectral_clustering(graph, n_clusters, seed=seed, **options)
        self.result_ = replace(result, nodes=nodes)._named_as(given)
        self.affinity_matrix_ = matrix
        self.labels_ = result.labels.copy()
        self.n_clusters_ = result.n_clusters
        self.eigenvalues_ = result.eigenvalues
        self.embedding_ = result.embedding
        self.n_iter_ = max(result.n_iter, 1)  # scikit-learn requires at least 1.
        return self

    def _options(self) -> dict[str, Any]:
        """The keywords of `spectral_clustering`, checked before the graph is built."""
        solver, tol = "auto", TOL
        if self.eigen_solver is not None:
            solver = check_choice("eigen_solver", self.eigen_solver, ("arpack", "lobpcg", "amg"))
            tol = 0 if solver == "arpack" else _SCIPY_TOL
        if self.eigen_tol != "auto":
            tol = check_number("eigen_tol", self.eigen_tol, 0)
        return {
            "objective": check_choice("objective", self.objective, OBJECTIVES),
            "max_clusters": self.max_clusters,
            "n_components": self.n_components,
            "assign_labels": check_choice("assign_labels", self.assign_labels, ASSIGNMENT_METHODS),
            "n_init": check_integer("n_init", self.n_init, 1),
            "solver": solver,
            "tol": tol,
            "max_iter": check_integer("max_iter", self.max_iter, 1),
            "n_jobs": self.n_jobs,
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity in PRECOMPUTED
        return tags

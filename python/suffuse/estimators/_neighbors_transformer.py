"""The neighbour search as scikit-learn's transformer, for pipelines and scanpy."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.affinity import METHODS, nearest_neighbors
from suffuse.estimators._base import FeatureEstimator, seed_from

_MODES = ("distance", "connectivity")
_METRICS = ("minkowski", "euclidean", "l2", "cosine")
_EXACT_ALGORITHMS = ("brute", "kd_tree", "ball_tree")

DistancesAndIndices = tuple[NDArray[np.float64], NDArray[np.intp]]


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FeatureEstimator):
    """Turn rows into a sparse matrix of their nearest training rows, the nearest first.

    Parameters
    ----------
    mode : {"distance", "connectivity"}
        Whether the matrix holds distances or ones.
    n_neighbors : int
        A training row is its own first neighbour. "distance" therefore lists one more, and
        stores the row's 0.
    algorithm : {"auto", "exact", "approximate"}
        The `method` of `nearest_neighbors`. "brute", "kd_tree" and "ball_tree" mean "exact".
    metric : {"minkowski", "euclidean", "l2", "cosine"}
        The first three all mean the Euclidean distance.
    leaf_size, p, metric_params
        Accepted for compatibility with scikit-learn. `leaf_size` has no effect, `p` must be 2, and
        `metric_params` must be empty.
    random_state : int, RandomState or None
        The random seed of the approximate search.
    n_jobs : int, optional
        The number of threads; by default one per core.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]]).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows to search."""
        self._check_parameters()
        self.X_ = self._read_features(X, reset=True)
        self.n_samples_fit_ = self._n_features_out = self.X_.shape[0]
        self.effective_metric_ = "cosine" if self.metric == "cosine" else "euclidean"
        self.effective_metric_params_: dict[str, Any] = {}
        self._seed = seed_from(self.random_state)
        return self

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each row of `X`, and a column for each training row."""
        return self.kneighbors_graph(X, self._n_per_row(), self.mode)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Return the square matrix of `X`. Each row is listed first, even before its duplicates."""
        n_rows = self.fit(X).n_samples_fit_
        n_others = self._check_n_neighbors(self._n_per_row(), n_rows) - 1
        distances, indices = np.zeros((n_rows, 1)), np.arange(n_rows)[:, None]
        if n_others:
            to_others, others = self._search(None, n_others)
            distances, indices = np.hstack([distances, to_others]), np.hstack([indices, others])
        return self._matrix(distances, indices, self.mode)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows of `X`, or by default of each training row."""
        distances, indices = self._search(X, n_neighbors)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix."""
        check_choice("mode", mode, _MODES)
        return self._matrix(*self._search(X, n_neighbors), mode)

    def _check_parameters(self) -> None:
        check_choice("mode", self.mode, _MODES)
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("algorithm", self.algorithm, (*METHODS, *_EXACT_ALGORITHMS))
        check_choice("metric", self.metric, _METRICS)
        if self.metric == "minkowski" and self.p != 2:
            raise InputError(
                f"p is {self.p!r}",
                "only 2, the Euclidean distance, is supported",
                code="bad_argument",
                argument="p",
            )
        if self.metric_params:
            raise InputError(
                f"metric_params is {self.metric_params!r}",
                "no metric here takes any",
                code="bad_argument",
                argument="metric_params",
            )
        Runtime(self.n_jobs)

    def _n_per_row(self) -> int:
        return self.n_neighbors + (self.mode == "distance")

    def _check_n_neighbors(self, k: int, available: int) -> int:
        if check_integer("n_neighbors", k, 1) > available:
            raise InputError(
                f"each row would list {k} neighbours, but n_samples = {self.n_samples_fit_} "
                f"allows {available}",
                "lower n_neighbors",
                code="bad_argument",
                argument="n_neighbors",
            )
        return int(k)

    def _search(self, X: Any, k: int | None) -> DistancesAndIndices:
        check_is_fitted(self, "X_")
        queries = None if X is None else self._read_features(X, reset=False)
        available = self.n_samples_fit_ - (X is None)
        found = nearest_neighbors(
            self.X_,
            self._check_n_neighbors(self.n_neighbors if k is None else k, available),
            self.effective_metric_,
            "exact" if self.algorithm in _EXACT_ALGORITHMS else self.algorithm,
            queries=queries,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )
        # A result is read-only, but SciPy sorts a matrix in place.
        return found.distances.copy(), found.indices.astype(np.intp)

    def _matrix(self, distances: NDArray[np.float64], indices: NDArray[np.intp], mode: str) -> Any:
        values = distances.ravel() if mode == "distance" else np.ones(indices.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        # scanpy needs methods that only SciPy's matrices have.
        wants_array = get_config().get("sparse_interface") == "sparray"
        container = sparse.csr_array if wants_array else sparse.csr_matrix
        return container((values, indices.ravel(), starts), (len(indices), self.n_samples_fit_))

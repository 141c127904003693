"""The estimators that take any frame, and need no tuning."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffuse._checks import check_choice, check_integer
from suffuse._runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.estimators._base import Classifier, FeatureEstimator, by_position, row_names, seed_from
from suffuse.labelling import BlendedLabelling, label
from suffuse.propagate import (
    MAX_ITER,
    TOL,
    Labelling,
    Solver,
    propagate_values,
    read_values,
    weighted_means,
)


class GraphClassifier(Classifier):
    """`label` as a scikit-learn classifier, which also predicts new rows.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of neighbours of each row; 10 by default.
    metric : {"euclidean", "cosine"}
        The distance, as in `nearest_neighbors`.
    scale, candidates, class_prior, unlabeled, n_jobs
        As in `label`.
    random_state : int, RandomState or None
        Fixes any random choice.

    Attributes
    ----------
    X_, classes_, label_distributions_, transduction_, n_iter_, n_features_in_, result_
        As in `LabelPropagation`.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.GraphClassifier().fit([[0.0], [0.1], [1.0], [1.1]], ["cat", -1, "dog", -1])
    >>> model.predict([[0.2], [0.9]]).tolist()
    ['cat', 'dog']
    """

    result_: BlendedLabelling

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "euclidean",
        scale: str = "auto",
        candidates: Any = None,
        class_prior: Any = None,
        unlabeled: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.candidates = candidates
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _label(self, X: Any, y: Any) -> Labelling:
        encoded, y = self._encode(X, y, self.scale, self.metric)
        self._read_labels(y, encoded.rows.nodes)
        return label(
            encoded,
            y,
            self.class_prior,
            candidates=self.candidates,
            metric=self.metric,
            k=_n_neighbors(self),
            unlabeled=self.unlabeled,
            seed=seed_from(self.random_state),
            n_jobs=self.n_jobs,
        )

    def _predict(self, X: Any) -> list[Labelling]:
        return [self.result_.model.predict(self._new_rows(X), n_jobs=self.n_jobs)]


class GraphRegressor(RegressorMixin, FeatureEstimator):
    """`propagate_values` on a graph of nearest neighbours, as a scikit-learn regressor.

    Identical rows are one node, which starts from the mean of their known targets.

    Parameters
    ----------
    n_neighbors, metric, scale, random_state, n_jobs
        As in `GraphClassifier`.
    method, alpha, max_iter, tol
        As in `propagate_values`.

    Attributes
    ----------
    transduction_ : ndarray of shape (n,) or (n, n_targets)
        The value of each training row; NaN where no known value reaches.
    result_ : Values
        The full result for the training rows, with `reached` and `converged`.
    X_, n_iter_, n_features_in_
        The training rows, the solver's iterations and the number of features.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.GraphRegressor().fit([[0.0], [1.0], [2.0]], [10, None, 30])
    >>> model.transduction_.round(3).tolist()
    [10.0, 20.0, 30.0]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "euclidean",
        scale: str = "auto",
        method: Literal["clamp", "spreading"] = "clamp",
        alpha: float = 0.9,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.method = method
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Give a value to all rows of `X`. In `y`, NaN, None and NA mark the unknown ones."""
        self._require_target(y)
        (self._encoder, features, _), y = self._encode(X, y, self.scale, self.metric)
        given = read_values(y, features.nodes, "y")
        options: dict[str, Any] = {"alpha": self.alpha, "tol": self.tol, "max_iter": self.max_iter}
        # Bad options are refused before the search.
        check_choice("method", self.method, ("clamp", "spreading"))
        Solver(self.method, Runtime(self.n_jobs), **options)

        self._index = index = NeighborIndex(
            features,
            _n_neighbors(self),
            metric=self.metric,
            merge=True,
            seed=seed_from(self.random_state),
            n_jobs=self.n_jobs,
        )
        rows = np.arange(len(given))
        membership = sparse.csr_array((np.ones(len(rows)), (rows, index.node_of_row)))
        columns = given.reshape(len(rows), -1)
        means = weighted_means(membership.T, columns, ~np.isnan(columns))
        means = means.reshape(-1, *given.shape[1:])
        by_node = propagate_values(
            index.graph(), means, method=self.method, n_jobs=self.n_jobs, **options
        )
        self.result_ = replace(by_node.extend(membership), nodes=features.nodes)
        self.transduction_ = self.result_.values
        self.n_iter_ = max(by_node.n_iter, 1)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The weighted mean of each new row's neighbours, or NaN where no known value reaches."""
        check_is_fitted(self, "result_")
        weights = self._index.weights_to(self._encoder.transform(self._new_rows(X)))
        return self.result_.extend(weights).values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2 on the rows that `y` gives in full. An unreached row counts as the training mean."""
        predicted = self.predict(X)
        predicted = np.where(np.isnan(predicted), np.nanmean(self.transduction_, axis=0), predicted)
        truth = read_values(by_position(y), row_names(X, len(predicted)), "y")
        known = ~np.isnan(truth.reshape(len(truth), -1)).any(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(truth[known], predicted[known], sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _n_neighbors(model: GraphClassifier | GraphRegressor) -> int | None:
    return None if model.n_neighbors is None else check_integer("n_neighbors", model.n_neighbors, 1)

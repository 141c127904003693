"""The estimators that take any frame, and need no tuning."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffuse._checks import check_integer
from suffuse.estimators._base import Classifier, FeatureEstimator, by_position, row_names, seed_from
from suffuse.labelling import BlendedLabelling, LabelledValues, label, label_values
from suffuse.propagate import Labelling, Values, read_values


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
    """`label_values` as a scikit-learn regressor, for one target or several.

    Parameters
    ----------
    n_neighbors, metric, scale, random_state, n_jobs
        As in `GraphClassifier`.

    Attributes
    ----------
    transduction_ : ndarray of shape (n,) or (n, n_targets)
        The value of each training row; NaN where no known value reaches.
    result_ : LabelledValues, or Values for several targets
        The full result for the training rows, with `reached` and `converged`.
    models_ : list of ValuesModel
        The model of each target.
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
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Give a value to all rows of `X`. In `y`, NaN, None and NA mark the unknown ones."""
        self._require_target(y)
        encoded, y = self._encode(X, y, self.scale, self.metric)
        given = read_values(y, encoded.rows.nodes, "y")
        options: dict[str, Any] = {"k": _n_neighbors(self), "seed": seed_from(self.random_state)}
        results = [
            label_values(encoded, column, metric=self.metric, n_jobs=self.n_jobs, **options)
            for column in given.reshape(len(given), -1).T
        ]
        self.models_ = [result.model for result in results]
        self.result_ = results[0] if given.ndim == 1 else _side_by_side(results)
        self.transduction_ = self.result_.values
        self.n_iter_ = max(self.result_.n_iter, 1)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The value of each new row, or NaN where no known value reaches."""
        check_is_fitted(self, "result_")
        rows = self._new_rows(X)
        columns = [model.predict(rows, n_jobs=self.n_jobs).values for model in self.models_]
        return columns[0] if self.transduction_.ndim == 1 else np.column_stack(columns)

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


def _side_by_side(results: list[LabelledValues]) -> Values:
    return Values(
        nodes=results[0].nodes,
        values=np.column_stack([result.values for result in results]),
        reached=np.logical_and.reduce([result.reached for result in results]),
        method="ensemble",
        n_iter=max(result.n_iter for result in results),
        converged=all(result.converged for result in results),
    )


def _n_neighbors(model: GraphClassifier | GraphRegressor) -> int | None:
    return None if model.n_neighbors is None else check_integer("n_neighbors", model.n_neighbors, 1)

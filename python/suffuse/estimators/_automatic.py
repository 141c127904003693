"""`GraphClassifier` and `GraphRegressor`: the labelling pipeline as scikit-learn estimators."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.encoding import Encoder, as_strings, column_name, is_frame, split_target
from suffuse.estimators._base import (
    Classifier,
    FeatureEstimator,
    neighbors_from,
    row_names,
    seed_from,
)
from suffuse.graph import without_index
from suffuse.labelling import (
    BlendedLabelling,
    Encoded,
    FittedResult,
    LabelledValues,
    encode,
    graph_of,
    label,
    label_values,
    screen_columns,
)
from suffuse.propagate import (
    MAX_ITER,
    TOL,
    Labelling,
    Solver,
    Values,
    propagate_values,
    weighted_means,
)
from suffuse.targets import as_labels, read_values


class _PipelineEstimator(FeatureEstimator):
    """An estimator that encodes X and searches its neighbours as `label` does."""

    n_neighbors: int | None
    metric: str
    scale: str
    embed: Any
    random_state: Any
    n_jobs: int | None

    def _encode(self, X: Any, y: Any, groups: Any) -> tuple[Encoded, Any, Any]:
        """Encode a frame, an array or texts. Also return `y` and `groups`, or their columns."""
        target, left_out = y if isinstance(y, str) else None, {}
        if isinstance(groups, str):
            groups, left_out = split_target(X, groups, "X"), {column_name(X, groups): "groups"}
        if is_frame(X):
            names = [*left_out] if target is None else [target, *left_out]
            columns = nw.from_native(X).drop(names, strict=False).head(1).to_native()
            validate_data(self, columns, skip_check_array=True)
        elif as_strings(X) is not None:
            # As in scikit-learn's vectorizers, texts have no features to count or to name.
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        else:
            X = self._read_features(X, reset=True)
        encoder = Encoder(target=target, scale=self.scale, metric=self.metric, embed=self.embed)
        encoded = encode(X, "X", encoder.without(left_out), Runtime(self.n_jobs))
        self.X_ = encoded.rows.values if encoded.encoder.columns else X
        y = y if target is None else split_target(X, target)
        return encoded, without_index(y), without_index(groups)

    def _new_rows(self, X: Any) -> Any:
        """Validate arrays. Frames and texts pass unchanged: the encoder finds columns by name."""
        has_cells = is_frame(X) or as_strings(X, not hasattr(self, "n_features_in_")) is not None
        return X if has_cells else self._read_features(X, reset=False)

    def _graph_options(self) -> dict[str, Any]:
        """The parameters of the neighbour search, under the library's names."""
        return {
            "metric": self.metric,
            "k": neighbors_from(self.n_neighbors),
            "seed": seed_from(self.random_state),
            "n_jobs": self.n_jobs,
        }


class GraphClassifier(Classifier, _PipelineEstimator):
    """`label` as a scikit-learn classifier, which also predicts new rows.

    It does not abstain: a row that is unlike every labelled one gets the most probable class.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of neighbours of each row; 10 by default.
    metric : {"euclidean", "cosine"}
        The distance, as in `nearest_neighbors`.
    scale, embed, candidates, class_prior, unlabeled, n_jobs
        As in `label`.
    random_state : int, RandomState or None
        The seed of all random choices.

    Attributes
    ----------
    X_, classes_, label_distributions_, transduction_, n_iter_, n_features_in_, result_
        As in `LabelPropagation`.
    feature_importances_ : ndarray of shape (n_features,)
        The `importances` of `label`, in the order of the columns. They are computed on first use.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.GraphClassifier().fit([[0.0], [0.1], [1.0], [1.1]], ["cat", -1, "dog", -1])
    >>> model.predict([[0.2], [0.9]]).tolist()
    ['cat', 'dog']
    """

    result_: BlendedLabelling
    # As for scikit-learn's group splitters, metadata routing passes `groups` unless told not to.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "euclidean",
        scale: str = "auto",
        embed: Any = None,
        candidates: Any = None,
        class_prior: Any = None,
        unlabeled: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.embed = embed
        self.candidates = candidates
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Label all rows of `X`. In `y`, -1, None, NaN and "" mark the unlabelled ones.

        `groups` is a value for each row or the name of a column, as in `label`.
        """
        return self._fit(X, y, partial(self._label, groups=groups))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self, "result_")
        return _importances_in_order(self.result_)

    def _label(self, X: Any, y: Any, groups: Any = None) -> Labelling:
        encoded, y, groups = self._encode(X, y, groups)
        self._read_labels(y, encoded.rows.nodes)
        return label(
            encoded,
            y,
            self.class_prior,
            groups=groups,
            abstain=False,
            candidates=self.candidates,
            unlabeled=self.unlabeled,
            **self._graph_options(),
        )

    def _predict(self, X: Any) -> list[Labelling]:
        return [self.result_.model.predict(self._new_rows(X), n_jobs=self.n_jobs)]


class GraphRegressor(RegressorMixin, _PipelineEstimator):
    """`label_values` as a scikit-learn regressor, for one target or several.

    Parameters
    ----------
    n_neighbors, metric, scale, embed, random_state, n_jobs
        As in `GraphClassifier`.
    candidates : list, optional
        scikit-learn regressors to add to the ensemble, as in `label_values`.
    method : {"auto", "clamp", "spreading"}
        "auto" fits the whole ensemble. The others run only `propagate_values` on the graph of
        neighbours, and a new row gets the weighted mean of its neighbours.
    alpha, max_iter, tol
        As in `propagate_values`. They apply only to "clamp" and "spreading".

    Attributes
    ----------
    transduction_ : ndarray of shape (n,) or (n, n_targets)
        The value of each training row; NaN where no known value reaches.
    result_ : LabelledValues, or Values for several targets
        The full result for the training rows, with `reached` and `converged`.
    models_ : list of ValuesModel
        The model of each target, if `method` is "auto".
    feature_importances_ : ndarray of shape (n_features,)
        As in `GraphClassifier`, averaged over the targets, if `method` is "auto".
    X_, n_iter_, n_features_in_
        The training rows, the number of solver iterations and the number of features.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.GraphRegressor().fit([[0.0], [1.0], [2.0]], [10, None, 30])
    >>> model.transduction_.round(3).tolist()
    [10.0, 20.0, 30.0]
    """

    # As for scikit-learn's group splitters, metadata routing passes `groups` unless told not to.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "euclidean",
        scale: str = "auto",
        embed: Any = None,
        candidates: Any = None,
        method: Any = "auto",
        alpha: float = 0.9,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.embed = embed
        self.candidates = candidates
        self.method = method
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Predict a value for all rows of `X`. In `y`, NaN, None and NA mark the unknown ones.

        `groups` is as in `GraphClassifier`. Only the method "auto" has folds that use it.
        """
        self._require_target(y)
        encoded, y, groups = self._encode(X, y, groups)
        self._results: list[LabelledValues] = []
        given = read_values(y, encoded.rows.nodes, "y")
        is_auto = check_choice("method", self.method, ("auto", "clamp", "spreading")) == "auto"
        self.result_ = (
            self._fit_ensemble(encoded, given, groups)
            if is_auto
            else self._propagate(encoded, given)
        )._named_as(X)
        self.transduction_ = self.result_.values
        self.n_iter_ = max(self.result_.n_iter, 1)
        return self

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self, "result_")
        if not self._results:
            raise AttributeError("feature_importances_ needs method='auto'")
        return np.mean([_importances_in_order(result) for result in self._results], axis=0)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the value of each new row, or NaN where no known value reaches."""
        check_is_fitted(self, "result_")
        rows = self._new_rows(X)
        if isinstance(self.result_, Values) and self.method != "auto":
            weights = self._index.weights_to(self._encoder.transform(rows, "X"))
            return self.result_.extend(weights).values
        columns = [model.predict(rows, n_jobs=self.n_jobs).values for model in self.models_]
        return columns[0] if self.transduction_.ndim == 1 else np.column_stack(columns)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2 on the rows that have all targets. An unreached row gets the training mean."""
        predicted = self.predict(X)
        predicted = np.where(np.isnan(predicted), np.nanmean(self.transduction_, axis=0), predicted)
        truth = read_values(without_index(y), row_names(X, len(predicted)), "y")
        complete = ~np.isnan(truth.reshape(len(truth), -1)).any(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[complete]
        return float(r2_score(truth[complete], predicted[complete], sample_weight=weights))

    def _fit_ensemble(
        self, encoded: Encoded, given: NDArray[np.float64], groups: Any
    ) -> LabelledValues | Values:
        search, columns = self._graph_options(), given.reshape(len(given), -1).T
        targets = [as_labels(each, encoded.rows.nodes, "values", groups=groups) for each in columns]
        for labels in targets:
            encoded = screen_columns(encoded, labels)
        graph = graph_of(encoded, **search)
        options = {"candidates": self.candidates, "seed": search["seed"], "n_jobs": self.n_jobs}
        results = [label_values(graph, labels, abstain=False, **options) for labels in targets]
        self._results, self.models_ = results, [result.model for result in results]
        return results[0] if given.ndim == 1 else _stack_targets(results)

    def _propagate(self, encoded: Encoded, given: NDArray[np.float64]) -> Values:
        """Propagate on the kNN graph, where duplicate rows are one node with their mean target."""
        if self.candidates:
            raise InputError(
                f"candidates apply to method='auto', not to method={self.method!r}",
                code="bad_argument",
                argument="candidates",
            )
        options: dict[str, Any] = {"alpha": self.alpha, "tol": self.tol, "max_iter": self.max_iter}
        Solver(self.method, Runtime(self.n_jobs), **options)  # Validate before the search.
        self._encoder = encoded.encoder
        self._index = index = NeighborIndex(
            encoded.rows,
            neighbors_from(self.n_neighbors),
            metric=encoded.encoder.distance,
            merge=True,
            seed=seed_from(self.random_state),
            n_jobs=self.n_jobs,
        )
        rows, columns = np.arange(len(given)), given.reshape(len(given), -1)
        members = sparse.csr_array((np.ones(len(rows)), (rows, index.node_of_row)))
        means = weighted_means(members.T, columns, ~np.isnan(columns)).reshape(-1, *given.shape[1:])
        by_node = propagate_values(
            index.graph(), means, method=self.method, n_jobs=self.n_jobs, **options
        )
        return replace(by_node.extend(members), nodes=encoded.rows.nodes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _importances_in_order(result: FittedResult) -> NDArray[np.float64]:
    """The columns of the target and of the groups are not among scikit-learn's features."""
    names = [name for name, use in result.columns.items() if use.reason not in ("target", "groups")]
    return np.array([result.importances[name] for name in names or sorted(result.importances)])


def _stack_targets(results: list[LabelledValues]) -> Values:
    return Values(
        nodes=results[0].nodes,
        values=np.column_stack([result.values for result in results]),
        reached=np.logical_and.reduce([result.reached for result in results]),
        method="ensemble",
        n_iter=max(result.n_iter for result in results),
        converged=all(result.converged for result in results),
    )

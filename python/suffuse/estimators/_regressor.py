"""The regressor that takes any frame, and needs no tuning."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from suffuse._base.checks import check_choice
from suffuse._base.runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.estimators._base import (
    FeatureEstimator,
    by_position,
    neighbors_from,
    row_names,
    seed_from,
)
from suffuse.labelling import (
    Encoded,
    LabelledValues,
    graph_of,
    label_values,
)
from suffuse.propagate import MAX_ITER, TOL, Solver, Values, propagate_values, weighted_means
from suffuse.targets import read_values


class GraphRegressor(RegressorMixin, FeatureEstimator):
    """`label_values` as a scikit-learn regressor, for one target or several.

    Parameters
    ----------
    n_neighbors, metric, scale, embed, random_state, n_jobs
        As in `GraphClassifier`.
    method : {"auto", "clamp", "spreading"}
        "auto" is the whole ensemble. The others are `propagate_values` alone, on the plain graph
        of neighbours, and a new row gets the weighted mean of its neighbours.
    alpha, max_iter, tol
        As in `propagate_values`, for those two.

    Attributes
    ----------
    transduction_ : ndarray of shape (n,) or (n, n_targets)
        The value of each training row; NaN where no known value reaches.
    result_ : LabelledValues, or Values for several targets
        The full result for the training rows, with `reached` and `converged`.
    models_ : list of ValuesModel
        The model of each target, if `method` is "auto".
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
        embed: Any = None,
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
        self.method = method
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Give a value to all rows of `X`. In `y`, NaN, None and NA mark the unknown ones."""
        self._require_target(y)
        encoded, y = self._encode(
            X, y, self.n_jobs, scale=self.scale, metric=self.metric, embed=self.embed
        )
        given = read_values(y, encoded.rows.nodes, "y")
        is_auto = check_choice("method", self.method, ("auto", "clamp", "spreading")) == "auto"
        self.result_ = self._learn(encoded, given) if is_auto else self._propagate(encoded, given)
        self.transduction_ = self.result_.values
        self.n_iter_ = max(self.result_.n_iter, 1)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The value of each new row, or NaN where no known value reaches."""
        check_is_fitted(self, "result_")
        rows = self._new_rows(X)
        if isinstance(self.result_, Values) and self.method != "auto":
            weights = self._index.weights_to(self._encoder.transform(rows, "X"))
            return self.result_.extend(weights).values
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

    def _learn(self, encoded: Encoded, given: NDArray[np.float64]) -> LabelledValues | Values:
        running: dict[str, Any] = {"seed": seed_from(self.random_state), "n_jobs": self.n_jobs}
        graph = graph_of(encoded, metric=self.metric, k=neighbors_from(self.n_neighbors), **running)
        results = [
            label_values(graph, y, abstain=False, **running)
            for y in given.reshape(len(given), -1).T
        ]
        self.models_ = [result.model for result in results]
        return results[0] if given.ndim == 1 else _side_by_side(results)

    def _propagate(self, encoded: Encoded, given: NDArray[np.float64]) -> Values:
        """Identical rows are one node, which starts from the mean of their known targets."""
        options: dict[str, Any] = {"alpha": self.alpha, "tol": self.tol, "max_iter": self.max_iter}
        Solver(self.method, Runtime(self.n_jobs), **options)  # Refuses bad ones before the search.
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


def _side_by_side(results: list[LabelledValues]) -> Values:
    return Values(
        nodes=results[0].nodes,
        values=np.column_stack([result.values for result in results]),
        reached=np.logical_and.reduce([result.reached for result in results]),
        method="ensemble",
        n_iter=max(result.n_iter for result in results),
        converged=all(result.converged for result in results),
    )

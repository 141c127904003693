"""Drop-in replacements for scikit-learn's LabelPropagation and LabelSpreading."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.estimators._base import Classifier, neighbors_from
from suffuse.estimators._kernels import CallableKernel, GaussianKernel
from suffuse.graph import Graph
from suffuse.labelling import sum_by_node
from suffuse.propagate import (
    MAX_ITER,
    NAMES,
    TOL,
    Labelling,
    Solution,
    Solver,
    make_labelling,
    solve_shares,
    spread_by_column_sums,
)
from suffuse.targets import Labels


class _KernelClassifier(Classifier):
    def __init__(
        self,
        kernel: str | Callable[..., Any] = "auto",
        *,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.max_iter = max_iter
        self.tol = tol
        self.unlabeled = unlabeled
        self.n_jobs = n_jobs

    @abstractmethod
    def _solver(self) -> Solver:
        """Return the solver of this estimator's method."""

    def _label(self, X: Any, y: Any) -> Labelling:
        solver, features = self._solver(), self._read_rows(X, reset=True)
        self.X_, labels = features.values, self._read_labels(y, features.nodes)
        kernel = self._make_kernel(features.values)
        if isinstance(kernel, NeighborIndex):
            solution = _solve_on_neighbors(kernel, solver, labels)
        else:
            solution = _solve_on(kernel.graph(), solver, labels)
        self._kernel = kernel
        name, clamped = NAMES[solver.method], solver.method == "clamp"
        return make_labelling(solution, labels, features.nodes, name, None, held=clamped)[0]

    def _make_kernel(self, features: Any) -> NeighborIndex | GaussianKernel | CallableKernel:
        gamma = None if self.gamma is None else check_number("gamma", self.gamma, 0)
        k = neighbors_from(self.n_neighbors)
        name = None
        if not callable(self.kernel):
            name = check_choice("kernel", self.kernel, ("auto", "knn", "rbf"))
        if name in (None, "rbf") or (name == "auto" and gamma is not None):
            if self.metric != "euclidean":
                raise InputError(
                    f"metric is {self.metric!r}, but only a graph of neighbours has a metric",
                    'use kernel="knn", or "auto" with no gamma',
                    code="bad_argument",
                    argument="metric",
                )
            if callable(self.kernel):
                return CallableKernel(features, self.kernel, self.n_jobs)
            return GaussianKernel(features, gamma, self.n_jobs)
        n_rows = features.shape[0]
        if k is not None:
            # scikit-learn counts a row among its own neighbours, so it allows one more.
            k = min(check_integer("n_neighbors", k, 1, n_rows), n_rows - 1) or None
        merge = name == "auto"
        return NeighborIndex(features, k, metric=self.metric, merge=merge, n_jobs=self.n_jobs)

    def _predict(self, X: Any) -> list[Labelling]:
        rows = self._read_features(X, reset=False)
        if isinstance(self._kernel, NeighborIndex):
            return [self.result_.extend(self._kernel.weights_to(rows))]
        return [self.result_.extend(weights) for weights in self._kernel.weights_to(rows)]


class LabelPropagation(_KernelClassifier):
    """Label propagation with a hard clamp, a drop-in replacement for scikit-learn's class.

    Parameters
    ----------
    kernel : {"auto", "knn", "rbf"} or callable
        "knn" is `knn_graph`, and "rbf" the dense `gaussian_affinity`. "auto" is "rbf" if `gamma`
        is given, and otherwise the graph of ``NeighborIndex(X, merge=True)``: a kNN graph with
        duplicate rows merged and small components connected. A callable takes the training rows
        and other rows, and returns their weights, of shape (n_training, n_other).
    gamma : float, optional
        For "rbf", the weight is ``exp(-gamma * distance ** 2)``. By default it is estimated from X.
    n_neighbors : int, optional
        The number of neighbours of each row; 10 by default.
    metric : {"euclidean", "cosine"}
        The distance between neighbours, as in `nearest_neighbors`. Not for "rbf" or a callable.
    max_iter, tol
        The solver's maximum number of iterations, and the relative residual at which it stops.
    unlabeled : value or list of values
        The values that mark an unlabelled row besides None, NaN and NA. By default -1, "-1" and "".
    n_jobs : int, optional
        The number of threads; by default one per core.

    Attributes
    ----------
    X_, classes_, label_distributions_, transduction_, n_iter_, n_features_in_
        As in scikit-learn. A row that no label reaches keeps the marker, and has the prior.
    result_ : Labelling
        The full result for the training rows, with `reached` and `converged`.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.LabelPropagation().fit([[0.0], [0.1], [1.0], [1.1]], [3, -1, 7, -1])
    >>> model.transduction_.tolist(), model.predict([[0.9]]).tolist()
    ([3, 3, 7, 7], [7])
    """

    def _solver(self) -> Solver:
        return Solver("clamp", Runtime(self.n_jobs), tol=self.tol, max_iter=self.max_iter)


class LabelSpreading(_KernelClassifier):
    """Label spreading, a drop-in replacement for scikit-learn's class.

    Parameters
    ----------
    kernel, gamma, n_neighbors, metric, max_iter, tol, unlabeled, n_jobs
        As in `LabelPropagation`.
    alpha : float
        The weight of a row's neighbours relative to its own label, between 0 and 1.

    Attributes
    ----------
    X_, classes_, label_distributions_, transduction_, n_iter_, n_features_in_, result_
        As in `LabelPropagation`.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.LabelSpreading().fit([[0.0], [0.1], [1.0], [1.1]], ["a", None, "b", None])
    >>> model.predict([[0.2], [1e6]]).tolist()
    ['a', None]
    """

    def __init__(
        self,
        kernel: str | Callable[..., Any] = "auto",
        *,
        gamma: float | None = None,
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        alpha: float = 0.9,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        unlabeled: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            kernel,
            gamma=gamma,
            n_neighbors=n_neighbors,
            metric=metric,
            max_iter=max_iter,
            tol=tol,
            unlabeled=unlabeled,
            n_jobs=n_jobs,
        )
        self.alpha = alpha

    def _solver(self) -> Solver:
        runtime = Runtime(self.n_jobs)
        return Solver("spreading", runtime, tol=self.tol, max_iter=self.max_iter, alpha=self.alpha)


def _solve_on(graph: Graph, solver: Solver, labels: Labels) -> Solution:
    if graph.directed and solver.method == "spreading":
        return spread_by_column_sums(solver, graph, labels)
    return solve_shares(solver, graph, labels.rows, labels.values)


def _solve_on_neighbors(index: NeighborIndex, solver: Solver, labels: Labels) -> Solution:
    """Solve on the kNN graph, where duplicate rows are one node with the mean of their labels."""
    node_of_row = index.node_of_row
    by_node = sum_by_node(node_of_row, labels.rows, labels.values)
    solution = solve_shares(solver, index.graph(), by_node.nodes, by_node.means.toarray())
    return solution._replace(
        scores=solution.scores[node_of_row], reached=solution.reached[node_of_row]
    )

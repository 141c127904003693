"""Label propagation, label spreading and Poisson learning on a given graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph, for_nodes_of
from suffuse.propagate._probabilities import read_prior, scaled_softmax
from suffuse.propagate._results import Labelling, make_labelling
from suffuse.propagate._solver import MAX_ITER, TOL, Solution, Solver, SolverName, read_mu
from suffuse.targets import as_labels

NAMES = {
    "clamp": "label_propagation",
    "spreading": "label_spreading",
    "poisson": "poisson_learning",
}


def label_propagation(
    graph: GraphLike,
    y: Any,
    mu: Any = None,
    *,
    class_prior: Any = None,
    unlabeled: Any = "auto",
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Labelling:
    """Give each unlabelled node the weighted mean of its neighbours' class probabilities.

    This is the harmonic solution of Zhu, Ghahramani and Lafferty (2003).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its label from those it points to.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class probabilities.
    mu : float, or one per node, optional
        Softens the clamp: a label acts on its node like an edge of this weight. 0 ignores a
        label; infinity, the default, never lets it change.
    class_prior : sequence or mapping, optional
        The share of the nodes that each class should get.
    unlabeled : value or list of values
        The values that mark an unlabelled node besides None, NaN and NA. By default -1, "-1" and
        "".
    solver : {"auto", "cg", "iterate"}
        Conjugate gradients, or the plain iteration, which directed graphs need.
    tol, max_iter
        The relative residual at which the solver stops, and its maximum number of iterations.
    n_jobs, progress
        The number of threads (by default one per core), and whether to show a progress bar.

    Returns
    -------
    Labelling

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> sf.label_propagation(path, {0: "a", 3: "b"}).proba[1].round(3).tolist()
    [0.667, 0.333]
    """
    method = Solver("clamp", Runtime(n_jobs, progress), solver, tol, max_iter)
    return _classify(method, graph, y, class_prior, unlabeled, mu)


def label_spreading(
    graph: GraphLike,
    y: Any,
    alpha: float = 0.9,
    *,
    class_prior: Any = None,
    unlabeled: Any = "auto",
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Labelling:
    """Spread labels over the normalised graph. A given label may be overruled.

    This is the method of Zhou et al. (2004).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its label from those it points to.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class probabilities.
    alpha : float
        The weight of a node's neighbours relative to its own label, between 0 and 1.
    class_prior, unlabeled, solver, tol, max_iter, n_jobs, progress
        As in `label_propagation`.

    Returns
    -------
    Labelling

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> sf.label_spreading(path, [7, -1, -1, 9]).labels.tolist()
    [7, 7, 9, 9]
    """
    method = Solver("spreading", Runtime(n_jobs, progress), solver, tol, max_iter, alpha)
    return _classify(method, graph, y, class_prior, unlabeled)


def poisson_learning(
    graph: GraphLike,
    y: Any,
    *,
    class_prior: Any = None,
    unlabeled: Any = "auto",
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Labelling:
    """Treat labels as sources and sinks, which works well with very few labels.

    This is the method of Calder et al. (2020). A given label may be overruled.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        A directed graph is made undirected.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class probabilities.
    class_prior, unlabeled, solver, tol, max_iter, n_jobs, progress
        As in `label_propagation`.

    Returns
    -------
    Labelling

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> sf.poisson_learning(path, ["a", None, None, "b"]).labels.tolist()
    ['a', 'a', 'b', 'b']
    """
    method = Solver("poisson", Runtime(n_jobs, progress), solver, tol, max_iter)
    return _classify(method, graph, y, class_prior, unlabeled)


def solve_shares(
    solver: Solver,
    graph: Graph,
    rows: NDArray[np.intp],
    shares: NDArray[np.float64],
    mu: NDArray[np.float64] | None = None,
) -> Solution:
    """Propagate the class probabilities given on `rows`. Reached rows of the result sum to 1."""
    solution = solver.solve(graph, rows, shares, mu, scores=True)
    if solver.method == "poisson":
        return solution._replace(scores=scaled_softmax(solution.scores))
    return solution


def _classify(
    solver: Solver, graph: GraphLike, y: Any, class_prior: Any, unlabeled: Any, mu: Any = None
) -> Labelling:
    graph = as_graph(graph, solver.runtime)
    labels = as_labels(for_nodes_of(graph, y), graph.nodes, unlabeled=unlabeled)
    prior = read_prior(class_prior, labels)
    mu = read_mu(for_nodes_of(graph, mu), graph.nodes)
    solution = solve_shares(solver, graph, labels.rows, labels.values, mu)
    clamped = solver.method == "clamp" if mu is None else np.isinf(mu[labels.rows])
    result, _ = make_labelling(
        solution, labels, graph.nodes, NAMES[solver.method], prior, held=clamped
    )
    return result._named_as(graph)

"""The three methods that assign classes on a given graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph, for_nodes_of
from suffuse.propagate._labelling import Labelling, make_labelling
from suffuse.propagate._probabilities import read_prior, soften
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
    """Give each unlabelled node the weighted mean of its neighbours' class shares.

    This is the harmonic solution of Zhu, Ghahramani and Lafferty (2003).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its label from those it points to.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class shares.
    mu : float, or one per node, optional
        Softens the clamp: a label pulls on its node like an edge of this weight. 0 ignores a
        label; infinity, the default, never lets it change.
    class_prior : sequence or mapping, optional
        The share of the nodes that each class should get.
    unlabeled : value or list of values
        What marks an unlabelled node besides None, NaN and NA. By default -1, "-1" and "".
    solver : {"auto", "cg", "iterate"}
        Conjugate gradients, or the plain iteration, which directed graphs need.
    tol, max_iter
        The relative residual at which the solver stops, and its most iterations.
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
    """Spread labels over the normalised graph; a given label may be overruled.

    This is the method of Zhou et al. (2004).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its label from those it points to.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class shares.
    alpha : float
        Between 0 and 1: how much a node listens to its neighbours rather than to its own label.
    class_prior : sequence or mapping, optional
        The share of the nodes that each class should get.
    unlabeled : value or list of values
        What marks an unlabelled node besides None, NaN and NA. By default -1, "-1" and "".
    solver : {"auto", "cg", "iterate"}
        Conjugate gradients, or the plain iteration, which directed graphs need.
    tol, max_iter
        The relative residual at which the solver stops, and its most iterations.
    n_jobs, progress
        The number of threads (by default one per core), and whether to show a progress bar.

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
    """Treat labels as sources and sinks, which works with very few; one may be overruled.

    This is the method of Calder et al. (2020).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        A directed graph is made undirected.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each node, a mapping from node to label, or rows of class shares.
    class_prior : sequence or mapping, optional
        The share of the nodes that each class should get.
    unlabeled : value or list of values
        What marks an unlabelled node besides None, NaN and NA. By default -1, "-1" and "".
    solver : {"auto", "cg", "iterate"}
        Conjugate gradients, or the plain iteration, which directed graphs need.
    tol, max_iter
        The relative residual at which the solver stops, and its most iterations.
    n_jobs, progress
        The number of threads (by default one per core), and whether to show a progress bar.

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
    """The solution for class shares given on `rows`, with reached rows that sum to 1."""
    solution = solver.solve(graph, rows, shares, mu, scores=True)
    if solver.method == "poisson":
        return solution._replace(scores=soften(solution.scores))
    return solution


def _classify(
    solver: Solver, graph: GraphLike, y: Any, class_prior: Any, unlabeled: Any, mu: Any = None
) -> Labelling:
    graph = as_graph(graph, solver.runtime)
    known = as_labels(for_nodes_of(graph, y), graph.nodes, unlabeled=unlabeled)
    prior = read_prior(class_prior, known)
    mu = read_mu(for_nodes_of(graph, mu), graph.nodes)
    solution = solve_shares(solver, graph, known.rows, known.values, mu)
    held = solver.method == "clamp" if mu is None else np.isinf(mu[known.rows])
    return make_labelling(solution, known, graph.nodes, NAMES[solver.method], prior, held=held)[0]

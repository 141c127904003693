"""Propagation of continuous values, and their Dirichlet energy."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph, for_nodes_of
from suffuse.propagate._results import Labelling, Values, as_columns
from suffuse.propagate._solver import MAX_ITER, TOL, Solution, Solver, SolverName, read_mu
from suffuse.targets import read_values


def propagate_values(
    graph: GraphLike,
    values: Any,
    *,
    method: Literal["clamp", "spreading"] = "clamp",
    mu: Any = None,
    alpha: float = 0.9,
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Values:
    """Fill in each unknown value with a weighted mean of the known ones.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its value from those it points to.
    values : sequence, mapping, or matrix of shape (n, n_columns)
        NaN, None and NA are unknown, but -1 is a value. Columns may be known on different nodes.
    method : {"clamp", "spreading"}
        "clamp" keeps the known values, and "spreading" smooths them too.
    mu : float, or one per node, optional
        For "clamp", as in `label_propagation`.
    alpha : float
        For "spreading", as in `label_spreading`.
    solver, tol, max_iter, n_jobs, progress
        As in `label_propagation`.

    Returns
    -------
    Values

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> sf.propagate_values(path, [10, None, None, 40]).values.round(3).tolist()
    [10.0, 20.0, 30.0, 40.0]
    """
    check_choice("method", method, ("clamp", "spreading"))
    if mu is not None and method != "clamp":
        raise InputError(
            f"mu applies to method='clamp', not to method={method!r}",
            code="bad_argument",
            argument="mu",
        )
    propagator = Solver(method, Runtime(n_jobs, progress), solver, tol, max_iter, alpha)
    graph = as_graph(graph, propagator.runtime)
    given = read_values(for_nodes_of(graph, values), graph.nodes)
    mu = read_mu(for_nodes_of(graph, mu), graph.nodes)
    filled = as_columns(given)
    n_iter, converged = 0, True
    for columns in _group_columns(filled):
        solution = _solve_columns(propagator, graph, filled[:, columns], mu)
        filled[:, columns] = solution.scores
        n_iter, converged = max(n_iter, solution.n_iter), converged and solution.converged
    return Values(
        nodes=graph.nodes,
        values=given,
        reached=~np.isnan(filled.max(axis=1)),
        method=method,
        n_iter=n_iter,
        converged=converged,
    )._named_as(graph)


def energy(
    graph: GraphLike, values: Any, *, n_jobs: int | None = None, progress: bool = False
) -> float:
    """The Dirichlet energy of `values`: half the sum of ``w[i, j] * |f[i] - f[j]| ** 2``.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The sum is over ordered pairs, so an undirected edge counts in full.
    values : sequence, mapping, matrix of shape (n, n_columns), Labelling or Values
        One number or row of numbers for every node. A `Labelling` stands for its `proba`.
    n_jobs, progress
        As in `label_propagation`.

    Returns
    -------
    float

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.energy(sf.Graph.from_edges([0, 1], [1, 2]), [0, 1, 3])
    5.0
    """
    runtime = Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    if isinstance(values, Labelling | Values):
        values = values.proba if isinstance(values, Labelling) else values.values
    columns = as_columns(read_values(for_nodes_of(graph, values), graph.nodes))
    for row in np.flatnonzero(np.isnan(columns).any(axis=1))[:1]:
        name = graph.nodes.item(row)
        raise InputError(
            f"values[{name!r}] is nan",
            "the energy needs a value for every node",
            code="missing_values",
            row=int(row),
        )
    return _core.propagate.energy(graph.csr, columns, runtime)


def _group_columns(given: NDArray[np.float64]) -> list[list[int]]:
    """Group the columns that are known on the same nodes, which can share one linear system."""
    groups: dict[bytes, list[int]] = {}
    for i, column in enumerate(given.T):
        groups.setdefault(np.packbits(np.isnan(column)).tobytes(), []).append(i)
    return list(groups.values())


def _solve_columns(
    solver: Solver, graph: Graph, given: NDArray[np.float64], mu: NDArray[np.float64] | None
) -> Solution:
    rows = np.flatnonzero(~np.isnan(given[:, 0]))
    known = given[rows]
    low, high = known.min(axis=0, initial=np.inf), known.max(axis=0, initial=-np.inf)
    # Solving on [-1, 1] makes `tol` relative to the spread of the values, not to their offset.
    middle, radius = low / 2 + high / 2 if len(rows) else 0, high / 2 - low / 2
    radius = np.where(radius > 0, radius, 1)
    solution = solver.solve(graph, rows, (known - middle) / radius, mu, scores=False)
    filled = np.clip(solution.scores * radius + middle, low, high)
    filled[~solution.reached] = np.nan
    if solver.method == "clamp":
        clamped = rows if mu is None else rows[np.isinf(mu[rows])]
        filled[clamped] = given[clamped]
    return solution._replace(scores=filled)

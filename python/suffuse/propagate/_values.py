"""Continuous targets on a graph."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph, for_nodes_of
from suffuse.propagate._extend import weighted_means
from suffuse.propagate._solver import MAX_ITER, TOL, Solution, Solver, SolverName, read_mu
from suffuse.targets import read_values


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Values(Result):
    """A value for every node that a known value reaches.

    Attributes
    ----------
    values : ndarray of shape (n,) or (n, n_columns)
        NaN where no known value of that column reaches.
    reached : ndarray of shape (n,)
        Whether the node has a value in every column.
    method : {"clamp", "spreading"}
        The method that was used.
    n_iter : int
        The solver's iterations.
    converged : bool
        Whether the solver met its tolerance.
    nodes : ndarray of shape (n,)
        The names of the nodes.
    """

    values: NDArray[np.float64]
    reached: NDArray[np.bool_]
    method: str
    n_iter: int
    converged: bool

    def extend(self, weights: Any) -> "Values":
        """Give values to new rows from their weights to these nodes, without solving again.

        Parameters
        ----------
        weights : array or sparse matrix of shape (n_new, n)
            A row with no weight on any reached node is unreached.

        Examples
        --------
        >>> import suffuse as sf
        >>> sf.propagate_values([[0, 1], [1, 0]], [0, 8]).extend([[1, 1]]).values.tolist()
        [4.0]
        """
        columns = as_columns(self.values)
        means = weighted_means(weights, columns, ~np.isnan(columns))
        return replace(
            self,
            nodes=np.arange(len(means)),
            values=means.reshape(len(means), *self.values.shape[1:]),
            reached=~np.isnan(means.max(axis=1)),
        )

    def _columns(self) -> dict[str, NDArray[Any]]:
        if self.values.ndim == 1:
            return {"value": self.values, "reached": self.reached}
        columns = {f"value_{i}": column for i, column in enumerate(self.values.T)}
        return {**columns, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {
            "n_unreached": int((~self.reached).sum()),
            "method": self.method,
            "converged": self.converged,
        }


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
    """Fill in unknown values, each with a weighted mean of the known ones.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        On a directed graph a node takes its value from those it points to.
    values : sequence, mapping, or matrix of shape (n, n_columns)
        NaN, None and NA are unknown; -1 is a value. Each column may have its own gaps.
    method : {"clamp", "spreading"}
        Keep the known values, or smooth them too.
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
        raise ValueError(f"mu applies to method='clamp', not to method={method!r}")
    chosen = Solver(method, Runtime(n_jobs, progress), solver, tol, max_iter, alpha)
    graph = as_graph(graph, chosen.runtime)
    given = read_values(for_nodes_of(graph, values), graph.nodes)
    mu = read_mu(for_nodes_of(graph, mu), graph.nodes)
    filled = as_columns(given)
    n_iter, converged = 0, True
    for columns in _columns_by_gaps(filled):
        solution = _fill(chosen, graph, filled[:, columns], mu)
        filled[:, columns] = solution.scores
        n_iter, converged = max(n_iter, solution.n_iter), converged and solution.converged
    return Values(
        nodes=graph.nodes,
        values=given,
        reached=~np.isnan(filled.max(axis=1)),
        method=method,
        n_iter=n_iter,
        converged=converged,
    )


def as_columns(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A view with two dimensions."""
    return values[:, None] if values.ndim == 1 else values


def _columns_by_gaps(given: NDArray[np.float64]) -> list[list[int]]:
    """Columns that are known on the same nodes share one system."""
    groups: dict[bytes, list[int]] = {}
    for i, column in enumerate(given.T):
        groups.setdefault(np.packbits(np.isnan(column)).tobytes(), []).append(i)
    return list(groups.values())


def _fill(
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
        held = rows if mu is None else rows[np.isinf(mu[rows])]
        filled[held] = given[held]
    return solution._replace(scores=filled)

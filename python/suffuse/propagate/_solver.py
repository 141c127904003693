"""The interface to the native solver of the propagation systems."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.errors import InputError
from suffuse._base.results import warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, as_numbers, read_node_values
from suffuse.targets import Labels

Method = Literal["clamp", "spreading", "poisson"]
SolverName = Literal["auto", "cg", "iterate"]

TOL = 1e-6
MAX_ITER = 200_000


class Solution(NamedTuple):
    """The scores of every node, and which nodes a label reaches."""

    scores: NDArray[np.float64]
    reached: NDArray[np.bool_]
    n_iter: int
    converged: bool
    # The log of the total label weight that reaches each node; empty for Poisson learning.
    levels: NDArray[np.float64] = np.empty(0)


@dataclass(frozen=True)
class Solver:
    """A propagation method and its options, which are validated on construction."""

    method: Method
    runtime: Runtime
    name: SolverName = "auto"
    tol: float = TOL
    max_iter: int = MAX_ITER
    alpha: float = 0.9

    def __post_init__(self) -> None:
        check_choice("solver", self.name, ("auto", "cg", "iterate"))
        check_number("tol", self.tol, 0)
        check_integer("max_iter", self.max_iter, 1)
        check_number("alpha", self.alpha, 0, 1, "()")

    def solve(
        self,
        graph: Graph,
        rows: NDArray[np.intp],
        targets: NDArray[np.float64],
        mu: NDArray[np.float64] | None = None,
        *,
        scores: bool,
    ) -> Solution:
        """Propagate `targets` from `rows`: class probabilities if `scores`, otherwise values."""
        if graph.n_nodes == 0:
            return Solution(targets, np.zeros(0, dtype=bool), 0, True)
        if mu is not None:
            active = mu[rows] > 0
            if not active.any():
                raise InputError(
                    "mu is 0 on every labelled node",
                    "one must be above 0",
                    code="bad_argument",
                    argument="mu",
                )
            rows, targets, mu = rows[active], targets[active], mu[rows[active]]
        if self.method == "poisson":
            graph = graph.to_undirected(n_jobs=self.runtime.n_threads)
        solution = Solution(
            *_core.propagate.solve(
                graph.csr,
                graph.directed,
                self.method,
                rows.astype(np.int32),
                np.ascontiguousarray(targets),
                alpha=float(self.alpha),
                mu=mu,
                scores=scores,
                solver=self.name,
                tol=float(self.tol),
                max_iter=int(self.max_iter),
                runtime=self.runtime,
            )
        )
        warn_unless_converged("propagation", solution.converged, solution.n_iter, self.tol)
        return solution


def spread_by_column_sums(solver: Solver, graph: Graph, labels: Labels) -> Solution:
    """Label spreading on an asymmetric kernel, as scikit-learn defines it.

    scikit-learn normalises by the column sums, where `label_spreading` on a directed graph uses the
    row sums. This iterates F = alpha S F + Y until every row has converged relative to its own
    total, however small that is.
    """
    weights = graph.to_scipy()
    sums = weights.sum(axis=0)
    scale = sparse.diags_array(np.where(sums > 0, sums, 1) ** -0.5)
    step = solver.alpha * (scale @ weights @ scale)
    scores = np.zeros((graph.n_nodes, labels.values.shape[1]))
    scores[labels.rows] = labels.values
    term, n_iter, converged = scores.copy(), 0, False
    while not converged and n_iter < solver.max_iter:
        term, n_iter = step @ term, n_iter + 1
        scores += term
        converged = (term.sum(axis=1) <= solver.tol * (1 - solver.alpha) * scores.sum(axis=1)).all()
    warn_unless_converged("propagation", converged, n_iter, solver.tol)
    totals = scores.sum(axis=1, keepdims=True)
    return Solution(
        scores / np.where(totals > 0, totals, 1), totals[:, 0] > 0, n_iter, bool(converged)
    )


def read_mu(mu: Any, nodes: NDArray[Any]) -> NDArray[np.float64] | None:
    """Read the clamping weight of each node. None stands for the hard clamp, an infinite mu."""
    if mu is None or (isinstance(mu, float) and mu == np.inf):
        return None
    if np.isscalar(mu):
        return np.full(len(nodes), check_number("mu", mu, 0, ends="(]"))
    entries = read_node_values(mu, nodes, "mu")
    given = as_numbers(entries, "mu")
    if given.ndim != 1:
        raise InputError(
            f"mu has shape {given.shape}",
            "it must be one number, or one per node",
            code="bad_shape",
        )
    for entry in np.flatnonzero(~(given >= 0))[:1]:
        raise InputError(
            f"{entries.place('mu', entry)} is {given[entry]}",
            "it must be at least 0",
            code="bad_argument",
            row=int(entries.rows[entry]),
            argument="mu",
        )
    per_node = np.full(len(nodes), np.inf)
    per_node[entries.rows] = given
    return per_node

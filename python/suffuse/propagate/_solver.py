"""The one way into the native solver."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.results import warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, as_numbers, read_node_values

Method = Literal["clamp", "spreading", "poisson"]
SolverName = Literal["auto", "cg", "iterate"]

TOL = 1e-6
MAX_ITER = 200_000


class Solution(NamedTuple):
    scores: NDArray[np.float64]
    reached: NDArray[np.bool_]
    n_iter: int
    converged: bool
    # The logarithm of the weight with which labels reach each node; none for Poisson learning.
    levels: NDArray[np.float64] = np.empty(0)


@dataclass(frozen=True)
class Solver:
    """A method and its options, checked before any work is done."""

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
        """Spread `targets` from `rows`: class shares if `scores`, else continuous values."""
        if graph.n_nodes == 0:
            return Solution(targets, np.zeros(0, dtype=bool), 0, True)
        if mu is not None:
            held = mu[rows] > 0
            if not held.any():
                raise ValueError("mu is 0 on every labelled node; one must be above 0")
            rows, targets, mu = rows[held], targets[held], mu[rows[held]]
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


def read_mu(mu: Any, nodes: NDArray[Any]) -> NDArray[np.float64] | None:
    """How firmly each node holds its label; infinity is the hard clamp."""
    if mu is None or (isinstance(mu, float) and mu == np.inf):
        return None
    if np.isscalar(mu):
        return np.full(len(nodes), check_number("mu", mu, 0, ends="(]"))
    targets = read_node_values(mu, nodes, "mu")
    given = as_numbers(targets, "mu")
    if given.ndim != 1:
        raise ValueError(f"mu has shape {given.shape}; it must be one number, or one per node")
    for entry in np.flatnonzero(~(given >= 0))[:1]:
        raise ValueError(f"{targets.place('mu', entry)} is {given[entry]}; it must be at least 0")
    firmness = np.full(len(nodes), np.inf)
    firmness[targets.rows] = given
    return firmness

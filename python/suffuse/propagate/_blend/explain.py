"""Which labelled rows gave a row its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._results import Result
from suffuse._runtime import Runtime
from suffuse.propagate._blend.candidates import OnFeatures, Spreading
from suffuse.propagate._blend.linear import Matrix
from suffuse.propagate._blend.sources import Sources
from suffuse.propagate._probabilities import softmax
from suffuse.propagate._solver import Solver


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Result):
    """The labelled rows behind one row's label, the largest contribution first.

    Attributes
    ----------
    label : object
        The label that is explained.
    rows, nodes : ndarray
        The positions and the names of labelled rows of that class; none if no label reaches.
    contributions : ndarray
        Each one's share of the support for the label. Those of all such rows sum to 1.
    """

    label: Any
    rows: NDArray[np.intp]
    contributions: NDArray[np.float64]

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"contribution": self.contributions}

    def _summary(self) -> dict[str, object]:
        shares = self.contributions.round(3).tolist()
        return {"label": self.label, "nodes": self.nodes.tolist(), "contributions": shares}


def support(sources: Sources, blend: dict[str, float], node: int, code: int) -> Matrix:
    """Each source's share in the score that `node` has for the class `code`."""
    given = sources.balanced().tocsc()[:, [code]].toarray().ravel()
    if sources.ground.described is None:
        given[sources.components[sources.nodes] != sources.components[node]] = 0
    backers, total = np.flatnonzero(given), np.zeros(len(given))
    for candidate in sources.candidates:
        if candidate.name not in blend:
            continue
        if isinstance(candidate, Spreading):
            logs = _log_influence(sources, candidate, node)[backers] + np.log(given[backers])
        else:
            logs = _log_nearness(candidate, sources.nodes[backers], node)
        if np.isfinite(logs).any():
            total[backers] += blend[candidate.name] * softmax(logs[None])[0]
    return total / (total.sum() or 1)


def _log_influence(sources: Sources, candidate: Spreading, node: int) -> Matrix:
    """Influence is symmetric, so one solve from the node gives that of every source on it."""
    solver = Solver("spreading", Runtime(), tol=1e-4, alpha=candidate.alpha)
    found = solver.solve(sources.ground.graph, np.array([node]), np.ones((1, 1)), scores=False)
    return np.where(found.reached, found.levels, -np.inf)[sources.nodes] + np.log(
        sources.degree_roots
    )


def _log_nearness(candidate: OnFeatures, backers: NDArray[np.intp], node: int) -> Matrix:
    offsets = candidate.coordinates[backers] - candidate.coordinates[node]
    squares = (offsets.astype(np.float64) ** 2).sum(axis=1)
    return -2 * squares / max(squares.min(), 1e-12)

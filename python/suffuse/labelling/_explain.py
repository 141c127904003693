"""Which labelled rows gave a row its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._results import Result
from suffuse._runtime import Runtime
from suffuse.labelling._candidates import OnFeatures, Spreading
from suffuse.labelling._linear import Matrix
from suffuse.labelling._seeds import Seeds
from suffuse.propagate import Solver, softmax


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


def support(seeds: Seeds, blend: dict[str, float], node: int, code: int) -> Matrix:
    """Each seed's share in the score that `node` has for the class `code`."""
    given = seeds.balanced().tocsc()[:, [code]].toarray().ravel()
    if seeds.dataset.described is None:
        given[seeds.components[seeds.nodes] != seeds.components[node]] = 0
    backers, total = np.flatnonzero(given), np.zeros(len(given))
    for candidate in seeds.candidates:
        if candidate.name not in blend:
            continue
        if isinstance(candidate, Spreading):
            logs = _log_influence(seeds, candidate, node)[backers] + np.log(given[backers])
        else:
            logs = _log_nearness(candidate, seeds.nodes[backers], node)
        if np.isfinite(logs).any():
            total[backers] += blend[candidate.name] * softmax(logs[None])[0]
    return total / (total.sum() or 1)


def _log_influence(seeds: Seeds, candidate: Spreading, node: int) -> Matrix:
    """Influence is symmetric, so one solve from the node gives that of every seed on it."""
    solver = Solver("spreading", Runtime(), tol=1e-4, alpha=candidate.alpha)
    found = solver.solve(seeds.dataset.graph, np.array([node]), np.ones((1, 1)), scores=False)
    return np.where(found.reached, found.levels, -np.inf)[seeds.nodes] + np.log(seeds.degree_roots)


def _log_nearness(candidate: OnFeatures, backers: NDArray[np.intp], node: int) -> Matrix:
    offsets = candidate.coordinates[backers] - candidate.coordinates[node]
    squares = (offsets.astype(np.float64) ** 2).sum(axis=1)
    return -2 * squares / max(squares.min(), 1e-12)

"""Which labelled rows gave a row its label."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates import Candidate
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix, Positions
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
    cells : dict
        For each column of texts or images, what those rows hold: their texts, or their paths.
    """

    label: Any
    rows: NDArray[np.intp]
    contributions: NDArray[np.float64]
    cells: dict[str, list[str | None]]

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"contribution": self.contributions}
        for name, cells in self.cells.items():
            columns[f"{name}_2" if name in ("node", *columns) else name] = np.array(cells, object)
        return columns

    def _summary(self) -> dict[str, object]:
        shares = self.contributions.round(3).tolist()
        facts = {"label": self.label, "nodes": self.nodes.tolist(), "contributions": shares}
        return facts | {"cells": self.cells} if self.cells else facts


@dataclass(frozen=True, eq=False)
class Explainer:
    """The problem that was solved, and the chosen candidates with their shares."""

    problem: Problem
    chosen: list[tuple[Candidate, float]]

    def support(self, row: int, code: int, labelled: Positions, given: Matrix) -> Matrix:
        """The part of each `labelled` row, which is `given` that share of the class `code`."""
        node_of_row, seeds = self.problem.dataset.node_of_row, self.problem.seeds
        by_seed = self._support_of_seeds(int(node_of_row[row]), code)
        # Identical rows divide what their node gave.
        nodes = node_of_row[labelled]
        seed, given = np.searchsorted(seeds.nodes, nodes), given * (nodes >= 0)
        totals = np.bincount(seed, given)[seed]
        return by_seed[seed] * given / np.where(totals > 0, totals, 1)

    def _support_of_seeds(self, node: int, code: int) -> Matrix:
        problem = replace(self.problem, solver=Solver("spreading", Runtime(), tol=1e-4))
        seeds = problem.seeds
        shares = seeds.shares[:, [code]].toarray().ravel()
        if seeds.has_features is None:
            shares[seeds.components[seeds.nodes] != seeds.components[node]] = 0
        backers, total = np.flatnonzero(shares), np.zeros(len(shares))
        for candidate, weight in self.chosen:
            logs = candidate.log_influence(problem, node)[backers] + np.log(shares[backers])
            if np.isfinite(logs).any():
                total[backers] += weight * softmax(logs[None])[0]
        return total / (total.sum() or 1)

"""Which labelled rows gave a row its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates import Candidate, Problem
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.propagate import Solver, softmax


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Explanation(Result):
    """The labelled rows behind one row's answer, the largest contribution first.

    Attributes
    ----------
    label : object
        The class, value or list of tags that is explained.
    rows, nodes : ndarray
        The positions and the names of the labelled rows. For a class they have that class, and for
        tags one of those tags. There are none if the row has no answer.
    contributions : ndarray
        Each row's share of the support for the answer. Those of all such rows sum to 1.
    cells : dict
        For each column of texts or images, the texts or the paths of those rows.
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


def contributions(
    problem: Problem,
    members: Sequence[tuple[Candidate, float]],
    row: int,
    labelled: Positions,
    agreement: Matrix,
) -> Matrix:
    """Each `labelled` row's share in the answer for `row`, given its `agreement` with it."""
    problem = replace(problem, solver=Solver("spreading", Runtime(), tol=1e-4))
    seeds = problem.seeds
    node = int(problem.dataset.node_of_row[row])
    nodes = problem.dataset.node_of_row[labelled]
    seed_of_row, agreement = np.searchsorted(seeds.nodes, nodes), agreement * (nodes >= 0)
    totals = np.bincount(seed_of_row, agreement, len(seeds.nodes))
    means = totals / np.bincount(seed_of_row, nodes >= 0, len(seeds.nodes))
    if seeds.has_features is None:
        means[seeds.components[seeds.nodes] != seeds.components[node]] = 0
    supporters, by_seed = np.flatnonzero(means), np.zeros(len(means))
    for candidate, weight in members:
        logs = candidate.log_influence(problem, node)[supporters] + np.log(means[supporters])
        if np.isfinite(logs).any():
            by_seed[supporters] += weight * softmax(logs[None])[0]
    # Identical rows share what their node contributed.
    by_seed /= (by_seed.sum() or 1) * np.where(totals > 0, totals, 1)
    return by_seed[seed_of_row] * agreement

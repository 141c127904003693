"""Groups of rows that probably share a class, which a person can label in one action.

Labels for rows that the ensemble is sure of teach it nothing. So the groups are close-knit
neighbourhoods in the parts of the graph that need labels most.
"""

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling.active.explore import explore
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.tasks.class_results import BlendedLabelling

_N_STARTS = 40
# Only this share of the groups is proposed: those that keep most of their edge weight inside.
_KEPT_SHARE = 0.5


def need_for_labels(result: BlendedLabelling) -> Matrix:
    """How much each row needs a label near it, by its uncertainty and its novelty."""
    return np.where(result.reached, 1.01 - result.confidence + 2 * result.novelty, 3)


class SimilarRows:
    """Each group grows along the graph from a typical row, among rows of one predicted class."""

    def __init__(self, result: BlendedLabelling) -> None:
        self._starts, self._edges = _starting_rows(result), result.graph.to_scipy()
        self._degrees = np.maximum(self._edges.sum(axis=1), 1e-30)
        self._codes = np.where(result.reached, result.proba.argmax(axis=1), -1)

    def groups(self, free: NDArray[np.bool_], n: int) -> list[Positions]:
        """Separate groups of 2 to `n` of the `free` rows, the most useful first.

        The least typical rows of a group come first, because they are the likeliest to be wrong.
        """
        is_open, found = free.copy(), []
        for start in self._starts:
            if is_open[start] and len(rows := self._grow(start, is_open, n)) >= min(n, 2):
                inside = self._edges[rows][:, rows].sum(axis=1) / self._degrees[rows]
                found.append((inside.mean(), rows[np.argsort(inside, kind="stable")]))
        least = np.quantile([cohesion for cohesion, _ in found] or [0], 1 - _KEPT_SHARE)
        return [rows for cohesion, rows in found if cohesion >= least]

    def _grow(self, start: int, is_open: NDArray[np.bool_], n: int) -> Positions:
        """Add the open row from which a walk is likeliest to lead through the group to `start`."""
        edges, pulls = self._edges, {start: 1.0}
        chosen: list[int] = []
        while pulls and len(chosen) < n:
            chosen.append(row := max(pulls, key=pulls.__getitem__))
            is_open[row], pull = False, pulls.pop(row)
            span = slice(*edges.indptr[row : row + 2])
            near, weights = edges.indices[span], edges.data[span]
            kept = is_open[near] & (self._codes[near] == self._codes[start])
            shares = pull * (weights / self._degrees[near])[kept]
            for other, share in zip(near[kept].tolist(), shares.tolist(), strict=True):
                pulls[other] = pulls.get(other, 0) + share
        return np.array(chosen, np.intp)


def _starting_rows(result: BlendedLabelling) -> Positions:
    """Typical rows of the communities that need labels most."""
    fit = result._fit
    assert fit is not None
    dataset, labelled = fit.problem.dataset, fit.by_node.nodes
    first_rows = dataset.first_rows()
    if (n := min(_N_STARTS, len(first_rows) - len(labelled))) == 0:
        return first_rows[:0]
    needs, runtime = need_for_labels(result)[first_rows], fit.settings.solver.runtime
    return first_rows[explore(dataset, labelled, labelled, needs, n, fit.settings.seed, runtime)]

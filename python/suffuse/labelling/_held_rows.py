"""What each labelled row would have been told without its label.

The folds hold out nodes, but a promise is about rows, and a node may stand for many.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling._evidence import with_odds
from suffuse.labelling._predictor import ENSEMBLE_VOTE
from suffuse.labelling._stacking import Stacked
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._seeds import NodeLabels
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.targets import Labels


class HeldRows(NamedTuple):
    """The answers, and the labels."""

    proba: Matrix
    truth: Matrix

    def shifted(self, log_odds: Matrix) -> "HeldRows":
        return self._replace(proba=with_odds(self.proba, log_odds))


def hold_out_rows(
    problem: Problem,
    known: Labels,
    labels: NodeLabels,
    stacked: Stacked,
    proba: Table,
    checks: Positions | None = None,
) -> HeldRows:
    """The `checks`, or else the rows that count as independent, if they would get an answer."""
    seeds, of_seeds = _answers_of_seeds(problem, stacked, proba)
    place = np.full(problem.dataset.backend.n_nodes + 1, -1)  # The last serves rows without a node.
    place[labels.nodes[seeds]] = np.arange(len(seeds))
    places = place[problem.dataset.node_of_row[known.rows]]
    rows = np.flatnonzero((places >= 0) & (checks is None or np.isin(known.rows, checks)))
    rows = rows[np.argsort(places[rows], kind="stable")]
    own, alone, truth = seeds[places[rows]], of_seeds[places[rows]], known.values[rows]
    # The labels of a row's copies vote, as they do on an unlabelled one.
    answers = ENSEMBLE_VOTE * alone + np.maximum(labels.sums[own].toarray() - truth, 0)
    counted = np.ones(len(rows), bool)
    if checks is None:
        # Copies that were labelled together count once for the ensemble, and each conflict against.
        is_together, is_first = _labelled_together(problem, labels, own)
        answers[is_together & is_first] = alone[is_together & is_first]
        conflicts = (labels.counts[own] > 1) & (answers.argmax(axis=1) != truth.argmax(axis=1))
        counted = ~is_together | is_first | conflicts
    counted &= answers.any(axis=1)
    return HeldRows(_normalized(answers[counted]), truth[counted])


def lone_seeds(problem: Problem) -> Positions:
    """The positions of the seeds that are their class's only one."""
    classes = problem.seeds.classes
    return np.flatnonzero(np.bincount(classes)[classes] == 1)


def _answers_of_seeds(problem: Problem, stacked: Stacked, proba: Table) -> tuple[Positions, Matrix]:
    """The held-out seeds; and lone ones, with the ensemble's answer among the other classes."""
    seeds, lone = problem.seeds, np.setdiff1d(lone_seeds(problem), stacked.held)
    if len(lone) == 0:
        return stacked.held, stacked.proba
    others = proba[seeds.nodes[lone]] * (seeds.shares[lone].toarray() == 0)
    # With one label for each class, nothing has been tried, and so nothing was wrong.
    others *= len(stacked.held) > 0
    return np.append(stacked.held, lone), np.vstack([stacked.proba, _normalized(others)])


def _labelled_together(
    problem: Problem, labels: NodeLabels, seeds: Positions
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each of `seeds`: whether all its near copies have labels, and if it is the first."""
    dataset, unlabelled = problem.dataset, problem.dataset.n_rows
    unlabelled[labels.nodes] -= labels.counts
    groups = dataset.groups(np.arange(len(unlabelled)))
    own, is_first = groups[labels.nodes[seeds]], np.zeros(len(seeds), bool)
    is_first[np.unique(own, return_index=True)[1]] = True
    return np.bincount(groups, unlabelled)[own] == 0, is_first


def _normalized(rows: Matrix) -> Matrix:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)

"""The validation set: held-out predictions for the labels that can pass for a random sample."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse.labelling.candidates import ENSEMBLE_VOTE, NodeLabels, Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.ensemble.cross_validation import CVReport
from suffuse.labelling.ensemble.logits import with_shifted_odds
from suffuse.labelling.trust.novelty import NodeNovelty
from suffuse.labelling.trust.sampling import Sampling, find_sampling, sample_of_rows
from suffuse.targets import Labels

# The labels are biased if this share of the rows is unlike all of them,
_MAX_UNCOVERED = 0.15
# or if they are this many standard deviations harder or easier to predict than other rows.
MAX_DIFFICULTY = 3


class HeldOutRows(NamedTuple):
    """What was predicted for some labelled rows without their labels, and those labels."""

    predictions: Matrix
    truth: Matrix


@dataclass(frozen=True, eq=False)
class Validation:
    """Everything that estimates and promises rest on."""

    # The labels that were cross-validated, the groups of the held-out ones, and the outcome.
    labels: NodeLabels
    groups: NDArray[Any]
    report: CVReport
    sampling: Sampling = "biased"
    # The labelled rows that are a random sample, if any are.
    sample: HeldOutRows | None = None
    # The weight of each held-out seed in the accuracy. It is None if only checks count.
    weights: Matrix | None = None
    # The share of the rows that is wrong in ways that the folds cannot show.
    missed: float = 0.0

    def withheld(self) -> Self:
        return replace(self, sampling="biased", sample=None, weights=None)

    def shifted(self, log_odds: Matrix) -> Self:
        """The same validation, for class probabilities whose odds were shifted afterwards."""
        sample = self.sample and HeldOutRows(
            with_shifted_odds(self.sample[0], log_odds), self.sample.truth
        )
        return replace(self, report=self.report.shifted(log_odds), sample=sample)


def validate(
    problem: Problem,
    labels: Labels,
    by_node: NodeLabels,
    report: CVReport,
    novelty: NodeNovelty,
    predictions: Table,
) -> Validation:
    """Apply `labels.validation_rows`, and test those that are not checks for sampling bias."""
    biased = Validation(by_node, problem.seeds.groups[report.held], report)
    if len(labels.validation_rows) == 0:
        return biased
    if labels.has_checks:
        sample = _held_out_rows(problem, labels, by_node, report, predictions)
        return replace(biased, sampling="random", sample=sample)
    rows = sample_of_rows(problem)
    sampling = find_sampling(problem, by_node, rows, predictions, report.bias_test)
    is_atypical = abs(report.bias_test.difficulty) > MAX_DIFFICULTY
    if sampling == "biased" or novelty.uncovered >= _MAX_UNCOVERED or is_atypical:
        return biased
    # A row that gets no label is not right.
    missed = float(np.average(novelty.is_outlier[rows.nodes], weights=rows.weights))
    if sampling == "by class":
        sizes = rows.weights @ predictions[rows.nodes]
        weights = report.truth @ (sizes / np.maximum(report.truth.sum(axis=0), 1))
        return replace(biased, sampling=sampling, weights=weights, missed=missed)
    # The classes with one label show the share of those with none (Good 1953).
    missed += np.count_nonzero(by_node.counts[_singletons(problem)] == 1) / len(by_node.nodes)
    sample, weights = (
        _held_out_rows(problem, labels, by_node, report, predictions),
        np.ones(len(report.held)),
    )
    return replace(biased, sampling=sampling, sample=sample, weights=weights, missed=missed)


def warn_if_uncovered(labels: Labels, novelty: NodeNovelty) -> None:
    if novelty.uncovered >= _MAX_UNCOVERED and not labels.has_checks:
        warn(
            f"the labels do not cover the rows: at least {novelty.uncovered:.0%} of those are "
            "unlike any labelled one",
            'label the rows of suggest, and a random sample (purpose="check")',
            code="labels_do_not_cover_rows",
            share=novelty.uncovered,
        )


def _held_out_rows(
    problem: Problem, labels: Labels, by_node: NodeLabels, report: CVReport, predictions: Table
) -> HeldOutRows:
    """The folds hold out nodes, but a promise is about rows, and a node may stand for many."""
    seeds, of_seeds = _held_out_seeds(problem, report, predictions)
    position = np.full(problem.dataset.backend.n_nodes + 1, -1)  # The last is for empty rows.
    position[by_node.nodes[seeds]] = np.arange(len(seeds))
    positions = position[problem.dataset.node_of_row[labels.rows]]
    rows = np.flatnonzero((positions >= 0) & np.isin(labels.rows, labels.validation_rows))
    rows = rows[np.argsort(positions[rows], kind="stable")]
    own, alone, truth = seeds[positions[rows]], of_seeds[positions[rows]], labels.values[rows]
    if problem.task != "classes":
        return HeldOutRows(alone, truth)
    # The labels of a row's duplicates vote on it, as they do on an unlabelled row.
    votes = ENSEMBLE_VOTE * alone + np.maximum(by_node.sums[own].toarray() - truth, 0)
    counted = np.ones(len(rows), bool)
    if not labels.has_checks:
        # Duplicates that were all labelled count once, and again for each conflict among them.
        is_together, is_first = _labelled_together(problem, by_node, own)
        votes[is_together & is_first] = alone[is_together & is_first]
        conflicts = (by_node.counts[own] > 1) & (votes.argmax(axis=1) != truth.argmax(axis=1))
        counted = ~is_together | is_first | conflicts
    counted &= votes.any(axis=1)
    return HeldOutRows(_normalized(votes[counted]), truth[counted])


def _singletons(problem: Problem) -> Positions:
    """The positions of the seeds that are the only one of their class."""
    classes = problem.seeds.classes
    return np.flatnonzero((np.bincount(classes)[classes] == 1) & (problem.task == "classes"))


def _held_out_seeds(
    problem: Problem, report: CVReport, predictions: Table
) -> tuple[Positions, Matrix]:
    """The held-out seeds, and the singletons with the ensemble's choice among other classes."""
    seeds, singletons = problem.seeds, np.setdiff1d(_singletons(problem), report.held)
    if len(singletons) == 0:
        return report.held, report.predictions
    others = predictions[seeds.nodes[singletons]] * (seeds.targets[singletons].toarray() == 0)
    # With one label for each class nothing was tested, so nothing counts as wrong.
    others *= len(report.held) > 0
    return np.append(report.held, singletons), np.vstack([report.predictions, _normalized(others)])


def _labelled_together(
    problem: Problem, by_node: NodeLabels, seeds: Positions
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each of `seeds`: whether all its near duplicates have labels, and if it is the first."""
    dataset, unlabelled = problem.dataset, problem.dataset.n_rows
    unlabelled[by_node.nodes] -= by_node.counts
    groups = dataset.groups(np.arange(len(unlabelled)))
    own, is_first = groups[by_node.nodes[seeds]], np.zeros(len(seeds), bool)
    is_first[np.unique(own, return_index=True)[1]] = True
    return np.bincount(groups, unlabelled)[own] == 0, is_first


def _normalized(rows: Matrix) -> Matrix:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)

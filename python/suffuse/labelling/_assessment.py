"""What the held-out labels show of the answers, as far as they look like the other rows."""

from dataclasses import dataclass, replace

import numpy as np

from suffuse._base.errors import warn
from suffuse._base.stored import Stored
from suffuse.labelling._estimate import (
    Estimate,
    estimate_accuracy,
    hits_of,
    recall_by_class,
    warn_if_useless,
)
from suffuse.labelling._held_rows import HeldRows, hold_out_rows, lone_seeds
from suffuse.labelling._novelty import Novel
from suffuse.labelling._precision import Record
from suffuse.labelling._sampling import UNCOVERED, Sample, Sampling, find_sampling, sample_of_rows
from suffuse.labelling._stacking import Stacked
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._seeds import NodeLabels
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.targets import Labels

# In standard deviations.
_UNUSUAL = 3


@dataclass(frozen=True, eq=False)
class Assessment(Stored, kind="assessment", keys="sampling accuracy interval recall record"):
    """The accuracy and its interval, the recalls, and what `accepted` rests on."""

    sampling: Sampling
    accuracy: float | None
    interval: tuple[float, float] | None
    recall: Matrix
    record: Record | None

    @classmethod
    def of(
        cls, sampling: Sampling, estimate: Estimate | None, recall: Matrix, record: Record | None
    ) -> "Assessment":
        if estimate is None:
            return cls(sampling, None, None, recall, record)
        return cls(sampling, estimate.accuracy, estimate.interval(), recall, record)


@dataclass(frozen=True, eq=False)
class Trial:
    """The answers to held-out labels, and how far those stand for the unlabelled rows."""

    problem: Problem
    labels: NodeLabels
    stacked: Stacked
    sampling: Sampling
    # The labelled rows that are a random sample, if any are.
    drawn: HeldRows | None = None
    # What each held-out seed counts for in the accuracy. None if only the `drawn` rows count.
    weights: Matrix | None = None
    # The shares of the rows that are wrong unseen by the folds, and that are unlike all labels.
    lost: float = 0.0
    uncovered: float = 0.0

    def shifted(self, log_odds: Matrix) -> "Trial":
        """For answers whose odds were shifted afterwards."""
        drawn = self.drawn and self.drawn.shifted(log_odds)
        return replace(self, stacked=self.stacked.shifted(log_odds), drawn=drawn)

    def assess(self) -> Assessment:
        stacked, drawn, estimate = self.stacked, self.drawn, None
        recall = recall_by_class(stacked.proba, stacked.truth)
        if self.weights is not None:
            dataset, hits = self.problem.dataset, hits_of(stacked.proba, stacked.truth)
            groups = dataset.groups(self.labels.nodes[stacked.held])
            estimate = estimate_accuracy(hits, self.weights, groups, self.labels, dataset.n_rows)
        elif drawn is not None and len(drawn.truth):
            estimate = Estimate(float(hits_of(*drawn).mean()), len(drawn.truth))
        if estimate is not None:
            estimate = estimate._replace(accuracy=estimate.accuracy * max(1 - self.lost, 0))
        record = drawn and Record.of(drawn.proba.max(axis=1), 1 - hits_of(*drawn))
        return Assessment.of(self.sampling, estimate, recall, record)

    def warn_of_flaws(self, stacked: Stacked) -> None:
        """Warn if the labels describe only some rows, or are of no use even at their own odds."""
        if self.weights is None and self.drawn is not None:
            warn_if_useless(*self.drawn)
        # Labels that were asked for where the classes meet are bound to be hard to predict.
        elif stacked.draw.hardness <= _UNUSUAL:
            warn_if_useless(stacked.proba, stacked.truth)
        if self.uncovered >= UNCOVERED:
            warn(
                f"the labels do not cover the rows: at least {self.uncovered:.0%} of those are "
                "unlike any labelled one",
                'label the rows of suggest, and a random sample (purpose="check")',
                code="labels_do_not_cover_rows",
            )


def hold_trial(
    problem: Problem,
    known: Labels,
    labels: NodeLabels,
    stacked: Stacked,
    novel: Novel,
    proba: Table,
    checks: Positions | None,
) -> Trial:
    """`proba` is the ensemble's for all nodes, and `checks` are rows that were drawn at random."""
    if checks is not None:
        drawn = hold_out_rows(problem, known, labels, stacked, proba, checks)
        return Trial(problem, labels, stacked, "random", drawn)

    rows = sample_of_rows(problem)
    of_rows = proba[rows.nodes]
    labelled = Sample(labels.nodes, labels.counts.astype(float))
    sampling = find_sampling(problem, labelled, rows, of_rows, stacked.draw)
    if (
        sampling == "biased"
        or novel.uncovered >= UNCOVERED
        or abs(stacked.draw.hardness) > _UNUSUAL
    ):
        return Trial(problem, labels, stacked, "biased", uncovered=novel.uncovered)
    # A row that gets no label is not right.
    lost = float(np.average(novel.apart[rows.nodes], weights=rows.weights))
    if sampling == "by class":
        rows_per_label = rows.weights @ of_rows / np.maximum(stacked.truth.sum(axis=0), 1)
        return Trial(problem, labels, stacked, sampling, None, stacked.truth @ rows_per_label, lost)
    # A class's only label foretells as many rows of classes without any (Good 1953).
    lost += np.count_nonzero(labels.counts[lone_seeds(problem)] == 1) / len(labels.nodes)
    drawn = hold_out_rows(problem, known, labels, stacked, proba)
    return Trial(problem, labels, stacked, sampling, drawn, np.ones(len(stacked.held)), lost)

"""The validation set: held-out predictions for the labels that can pass for a random sample."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import row_shares
from suffuse._base.errors import warn
from suffuse._base.statistics import design_effect
from suffuse.labelling.candidates import ENSEMBLE_VOTE, NodeLabels, Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.data.screening import GIVES_LABEL_AWAY, OTHER_VALUES
from suffuse.labelling.ensemble.cross_validation import CVReport
from suffuse.labelling.ensemble.logits import with_shifted_odds
from suffuse.labelling.trust.groups import are_clustered, find_group_column, span_the_rows
from suffuse.labelling.trust.novelty import MAX_UNCOVERED, NodeNovelty
from suffuse.labelling.trust.sampling import Sampling, find_sampling, sample_of_rows
from suffuse.targets import Labels

# The labels are biased if they are this many standard deviations harder or easier than other rows.
MAX_DIFFICULTY = 3
# The folds share training labels, so their errors are not quite independent.
EFFECTIVE_SHARE = 0.85
_MAX_SAMPLE, _MAX_SAMPLE_CELLS = 20_000, 2**21
_DECLARE_GROUPS = "if rows come in groups, such as those of one customer, pass groups="


class HeldOutRows(NamedTuple):
    """What was predicted for some labelled rows without their labels, and those labels."""

    predictions: Matrix
    truth: Matrix
    nodes: Positions
    groups: Positions

    @property
    def design_effect(self) -> float:
        return design_effect(self.groups)

    @property
    def n_effective(self) -> float:
        """The number of independent labels that these are worth."""
        return len(self.truth) / self.design_effect


class Totals(NamedTuple):
    """The labels of each class, and the mean prediction for the other rows with its variance."""

    counts: Matrix
    mean: Matrix
    variance: Matrix
    n_unlabelled: int
    n_unreached: int
    # The held-out predictions that go with that mean, before any `class_prior` is imposed.
    held_out: Matrix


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
    # By how much the held-out labels were predicted more confidently than the unlabelled rows.
    confidence_gap: float = 0.0
    # The share of the unlabelled rows whose group has a label.
    grouped_share: float = 0.0
    totals: Totals | None = None
    # The log distance of each validation seed to the nearest seed of the other folds.
    distances: Matrix = field(default_factory=lambda: np.zeros(0))
    # Whether the estimate is withheld for undeclared groups, and a column that marks them.
    has_groups: bool = False
    group_column: Any = None

    def withheld(self) -> Self:
        return replace(self, sampling="biased", sample=None, weights=None)

    def shifted(self, log_odds: Matrix) -> Self:
        """The same validation, for class probabilities whose odds were shifted afterwards."""
        sample = self.sample and self.sample._replace(
            predictions=with_shifted_odds(self.sample.predictions, log_odds)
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
    """Apply `labels.validation_rows`, and test them for groups and, unless checks, for bias."""
    biased = Validation(by_node, problem.seeds.groups[report.held], report)
    if len(labels.validation_rows) == 0 or problem.shifted is not None:
        return biased
    nodes = problem.dataset.node_of_row[labels.validation_rows]
    distances = novelty.held_remoteness[np.isin(by_node.nodes[report.held], nodes), 1]
    column = find_group_column(problem) if labels.grouped_share is None else None
    is_clustered = are_clustered(problem, distances, novelty.remoteness[:, 1])
    # Values get intervals even without an estimate, so groups must be told from a shift.
    is_spread_out = is_clustered and problem.task == "values" and span_the_rows(problem)
    if column is not None or is_spread_out or (is_clustered and labels.has_checks):
        return replace(biased, has_groups=True, group_column=column)
    sample = _held_out_rows(problem, labels, by_node, report, predictions)
    valid = replace(
        biased,
        sampling="random",
        sample=sample,
        grouped_share=labels.grouped_share or 0,
        totals=_totals(problem, labels, report, predictions, sample),
        distances=distances,
    )
    if labels.has_checks:
        return valid
    rows = sample_of_rows(problem)
    sampling = find_sampling(problem, by_node, rows, predictions, report.bias_test)
    # A held-out group is bound to be harder than the unlabelled rows of a labelled group.
    difficulty = report.bias_test.difficulty
    is_atypical = (-difficulty if labels.grouped_share else abs(difficulty)) > MAX_DIFFICULTY
    if sampling == "biased" or novelty.uncovered >= MAX_UNCOVERED or is_atypical:
        return biased
    if _left_out(problem, GIVES_LABEL_AWAY) is not None:
        return biased
    column = _left_out(problem, OTHER_VALUES) if labels.grouped_share is None else None
    if column is not None or (is_clustered and sampling == "random"):
        return replace(biased, has_groups=True, group_column=column)
    # A row that gets no label is not right.
    missed = float(np.average(novelty.is_outlier[rows.nodes], weights=rows.weights))
    valid = replace(valid, confidence_gap=report.bias_test.confidence_gap)
    if sampling == "by class":
        sizes = rows.weights @ predictions[rows.nodes]
        weights = report.truth @ (sizes / np.maximum(report.truth.sum(axis=0), 1))
        return replace(valid, sampling=sampling, sample=None, weights=weights, missed=missed)
    # The classes with one label show the share of those with none (Good 1953).
    missed += np.count_nonzero(by_node.counts[_singletons(problem)] == 1) / len(by_node.nodes)
    equal = np.ones(len(report.held)) if labels.grouped_share is None else None
    return replace(valid, weights=equal, missed=missed)


def warn_if_unrepresentative(
    problem: Problem, labels: Labels, novelty: NodeNovelty, validation: Validation
) -> None:
    """Say why the labelled rows do not stand for the others, if the user can do something."""
    if problem.shifted is not None:
        warn(
            f"{problem.dataset.n_rows[problem.shifted].sum():,} rows are shifted against the "
            "labelled ones, so they are labelled as new rows would be, and there is no estimate",
            "label some of them too",
            code="shifted_rows",
        )
    elif novelty.uncovered >= MAX_UNCOVERED and not labels.has_checks:
        warn(
            f"the labels do not cover the rows: at least {novelty.uncovered:.0%} of those are "
            "unlike any labelled one",
            'label the rows of suggest, and a random sample (purpose="check")'
            + (f"; {_DECLARE_GROUPS}" if labels.grouped_share is None else ""),
            code="labels_do_not_cover_rows",
            share=novelty.uncovered,
            has_groups=labels.grouped_share is not None,
        )
    elif validation.has_groups:
        column = validation.group_column
        warn(
            "there is no estimate, because the labelled rows are far more like one another than "
            "like other rows" + ("" if column is None else f" in the column {column!r}"),
            _DECLARE_GROUPS + ("" if column is None else repr(column)),
            code="labels_in_groups",
            column=column,
        )


def _left_out(problem: Problem, reason: str) -> Any:
    """The first column that was left out for this reason, if any was."""
    encoder = problem.dataset.encoder
    reasons = {} if encoder is None else encoder.settings.left_out
    return next((column for column, own in reasons.items() if own == reason), None)


def _totals(
    problem: Problem, labels: Labels, report: CVReport, predictions: Table, held_out: HeldOutRows
) -> Totals | None:
    if report.prior_shift is None:
        return None
    nodes = np.delete(problem.dataset.node_of_row, labels.rows)
    reached, n_classes = nodes[problem.seeds.reached()[nodes] & (nodes >= 0)], len(labels.classes)
    size = min(len(reached), _MAX_SAMPLE, _MAX_SAMPLE_CELLS // n_classes)
    mean = variance = np.zeros(n_classes)
    if size:
        sample = np.sort(np.random.default_rng(problem.random_seed).choice(reached, size, False))
        # The correction by the held-out errors needs predictions that were made as theirs were.
        proba = with_shifted_odds(predictions[sample], -report.prior_shift)
        mean, variance = proba.mean(axis=0), proba.var(axis=0) * (1 / size - 1 / len(reached))
    counts = labels.values.sum(axis=0)
    n_unreached = len(nodes) - len(reached)
    return Totals(counts, mean, variance, len(reached), n_unreached, held_out.predictions)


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
    nodes, groups = by_node.nodes[own], labels.groups[rows]
    if problem.task != "classes" or labels.grouped_share is not None:
        kept = alone.any(axis=1) | (problem.task != "classes")
        return HeldOutRows(alone[kept], truth[kept], nodes[kept], groups[kept])
    # The labels of a row's duplicates vote on it, as they do on an unlabelled row.
    votes = ENSEMBLE_VOTE * alone + np.maximum(by_node.sums[own].toarray() - truth, 0)
    # Duplicates that were all labelled count once, and again for each conflict among them.
    is_together, is_first = _labelled_together(problem, by_node, own)
    votes[is_together & is_first] = alone[is_together & is_first]
    conflicts = (by_node.counts[own] > 1) & (votes.argmax(axis=1) != truth.argmax(axis=1))
    kept = (~is_together | is_first | conflicts) & votes.any(axis=1)
    return HeldOutRows(row_shares(votes[kept]), truth[kept], nodes[kept], groups[kept])


def _singletons(problem: Problem) -> Positions:
    """The positions of the seeds that are the only one of their class."""
    classes = problem.seeds.classes
    needs_example = problem.task == "classes" and problem.weak is None
    return np.flatnonzero((np.bincount(classes)[classes] == 1) & needs_example)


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
    return np.append(report.held, singletons), np.vstack([report.predictions, row_shares(others)])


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

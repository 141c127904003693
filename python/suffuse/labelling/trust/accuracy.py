"""The accuracy that a classifier can be expected to have on the unlabelled rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse._base.statistics import Z_95, mid_ranks
from suffuse._base.stored import Stored
from suffuse.labelling.candidates import N_FOLDS
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.trust.per_class import ClassEstimates, estimate_classes
from suffuse.labelling.trust.precision import CalibrationSet
from suffuse.labelling.trust.sampling import Sampling
from suffuse.labelling.trust.validation import EFFECTIVE_SHARE, Validation

_GROUP_MARGIN = 1.3
# Fewer held-out labels than this cannot show that the features are useless.
_MIN_LABELS_TO_WARN = 10
# An ensemble that avoids this share of the baseline's errors is useful, even on few labels.
_USEFUL_GAIN = 0.3
_USEFUL_AUC, _MAX_RANKED_CLASSES = 0.65, 20


@dataclass(frozen=True, eq=False)
class Assessment(
    Stored, kind="assessment", keys="sampling accuracy interval recall calibration classes"
):
    """The accuracy with its interval, each class's recall, and the data behind `accepted`."""

    sampling: Sampling
    accuracy: float | None
    interval: tuple[float, float] | None
    recall: Matrix
    calibration: CalibrationSet | None
    classes: ClassEstimates


class Estimate(NamedTuple):
    """An accuracy, and the effective number of labels behind it."""

    accuracy: float
    n_labels: float

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, widened because cross-validation is no test set."""
        n = self.n_labels * EFFECTIVE_SHARE
        # The folds had fewer labels than the ensemble, whose errors may be fewer in proportion.
        optimistic = 1 - (1 - self.accuracy) * (1 - 1 / N_FOLDS)
        return max(_wilson(self.accuracy, n, -Z_95), 0), min(_wilson(optimistic, n, Z_95), 1)


def assess(validation: Validation, n_rows: NDArray[np.int64]) -> Assessment:
    """The assessment of a classifier whose nodes stand for `n_rows` rows each."""
    report, sample, estimate, calibration = validation.report, validation.sample, None, None
    if sample is not None:
        correct, n = _correct(sample.predictions, sample.truth), sample.n_effective
        # Groups are averaged to fractional errors, for which the binomial test has no slack left.
        size = sample.design_effect * (_GROUP_MARGIN if sample.design_effect > 1 else 1)
        calibration = CalibrationSet.of(sample.predictions.max(axis=1), 1 - correct, size)
        estimate = Estimate(float(correct.mean()), n) if n else None
    if validation.weights is not None:
        estimate = _estimate_accuracy(validation, validation.weights, n_rows)
    accuracy = interval = None
    if estimate is not None:
        accuracy = estimate.accuracy * max(1 - validation.missed, 0)
        # By chance, the labels may have missed a hard part of the data that the folds can see.
        harder = max(accuracy - validation.confidence_gap, 0)
        low = Estimate(harder, estimate.n_labels).interval()[0]
        high = Estimate(accuracy, estimate.n_labels).interval()[1]
        # The rows of a labelled group may all be right.
        interval = low, high + validation.grouped_share * (1 - high)
    recall, classes = _recall(report.predictions, report.truth), estimate_classes(validation)
    return Assessment(validation.sampling, accuracy, interval, recall, calibration, classes)


def warn_if_at_chance(proba: Matrix, truth: Matrix) -> None:
    """Warn if the held-out labels are predicted no better than by their most common class."""
    correct, baseline = _correct(proba, truth), truth[:, truth.sum(axis=0).argmax()]
    gains, n_errors = correct - baseline, len(correct) - baseline.sum()
    if len(gains) < _MIN_LABELS_TO_WARN or n_errors == 0 or _ranks_classes(proba, truth):
        return
    if gains.sum() <= min(_USEFUL_GAIN * n_errors, 3 * np.linalg.norm(gains)):
        warn(
            f"cross-validated accuracy is no better than chance: {correct.mean():.0%}, where "
            f"guessing the most common class gives {baseline.mean():.0%}",
            "check that the labels line up with the rows, and that similar rows have similar "
            "features",
            code="no_better_than_chance",
        )


def _ranks_classes(proba: Matrix, truth: Matrix) -> bool:
    """Whether the AUC is good beyond doubt, as it can be for a class that is too rare to win."""
    counts = truth.sum(axis=0)
    common = np.argsort(-counts, kind="stable")[:_MAX_RANKED_CLASSES]
    common = common[(counts[common] > 0) & (counts[common] < len(truth))]
    own, others = counts[common], len(truth) - counts[common]
    mean_ranks = (mid_ranks(proba[:, common]) * truth[:, common]).sum(axis=0) / own
    aucs, variances = (mean_ranks - 0.5) * len(truth) / others + 0.5, (1 / own + 1 / others) / 12
    return bool(aucs.mean() > max(_USEFUL_AUC, 0.5 + 3 * np.sqrt(variances.mean())))


def _correct(proba: Matrix, truth: Matrix) -> Matrix:
    """For each row, the share of its labels that the most probable class agrees with."""
    return truth[np.arange(len(truth)), proba.argmax(axis=1)]


def _recall(proba: Matrix, truth: Matrix) -> Matrix:
    found = np.bincount(proba.argmax(axis=1), _correct(proba, truth), truth.shape[1])
    totals = truth.sum(axis=0)
    return np.divide(found, totals, out=np.full(len(totals), np.nan), where=totals > 0)


def _wilson(share: float, n: float, z: float) -> float:
    spread = (max(share * (1 - share), 0) * n + z**2 / 4) ** 0.5
    return float((share * n + z**2 / 2 + z * spread) / (n + z**2))


def _estimate_accuracy(
    validation: Validation, weights: Matrix, n_rows: NDArray[np.int64]
) -> Estimate | None:
    """Mix the accuracy on duplicates of labelled rows with that on all other rows.

    The held-out seeds stand for the other rows, and each of their groups counts once.
    """
    labels = validation.labels
    correct = _correct(validation.report.predictions, validation.report.truth)
    _, group, sizes = np.unique(validation.groups, return_inverse=True, return_counts=True)
    correct, weights = (np.bincount(group, each) / sizes for each in (correct, weights))
    on_others = None
    if total := weights.sum():
        on_others = Estimate(float(correct @ weights / total), total**2 / (weights @ weights))
    n_duplicates = n_rows[labels.nodes] - labels.counts
    votes = labels.sums[np.flatnonzero((labels.counts > 1) & (n_duplicates > 0))].toarray()
    if len(votes) == 0:
        return on_others
    on_duplicates = _leave_one_out(votes)
    if on_others is None:
        return on_duplicates
    share = n_duplicates.sum() / (n_rows.sum() - labels.counts.sum())
    shares = np.array([share, 1 - share])
    accuracies, sizes = np.array([on_duplicates, on_others]).T
    return Estimate(float(shares @ accuracies), float(1 / (shares**2 / sizes).sum()))


def _leave_one_out(votes: Matrix) -> Estimate:
    """Hold out each label, and let the others of its node vote. A tie is half right."""
    ranked = np.sort(np.pad(votes, [(0, 0), (1, 0)]), axis=1)
    most, lead = ranked[:, -1], ranked[:, -1] - ranked[:, -2]
    return Estimate(float(most @ np.clip(lead / 2, 0, 1) / votes.sum()), float(votes.sum()))

"""Each class's share of all rows, with its precision and recall.

The shares come from prediction-powered inference (Angelopoulos et al. 2023): the mean prediction
for the unlabelled rows, corrected by the mean error on the validation labels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result
from suffuse._base.statistics import Z_95
from suffuse._base.stored import Stored
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.trust.validation import EFFECTIVE_SHARE, HeldOutRows, Totals, Validation

# A precision or recall from fewer labels is reported as unknown.
_MIN_LABELS = 5
# A class whose few labels were all predicted may still have errors, so these many are assumed.
_PRIOR_ERRORS = 1.0


@dataclass(frozen=True, eq=False)
class ClassEstimates(Stored, kind="class_estimates", keys="share share_interval precision recall"):
    """The arrays of `PerClass`, as a model stores them."""

    share: Matrix
    share_interval: Matrix
    precision: Matrix
    recall: Matrix

    @classmethod
    def unknown(cls, n_classes: int) -> "ClassEstimates":
        nothing = np.full(n_classes, np.nan)
        return cls(nothing, np.full((n_classes, 2), np.nan), nothing, nothing)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PerClass(Result):
    """Estimates for each class, in the order of `classes`. NaN means that a figure is unknown.

    They need labels that were drawn at random. If the labels are random only within each class,
    there is a recall and a rough share, but no interval or precision.

    Attributes
    ----------
    share : ndarray of shape (n_classes,)
        The class's share of all the fitted rows, corrected for the model's errors.
    share_interval : ndarray of shape (n_classes, 2)
        Its 95% interval.
    precision : ndarray of shape (n_classes,)
        The share of the held-out predictions of the class that were right. It needs five.
    recall : ndarray of shape (n_classes,)
        The share of the class's held-out labels that were predicted. It needs five.
    nodes : ndarray of shape (n_classes,)
        The classes.
    """

    share: Matrix
    share_interval: Matrix
    precision: Matrix
    recall: Matrix
    _key = "class"

    def to_dicts(self) -> list[dict[str, Any]]:
        """The four figures of each class as plain numbers, with None for an unknown one."""
        names = ("share", "share_interval", "precision", "recall")
        return [
            {n: None if np.isnan(x).any() else x.tolist() for n, x in zip(names, own, strict=True)}
            for own in zip(*(getattr(self, name) for name in names), strict=True)
        ]

    def _columns(self) -> dict[str, NDArray[Any]]:
        low, high = self.share_interval.T
        figures = {"precision": self.precision, "recall": self.recall}
        return {"share": self.share, "low": low, "high": high, **figures}

    def _shown_rows(self, n: int) -> NDArray[np.intp]:
        return np.sort(np.argsort(-self.share, kind="stable")[: 4 * n])

    def _summary(self) -> dict[str, object]:
        return {"n_classes": len(self.nodes)}


def estimate_classes(validation: Validation) -> ClassEstimates:
    sample, totals, report = validation.sample, validation.totals, validation.report
    unknown = ClassEstimates.unknown(report.truth.shape[1])
    if totals is None or validation.sampling == "biased":
        return unknown
    n_rows = totals.counts.sum() + totals.n_unlabelled
    if sample is None or len(sample.truth) == 0:
        share = _normalized(totals.counts + totals.n_unlabelled * totals.mean)
        recall = _precision_and_recall(report.predictions, report.truth, 1)[1]
        return ClassEstimates(share, unknown.share_interval, unknown.precision, recall)
    mean, margin = _prediction_powered(sample, totals)
    # Nothing is known of the rows that no label reaches.
    bounds = (mean - margin).clip(0, 1), (mean + margin).clip(0, 1)
    low, high = ((totals.counts + totals.n_unlabelled * each) for each in bounds)
    interval = np.column_stack([low, high + totals.n_unreached]) / (n_rows + totals.n_unreached)
    share = _normalized(totals.counts + totals.n_unlabelled * _normalized(mean.clip(0, 1)))
    interval = np.column_stack([np.fmin(interval[:, 0], share), np.fmax(interval[:, 1], share)])
    figures = _precision_and_recall(sample.predictions, sample.truth, sample.design_effect)
    return ClassEstimates(share, interval, *figures)


def _prediction_powered(sample: HeldOutRows, totals: Totals) -> tuple[Matrix, Matrix]:
    """Each class's share of the unlabelled rows, and its margin of error.

    The predictions are weighted by their slope, so poor ones do no harm (PPI++).
    """
    predicted, truth, n = totals.held_out, sample.truth, len(sample.truth)
    centred = predicted - predicted.mean(axis=0)
    slopes = (((centred * truth).sum(axis=0) + 1) / ((centred**2).sum(axis=0) + 1)).clip(0, 1)
    residuals = truth - slopes * predicted
    deviations = residuals - residuals.mean(axis=0)
    # The residuals of a group are summed first, which gives a cluster-robust variance.
    groups = np.where(sample.groups < 0, -1 - np.arange(n), sample.groups)
    sums = np.zeros_like(deviations)
    np.add.at(sums, np.unique(groups, return_inverse=True)[1], deviations)
    squares = (sums**2).sum(axis=0) + _PRIOR_ERRORS * sample.design_effect**2
    of_errors = squares / n * (1 / (n * EFFECTIVE_SHARE) + 1 / max(totals.n_unlabelled, 1))
    margin = Z_95 * np.sqrt(of_errors + slopes**2 * totals.variance)
    return slopes * totals.mean + residuals.mean(axis=0), margin


def _precision_and_recall(proba: Matrix, truth: Matrix, rows_per_label: float) -> list[Matrix]:
    predicted, n_classes = proba.argmax(axis=1), truth.shape[1]
    right = np.bincount(predicted, truth[np.arange(len(truth)), predicted], n_classes)
    return [
        np.where(total >= _MIN_LABELS * rows_per_label, right / np.maximum(total, 1), np.nan)
        for total in (np.bincount(predicted, minlength=n_classes), truth.sum(axis=0))
    ]


def _normalized(values: Matrix) -> Matrix:
    return values / (values.sum() or 1)

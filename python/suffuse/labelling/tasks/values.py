"""The task of giving each row a number, with a prediction interval."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit, Task
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.ensemble.least_squares import LeastSquaresStacker
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.result import FittedResult, fitted_fields
from suffuse.labelling.trust.sampling import Sampling
from suffuse.targets import Labels

_COVERAGE = 0.9
# Fewer held-out errors than this give no finite interval at that coverage.
_MIN_ERRORS = 9
# No value lies further outside the range of the known ones than this share of that range.
_MAX_OVERSHOOT = 0.25
# With this many labels, the widths follow half of the errors' linear trend.
_HALF_WEIGHT = 50
_MIN_WIDTH_SHARE = 0.3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledValues(FittedResult):
    """A value for every row that a known value reaches, and how far it may be off.

    Attributes
    ----------
    values : ndarray of shape (n,)
        NaN where the row has no answer. A known value is kept.
    interval : ndarray of shape (n, 2)
        Bounds that hold the true value for 90% of the rows. They are infinite with fewer than nine
        known values.
    reached : ndarray of shape (n,)
        Whether the row has a value.
    novelty : ndarray of shape (n,)
        From 0 to 1: how unlike the labelled rows the row is. It is 1 for a row without a value.
    model : ValuesModel
        What was learned, for new rows, with its `expected_r2`.
    blend, columns, graph, labelled, sampling
        As in the result of `label`.
    n_iter, converged
        The most iterations that a solver took, and whether all met their tolerance.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    values: Matrix
    interval: Matrix
    model: "ValuesModel"
    n_iter: int = 0
    converged: bool = True

    def _answer_and_agreement(self, row: int) -> tuple[Any, Matrix]:
        return self.values.item(row), np.ones(len(self.labelled))

    def _columns(self) -> dict[str, NDArray[Any]]:
        low, high = self.interval.T
        return {
            "value": self.values,
            "low": low,
            "high": high,
            "reached": self.reached,
            "novelty": self.novelty,
        }

    def _summary(self) -> dict[str, object]:
        r2 = self.model.expected_r2
        return super()._summary() | {
            "n_unreached": int((~self.reached).sum()),
            "expected_r2": r2 and round(r2, 3),
        }


@dataclass(frozen=True, eq=False, repr=False)
class ValuesModel(
    Model[LabelledValues],
    kind="values_model",
    keys="predictor blend sampling expected_r2 span bounds widths",
):
    """What `label_values` has learned.

    Attributes
    ----------
    sampling : {"random", "biased"}
        Whether the labelled rows look like all rows.
    expected_r2 : float or None
        The share of the held-out values' variance that the ensemble explained. It is None if
        `sampling` is "biased".
    """

    sampling: Sampling
    expected_r2: float | None
    # The values that the targets 0 and 1 stand for, and the bounds of any prediction.
    span: tuple[float, float]
    bounds: tuple[float, float]
    # In the unit of the targets: an interval's half width at 0, at 1, and at the least.
    widths: tuple[float, float, float]

    def decode(self, answers: Answers, nodes: NDArray[Any]) -> LabelledValues:
        low, high = self.span
        targets = np.where(answers.reached, answers.predictions[:, 0], np.nan)
        values = np.clip(low * (1 - targets) + high * targets, *self.bounds)
        first, last, least = self.widths
        half = np.maximum(first + (last - first) * targets.clip(0, 1), least)
        return LabelledValues(
            nodes=nodes,
            values=values,
            interval=values[:, None] + np.outer(half * ((high - low) or 1), [-1, 1]),
            reached=answers.reached,
            novelty=answers.novelty,
            model=self,
            labelled=np.zeros(0, np.intp),
        )


@dataclass(frozen=True)
class ValuesTask(Task):
    """Squared error on values from `low` to `high`, with R^2 as the metric."""

    low: float
    high: float
    stacker = LeastSquaresStacker()

    def encode(self, labels: Labels) -> Labels:
        # Halving first keeps the widest range of floats from overflowing.
        span = (self.high / 2 - self.low / 2) or 1
        return replace(labels, values=(labels.values / 2 - self.low / 2) / span)

    def model(self, fit: Fit) -> ValuesModel:
        sample, report = fit.validation.sample, fit.validation.report
        # Without enough random labels, the errors on all labels are the best guide to the widths.
        has_sample = sample is not None and len(sample.truth) >= _MIN_ERRORS
        held_out = sample if sample and has_sample else report
        predictions, truth = held_out.predictions[:, 0], held_out.truth[:, 0]
        return ValuesModel(
            fit.predictor(),
            fit.ensemble.blend,
            fit.validation.sampling,
            expected_r2=sample and _r2(*sample),
            span=(self.low, self.high),
            bounds=_bounds(self.low, self.high),
            widths=_widths(predictions.clip(0, 1), np.abs(predictions - truth)),
        )

    def decode(
        self, model: Any, answers: Answers, nodes: NDArray[Any], rows: Positions, given: Matrix
    ) -> LabelledValues:
        result = model.decode(answers, nodes)
        values, interval = result.values.copy(), result.interval.copy()
        values[rows], interval[rows] = given[:, 0], given
        return replace(result, values=values, interval=interval, labelled=rows)

    def result(self, fit: Fit, graph: Graph) -> LabelledValues:
        model, labels = self.model(fit), fit.labels
        result = self.decode(model, fit.answers(), graph.nodes, labels.rows, labels.values)
        solved: dict[str, Any] = {"n_iter": fit.n_iter, "converged": fit.converged}
        return replace(result, **solved, **fitted_fields(fit, graph))

    def uncertainty(self, fit: Fit) -> Matrix:
        """How much the members of the ensemble disagree, as in query by committee."""

        def of_block(predictions: Matrix, *views: Any) -> Matrix:
            pairs = zip(fit.ensemble.members, views, strict=True)
            squares = [m.weight * (m.scorer(rows) - predictions)[:, 0] ** 2 for m, rows in pairs]
            return np.sum(squares, axis=0)

        variances = map_blocks(of_block, fit.predictions, *(each.view.table for each in fit.fitted))
        return variances / (variances + variances.mean() + 1e-300)


def _r2(predictions: Matrix, truth: Matrix) -> float | None:
    if len(np.unique(truth)) < 2:
        return None
    return float(1 - ((predictions - truth) ** 2).mean() / truth.var())


def _bounds(low: float, high: float) -> tuple[float, float]:
    """A little beyond the known values, but not across 0 if they all lie on one side of it."""
    slack = _MAX_OVERSHOOT * high - _MAX_OVERSHOOT * low
    least, most = low - slack, high + slack
    return max(least, 0) if low >= 0 else least, min(most, 0) if high <= 0 else most


def _widths(predictions: Matrix, errors: Matrix) -> tuple[float, float, float]:
    """Normalised conformal intervals, where the expected error is linear in the prediction."""
    n = len(errors)
    if n < _MIN_ERRORS:
        return 0.0, 0.0, np.inf
    centred, mean = predictions - predictions.mean(), errors.mean() + 1e-300
    slope = n / (n + _HALF_WEIGHT) * (centred @ errors) / (centred @ centred + 1e-12)
    first, least = mean - slope * predictions.mean(), _MIN_WIDTH_SHARE * mean
    expected = np.maximum(first + slope * predictions, least)
    factor = np.sort(errors / expected)[ceil(_COVERAGE * (n + 1)) - 1]
    return float(factor * first), float(factor * (first + slope)), float(factor * least)

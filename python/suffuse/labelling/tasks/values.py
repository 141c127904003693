"""The task of giving each row a number, with a prediction interval."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit, Task
from suffuse.labelling.candidates import Problem
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.ensemble.least_squares import LeastSquaresStacker
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.result import FittedResult, fitted_fields
from suffuse.labelling.trust.intervals import Spread, Widths, fit_spread, fit_widths, half_widths
from suffuse.labelling.trust.sampling import Sampling
from suffuse.labelling.trust.validation import Validation
from suffuse.targets import Labels

# No value lies further outside the range of the known ones than this share of that range.
_MAX_OVERSHOOT = 0.25
# An interval is widened by twice the change that is expected beyond the labelled features. If that
# change exceeds the range of the known values, the row gets no value.
_EXTRAPOLATION_FACTOR, _MAX_EXTRAPOLATION = 2, 1
# An extreme that this many labels, and this share of them, attain is a limit of the target.
_MIN_AT_LIMIT, _MIN_SHARE_AT_LIMIT = 5, 0.04


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledValues(FittedResult):
    """A value for every row that a known value reaches, and how far it may be off.

    Attributes
    ----------
    values : ndarray of shape (n,)
        NaN where the row has no answer. A known value is kept.
    interval : ndarray of shape (n, 2)
        Bounds that hold the true value for 90% of the rows. They are as wide as the target's range
        with fewer than nine known values, and for a batch that has drifted.
    reached : ndarray of shape (n,)
        Whether the row has a value.
    novelty : ndarray of shape (n,)
        From 0 to 1: how unlike the labelled rows the row is. It is 1 for a row without a value.
    model : ValuesModel
        What was learned, for new rows, with its `expected_r2`.
    blend, columns, graph, importances, labelled, sampling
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

    def _answer_and_agreement(self, row: int, labelled: Positions) -> tuple[Any, Matrix]:
        return self.values.item(row), np.ones(len(labelled))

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
    keys="predictor blend sampling expected_r2 span bounds widths limits abstains",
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
    widths: Widths
    # The range that the target can take.
    limits: tuple[float, float]
    abstains: bool

    def decode(self, answers: Answers, nodes: NDArray[Any]) -> LabelledValues:
        (low, high), targets, reached = self.span, answers.predictions[:, 0], answers.reached
        half, novelty = half_widths(self.widths, targets), answers.novelty
        if answers.spread is not None:
            factors, beyond = answers.spread.T
            is_far = beyond > _MAX_EXTRAPOLATION
            half = np.where(is_far, np.inf, half * factors + _EXTRAPOLATION_FACTOR * beyond)
            reached, novelty = reached & ~(is_far & self.abstains), np.where(is_far, 1, novelty)
        if answers.drift is not None:
            half = np.full(len(half), np.inf)
        values = np.clip(low * (1 - targets) + high * targets, *self.bounds)
        values = np.where(reached, values, np.nan)
        interval = values[:, None] + np.outer(half * ((high - low) or 1), [-1, 1])
        return LabelledValues(
            nodes=nodes,
            values=values,
            interval=interval.clip(*self.limits),
            reached=reached,
            novelty=novelty,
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

    def fit_spread(self, problem: Problem, validation: Validation) -> Spread | None:
        return fit_spread(problem, validation)

    def model(self, fit: Fit) -> ValuesModel:
        sample, (least, most) = fit.validation.sample, _limits(fit.labels.values[:, 0])
        slack = _MAX_OVERSHOOT * self.high - _MAX_OVERSHOOT * self.low
        return ValuesModel(
            fit.predictor(),
            fit.ensemble.blend,
            fit.validation.sampling,
            expected_r2=sample and _r2(sample.predictions, sample.truth),
            span=(self.low, self.high),
            bounds=(max(self.low - slack, least), min(self.high + slack, most)),
            widths=fit_widths(fit.validation),
            limits=(least, most),
            abstains=fit.settings.abstain,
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


def _limits(values: Matrix) -> tuple[float, float]:
    """The range that the target can take, as far as the known values show it.

    It does not cross 0 if they all lie on one side, nor 1 if they look like shares. An extreme at
    which they pile up, as ratings do, is a limit too.
    """
    low, high = float(values.min()), float(values.max())
    least, most = 0 if low >= 0 else -np.inf, 0 if high <= 0 and low < 0 else np.inf
    enough = max(_MIN_AT_LIMIT, _MIN_SHARE_AT_LIMIT * len(values)) if low < high else np.inf
    if low >= 0 and 0.9 <= high <= 1 and len(values) >= 4 * _MIN_AT_LIMIT:
        most = 1
    return (
        low if np.count_nonzero(values == low) >= enough else float(least),
        high if np.count_nonzero(values == high) >= enough else float(most),
    )

"""The main job for a numeric target."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.labelling._means import learn_means
from suffuse.labelling._model import Model
from suffuse.labelling._predictor import Answers
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.targets import read_values

_COVERAGE = 0.9
# No value lies further outside the range of the known ones than this share of it.
_OVERSHOOT = 0.25
# The intervals' widths follow the errors' trend halfway with this many labels.
_HALF_TRUST = 50
_NARROWEST = 0.3


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledValues(Result):
    """A value for every row that a known value reaches, and how far it may be off.

    Attributes
    ----------
    values : ndarray of shape (n,)
        NaN where none reaches. A known value is kept.
    interval : ndarray of shape (n, 2)
        Bounds that hold the true value for 90% of the rows. Infinite with under nine known values.
    reached : ndarray of shape (n,)
        Whether the row has a value.
    model : ValuesModel
        What was learned, for new rows, with its `blend` and `expected_r2`.
    n_iter, converged
        The most iterations that a solver took, and whether all met their tolerance.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    values: Matrix
    interval: Matrix
    reached: NDArray[np.bool_]
    model: "ValuesModel"
    n_iter: int = 0
    converged: bool = True

    def _columns(self) -> dict[str, NDArray[Any]]:
        low, high = self.interval.T
        return {"value": self.values, "low": low, "high": high, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        r2 = self.model.expected_r2
        return super()._summary() | {
            "n_unreached": int((~self.reached).sum()),
            "expected_r2": r2 and round(r2, 3),
        }


@dataclass(frozen=True, eq=False, repr=False)
class ValuesModel(
    Model[LabelledValues],
    kind="model of values",
    keys="predictor blend expected_r2 span bounds widths",
):
    """What `label_values` has learned.

    Attributes
    ----------
    expected_r2 : float or None
        The share of the held-out values' variance that the ensemble explained.
    """

    expected_r2: float | None
    # The values for the ensemble's 0 and 1, and the bounds of any value.
    span: tuple[float, float]
    bounds: tuple[float, float]
    # An interval's half width at the ensemble's 0 and 1, in its unit, and at the least.
    widths: tuple[float, float, float]

    def _result(self, answers: Answers, nodes: NDArray[Any]) -> LabelledValues:
        low, high = self.span
        shares = np.where(answers.reached, answers.scores[:, 0], np.nan)
        values = np.clip(low * (1 - shares) + high * shares, *self.bounds)
        first, last, least = self.widths
        half = np.maximum(first + (last - first) * shares.clip(0, 1), least)
        interval = values[:, None] + np.outer(half * ((high - low) or 1), [-1, 1])
        return LabelledValues(
            nodes=nodes, values=values, interval=interval, reached=answers.reached, model=self
        )


def label_values(
    data: Any,
    y: Any,
    *,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelledValues:
    """Fill in a numeric target from a few known values, as `label` does for classes.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        As in `label`.
    y : str, sequence or mapping
        A column's name, or a number for each row. NaN, None and NA are unknown; -1 is a value.
    features, scale, embed, metric, k, neighbors, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    LabelledValues

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label_values([[0.0], [1.0], [2.0]], [10, None, 30]).values.round(2).tolist()
    [10.0, 20.0, 30.0]
    """
    runtime = Runtime(n_jobs, progress)
    data, y = read_data(
        data, y, features, GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    )
    given = read_values(y, data.nodes, "y")
    if given.ndim != 1 or len(given) == 0:
        raise ValueError(f"y has shape {given.shape}; it must have one number for each row")
    rows = np.flatnonzero(~np.isnan(given))
    low, high = float(given[rows].min()), float(given[rows].max())
    # From 0 to 1. Halves keep the widest range of floats from overflowing.
    targets = (given[rows, None] / 2 - low / 2) / ((high / 2 - low / 2) or 1)
    learned = learn_means("values", data, rows, targets)
    guesses, truth = learned.held_out[:, 0], learned.truth[:, 0]
    model = ValuesModel(
        learned.predictor,
        learned.blend,
        expected_r2=_r2(guesses, truth),
        span=(low, high),
        bounds=_bounds(low, high),
        widths=_widths(guesses.clip(0, 1), np.abs(guesses - truth)),
    )
    result = model._result(learned.answers, data.nodes)
    values, interval = result.values.copy(), result.interval.copy()
    values[rows], interval[rows] = given[rows], given[rows, None]
    return replace(
        result, values=values, interval=interval, n_iter=learned.n_iter, converged=learned.converged
    )


def _r2(guesses: Matrix, truth: Matrix) -> float | None:
    if len(np.unique(truth)) < 2:
        return None
    return float(1 - ((guesses - truth) ** 2).mean() / truth.var())


def _bounds(low: float, high: float) -> tuple[float, float]:
    """A little beyond the known values, but not across 0 if they all lie on one side of it."""
    slack = _OVERSHOOT * high - _OVERSHOOT * low
    least, most = low - slack, high + slack
    return max(least, 0) if low >= 0 else least, min(most, 0) if high <= 0 else most


def _widths(guesses: Matrix, errors: Matrix) -> tuple[float, float, float]:
    """Conformal intervals from out-of-fold errors, wider where a line through those is higher."""
    n = len(errors)
    rank = ceil(_COVERAGE * (n + 1))
    if rank > n:
        return 0.0, 0.0, np.inf
    offsets, mean = guesses - guesses.mean(), errors.mean() + 1e-300
    trust = n / (n + _HALF_TRUST)
    slope = trust * (offsets @ errors) / (offsets @ offsets + 1e-12)
    first, least = mean - slope * guesses.mean(), _NARROWEST * mean
    expected = np.maximum(first + slope * guesses, least)
    factor = np.sort(errors / expected)[rank - 1]
    return float(factor * first), float(factor * (first + slope)), float(factor * least)

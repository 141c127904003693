"""Which answers can be taken unchecked, by Learn then Test (Angelopoulos et al. 2021).

Held-out random labels are ranked by confidence. Ever longer prefixes are tested against the
binomial distribution, until one fails. The order is fixed, so multiple testing needs no correction.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse._base.stored import Stored
from suffuse.labelling.data.backend import Matrix

# The chance that the promise is broken.
_RISK = 0.1
_MAX_LABELS = 100_000
_ADVICE = 'label the rows of suggest(purpose="check")'


@dataclass(frozen=True, eq=False)
class CalibrationSet(Stored, kind="calibration_set", keys="confidences errors"):
    """The held-out confidence and error of each random label, the most confident first."""

    confidences: Matrix
    errors: Matrix

    @classmethod
    def of(cls, confidences: Matrix, errors: Matrix, design_effect: float = 1) -> "CalibrationSet":
        """If the labels come in groups, each `design_effect` of them are averaged to one."""
        # The labels may be sorted by class, so ties are broken at random.
        shuffled = np.random.default_rng(0).permutation(len(errors))
        order = shuffled[np.argsort(-confidences[shuffled], kind="stable")]
        n_averages = int(len(order) / design_effect + 1e-9)
        ends = np.linspace(0, len(order), n_averages + 1).round().astype(np.intp)
        sums = np.diff(np.append(0, np.cumsum(errors[order]))[ends])
        return cls(confidences[order][ends[1:] - 1], sums / np.diff(ends))

    def threshold(self, precision: float) -> float:
        """The lowest confidence that is shown to keep `precision`, or else infinity."""
        sizes = _sample_sizes(precision, len(self.errors))
        if len(sizes) == 0:
            return np.inf
        # A threshold cannot separate equal confidences, so no prefix may.
        ascending = -self.confidences
        ends = np.searchsorted(ascending, ascending[sizes - 1], "right")
        allowed = np.searchsorted(sizes, ends, "right") - 1
        # Testing starts at the prefix that is likeliest to pass, judged by the confidences alone.
        expected = np.cumsum(1 - self.confidences)[ends - 1]
        first = int(np.argmax((allowed + 0.5 - expected) / np.sqrt(expected + 1)))
        errors = np.cumsum(self.errors) - 1e-9
        passed = errors[ends - 1] <= allowed
        last = first + int(np.append(passed[first:], False).argmin()) - 1
        if last < first:
            return np.inf
        # The right answers that follow the last prefix belong to it.
        size = np.count_nonzero(errors <= allowed[last])
        if size == len(errors):
            return 0.0
        return float(self.confidences[np.searchsorted(ascending, ascending[size]) - 1])

    def labels_needed(self, precision: float) -> int | None:
        """About how many more random labels would show `precision`; None if more will not help."""
        n, half = len(self.errors), self.errors[: (len(self.errors) + 1) // 2]
        # The more confident half has to pass. Its prior error rate is a third of that allowed.
        rate = (half.sum() + 10 * (1 - precision) / 3) / (len(half) + 10)
        if rate >= 1 - precision:
            return None
        sizes = _sample_sizes(precision, _MAX_LABELS)
        enough = sizes[np.arange(len(sizes)) >= rate * sizes]
        # After fewer than a third more, `label(result, y)` might reuse this set.
        return max(2 * int(enough[0]) - n, n // 3, 10) if len(enough) else None


def accepted(
    calibration: CalibrationSet | None,
    confidence: Matrix,
    eligible: NDArray[np.bool_],
    precision: float,
) -> NDArray[np.bool_]:
    """The `eligible` rows that keep `precision`. If there are none, a warning says what to do."""
    threshold = np.inf if calibration is None else calibration.threshold(precision)
    if threshold == np.inf:
        shortfall = find_shortfall(calibration, precision)
        cause, remedy = _in_words(shortfall)
        problem = f"no row is accepted at a precision of {precision:g}: {cause}"
        warn(problem, remedy, code="nothing_accepted", **shortfall._asdict())
    return eligible & (confidence >= threshold)


class Shortfall(NamedTuple):
    """Why a precision cannot be shown. `n_more` random labels would show it; 0 if none would."""

    reason: Literal["precision_too_high", "not_random", "too_many_errors", "too_few_labels"]
    n_random: int
    n_more: int


def find_shortfall(calibration: CalibrationSet | None, precision: float) -> Shortfall:
    """What is missing, given that `calibration` does not show `precision`."""
    empty = CalibrationSet(np.zeros(0), np.zeros(0))
    n_random = len((calibration or empty).errors)
    if empty.labels_needed(precision) is None:
        return Shortfall("precision_too_high", n_random, 0)
    if (n_more := (calibration or empty).labels_needed(precision)) is None:
        return Shortfall("too_many_errors", n_random, 0)
    return Shortfall("not_random" if calibration is None else "too_few_labels", n_random, n_more)


def _in_words(shortfall: Shortfall) -> tuple[str, str]:
    reason, n_random, n_more = shortfall
    if reason == "precision_too_high":
        return f"it would take over {_MAX_LABELS:,} random labels to show", "ask for less"
    if reason == "not_random":
        return "the labels do not look like a random sample", f"{_ADVICE}, about {n_more} of them"
    if reason == "too_many_errors":
        return (
            "even the most confident answers are wrong too often",
            "ask for less, or give more labels",
        )
    return (
        "the random labels are too few to show it",
        f"{_ADVICE}, about {n_more:,} more "
        f"(if you give checks, only those count: {n_random + n_more:,} in all)",
    )


@lru_cache(maxsize=16)
def _sample_sizes(precision: float, most: int) -> NDArray[np.intp]:
    """For 0, 1, 2... errors, the fewest labels among which they show `precision`."""
    from scipy.special import bdtrin

    sizes = np.ceil(bdtrin(np.arange(int(most * (1 - precision)) + 1), _RISK, 1 - precision))
    return sizes[sizes <= most].astype(np.intp)

"""Which answers can be taken unchecked, by Learn then Test (Angelopoulos et al. 2021).

Held-out random labels are ranked by confidence. Ever longer leading runs of them are tested against
the binomial distribution, until one fails. As the order is fixed, no test pays for the others.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse._base.stored import Stored
from suffuse.labelling.data.backend import Matrix

# The chance that the promise is broken.
_RISK = 0.1
_MOST_LABELS = 100_000
_ADVICE = 'label the rows of suggest(purpose="check")'


@dataclass(frozen=True, eq=False)
class Record(Stored, kind="record", keys="confidences errors"):
    """For labels that were drawn at random: each one's confidence and error, held out."""

    confidences: Matrix
    errors: Matrix

    @classmethod
    def of(cls, confidences: Matrix, errors: Matrix) -> "Record":
        # Labels come by class, and ties must not.
        shuffled = np.random.default_rng(0).permutation(len(errors))
        order = shuffled[np.argsort(-confidences[shuffled], kind="stable")]
        return cls(confidences[order], errors[order])

    def threshold(self, precision: float) -> float:
        """The least confidence that keeps `precision`; infinite if none can be shown to."""
        sizes = _sizes(precision, len(self.errors))
        if len(sizes) == 0:
            return np.inf
        # A threshold cannot part equal confidences, so no run may.
        rising = -self.confidences
        runs = np.searchsorted(rising, rising[sizes - 1], "right")
        allowed = np.searchsorted(sizes, runs, "right") - 1
        # The first test is the likeliest to pass, by the confidences alone.
        foretold = np.cumsum(1 - self.confidences)[runs - 1]
        first = int(np.argmax((allowed + 0.5 - foretold) / np.sqrt(foretold + 1)))
        errors = np.cumsum(self.errors) - 1e-9
        passed = errors[runs - 1] <= allowed
        last = first + int(np.append(passed[first:], False).argmin()) - 1
        if last < first:
            return np.inf
        # The right answers that follow the last run belong to it.
        size = np.count_nonzero(errors <= allowed[last])
        if size == len(errors):
            return 0.0
        return float(self.confidences[np.searchsorted(rising, rising[size]) - 1])

    def labels_needed(self, precision: float) -> int | None:
        """About how many more random labels would show `precision`; None if more will not help."""
        n, half = len(self.errors), self.errors[: (len(self.errors) + 1) // 2]
        # The surer half is to pass, with its errors so far and a prior of a third of those allowed.
        rate = (half.sum() + 10 * (1 - precision) / 3) / (len(half) + 10)
        if rate >= 1 - precision:
            return None
        sizes = _sizes(precision, _MOST_LABELS)
        enough = sizes[np.arange(len(sizes)) >= rate * sizes]
        # After fewer than a third more, `label(result, y)` might keep this record.
        return max(2 * int(enough[0]) - n, n // 3, 10) if len(enough) else None


def accepted(
    record: Record | None, confidence: Matrix, free: NDArray[np.bool_], precision: float
) -> NDArray[np.bool_]:
    """The `free` rows that keep `precision`. If there are none, a warning says what to do."""
    threshold = np.inf if record is None else record.threshold(precision)
    if threshold == np.inf:
        warn(
            f"no row is accepted at a precision of {precision:g}: {_remedy(record, precision)}",
            code="nothing_accepted",
        )
    return free & (confidence >= threshold)


def _remedy(record: Record | None, precision: float) -> str:
    nothing = Record(np.zeros(0), np.zeros(0))
    needed = (record or nothing).labels_needed(precision)
    if nothing.labels_needed(precision) is None:
        return f"it would take over {_MOST_LABELS:,} random labels to show; ask for less"
    if record is None:
        return f"the labels do not look like a random sample; {_ADVICE}, about {needed} of them"
    if needed is None:
        return "even the surer answers are wrong too often; ask for less, or teach it more labels"
    in_all = len(record.errors) + needed
    return (
        f"the random labels are too few to show it; {_ADVICE}, about {needed:,} more "
        f"(if you give checks, only those count: {in_all:,} in all)"
    )


def _sizes(precision: float, most: int) -> NDArray[np.intp]:
    """For 0, 1, 2... errors, the fewest labels among which they show `precision`."""
    from scipy.special import bdtrin

    sizes = np.ceil(bdtrin(np.arange(int(most * (1 - precision)) + 1), _RISK, 1 - precision))
    return sizes[sizes <= most].astype(np.intp)

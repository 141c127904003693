"""--min-confidence and --precision: which answers are written, and what the summary says."""

from dataclasses import dataclass
from math import inf
from typing import Any

from suffuse._base.errors import SuffuseWarning
from suffuse._base.wording import count
from suffuse.cli.remedies import DRAW_CHECKS
from suffuse.cli.summary import Summary
from suffuse.labelling import (
    CalibrationSet,
    find_shortfall,
)


@dataclass(frozen=True)
class Cutoff:
    """Which answers are written, according to --min-confidence or --precision."""

    min_confidence: float | None = None
    precision: float | None = None
    calibration: CalibrationSet | None = None
    # It is 0 if that is not known.
    n_checks: int = 0
    has_drift: bool = False
    has_only_weak_labels: bool = False

    @property
    def threshold(self) -> float:
        """The lowest confidence that is written."""
        if self.precision is None:
            return self.min_confidence or 0
        return inf if self.calibration is None else self.calibration.threshold(self.precision)

    def passes(self, confidence: Any) -> Any:
        """A mask of the array or series `confidence`."""
        # --min-confidence must agree with the rounded numbers that are written.
        return (confidence if self.precision else confidence.round(4)) >= self.threshold

    def describe(self, n_passed: int, n_left: int, unit: str, summary: Summary) -> None:
        """Say how many answers were left out."""
        if self.min_confidence is not None:
            below = f"below {self.min_confidence:g}"
            summary.add("Doubtful", f"{count(n_left, unit)} {below}, left empty")
        if self.precision is None:
            return
        summary.record(precision=self.precision, n_accepted=n_passed)
        share, rows = f"{100 * self.precision:g}%", count(n_passed + n_left, unit)
        if self.has_drift:
            summary.add("Accepted", f"none of {rows}, as they differ from the fitted ones")
        elif self.threshold == inf:
            summary.add("Accepted", f"none of {rows}, so all are left empty")
            reason, remedy = self._shortfall(self.precision, unit, summary)
            problem = f"no {unit} is accepted at {share}: {reason}"
            summary.warn(SuffuseWarning(problem, remedy, code="nothing_accepted"))
        elif n_passed == 0:
            needed = f"a confidence of {self.threshold:.4g}"
            summary.add("Accepted", f"none of {rows}, as {share} takes {needed}")
        else:
            promise = f"with 90% confidence, at least {share} of them are right"
            rest = "; the others are left empty" if n_left else ""
            summary.add("Accepted", f"{n_passed:,} of {rows}: {promise}{rest}")

    def _shortfall(self, precision: float, unit: str, summary: Summary) -> tuple[str, str]:
        """Why `precision` cannot be shown, and the remedy."""
        reason, n_random, n_more = find_shortfall(self.calibration, precision)
        if reason == "precision_too_high":
            return "it would take too many labels to show", "lower --precision"
        if reason == "too_many_errors":
            remedy = "lower --precision, or label the rows of `suffuse suggest`"
            return "even the most confident answers are wrong too often", remedy
        # Once there are checks, the other labels no longer count.
        needed = n_more if self.n_checks else n_random + n_more
        summary.record(n_checks_needed=needed)
        if self.has_only_weak_labels:
            return "no label is trusted", f"label about {needed:,} {unit}s of {DRAW_CHECKS}"
        if reason == "not_random":
            remedy = f"label about {needed:,} {unit}s of {DRAW_CHECKS}"
            return "the labels are no random sample", remedy
        if self.n_checks:
            remedy = f"label about {needed:,} more of {DRAW_CHECKS}"
            return f"{count(self.n_checks, 'check')} cannot show it", remedy
        return f"{count(n_random, 'random label')} cannot show it", (
            f"that takes about {n_more:,} more, or {needed:,} checks in all, which are the "
            f"labelled rows of {DRAW_CHECKS}"
        )

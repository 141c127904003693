"""Which answers are written: those that --min-confidence or --precision lets through."""

import argparse
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from suffuse._base.wording import count
from suffuse.cli.summary import DRAW_CHECKS, Summary
from suffuse.labelling import CalibrationSet


@dataclass(frozen=True)
class Cutoff:
    """Lets every answer through, or those with a confidence of at least `least`."""

    least: float | None = None

    def passes(self, confidence: Any) -> Any:
        """A mask of the array or series `confidence`."""
        # Rounded first, so that it agrees with the numbers that are written.
        return confidence.round(4) >= (self.least or 0)

    def describe(self, n_passed: int, n_left: int, unit: str, summary: Summary) -> None:
        """Say how many answers were left out."""
        if self.least is not None:
            summary.add("Doubtful", f"{count(n_left, unit)} below {self.least:g}, left empty")


@dataclass(frozen=True, kw_only=True)
class Promise(Cutoff):
    """Lets through what `Prediction.accepted` does. `n_checks` is 0 if that is not known."""

    precision: float
    record: CalibrationSet | None
    n_checks: int

    def passes(self, confidence: Any) -> Any:
        return confidence >= self.least

    def describe(self, n_passed: int, n_left: int, unit: str, summary: Summary) -> None:
        summary.record(precision=self.precision, n_accepted=n_passed)
        share, rows = f"{100 * self.precision:g}%", count(n_passed + n_left, unit)
        if self.least == inf:
            summary.add("Accepted", f"none of {rows}, so all are left empty")
            summary.warn(f"no {unit} is accepted at {share}: {self._remedy(unit, summary)}")
        elif n_passed == 0:
            summary.add(
                "Accepted", f"none of {rows}, as {share} takes a confidence of {self.least:.4g}"
            )
        else:
            promise = f"with 90% confidence, at least {share} of them are right"
            rest = "; the others are left empty" if n_left else ""
            summary.add("Accepted", f"{n_passed:,} of {rows}: {promise}{rest}")

    def _remedy(self, unit: str, summary: Summary) -> str:
        nothing = CalibrationSet(np.zeros(0), np.zeros(0))
        if nothing.labels_needed(self.precision) is None:
            return "it would take too many labels to show; lower --precision"
        record = self.record or nothing
        n, more = len(record.errors), record.labels_needed(self.precision)
        if more is None:
            return (
                "even the surer answers are wrong too often; "
                "lower --precision, or label the rows of `suffuse suggest`"
            )
        # Once there are checks, the other labels no longer count.
        needed = more if self.n_checks else n + more
        summary.record(n_checks_needed=needed)
        if self.record is None:
            return (
                f"the labels are no random sample; label about {needed:,} {unit}s of {DRAW_CHECKS}"
            )
        if self.n_checks:
            checks = count(self.n_checks, "check")
            return f"{checks} cannot show it; label about {needed:,} more of {DRAW_CHECKS}"
        return (
            f"{count(n, 'random label')} cannot show it; that takes about {more:,} more, "
            f"or {needed:,} checks in all, which are the labelled rows of {DRAW_CHECKS}"
        )


def cutoff_of(
    args: argparse.Namespace, record: CalibrationSet | None = None, n_checks: int = 0
) -> Cutoff:
    """What the options ask for. `record` is that of the model's random labels, if it has any."""
    if args.precision is None:
        return Cutoff(args.min_confidence)
    least = inf if record is None else record.threshold(args.precision)
    return Promise(least, precision=args.precision, record=record, n_checks=n_checks)

"""Keeps count of the rows that `label` and `predict` answer for, and tells the summary."""

from dataclasses import dataclass

import numpy as np

from suffuse._base.wording import count
from suffuse.cli.cutoff import Cutoff
from suffuse.cli.summary import Summary


@dataclass
class Tally:
    """How many rows got an answer, were too doubtful for one, or were not reached."""

    cutoff: Cutoff
    n_rows: int = 0
    n_predicted: int = 0
    n_doubtful: int = 0
    n_unreached: int = 0
    first_unreached: int = 0
    total_confidence: float = 0.0

    def add(
        self, reached: np.ndarray, given: np.ndarray, confidence: np.ndarray | None = None
    ) -> np.ndarray:
        """Count the next rows, but not those `given` a label. Gives those that show an answer."""
        guessed = new = reached & ~given
        if confidence is not None:
            new = guessed & self.cutoff.passes(confidence)
            self.total_confidence += confidence[new].sum()
        if not (reached.all() or self.n_unreached):
            self.first_unreached = self.n_rows + int(reached.argmin())
        self.n_rows += len(reached)
        self.n_predicted += int(new.sum())
        self.n_doubtful += int((guessed & ~new).sum())
        self.n_unreached += int((~reached).sum())
        return np.logical_or(new, reached & given)

    def describe(self, summary: Summary, unit: str, adjective: str) -> None:
        """Say how many rows or nodes got a label, and how many were too doubtful."""
        n, total = self.n_predicted, self.total_confidence
        summary.record(n_predicted=n, n_doubtful=self.n_doubtful, n_unreached=self.n_unreached)
        sureness = f", mean confidence {total / n:.2f}" if total else ""
        summary.add("Labelled", count(n, f"{adjective} {unit}") + sureness)
        self.cutoff.describe(n, self.n_doubtful, unit, summary)

    def warn_of_unreached(self, summary: Summary, unit: str, first: str, advice: str) -> None:
        """Point out the rows or nodes that no label reached, if there are any."""
        if self.n_unreached:
            summary.warn(
                f"no label reached {count(self.n_unreached, unit)} (the first is {first}), "
                f"left empty; {advice}"
            )

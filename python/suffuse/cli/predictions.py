"""The columns that `label` and `predict` write, and what the summary says of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from suffuse._wording import count
from suffuse.cli.summary import Summary
from suffuse.propagate import Labelling


@dataclass
class Predictions:
    """Turns results, whose labels are positions in `classes`, into columns, and keeps count."""

    classes: pa.Array
    min_confidence: float | None
    n_rows: int = 0
    n_predicted: int = 0
    n_doubtful: int = 0
    n_unreached: int = 0
    first_unreached: int = 0
    total_confidence: float = 0.0

    def columns(self, result: Labelling, given: np.ndarray | bool = False) -> dict[str, pa.Array]:
        """The columns for the next rows. Those whose labels were `given` are not counted."""
        # Rounded first, so that --min-confidence agrees with the numbers that are written.
        confidence, unreached = result.confidence.round(4), ~result.reached
        guessed = ~(unreached | given)
        doubtful = guessed & (confidence < (self.min_confidence or 0))
        new = guessed & ~doubtful

        if unreached.any() and not self.n_unreached:
            self.first_unreached = self.n_rows + int(unreached.argmax())
        self.n_rows += len(confidence)
        self.n_predicted += int(new.sum())
        self.n_doubtful += int(doubtful.sum())
        self.n_unreached += int(unreached.sum())
        self.total_confidence += confidence[new].sum()
        return {
            "predicted": self.classes.take(pa.array(result.labels, mask=unreached | doubtful)),
            "confidence": pa.array(confidence, mask=unreached),
        }

    def describe(self, summary: Summary, unit: str, adjective: str) -> None:
        """Say how many rows or nodes got a label, and how many were too doubtful."""
        n = self.n_predicted
        summary.record(n_predicted=n, n_doubtful=self.n_doubtful, n_unreached=self.n_unreached)
        sureness = f", mean confidence {self.total_confidence / n:.2f}" if n else ""
        summary.add("Labelled", count(n, f"{adjective} {unit}") + sureness)
        if self.min_confidence is not None:
            left = count(self.n_doubtful, unit)
            summary.add("Doubtful", f"{left} below {self.min_confidence:g}, left empty")

    def warn_of_unreached(self, summary: Summary, unit: str, first: str, advice: str) -> None:
        """Point out the rows or nodes that no label reached, if there are any."""
        if self.n_unreached:
            summary.warn(
                f"no label reached {count(self.n_unreached, unit)} (the first is {first}), "
                f"left empty; {advice}"
            )

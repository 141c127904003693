"""The accuracy that the ensemble can be expected to have."""

from typing import NamedTuple

import numpy as np

from suffuse._checks import warn
from suffuse.labelling._backend import Matrix

_Z_95 = 1.96
# Fewer held-out labels than this cannot show that the data is useless.
_FEWEST_TO_JUDGE = 10
# An ensemble that mends this share of the guesser's errors is of use, even if few labels show it.
_USEFUL = 0.3


class Estimate(NamedTuple):
    """For each held-out label: whether the ensemble, and a guesser, got it right."""

    hits: Matrix
    guesser_hits: Matrix

    @classmethod
    def of(cls, proba: Matrix, truth: Matrix) -> "Estimate":
        best = truth == truth.max(axis=1, keepdims=True)
        hits = best[np.arange(len(best)), proba.argmax(axis=1)]
        return cls(1.0 * hits, 1.0 * best[:, best.sum(axis=0).argmax()])

    def expected_accuracy(self) -> float | None:
        return float(self.hits.mean()) if len(self.hits) else None

    def accuracy_interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval."""
        if not (n := len(self.hits)):
            return None
        right = float(self.hits.sum())
        centre, total = right + _Z_95**2 / 2, n + _Z_95**2
        half = _Z_95 * (right * (n - right) / n + _Z_95**2 / 4) ** 0.5
        return max((centre - half) / total, 0), min((centre + half) / total, 1)

    def warn_if_useless(self) -> None:
        gains = self.hits - self.guesser_hits
        errors = len(gains) - self.guesser_hits.sum()
        if len(gains) < _FEWEST_TO_JUDGE or errors == 0:
            return
        if gains.sum() <= min(_USEFUL * errors, 3 * np.linalg.norm(gains)):
            right, guessed = self.hits.mean(), self.guesser_hits.mean()
            warn(
                f"the graph does not carry the labels: cross-validation gets {right:.0%} right, "
                "which within chance is no better than guessing the commonest class "
                f"({guessed:.0%}); check that y lines up with the rows, and that like rows are "
                "near each other"
            )

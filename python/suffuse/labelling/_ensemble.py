"""From labels to a blend of candidates, and to the accuracy that it can be expected to have."""

from typing import NamedTuple

import numpy as np

from suffuse._checks import warn
from suffuse.labelling._candidates import Candidate
from suffuse.labelling._class_shares import chance_of_random_draw, log_label_shares
from suffuse.labelling._cross_validation import Evidence, OutOfFold, enough_rows
from suffuse.labelling._linear import Matrix
from suffuse.labelling._seeds import Seeds
from suffuse.labelling._stacking import Stack, fit_stack

_Z_95 = 1.96
# Fewer held-out labels than this cannot show that the data is useless.
_FEWEST_TO_JUDGE = 10
# A blend that mends this share of the guesser's errors is of use, even if few labels show it.
_USEFUL = 0.3


class Ensemble(NamedTuple):
    """The blend, and what cross-validation saw. Without held-out labels, only priors speak."""

    candidates: tuple[Candidate, ...]
    stack: Stack
    gaps: Matrix | None = None
    randomness: float = 0.0
    # For each held-out label that others reach: whether the blend, and a guesser, got it right.
    hits: Matrix = np.zeros(0)
    guesser_hits: Matrix = np.zeros(0)

    def blend(self) -> dict[str, float]:
        """The share of each chosen candidate, the largest first."""
        weights = self.stack.weights
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return {self.candidates[i].name: float(weights[i] / weights.sum()) for i in order}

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


def fit_ensemble(seeds: Seeds, folded: OutOfFold | None) -> Ensemble:
    """Weigh the candidates by their folded."""
    candidates, base = seeds.candidates, log_label_shares(seeds.counts)
    n_nodes = len(seeds.components)
    if folded is None:
        nothing = np.zeros((len(candidates), 0, len(base)), np.float32)
        opinions = Evidence(nothing, nothing[0].astype(bool))
        return Ensemble(
            candidates, fit_stack(candidates, opinions, nothing[0] + base, base, n_nodes)
        )
    reached = np.flatnonzero(folded.on_held.allowed.any(axis=1))
    reached = reached[:: max(1, len(reached) // enough_rows(len(base)))]
    opinions, truth = folded.on_held.of(reached), seeds.shares[folded.held[reached]].toarray()
    stack = fit_stack(candidates, opinions, truth, base, n_nodes)
    proba = stack.proba(opinions, base)
    randomness = chance_of_random_draw(seeds.counts, proba, stack.proba(folded.on_unlabelled, base))
    best = truth == truth.max(axis=1, keepdims=True)
    hits = best[np.arange(len(best)), proba.argmax(axis=1)]
    return Ensemble(
        candidates, stack, folded.gaps, randomness, 1.0 * hits, 1.0 * best[:, best.sum(0).argmax()]
    )

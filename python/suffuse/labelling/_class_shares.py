"""How common each class is among the unlabelled rows.

The labels tell, if they were drawn at random. If someone chose them, or labelled one class more
than the others, only the unlabelled rows can. The answer mixes both by a test of which is the case.
"""

from typing import NamedTuple

import numpy as np

from suffuse.labelling.data.backend import Matrix

# More steps would let classes that the blend confuses swallow each other.
_STEPS = 3
# A class's own count is half trusted at this many labels.
_HALF_TRUST = 5
# The labels stop passing for a random sample at this many standard deviations.
_SURPRISE = 4.0
_HARD = 2.5


class Draw(NamedTuple):
    """How the held-out labels compare with unlabelled rows."""

    n_held: int
    # Near 1 if their classes are as common as in a random sample.
    randomness: float
    hardness: float

    @classmethod
    def of(cls, counts: Matrix, on_held: Matrix, truth: Matrix, on_unlabelled: Matrix) -> "Draw":
        randomness = _chance_of_random_draw(counts, on_held, on_unlabelled)
        # If one class has most of the rows, only its labels show that they lie at its edge.
        commonest = on_unlabelled.sum(axis=0).argmax()
        own = (on_held.argmax(axis=1) == commonest) & (truth.argmax(axis=1) == commonest)
        of_all, of_own = _hardness(on_held, on_unlabelled), _hardness(on_held[own], on_unlabelled)
        return cls(len(on_held), randomness, max(of_all, of_own) if of_own > 0 else of_all)


def log_label_shares(counts: Matrix) -> Matrix:
    """The log odds of the classes among the labels, smoothed."""
    return np.log((counts + 1) / (counts + 1).sum())


def _chance_of_random_draw(counts: Matrix, on_held: Matrix, on_unlabelled: Matrix) -> float:
    """Near 1 if the blend's probabilities look alike on held-out and on unlabelled rows."""
    n_free = len(counts) - 1
    if np.ptp(counts) == 0 or len(on_held) == 0 or len(on_unlabelled) == 0:
        return 0.0
    variances = np.concatenate([on_held, on_unlabelled]).var(axis=0) + 1e-6
    variances *= 1 / len(on_held) + 5 / len(on_unlabelled)  # The folds repeat the sample.
    differences = on_held.mean(axis=0) - on_unlabelled.mean(axis=0)
    chi_square = (differences**2 / variances).sum() * n_free / len(counts)
    deviations = (chi_square - n_free) / np.sqrt(2 * n_free)
    return float(1 - np.tanh((deviations - _SURPRISE) / 2)) / 2


def _hardness(on_held: Matrix, on_unlabelled: Matrix) -> float:
    """By how many standard deviations held-out rows are less sure than others of their class.

    It is high if the labels were asked for where the classes meet, and low if they are typical.
    """
    keys, others = (p.argmax(axis=1) + p.max(axis=1) / 2 for p in (on_held, on_unlabelled))
    others.sort()
    first, last = (np.searchsorted(others, keys // 1 + end) for end in (0, 1))
    places = (np.searchsorted(others, keys) + np.searchsorted(others, keys, "right")) / 2
    ranks = (places - first + 0.5) / (last - first + 1)
    # The folds repeat the unlabelled sample.
    variance = (1 / max(len(keys), 1) + 5 / max(len(others), 1)) / 12
    return float((0.5 - ranks).sum() / max(len(keys), 1) / variance**0.5)


def estimate_offsets(even: Matrix, counts: Matrix, draw: Draw, uncalibrated: float) -> Matrix:
    """Log odds for the classes, from probabilities of unlabelled rows that assume `even` odds.

    The labels' own odds need correcting only for the `uncalibrated` share of the ensemble.
    """
    n_held, randomness, hard = draw
    if len(even) == 0:
        return randomness * log_label_shares(counts)
    trust = n_held / (n_held + _HALF_TRUST * len(counts))
    base = log_label_shares(counts)
    as_labelled = base + uncalibrated**2 * (_as_labelled(even, counts) - base)
    odds = randomness * as_labelled + (1 - randomness) * trust * _as_seen(even)
    # Rows that were chosen for their place, not their class, leave the odds there as they are.
    return odds + (1 + np.tanh(hard - _HARD)) / 2 * (base - odds)


def _as_seen(even: Matrix) -> Matrix:
    """The EM of Saerens, Latinne and Decaestecker (2002)."""
    shares = np.ones(even.shape[1])
    for _ in range(_STEPS):
        shares = _mean_proba(even, shares)
    return np.log(shares)


def _as_labelled(even: Matrix, counts: Matrix) -> Matrix:
    """The labels' odds, corrected until the unlabelled rows have the same shares."""
    base = log_label_shares(counts)
    odds = np.exp(base)
    for _ in range(5 * _STEPS):
        odds *= np.exp(base) / _mean_proba(even, odds)
    correction = np.log(odds) - base
    correction -= np.exp(base) @ correction
    return base + np.clip(correction, -3, 3) * counts / (counts + _HALF_TRUST)


def _mean_proba(even: Matrix, odds: Matrix) -> Matrix:
    return ((1 / (even @ odds)) @ even * odds + 1 / len(odds)) / (len(even) + 1)

"""Estimates the class prior of the unlabelled rows.

If the labels were drawn at random, their own class shares are the prior. If they were chosen, or
one class was labelled more than the others, only the unlabelled rows can show it. The estimate
mixes the two by a test for sampling bias.
"""

from typing import NamedTuple

import numpy as np

from suffuse.labelling.data.backend import Matrix

# With more EM steps, one class would absorb another that the ensemble confuses with it.
_EM_STEPS = 3
# At this many labels, the evidence about a class has half of its full weight.
_HALF_WEIGHT = 5
# In standard deviations: where the class shares, and the difficulty, stop looking random.
_MAX_SHARE_DEVIATION, _MAX_DIFFICULTY = 4.0, 2.5


class SamplingBiasTest(NamedTuple):
    """How the predictions for held-out labels compare with those for unlabelled rows."""

    n_held: int
    # This is near 1 if the classes are as common among the labels as in a random sample.
    randomness: float = 1.0
    # By how many standard deviations the labels are predicted less confidently. It is high if they
    # were chosen near the decision boundaries, and low if they were chosen for being typical.
    difficulty: float = 0.0
    # The mean confidence for the labels minus that for the unlabelled rows, if that is positive.
    confidence_gap: float = 0.0

    @classmethod
    def run(
        cls,
        counts: Matrix,
        on_held: Matrix,
        truth: Matrix,
        on_unlabelled: Matrix,
        design_effect: float,
    ) -> "SamplingBiasTest":
        # If one class has most of the rows, only its labels show that they lie at its boundary.
        majority = on_unlabelled.sum(axis=0).argmax()
        own = (on_held.argmax(axis=1) == majority) & (truth.argmax(axis=1) == majority)
        of_all, of_own = (_difficulty(part, on_unlabelled) for part in (on_held, on_held[own]))
        difficulty = max(of_all, of_own) if of_own > 0 else of_all
        randomness = _randomness(counts, on_held, on_unlabelled, design_effect)
        confidences = [each.max(axis=1)[each.any(axis=1)] for each in (on_held, on_unlabelled)]
        gap = confidences[0].mean() - confidences[1].mean() if all(map(len, confidences)) else 0
        return cls(len(on_held), randomness, difficulty / design_effect**0.5, float(max(gap, 0)))


def log_label_shares(counts: Matrix) -> Matrix:
    """The log of each class's share of the labels, with Laplace smoothing."""
    return np.log((counts + 1) / (counts + 1).sum())


def estimate_log_prior(
    proba: Matrix, counts: Matrix, test: SamplingBiasTest, uncalibrated: float
) -> Matrix:
    """The log prior, from the probabilities of unlabelled rows under a uniform prior.

    The labels' own shares need a correction only for the `uncalibrated` share of the ensemble.
    """
    base = log_label_shares(counts)
    if len(proba) == 0:
        return base
    weight = test.n_held / (test.n_held + _HALF_WEIGHT * len(counts))
    from_labels = base + uncalibrated**2 * (_match_label_shares(proba, counts) - base)
    odds = test.randomness * from_labels + (1 - test.randomness) * weight * _em_log_prior(proba)
    # Rows that were chosen for their position, not their class, leave the local odds unchanged.
    return odds + (1 + np.tanh(test.difficulty - _MAX_DIFFICULTY)) / 2 * (base - odds)


def _randomness(
    counts: Matrix, on_held: Matrix, on_unlabelled: Matrix, design_effect: float
) -> float:
    """A soft chi-squared test of whether the two sets have the same mean probabilities."""
    n_free = len(counts) - 1
    if np.ptp(counts) == 0 or len(on_held) == 0 or len(on_unlabelled) == 0:
        return 0.0
    variances = np.concatenate([on_held, on_unlabelled]).var(axis=0) + 1e-6
    # Each fold repeats the sample.
    variances *= design_effect / len(on_held) + 5 / len(on_unlabelled)
    differences = on_held.mean(axis=0) - on_unlabelled.mean(axis=0)
    chi_square = (differences**2 / variances).sum() * n_free / len(counts)
    deviations = (chi_square - n_free) / np.sqrt(2 * n_free)
    return float(1 - np.tanh((deviations - _MAX_SHARE_DEVIATION) / 2)) / 2


def _difficulty(on_held: Matrix, on_unlabelled: Matrix) -> float:
    """The z-score of a rank-sum test of the confidences, within each predicted class."""
    keys, others = (p.argmax(axis=1) + p.max(axis=1) / 2 for p in (on_held, on_unlabelled))
    others.sort()
    first, last = (np.searchsorted(others, keys // 1 + end) for end in (0, 1))
    positions = (np.searchsorted(others, keys) + np.searchsorted(others, keys, "right")) / 2
    ranks = (positions - first + 0.5) / (last - first + 1)
    variance = (1 / max(len(keys), 1) + 5 / max(len(others), 1)) / 12
    return float((0.5 - ranks).sum() / max(len(keys), 1) / variance**0.5)


def _em_log_prior(proba: Matrix) -> Matrix:
    """The EM algorithm of Saerens, Latinne and Decaestecker (2002)."""
    shares = np.ones(proba.shape[1])
    for _ in range(_EM_STEPS):
        shares = _mean_posterior(proba, shares)
    return np.log(shares)


def _match_label_shares(proba: Matrix, counts: Matrix) -> Matrix:
    """The log odds under which the unlabelled rows get the class shares of the labels."""
    base = log_label_shares(counts)
    odds = np.exp(base)
    for _ in range(5 * _EM_STEPS):
        odds *= np.exp(base) / _mean_posterior(proba, odds)
    correction = np.log(odds) - base
    correction -= np.exp(base) @ correction
    return base + np.clip(correction, -3, 3) * counts / (counts + _HALF_WEIGHT)


def _mean_posterior(proba: Matrix, odds: Matrix) -> Matrix:
    return ((1 / (proba @ odds)) @ proba * odds + 1 / len(odds)) / (len(proba) + 1)

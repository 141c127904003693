"""From the solver's scores to probabilities, and from those to given class shares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_number
from suffuse._base.features import blocks_of_rows, row_maxima
from suffuse.targets import Labels

Matrix = NDArray[np.float64]

_TIE = 1e-6
# The log-odds of the best class against the second on the median node: 20 to 1.
_MEDIAN_LOG_ODDS = 3.0
# Class weights are fitted on at most this many rows, which fixes a share to about 0.2%.
_SAMPLE = 50_000
_SAMPLED_CELLS = 2**21
_MAX_SWEEPS = 100


def read_prior(class_prior: Any, known: Labels) -> Matrix | None:
    """The share of each class, if they are given."""
    classes = known.classes.tolist()
    if class_prior is None:
        return None
    if hasattr(class_prior, "to_dict") and set(class_prior.keys()) == set(classes):
        class_prior = class_prior.to_dict()  # `value_counts()` is in the order of the counts
    if isinstance(class_prior, Mapping):
        if set(class_prior) != set(classes):
            raise ValueError(
                f"class_prior names {list(class_prior)}, but the classes of y are {classes}"
            )
        class_prior = [class_prior[name] for name in classes]
    if np.ndim(class_prior) != 1:
        raise TypeError(f"class_prior must be a sequence or a mapping, not {class_prior!r:.60}")
    if len(class_prior) != len(classes):
        raise ValueError(
            f"class_prior has {len(class_prior)} entries, but y has the classes {classes}"
        )
    pairs = zip(classes, np.asarray(class_prior).tolist(), strict=True)
    prior = np.array([check_number(f"class_prior of class {c!r}", p, 0) for c, p in pairs])
    if not prior.any():
        raise ValueError("class_prior is 0 for every class; one share must be above 0")
    prior /= prior.max()
    return prior / prior.sum()


def soften(scores: Matrix) -> Matrix:
    """A softmax of signed scores, at a temperature that frees it from the unit of the weights."""
    if scores.shape[1] < 2:
        return np.ones_like(scores)
    second, best = _two_best(scores)
    gaps = best - second
    gaps = gaps[np.isfinite(gaps) & (gaps > _TIE * np.abs(best).max())]
    return softmax(scores / np.median(gaps) * _MEDIAN_LOG_ODDS if len(gaps) else scores.copy())


def odds_for_shares(proba: Matrix, free: NDArray[np.bool_], quota: Matrix) -> Matrix:
    """The log odds with which the classes win the `free` rows in proportion to `quota`.

    Matching the columns' sums instead would hand nearly every row to the largest class whenever
    the scores are flat, as they are with few labels. A score of 0 stays 0, so the graph may rule
    the shares out; they are then met as nearly as it allows.
    """
    if proba.shape[1] < 2 or not free.any() or not quota.any():
        return np.zeros(proba.shape[1])
    sample = np.flatnonzero(free)
    n_sampled = min(_SAMPLE, max(_SAMPLED_CELLS // len(quota), len(proba) // 8))
    if len(sample) > n_sampled:
        sample = np.random.default_rng(0).choice(sample, n_sampled, replace=False)
    with np.errstate(divide="ignore"):
        return _fit_offsets(np.log(proba[sample]), quota / quota.sum() * len(sample))


def shift_odds(proba: Matrix, free: NDArray[np.bool_], log_odds: Matrix) -> None:
    """In place: the probabilities of the `free` rows under these odds."""
    with np.errstate(divide="ignore"):
        for rows in blocks_of_rows(proba) if log_odds.any() else ():
            proba[rows][free[rows]] = softmax(np.log(proba[rows][free[rows]]) + log_odds)


def level_ties(proba: Matrix) -> None:
    """Make scores that differ only by the solver's error equal, so that the first class wins."""
    for block in (proba[rows] for rows in blocks_of_rows(proba)):
        best = row_maxima(block)
        tied = block >= best * (1 - _TIE)
        if np.count_nonzero(tied) > len(block):
            rows = np.flatnonzero(tied.sum(axis=1) > 1)
            level = np.where(tied[rows], best[rows], block[rows])
            block[rows] = level / level.sum(axis=1, keepdims=True)


def _fit_offsets(logits: Matrix, wanted: Matrix) -> Matrix:
    """What to add to each column so that it is the largest in `wanted` rows."""
    offsets = nearest = np.zeros(len(wanted))
    least_error = np.inf
    for _ in range(_MAX_SWEEPS):
        shifted = logits + offsets
        misses = np.abs(np.bincount(shifted.argmax(axis=1), minlength=len(wanted)) - wanted)
        if misses.sum() < least_error:
            nearest, least_error = offsets, misses.sum()
        if misses.max() < max(1, len(logits) / _SAMPLE * 10):
            break
        second, best = _two_best(shifted)
        steps = [
            _step(np.where(column == best, second, best) - column, round(count))
            for column, count in zip(shifted.T, wanted, strict=True)
        ]
        # Two classes that trade rows both move, so each goes half of the way.
        offsets = offsets + np.array(steps) / 2
    return nearest


def _step(deficits: Matrix, count: int) -> float:
    """The offset at which a class that trails by `deficits` wins `count` rows."""
    count -= int(np.count_nonzero(deficits == -np.inf))
    contested = np.sort(deficits[np.isfinite(deficits)])
    if len(contested) == 0:
        return 0.0
    if count <= 0:
        return min(contested[0] - 1, 0)
    if count >= len(contested):
        return max(contested[-1] + 1, 0)
    return (contested[count - 1] + contested[count]) / 2


def _two_best(scores: Matrix) -> Matrix:
    return np.partition(scores, -2, axis=1)[:, -2:].T.copy()


def softmax(logits: Matrix) -> Matrix:
    """Overwrites its argument, which may be the largest array of the job."""
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits

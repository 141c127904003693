"""Turns the solver's scores into probabilities, and adjusts those to a class prior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import top_two
from suffuse._base.checks import check_number
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import blocks_of_rows, row_maxima
from suffuse.targets import Labels

Matrix = NDArray[np.float64]

_TIE_TOLERANCE = 1e-6
# The temperature gives the median node these log odds (20 to 1) between its top two classes.
_MEDIAN_LOG_ODDS = 3.0
# Class offsets are fitted on at most this many rows, which determines a share to about 0.2%.
_MAX_SAMPLED_ROWS = 50_000
_SAMPLED_CELLS = 2**21
_MAX_SWEEPS = 100


def read_prior(class_prior: Any, labels: Labels) -> Matrix | None:
    """Validate `class_prior`, and return it normalised and in the order of the classes."""
    classes = labels.classes.tolist()
    if class_prior is None:
        return None
    if hasattr(class_prior, "to_dict") and set(class_prior.keys()) == set(classes):
        class_prior = class_prior.to_dict()  # `value_counts()` sorts by count, not by class.
    if isinstance(class_prior, Mapping):
        if set(class_prior) != set(classes):
            raise InputError(
                f"class_prior names {list(class_prior)}, but the classes of y are {classes}",
                code="bad_argument",
                argument="class_prior",
            )
        class_prior = [class_prior[name] for name in classes]
    if np.ndim(class_prior) != 1:
        raise InputTypeError(
            f"class_prior must be a sequence or a mapping, not {class_prior!r:.60}",
            code="bad_type",
            argument="class_prior",
        )
    if len(class_prior) != len(classes):
        raise InputError(
            f"class_prior has {len(class_prior)} entries, but y has the classes {classes}",
            code="bad_argument",
            argument="class_prior",
        )
    pairs = zip(classes, np.asarray(class_prior).tolist(), strict=True)
    prior = np.array([check_number(f"class_prior of class {c!r}", p, 0) for c, p in pairs])
    if not prior.any():
        raise InputError(
            "class_prior is 0 for every class",
            "one share must be above 0",
            code="bad_argument",
            argument="class_prior",
        )
    prior /= prior.max()
    return prior / prior.sum()


def scaled_softmax(scores: Matrix) -> Matrix:
    """The softmax of signed scores, at a temperature that cancels the scale of the weights."""
    if scores.shape[1] < 2:
        return np.ones_like(scores)
    second, best = top_two(scores)
    margins = best - second
    margins = margins[np.isfinite(margins) & (margins > _TIE_TOLERANCE * np.abs(best).max())]
    return softmax(
        scores / np.median(margins) * _MEDIAN_LOG_ODDS if len(margins) else scores.copy()
    )


def fit_class_offsets(proba: Matrix, free: NDArray[np.bool_], quota: Matrix) -> Matrix:
    """Fit log-odds offsets that divide the `free` rows among the classes as `quota` does.

    It matches the counts of the predicted classes. Matching the sums of the probabilities would
    give nearly every row to the largest class when the scores are flat, as they are with few
    labels. A probability of 0 stays 0, so the quota is met only as closely as the graph allows.
    """
    if proba.shape[1] < 2 or not free.any() or not quota.any():
        return np.zeros(proba.shape[1])
    sample = np.flatnonzero(free)
    n_sampled = min(_MAX_SAMPLED_ROWS, max(_SAMPLED_CELLS // len(quota), len(proba) // 8))
    if len(sample) > n_sampled:
        sample = np.random.default_rng(0).choice(sample, n_sampled, replace=False)
    with np.errstate(divide="ignore"):
        return _fit_offsets(np.log(proba[sample]), quota / quota.sum() * len(sample))


def shift_odds(proba: Matrix, free: NDArray[np.bool_], log_odds: Matrix) -> None:
    """Add `log_odds` to the log probabilities of the `free` rows and renormalise, in place."""
    with np.errstate(divide="ignore"):
        for rows in blocks_of_rows(proba) if log_odds.any() else ():
            proba[rows][free[rows]] = softmax(np.log(proba[rows][free[rows]]) + log_odds)


def level_ties(proba: Matrix) -> None:
    """Equalise top scores that differ only by the solver's error, so that the first class wins."""
    for block in (proba[rows] for rows in blocks_of_rows(proba)):
        best = row_maxima(block)
        tied = block >= best * (1 - _TIE_TOLERANCE)
        if np.count_nonzero(tied) > len(block):
            rows = np.flatnonzero(tied.sum(axis=1) > 1)
            equalized = np.where(tied[rows], best[rows], block[rows])
            block[rows] = equalized / equalized.sum(axis=1, keepdims=True)


def _fit_offsets(logits: Matrix, target_counts: Matrix) -> Matrix:
    """Find an offset for each column that makes it the largest in its target number of rows."""
    offsets = best_offsets = np.zeros(len(target_counts))
    least_error = np.inf
    for _ in range(_MAX_SWEEPS):
        shifted = logits + offsets
        errors = np.abs(
            np.bincount(shifted.argmax(axis=1), minlength=len(target_counts)) - target_counts
        )
        if errors.sum() < least_error:
            best_offsets, least_error = offsets, errors.sum()
        if errors.max() < max(1, len(logits) / _MAX_SAMPLED_ROWS * 10):
            break
        second, best = top_two(shifted)
        steps = [
            _offset_to_win(np.where(column == best, second, best) - column, round(count))
            for column, count in zip(shifted.T, target_counts, strict=True)
        ]
        # Both classes that compete for a row move, so each takes half a step.
        offsets = offsets + np.array(steps) / 2
    return best_offsets


def _offset_to_win(deficits: Matrix, count: int) -> float:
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


def softmax(logits: Matrix) -> Matrix:
    """Apply the softmax to each row in place, because the array may be very large."""
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits

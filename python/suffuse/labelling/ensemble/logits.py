"""Scales each candidate's class scores to comparable logits, and turns those to probabilities."""

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import top_two
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import shift_odds, softmax

_TIE = 1e-9
_MAX_DEFICIT = 1e38


def median_margin(scores: Matrix, allowed: NDArray[np.bool_]) -> float:
    """The median lead of the best class over the second, which is the scale of the scores."""
    if scores.shape[1] < 2:
        return 1.0
    contested = allowed.sum(axis=1) > 1
    second, best = top_two(scores[contested])
    margins = (best - second)[best - second > _TIE]
    return float(np.median(margins)) if len(margins) else 1.0


def scaled_logits(scores: Matrix, scale: float) -> NDArray[np.float32]:
    """-log(1 + deficit / scale), for each class's deficit to the best. It overwrites `scores`.

    The logarithm keeps one confident but wrong candidate from overruling all the others.
    """
    scores -= scores.max(axis=1, keepdims=True)
    # In single precision, NumPy's logarithm is vectorised on every processor.
    with np.errstate(over="ignore"):
        deficits = np.multiply(scores, -1 / scale, out=np.empty_like(scores, np.float32))
    if not deficits.max(initial=0) <= _MAX_DEFICIT:
        np.minimum(deficits, _MAX_DEFICIT, out=deficits)
    deficits += 1
    return np.negative(np.log(deficits, out=deficits), out=deficits)


def masked_softmax(logits: Matrix, allowed: NDArray[np.bool_]) -> Matrix:
    """Probabilities for the `allowed` classes, and 0 for the rest. It overwrites `logits`."""
    if allowed.all():
        return softmax(logits)
    np.copyto(logits, -1e300, where=~allowed)
    proba = softmax(logits)
    proba *= allowed
    return proba


def with_shifted_odds(proba: Matrix, log_odds: Matrix) -> Matrix:
    shifted = proba.copy()
    shift_odds(shifted, proba.sum(axis=1) > 0, log_odds)
    return shifted

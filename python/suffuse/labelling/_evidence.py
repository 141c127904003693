"""The common scale on which all candidates speak."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.propagate import shift_odds, softmax

_TIE = 1e-9
_LONGEST_LAG = 1e38


class Evidence(NamedTuple):
    """Values by candidate, node and class, and the classes that reach each node."""

    values: NDArray[np.float32]
    allowed: NDArray[np.bool_]

    def of(self, rows: Positions | slice) -> "Evidence":
        return Evidence(self.values[:, rows], self.allowed[rows])

    def by(self, candidates: Any) -> "Evidence":
        return Evidence(self.values[candidates], self.allowed)

    def beside(self, other: "Evidence") -> "Evidence":
        return Evidence(np.concatenate([self.values, other.values]), self.allowed)

    @classmethod
    def joined(cls, parts: list["Evidence"]) -> "Evidence":
        values, allowed = zip(*parts, strict=True)
        return cls(np.concatenate(values, axis=1), np.concatenate(allowed))


def typical_gap(scores: Matrix, allowed: NDArray[np.bool_]) -> float:
    """The median lead of the best class over the second: the unit of a candidate's scores."""
    if scores.shape[1] < 2:
        return 1.0
    contested = allowed.sum(axis=1) > 1
    second, best = np.partition(scores[contested], -2, axis=1)[:, -2:].T
    gaps = (best - second)[best - second > _TIE]
    return float(np.median(gaps)) if len(gaps) else 1.0


def as_evidence(scores: Matrix, gap: float) -> NDArray[np.float32]:
    """0 for the best class, and below for the rest, ever more slowly. It overwrites `scores`.

    The slow fall keeps one sure but wrong candidate from overruling all the others.
    """
    scores -= scores.max(axis=1, keepdims=True)
    # In single precision, NumPy's logarithm is vectorised on every processor.
    with np.errstate(over="ignore"):
        lags = np.multiply(scores, -1 / gap, out=np.empty_like(scores, np.float32))
    np.minimum(lags, _LONGEST_LAG, out=lags)
    lags += 1
    return np.negative(np.log(lags, out=lags), out=lags)


def with_odds(proba: Matrix, log_odds: Matrix) -> Matrix:
    """The same probabilities, with the odds of the classes shifted."""
    shifted = proba.copy()
    shift_odds(shifted, proba.sum(axis=1) > 0, log_odds)
    return shifted


def restricted_softmax(logits: Matrix, allowed: NDArray[np.bool_]) -> Matrix:
    """In place: probabilities for the `allowed` classes, and 0 for the rest."""
    if allowed.all():
        return softmax(logits)
    np.copyto(logits, -1e300, where=~allowed)
    proba = softmax(logits)
    proba *= allowed
    return proba

"""The classifiers that are tried, and the common scale on which they speak."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.labelling._coordinates import Coordinates
from suffuse.labelling._linear import Linear, Matrix, fit_kmeans, fit_ridge

# Shares below this are all alike: no more than a trace.
_TRACE = 1e-4
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its weight has a gamma prior: `count` / `rate` without evidence, firmer at a high rate."""

    name: str
    count: float
    rate: float


@dataclass(frozen=True, eq=False)
class Spreading(Candidate):
    """Label spreading in which every class starts with the same mass."""

    alpha: float


@dataclass(frozen=True, eq=False)
class OnFeatures(Candidate):
    """A linear classifier."""

    fit: Callable[[Matrix, sparse.csr_array, Matrix], Linear]
    coordinates: Coordinates


_RATE = 0.8
_USUAL_HOPS = 5


def on_graph(hops: int) -> tuple[Spreading, ...]:
    """Spreading at three ranges, where a typical node is `hops` edges from the nearest label.

    The far one is close to Poisson learning, which does best when labels are too few to tell.
    It must not fade between one label and the next, so it reaches further if they are far apart.
    """
    fading = max(0.005 * (_USUAL_HOPS / max(hops, _USUAL_HOPS)) ** 3, 1e-4)
    return (
        Spreading("near spreading", 0.02, _RATE, 0.5),
        Spreading("spreading", 0.26, _RATE, 0.9),
        Spreading("far spreading", 1.74, _RATE, 1 - fading),
    )


def on_features(
    coordinates: Coordinates, count: float, doubt: float = 1, prefix: str = ""
) -> tuple[OnFeatures, ...]:
    """Both linear classifiers. With more `doubt`, they need more evidence to gain weight."""
    return tuple(
        OnFeatures(prefix + name, count / doubt, _RATE * doubt, fit, coordinates)
        for name, fit in (("k-means", fit_kmeans), ("ridge", fit_ridge))
    )


def log_shares(scores: Matrix) -> Matrix:
    """In place: the logarithm of each score's share of its row."""
    np.maximum(scores, 0, out=scores)
    totals = scores.sum(axis=-1, keepdims=True)
    scores /= np.where(totals > 0, totals, 1)
    scores += _TRACE
    return np.log(scores, out=scores)


def typical_gap(scores: Matrix, allowed: NDArray[np.bool_]) -> float:
    """The median lead of the best class over the second: the unit of a candidate's scores."""
    if scores.shape[1] < 2:
        return 1.0
    contested = allowed.sum(axis=1) > 1
    second, best = np.partition(scores[contested], -2, axis=1)[:, -2:].T
    gaps = (best - second)[best - second > _TIE]
    return float(np.median(gaps)) if len(gaps) else 1.0


def as_evidence(scores: Matrix, gap: float) -> Matrix:
    """In place: 0 for the best class, and below for the rest, ever more slowly.

    The slow fall keeps one sure but wrong candidate from overruling all the others.
    """
    scores -= scores.max(axis=1, keepdims=True)
    scores /= -gap
    np.log1p(scores, out=scores)
    return np.negative(scores, out=scores)

"""Two linear classifiers, for classes that overlap so much that neighbours say little."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.labelling._coordinates import Coordinates

Matrix = NDArray[np.float64]

_KMEANS_STEPS = 12
# Together, the labelled rows weigh at least this share of the others.
_LABELS_WEIGHT = 0.1
_RIDGE_PENALTY = 1.0


class Linear(NamedTuple):
    """One score for each class."""

    slopes: Matrix
    intercepts: Matrix

    def scores_of(self, coordinates: Coordinates, nodes: NDArray[np.intp] | slice) -> Matrix:
        scores = coordinates[nodes].astype(np.float64) @ self.slopes
        scores += self.intercepts
        return scores


def fit_kmeans(labelled: Matrix, shares: sparse.csr_array, others: Matrix) -> Linear:
    """Nearest centre, with centres that start at the labels and follow the unlabelled rows."""
    weight = max(1, _LABELS_WEIGHT * len(others) / len(labelled))
    sums, counts = weight * (shares.T @ labelled), weight * shares.sum(axis=0)
    absent = counts == 0
    model = _nearest_centre(sums, counts + absent)
    nearest, rows = np.full(len(others), -1), np.arange(len(others) + 1)
    for _ in range(_KMEANS_STEPS if len(others) else 0):
        scores = others @ model.slopes
        scores += np.where(absent, -np.inf, model.intercepts)
        previous, nearest = nearest, scores.argmax(axis=1)
        if np.array_equal(previous, nearest):
            break
        members = sparse.csc_array((np.ones(len(others)), nearest, rows), scores.shape[::-1])
        sizes = np.bincount(nearest, minlength=len(counts))
        model = _nearest_centre(sums + members @ others, counts + absent + sizes)
    return model


def fit_ridge(labelled: Matrix, shares: sparse.csr_array, others: Matrix) -> Linear:
    """Least squares in which every class weighs the same. It does without `others`."""
    counts = shares.sum(axis=0)
    weights = shares @ np.divide(1, counts, out=np.zeros_like(counts), where=counts > 0)
    weights *= len(weights) / weights.sum()
    mean = weights @ labelled / len(weights)
    weighted = (labelled - mean) * weights[:, None]
    gram = weighted.T @ (labelled - mean) + _RIDGE_PENALTY * np.eye(len(mean))
    slopes = np.linalg.solve(gram, (shares.T @ weighted).T)
    return Linear(slopes, shares.T @ weights / len(weights) - mean @ slopes)


def _nearest_centre(sums: Matrix, counts: Matrix) -> Linear:
    centres = sums / counts[:, None]
    return Linear(np.ascontiguousarray(centres.T), -(centres**2).sum(axis=1) / 2)

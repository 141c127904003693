"""Turns a spectral embedding into exactly k clusters, none of them empty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from suffuse import _core
from suffuse._base.runtime import Runtime, one_blas_thread

Array = NDArray[Any]

ASSIGNMENT_METHODS = ("kmeans", "discretize", "cluster_qr")
_MAX_ITER = 300
# An iteration stops once it improves the objective by less than this fraction.
_TOL = 1e-4


@one_blas_thread
def assign_clusters(
    points: Array, k: int, method: str, n_init: int, seed: int, runtime: Runtime
) -> Array:
    """Labels from 0 to k - 1. `points` must have `k` columns, unless the method is "kmeans"."""
    if k == 1:
        return np.zeros(len(points), np.intp)
    points = points / np.abs(points).max()
    if method == "kmeans":
        return _k_means(points, k, n_init, seed, runtime)
    return _cluster_qr(points) if method == "cluster_qr" else _discretize(points)


def _k_means(points: Array, k: int, n_init: int, seed: int, runtime: Runtime) -> Array:
    # Pivoted QR finds the small, distant clusters that the sample of the random starts misses.
    centres = _means(points, _cluster_qr(points[:, :k]), k) if points.shape[1] >= k else None
    points = np.ascontiguousarray(points)
    labels, distances = _core.cluster.k_means(points, k, centres, n_init, seed, runtime)
    return _fill_empty(labels.astype(np.intp), distances, k)


def _means(points: Array, labels: Array, k: int) -> Array:
    sums = np.column_stack([np.bincount(labels, column, k) for column in points.T])
    return sums / np.bincount(labels, minlength=k)[:, None]


def _cluster_qr(points: Array) -> Array:
    """Rotate k pivot rows onto the axes (Damle, Minden and Ying 2019)."""
    k = points.shape[1]
    scores = np.abs(points @ _pivot_rotation(points))
    return _fill_empty(scores.argmax(axis=1), -scores.max(axis=1), k)


def _discretize(points: Array) -> Array:
    """Alternate between assigning rows to axes and fitting a rotation (Yu and Shi 2003)."""
    k, previous = points.shape[1], 0.0
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    directions = points / np.where(lengths > 0, lengths, 1)
    rotation = _pivot_rotation(directions)
    for _ in range(_MAX_ITER):
        scores = directions @ rotation
        fits = scores.max(axis=1)
        labels = _fill_empty(scores.argmax(axis=1), -fits, k)
        if fits.sum() <= previous * (1 + _TOL):
            break
        previous = fits.sum()
        rotation = linalg.polar(_means(directions, labels, k).T * np.bincount(labels))[0]
    return labels


def _pivot_rotation(points: Array) -> Array:
    pivots = linalg.qr(points.T, mode="r", pivoting=True, check_finite=False)[1]
    return linalg.polar(points[pivots[: points.shape[1]]].T)[0]


def _fill_empty(labels: Array, misfit: Array, k: int) -> Array:
    """Move the worst-fitting row into each empty cluster, without emptying another."""
    sizes = np.bincount(labels, minlength=k)
    for empty in np.flatnonzero(sizes == 0):
        row = np.where(sizes[labels] > 1, misfit, -np.inf).argmax()
        sizes[labels[row]] -= 1
        labels[row], sizes[empty] = empty, 1
    return labels

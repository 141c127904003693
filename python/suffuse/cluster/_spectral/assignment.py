"""Turns a spectral embedding into exactly k clusters, none of them empty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.cluster.vq import vq

Array = NDArray[Any]

ASSIGNMENT_METHODS = ("kmeans", "discretize", "cluster_qr")
_MAX_ITER = 300
# An iteration stops once it improves the objective by less than this fraction.
_TOL = 1e-4
_SAMPLE_PER_CLUSTER = 200


def assign_clusters(points: Array, k: int, method: str, n_init: int, seed: int) -> Array:
    """Labels from 0 to k - 1. `points` must have `k` columns, unless the method is "kmeans"."""
    if k == 1:
        return np.zeros(len(points), np.intp)
    points = points / np.abs(points).max()
    if method == "kmeans":
        return _k_means(points, k, n_init, np.random.default_rng(seed))
    return _cluster_qr(points) if method == "cluster_qr" else _discretize(points)


def _k_means(points: Array, k: int, n_init: int, rng: np.random.Generator) -> Array:
    """Run each initialisation on a sample, and refine the best one on all rows.

    scikit-learn's KMeans sums in an order that depends on its threads, so only its seeding is used.
    """
    from sklearn.cluster import kmeans_plusplus

    n = len(points)
    sample = points[rng.choice(n, min(n, _SAMPLE_PER_CLUSTER * k), replace=False)]
    starts = [
        _lloyd(sample, kmeans_plusplus(sample, k, random_state=seed)[0])[1]
        for seed in rng.integers(2**31, size=n_init)
    ]
    if points.shape[1] >= k:
        # Pivoted QR finds the small, distant clusters that a sample misses.
        starts.append(_means(points, _cluster_qr(points[:, :k]), k))
    best = min(starts, key=lambda centres: np.square(vq(points, centres, False)[1]).sum())
    return _lloyd(points, best)[0]


def _lloyd(points: Array, centres: Array) -> tuple[Array, Array]:
    previous, by_column = np.inf, np.asfortranarray(points)
    for _ in range(_MAX_ITER):
        labels, distances = vq(points, centres, check_finite=False)
        labels = _fill_empty(labels.astype(np.intp), distances, len(centres))
        centres, inertia = _means(by_column, labels, len(centres)), np.square(distances).sum()
        if inertia >= previous * (1 - _TOL):
            break
        previous = inertia
    return labels, centres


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

"""From the rows of an embedding to exactly k clusters, none of them empty."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.cluster.vq import vq

Array = NDArray[Any]

ROUNDINGS = ("kmeans", "discretize", "cluster_qr")
_MAX_ROUNDS = 300
# A round that gains less than this share of the objective is the last.
_LEAST_GAIN = 1e-4
_SAMPLE_PER_CLUSTER = 200


def round_to_clusters(points: Array, k: int, method: str, n_init: int, seed: int) -> Array:
    """Labels from 0 to k - 1. Only "kmeans" takes another number of columns than `k`."""
    if k == 1:
        return np.zeros(len(points), np.intp)
    points = points / np.abs(points).max()
    if method == "kmeans":
        return _k_means(points, k, n_init, np.random.default_rng(seed))
    return _by_pivots(points) if method == "cluster_qr" else _by_rotation(points)


def _k_means(points: Array, k: int, n_init: int, rng: np.random.Generator) -> Array:
    """Each start is refined on a sample, and the best of them on all rows.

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
        # Pivots find the small, far clusters that a sample misses.
        starts.append(_means(points, _by_pivots(points[:, :k]), k))
    best = min(starts, key=lambda centres: np.square(vq(points, centres, False)[1]).sum())
    return _lloyd(points, best)[0]


def _lloyd(points: Array, centres: Array) -> tuple[Array, Array]:
    before, by_column = np.inf, np.asfortranarray(points)
    for _ in range(_MAX_ROUNDS):
        labels, distances = vq(points, centres, check_finite=False)
        labels = _fill_empty(labels.astype(np.intp), distances, len(centres))
        centres, inertia = _means(by_column, labels, len(centres)), np.square(distances).sum()
        if inertia >= before * (1 - _LEAST_GAIN):
            break
        before = inertia
    return labels, centres


def _means(points: Array, labels: Array, k: int) -> Array:
    sums = np.column_stack([np.bincount(labels, column, k) for column in points.T])
    return sums / np.bincount(labels, minlength=k)[:, None]


def _by_pivots(points: Array) -> Array:
    """Damle, Minden and Ying (2019): turn k pivot rows onto the axes."""
    k = points.shape[1]
    scores = np.abs(points @ _pivot_rotation(points))
    return _fill_empty(scores.argmax(axis=1), -scores.max(axis=1), k)


def _by_rotation(points: Array) -> Array:
    """Yu and Shi (2003): alternate between the nearest axes and the best rotation onto them."""
    k, before = points.shape[1], 0.0
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    directions = points / np.where(lengths > 0, lengths, 1)
    rotation = _pivot_rotation(directions)
    for _ in range(_MAX_ROUNDS):
        scores = directions @ rotation
        fits = scores.max(axis=1)
        labels = _fill_empty(scores.argmax(axis=1), -fits, k)
        if fits.sum() <= before * (1 + _LEAST_GAIN):
            break
        before = fits.sum()
        rotation = linalg.polar(_means(directions, labels, k).T * np.bincount(labels))[0]
    return labels


def _pivot_rotation(points: Array) -> Array:
    pivots = linalg.qr(points.T, mode="r", pivoting=True, check_finite=False)[1]
    return linalg.polar(points[pivots[: points.shape[1]]].T)[0]


def _fill_empty(labels: Array, misfit: Array, k: int) -> Array:
    """Give each empty cluster the row that fits worst, of those that are not alone."""
    sizes = np.bincount(labels, minlength=k)
    for empty in np.flatnonzero(sizes == 0):
        row = np.where(sizes[labels] > 1, misfit, -np.inf).argmax()
        sizes[labels[row]] -= 1
        labels[row], sizes[empty] = empty, 1
    return labels

"""Propagation by dense linear algebra, as the papers state it.

`W` is a weight matrix, `Y` has one row per node, and `known` says which of them are given.
"""

import numpy as np


def one_hot(y):
    """`Y` and `known` for integer labels with -1 as unlabelled."""
    return (y[:, None] == np.unique(y[y >= 0])).astype(float), y >= 0


def reaching(W, known):
    """The nodes from which a path leads to a known one."""
    reached = known.copy()
    for _ in W:
        reached |= (W[:, reached] > 0).any(axis=1)
    return reached


def laplacian(W):
    return np.diag(W.sum(axis=1)) - W


def clamp(W, Y, known, mu=np.inf):
    """(L + U) F = U Y, where an infinite `mu` fixes its row."""
    pull = np.where(known, mu, 0.0)
    fixed = np.isinf(pull) | ~reaching(W, known)
    pull[fixed] = 1
    system = np.where(fixed[:, None], 0, laplacian(W)) + np.diag(pull)
    return np.linalg.solve(system, (pull * known)[:, None] * Y)


def spreading(W, Y, alpha):
    degrees = W.sum(axis=1)
    root = np.sqrt(np.where(degrees > 0, degrees, 1))
    return (1 - alpha) * np.linalg.solve(np.eye(len(W)) - alpha * W / np.outer(root, root), Y)


def poisson(W, Y, known):
    """L F = Y - mean(Y) and sum(d F) = 0 in each component; -inf for a class that it lacks."""
    F = np.zeros_like(Y)
    for node in np.flatnonzero(known):
        part = reaching(W, np.arange(len(W)) == node)
        w, y, given = W[np.ix_(part, part)], Y[part], known[part]
        f = np.linalg.pinv(laplacian(w), 1e-10) @ (given[:, None] * (y - y[given].mean(axis=0)))
        if w.any():
            f -= np.average(f, axis=0, weights=w.sum(axis=1))
        F[part] = np.where(y.any(axis=0), f, -np.inf)
    return F


def shares(F):
    return F / F.sum(axis=1, keepdims=True)


def energy(W, F):
    return sum(W[i, j] * np.sum((F[i] - F[j]) ** 2) for i, j in np.ndindex(W.shape)) / 2

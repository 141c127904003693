"""Affinities and neighbours, straight from their definitions."""

import numpy as np


def distances(X, others=None):
    X = np.asarray(X, float)
    others = X if others is None else np.asarray(others, float)
    return np.sqrt(((X[:, None] - others[None]) ** 2).sum(axis=2))


def gaussian(X, sigma):
    weights = np.exp(-(distances(X) ** 2) / (2 * sigma**2))
    np.fill_diagonal(weights, 0)
    return weights


def neighbors(X, k, queries=None):
    """Indices and distances; ties go to the lowest index."""
    table = distances(X if queries is None else queries, X)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    indices = np.argsort(table, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(table, indices, axis=1)


def knn_graph(X, k, mutual=False, sigma=None):
    indices, lengths = neighbors(X, k)
    listed, weights = np.zeros((len(X), len(X)), bool), np.zeros((len(X), len(X)))
    for row in range(len(X)):
        for column, length in zip(indices[row], lengths[row], strict=True):
            listed[row, column] = True
            weights[row, column] = np.exp(-4 * (length / lengths[row, -1]) ** 2) if length else 1
    kept = listed & listed.T if mutual else listed | listed.T
    return kept * ((weights + weights.T) / 2 if sigma is None else gaussian(X, sigma))


def epsilon_graph(X, epsilon):
    return (distances(X) <= epsilon) & ~np.eye(len(X), dtype=bool)


def cosine_distances(X, others=None):
    """1 - cos. A row of zeros is at 0 from its like, and at 1 from any other."""
    X = np.asarray(X, float)
    others = X if others is None else np.asarray(others, float)
    norms = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(others, axis=1))
    cosines = X @ others.T / np.where(norms > 0, norms, 1)
    return 1 - cosines - np.outer(~X.any(axis=1), ~others.any(axis=1))

"""Modularity and its moves on a dense matrix, straight from their definitions."""

import numpy as np


def _matrix(weights, directed):
    """An undirected self-loop adds to its degree twice."""
    return weights if directed else weights + np.diag(weights.diagonal())


def modularity(weights, labels, directed=False, resolution=1.0):
    weights = _matrix(weights, directed)
    total = weights.sum()
    if total == 0:
        return 0.0
    surplus = weights - resolution * np.outer(weights.sum(axis=1), weights.sum(axis=0)) / total
    return surplus[np.equal.outer(labels, labels)].sum() / total


def best_merge_gain(weights, labels, directed=False, resolution=1.0):
    """The most that joining two communities adds to modularity."""
    before, ids = modularity(weights, labels, directed, resolution), np.unique(labels)
    merged = (np.where(labels == first, second, labels) for first in ids for second in ids)
    return max(modularity(weights, other, directed, resolution) for other in merged) - before


def potts_quality(weights, labels, resolution, directed):
    """The weight inside communities, less `resolution` for each pair of nodes inside one."""
    together = np.equal.outer(labels, labels)
    terms = (weights - resolution * (1 - np.eye(len(weights)))) * together
    return (terms if directed else np.triu(terms)).sum()

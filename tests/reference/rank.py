"""PageRank by a dense solve."""

import numpy as np


def pagerank(weights, damping=0.85, personalization=None, dangling=None):
    n = len(weights)
    jumps = np.ones(n) if personalization is None else personalization
    exits = jumps if dangling is None else dangling
    steps = np.where(weights.any(axis=1, keepdims=True), weights, exits)
    steps = steps / steps.sum(axis=1, keepdims=True)
    return np.linalg.solve(np.eye(n) - damping * steps.T, (1 - damping) * jumps / jumps.sum())

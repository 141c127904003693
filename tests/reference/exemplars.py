"""Affinity propagation's messages, one at a time."""

from itertools import product

import numpy as np


def rounds(s, damping):
    """Yield the responsibilities and availabilities after each round. -inf is no edge."""
    n = len(s)
    r, a = np.zeros((n, n)), np.zeros((n, n))
    edges = [(i, k) for i, k in product(range(n), repeat=2) if s[i, k] > -np.inf]
    while True:
        for i, k in edges:
            rival = max(a[i, j] + s[i, j] for j in range(n) if j != k)
            r[i, k] = damping * r[i, k] + (1 - damping) * (s[i, k] - rival)
        for i, k in edges:
            votes = sum(max(0, r[j, k]) for j in range(n) if j not in (i, k))
            new = votes if i == k else min(0, r[k, k] + votes)
            a[i, k] = damping * a[i, k] + (1 - damping) * new
        yield r, a

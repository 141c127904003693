"""The agreement of two covers of nodes 0 to n - 1, pair by pair."""

from itertools import combinations
from math import log

import numpy as np


def overlapping_nmi(first, second, n, form):
    def h(count):
        return -count / n * log(count / n) if count else 0.0

    def entropy(x):
        return h(len(x)) + h(n - len(x))

    def given(x, y):
        agree, differ = h(len(x & y)) + h(n - len(x | y)), h(len(x - y)) + h(len(y - x))
        return agree + differ - entropy(y) if agree > differ else entropy(x)

    sides = [(first, second), (second, first)]
    whole = [np.array([entropy(x) for x in cover]) for cover, _ in sides]
    left = [np.array([min(given(x, y) for y in other) for x in cover]) for cover, other in sides]
    if form == "lfk":
        return 1 - (np.mean(left[0] / whole[0]) + np.mean(left[1] / whole[1])) / 2
    mutual = ((whole[0] - left[0]).sum() + (whole[1] - left[1]).sum()) / 2
    return mutual / max(whole[0].sum(), whole[1].sum())


def omega_index(first, second, n):
    pairs = [set(pair) for pair in combinations(range(n), 2)]
    a, b = (
        np.array([sum(pair <= x for x in cover) for pair in pairs]) for cover in (first, second)
    )
    expected = np.mean(a[:, None] == b)
    return 1.0 if (a == b).all() else (np.mean(a == b) - expected) / (1 - expected)

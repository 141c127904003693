"""Small statistical tools that several packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Z_95 = 1.96


def log_p_of_equal_shares(k1: Any, n1: Any, k2: Any, n2: Any) -> Any:
    """The G-test of whether k1 of n1 and k2 of n2 are the same share, as a bound on the log p."""

    def log_likelihood(k: Any, n: Any) -> Any:
        return sum(each * np.log(np.maximum(each, 1e-300) / n) for each in (k, n - k))

    return log_likelihood(k1 + k2, n1 + n2) - log_likelihood(k1, n1) - log_likelihood(k2, n2)


def design_effect(groups: NDArray[Any]) -> float:
    """How many rows count as one, if those of a group are alike. A negative group is one row."""
    sizes = np.unique(groups[groups >= 0], return_counts=True)[1].astype(float)
    return float(sizes @ sizes + np.count_nonzero(groups < 0)) / len(groups) if len(groups) else 1.0


def mid_ranks(values: NDArray[Any]) -> NDArray[np.float64]:
    """The mid-ranks within each column, from 0 to 1."""
    ranks = np.empty(values.shape[::-1])
    for own, column in zip(ranks, values.T, strict=True):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = (np.cumsum(counts) - counts / 2)[codes] / len(column)
    return ranks.T

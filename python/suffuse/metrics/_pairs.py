"""How well two partitions agree on which pairs belong together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_number
from suffuse.metrics._memberships import read_covers


def pairwise_f_measure(truth: Any, found: Any, *, beta: float = 1.0) -> float:
    """The harmonic mean of precision and recall on the pairs that share a cluster.

    It is 1 if neither partition puts any two rows together.

    Parameters
    ----------
    truth, found : sequence of labels, result, list of sets of nodes, or mapping
        The two partitions.
    beta : float
        How many times recall counts as much as precision.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.pairwise_f_measure([0, 0, 1, 1], [0, 0, 0, 0])
    0.5
    """
    weight = check_number("beta", beta, 0, 1e100, "(]") ** 2
    first, second = read_covers(truth, found, None, ("truth", "found"))
    for name, cover in (("truth", first), ("found", second)):
        if cover.sum(axis=0).max(initial=0) > 1:
            raise ValueError(f"{name} has a node in several clusters; use omega_index for overlaps")
    total = weight * _n_pairs(np.diff(first.indptr)) + _n_pairs(np.diff(second.indptr))
    return (1 + weight) * _n_pairs((first @ second.T).data) / total if total else 1.0


def _n_pairs(sizes: NDArray[Any]) -> int:
    return int((sizes.astype(np.int64) * (sizes - 1)).sum()) // 2

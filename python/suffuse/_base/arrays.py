"""Small operations on arrays that several packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def centred(rows: Any) -> Any:
    """The rows minus their mean."""
    return rows - rows.mean(axis=0)


def unit_rows(rows: NDArray[Any], order: int = 2) -> NDArray[Any]:
    """Scale each row of floats to a norm of 1. A row of zeros stays as it is."""
    norms = np.linalg.norm(rows, order, axis=1, keepdims=True)
    return rows / np.maximum(norms, np.finfo(rows.dtype).tiny)


def row_shares(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Scale each non-negative row to a sum of 1. A row of zeros stays as it is."""
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def transition_matrix(weights: sparse.csr_array) -> sparse.csr_array:
    """The probabilities of one step of a random walk. A node without edges has none."""
    return sparse.diags_array(1 / np.maximum(weights.sum(axis=1), 1e-30)) @ weights


def top_two(scores: NDArray[Any]) -> NDArray[Any]:
    """Two vectors: the second highest score of each row, and the highest."""
    return np.partition(scores, -2, axis=1)[:, -2:].T.copy()


def rank_within(groups: NDArray[Any]) -> NDArray[np.intp]:
    """For each entry, the number of equal ones before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def number_by_appearance(labels: NDArray[Any]) -> NDArray[np.intp]:
    """The same partition, with labels numbered from 0 in order of first appearance."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]

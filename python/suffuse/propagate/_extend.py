"""The answer for a new row is the weighted mean of the answers of its neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def weighted_means(
    weights: Any, values: NDArray[np.float64], known: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Average the `known` values for each row of `weights`; NaN where it touches none.

    `known` has one column, or as many as `values`.
    """
    weights = _read_weights(weights, len(values))
    totals = weights @ known.astype(np.float64)
    sums = weights @ np.where(known, values, 0)
    return np.divide(sums, totals, out=np.full_like(sums, np.nan), where=totals > 0)


def _read_weights(weights: Any, n_nodes: int) -> Any:
    """A validated copy in which each row's largest weight is 1, so that no sum overflows."""
    weights = sparse.csr_array(weights) if sparse.issparse(weights) else np.asarray(weights)
    if weights.dtype.kind not in "biuf":
        raise TypeError(f"weights must hold real numbers, not {weights.dtype}")
    if weights.ndim != 2 or weights.shape[1] != n_nodes:
        raise ValueError(
            f"weights has shape {weights.shape}; it must have one row for each new row, "
            f"and one column for each of the {n_nodes} nodes"
        )
    weights = weights.astype(np.float64)
    stored = weights.data if sparse.issparse(weights) else weights
    if not (stored.min(initial=0) >= 0 and stored.max(initial=0) < np.inf):
        entries = sparse.coo_array(weights)
        bad = np.argmin(np.isfinite(entries.data) & (entries.data >= 0))
        raise ValueError(
            f"weights[{entries.row[bad]}, {entries.col[bad]}] is {entries.data[bad]}; "
            "weights must be finite and not negative"
        )
    if sparse.issparse(weights):
        lengths = np.diff(weights.indptr)
        starts = weights.indptr[:-1][lengths > 0]
        largest = np.repeat(np.maximum.reduceat(stored, starts), lengths[lengths > 0])
    else:
        largest = stored.max(axis=1, keepdims=True, initial=0)
    np.divide(stored, largest, out=stored, where=largest > 0)
    return weights

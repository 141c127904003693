"""The beta divergences that NMF minimises, and the two parts of their gradients.

Beta 2 is half the squared Frobenius norm, 1 is Kullback-Leibler and 0 is Itakura-Saito. X is an
array or a CSR matrix, and the product W H is never held whole.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import kl_div, xlogy

from suffuse._base.features import blocks_of_rows

Array = NDArray[Any]

# The least value of the model that is divided by. The callers bring X to a scale near 1.
_FLOOR = float(np.finfo(np.float32).eps)
_LEAST_SINGLE = 1e-25
_ENTRIES_AT_ONCE = 2**13


def divergence(X: Any, W: Array, H: Array, beta: float) -> float:
    """The beta divergence of W H from X."""
    if sparse.issparse(X) and beta in (1, 2):
        x, W, H = X.data.astype(float), W.astype(float), H.astype(float)
        if beta == 2:
            total = x @ x / 2 - np.vdot(X @ H.T, W) + np.vdot(W.T @ W, H @ H.T) / 2
        else:
            model = np.maximum(_model_at_entries(X, W, H), _FLOOR)
            total = xlogy(x, x / model).sum() - x.sum() + W.sum(axis=0) @ H.sum(axis=1)
    else:
        total = sum(_block_divergence(x, model, beta) for _, x, model in _blocks(X, W, H))
    return max(float(total), 0.0)


def gradient_parts(X: Any, W: Array, H: Array, beta: float) -> tuple[Array, Array]:
    """What pulls W up and what pushes it down; the gradient is the second less the first."""
    if beta == 2:
        # Subnormal numbers are slow, and BLAS is fastest on X as it lies in memory.
        like = H if H.dtype == X.dtype else (H * (H > _LEAST_SINGLE)).astype(X.dtype)
        pull = X @ like.T if sparse.issparse(X) or X.flags.c_contiguous else (like @ X.T).T
        return pull, W @ (H @ H.T)
    pull, push = np.empty_like(W), np.empty_like(W)
    if beta == 1:
        push[:] = H.sum(axis=1)
        if sparse.issparse(X):
            ratios = X.data / np.maximum(_model_at_entries(X, W, H), _FLOOR)
            return sparse.csr_array((ratios, X.indices, X.indptr), X.shape) @ H.T, push
    for rows, x, model in _blocks(X, W, H):
        if beta < 2:
            np.maximum(model, _FLOOR, out=model)
        if beta == 1:
            pull[rows] = np.divide(x, model, out=model) @ H.T
        else:
            power = model ** (beta - 2)
            pull[rows], push[rows] = (power * x) @ H.T, (power * model) @ H.T
    return pull, push


def _blocks(X: Any, W: Array, H: Array) -> Iterator[tuple[slice, Array, Array]]:
    for rows in blocks_of_rows(np.broadcast_to(0, X.shape)):
        yield rows, X[rows].toarray() if sparse.issparse(X) else X[rows], W[rows] @ H


def _block_divergence(x: Array, model: Array, beta: float) -> float:
    if beta == 2:
        model -= x
        return float(np.vdot(model, model)) / 2
    x, model = x.astype(float), model.astype(float)
    if beta <= 1:
        model = np.where(x > 0, np.maximum(model, _FLOOR), model)
    if beta == 1:
        return kl_div(x, model).sum()
    if beta == 0:
        return (x / model - np.log(x / model) - 1).sum()
    cross = x * np.where(x > 0, model, 1) ** (beta - 1)
    return (x**beta + (beta - 1) * model**beta - beta * cross).sum() / (beta * (beta - 1))


def _model_at_entries(X: sparse.csr_array, W: Array, H: Array) -> Array:
    rows, columns = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), np.ascontiguousarray(H.T)
    model = np.empty(X.nnz, W.dtype)
    for start in range(0, X.nnz, _ENTRIES_AT_ONCE):
        part = slice(start, start + _ENTRIES_AT_ONCE)
        model[part] = np.einsum("ij,ij->i", W[rows[part]], columns[X.indices[part]])
    return model

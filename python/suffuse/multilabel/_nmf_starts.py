"""Where NMF starts: at random, or from the singular vectors (Boutsidis, Gallopoulos 2008)."""

import math
from typing import Any

import numpy as np

from suffuse.multilabel._nmf_losses import Array


def random_start(X: Any, k: int, rng: Any) -> tuple[Array, Array]:
    """Half-normal factors whose product is of the size of X."""
    H, W = (
        typical_entry(X, k) * np.abs(rng.standard_normal(shape).astype(X.dtype))
        for shape in ((k, X.shape[1]), (X.shape[0], k))
    )
    return W, H


def svd_start(X: Any, k: int, variant: str | None, rng: Any) -> tuple[Array, Array]:
    """The heavier sign of each singular pair; `variant` says what becomes of the zeros.

    "nndsvda" puts the mean of X there, and "nndsvdar" noise of a hundredth of it. Both depend on
    the unit of X, so None puts a share of a factor's typical entry.
    """
    from sklearn.utils.extmath import randomized_svd

    top = float(X.max()) or 1.0
    left, values, right = randomized_svd(X / top, k, random_state=rng)
    W, H = np.zeros(left.shape, X.dtype), np.zeros(right.shape, X.dtype)
    for c, value in enumerate(values):
        halves = [(np.maximum(s * left[:, c], 0), np.maximum(s * right[c], 0)) for s in (-1, 1)]
        u, v = max(halves, key=lambda half: np.linalg.norm(half[0]) * np.linalg.norm(half[1]))
        if u.any() and v.any():
            balance = math.sqrt(np.linalg.norm(v) / np.linalg.norm(u))
            W[:, c], H[c] = math.sqrt(value) * balance * u, math.sqrt(value) / balance * v
    for factor in (W, H):
        zeros = factor < 1e-6
        factor *= math.sqrt(top)
        if variant == "nndsvdar":
            factor[zeros] = np.abs(rng.standard_normal(zeros.sum())) * X.mean() / 100
        elif variant is None:
            factor[zeros] = typical_entry(X, k) / 10
        else:
            factor[zeros] = X.mean() if variant == "nndsvda" else 0
    return W, H


def typical_entry(X: Any, k: int) -> float:
    """The entry of constant factors whose product has the mean of X."""
    return math.sqrt(X.mean() / k)

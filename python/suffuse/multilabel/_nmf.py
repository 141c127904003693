"""Non-negative matrix factorisation, X ~ W H, by multiplicative updates (Lee, Seung 2001).

The loss is a beta divergence: 2 is half the squared Frobenius norm, 1 is Kullback-Leibler and 0 is
Itakura-Saito. Outside 1 <= beta <= 2, each step is damped by the exponent of Fevotte and Idier
(2011), so that the loss cannot rise. X is an array or a CSR matrix, and the product W H is only
formed in blocks.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import kl_div, xlogy

from suffuse._base.features import blocks_of_rows

Array = NDArray[Any]

_CHECK_EVERY = 10
_SINGLE_PRECISION_ENTRIES = 2**20
_PROJECTION_STEPS = 500
_PROJECTION_TOLERANCE = 1e-5
_MAX_DIRECT_RANK = 100
_ACTIVE_SET_STEPS = 8


# The lower bound on W H where it is a divisor. Callers rescale X to a magnitude near 1.
_EPSILON = float(np.finfo(np.float32).eps)
_MIN_FLOAT32_ENTRY = 1e-25
_BATCH_ENTRIES = 2**13


@dataclass(frozen=True)
class Penalty:
    """An elastic-net penalty: l1 times a factor's sum, plus l2 times half its sum of squares."""

    l1: float = 0.0
    l2: float = 0.0

    def value(self, factor: Array) -> float:
        return self.l1 * float(factor.sum()) + self.l2 * float(np.vdot(factor, factor)) / 2


@dataclass(frozen=True)
class Objective:
    """The beta divergence, and the penalties on W and on H."""

    beta: float = 2.0
    penalty_w: Penalty = Penalty()
    penalty_h: Penalty = Penalty()

    def error(self, X: Any, W: Array, H: Array) -> float:
        """The square root of twice the objective: for beta 2 alone, the Frobenius norm."""
        return math.sqrt(
            2
            * (_divergence(X, W, H, self.beta) + self.penalty_w.value(W) + self.penalty_h.value(H))
        )

    def rescaled(self, scale: float) -> "Objective":
        """The equivalent objective when the factors are divided by `scale`, X by its square."""

        def convert(penalty: Penalty) -> Penalty:
            l1 = penalty.l1 and penalty.l1 * scale ** (1 - 2 * self.beta)
            return Penalty(l1, penalty.l2 and penalty.l2 * scale ** (2 - 2 * self.beta))

        return replace(self, penalty_w=convert(self.penalty_w), penalty_h=convert(self.penalty_h))


@dataclass(frozen=True)
class Factors:
    """The factors of X ~ W H, and whether the iteration converged."""

    W: Array
    H: Array
    n_iter: int
    converged: bool


def factorize(
    X: Any,
    inits: Iterable[tuple[Array, Array]],
    objective: Objective,
    tol: float,
    max_iter: int,
    report: Callable[[int, float], None] | None = None,
) -> Factors:
    """Run from each initial pair (W, H) in `inits`, and return the best factors.

    A run stops when ten iterations lower its error by at most `tol` times its initial error. The
    initial factors are not modified.
    """
    scale = _safe_scale(math.sqrt(X.max()))
    X, objective = _rescale(X, scale), objective.rescaled(scale)
    # The update of H is that of W on the transposed problem.
    X_update = _in_update_precision(X, objective.beta)
    X_transposed = X.T.tocsr() if sparse.issparse(X) else X_update.T

    def run(W: Array, H: Array) -> tuple[float, Factors]:
        first = previous = objective.error(X, W, H)
        for n_iter in range(1, max_iter + 1):
            _update(X_update, W, H, objective.beta, objective.penalty_w)
            _update(X_transposed, H.T, W.T, objective.beta, objective.penalty_h)
            if n_iter % _CHECK_EVERY:
                continue
            _flush_subnormals(W)
            _flush_subnormals(H)
            if tol > 0 or report:
                error = objective.error(X, W, H)
                if report:
                    report(n_iter, error * scale**objective.beta)
                if tol > 0 and previous - error <= tol * first:
                    return error, Factors(W * scale, H * scale, n_iter, True)
                previous = error
        return objective.error(X, W, H), Factors(W * scale, H * scale, max_iter, False)

    return min((run(W / scale, H / scale) for W, H in inits), key=lambda result: result[0])[1]


def project(X: Any, H: Array, objective: Objective) -> Array:
    """Solve for W with H fixed. Each row converges separately, so rows are independent."""
    scale = _safe_scale(float(H.max()))
    X, H, objective = _rescale(X, scale), H / scale, objective.rescaled(scale)
    row_scale = np.asarray(X.sum(axis=1)) / (H.sum() or 1)
    W = np.outer(row_scale, H.any(axis=1)).astype(X.dtype)
    if objective.beta == 2:
        # Multiplicative updates would need thousands of iterations for this convex problem.
        data = _gradient_parts(X, W, H, 2)[0] - objective.penalty_w.l1
        gram = H @ H.T + objective.penalty_w.l2 * np.eye(len(H), dtype=H.dtype)
        if len(H) <= _MAX_DIRECT_RANK and H.any():
            for block in blocks_of_rows(np.broadcast_to(0, (len(W), gram.size))):
                W[block] = _active_set_guess(data[block], gram)
    else:
        data = X
    active_rows = np.arange(len(W))
    for _ in range(_PROJECTION_STEPS // _CHECK_EVERY):
        rows = np.asfortranarray(W[active_rows])
        for _ in range(_CHECK_EVERY):
            before = rows.copy(order="F")
            if objective.beta == 2:
                _coordinate_descent_step(rows, data, gram)
            else:
                _update(data, rows, H, objective.beta, objective.penalty_w)
        _flush_subnormals(rows)
        W[active_rows] = rows
        moved = np.abs(rows - before).max(axis=1) > _PROJECTION_TOLERANCE * rows.max(axis=1)
        if not moved.any():
            break
        if not moved.all():
            active_rows, data = active_rows[moved], data[moved]
    return W * scale


def reconstruction_error(X: Any, W: Array, H: Array, beta: float) -> float:
    """The square root of twice the divergence, computed without overflow."""
    scale = _safe_scale(math.sqrt(X.max()))
    return Objective(beta).error(_rescale(X, scale), W / scale, H / scale) * scale**beta


def _in_update_precision(X: Any, beta: float) -> Any:
    """Cast a large dense X to single precision, which halves the time of the updates.

    Each step then has an error of about 1e-7, which the next step corrects.
    """
    is_large = beta == 2 and not sparse.issparse(X) and X.size >= _SINGLE_PRECISION_ENTRIES
    return X.astype(np.float32, copy=False) if is_large else X


def _update(X: Any, W: Array, H: Array, beta: float, penalty: Penalty) -> None:
    """Apply one multiplicative update to W, in place."""
    numerator, denominator = _gradient_parts(X, W, H, beta)
    if penalty.l1:
        denominator += penalty.l1
    if penalty.l2 and beta == 1:
        # This minimises the majorising function exactly. Adding l2 W could overshoot here.
        denominator = (denominator + np.sqrt(denominator**2 + 4 * penalty.l2 * W * numerator)) / 2
    elif penalty.l2:
        denominator += penalty.l2 * W
    denominator[denominator == 0] = np.inf
    if 1 <= beta <= 2:
        W *= numerator  # Multiply first: the ratio alone could overflow where W is 0.
        W /= denominator
    else:
        W *= (numerator / denominator) ** (1 / (2 - beta) if beta < 1 else 1 / (beta - 1))


def _active_set_guess(target: Array, gram: Array) -> Array:
    """Approximate non-negative least squares: guess the zeros, solve for the rest, repeat."""
    identity = np.eye(len(gram))
    gram = gram + identity * np.finfo(gram.dtype).eps * 10 * gram.trace()
    W = np.linalg.solve(gram, target.T).T
    support = W > 0
    rows = np.flatnonzero(~support.all(axis=1))
    for _ in range(_ACTIVE_SET_STEPS):
        free, targets = support[rows], target[rows]
        systems = np.where(free[:, :, None] & free[:, None], gram, identity)
        W[rows] = solved = np.linalg.solve(systems, (targets * free)[..., None])[..., 0]
        support[rows] = np.where(free, solved > 0, targets > solved @ gram)
        if not len(rows := rows[(support[rows] != free).any(axis=1)]):
            break
    return np.maximum(W, 0)


def _coordinate_descent_step(W: Array, target: Array, gram: Array) -> None:
    for c in np.flatnonzero(gram.diagonal()):
        W[:, c] = np.maximum(W[:, c] + (target[:, c] - W @ gram[c]) / gram[c, c], 0)


def _flush_subnormals(factor: Array) -> None:
    """Set tiny entries to 0 before they become subnormal numbers, which are slow."""
    factor[factor < math.sqrt(np.finfo(factor.dtype).tiny)] = 0


def _safe_scale(size: float) -> float:
    """A power of two near a factor's `size`, or 1 if that is safe, which avoids copying X."""
    return 1.0 if size == 0 or 0.25 <= size <= 1024 else 2.0 ** math.floor(math.log2(size))


def _rescale(X: Any, scale: float) -> Any:
    return X if scale == 1 else (X / scale / scale).astype(X.dtype, copy=False)


def random_init(X: Any, k: int, rng: Any) -> tuple[Array, Array]:
    """Half-normal random factors whose product has about the magnitude of X."""
    H, W = (
        mean_factor_entry(X, k) * np.abs(rng.standard_normal(shape).astype(X.dtype))
        for shape in ((k, X.shape[1]), (X.shape[0], k))
    )
    return W, H


def nndsvd_init(X: Any, k: int, variant: str | None, rng: Any) -> tuple[Array, Array]:
    """Initial factors from the singular vectors of X (Boutsidis, Gallopoulos 2008).

    `variant` says how zeros are filled: "nndsvda" uses the mean of X, and "nndsvdar" noise of a
    hundredth of it. Both depend on the scale of X, so None uses a tenth of `mean_factor_entry`.
    """
    from sklearn.utils.extmath import randomized_svd

    largest = float(X.max()) or 1.0
    left, values, right = randomized_svd(X / largest, k, random_state=rng)
    W, H = np.zeros(left.shape, X.dtype), np.zeros(right.shape, X.dtype)
    for c, value in enumerate(values):
        signed_parts = [
            (np.maximum(s * left[:, c], 0), np.maximum(s * right[c], 0)) for s in (-1, 1)
        ]
        u, v = max(signed_parts, key=lambda pair: np.linalg.norm(pair[0]) * np.linalg.norm(pair[1]))
        if u.any() and v.any():
            balance = math.sqrt(np.linalg.norm(v) / np.linalg.norm(u))
            W[:, c], H[c] = math.sqrt(value) * balance * u, math.sqrt(value) / balance * v
    for factor in (W, H):
        zeros = factor < 1e-6
        factor *= math.sqrt(largest)
        if variant == "nndsvdar":
            factor[zeros] = np.abs(rng.standard_normal(zeros.sum())) * X.mean() / 100
        elif variant is None:
            factor[zeros] = mean_factor_entry(X, k) / 10
        else:
            factor[zeros] = X.mean() if variant == "nndsvda" else 0
    return W, H


def mean_factor_entry(X: Any, k: int) -> float:
    """The entry of constant factors whose product has the mean of X."""
    return math.sqrt(X.mean() / k)


def _divergence(X: Any, W: Array, H: Array, beta: float) -> float:
    """The beta divergence of W H from X."""
    if sparse.issparse(X) and beta in (1, 2):
        x, W, H = X.data.astype(float), W.astype(float), H.astype(float)
        if beta == 2:
            total = x @ x / 2 - np.vdot(X @ H.T, W) + np.vdot(W.T @ W, H @ H.T) / 2
        else:
            product = np.maximum(_product_at_entries(X, W, H), _EPSILON)
            total = xlogy(x, x / product).sum() - x.sum() + W.sum(axis=0) @ H.sum(axis=1)
    else:
        total = sum(_block_divergence(x, product, beta) for _, x, product in _blocks(X, W, H))
    return max(float(total), 0.0)


def _gradient_parts(X: Any, W: Array, H: Array, beta: float) -> tuple[Array, Array]:
    """The negative and the positive part of the gradient in W. Their ratio is the update."""
    if beta == 2:
        # Subnormal numbers are slow, and BLAS is fastest when X keeps its memory layout.
        H_cast = H if H.dtype == X.dtype else (H * (H > _MIN_FLOAT32_ENTRY)).astype(X.dtype)
        numerator = X @ H_cast.T if sparse.issparse(X) or X.flags.c_contiguous else (H_cast @ X.T).T
        return numerator, W @ (H @ H.T)
    numerator, denominator = np.empty_like(W), np.empty_like(W)
    if beta == 1:
        denominator[:] = H.sum(axis=1)
        if sparse.issparse(X):
            ratios = X.data / np.maximum(_product_at_entries(X, W, H), _EPSILON)
            return sparse.csr_array((ratios, X.indices, X.indptr), X.shape) @ H.T, denominator
    for rows, x, product in _blocks(X, W, H):
        if beta < 2:
            np.maximum(product, _EPSILON, out=product)
        if beta == 1:
            numerator[rows] = np.divide(x, product, out=product) @ H.T
        else:
            power = product ** (beta - 2)
            numerator[rows], denominator[rows] = (power * x) @ H.T, (power * product) @ H.T
    return numerator, denominator


def _blocks(X: Any, W: Array, H: Array) -> Iterator[tuple[slice, Array, Array]]:
    for rows in blocks_of_rows(np.broadcast_to(0, X.shape)):
        yield rows, X[rows].toarray() if sparse.issparse(X) else X[rows], W[rows] @ H


def _block_divergence(x: Array, product: Array, beta: float) -> float:
    if beta == 2:
        product -= x
        return float(np.vdot(product, product)) / 2
    x, product = x.astype(float), product.astype(float)
    if beta <= 1:
        product = np.where(x > 0, np.maximum(product, _EPSILON), product)
    if beta == 1:
        return kl_div(x, product).sum()
    if beta == 0:
        return (x / product - np.log(x / product) - 1).sum()
    cross = x * np.where(x > 0, product, 1) ** (beta - 1)
    return (x**beta + (beta - 1) * product**beta - beta * cross).sum() / (beta * (beta - 1))


def _product_at_entries(X: sparse.csr_array, W: Array, H: Array) -> Array:
    rows, columns = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), np.ascontiguousarray(H.T)
    product = np.empty(X.nnz, W.dtype)
    for start in range(0, X.nnz, _BATCH_ENTRIES):
        part = slice(start, start + _BATCH_ENTRIES)
        product[part] = np.einsum("ij,ij->i", W[rows[part]], columns[X.indices[part]])
    return product

"""Non-negative factors X ~ W H by multiplicative updates (Lee, Seung 2001).

Losses other than Frobenius and Kullback-Leibler damp each step by the exponent of Fevotte and
Idier (2011), which keeps them from rising.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.features import blocks_of_rows
from suffuse.multilabel._nmf_losses import Array, divergence, gradient_parts

_CHECK_EVERY = 10
_SINGLE_PRECISION_ENTRIES = 2**20
_PROJECTION_STEPS = 500
_PROJECTION_TOLERANCE = 1e-5
_MAX_DIRECT_RANK = 100
_SUPPORT_GUESSES = 8


@dataclass(frozen=True)
class Penalty:
    """l1 times the sum of a factor, plus l2 times half the sum of its squares."""

    l1: float = 0.0
    l2: float = 0.0

    def of(self, factor: Array) -> float:
        return self.l1 * float(factor.sum()) + self.l2 * float(np.vdot(factor, factor)) / 2


@dataclass(frozen=True)
class Objective:
    """The beta divergence, and the penalties on W and on H."""

    beta: float = 2.0
    on_w: Penalty = Penalty()
    on_h: Penalty = Penalty()

    def error(self, X: Any, W: Array, H: Array) -> float:
        """The root of twice the objective: without penalties, the Frobenius norm for beta 2."""
        return math.sqrt(2 * (divergence(X, W, H, self.beta) + self.on_w.of(W) + self.on_h.of(H)))

    def in_unit(self, unit: float) -> "Objective":
        """The same objective for factors divided by `unit`, and X by its square."""

        def convert(penalty: Penalty) -> Penalty:
            l1 = penalty.l1 and penalty.l1 * unit ** (1 - 2 * self.beta)
            return Penalty(l1, penalty.l2 and penalty.l2 * unit ** (2 - 2 * self.beta))

        return replace(self, on_w=convert(self.on_w), on_h=convert(self.on_h))


@dataclass(frozen=True)
class Factors:
    """X ~ W H, and how the iteration ended."""

    W: Array
    H: Array
    n_iter: int
    converged: bool


def factorize(
    X: Any,
    starts: Iterable[tuple[Array, Array]],
    objective: Objective,
    tol: float,
    max_iter: int,
    report: Callable[[int, float], None] | None = None,
) -> Factors:
    """The best factors reached from `starts`, which are left unchanged.

    A run stops when ten iterations lower its error by at most `tol` times its first error.
    """
    unit = _unit(math.sqrt(X.max()))
    X, objective = _divided(X, unit), objective.in_unit(unit)
    # The update of H is that of W on the transposed problem.
    stepped = _for_steps(X, objective.beta)
    transposed = X.T.tocsr() if sparse.issparse(X) else stepped.T

    def descend(W: Array, H: Array) -> tuple[float, Factors]:
        first = previous = objective.error(X, W, H)
        for n_iter in range(1, max_iter + 1):
            _update(stepped, W, H, objective.beta, objective.on_w)
            _update(transposed, H.T, W.T, objective.beta, objective.on_h)
            if n_iter % _CHECK_EVERY:
                continue
            _flush(W)
            _flush(H)
            if tol > 0 or report:
                error = objective.error(X, W, H)
                if report:
                    report(n_iter, error * unit**objective.beta)
                if tol > 0 and previous - error <= tol * first:
                    return error, Factors(W * unit, H * unit, n_iter, True)
                previous = error
        return objective.error(X, W, H), Factors(W * unit, H * unit, max_iter, False)

    return min((descend(W / unit, H / unit) for W, H in starts), key=lambda run: run[0])[1]


def project(X: Any, H: Array, objective: Objective) -> Array:
    """The best W for a fixed H. Each row stops by itself, so none depends on the others."""
    unit = _unit(float(H.max()))
    X, H, objective = _divided(X, unit), H / unit, objective.in_unit(unit)
    level = np.asarray(X.sum(axis=1)) / (H.sum() or 1)
    W = np.outer(level, H.any(axis=1)).astype(X.dtype)
    if objective.beta == 2:
        # Multiplicative steps would take thousands of rounds to settle this convex problem.
        data = gradient_parts(X, W, H, 2)[0] - objective.on_w.l1
        gram = H @ H.T + objective.on_w.l2 * np.eye(len(H), dtype=H.dtype)
        if len(H) <= _MAX_DIRECT_RANK and H.any():
            for block in blocks_of_rows(np.broadcast_to(0, (len(W), gram.size))):
                W[block] = _solve_on_supports(data[block], gram)
    else:
        data = X
    moving = np.arange(len(W))
    for _ in range(_PROJECTION_STEPS // _CHECK_EVERY):
        rows = np.asfortranarray(W[moving])
        for _ in range(_CHECK_EVERY):
            before = rows.copy(order="F")
            if objective.beta == 2:
                _sweep_coordinates(rows, data, gram)
            else:
                _update(data, rows, H, objective.beta, objective.on_w)
        _flush(rows)
        W[moving] = rows
        moved = np.abs(rows - before).max(axis=1) > _PROJECTION_TOLERANCE * rows.max(axis=1)
        if not moved.any():
            break
        if not moved.all():
            moving, data = moving[moved], data[moved]
    return W * unit


def reconstruction_error(X: Any, W: Array, H: Array, beta: float) -> float:
    """The root of twice the divergence, without overflow on the way."""
    unit = _unit(math.sqrt(X.max()))
    return Objective(beta).error(_divided(X, unit), W / unit, H / unit) * unit**beta


def _for_steps(X: Any, beta: float) -> Any:
    """A large array is multiplied in single precision, which takes half the time.

    A step is then off by about 1e-7, which the next one mends.
    """
    is_large = beta == 2 and not sparse.issparse(X) and X.size >= _SINGLE_PRECISION_ENTRIES
    return X.astype(np.float32, copy=False) if is_large else X


def _update(X: Any, W: Array, H: Array, beta: float, penalty: Penalty) -> None:
    pull, push = gradient_parts(X, W, H, beta)
    if penalty.l1:
        push += penalty.l1
    if penalty.l2 and beta == 1:
        # The root of the bound's quadratic. Adding l2 W, as below, could overshoot here.
        push = (push + np.sqrt(push**2 + 4 * penalty.l2 * W * pull)) / 2
    elif penalty.l2:
        push += penalty.l2 * W
    push[push == 0] = np.inf
    if 1 <= beta <= 2:
        W *= pull  # Before the division, which alone could overflow where W is 0.
        W /= push
    else:
        W *= (pull / push) ** (1 / (2 - beta) if beta < 1 else 1 / (beta - 1))


def _solve_on_supports(target: Array, gram: Array) -> Array:
    """A start that is mostly the answer: guess which weights are 0, solve for the rest, repeat."""
    identity = np.eye(len(gram))
    gram = gram + identity * np.finfo(gram.dtype).eps * 10 * gram.trace()
    W = np.linalg.solve(gram, target.T).T
    support = W > 0
    rows = np.flatnonzero(~support.all(axis=1))
    for _ in range(_SUPPORT_GUESSES):
        free, wanted = support[rows], target[rows]
        systems = np.where(free[:, :, None] & free[:, None], gram, identity)
        W[rows] = solved = np.linalg.solve(systems, (wanted * free)[..., None])[..., 0]
        support[rows] = np.where(free, solved > 0, wanted > solved @ gram)
        if not len(rows := rows[(support[rows] != free).any(axis=1)]):
            break
    return np.maximum(W, 0)


def _sweep_coordinates(W: Array, target: Array, gram: Array) -> None:
    for c in np.flatnonzero(gram.diagonal()):
        W[:, c] = np.maximum(W[:, c] + (target[:, c] - W @ gram[c]) / gram[c, c], 0)


def _flush(factor: Array) -> None:
    """Entries on their way to 0 would pass through subnormal numbers, which are slow."""
    factor[factor < math.sqrt(np.finfo(factor.dtype).tiny)] = 0


def _unit(size: float) -> float:
    """A power of two near a factor's `size`, or 1 where that is safe and spares a copy of X."""
    return 1.0 if size == 0 or 0.25 <= size <= 1024 else 2.0 ** math.floor(math.log2(size))


def _divided(X: Any, unit: float) -> Any:
    return X if unit == 1 else (X / unit / unit).astype(X.dtype, copy=False)

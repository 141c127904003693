"""Ridge regression on all of many features, such as words, without reducing them first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import centred
from suffuse._base.projection import (
    multiply,
    multiply_columns,
    quantized,
    select_columns,
    used_columns,
)
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer, Screening
from suffuse.labelling.candidates._linear import Linear
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix, is_sparse
from suffuse.labelling.data.coordinates import N_COORDINATES
from suffuse.labelling.data.views import View

# The penalty is this share of the rows' variance.
_PENALTY = 0.5
# A system of more unknowns is solved by iteration.
_MAX_TO_FACTOR = 2000
_MAX_STEPS, _TOLERANCE = 25, 1e-2
# More slopes than this are rounded, to keep a model's file small.
_MANY_SLOPES = 2**18


@dataclass(frozen=True, eq=False)
class ColumnSubset(Scorer, kind="column_subset", keys="columns scorer"):
    """A scorer of sparse rows that reads only the columns that the labelled rows had."""

    columns: NDArray[np.int64]
    scorer: Linear

    def __call__(self, rows: Any) -> Matrix:
        rows = sparse.csr_array(rows)
        if rows.dtype != np.float32 or self.scorer.slopes.dtype != np.float32:
            return self.scorer(select_columns(rows, self.columns, 1))
        return multiply_columns(rows, self.columns, 1, self.scorer.slopes) + self.scorer.intercepts


@dataclass(frozen=True, eq=False)
class WideRidge(Candidate):
    view: View

    def fit(self, problem: Problem) -> Fitted:
        rows, targets = self.view.table[problem.seeds.nodes], problem.seeds.targets.toarray()
        if not sparse.issparse(rows):
            return Fitted(self.view, _fit(rows.astype(float), targets))
        columns = used_columns(rows)
        linear = _fit(select_columns(rows, columns, 1), targets)
        if linear.slopes.size > _MANY_SLOPES:
            linear = Linear(quantized(linear.slopes), linear.intercepts)
        return Fitted(self.view, ColumnSubset(columns, linear))

    def screening(self, problem: Problem) -> Screening | None:
        is_dense = not is_sparse(self.view.table)
        return Screening(self.name) if is_dense and problem.dataset.is_large else None


def propose(problem: Problem) -> list[WideRidge]:
    features = problem.dataset.features
    if features is None or features.table.shape[1] <= N_COORDINATES:
        return []
    if problem.dataset.has_mixed_columns:
        return []
    return [WideRidge.named("wide ridge", problem, features)]


def _fit(rows: Any, targets: Matrix) -> Linear:
    unit = abs(rows).max() or 1.0
    rows = rows / unit
    centre, mean = rows.mean(axis=0), targets.mean(axis=0)
    penalty = _PENALTY * max((rows * rows).sum() / len(targets) - centre @ centre, 1e-12)
    if not sparse.issparse(rows) and rows.shape[1] <= min(len(targets), _MAX_TO_FACTOR):
        rows -= centre
        gram = rows.T @ rows + penalty * np.eye(rows.shape[1])
        slopes = np.linalg.solve(gram, rows.T @ (targets - mean))
    else:
        slopes = rows.T @ centred(_solve_dual(rows, targets - mean, float(penalty)))
    return Linear(slopes / unit, mean - centre @ slopes)


def _solve_dual(rows: Any, targets: Matrix, penalty: float) -> Matrix:
    """Solve the dual problem, which has one unknown for each row."""
    if len(targets) <= _MAX_TO_FACTOR:
        gram = rows @ rows.T
        gram = centred(centred(gram.toarray() if sparse.issparse(gram) else gram).T)
        return np.linalg.solve(gram + penalty * np.eye(len(gram)), targets)
    rows = rows.astype(np.float32)
    columns = rows.T.tocsr() if sparse.issparse(rows) else rows.T
    return _conjugate_gradients(
        lambda v: centred(multiply(rows, multiply(columns, v))) + penalty * v,
        targets.astype(np.float32),
    )


def _conjugate_gradients(apply: Callable[[Matrix], Matrix], right: Matrix) -> Matrix:
    """Solve for all columns at once, which SciPy's solver cannot."""
    solution, residual, direction = np.zeros_like(right), right.copy(), right.copy()
    first = squares = _dots(residual, residual)
    for _ in range(_MAX_STEPS):
        product = apply(direction)
        step = squares / _dots(direction, product)
        solution += step * direction
        residual -= step * product
        squares, before = _dots(residual, residual), squares
        if squares.sum() < _TOLERANCE**2 * first.sum():
            break
        direction = residual + squares / before * direction
    return solution


def _dots(one: Matrix, other: Matrix) -> Matrix:
    """The dot product of each pair of columns, which is never exactly zero."""
    return np.asarray(np.einsum("ij,ij->j", one, other) + np.finfo(one.dtype).tiny)

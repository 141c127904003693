"""Kernel ridge regression on the weighted columns, with the kernel exp(-distance)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffuse.labelling._backend import Matrix
from suffuse.labelling._problem import Problem
from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._by_column import ByColumn, Scaled
from suffuse.labelling.candidates._trees import suits_trees
from suffuse.labelling.candidates._weighted import weighted_examples

_PENALTY = 0.03
# The fit is cubic in the labels. With more, trees do as well.
_MOST_SEEDS = 1500
# So many pairs stay in the cache.
_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class KernelSum(Scorer, kind="kernel sum"):
    centres: Matrix
    coefficients: Matrix
    mean: Matrix

    def __call__(self, rows: Any) -> Matrix:
        blocks = np.array_split(rows.astype(float), len(rows) * len(self.centres) // _BLOCK + 1)
        sums = [_kernel(block, self.centres) @ self.coefficients for block in blocks]
        return np.concatenate(sums) + self.mean


class KernelRidge(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        weighted = problem.shared(weighted_examples)
        rows, mean = weighted.rows.astype(float), weighted.targets.mean(axis=0, dtype=float)
        gram = _kernel(rows, rows) + _PENALTY * np.eye(len(rows))
        return Scaled(
            weighted.scale, KernelSum(rows, np.linalg.solve(gram, weighted.targets - mean), mean)
        )


def propose(problem: Problem) -> list[KernelRidge]:
    is_suited = suits_trees(problem) and len(problem.seeds.nodes) <= _MOST_SEEDS
    return [KernelRidge.named("kernel ridge", problem)] if is_suited else []


def _kernel(rows: Matrix, centres: Matrix) -> Matrix:
    """The rows have a variance of 1, so half a squared distance is 1 for a typical pair."""
    halves = rows @ centres.T
    halves -= (rows**2).sum(axis=1, keepdims=True) / 2
    halves -= (centres**2).sum(axis=1) / 2 + 1e-9  # The root would magnify rounding near 0.
    kernel = np.abs(halves, dtype=np.float32)
    np.sqrt(kernel, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel).astype(float)

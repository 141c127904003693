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
        left, right = _factors(rows, self.centres)
        blocks = np.array_split(left, len(rows) * len(self.centres) // _BLOCK + 1)
        sums = [_kernel(block @ right) @ self.coefficients for block in blocks]
        return np.concatenate(sums) + self.mean


class KernelRidge(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        weighted = problem.shared(weighted_examples)
        rows, mean = weighted.rows.astype(float), weighted.targets.mean(axis=0, dtype=float)
        gram = _kernel(np.matmul(*_factors(rows, rows))) + _PENALTY * np.eye(len(rows))
        return Scaled(
            weighted.scale, KernelSum(rows, np.linalg.solve(gram, weighted.targets - mean), mean)
        )


def propose(problem: Problem) -> list[KernelRidge]:
    is_suited = suits_trees(problem) and len(problem.seeds.nodes) <= _MOST_SEEDS
    return [KernelRidge.named("kernel ridge", problem)] if is_suited else []


def _factors(rows: Any, centres: Matrix) -> tuple[Matrix, Matrix]:
    """Their product is half of each squared distance, which is 1 for a typical pair."""
    own, theirs = (np.einsum("ij,ij->i", each, each, dtype=float) / 2 for each in (rows, centres))
    left = np.column_stack([rows, own, np.ones(len(rows))])
    # The root would magnify rounding near 0.
    return left, np.vstack([-centres.T, np.ones(len(centres)), theirs + 1e-9])


def _kernel(halves: Matrix) -> Matrix:
    kernel = np.abs(halves, dtype=np.float32)
    np.sqrt(kernel, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel).astype(float)

"""Kernel ridge regression on the weighted columns, with the kernel exp(-distance)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffuse import _core
from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import ColumnCandidate, Scaled, suits_column_models
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import weighted_set
from suffuse.labelling.data.backend import Matrix

_PENALTY = 0.03
# The fit is cubic in the labels. With more, trees do as well.
_MAX_SEEDS = 1500
# A block of this many pairs stays in the cache.
_BLOCK = 2**17


@dataclass(frozen=True, eq=False)
class KernelSum(Scorer, kind="kernel_sum", keys="centres coefficients mean"):
    centres: Matrix
    coefficients: Matrix
    mean: Matrix

    def __call__(self, rows: Any) -> Matrix:
        centres = np.ascontiguousarray(self.centres, np.float32)
        blocks = np.array_split(rows, len(rows) * len(centres) // _BLOCK + 1)
        sums = [
            _core.affinity.exponential_affinity(block, centres) @ self.coefficients
            for block in blocks
        ]
        return np.concatenate(sums) + self.mean


class KernelRidge(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        weighted = problem.cached(weighted_set)
        rows, mean = weighted.rows, weighted.targets.mean(axis=0, dtype=float)
        gram = _core.affinity.exponential_affinity(rows, rows) + _PENALTY * np.eye(len(rows))
        coefficients = np.linalg.solve(gram, weighted.targets - mean)
        return Scaled(weighted.scaler, KernelSum(rows.astype(float), coefficients, mean))


def propose(problem: Problem) -> list[KernelRidge]:
    is_suited = suits_column_models(problem) and len(problem.seeds.nodes) <= _MAX_SEEDS
    return [KernelRidge.named("kernel ridge", problem)] if is_suited else []

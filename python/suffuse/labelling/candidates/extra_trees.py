"""Extremely randomised trees on the weighted columns and their principal components.

The components allow oblique decision boundaries, which the unlabelled rows help to place.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import (
    ColumnCandidate,
    Floats,
    Scaled,
    suits_column_models,
)
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import grow_forest, weighted_set
from suffuse.labelling.data.backend import Matrix

_N_TREES = 96
_N_COMPONENTS = 8
_SHARE_OF_COMPONENTS = 1 / 3


@dataclass(frozen=True, eq=False)
class WithComponents(Scorer, kind="with_components", keys="axes scorer"):
    axes: Matrix
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(_with_components(rows, self.axes))


class ExtraTrees(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        weighted = problem.cached(weighted_set)
        all_rows = np.concatenate([weighted.rows, weighted.unlabelled], dtype=float)
        all_rows -= all_rows.mean(axis=0)
        axes = np.linalg.eigh(all_rows.T @ all_rows).eigenvectors[:, -_N_COMPONENTS:].copy()
        weights = np.sqrt(weighted.importances)
        n_tries = 2 * (weights.sum() ** 2 / (weights**2).sum()) ** 0.5
        each = weights.sum() * _SHARE_OF_COMPONENTS / (1 - _SHARE_OF_COMPONENTS) / axes.shape[1]
        weights = np.append(weights, np.full(axes.shape[1], each))
        trees, _ = grow_forest(
            problem, _with_components(weighted.rows, axes), weights, _N_TREES, n_tries, True
        )
        return Scaled(weighted.scaler, WithComponents(axes, trees))


def propose(problem: Problem) -> list[ExtraTrees]:
    return [ExtraTrees.named("extra trees", problem)] if suits_column_models(problem) else []


def _with_components(rows: Floats, axes: Matrix) -> Floats:
    return np.concatenate([rows, rows @ axes], axis=1, dtype=np.float32)

"""Extremely randomised trees on the weighted columns and their principal components.

The components give slanting borders, which the unlabelled rows help to place.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._by_column import ByColumn, Scaled
from suffuse.labelling.candidates._columns import Floats
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import grow_forest, suits_trees
from suffuse.labelling.candidates._weighted import weighted_examples
from suffuse.labelling.data.backend import Matrix

_TREES = 96
_COMPONENTS = 8
_SHARE_OF_COMPONENTS = 1 / 3


@dataclass(frozen=True, eq=False)
class WithComponents(Scorer, kind="with components", keys="axes scorer"):
    axes: Matrix
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(_widened(rows, self.axes))


class ExtraTrees(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        weighted = problem.shared(weighted_examples)
        every = np.concatenate([weighted.rows, weighted.others], dtype=float)
        every -= every.mean(axis=0)
        axes = np.linalg.eigh(every.T @ every).eigenvectors[:, -_COMPONENTS:].copy()
        chances = np.sqrt(weighted.importances)
        n_tries = 2 * (chances.sum() ** 2 / (chances**2).sum()) ** 0.5
        each = chances.sum() * _SHARE_OF_COMPONENTS / (1 - _SHARE_OF_COMPONENTS) / axes.shape[1]
        chances = np.append(chances, np.full(axes.shape[1], each))
        trees, _ = grow_forest(
            problem, _widened(weighted.rows, axes), chances, _TREES, n_tries, True
        )
        return Scaled(weighted.scale, WithComponents(axes, trees))


def propose(problem: Problem) -> list[ExtraTrees]:
    return [ExtraTrees.named("extra trees", problem)] if suits_trees(problem) else []


def _widened(rows: Floats, axes: Matrix) -> Floats:
    return np.concatenate([rows, rows @ axes], axis=1, dtype=np.float32)

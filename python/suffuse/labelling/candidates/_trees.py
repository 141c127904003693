"""Decision trees, and the training set with its columns weighted by the trees' importances."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import ColumnScaler, Floats, TrainingSet, training_set
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

_N_TREES, _N_EXTRA_TREES = 64, 32
# With more labels than this, fewer trees with larger leaves do as well.
_MANY_SEEDS = 1000
# A categorical column is tried at most as often as this many numeric columns.
_MAX_CATEGORY_WEIGHT = 2
_IMPORTANCE_POWER = 0.75
_MAX_WEIGHTED_COLUMNS, _N_UNLABELLED = 256, 1500


@dataclass(frozen=True, eq=False)
class Trees(Scorer, kind="trees", keys="integers floats intercepts"):
    """`intercepts` plus the leaves that a row reaches. The arrays have the kernel's layout."""

    integers: list[NDArray[np.int32]]
    floats: list[Floats]
    intercepts: Matrix

    def __call__(self, rows: Any) -> Matrix:
        n_targets = len(self.intercepts)
        sums = _core.trees.predict(self.integers, self.floats, rows, n_targets, Runtime(1))
        return np.add(sums, self.intercepts, out=sums)


class WeightedSet(NamedTuple):
    """The training set with a total variance of 1, and the most important column first."""

    scaler: ColumnScaler
    rows: Floats
    targets: Floats
    unlabelled: Floats
    importances: Matrix


def feature_weights(training: TrainingSet) -> Matrix:
    """How likely a split is to try each feature. Their sum is about the number of columns."""
    sizes = np.bincount(training.sources)[training.sources]
    return training.shares * np.minimum(np.sqrt(sizes), _MAX_CATEGORY_WEIGHT)


def grow_forest(
    problem: Problem, rows: Floats, weights: Matrix, n_trees: int, n_tries: float, extra: bool
) -> tuple[Trees, Matrix]:
    """A forest on `rows`, one for each of the training set, and its feature importances."""
    targets = problem.cached(training_set).targets
    shrinkage = max(len(rows) / _MANY_SEEDS, 1) ** 0.5
    integers, floats, gains = _core.trees.forest(
        rows,
        targets,
        weights,
        n_trees=round(n_trees / shrinkage),
        n_tries=max(round(n_tries), 1),
        min_rows=round(shrinkage),
        extra=extra,
        seed=problem.random_seed,
        runtime=problem.fold_runtime,
    )
    gains = np.maximum(gains, 0) + 1e-12
    return Trees(integers, floats, np.zeros(targets.shape[1])), gains / gains.sum()


def random_forest(problem: Problem) -> tuple[Trees, Matrix]:
    """A split tries a third of the columns, so that a few decisive ones are found among many."""
    training = problem.cached(training_set)
    weights = feature_weights(training)
    n_tries = max(min(weights.sum() / 3, 3 * weights.sum() ** 0.5), 2)
    return grow_forest(problem, training.rows, weights, _N_TREES, n_tries, extra=False)


def weighted_set(problem: Problem) -> WeightedSet:
    training = problem.cached(training_set)
    weights = feature_weights(training)
    # A random forest's importances favour columns with many values, and those of extra trees don't.
    n_tries = 2 * weights.sum() ** 0.5
    _, unbiased = grow_forest(problem, training.rows, weights, _N_EXTRA_TREES, n_tries, extra=True)
    own = (problem.cached(random_forest)[1] + unbiased) / 2
    pooled = np.bincount(training.sources, own)[training.sources] * training.shares
    # The two features of a binary column get equal weights, or a third category would resemble one.
    importances = np.where(training.shares == 0.5, pooled, (own + pooled) / 2)
    kept = np.argsort(-importances, kind="stable")[:_MAX_WEIGHTED_COLUMNS]
    sample = problem.dataset.columns.table[problem.unlabelled[:_N_UNLABELLED]]
    parts = training.rows[:, kept], training.scaler.select(kept)(sample)
    factors = importances[kept] ** _IMPORTANCE_POWER
    factors /= (np.concatenate(parts).var(axis=0) @ factors**2) ** 0.5 or 1
    rows, unlabelled = (np.multiply(part, factors, dtype=np.float32, order="C") for part in parts)
    scaler = training.scaler.select(kept, factors)
    return WeightedSet(scaler, rows, training.targets, unlabelled, importances[kept])

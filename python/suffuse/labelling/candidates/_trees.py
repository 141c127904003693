"""What forests and boosting share: the fitted trees, and which features a split tries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import Examples, Floats, examples_of, has_columns
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

# A split costs as much more as there are classes.
_MOST_CLASSES = 128
_FEWEST_SEEDS = 8
# With more labels than this, fewer trees with larger leaves do as well.
_MANY_SEEDS = 1000
# A column of categories is tried at most as often as this many columns of numbers.
_MOST_TURNS = 2


@dataclass(frozen=True, eq=False)
class Trees(Scorer, kind="trees", keys="integers floats start"):
    """`start` plus the leaves that a row reaches. The arrays are the kernel's."""

    integers: list[NDArray[np.int32]]
    floats: list[Floats]
    start: Matrix

    def __call__(self, rows: Any) -> Matrix:
        sums = _core.trees.predict(self.integers, self.floats, rows, len(self.start), Runtime(1))
        return np.add(sums, self.start, out=sums)


def suits_trees(problem: Problem) -> bool:
    seeds = problem.seeds
    return (
        has_columns(problem)
        and seeds.n_classes <= _MOST_CLASSES
        and len(seeds.nodes) >= _FEWEST_SEEDS
    )


def chances_of(examples: Examples) -> Matrix:
    """How likely a split is to try each feature. Their sum counts the columns."""
    sizes = np.bincount(examples.sources)[examples.sources]
    return examples.parts * np.minimum(np.sqrt(sizes), _MOST_TURNS)


def grow_forest(
    problem: Problem, rows: Floats, chances: Matrix, n_trees: int, n_tries: float, extra: bool
) -> tuple[Trees, Matrix]:
    """The trees for the problem's examples as `rows`, and each feature's share of their gain."""
    targets = problem.shared(examples_of).targets
    plenty = max(len(rows) / _MANY_SEEDS, 1)
    integers, floats, gains = _core.trees.forest(
        rows,
        targets,
        chances,
        n_trees=round(n_trees / plenty**0.5),
        n_tries=max(round(n_tries), 1),
        min_rows=round(plenty**0.5),
        extra=extra,
        seed=problem.seed,
        runtime=problem.own_runtime,
    )
    gains = np.maximum(gains, 0) + 1e-12
    return Trees(integers, floats, np.zeros(targets.shape[1])), gains / gains.sum()

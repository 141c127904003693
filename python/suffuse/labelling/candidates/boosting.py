"""Gradient boosting of shallow trees."""

import numpy as np

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._base import Scorer, Softmax
from suffuse.labelling.candidates._by_column import ByColumn, Scaled
from suffuse.labelling.candidates._columns import examples_of
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import Trees, chances_of, suits_trees

# One tree serves all classes, and a shallow one cannot tell many apart.
_MOST_CLASSES = 16


class Boosting(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        examples = problem.shared(examples_of)
        chances, start = chances_of(examples), examples.targets.mean(axis=0, dtype=float)
        if problem.task == "classes":
            start = np.log(problem.seeds.counts + 0.5)
        # More labels bear more and deeper trees.
        doublings = max(np.log2(len(examples.rows) / 200), 0)
        integers, floats, _ = _core.trees.boost(
            examples.rows,
            examples.targets,
            chances,
            start,
            loss="softmax" if problem.task == "classes" else "squared",
            n_rounds=round(60 + 15 * doublings),
            rate=0.15,
            depth=round(3 + doublings / 2),
            n_tries=round(max(min(chances.sum() / 2, 4 * chances.sum() ** 0.5), 2)),
            min_rows=3,
            penalty=1.0,
            seed=problem.seed,
            runtime=Runtime(1),
        )
        trees = Trees(integers, floats, start)
        return Scaled(examples.scale, Softmax(trees) if problem.task == "classes" else trees)


def propose(problem: Problem) -> list[Boosting]:
    is_suited = suits_trees(problem) and problem.seeds.n_classes <= _MOST_CLASSES
    return [Boosting.named("boosting", problem)] if is_suited else []

"""Gradient boosting of shallow trees."""

import numpy as np

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import (
    ColumnCandidate,
    Scaled,
    Softmax,
    suits_column_models,
    training_set,
)
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import Trees, feature_weights

# One tree serves all classes, and a shallow tree cannot separate many.
_MAX_CLASSES = 16


class Boosting(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        training = problem.cached(training_set)
        weights, intercepts = feature_weights(training), training.targets.mean(axis=0, dtype=float)
        if problem.task == "classes":
            intercepts = np.log(problem.seeds.counts + 0.5)
        # More labels support more and deeper trees.
        doublings = max(np.log2(len(training.rows) / 200), 0)
        integers, floats, _ = _core.trees.boost(
            training.rows,
            training.targets,
            weights,
            intercepts,
            loss="softmax" if problem.task == "classes" else "squared",
            n_rounds=round(60 + 15 * doublings),
            rate=0.15,
            depth=round(3 + doublings / 2),
            n_tries=round(max(min(weights.sum() / 2, 4 * weights.sum() ** 0.5), 2)),
            min_rows=3,
            penalty=1.0,
            seed=problem.random_seed,
            runtime=Runtime(1),
        )
        trees = Trees(integers, floats, intercepts)
        return Scaled(training.scaler, Softmax(trees) if problem.task == "classes" else trees)


def propose(problem: Problem) -> list[Boosting]:
    is_suited = suits_column_models(problem) and problem.seeds.n_classes <= _MAX_CLASSES
    return [Boosting.named("boosting", problem)] if is_suited else []

"""A random forest."""

from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import (
    ColumnCandidate,
    Scaled,
    suits_column_models,
    training_set,
)
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import random_forest


class Forest(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        return Scaled(problem.cached(training_set).scaler, problem.cached(random_forest)[0])


def propose(problem: Problem) -> list[Forest]:
    return [Forest.named("forest", problem)] if suits_column_models(problem) else []

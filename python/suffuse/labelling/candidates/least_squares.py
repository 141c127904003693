"""Ridge regression for values and tags, with the penalty of the least leave-one-out error."""

from dataclasses import dataclass

import numpy as np

from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._columns import ColumnCandidate, Scaled, suits_column_models
from suffuse.labelling.candidates._linear import Linear
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import weighted_set
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.views import View

_PENALTIES = np.logspace(-4, 2, 13)
_MIN_SEEDS = 5


@dataclass(frozen=True, eq=False)
class ViewRidge(Candidate):
    view: View

    def fit(self, problem: Problem) -> Fitted:
        rows, targets = self.view.table[problem.seeds.nodes], problem.seeds.targets.toarray()
        return Fitted(self.view, fit_ridge(rows.astype(float), targets))


class WeightedRidge(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        weighted = problem.cached(weighted_set)
        return Scaled(
            weighted.scaler, fit_ridge(weighted.rows.astype(float), weighted.targets.astype(float))
        )


def propose(problem: Problem) -> list[Candidate]:
    dataset = problem.dataset
    views = {"ridge": dataset.coordinates, "smoothed ridge": dataset.smoothed}
    has_few_seeds = len(problem.seeds.nodes) < _MIN_SEEDS and dataset.smoothed is None
    if problem.task == "classes" or has_few_seeds:
        return []
    found: list[Candidate] = [
        ViewRidge.named(n, problem, view) for n, view in views.items() if view is not None
    ]
    if suits_column_models(problem):
        found.append(WeightedRidge.named("weighted ridge", problem))
    return found


def fit_ridge(rows: Matrix, targets: Matrix) -> Linear:
    return fit_ridge_with_held_out(rows, targets)[0]


def fit_ridge_with_held_out(rows: Matrix, targets: Matrix) -> tuple[Linear, Matrix]:
    """The model and its leave-one-out predictions. All penalties share one SVD."""
    centre, mean = rows.mean(axis=0), targets.mean(axis=0)
    left, singular, right = np.linalg.svd(rows - centre, full_matrices=False)
    along = left.T @ (targets - mean)

    def residuals(penalty: float) -> Matrix:
        kept = singular**2 / (singular**2 + penalty)
        leverages = np.minimum(left**2 @ kept + 1 / len(rows), 1 - 1e-9)
        return (targets - mean - left * kept @ along) / (1 - leverages)[:, None]

    penalty = min(_PENALTIES, key=lambda each: (residuals(each) ** 2).sum())
    slopes = right.T * (singular / (singular**2 + penalty)) @ along
    return Linear(slopes, mean - centre @ slopes), targets - residuals(penalty)

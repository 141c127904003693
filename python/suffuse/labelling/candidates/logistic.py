"""Logistic regression on the weighted columns, so that important ones are penalised least."""

import numpy as np

from suffuse.labelling.candidates._base import Scorer
from suffuse.labelling.candidates._columns import (
    ColumnCandidate,
    Floats,
    Scaled,
    Softmax,
    suits_column_models,
)
from suffuse.labelling.candidates._lbfgs import minimize
from suffuse.labelling.candidates._linear import Linear
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import weighted_set
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import softmax

_PENALTY = 0.02
_MAX_STEPS, _TOLERANCE = 40, 1e-4


class Logistic(ColumnCandidate):
    def fit_regression(self, problem: Problem) -> Scorer:
        weighted = problem.cached(weighted_set)
        linear = fit_logistic(weighted.rows.astype(float), weighted.targets, _PENALTY)
        return Scaled(weighted.scaler, Softmax(linear))


def propose(problem: Problem) -> list[Logistic]:
    is_suited = suits_column_models(problem) and problem.task == "classes"
    return [Logistic.named("logistic", problem)] if is_suited else []


def fit_logistic(rows: Matrix, targets: Floats, penalty: float) -> Linear:
    """Multinomial logistic regression with an L2 penalty, by L-BFGS."""
    mean = rows.mean(axis=0)
    rows = np.column_stack([rows - mean, np.ones(len(rows))])
    # Preconditioning bounds the curvature by about 1 in every direction, so few steps are needed.
    curvatures, axes = np.linalg.eigh(rows.T @ rows)
    units = 1 / np.sqrt(np.maximum(curvatures, 0) / (4 * targets.shape[1]) + penalty)
    rows, penalties = rows @ (axes * units), penalty * units[:, None] ** 2

    def loss_and_gradient(flat: Matrix) -> tuple[float, Matrix]:
        weights = flat.reshape(len(units), -1)
        proba = softmax(rows @ weights)
        loss = (penalties * weights**2).sum() / 2 - (targets * np.log(proba + 1e-300)).sum()
        return loss, (rows.T @ (proba - targets) + penalties * weights).ravel()

    found = minimize(
        loss_and_gradient, np.zeros(len(units) * targets.shape[1]), _MAX_STEPS, _TOLERANCE
    )
    weights = (axes * units) @ found.reshape(len(units), -1)
    return Linear(weights[:-1], weights[-1] - mean @ weights[:-1])

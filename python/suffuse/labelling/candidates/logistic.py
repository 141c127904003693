"""Logistic regression on the weighted columns, so that those that matter are held back least."""

import numpy as np

from suffuse.labelling.candidates._base import Scorer, Softmax
from suffuse.labelling.candidates._by_column import ByColumn, Scaled
from suffuse.labelling.candidates._columns import Floats
from suffuse.labelling.candidates._linear import Linear
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import suits_trees
from suffuse.labelling.candidates._weighted import weighted_examples
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import softmax

_PENALTY = 0.02
_MAX_STEPS = 40


class Logistic(ByColumn):
    def fit_means(self, problem: Problem) -> Scorer:
        weighted = problem.shared(weighted_examples)
        linear = fit_logistic(weighted.rows.astype(float), weighted.targets, _PENALTY)
        return Scaled(weighted.scale, Softmax(linear))


def propose(problem: Problem) -> list[Logistic]:
    return (
        [Logistic.named("logistic", problem)]
        if suits_trees(problem) and problem.task == "classes"
        else []
    )


def fit_logistic(rows: Matrix, shares: Floats, penalty: float) -> Linear:
    """The most probable logits under a normal prior, by L-BFGS."""
    from scipy.optimize import minimize

    mean = rows.mean(axis=0)
    rows = np.column_stack([rows - mean, np.ones(len(rows))])
    # In these units the curvature is at most about 1 in every direction, so few steps are needed.
    curvatures, axes = np.linalg.eigh(rows.T @ rows)
    units = 1 / np.sqrt(np.maximum(curvatures, 0) / (4 * shares.shape[1]) + penalty)
    rows, penalties = rows @ (axes * units), penalty * units[:, None] ** 2

    def loss_and_slope(flat: Matrix) -> tuple[float, Matrix]:
        weights = flat.reshape(len(units), -1)
        proba = softmax(rows @ weights)
        loss = (penalties * weights**2).sum() / 2 - (shares * np.log(proba + 1e-300)).sum()
        return loss, (rows.T @ (proba - shares) + penalties * weights).ravel()

    start, options = np.zeros(len(units) * shares.shape[1]), {"maxiter": _MAX_STEPS, "ftol": 1e-4}
    found = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    weights = (axes * units) @ found.reshape(len(units), -1)
    return Linear(weights[:-1], weights[-1] - mean @ weights[:-1])

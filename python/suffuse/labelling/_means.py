"""The main path for values and tags, where the ensemble is a weighted mean of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import one_blas_thread
from suffuse._base.stored import Stored
from suffuse.labelling._cross_validation import scores_by_fold
from suffuse.labelling._ensemble import shares_of
from suffuse.labelling._predictor import Answers, Predictor, answers_for_rows
from suffuse.labelling.candidates import Candidate, Scorer, candidates_for
from suffuse.labelling.candidates._problem import Problem, draw_folds
from suffuse.labelling.candidates._seeds import sum_by_node
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.data.inputs import ValidatedInput
from suffuse.propagate import Solver
from suffuse.targets import TaskName

# The weights are held to equal shares as firmly as this many labels would hold them.
_PULL = 10
_LEAST_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class MeanEnsemble(Stored, kind="mean ensemble", keys="scorers weights offsets"):
    """From the rows of each scorer's view to the targets: `offsets` plus the weighted scores."""

    scorers: tuple[Scorer, ...]
    weights: Matrix
    offsets: Matrix

    def __call__(self, regions: NDArray[np.int32], *rows: Any) -> Matrix:
        means = np.tile(self.offsets, (len(regions), 1))
        for scorer, weight, own in zip(self.scorers, self.weights, rows, strict=True):
            means += weight * scorer(own)
        return means


class LearnedMeans(NamedTuple):
    """The answers for all rows, and those for held-out nodes beside their targets."""

    answers: Answers
    predictor: Predictor | None
    blend: dict[str, float]
    held_out: Matrix
    truth: Matrix
    n_iter: int
    converged: bool


@one_blas_thread
def learn_means(
    task: TaskName, data: ValidatedInput, rows: Positions, targets: Matrix
) -> LearnedMeans:
    """As `learn`, for labelled `rows` whose `targets` lie between 0 and 1."""
    runtime, rng = data.options.runtime, np.random.default_rng(data.options.seed)
    dataset = dataset_of(data.graph(), runtime)
    labels = sum_by_node(dataset.node_of_row, rows, targets)
    problem = Problem.pose(dataset, labels, Solver("spreading", runtime, tol=1e-4), rng, task)
    candidates = candidates_for(problem)
    mean = problem.seeds.counts / len(labels.nodes)
    held, scores = _out_of_fold(problem, candidates, rng)
    weights = _stack(scores - mean, problem.seeds.shares[held].toarray() - mean)
    chosen = np.flatnonzero(weights)
    fits = [candidates[number].fit(problem) for number in chosen]
    offsets = mean * (1 - weights.sum())
    ensemble = MeanEnsemble(tuple(fit.scorer for fit in fits), weights[chosen], offsets)
    regions = problem.seeds.regions(slice(None))
    means = dataset.backend.map(ensemble, regions, *(fit.view.table for fit in fits))

    answers = answers_for_rows(means, problem.seeds.reached(), dataset.node_of_row, labels)
    answers.scores[rows], answers.reached[rows] = targets, True
    # Each row of a held-out node is a test of its own, so that copies that disagree show.
    place = np.full(dataset.backend.n_nodes + 1, -1)
    place[labels.nodes[held]] = np.arange(len(held))
    tests = place[dataset.node_of_row[rows]]
    return LearnedMeans(
        answers,
        Predictor.of(problem, ensemble, tuple(f.view.transform for f in fits), labels),
        shares_of({candidates[number].name: weights[number] for number in chosen}),
        held_out=(np.tensordot(weights, scores, 1) + offsets)[tests[tests >= 0]],
        truth=targets[tests >= 0],
        n_iter=max(fit.n_iter for fit in fits),
        converged=all(fit.converged for fit in fits),
    )


def _out_of_fold(
    problem: Problem, candidates: Sequence[Candidate], rng: np.random.Generator
) -> tuple[Positions, Matrix]:
    """The held-out seeds that others reach, and the predictions by candidate, seed and target."""
    held = [np.zeros(0, np.intp)]
    parts = [np.zeros((len(candidates), 0, problem.seeds.n_classes))]
    for fold, scores in scores_by_fold(candidates, draw_folds(problem, rng)):
        reached = np.flatnonzero(fold.training.seeds.reached()[fold.held_nodes])
        held.append(fold.held[reached])
        parts.append(np.array(scores)[:, reached])
    return np.concatenate(held), np.concatenate(parts, axis=1)


def _stack(scores: Matrix, truth: Matrix) -> Matrix:
    """Least squares with weights that are not negative (Breiman 1996), on centred targets."""
    from scipy.optimize import nnls

    even = np.full(len(scores), 1 / len(scores))
    if len(truth) < _PULL or not truth.any():
        return even
    least_error = ((scores - truth) ** 2).sum(axis=2).mean(axis=1).min()
    pull = np.sqrt(_PULL * least_error + 1e-12)
    columns = scores.reshape(len(scores), -1).T
    system = np.vstack([columns, pull * np.eye(len(even))])
    weights = nnls(system, np.append(truth, pull * even), maxiter=1000)[0]
    if not weights.any():
        return even * 1e-6
    kept = weights * (weights >= _LEAST_SHARE * weights.sum())
    return kept * weights.sum() / kept.sum()

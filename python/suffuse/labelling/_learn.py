"""From a dataset and its labels to probabilities for every node, on any back end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from suffuse.labelling._backend import Matrix
from suffuse.labelling._cross_validation import cross_validate
from suffuse.labelling._dataset import Dataset
from suffuse.labelling._ensemble import Ensemble, fit_ensemble
from suffuse.labelling._estimate import (
    Estimate,
    estimate_accuracy,
    recall_by_class,
    warn_if_useless,
)
from suffuse.labelling._problem import Problem, draw_folds
from suffuse.labelling._seeds import NodeLabels, sum_by_node
from suffuse.labelling._stacking import fit_stack
from suffuse.labelling._views import Extension
from suffuse.labelling.candidates import Candidate, candidates_for
from suffuse.propagate import KnownLabels, Solution, Solver


class Learned(NamedTuple):
    """The ensemble and how it came about. The scores of `solution` are a table of the back end."""

    problem: Problem
    labels: NodeLabels
    chosen: list[Candidate]
    ensemble: Ensemble
    extensions: tuple[Extension, ...]
    estimate: Estimate | None
    recall: Matrix
    solution: Solution


def learn(
    dataset: Dataset,
    known: KnownLabels,
    solver: Solver,
    seed: int,
    classifiers: Sequence[Any] = (),
    prior: Matrix | None = None,
) -> Learned:
    """Try the candidates on held-out labels, stack them, and score all nodes by the ensemble."""
    labels, rng = (
        sum_by_node(dataset.node_of_row, known.rows, known.shares),
        np.random.default_rng(seed),
    )
    problem = Problem.pose(dataset, labels, solver, rng)
    held_out = cross_validate(
        problem, candidates_for(problem, classifiers), draw_folds(problem, rng)
    )
    candidates, stacked = held_out.candidates, fit_stack(problem, held_out)
    ensemble, fits = fit_ensemble(problem, candidates, stacked, prior)
    tables = [fitted.view.table for fitted in fits]
    proba = dataset.backend.map(ensemble, problem.seeds.regions(slice(None)), *tables)

    warn_if_useless(stacked.proba, stacked.truth)
    groups, n_rows = (
        dataset.groups(labels.nodes[stacked.held]),
        np.bincount(dataset.node_of_row + 1)[1:],
    )
    n_iter, converged = max(f.n_iter for f in fits), all(f.converged for f in fits)
    return Learned(
        problem,
        labels,
        [candidates[number] for number in np.flatnonzero(stacked.stack.weights)],
        ensemble,
        tuple(fitted.view.extension for fitted in fits),
        estimate_accuracy(stacked.proba, stacked.truth, groups, labels, n_rows),
        recall_by_class(stacked.proba, stacked.truth),
        Solution(proba, problem.seeds.reached(), n_iter, converged),
    )

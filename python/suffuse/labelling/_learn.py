"""From a dataset and its labels to probabilities for every node, on any back end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from suffuse.labelling._assessment import Assessment, Trial, hold_trial
from suffuse.labelling._backend import Matrix, Positions
from suffuse.labelling._class_shares import log_label_shares
from suffuse.labelling._cross_validation import cross_validate
from suffuse.labelling._dataset import Dataset
from suffuse.labelling._ensemble import Ensemble, fit_ensemble
from suffuse.labelling._novelty import Novel, fit_novelty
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
    novel: Novel
    trial: Trial
    solution: Solution

    @property
    def assessment(self) -> Assessment:
        return self.trial.assess()


def learn(
    dataset: Dataset,
    known: KnownLabels,
    solver: Solver,
    seed: int,
    classifiers: Sequence[Any] = (),
    prior: Matrix | None = None,
    checks: Positions | None = None,
    *,
    abstain: bool = True,
    quiet: bool = False,
) -> Learned:
    """Try the candidates on held-out labels, stack them, and score all nodes by the ensemble.

    `checks` are the labelled rows that are known to have been drawn at random. With `abstain`,
    nodes that no label describes are not reached. Unless `quiet`, poor labels get a warning.
    """
    backend, rng = dataset.backend, np.random.default_rng(seed)
    labels = sum_by_node(dataset.node_of_row, known.rows, known.shares)
    problem = Problem.pose(dataset, labels, solver, rng)
    folds = draw_folds(problem, rng, every=checks is not None)
    held_out = cross_validate(problem, candidates_for(problem, classifiers), folds)
    stacked, candidates = fit_stack(problem, held_out), held_out.candidates
    del held_out  # With many classes it is large.
    ensemble, fits = fit_ensemble(problem, candidates, stacked, prior)
    tables = [fitted.view.table for fitted in fits]
    proba = backend.map(ensemble, problem.seeds.regions(slice(None)), *tables)

    # Held-out labels were answered at the labels' odds, which only a random sample shares.
    shift = ensemble.offsets - stacked.stack.biases - log_label_shares(problem.seeds.counts)
    shifted = stacked.shifted(shift * (1 - stacked.draw.randomness * (prior is None)))
    novel = fit_novelty(problem, folds, shifted, proba, abstain)
    trial = hold_trial(problem, known, labels, shifted, novel, proba, checks)
    if not quiet:
        trial.warn_of_flaws(stacked)
    reached = problem.seeds.reached() & ~(novel.apart & abstain)
    n_iter, converged = max(f.n_iter for f in fits), all(f.converged for f in fits)
    return Learned(
        problem,
        labels,
        [candidates[number] for number in np.flatnonzero(stacked.stack.weights)],
        ensemble,
        tuple(fitted.view.extension for fitted in fits),
        novel,
        trial,
        Solution(proba, reached, n_iter, converged),
    )

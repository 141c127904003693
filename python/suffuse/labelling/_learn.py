"""From a dataset and its labels to probabilities for every node, on any back end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from suffuse._base.runtime import one_blas_thread
from suffuse.labelling._assessment import Assessment, Trial, hold_trial
from suffuse.labelling._basis import Basis
from suffuse.labelling._class_shares import log_label_shares
from suffuse.labelling._cross_validation import cross_validate
from suffuse.labelling._ensemble import Ensemble, fit_ensemble
from suffuse.labelling._novelty import Novel, fit_novelty, renew_novelty
from suffuse.labelling._stacking import fit_stack
from suffuse.labelling.candidates import Fitted, candidates_for
from suffuse.labelling.candidates._problem import Problem, draw_folds
from suffuse.labelling.candidates._seeds import NodeLabels, sum_by_node
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.views import Transform
from suffuse.propagate import Solution, Solver
from suffuse.targets import Labels


class Learned(NamedTuple):
    """The ensemble and how it came about. The scores of `solution` are a table of the back end."""

    problem: Problem
    labels: NodeLabels
    ensemble: Ensemble
    transforms: tuple[Transform, ...]
    novel: Novel
    solution: Solution
    basis: Basis
    # None if an earlier basis was used.
    trial: Trial | None

    @property
    def assessment(self) -> Assessment:
        return self.basis.assessment


@one_blas_thread
def learn(
    dataset: Dataset,
    known: Labels,
    solver: Solver,
    seed: int,
    classifiers: Sequence[Any] = (),
    prior: Matrix | None = None,
    checks: Positions | None = None,
    *,
    abstain: bool = True,
    quiet: bool = False,
    earlier: Basis | None = None,
) -> Learned:
    """Try the candidates on held-out labels, stack them, and score all nodes by the ensemble.

    `checks` are the labelled rows that are known to have been drawn at random. With `abstain`,
    nodes that no label describes are not reached. Unless `quiet`, poor labels get a warning.
    There are no trials while those of an `earlier` call hold.
    """
    rng = np.random.default_rng(seed)
    labels = sum_by_node(dataset.node_of_row, known.rows, known.values)
    problem = Problem.pose(dataset, labels, solver, rng)
    is_plain = prior is None and not classifiers
    if earlier and is_plain and earlier.holds_for(labels, known.classes, checks):
        return _refit(problem, labels, earlier, abstain)

    folds = draw_folds(problem, rng, every=checks is not None)
    held_out = cross_validate(problem, candidates_for(problem, classifiers), folds)
    stacked, candidates = fit_stack(problem, held_out), held_out.candidates
    del held_out  # With many classes it is large.
    ensemble, fits = fit_ensemble(problem, candidates, stacked, prior)
    proba = _score_all(problem, ensemble, fits)

    # Held-out labels were answered at the labels' odds, which only a random sample shares.
    shift = ensemble.offsets - stacked.stack.biases - log_label_shares(problem.seeds.counts)
    shifted = stacked.shifted(shift * (1 - stacked.draw.randomness * (prior is None)))
    novel = fit_novelty(problem, folds, shifted, proba, abstain)
    trial = hold_trial(problem, known, labels, shifted, novel, proba, checks)
    if not quiet:
        trial.warn_of_flaws(stacked)
    chosen = [candidates[number] for number in np.flatnonzero(stacked.stack.weights)]
    basis = Basis(
        labels, known.classes, checks, is_plain, chosen, ensemble, novel.model, trial.assess()
    )
    solution = _solution(problem, fits, proba, novel.apart & abstain)
    return Learned(problem, labels, ensemble, _transforms(fits), novel, solution, basis, trial)


def _refit(problem: Problem, labels: NodeLabels, basis: Basis, abstain: bool) -> Learned:
    """Fit the same candidates on the new labels, and keep their weights."""
    fits = [candidate.fit(problem) for candidate in basis.chosen]
    pairs = zip(basis.ensemble.members, fits, strict=True)
    members = tuple(replace(member, scorer=fitted.scorer) for member, fitted in pairs)
    ensemble = Ensemble(members, basis.ensemble.offsets, problem.seeds.classes_by_region)
    proba = _score_all(problem, ensemble, fits)
    novel = renew_novelty(problem, replace(basis.novelty, abstains=abstain), proba)
    solution = _solution(problem, fits, proba, novel.apart)
    return Learned(problem, labels, ensemble, _transforms(fits), novel, solution, basis, None)


def _score_all(problem: Problem, ensemble: Ensemble, fits: list[Fitted]) -> Table:
    tables = [fitted.view.table for fitted in fits]
    return problem.dataset.backend.map(ensemble, problem.seeds.regions(slice(None)), *tables)


def _solution(problem: Problem, fits: list[Fitted], proba: Table, apart: Any) -> Solution:
    n_iter, converged = max(f.n_iter for f in fits), all(f.converged for f in fits)
    return Solution(proba, problem.seeds.reached() & ~apart, n_iter, converged)


def _transforms(fits: list[Fitted]) -> tuple[Transform, ...]:
    return tuple(fitted.view.transform for fitted in fits)

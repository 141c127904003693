"""Candidates that add what noisy sources have taught to the stack of the trusted labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._linear import Linear
from suffuse.labelling.candidates._priors import Prior
from suffuse.labelling.candidates._problem import Problem, WeakEvidence
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.views import View, Zeros

# What the noisy labels say of a source's errors counts as this many trusted labels.
_PRIOR_LABELS = 4
_LABELS_TO_TAKE_OVER = 20


@dataclass(frozen=True, eq=False)
class LogOdds(Scorer, kind="log_odds", keys="shares"):
    """Turns class probabilities into log odds against the classes' `shares`."""

    shares: Matrix

    def __call__(self, rows: Any) -> Matrix:
        return np.log(rows / self.shares + 0.02)


@dataclass(frozen=True, eq=False)
class WeakModel(Candidate):
    """Class probabilities that never saw a trusted label, and so need no fitting."""

    view: View
    score_scale = 4.0

    def fit(self, problem: Problem) -> Fitted:
        assert problem.weak is not None
        return Fitted(self.view, LogOdds(problem.weak.shares))


class Prototypes(Candidate):
    """Self-training from the class names and the seeds together, which corrects a poor name."""

    score_scale = 4.0

    def fit(self, problem: Problem) -> Fitted:
        weak, seeds = problem.weak, problem.seeds
        assert isinstance(weak, WeakEvidence)
        assert weak.self_train is not None
        known = np.zeros(weak.posterior.shape)
        known[seeds.nodes] = seeds.targets.toarray()
        return Fitted(View(weak.self_train(known), Zeros(seeds.n_classes)), LogOdds(weak.shares))


class Confusions(Candidate):
    """Naive Bayes on a node's own votes, with each source's errors as the seeds show them."""

    score_scale = 4.0

    def fit(self, problem: Problem) -> Fitted:
        weak, seeds = problem.weak, problem.seeds
        assert weak is not None
        assert weak.ballots is not None
        expected = weak.ballots.T @ weak.posterior
        expected = (expected + weak.shares) / (expected.sum(axis=1, keepdims=True) + 1)
        counts = (weak.ballots[seeds.nodes].T @ seeds.targets).toarray() + _PRIOR_LABELS * expected
        shares = problem.class_counts.clip(1) / problem.class_counts.sum()
        slopes = np.log(counts / counts.sum(axis=1, keepdims=True) / shares + 0.05)
        view = View(weak.ballots, Zeros(len(slopes)))
        return Fitted(view, Linear(slopes, np.zeros(len(shares))))


def propose(problem: Problem) -> list[Candidate]:
    if not isinstance(weak := problem.weak, WeakEvidence):
        return []
    if weak.ballots is None and weak.for_new_rows:
        return [WeakModel("weak labels", Prior(4.0, 2.5), weak.model)]
    posterior = View(weak.posterior, Zeros(weak.posterior.shape[1]))
    model = WeakModel("weak labels", Prior(1.0, 2.5), weak.model)
    if weak.ballots is None:
        return [
            model,
            WeakModel("class names", Prior(1.0, 2.5), posterior),
            Prototypes("names and labels", Prior(2.0, 2.5)),
        ]
    corrected = WeakModel("corrected votes", Prior(3.0, 2.5), posterior)
    return [model, corrected, Confusions("votes", Prior(0.5, 2.5))]


def with_lower_priors(candidates: list[Candidate], problem: Problem) -> list[Candidate]:
    """Lower the priors of the candidates that learn from trusted labels, while those are few."""
    n_labels = len(problem.seeds.nodes)
    share = n_labels / (n_labels + _LABELS_TO_TAKE_OVER * problem.seeds.n_classes)
    return [
        replace(each, prior=Prior(each.prior.shape * share, each.prior.rate / share**0.5))
        for each in candidates
    ]

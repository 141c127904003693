"""For votes that cover only a part of the data: each candidate, with and without them as seeds.

The folds hold out only trusted labels, so those decide between the two.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from scipy import sparse

from suffuse.labelling.candidates._base import Candidate, Fitted, Screening
from suffuse.labelling.candidates._priors import Prior
from suffuse.labelling.candidates._problem import Fold, PartialVotes, Problem
from suffuse.labelling.candidates.weak_labels import Confusions, WeakModel
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.views import View, Zeros

_SUFFIX = " with votes"
# The candidates with votes get the votes' share of the prior, within these limits.
_PRIOR_SHARES = (0.5, 0.95)
# Trusted labels cannot show the worth of a class that they lack. If votes put more than this share
# of the nodes into such classes, all candidates use the votes.
_MAX_UNKNOWN = 0.1


@dataclass(frozen=True, eq=False)
class Variant(Candidate):
    """A built-in candidate whose fits and scores are kept for a second stack."""

    inner: Candidate
    uses_votes: bool

    @classmethod
    def of(cls, inner: Candidate, uses_votes: bool, share: float) -> Self:
        prior = inner.prior._replace(shape=inner.prior.shape * share)
        variant = cls(inner.name + _SUFFIX * uses_votes, prior, inner, uses_votes)
        vars(variant).update(score_scale=inner.score_scale, is_costly=inner.is_costly)
        return variant

    def fit(self, problem: Problem) -> Fitted:
        fits = _votes_of(problem).fits
        if self.name not in fits:
            taught = problem.cached(_with_votes) if self.uses_votes else problem
            fits[self.name] = self.inner.fit(taught)
        return fits[self.name]

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        scores = _votes_of(folds[0].training).scores
        new = [each for each in group if each.name not in scores]
        for (kind, uses_votes), run in groupby(new, lambda v: (type(v.inner), v.uses_votes)):
            variants, own = list(run), list(map(_fold_with_votes, folds)) if uses_votes else folds
            by_fold = kind.score_folds([each.inner for each in variants], own)
            names = [each.name for each in variants]
            scores.update(zip(names, zip(*by_fold, strict=True), strict=True))
        return ([scores[each.name][at].copy() for each in group] for at in range(len(folds)))

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        return self.inner.log_influence(problem, node)

    def screening(self, problem: Problem) -> Screening | None:
        test = self.inner.screening(problem)
        return test and test._replace(name=test.name + _SUFFIX * self.uses_votes)


def propose(problem: Problem, built_in: Callable[[Problem], list[Candidate]]) -> list[Candidate]:
    votes = _votes_of(problem)
    n_votes = len(votes.seeds.nodes)
    share = float(np.clip(n_votes / (n_votes + len(problem.seeds.nodes)), *_PRIOR_SHARES))
    is_needed = votes.voted_shares[problem.seeds.counts == 0].sum() > _MAX_UNKNOWN
    variants = [Variant.of(each, True, share) for each in built_in(problem.cached(_with_votes))]
    if not is_needed:
        variants += [Variant.of(each, False, 1 - share) for each in built_in(problem)]
    if votes.ballots is None:
        return [*variants]
    own = View(votes.posterior, Zeros(votes.posterior.shape[1]))
    return [
        WeakModel("corrected votes", Prior(2.0, 1.0), own),
        Confusions("votes", Prior(0.5, 2.5)),
        *variants,
    ]


def _votes_of(problem: Problem) -> PartialVotes:
    assert isinstance(problem.weak, PartialVotes)
    return problem.weak


def _with_votes(problem: Problem) -> Problem:
    """The problem in which the voted nodes are seeds too."""
    parts = problem.seeds, _votes_of(problem).seeds
    order = np.argsort(nodes := np.concatenate([part.nodes for part in parts]))
    seeds = replace(
        problem.seeds,
        nodes=nodes[order],
        targets=sparse.vstack([part.targets for part in parts], "csr")[order],
        groups=nodes[order],
        degrees=np.concatenate([part.degrees for part in parts])[order],
        hops=min(part.hops for part in parts),
    )
    parent = problem.parent and problem.parent.cached(_with_votes)
    return replace(problem, seeds=seeds, parent=parent)


def _fold_with_votes(fold: Fold) -> Fold:
    training = fold.training.cached(_with_votes)
    assert training.parent is not None
    held = np.searchsorted(training.parent.seeds.nodes, fold.held_nodes)
    return fold._replace(training=training, held=held)

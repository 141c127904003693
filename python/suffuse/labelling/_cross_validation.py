"""What each candidate says of labels that it has not seen."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from suffuse.labelling._evidence import Evidence, as_evidence, typical_gap
from suffuse.labelling.candidates import Candidate
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.data.backend import Matrix, Positions


class OutOfFold(NamedTuple):
    """The evidence on the seeds `held` out and on unlabelled nodes, and each candidate's unit."""

    candidates: list[Candidate]
    held: Positions
    on_held: Evidence
    on_unlabelled: Evidence
    gaps: Matrix

    def only(self, kept: list[int]) -> "OutOfFold":
        """For the candidates at these places."""
        return OutOfFold(
            [self.candidates[place] for place in kept],
            self.held,
            self.on_held.by(kept),
            self.on_unlabelled.by(kept),
            self.gaps[kept],
        )

    def beside(self, other: "OutOfFold") -> "OutOfFold":
        """With more candidates, which were tried on the same folds."""
        return OutOfFold(
            self.candidates + other.candidates,
            self.held,
            self.on_held.beside(other.on_held),
            self.on_unlabelled.beside(other.on_unlabelled),
            np.append(self.gaps, other.gaps),
        )


def cross_validate(
    problem: Problem, candidates: Sequence[Candidate], folds: Sequence[Fold]
) -> OutOfFold:
    """Try the candidates. One that has a scout is dropped unless that scout does well."""
    scouts = {each: scout for each in candidates if (scout := each.scout(problem))}
    followers = [each for each, scout in scouts.items() if scout.name != each.name]
    first = out_of_fold(problem, [each for each in candidates if each not in followers], folds)
    skills = _skills(first.on_held, problem.seeds.classes[first.held])
    skill_of = {each.name: skill for each, skill in zip(first.candidates, skills, strict=True)}
    best = max(skill_of[each.name] for each in candidates if each not in scouts)
    dropped = {each for each, (name, share) in scouts.items() if skill_of[name] <= share * best}
    first = first.only([i for i, each in enumerate(first.candidates) if each not in dropped])
    followers = [each for each in followers if each not in dropped]
    return first.beside(out_of_fold(problem, followers, folds)) if followers else first


def _skills(evidence: Evidence, truth: Positions) -> Matrix:
    """Each candidate's mean recall above chance, less any leaning that it has to a class.

    Without held-out labels they are all alike, and not 0.
    """
    if len(truth) == 0:
        return np.ones(len(evidence.values))
    sizes = np.bincount(truth)
    weights = 1 / (sizes[truth] * np.count_nonzero(sizes))
    leanings = np.einsum("n,mnc->mc", weights, evidence.values)[:, None]
    hits = (evidence.values - leanings).argmax(axis=2) == truth
    return hits @ weights - 1 / evidence.values.shape[2]


def scores_by_fold(
    candidates: Sequence[Candidate], folds: Sequence[Fold]
) -> Iterator[tuple[Fold, list[Matrix]]]:
    """Each fold, with every candidate's scores at its probes."""
    groups = [list(group) for _, group in groupby(candidates, type) if folds]
    for fold, *parts in zip(folds, *(g[0].score_folds(g, folds) for g in groups), strict=True):
        yield fold, list(chain(*parts))


def out_of_fold(
    problem: Problem, candidates: Sequence[Candidate], folds: Sequence[Fold]
) -> OutOfFold:
    """Try every candidate on each fold."""
    if not folds:
        values = np.zeros((len(candidates), 0, problem.seeds.n_classes), np.float32)
        nothing = Evidence(values, values[0].astype(bool))
        return OutOfFold(
            list(candidates), np.zeros(0, np.intp), nothing, nothing, np.ones(len(candidates))
        )
    on_held, on_unlabelled, gaps = [], [], []
    for fold, scores in scores_by_fold(candidates, folds):
        allowed = fold.training.seeds.allowed(fold.probes)
        gaps.append(
            [
                c.gap or typical_gap(part, allowed)
                for c, part in zip(candidates, scores, strict=True)
            ]
        )
        evidence = Evidence(np.array(list(map(as_evidence, scores, gaps[-1])), np.float32), allowed)
        on_held.append(evidence.of(slice(len(fold.held))))
        on_unlabelled.append(evidence.of(slice(len(fold.held), None)))
    return OutOfFold(
        list(candidates),
        np.concatenate([fold.held for fold in folds]),
        Evidence.joined(on_held),
        Evidence.joined(on_unlabelled),
        np.median(gaps, axis=0),
    )

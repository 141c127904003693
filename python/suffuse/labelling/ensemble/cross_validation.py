"""Out-of-fold scores of the candidates, and the interface of the stacker that weights them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, compress, groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling.candidates import Candidate, Fitted, Fold, Problem
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.ensemble.class_prior import SamplingBiasTest
from suffuse.labelling.ensemble.ensemble import Ensemble
from suffuse.labelling.ensemble.logits import with_shifted_odds

_MANY_PIXELS = 512


class Scores(NamedTuple):
    """Scores by candidate, node and target, and the classes that reach each node."""

    values: NDArray[Any]
    allowed: NDArray[np.bool_]

    def of_nodes(self, nodes: Any) -> "Scores":
        return Scores(self.values[:, nodes], self.allowed[nodes])

    def of_candidates(self, candidates: Any) -> "Scores":
        return Scores(self.values[candidates], self.allowed)


class OutOfFold(NamedTuple):
    """What the candidates predicted for the held-out seeds, and for a sample of other nodes."""

    candidates: list[Candidate]
    # The positions of the held-out seeds, and whether the other seeds reach each.
    held: Positions
    reached: NDArray[np.bool_]
    on_held: Scores
    on_unlabelled: Scores
    score_scales: Matrix

    def of_candidates(self, kept: list[bool]) -> "OutOfFold":
        return self._replace(
            candidates=list(compress(self.candidates, kept)),
            on_held=self.on_held.of_candidates(kept),
            on_unlabelled=self.on_unlabelled.of_candidates(kept),
            score_scales=self.score_scales[kept],
        )


class CVReport(NamedTuple):
    """The stacking weights, and the stack's predictions for the held-out seeds that it reaches."""

    candidates: list[Candidate]
    weights: Matrix
    intercepts: Matrix
    score_scales: Matrix
    held: Positions
    predictions: Matrix
    truth: Matrix
    bias_test: SamplingBiasTest
    # For classes: the share of the unlabelled nodes that were more confident than each seed.
    uncertainty_ranks: Matrix | None = None
    # For classes: the log odds that the ensemble adds, but that `predictions` lack.
    prior_shift: Matrix | None = None

    @property
    def chosen(self) -> list[Candidate]:
        return [self.candidates[number] for number in np.flatnonzero(self.weights)]

    def shifted(self, log_odds: Matrix) -> "CVReport":
        return self._replace(predictions=with_shifted_odds(self.predictions, log_odds))


class Stacker(ABC):
    """Weights the candidates by minimising a task's loss on their out-of-fold scores."""

    @abstractmethod
    def rescale(self, candidate: Candidate, scores: Matrix, allowed: Any) -> tuple[Any, float]:
        """A candidate's scores on the scale that all share, and their own scale."""

    @abstractmethod
    def fit(self, problem: Problem, out_of_fold: OutOfFold) -> CVReport:
        """Find the weights. If no label was held out, the priors decide."""

    @abstractmethod
    def assemble(self, problem: Problem, report: CVReport, fitted: Sequence[Fitted]) -> Ensemble:
        """The ensemble of the chosen candidates, which have been `fitted` on all labels."""

    def adjust(self, problem: Problem, report: CVReport, ensemble: Ensemble) -> CVReport:
        """The report with the predictions that the assembled ensemble would have made."""
        return report


def cross_validate(
    problem: Problem, candidates: Sequence[Candidate], folds: Sequence[Fold], stacker: Stacker
) -> OutOfFold:
    """Score the candidates on each fold, except those whose screening model does badly."""
    screened = {each: test for each in candidates if (test := each.screening(problem))}
    # With a single target or a few, every candidate is cheap enough, except on pixels.
    dataset = problem.dataset
    is_wide = dataset.has_pixels and dataset.columns.table.shape[1] >= _MANY_PIXELS
    if problem.task != "classes" and not is_wide:
        screened = {}
    waiting = [each for each, test in screened.items() if test.name != each.name]
    first = _score(problem, [each for each in candidates if each not in waiting], folds, stacker)
    if not screened:
        return first
    names = (each.name for each in first.candidates)
    skills = dict(zip(names, _skills(problem, first), strict=True))
    best = max(skills[each.name] for each in candidates if each not in screened)
    dropped = {each for each, (name, share) in screened.items() if skills[name] <= share * best}
    first = first.of_candidates([each not in dropped for each in first.candidates])
    second = _score(problem, [each for each in waiting if each not in dropped], folds, stacker)
    if not second.candidates:
        return first

    def joined(one: Scores, other: Scores) -> Scores:
        return one._replace(values=np.concatenate([one.values, other.values]))

    return first._replace(
        candidates=first.candidates + second.candidates,
        on_held=joined(first.on_held, second.on_held),
        on_unlabelled=joined(first.on_unlabelled, second.on_unlabelled),
        score_scales=np.append(first.score_scales, second.score_scales),
    )


def _score(
    problem: Problem, candidates: list[Candidate], folds: Sequence[Fold], stacker: Stacker
) -> OutOfFold:
    if not (folds and candidates):
        values = np.zeros((len(candidates), 0, problem.seeds.n_classes), np.float32)
        empty, held = Scores(values, np.zeros(values.shape[1:], bool)), np.zeros(0, np.intp)
        return OutOfFold(candidates, held, held > 0, empty, empty, np.ones(len(candidates)))
    by_type = [list(group) for _, group in groupby(candidates, type)]
    on_held, on_unlabelled, scales = [], [], []
    for fold, *parts in zip(folds, *(g[0].score_folds(g, folds) for g in by_type), strict=True):
        allowed = fold.training.seeds.allowed(fold.scored_nodes)
        pairs = zip(candidates, chain(*parts), strict=True)
        rescaled = [stacker.rescale(candidate, raw, allowed) for candidate, raw in pairs]
        scores = Scores(np.array([values for values, _ in rescaled]), allowed)
        scales.append([scale for _, scale in rescaled])
        on_held.append(scores.of_nodes(slice(len(fold.held))))
        on_unlabelled.append(scores.of_nodes(slice(len(fold.held), None)))
    return OutOfFold(
        candidates,
        np.concatenate([fold.held for fold in folds]),
        np.concatenate([fold.training.seeds.reached(fold.held_nodes) for fold in folds]),
        _concatenate(on_held),
        _concatenate(on_unlabelled),
        np.median(scales, axis=0),
    )


def _skills(problem: Problem, out_of_fold: OutOfFold) -> Matrix:
    """Each candidate's R^2, or its balanced accuracy above chance without its bias to any class."""
    logits, truth = out_of_fold.on_held.values, problem.seeds.classes[out_of_fold.held]
    if len(truth) == 0:
        return np.ones(len(logits))
    if problem.task != "classes":
        targets = problem.seeds.targets[out_of_fold.held].toarray()
        errors = ((logits - targets) ** 2).mean(axis=1).sum(axis=1)
        return 1 - errors / max(targets.var(axis=0).sum(), 1e-300)
    sizes = np.bincount(truth)
    weights = 1 / (sizes[truth] * np.count_nonzero(sizes))
    biases = np.einsum("n,mnc->mc", weights, logits)[:, None]
    return ((logits - biases).argmax(axis=2) == truth) @ weights - 1 / logits.shape[2]


def _concatenate(parts: list[Scores]) -> Scores:
    values, allowed = zip(*parts, strict=True)
    return Scores(np.concatenate(values, axis=1), np.concatenate(allowed))

"""The weights of the candidates: a logistic model of the held-out labels, with priors.

Fitting it by likelihood does two jobs: it favours the better candidates, and it calibrates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffuse.labelling._class_shares import Draw, log_label_shares
from suffuse.labelling._cross_validation import OutOfFold
from suffuse.labelling._evidence import Evidence, restricted_softmax, with_odds
from suffuse.labelling.candidates import Candidate
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix, Positions

# The share of the labels taken to be random, so that a wrong one cannot cost without limit.
_NOISE = 0.01
_BIAS_VARIANCE = 0.36
_LEAD_FOR_RIVALS = 0.03
# An ensemble that no label has tested is this much less sure.
_UNTESTED = 1.7
_MAX_STEPS = 40
_SETTLED = 1e-5
# A candidate with a smaller share of the weight is not worth a solve.
_LEAST_SHARE = 0.05
# Beyond this, a second spreading costs more memory and time than it is worth.
_MOST_SCORES_TO_MIX = 2**23
# With plenty of labels, a few weights cannot flatter themselves.
_PARTS, _PLENTY = 5, 600


class Stack(NamedTuple):
    """A weight for each candidate, and a bias for each class."""

    weights: Matrix
    biases: Matrix

    def proba(self, evidence: Evidence, offsets: Matrix) -> Matrix:
        """Rows that sum to 1; of zeros, where no class is allowed."""
        logits = np.einsum("m,mnc->nc", self.weights, evidence.values) + self.biases + offsets
        return restricted_softmax(logits, evidence.allowed)


class Stacked(NamedTuple):
    """The stack, and what cross-validation saw. Without held-out labels, only priors speak."""

    stack: Stack
    # The held-out seeds that other labels reach, what the stack said of them, and their labels.
    held: Positions
    proba: Matrix
    truth: Matrix
    gaps: Matrix
    draw: Draw
    # For each of them, the share of the unlabelled nodes of which the folds were surer.
    doubt_ranks: Matrix

    def shifted(self, log_odds: Matrix) -> "Stacked":
        return self._replace(proba=with_odds(self.proba, log_odds))


def fit_stack(problem: Problem, held_out: OutOfFold) -> Stacked:
    """Weigh the candidates by what they said of the held-out labels that other labels reach."""
    seeds, base = problem.seeds, log_label_shares(problem.seeds.counts)
    rows = np.flatnonzero(held_out.on_held.allowed.any(axis=1))
    evidence, truth = held_out.on_held.of(rows), seeds.shares[held_out.held[rows]].toarray()
    fitted = np.flatnonzero((truth * evidence.allowed).sum(axis=1))
    fitted = fitted[:: max(1, len(fitted) // problem.enough_rows)]
    posterior = _Posterior.of(held_out.candidates, evidence.of(fitted), truth[fitted], base)
    of_all = posterior.maximize()
    stack = _pruned(posterior, of_all, held_out.candidates, problem.dataset.backend.n_nodes)
    proba, on_unlabelled = stack.proba(evidence, base), stack.proba(held_out.on_unlabelled, base)
    draw = Draw.of(seeds.counts, proba, truth, on_unlabelled)
    # The stack has seen these labels, so each part of them is judged by one that has not.
    for part in (slice(start, None, _PARTS) for start in range(_PARTS * (len(fitted) < _PLENTY))):
        rest = posterior.on(np.delete(np.arange(len(fitted)), part))
        proba[fitted[part]] = rest.maximize(of_all, 2).proba(evidence.of(fitted[part]), base)
    if len(fitted) < _PLENTY:
        on_unlabelled = of_all.proba(held_out.on_unlabelled, base)
    ranks = _doubt_ranks(proba, on_unlabelled)
    return Stacked(stack, held_out.held[rows], proba, truth, held_out.gaps, draw, ranks)


def _doubt_ranks(proba: Matrix, others: Matrix) -> Matrix:
    own, ranked = -proba.max(axis=1), np.sort(-others.max(axis=1))
    places = np.searchsorted(ranked, own) + np.searchsorted(ranked, own, "right")
    return (places + 1) / (2 * len(ranked) + 2)


def _pruned(
    posterior: "_Posterior", stack: Stack, candidates: Sequence[Candidate], n_nodes: int
) -> Stack:
    """The best stack without the candidates that are not worth their cost."""
    kept, n_classes = stack.weights >= _LEAST_SHARE * stack.weights.sum(), len(stack.biases)
    kept[stack.weights.argmax()] = True
    if n_nodes * n_classes > _MOST_SCORES_TO_MIX:
        costly = np.array([candidate.is_costly for candidate in candidates])
        kept &= ~costly | (np.arange(len(kept)) == (stack.weights * costly).argmax())
    if kept.all():
        return stack
    counts, rates = posterior.counts[kept], posterior.rates[kept]
    fewer = posterior._replace(evidence=posterior.evidence.by(kept), counts=counts, rates=rates)
    stack = fewer.maximize(Stack(stack.weights[kept], stack.biases))
    weights = np.zeros(len(kept))
    weights[kept] = stack.weights
    return Stack(weights, stack.biases)


class _Posterior(NamedTuple):
    evidence: Evidence
    truth: Matrix
    base: Matrix
    counts: Matrix
    rates: Matrix

    @classmethod
    def of(
        cls, candidates: Sequence[Candidate], evidence: Evidence, truth: Matrix, base: Matrix
    ) -> "_Posterior":
        """Given the `truth` of held-out rows, and the log odds `base`."""
        counts, rates = np.array([candidate.prior for candidate in candidates]).T
        # To be as sure against more rivals, a class needs a longer lead.
        rates /= 1 + _LEAD_FOR_RIVALS * np.log(max(len(base) - 1, 1)) ** 2
        return cls(evidence, truth, base, counts, rates if len(truth) else rates * _UNTESTED)

    def on(self, rows: Positions) -> "_Posterior":
        return self._replace(evidence=self.evidence.of(rows), truth=self.truth[rows])

    def maximize(self, start: Stack | None = None, max_steps: int = _MAX_STEPS) -> Stack:
        """Newton's method. The steps are halved until weights stay positive and the loss falls."""
        n_weights = len(self.counts)
        stack = start or Stack(self.counts / self.rates, np.zeros(len(self.base)))
        loss, proba = self._loss(stack)
        for _ in range(max_steps if len(self.truth) else 0):
            step = self._newton_step(stack, proba)
            while np.abs(step).max() > _SETTLED:
                tried = Stack(stack.weights + step[:n_weights], stack.biases + step[n_weights:])
                if tried.weights.min() > 0 and (found := self._loss(tried))[0] < loss:
                    break
                step /= 2
            else:
                break
            stack, (loss, proba) = tried, found
        return stack

    def _loss(self, stack: Stack) -> tuple[float, Matrix]:
        proba = stack.proba(self.evidence, self.base)
        loss = -np.log(self._floor + (proba * self.truth).sum(axis=1)).sum()
        loss += self.rates @ stack.weights - self.counts @ np.log(stack.weights)
        return loss + stack.biases @ stack.biases / (2 * _BIAS_VARIANCE), proba

    @property
    def _floor(self) -> float:
        return _NOISE / len(self.base)

    def _newton_step(self, stack: Stack, proba: Matrix) -> Matrix:
        evidence, (weights, biases) = self.evidence.values, stack
        # Each row counts by the chance that its label is not noise.
        wanted = proba * self.truth
        wanted /= self._floor + wanted.sum(axis=1, keepdims=True)
        trust = wanted.sum(axis=1)
        trusted = proba * trust[:, None]
        wanted -= trusted
        slope = np.concatenate(
            [
                np.einsum("mnc,nc->m", evidence, wanted) + self.counts / weights - self.rates,
                wanted.sum(axis=0) - biases / _BIAS_VARIANCE,
            ]
        )
        means = np.einsum("mnc,nc->mn", evidence, proba)
        among = np.array([np.einsum("mnc,nc->m", evidence, part * trusted) for part in evidence])
        among += np.diag(self.counts / weights**2) - (means * trust) @ means.T
        across = np.einsum("mnc,nc->mc", evidence, trusted) - means @ trusted
        within = np.diag(trusted.sum(axis=0) + 1 / _BIAS_VARIANCE) - trusted.T @ proba
        return np.linalg.solve(np.block([[among, across], [across.T, within]]), slope)

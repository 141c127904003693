"""The weights of the candidates: a logistic model of the held-out labels, with priors.

Fitting it by likelihood does two jobs: it favours the better candidates, and it calibrates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffuse.labelling._backend import Matrix, Positions
from suffuse.labelling._class_shares import chance_of_random_draw, log_label_shares
from suffuse.labelling._cross_validation import OutOfFold
from suffuse.labelling._evidence import Evidence, restricted_softmax
from suffuse.labelling._problem import Problem
from suffuse.labelling.candidates import Candidate

# The share of the labels taken to be random, so that a wrong one cannot cost without limit.
_NOISE = 0.01
_BIAS_VARIANCE = 0.36
_LEAD_FOR_RIVALS = 0.03
_MAX_STEPS = 40
_SETTLED = 1e-5
# A candidate with a smaller share of the weight is not worth a solve.
_LEAST_SHARE = 0.05
# Beyond these, a second spreading costs more memory and time than it is worth.
_MOST_CLASSES_TO_MIX = 64
_MOST_SCORES_TO_MIX = 2**23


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
    # Near 1 if the labels look like a random sample of the rows.
    randomness: float


def fit_stack(problem: Problem, held_out: OutOfFold) -> Stacked:
    """Weigh the candidates by what they said of the held-out labels that other labels reach."""
    seeds, base = problem.seeds, log_label_shares(problem.seeds.counts)
    rows = np.flatnonzero(held_out.on_held.allowed.any(axis=1))
    rows = rows[:: max(1, len(rows) // problem.enough_rows)]
    evidence, truth = held_out.on_held.of(rows), seeds.shares[held_out.held[rows]].toarray()
    stack = _most_probable(
        held_out.candidates, evidence, truth, base, problem.dataset.backend.n_nodes
    )
    proba, on_unlabelled = stack.proba(evidence, base), stack.proba(held_out.on_unlabelled, base)
    randomness = chance_of_random_draw(seeds.counts, proba, on_unlabelled)
    return Stacked(stack, held_out.held[rows], proba, truth, held_out.gaps, randomness)


def _most_probable(
    candidates: Sequence[Candidate], evidence: Evidence, truth: Matrix, base: Matrix, n_nodes: int
) -> Stack:
    """The weights, given the `truth` of held-out rows and the log odds `base`."""
    counts, rates = np.array([candidate.prior for candidate in candidates]).T
    # To be as sure against more rivals, a class needs a longer lead.
    rates /= 1 + _LEAD_FOR_RIVALS * np.log(max(len(base) - 1, 1)) ** 2
    possible = np.flatnonzero((truth * evidence.allowed).sum(axis=1))
    evidence, truth = evidence.of(possible), truth[possible]
    stack = _Posterior(evidence, truth, base, counts, rates).maximize()
    kept = stack.weights >= _LEAST_SHARE * stack.weights.sum()
    if len(base) > _MOST_CLASSES_TO_MIX or n_nodes * len(base) > _MOST_SCORES_TO_MIX:
        costly = np.array([candidate.is_costly for candidate in candidates])
        kept &= ~costly | (np.arange(len(kept)) == (stack.weights * costly).argmax())
    if kept.all():
        return stack
    fewer = evidence.by(kept)
    stack = _Posterior(fewer, truth, base, counts[kept], rates[kept]).maximize()
    weights = np.zeros(len(kept))
    weights[kept] = stack.weights
    return Stack(weights, stack.biases)


class _Posterior(NamedTuple):
    evidence: Evidence
    truth: Matrix
    base: Matrix
    counts: Matrix
    rates: Matrix

    def maximize(self) -> Stack:
        """Newton's method. The steps are halved until weights stay positive and the loss falls."""
        n_weights = len(self.counts)
        stack = Stack(self.counts / self.rates, np.zeros(len(self.base)))
        loss, proba = self._loss(stack)
        for _ in range(_MAX_STEPS if len(self.truth) else 0):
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

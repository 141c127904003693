"""The stacker for classes: logistic regression with a positive weight for each candidate.

Maximising the likelihood both favours the better candidates and calibrates the probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suffuse._base.arrays import number_by_appearance
from suffuse.labelling.candidates import MANY_CLASSES, Candidate, Fitted, Problem, WeakEvidence
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.ensemble.class_prior import (
    SamplingBiasTest,
    estimate_log_prior,
    log_label_shares,
)
from suffuse.labelling.ensemble.cross_validation import CVReport, OutOfFold, Scores, Stacker
from suffuse.labelling.ensemble.ensemble import Ensemble, Member
from suffuse.labelling.ensemble.logits import masked_softmax, median_margin, scaled_logits

# This share of the labels is taken to be noise, which bounds the loss of a wrong one.
_LABEL_NOISE = 0.01
_INTERCEPT_VARIANCE = 0.36
_MARGIN_PER_RIVAL = 0.03
# If no label could be held out, the probabilities are softened by this temperature.
_UNTESTED_TEMPERATURE = 1.7
_LABELS_PER_ACTION = 2
_MAX_STEPS, _TOLERANCE = 40, 1e-5
# A candidate with a smaller share of the weight is not worth fitting.
_MIN_SHARE = 0.05
# With more scores than this, a second spreading costs more memory and time than it is worth.
_MAX_SCORES_TO_MIX = 2**23
# With many labels the stacking weights cannot overfit, so they need no inner folds.
_N_INNER_FOLDS, _MANY_LABELS = 5, 600
# With fewer unlabelled nodes, the folds measure a candidate's scale better than these do.
_MIN_NODES_FOR_SCALE = 50


@dataclass(frozen=True, eq=False)
class LogisticStacker(Stacker):
    # If it is None, the class prior is estimated.
    class_prior: Matrix | None = None

    def rescale(self, candidate: Candidate, scores: Matrix, allowed: Any) -> tuple[Any, float]:
        scale = candidate.score_scale or median_margin(scores, allowed)
        return scaled_logits(scores, scale), scale

    def fit(self, problem: Problem, out_of_fold: OutOfFold) -> CVReport:
        seeds, candidates = problem.seeds, out_of_fold.candidates
        held, base = out_of_fold.held[out_of_fold.reached], log_label_shares(problem.class_counts)
        logits = out_of_fold.on_held.of_nodes(np.flatnonzero(out_of_fold.reached))
        truth = seeds.targets[held].toarray()
        used = np.flatnonzero((truth * logits.allowed).sum(axis=1))
        if seeds.action_sizes is not None:  # The labels of an action are right or wrong together.
            draws = np.random.default_rng(problem.random_seed).random(len(used))
            used = used[draws * seeds.action_sizes[seeds.nodes[held[used]]] < _LABELS_PER_ACTION]
        used = used[:: max(1, len(used) // problem.enough_rows)]
        posterior = _Posterior.of(
            candidates, logits.of_nodes(used), truth[used], base, problem.design_effect
        )
        full = posterior.maximize()
        pruned = _prune(posterior, full, candidates, problem.dataset.backend.n_nodes)
        proba = stacked_proba(*pruned, logits, base)
        on_unlabelled = stacked_proba(*pruned, out_of_fold.on_unlabelled, base)
        bias_test = SamplingBiasTest.run(
            seeds.counts, proba, truth, on_unlabelled, problem.design_effect
        )
        if len(used) < _MANY_LABELS * problem.design_effect:
            # The weights have seen these labels, so inner folds predict them again.
            inner = number_by_appearance(seeds.groups[held[used]]) % _N_INNER_FOLDS
            for part in (inner == fold for fold in range(_N_INNER_FOLDS)):
                rest = posterior.on(np.flatnonzero(~part)).maximize(full, 2)
                proba[used[part]] = stacked_proba(*rest, logits.of_nodes(used[part]), base)
            on_unlabelled = stacked_proba(*full, out_of_fold.on_unlabelled, base)
        ranks, scales = _uncertainty_ranks(proba, on_unlabelled), out_of_fold.score_scales
        return CVReport(candidates, *pruned, scales, held, proba, truth, bias_test, ranks)

    def assemble(self, problem: Problem, report: CVReport, fitted: Sequence[Fitted]) -> Ensemble:
        # Mostly empty rows say nothing of the scales or of the class prior.
        seeds = problem.seeds
        sample = problem.complete(problem.unlabelled[: problem.enough_rows * 2])
        members = []
        for number, fit in zip(np.flatnonzero(report.weights), fitted, strict=True):
            candidate = report.candidates[number]
            if candidate.score_scale is not None:
                scale = candidate.score_scale
            elif len(sample) < _MIN_NODES_FOR_SCALE and len(report.held):
                scale = float(report.score_scales[number])
            else:
                scale = median_margin(fit.scores(sample), seeds.allowed(sample))
            members.append(Member(candidate.name, fit.scorer, float(report.weights[number]), scale))
        ensemble = Ensemble(tuple(members), report.intercepts, seeds.classes_by_region)
        if self.class_prior is None and isinstance(problem.weak, WeakEvidence):
            log_prior = log_label_shares(problem.class_counts)
        elif self.class_prior is None:
            proba = ensemble(seeds.regions(sample), *(fit.view.table[sample] for fit in fitted))
            is_uncalibrated = [each.score_scale is None for each in report.candidates]
            uncalibrated = report.weights @ is_uncalibrated / report.weights.sum()
            log_prior = estimate_log_prior(
                proba, problem.class_counts, report.bias_test, uncalibrated
            )
        else:
            log_prior = np.log(np.maximum(self.class_prior, 1e-12))
        return replace(ensemble, intercepts=report.intercepts + log_prior)

    def adjust(self, problem: Problem, report: CVReport, ensemble: Ensemble) -> CVReport:
        """The folds used the labels' class shares, which are right only for a random sample."""
        shift = ensemble.intercepts - report.intercepts - log_label_shares(problem.class_counts)
        randomness = report.bias_test.randomness if self.class_prior is None else 0
        return report.shifted(shift * (1 - randomness))._replace(prior_shift=shift * randomness)


def stacked_proba(weights: Matrix, intercepts: Matrix, logits: Scores, base: Any) -> Matrix:
    """Rows that sum to 1, under the log prior `base`. They are zero if no class is allowed."""
    total = np.einsum("m,mnc->nc", weights, logits.values) + intercepts + base
    return masked_softmax(total, logits.allowed)


class _Parameters(NamedTuple):
    """A weight for each candidate, and an intercept for each class."""

    weights: Matrix
    intercepts: Matrix


class _Posterior(NamedTuple):
    """The held-out labels, the log class prior, and the gamma priors on the weights."""

    logits: Scores
    truth: Matrix
    base: Matrix
    shapes: Matrix
    rates: Matrix
    intercept_variance: float

    @classmethod
    def of(
        cls,
        candidates: Sequence[Candidate],
        logits: Scores,
        truth: Matrix,
        base: Matrix,
        design_effect: float,
    ) -> "_Posterior":
        shapes, rates = np.array([candidate.prior for candidate in candidates]).T
        # To be as probable against more rivals, a class needs a larger margin.
        rates /= 1 + _MARGIN_PER_RIVAL * np.log(max(len(base) - 1, 1)) ** 2
        rates *= 1 if len(truth) else _UNTESTED_TEMPERATURE
        # Labels that come in groups are less evidence, which is the same as a firmer prior.
        priors = shapes * design_effect, rates * design_effect, _INTERCEPT_VARIANCE / design_effect
        return cls(logits, truth, base, *priors)

    def on(self, rows: Positions) -> "_Posterior":
        return self._replace(logits=self.logits.of_nodes(rows), truth=self.truth[rows])

    def maximize(self, start: _Parameters | None = None, n_steps: int = _MAX_STEPS) -> _Parameters:
        """Newton's method. A step is halved until the weights stay positive and the loss falls."""
        n_weights = len(self.shapes)
        best = start or _Parameters(self.shapes / self.rates, np.zeros(len(self.base)))
        loss, proba = self._loss(best)
        for _ in range(n_steps if len(self.truth) else 0):
            step = self._newton_step(best, proba)
            while np.abs(step).max() > _TOLERANCE:
                new = _Parameters(
                    best.weights + step[:n_weights], best.intercepts + step[n_weights:]
                )
                if new.weights.min() > 0 and (found := self._loss(new))[0] < loss:
                    break
                step /= 2
            else:
                break
            best, (loss, proba) = new, found
        return best

    def _loss(self, parameters: _Parameters) -> tuple[float, Matrix]:
        weights, intercepts = parameters
        proba = stacked_proba(weights, intercepts, self.logits, self.base)
        loss = -np.log(self._noise + (proba * self.truth).sum(axis=1)).sum()
        loss += self.rates @ weights - self.shapes @ np.log(weights)
        return loss + intercepts @ intercepts / (2 * self.intercept_variance), proba

    @property
    def _noise(self) -> float:
        return _LABEL_NOISE / len(self.base)

    def _newton_step(self, parameters: _Parameters, proba: Matrix) -> Matrix:
        logits, (weights, intercepts) = self.logits.values, parameters
        # Each row is weighted by the probability that its label is not noise.
        residuals = proba * self.truth
        residuals /= self._noise + residuals.sum(axis=1, keepdims=True)
        is_clean = residuals.sum(axis=1)
        weighted = proba * is_clean[:, None]
        residuals -= weighted
        gradient = np.append(
            np.einsum("mnc,nc->m", logits, residuals) + self.shapes / weights - self.rates,
            residuals.sum(axis=0) - intercepts / self.intercept_variance,
        )
        # The Hessian has blocks for the weights, for the intercepts, and across the two.
        means = np.einsum("mnc,nc->mn", logits, proba)
        flat, flat_weighted = logits.reshape(len(logits), -1), weighted.ravel().astype(logits.dtype)
        of_weights = np.array([flat @ (own * flat_weighted) for own in flat], float)
        of_weights += np.diag(self.shapes / weights**2) - (means * is_clean) @ means.T
        across = np.einsum("mnc,nc->mc", logits, weighted) - means @ weighted
        diagonal, n_weights = weighted.sum(axis=0) + 1 / self.intercept_variance, len(weights)
        if len(diagonal) <= MANY_CLASSES:
            of_intercepts = np.diag(diagonal) - weighted.T @ proba
            return np.linalg.solve(
                np.block([[of_weights, across], [across.T, of_intercepts]]), gradient
            )
        # The diagonal bounds the intercepts' block, and lets them be eliminated in linear time.
        own, others, ratios = gradient[:n_weights], gradient[n_weights:], across / diagonal
        step = np.linalg.solve(of_weights - ratios @ across.T, own - ratios @ others)
        return np.append(step, others / diagonal - step @ ratios)


def _prune(
    posterior: _Posterior, full: _Parameters, candidates: Sequence[Candidate], n_nodes: int
) -> _Parameters:
    """The best parameters without the candidates that are not worth their cost."""
    kept = full.weights >= _MIN_SHARE * full.weights.sum()
    kept[full.weights.argmax()] = True
    if n_nodes * len(full.intercepts) > _MAX_SCORES_TO_MIX:
        costly = np.array([candidate.is_costly for candidate in candidates])
        kept &= ~costly | (np.arange(len(kept)) == (full.weights * costly).argmax())
    if kept.all():
        return full
    logits = posterior.logits.of_candidates(kept)
    fewer = posterior._replace(
        logits=logits, shapes=posterior.shapes[kept], rates=posterior.rates[kept]
    )
    found, weights = fewer.maximize(full._replace(weights=full.weights[kept])), np.zeros(len(kept))
    weights[kept] = found.weights
    return found._replace(weights=weights)


def _uncertainty_ranks(proba: Matrix, others: Matrix) -> Matrix:
    own, ranked = -proba.max(axis=1), np.sort(-others.max(axis=1))
    positions = np.searchsorted(ranked, own) + np.searchsorted(ranked, own, "right")
    return (positions + 1) / (2 * len(ranked) + 2)

"""The stacker for values and tags: non-negative least squares (Breiman 1996)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from suffuse.labelling.candidates import Candidate, Fitted, Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.ensemble.class_prior import SamplingBiasTest
from suffuse.labelling.ensemble.cross_validation import CVReport, OutOfFold, Stacker
from suffuse.labelling.ensemble.ensemble import Ensemble, Member

# The prior of equal weights is as strong as this many labels.
_PRIOR_LABELS = 10
_MIN_SHARE = 0.03


class LeastSquaresStacker(Stacker):
    def rescale(self, candidate: Candidate, scores: Matrix, allowed: Any) -> tuple[Any, float]:
        return scores, 1.0

    def fit(self, problem: Problem, out_of_fold: OutOfFold) -> CVReport:
        seeds, held = problem.seeds, out_of_fold.held[out_of_fold.reached]
        scores = out_of_fold.on_held.values[:, out_of_fold.reached]
        truth, mean = seeds.targets[held].toarray(), seeds.counts / len(seeds.nodes)
        weights = _fit_weights(scores - mean, truth - mean)
        intercepts = mean * (1 - weights.sum())
        return CVReport(
            out_of_fold.candidates,
            weights,
            intercepts,
            out_of_fold.score_scales,
            held,
            predictions=np.tensordot(weights, scores, 1) + intercepts,
            truth=truth,
            bias_test=SamplingBiasTest(len(held)),
        )

    def assemble(self, problem: Problem, report: CVReport, fitted: Sequence[Fitted]) -> Ensemble:
        chosen = zip(report.chosen, fitted, report.weights[report.weights > 0], strict=True)
        members = (Member(each.name, fit.scorer, float(weight)) for each, fit, weight in chosen)
        return Ensemble(tuple(members), report.intercepts)


def _fit_weights(scores: Matrix, truth: Matrix) -> Matrix:
    """The weights for centred scores and targets. Very small ones are dropped."""
    from scipy.optimize import nnls

    equal = np.full(len(scores), 1 / len(scores))
    if len(truth) < _PRIOR_LABELS or not truth.any():
        return equal
    least_error = ((scores - truth) ** 2).sum(axis=2).mean(axis=1).min()
    penalty = np.sqrt(_PRIOR_LABELS * least_error + 1e-12)
    system = np.vstack([scores.reshape(len(scores), -1).T, penalty * np.eye(len(equal))])
    weights = nnls(system, np.append(truth, penalty * equal), maxiter=1000)[0]
    if not weights.any():
        return equal * 1e-6
    kept = weights * (weights >= _MIN_SHARE * weights.sum())
    return kept * weights.sum() / kept.sum()

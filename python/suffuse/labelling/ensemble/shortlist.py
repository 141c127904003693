"""Chooses the candidates on a sample, before all of many labels are cross-validated."""

import numpy as np

from suffuse.labelling.candidates import Candidate, Problem, make_folds
from suffuse.labelling.ensemble.cross_validation import CVReport, Stacker, cross_validate

_SAMPLE_SIZE, _LABELS_PER_CLASS, _N_FOLDS = 2000, 40, 2
# The slow candidates must lower the squared error by this share.
_MIN_GAIN = 0.02


def shortlist(
    problem: Problem, candidates: list[Candidate], stacker: Stacker, rng: np.random.Generator
) -> list[Candidate]:
    """The fast candidates, and those slow ones that improve on them for a sample of the labels."""
    seeds, is_fast = problem.seeds, np.array([not each.is_slow for each in candidates])
    size = max(_SAMPLE_SIZE, _LABELS_PER_CLASS * seeds.n_classes)
    if len(seeds.nodes) < 1.5 * size or is_fast.all() or not is_fast.any():
        return candidates
    sample = problem.hold_out(rng.permutation(len(seeds.nodes))[size:]).training
    scores = cross_validate(sample, candidates, make_folds(sample, rng)[:_N_FOLDS], stacker)
    full = stacker.fit(sample, scores)
    fast = stacker.fit(sample, scores.of_candidates([not c.is_slow for c in scores.candidates]))
    if len(full.held) == 0:
        return candidates
    useful = full.chosen if _error(full) < (1 - _MIN_GAIN) * _error(fast) else []
    return [each for each in candidates if not each.is_slow or each in useful]


def _error(report: CVReport) -> float:
    return float(((report.predictions - report.truth) ** 2).sum())

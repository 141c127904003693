"""What each candidate says of labels that it has not seen."""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from suffuse.labelling._backend import Matrix, Positions
from suffuse.labelling._evidence import Evidence, as_evidence, typical_gap
from suffuse.labelling._problem import Fold, Problem
from suffuse.labelling.candidates import Candidate


class OutOfFold(NamedTuple):
    """The evidence on the seeds `held` out and on unlabelled nodes, and each candidate's unit."""

    held: Positions
    on_held: Evidence
    on_unlabelled: Evidence
    gaps: Matrix | None


def out_of_fold(
    problem: Problem, candidates: Sequence[Candidate], folds: Sequence[Fold]
) -> OutOfFold:
    """Try every candidate on each fold."""
    if not folds:
        values = np.zeros((len(candidates), 0, problem.seeds.n_classes), np.float32)
        nothing = Evidence(values, values[0].astype(bool))
        return OutOfFold(np.zeros(0, np.intp), nothing, nothing, None)
    groups = [list(group) for _, group in groupby(candidates, type)]
    by_kind = [group[0].score_folds(group, folds) for group in groups]
    on_held, on_unlabelled, gaps = [], [], []
    for fold, *parts in zip(folds, *by_kind, strict=True):
        scores, allowed = list(chain(*parts)), fold.training.seeds.allowed(fold.probes)
        gaps.append([typical_gap(part, allowed) for part in scores])
        evidence = Evidence(np.array(list(map(as_evidence, scores, gaps[-1])), np.float32), allowed)
        on_held.append(evidence.of(slice(len(fold.held))))
        on_unlabelled.append(evidence.of(slice(len(fold.held), None)))
    return OutOfFold(
        np.concatenate([fold.held for fold in folds]),
        Evidence.joined(on_held),
        Evidence.joined(on_unlabelled),
        np.median(gaps, axis=0),
    )

"""The chosen candidates, fitted on all the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.stored import Stored
from suffuse.labelling._class_shares import estimate_offsets
from suffuse.labelling._evidence import as_evidence, restricted_softmax, typical_gap
from suffuse.labelling._stacking import Stacked
from suffuse.labelling.candidates import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

# With fewer unlabelled nodes, the folds know a candidate's unit better than these do.
_FEWEST_FOR_A_GAP = 50
_FEW_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Member(Stored, kind="member", keys="name scorer weight gap"):
    """A fitted candidate, its weight, and the unit of its scores."""

    name: str
    scorer: Scorer
    weight: float
    gap: float


@dataclass(frozen=True, eq=False)
class Ensemble(Stored, kind="ensemble", keys="members offsets classes_by_region"):
    """From the rows of each member's view to probabilities. Old and new rows both come here."""

    members: tuple[Member, ...]
    offsets: Matrix
    classes_by_region: NDArray[np.bool_]

    def __call__(self, regions: NDArray[np.int32], *rows: Any) -> Matrix:
        """Rows that sum to 1 over the classes of their region; zeros if that has none."""
        # NumPy is slow to sum or compare along short rows.
        order: Any = "F" if len(self.offsets) <= _FEW_CLASSES else "C"
        logits = np.full((len(regions), len(self.offsets)), self.offsets, order=order)
        for member, own in zip(self.members, rows, strict=True):
            evidence = as_evidence(np.asarray(member.scorer(own), order=order), member.gap)
            evidence *= np.float32(member.weight)
            logits += evidence
        return np.ascontiguousarray(restricted_softmax(logits, self.classes_by_region[regions]))

    def blend(self) -> dict[str, float]:
        return shares_of({member.name: member.weight for member in self.members})


def shares_of(weights: dict[str, float]) -> dict[str, float]:
    """The weights as shares that sum to 1, the largest first."""
    total, ranked = sum(weights.values()), sorted(weights, key=lambda name: -weights[name])
    return {name: float(weights[name] / total) for name in ranked}


def fit_ensemble(
    problem: Problem, candidates: Sequence[Candidate], stacked: Stacked, prior: Matrix | None
) -> tuple[Ensemble, list[Fitted]]:
    """The candidates that have weight. The classes' odds are `prior`, or else estimated."""
    seeds, sample = problem.seeds, problem.unlabelled[: problem.enough_rows * 2]
    members, fits = [], []
    for number in np.flatnonzero(stacked.stack.weights).tolist():
        candidate, weight = candidates[number], float(stacked.stack.weights[number])
        fits.append(fitted := candidate.fit(problem))
        if candidate.gap is not None:
            gap = candidate.gap
        elif len(sample) < _FEWEST_FOR_A_GAP and len(stacked.held):
            gap = float(stacked.gaps[number])
        else:
            gap = typical_gap(fitted.scores(sample), seeds.allowed(sample))
        members.append(Member(candidate.name, fitted.scorer, weight, gap))
    ensemble = Ensemble(tuple(members), stacked.stack.biases, seeds.classes_by_region)
    if prior is None:
        even = ensemble(seeds.regions(sample), *(fitted.view.table[sample] for fitted in fits))
        weights = stacked.stack.weights
        uncalibrated = weights @ [each.gap is None for each in candidates] / weights.sum()
        odds = estimate_offsets(even, seeds.counts, stacked.draw, uncalibrated)
    else:
        odds = np.log(np.maximum(prior, 1e-12))
    return replace(ensemble, offsets=ensemble.offsets + odds), fits

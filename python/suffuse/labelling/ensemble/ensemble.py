"""The ensemble: a weighted sum of the chosen candidates, fitted on all the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.stored import Stored
from suffuse.labelling.candidates import MANY_CLASSES, Fitted, Problem, Scorer
from suffuse.labelling.data.backend import Matrix, Table
from suffuse.labelling.ensemble.lazy import LazyPredictions
from suffuse.labelling.ensemble.logits import masked_softmax, scaled_logits

_FEW_TARGETS = 32
_MAX_STORED_SCORES = 2**26


@dataclass(frozen=True, eq=False)
class Member(Stored, kind="member", keys="name scorer weight score_scale"):
    """A fitted candidate and its weight. Only class scores have a `score_scale`."""

    name: str
    scorer: Scorer
    weight: float
    score_scale: float | None = None

    def weighted_scores(self, rows: Any, order: Any) -> NDArray[Any]:
        scores = np.asarray(self.scorer(rows), order=order)
        if self.score_scale is None:
            return self.weight * scores
        logits = scaled_logits(scores, self.score_scale)
        logits *= np.float32(self.weight)
        return logits


@dataclass(frozen=True, eq=False)
class Ensemble(Stored, kind="ensemble", keys="members intercepts classes_by_region"):
    """Predicts the targets of fitted and of new rows, from each member's view of them."""

    members: tuple[Member, ...]
    intercepts: Matrix
    # For classes, the sum goes through a softmax over the classes of each row's region.
    classes_by_region: NDArray[np.bool_] | None = None

    def __call__(self, regions: NDArray[np.int32], *views: Any) -> Matrix:
        # NumPy is slow to sum or compare along short rows.
        order: Any = "F" if len(self.intercepts) <= _FEW_TARGETS else "C"
        total = np.full((len(regions), len(self.intercepts)), self.intercepts, order=order)
        for member, rows in zip(self.members, views, strict=True):
            total += member.weighted_scores(rows, order)
        if self.classes_by_region is not None:
            total = masked_softmax(total, self.classes_by_region[regions])
        return np.ascontiguousarray(total)

    @property
    def is_classifier(self) -> bool:
        return self.classes_by_region is not None

    @property
    def blend(self) -> dict[str, float]:
        """The members' weights as shares that sum to 1, the largest first."""
        total = sum(member.weight for member in self.members)
        ranked = sorted(self.members, key=lambda member: -member.weight)
        return {member.name: float(member.weight / total) for member in ranked}

    def predict_nodes(self, problem: Problem, fitted: Sequence[Fitted], lazily: bool) -> Table:
        """The predictions for all nodes. With `lazily`, very many classes are not stored."""
        tables = problem.seeds.regions(), *(each.view.table for each in fitted)
        backend, n_classes = problem.dataset.backend, len(self.intercepts)
        is_large = n_classes > MANY_CLASSES and n_classes * backend.n_nodes > _MAX_STORED_SCORES
        if lazily and is_large and self.is_classifier:
            return LazyPredictions(self, tables, problem.solver.runtime.n_threads)
        return backend.map(self, *tables)

    def refitted(self, problem: Problem, fitted: Sequence[Fitted]) -> "Ensemble":
        """The same weights, for members that were fitted again on more labels."""
        pairs = zip(self.members, fitted, strict=True)
        members = tuple(replace(member, scorer=each.scorer) for member, each in pairs)
        regions = problem.seeds.classes_by_region if self.is_classifier else None
        return Ensemble(members, self.intercepts, regions)

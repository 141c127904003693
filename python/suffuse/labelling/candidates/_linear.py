"""What the linear candidates share. They help where classes overlap."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer, log_similarity
from suffuse.labelling.candidates._priors import Prior, prior_of
from suffuse.labelling.candidates._problem import MANY_CLASSES, Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.views import View


@dataclass(frozen=True, eq=False)
class Linear(Scorer, kind="linear", keys="slopes intercepts"):
    """One linear function for each class."""

    slopes: Matrix
    intercepts: Matrix

    def __call__(self, rows: Any) -> Matrix:
        slopes, intercepts = self._coefficients
        scores = rows.astype(slopes.dtype, copy=False) @ slopes
        scores += intercepts
        return scores

    @cached_property
    def _coefficients(self) -> tuple[Any, Any]:
        """With very many classes, the product takes most of the time, so it is in float32."""
        dtype = np.float32 if len(self.intercepts) > MANY_CLASSES else np.float64
        return self.slopes.astype(dtype, copy=False), self.intercepts.astype(dtype, copy=False)


@dataclass(frozen=True, eq=False)
class LinearCandidate(Candidate):
    """A linear classifier on a few dense columns."""

    view: View

    @classmethod
    def on_each_view(cls, name: str, problem: Problem) -> list[Self]:
        """One candidate on the coordinates and one on the smoothed ones, if the data has them."""
        dataset, usual = problem.dataset, prior_of(name, problem)
        if dataset.coordinates is None or problem.task != "classes":
            return []
        if dataset.smoothed is not None:
            smoothed = cls.named(f"smoothed {name}", problem, dataset.smoothed)
            return [smoothed, cls(name, usual, dataset.coordinates)]
        # Mostly mutual neighbours indicate a curved manifold, on which linear models do badly.
        penalty = 1 if dataset.is_embedding else 0.5 / (1.001 - dataset.reciprocity)
        return [cls(name, Prior(usual.shape / penalty, usual.rate * penalty), dataset.coordinates)]

    def fit(self, problem: Problem) -> Fitted:
        table, seeds = self.view.table, problem.seeds
        labelled, unlabelled = (table[n].astype(float) for n in (seeds.nodes, problem.unlabelled))
        return Fitted(
            self.view, self.solve(labelled, seeds.targets, unlabelled, problem.fold_runtime)
        )

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        return log_similarity(self.view, problem.seeds.nodes, node)

    @abstractmethod
    def solve(
        self, labelled: Matrix, targets: sparse.csr_array, unlabelled: Matrix, runtime: Runtime
    ) -> Linear:
        """Fit the classifier to `labelled` rows and their class probabilities."""

"""What the candidates that look at single columns share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from suffuse.labelling.candidates._base import Calibrated, Fitted, LogRatios, Scorer, Scout
from suffuse.labelling.candidates._columns import Scale, scout_of_columns
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix


@dataclass(frozen=True, eq=False)
class Scaled(Scorer, kind="scaled", keys="scale scorer"):
    """A scorer of rows on a scale of its own."""

    scale: Scale
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(self.scale(rows))


class ByColumn(Calibrated):
    """A model of the targets' means, which for classes are their probabilities."""

    def scout(self, problem: Problem) -> Scout | None:
        return scout_of_columns(problem)

    @abstractmethod
    def fit_means(self, problem: Problem) -> Scorer:
        """From encoded rows to the mean of each target."""

    def fit(self, problem: Problem) -> Fitted:
        scorer = self.fit_means(problem)
        if problem.task == "classes":
            scorer = LogRatios(scorer, problem.seeds.counts)
        return Fitted(problem.dataset.columns, scorer)

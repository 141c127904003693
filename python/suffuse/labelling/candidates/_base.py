"""The interface of a candidate, and of the scorer that it fits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from suffuse._base.runtime import map_in_threads
from suffuse._base.stored import Stored
from suffuse.labelling.candidates._priors import Prior, prior_of
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.data.backend import LocalBackend, Matrix, Positions
from suffuse.labelling.data.views import View


class Scorer(Stored, ABC):
    """A fitted function from the rows of a view to scores."""

    @abstractmethod
    def __call__(self, rows: Any) -> Matrix:
        """A new array with a score for each row and target.

        For classes the scores may have any scale, and a higher one means more probable. For values
        and tags they are the predicted targets.
        """


class Fitted(NamedTuple):
    """A scorer and the view that it reads, with the iterations of any solver behind them."""

    view: View
    scorer: Scorer
    n_iter: int = 0
    converged: bool = True

    def scores(self, nodes: Positions) -> Matrix:
        return self.scorer(self.view.table[nodes])


class Screening(NamedTuple):
    """A cheap candidate that is tried first. Its skill must exceed `share` of the best other's."""

    name: str
    share: float = 1.0


@dataclass(frozen=True, eq=False)
class Candidate(ABC):
    """A base model of the ensemble. A subclass has to implement only `fit`."""

    name: str
    prior: Prior
    # The scale of its class scores. By default it is measured, as the median margin.
    score_scale: ClassVar[float | None] = None
    # Whether several folds may be fitted at once.
    allows_threads: ClassVar[bool] = True
    # Whether it keeps a score for every node and class.
    is_costly: ClassVar[bool] = False
    # Whether it is slow to fit on many labels.
    is_slow: ClassVar[bool] = False
    # Whether it scores a node by paths to the seeds, which shifted nodes lack.
    needs_paths: ClassVar[bool] = False

    @classmethod
    def named(cls, name: str, problem: Problem, *fields: Any) -> Self:
        """A built-in candidate, with the prior that was fitted for its name."""
        return cls(name, prior_of(name, problem), *fields)

    @abstractmethod
    def fit(self, problem: Problem) -> Fitted:
        """Learn from `problem.seeds`, which never include a label that will be scored."""

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        """For each fold, the scores of each candidate of this type. A type may share work here."""

        def score(fold: Fold) -> list[Matrix]:
            return [each.fit(fold.training).scores(fold.scored_nodes) for each in group]

        problem = folds[0].training
        # The tables of a cluster cache the rows that they fetch, which is not thread-safe.
        is_local = isinstance(problem.dataset.backend, LocalBackend)
        if len(folds) == 1 or not (is_local and cls.allows_threads):
            return map(score, folds)
        # All folds finish before the next type starts, which may reuse their cached work.
        return iter(list(map_in_threads(score, folds, problem.solver.runtime.n_threads)))

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        """How much each seed influences the answer for `node`; by default, its similarity."""
        assert problem.dataset.coordinates is not None
        return log_similarity(problem.dataset.coordinates, problem.seeds.nodes, node)

    def screening(self, problem: Problem) -> Screening | None:
        """The candidate that must do well in cross-validation for this one to be tried."""
        return None


def log_similarity(view: View, nodes: Positions, node: int) -> Matrix:
    """A Gaussian kernel from `node` to `nodes`, whose width is the shortest distance."""
    squares = ((view.table[nodes] - view.table[[node]]).astype(np.float64) ** 2).sum(axis=1)
    return -2 * squares / max(squares.min(), 1e-12)

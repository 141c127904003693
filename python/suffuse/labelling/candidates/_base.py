"""What a candidate is."""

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
from suffuse.propagate import softmax

# Of all classes together: a probability of 0 is taken for its part of this.
_TRACE = 0.04


class Scorer(Stored, ABC):
    """A fitted function from the rows of a view to scores."""

    @abstractmethod
    def __call__(self, rows: Any) -> Matrix:
        """A new array with a score for each row and class, in any unit. Higher is likelier."""


@dataclass(frozen=True, eq=False)
class Softmax(Scorer, kind="softmax", keys="logits"):
    """Probabilities, from a scorer of logits."""

    logits: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return softmax(self.logits(rows))


@dataclass(frozen=True, eq=False)
class LogRatios(Scorer, kind="log ratios", keys="proba counts"):
    """Log probabilities, less the log shares of the classes, which the ensemble adds by itself."""

    proba: Scorer
    counts: Matrix

    def __call__(self, rows: Any) -> Matrix:
        proba = np.maximum(self.proba(rows), 0) + _TRACE / len(self.counts)
        return np.log(proba / (self.counts + 0.5))


class Fitted(NamedTuple):
    """A scorer and the view that it reads, with the iterations of any solver behind them."""

    view: View
    scorer: Scorer
    n_iter: int = 0
    converged: bool = True

    def scores(self, nodes: Positions) -> Matrix:
        return self.scorer(self.view.table[nodes])


class Scout(NamedTuple):
    """A candidate that is tried first, and the share of the best other skill that it must pass."""

    name: str
    share: float = 1.0


@dataclass(frozen=True, eq=False)
class Candidate(ABC):
    """A way to score rows from labels. Only `fit` has to be written."""

    name: str
    prior: Prior
    # The unit of its scores. By default it is measured, as the usual lead of the best class.
    gap: ClassVar[float | None] = None
    # Whether several folds may be fitted at once.
    allows_threads: ClassVar[bool] = True

    @classmethod
    def named(cls, name: str, problem: Problem, *fields: Any) -> Self:
        """A built-in candidate, with the prior that was fitted for its name."""
        return cls(name, prior_of(name, problem), *fields)

    @abstractmethod
    def fit(self, problem: Problem) -> Fitted:
        """Learn from `problem.seeds`, which never hold a label that will be scored."""

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        """For each fold, each candidate's scores at its probes. A kind may share work here."""

        def score(fold: Fold) -> list[Matrix]:
            return [candidate.fit(fold.training).scores(fold.probes) for candidate in group]

        problem = folds[0].training
        # The tables of a cluster keep the rows that they fetch, which one thread must do.
        is_local = isinstance(problem.dataset.backend, LocalBackend)
        if len(folds) == 1 or not (is_local and cls.allows_threads):
            return map(score, folds)
        # All are done before the next kind starts, which may share their work.
        return iter(list(map_in_threads(score, folds, problem.solver.runtime.n_threads)))

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        """How much each seed has to do with the answer for `node`; by default, how near it is."""
        assert problem.dataset.coordinates is not None
        return log_nearness(problem.dataset.coordinates, problem.seeds.nodes, node)

    def scout(self, problem: Problem) -> Scout | None:
        """What must do well on held-out labels for this candidate to be worth its time."""
        return None

    @property
    def is_costly(self) -> bool:
        """Whether it keeps a score for every node and class."""
        return False


class Calibrated(Candidate):
    """A candidate whose scores are log odds, so that a weak lead counts for little."""

    gap = 2.0


def log_nearness(view: View, nodes: Positions, node: int) -> Matrix:
    """A Gaussian of the distances from `node` to `nodes`, as wide as the shortest."""
    squares = ((view.table[nodes] - view.table[[node]]).astype(np.float64) ** 2).sum(axis=1)
    return -2 * squares / max(squares.min(), 1e-12)

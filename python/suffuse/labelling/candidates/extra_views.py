"""Candidates on the extra views, which are representations of texts and images.

Ridge regression screens each view, so that little time goes to a column of names or ids.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suffuse.encoding import MAX_SPARSE_SEARCH_ROWS
from suffuse.labelling.candidates._base import Candidate, Fitted, Screening, log_similarity
from suffuse.labelling.candidates._priors import prior_for
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.candidates._seeds import Seeds
from suffuse.labelling.candidates.kmeans import KMeans
from suffuse.labelling.candidates.ridge import Ridge
from suffuse.labelling.candidates.spreading import Spreading, scorer_for, spread_approximately
from suffuse.labelling.candidates.wide_ridge import WideRidge
from suffuse.labelling.data.backend import Matrix, Table, is_sparse
from suffuse.labelling.data.extra_views import ExtraView, ViewTransform
from suffuse.labelling.data.views import NeighborMean, View, Zeros

_SHARE_OF_BEST = 0.4
# With fewer labels, chance would decide whether a text is used at all.
_MIN_LABELS_TO_SCREEN = 40
_MAX_ENTRIES = 3_000_000
_ALPHAS = {"classes": 0.98, "tags": 0.9, "values": 0.5}
# Folds on other threads wait for the first, instead of projecting the same table.
_PROJECTING = threading.Lock()


@dataclass(frozen=True, eq=False)
class ExtraViewCandidate(Candidate):
    """A built-in `method` on the extra view `other`."""

    other: ExtraView
    method: str

    def fit(self, problem: Problem) -> Fitted:
        if self.method == "wide ridge":
            return WideRidge(self.name, self.prior, self.other.view).fit(problem)
        kind = KMeans if self.method == "k-means" else Ridge
        with _PROJECTING:
            coordinates = self.other.coordinates
        return kind(self.name, self.prior, coordinates).fit(problem)

    def screening(self, problem: Problem) -> Screening | None:
        if len(problem.seeds.nodes) < _MIN_LABELS_TO_SCREEN:
            return None
        return Screening(f"wide ridge on {self.other.name}", _SHARE_OF_BEST)

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        return log_similarity(self.other.coordinates, problem.seeds.nodes, node)


class ExtraViewSpreading(ExtraViewCandidate):
    needs_paths = True

    def fit(self, problem: Problem) -> Fitted:
        moved, graph = self._on_own_graph(problem), self.other.neighbors
        every = np.arange(problem.dataset.backend.n_nodes)
        spread = spread_approximately([moved], every, [_ALPHAS[problem.task]])
        scores = spread[:, 0, 0].clip(min=0).astype("f4")
        if (lookup := graph.lookup) is None:
            return Fitted(View(scores, Zeros(scores.shape[1])), scorer_for(problem))
        distinct = scores[graph.row_of_node]
        mean = NeighborMean(lookup, distinct, np.zeros(len(distinct), np.float32))
        view = View(scores, ViewTransform(self.other.name, mean, lookup.metric))
        return Fitted(view, scorer_for(problem))

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        by_candidate = []
        for each in group:
            moved = [fold._replace(training=each._on_own_graph(fold.training)) for fold in folds]
            spreading = Spreading(each.name, each.prior, _ALPHAS[folds[0].training.task])
            by_candidate.append(Spreading.score_folds([spreading], moved))
        return ([scores for (scores,) in parts] for parts in zip(*by_candidate, strict=True))

    def _on_own_graph(self, problem: Problem) -> Problem:
        """The same labels on the neighbour graph of the extra view."""
        backend = self.other.backend.with_runtime(problem.solver.runtime)
        seeds = Seeds.on_graph(backend, problem.seeds.nodes, problem.seeds.targets)
        return replace(problem, dataset=replace(problem.dataset, backend=backend), seeds=seeds)


def propose(problem: Problem) -> list[ExtraViewCandidate]:
    others = problem.dataset.others
    small = [other for other in others if not _is_large_and_sparse(other.table)]
    linear = ["k-means", "ridge"] if problem.task == "classes" else []
    return [
        *(_named(ExtraViewCandidate, "wide ridge", other) for other in others),
        *(_named(ExtraViewCandidate, method, other) for other in small for method in linear),
        *(_named(ExtraViewSpreading, "spreading", other) for other in small),
    ]


def _is_large_and_sparse(table: Table) -> bool:
    """Whether it would take long to search the rows or to find their principal components."""
    if not is_sparse(table):
        return False
    sample = table[np.arange(0, n_rows := table.shape[0], n_rows // 100 + 1)]
    return bool(
        n_rows > MAX_SPARSE_SEARCH_ROWS or sample.nnz * n_rows > _MAX_ENTRIES * sample.shape[0]
    )


def _named(kind: type[ExtraViewCandidate], method: str, other: ExtraView) -> ExtraViewCandidate:
    return kind(f"{method} on {other.name}", prior_for(method, "extra view"), other, method)

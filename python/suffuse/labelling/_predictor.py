"""From the ensemble's scores to those of rows, old or new."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.affinity import Lookup, Metric
from suffuse.encoding import Encoder
from suffuse.labelling._novelty import Novel, Novelty, temper
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._seeds import EVERYWHERE, NOWHERE, NodeLabels
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.data.dataset import has_nonzero_feature
from suffuse.labelling.data.views import NewRows, Transform

# For a copy of labelled rows, the ensemble counts as this share of one of their labels.
ENSEMBLE_VOTE = 0.5
_ROWS_PER_BATCH = 2**16


class Answers(NamedTuple):
    """For each row its scores, which mean nothing unless a label has reached it."""

    scores: Matrix
    reached: NDArray[np.bool_]
    # Of classes only.
    novelty: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Votes(Stored, kind="votes", keys="nodes sums counts"):
    """The labels of the nodes, which have a say on every row that equals one of them."""

    nodes: Positions
    sums: sparse.csr_array
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, labels: NodeLabels) -> "Votes":
        return cls(*labels)

    def cast(self, proba: Matrix, node_of_row: NDArray[np.int32]) -> None:
        """In place. A row that equals no node has -1."""
        rows = np.flatnonzero(np.isin(node_of_row, self.nodes))
        own = np.searchsorted(self.nodes, node_of_row[rows])
        total = ENSEMBLE_VOTE * proba[rows] + self.sums[own]
        proba[rows] = total / (self.counts[own] + ENSEMBLE_VOTE)[:, None]


def answers_for_rows(
    scores: Matrix, reached: NDArray[np.bool_], node_of_row: NDArray[np.int32], labels: NodeLabels
) -> Answers:
    """The answers of the fitted rows, from those of their nodes."""
    if len(node_of_row) == len(reached):
        return Answers(scores, reached)
    scores = scores[node_of_row]
    Votes.of(labels).cast(scores, node_of_row)
    return Answers(scores, reached[node_of_row] & (node_of_row >= 0))


@dataclass(frozen=True, eq=False)
class Predictor(
    Stored,
    kind="predictor",
    keys="encoder metric ensemble extensions lookup region_of_node votes novelty",
):
    """From new data to scores: encode, extend each member's view, and ask the ensemble."""

    encoder: Encoder
    metric: Metric
    ensemble: Callable[..., Matrix]
    transforms: tuple[Transform, ...]
    # None if the graph was given, as new rows then have no edges.
    lookup: Lookup | None
    region_of_node: NDArray[np.int32]
    votes: Votes
    novelty: Novelty | None

    @classmethod
    def of(
        cls,
        problem: Problem,
        ensemble: Callable[..., Matrix],
        transforms: tuple[Transform, ...],
        labels: NodeLabels,
        novel: Novel | None = None,
    ) -> "Predictor | None":
        """None for a bare graph."""
        dataset = problem.dataset
        if dataset.encoder is None or dataset.metric is None:
            return None
        regions, novelty = problem.seeds.regions(slice(None)), novel and novel.model
        parts = (ensemble, transforms, dataset.lookup, regions, Votes.of(labels), novelty)
        return cls(dataset.encoder, dataset.metric, *parts)

    def __call__(self, data: Any, runtime: Runtime) -> tuple[Answers, NDArray[Any]]:
        """The answers, and the rows' names."""
        rows = self.encoder.transform(data, runtime=runtime)
        values = self.metric.read_queries(rows, "data").values
        scores, reached = np.zeros((len(rows.nodes), self.votes.sums.shape[1])), ~rows.blank
        novelty = np.ones(len(scores))
        for start in range(0, len(scores), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            new = NewRows(values[batch], runtime, rows.take(batch).others)
            scores[batch], is_near, novelty[batch] = self._answer(new)
            reached[batch] &= is_near
        return Answers(scores, reached, novelty), rows.nodes

    def _answer(self, new: NewRows) -> tuple[Matrix, NDArray[np.bool_], Matrix]:
        if self.lookup is None:
            regions = np.where(has_nonzero_feature(new.values), EVERYWHERE, NOWHERE)
            nearest = copied = np.full(len(regions), -1, np.int32)
        else:
            nodes, weights, is_copy = new.edges(self.lookup)
            nearest = nodes[:, 0]
            regions = np.where(weights[:, 0] > 0, self.region_of_node[nearest], NOWHERE)
            copied = np.where(is_copy, nearest, -1)
        views = [transform.apply(new) for transform in self.transforms]
        scores = map_blocks(self.ensemble, regions, *views)
        novelty, reached = np.zeros(len(scores)), regions != NOWHERE
        if self.novelty is not None:
            novelty = self.novelty(new, scores, nearest, copied >= 0)
            reached &= (novelty < 1) | (not self.novelty.abstains)
            temper(scores, self.novelty.excess(novelty))
        self.votes.cast(scores, copied)
        return scores, reached, novelty

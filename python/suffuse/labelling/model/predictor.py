"""Applies a fitted ensemble to new rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.affinity import Lookup, Metric
from suffuse.encoding import Encoder
from suffuse.labelling.candidates import EVERYWHERE, NOWHERE, NodeLabels
from suffuse.labelling.data.backend import Matrix, map_blocks
from suffuse.labelling.data.dataset import has_nonzero_feature
from suffuse.labelling.data.views import NewRows, Transform
from suffuse.labelling.ensemble.ensemble import Ensemble
from suffuse.labelling.trust.novelty import NoveltyModel, confidence_of, shrink_to_uniform

_ROWS_PER_BATCH = 2**16


class Answers(NamedTuple):
    """The predicted targets of some rows, which mean nothing where `reached` is false."""

    predictions: Matrix
    reached: NDArray[np.bool_]
    novelty: Matrix


@dataclass(frozen=True, eq=False)
class Predictor(
    Stored,
    kind="predictor",
    keys="encoder metric ensemble transforms lookup region_of_node labels novelty",
):
    """Encodes new rows, transforms them to each member's view, and applies the ensemble."""

    encoder: Encoder
    metric: Metric
    ensemble: Ensemble
    transforms: tuple[Transform, ...]
    # This is None if the graph was given, because new rows then have no edges.
    lookup: Lookup | None
    region_of_node: NDArray[np.int32]
    labels: NodeLabels
    # A version 1 file of values or tags has no novelty.
    novelty: NoveltyModel | None

    def __call__(
        self, data: Any, runtime: Runtime, name: str = "data"
    ) -> tuple[Answers, NDArray[Any]]:
        """The answers, and the names of the rows. Messages call the data `name`."""
        rows = self.encoder.transform(data, name, runtime)
        values = self.metric.read_queries(rows, name).values
        predictions = np.zeros((len(rows.nodes), len(self.ensemble.intercepts)))
        reached, novelty = ~rows.blank, np.ones(len(predictions))
        for start in range(0, len(predictions), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            new = NewRows(values[batch], runtime, rows.take(batch).others)
            predictions[batch], is_near, novelty[batch] = self._answer(new)
            reached[batch] &= is_near
        return Answers(predictions, reached, np.where(reached, novelty, 1)), rows.nodes

    def _answer(self, new: NewRows) -> Answers:
        if self.lookup is None:
            regions = np.where(has_nonzero_feature(new.values), EVERYWHERE, NOWHERE)
            nearest = duplicated = np.full(len(regions), -1, np.int32)
        else:
            nodes, weights, is_duplicate = new.edges(self.lookup)
            nearest = nodes[:, 0]
            regions = np.where(weights[:, 0] > 0, self.region_of_node[nearest], NOWHERE)
            duplicated = np.where(is_duplicate, nearest, -1)
        views = [transform.apply(new) for transform in self.transforms]
        predictions = map_blocks(self.ensemble, regions, *views)
        novelty, reached = np.zeros(len(predictions)), regions != NOWHERE
        if self.novelty is not None:
            confidence = confidence_of(predictions, self.ensemble.is_classifier)
            novelty = self.novelty(new, confidence, nearest, duplicated >= 0)
            reached &= (novelty < 1) | (not self.novelty.abstains)
            if self.ensemble.is_classifier:
                shrink_to_uniform(predictions, self.novelty.unseen_probability(novelty))
        self.labels.vote(predictions, duplicated)
        return Answers(predictions, reached, novelty)

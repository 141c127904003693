"""Applies a fitted ensemble to new rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse._base.stored import Stored
from suffuse.affinity import Lookup, Metric
from suffuse.encoding import Encoder, Rows
from suffuse.labelling.candidates import EVERYWHERE, NOWHERE, NodeLabels, Scorer
from suffuse.labelling.data.backend import Matrix, map_blocks
from suffuse.labelling.data.coordinates import CoordinateTransform
from suffuse.labelling.data.dataset import has_nonzero_feature
from suffuse.labelling.data.views import Identity, NeighborMean, NewRows, Transform
from suffuse.labelling.ensemble.ensemble import Ensemble
from suffuse.labelling.trust.drift import MIN_BATCH, SAMPLE_SIZE, Drift, Profile
from suffuse.labelling.trust.novelty import NoveltyModel, confidence_of, shrink_to_uniform
from suffuse.labelling.trust.off_topic import similarities
from suffuse.labelling.trust.remoteness import RemotenessTransform

_ROWS_PER_BATCH = 2**16
_MIN_NODES_FOR_SHORT_SEARCH, _FEW_NEIGHBORS = 10_000, 3


class Answers(NamedTuple):
    """The predicted targets of some rows, which mean nothing where `reached` is false."""

    predictions: Matrix
    reached: NDArray[np.bool_]
    novelty: Matrix
    # For values: the two columns of `Spread`.
    spread: Matrix | None = None
    # How the batch differs from the fitted rows, if it does so in a way that matters.
    drift: Drift | None = None


@dataclass(frozen=True, eq=False)
class Predictor(
    Stored,
    kind="predictor",
    keys="encoder metric ensemble transforms lookup region_of_node labels novelty spread profile",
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
    # A version 1 file lacks the last two and, for values or tags, this one.
    novelty: NoveltyModel | None
    spread: Scorer | None
    profile: Profile | None

    @one_blas_thread
    def __call__(
        self, data: Any, runtime: Runtime, name: str = "data", *, test_drift: bool = True
    ) -> tuple[Answers, NDArray[Any]]:
        """The answers, and the names of the rows. Messages call the data `name`."""
        rows = self.encoder.transform(data, name, runtime)
        values = self.metric.read_queries(rows, name).values
        values = values if self.profile is None else self.profile.with_dates_in_range(values)
        rows = replace(rows, values=values, cells={})
        predictions = np.zeros((len(rows.nodes), len(self.ensemble.intercepts)))
        reached, novelty = ~rows.blank, np.ones(len(predictions))
        for start in range(0, len(predictions), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            predictions[batch], is_near, novelty[batch] = self.answer(rows.take(batch), runtime)
            reached[batch] &= is_near
        spread = None if self.spread is None else map_blocks(self.spread, values)
        drift = self._find_drift(rows, reached, runtime) if test_drift else None
        novelty = np.where(reached, novelty, 1)
        return Answers(predictions, reached, novelty, spread, drift), rows.nodes

    def with_short_search(self) -> "Predictor":
        """If only the novelty reads a new row's neighbours, a few of them are enough."""
        lookup, novelty = self.lookup, self.novelty
        if lookup is None or novelty is None or len(lookup.radii) < _MIN_NODES_FOR_SHORT_SEARCH:
            return self
        are_local = (isinstance(each, Identity | CoordinateTransform) for each in self.transforms)
        if novelty.min_similarity > 0 or not all(are_local):
            return self
        lookup = replace(lookup, k=min(lookup.k, _FEW_NEIGHBORS))
        remoteness = novelty.remoteness
        assert isinstance(remoteness, RemotenessTransform)
        assert isinstance(remoteness.visits, NeighborMean)
        remoteness = replace(remoteness, visits=replace(remoteness.visits, lookup=lookup))
        return replace(self, lookup=lookup, novelty=replace(novelty, remoteness=remoteness))

    def predict(self, new: NewRows, regions: Any = EVERYWHERE) -> Matrix:
        """The ensemble's own predictions, whether or not the rows should get an answer."""
        views = [transform.apply(new) for transform in self.transforms]
        regions = np.broadcast_to(regions, new.values.shape[0])
        return map_blocks(self.ensemble, regions, *views, n_threads=new.runtime.n_threads)

    def answer(self, rows: Rows, runtime: Runtime) -> tuple[Matrix, NDArray[np.bool_], Matrix]:
        """For encoded rows: their predictions, whether they get an answer, and their novelty."""
        new, similarity = NewRows(rows.values, runtime, rows.others), np.array(np.inf)
        if self.lookup is None:
            regions = np.where(has_nonzero_feature(new.values), EVERYWHERE, NOWHERE)
            nearest = duplicated = np.full(len(regions), -1, np.int32)
        else:
            nodes, weights, is_duplicate, radii = new.edges(self.lookup)
            nearest = nodes[:, 0]
            regions = np.where(weights[:, 0] > 0, self.region_of_node[nearest], NOWHERE)
            duplicated = np.where(is_duplicate, nearest, -1)
            similarity = np.where(
                is_duplicate, np.inf, similarities(self.lookup, radii, rows.known)
            )
        predictions = self.predict(new, regions)
        novelty, reached = np.zeros(len(predictions)), regions != NOWHERE
        if self.novelty is not None:
            confidence = confidence_of(predictions, self.ensemble.is_classifier)
            novelty = self.novelty(new, confidence, nearest, duplicated >= 0)
            novelty[similarity < self.novelty.min_similarity] = 1
            reached &= (novelty < 1) | (not self.novelty.abstains)
            if self.ensemble.is_classifier:
                shrink_to_uniform(predictions, self.novelty.unseen_probability(novelty))
        self.labels.vote(predictions, duplicated)
        return predictions, reached, novelty

    def _find_drift(self, rows: Rows, reached: NDArray[np.bool_], runtime: Runtime) -> Drift | None:
        filled = np.flatnonzero(~rows.blank)
        if self.profile is None or self.novelty is None or len(filled) < MIN_BATCH:
            return None
        size, remoteness = min(len(filled), SAMPLE_SIZE), self.novelty.remoteness
        chosen = np.sort(np.random.default_rng(0).choice(filled, size, replace=False))
        sample = rows.take(chosen)
        assert isinstance(remoteness, RemotenessTransform)
        return self.profile.find_drift(
            NewRows(sample.values, runtime, sample.others),
            self.encoder,
            self.predict,
            remoteness,
            reached[chosen],
        )

"""Sparse affinity propagation, which passes messages on the edges of the neighbour graph.

A row can choose only a neighbour as its exemplar, so one level leaves many exemplars. These are
clustered again, weighted by the rows that they represent, until few enough remain for a dense
matrix.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.cluster._affinity_propagation.dense import FORBIDDEN
from suffuse.cluster._affinity_propagation.messages import Messages, Run, pass_messages
from suffuse.cluster._affinity_propagation.options import Options
from suffuse.cluster._affinity_propagation.similarities import Rows, Space

_MAX_DENSE_ROWS = 1500
_DAMPING = 0.7
_NOISE = 1e-3
# In a large data set, a few rows never stop changing.
_UNSTABLE_FRACTION = 1e-3
# A level's preference, as a multiple of the similarity to the last neighbour.
_PREFERENCE_FACTOR = 2.0
# Coarsening stops at a level that keeps more than this fraction of its rows.
_STALL_RATIO = 0.95


@dataclass(frozen=True)
class Coarsening:
    """Each row's representative. It is `final` if the preference allows no further merging."""

    representative: Rows
    runs: list[Run]
    final: bool


def coarsen(space: Space, preference: NDArray[Any] | None, options: Options) -> Coarsening:
    """Merge neighbours level by level, within the limits of `preference` and `n_clusters`."""
    representative, rng = np.arange(space.n), np.random.default_rng(options.seed)
    runs: list[Run] = []
    factor, wanted = _PREFERENCE_FACTOR, options.n_clusters or 1
    while True:
        sizes = np.bincount(representative)
        rows = np.flatnonzero(sizes)
        if len(rows) <= 2 * wanted or (runs and len(rows) <= _MAX_DENSE_ROWS):
            return Coarsening(representative, runs, False)
        neighbors, similarities = space.nearest(rows, min(options.n_neighbors or 1, len(rows) - 1))
        min_preference = np.full(len(rows), -np.inf) if preference is None else preference[rows]
        choice = _merge_duplicates(neighbors, similarities, min_preference)
        if (choice == np.arange(len(rows))).all() or len(np.unique(choice)) < wanted:
            similarities *= sizes[rows, None]
            preferences = np.maximum(factor * _last_finite(similarities), min_preference)
            choice, run = _cluster_level(neighbors, similarities, preferences, options, rng)
            n_left = np.count_nonzero(np.bincount(choice))
            if n_left < wanted:
                factor /= 2
                if factor < _PREFERENCE_FACTOR / 64:
                    return Coarsening(representative, runs, False)
                continue
            runs.append(run)
            if n_left > _STALL_RATIO * len(rows):
                final = preference is not None and len(rows) > _MAX_DENSE_ROWS
                return Coarsening(representative, runs, final)
        representative = rows[choice][np.cumsum(sizes > 0)[representative] - 1]


def _last_finite(similarities: NDArray[Any]) -> NDArray[Any]:
    """The last finite entry of each descending row, or 0."""
    last = similarities[:, -1].copy()
    short = np.flatnonzero(np.isinf(last))
    last[short] = np.nan_to_num(similarities[short], neginf=0).min(axis=1)
    return last


def _merge_duplicates(
    neighbors: NDArray[Any], similarities: NDArray[Any], min_preference: NDArray[Any]
) -> Rows:
    """Map each row to an earlier duplicate, as duplicates fill each other's neighbour lists."""
    positions = np.arange(len(neighbors))
    is_duplicate = (similarities[:, 0] > -1e-29) & (min_preference <= 0)
    return np.where(is_duplicate, np.minimum(neighbors[:, 0], positions), positions)


def _cluster_level(
    neighbors: NDArray[Any],
    similarities: NDArray[Any],
    preferences: NDArray[Any],
    options: Options,
    rng: np.random.Generator,
) -> tuple[Rows, Run]:
    """Give each row the best exemplar among its neighbours, or itself if there is none."""
    positions = np.arange(len(neighbors))
    candidates = np.hstack([positions[:, None], neighbors], dtype=np.int32)
    values = np.empty(candidates.shape, np.float32)
    preferences.clip(FORBIDDEN, -FORBIDDEN, out=values[:, 0])
    similarities.clip(FORBIDDEN, -FORBIDDEN, out=values[:, 1:])
    values *= 1 + _NOISE * rng.random(values.shape, np.float32)
    damping, tolerance = options.damping or _DAMPING, int(_UNSTABLE_FRACTION * len(positions))
    run = pass_messages(Messages(values, candidates), damping, options, tolerance)
    is_exemplar = np.isin(positions, run.exemplars)
    values[~is_exemplar[candidates] | (values <= FORBIDDEN / 2)] = -np.inf
    return np.where(is_exemplar, positions, candidates[positions, values.argmax(axis=1)]), run

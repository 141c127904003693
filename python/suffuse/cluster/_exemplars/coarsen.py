"""Sparse affinity propagation: messages on the edges of the neighbour graph, level by level.

A row can choose only a neighbour, so one level leaves many exemplars. They are clustered again,
weighted by the rows that they stand for, until few enough are left for a square table.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.cluster._exemplars.messages import Messages, Run, settle
from suffuse.cluster._exemplars.options import Options
from suffuse.cluster._exemplars.spaces import Rows, Space
from suffuse.cluster._exemplars.table import FORBIDDEN

_FEW = 1500
_DAMPING = 0.7
_NOISE = 1e-3
# Among very many rows a few always waver.
_WAVERING = 1e-3
# A level's preference, as a multiple of the similarity to the last neighbour.
_REACH = 2.0
_STALLED = 0.95


@dataclass(frozen=True)
class Coarsening:
    """The row that stands for each row. It is `final` if the preference allows no more merging."""

    owner: Rows
    runs: list[Run]
    final: bool


def coarsen(space: Space, preference: NDArray[Any] | None, options: Options) -> Coarsening:
    """Merge neighbours, but none that `preference` would keep apart, nor below `n_clusters`."""
    owner, rng = np.arange(space.n), np.random.default_rng(options.seed)
    runs: list[Run] = []
    reach, wanted = _REACH, options.n_clusters or 1
    while True:
        rows, weights = np.unique(owner, return_counts=True)
        if len(rows) <= 2 * wanted or (runs and len(rows) <= _FEW):
            return Coarsening(owner, runs, False)
        others, similarities = space.nearest(rows, min(options.n_neighbors or 1, len(rows) - 1))
        floor = np.full(len(rows), -np.inf) if preference is None else preference[rows]
        choice = _first_copies(others, similarities, floor)
        if (choice == np.arange(len(rows))).all() or len(np.unique(choice)) < wanted:
            similarities = similarities * weights[:, None]
            last = np.where(np.isfinite(similarities), similarities, 0).min(axis=1)
            own = np.maximum(reach * last, floor)
            choice, run = _level(others, similarities, own, options, rng)
            n_left = len(np.unique(choice))
            if n_left < wanted:
                reach /= 2
                if reach < _REACH / 64:
                    return Coarsening(owner, runs, False)
                continue
            runs.append(run)
            if n_left > _STALLED * len(rows):
                return Coarsening(owner, runs, preference is not None and len(rows) > _FEW)
        owner = rows[choice][np.searchsorted(rows, owner)]


def _first_copies(others: NDArray[Any], similarities: NDArray[Any], floor: NDArray[Any]) -> Rows:
    """Send each row to an earlier copy of it, since copies fill each other's lists."""
    each = np.arange(len(others))
    return np.where(
        (similarities[:, 0] > -1e-29) & (floor <= 0), np.minimum(others[:, 0], each), each
    )


def _level(
    others: NDArray[Any],
    similarities: NDArray[Any],
    own: NDArray[Any],
    options: Options,
    rng: np.random.Generator,
) -> tuple[Rows, Run]:
    """Each row's exemplar: itself, unless one is among its neighbours."""
    each = np.arange(len(others))
    candidates = np.column_stack([each, others])
    table = np.column_stack([own, similarities]).clip(FORBIDDEN, -FORBIDDEN).astype(np.float32)
    table *= 1 + _NOISE * rng.random(table.shape, np.float32)
    damping, slack = options.damping or _DAMPING, int(_WAVERING * len(each))
    run = settle(Messages(table, candidates), damping, options, slack)
    is_exemplar = np.isin(each, run.exemplars)
    table[~is_exemplar[candidates] | (table <= FORBIDDEN / 2)] = -np.inf
    return np.where(is_exemplar, each, candidates[each, table.argmax(axis=1)]), run

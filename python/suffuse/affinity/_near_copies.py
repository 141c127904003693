"""Rows that differ by no more than noise: far less than distinct rows do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity._searches import Lists, Positions, make_search
from suffuse.graph import Graph

_SAMPLE = 200
# Only rows within this share of the typical distance between any two can be copies.
_CLOSE = 0.01
# A group's radius must fit this many times between distinct rows, and more often if the groups are
# large or few: they may be clusters with an inside that matters.
_TIGHT = 10
# Fewer groups than this are the data's clusters, not its rows.
_FEWEST_GROUPS = 10


def first_near_copies(values: Any, rows: Positions, lists: Lists, runtime: Runtime) -> Positions:
    """For each of the distinct `rows`, whose neighbours are `lists`, the first that it copies."""
    (indices, lengths), own = lists, np.arange(len(rows), dtype=np.int32)
    if len(rows) <= _FEWEST_GROUPS:
        return own
    rng = np.random.default_rng(0)
    pairs = rows[rng.integers(len(rows), size=(2, _SAMPLE))]
    starts, ranks = np.nonzero(lengths <= _CLOSE * np.median(_lengths(values, *pairs)))
    if len(starts) == 0:
        return own
    entries = (np.ones(len(starts)), (starts, indices[starts, ranks]))
    links = sparse.csr_array(entries, (len(own),) * 2)
    groups = Graph(links, directed=True, n_jobs=runtime.n_threads).components()
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(firsts) < _FEWEST_GROUPS:
        return own
    asked = rng.choice(firsts, _SAMPLE)
    between = np.where(groups[indices[asked]] != groups[asked, None], lengths[asked], np.inf)
    if (gap := np.median(between.min(axis=1))) == np.inf:  # Most lists hold only copies.
        search = make_search(values, rows[np.sort(firsts)])
        gap = np.median(search.neighbors(values[rows[asked]], 2, runtime)[1][:, 1])
    radii, later = np.zeros(len(firsts)), np.flatnonzero(firsts[groups] != own)
    np.maximum.at(radii, groups[later], _lengths(values, rows[later], rows[firsts[groups[later]]]))
    is_tight = radii * np.maximum(sizes * np.maximum(sizes / len(sizes), 1), _TIGHT) <= gap
    return np.where(is_tight[groups], firsts[groups], own).astype(np.int32)


def _lengths(values: Any, some: Positions, others: Positions) -> NDArray[np.float64]:
    """The length between the rows of each pair."""
    lengths, step = np.zeros(len(some)), max(1, 2**20 // min(values.shape[1], 2**10))
    for pairs in (slice(start, start + step) for start in range(0, len(some), step)):
        offsets = values[some[pairs]] / 2 - values[others[pairs]] / 2
        unit = float(abs(offsets).max()) or 1.0  # Squares could overflow or vanish.
        lengths[pairs] = 2 * np.sqrt(((offsets.astype(np.float64) / unit) ** 2).sum(axis=1)) * unit
    return lengths

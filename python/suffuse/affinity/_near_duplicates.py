"""Finds near duplicates: rows that are much closer to each other than distinct rows are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity._searches import Lists, Positions, make_search
from suffuse.graph import Graph

Nodes = NDArray[np.integer[Any]]

_SAMPLE_SIZE = 200
# Only rows within this share of the typical distance between any two can be near duplicates.
_MAX_RELATIVE_DISTANCE = 0.01
# A group's radius must fit this many times between distinct rows. Large or few groups must be
# tighter still, because they may be clusters whose inner structure matters.
_MIN_SEPARATION = 10
# If there are fewer groups than this, they are clusters rather than duplicates.
_MIN_GROUPS = 10
# Near duplicates are worth a second search once they are this share of all neighbours.
_MAX_DUPLICATE_SHARE = 0.05


class RowLists(Protocol):
    """Distinct rows, called nodes and numbered from 0, with their lists of neighbours."""

    def __len__(self) -> int: ...

    def lists_of(self, nodes: Nodes) -> Lists:
        """The neighbours of a few nodes."""

    def pairs_within(self, length: float) -> tuple[Nodes, Nodes]:
        """The pairs of a node and a neighbour that is at most `length` away."""

    def lengths_between(self, some: Nodes, others: Nodes) -> NDArray[np.float64]:
        """The length between the nodes of each pair."""

    def lengths_to_nearest(self, nodes: Nodes, among: Nodes) -> NDArray[np.float64]:
        """For a few of the sorted nodes `among`, the length to the nearest other one of them."""

    def share_within(self, groups: Positions) -> float:
        """The share of all neighbours that are in the group of the node that lists them."""


L = TypeVar("L", bound=RowLists)


@dataclass(frozen=True, eq=False)
class LocalLists:
    """The `RowLists` of some `rows` of a matrix in memory."""

    values: Any
    rows: Positions
    indices: Positions
    lengths: NDArray[np.float64]
    runtime: Runtime

    def __len__(self) -> int:
        return len(self.rows)

    def lists_of(self, nodes: Nodes) -> Lists:
        return self.indices[nodes], self.lengths[nodes]

    def pairs_within(self, length: float) -> tuple[Nodes, Nodes]:
        starts, ranks = np.nonzero(self.lengths <= length)
        return starts, self.indices[starts, ranks]

    def lengths_between(self, some: Nodes, others: Nodes) -> NDArray[np.float64]:
        return pair_lengths(self.values, self.rows[some], self.rows[others])

    def lengths_to_nearest(self, nodes: Nodes, among: Nodes) -> NDArray[np.float64]:
        search = make_search(self.values, self.rows[among])
        return search.neighbors(self.values[self.rows[nodes]], 2, self.runtime)[1][:, 1]

    def share_within(self, groups: Positions) -> float:
        n_within = np.count_nonzero(groups[self.indices] == groups[:, None])
        return int(n_within) / max(self.indices.size, 1)


def search_distinct_rows(
    row_of_node: Positions,
    node_of_row: Positions,
    search: Callable[[Positions], L],
    runtime: Runtime,
) -> tuple[L, Positions, Positions, Positions]:
    """Search the distinct rows. If near duplicates crowd the lists, merge those and search again.

    Returns the lists, the new `row_of_node` and `node_of_row`, and the first near duplicate of each
    node.
    """
    lists = search(row_of_node)
    firsts = _first_near_duplicates(lists, runtime)
    if lists.share_within(firsts) <= _MAX_DUPLICATE_SHARE:
        return lists, row_of_node, node_of_row, firsts
    kept, nodes = np.unique(firsts, return_inverse=True)
    row_of_node, node_of_row = row_of_node[kept], nodes.astype(np.int32)[node_of_row]
    return search(row_of_node), row_of_node, node_of_row, np.arange(len(kept), dtype=np.int32)


def pair_lengths(values: Any, some: Nodes, others: Nodes) -> NDArray[np.float64]:
    """The length between the rows of each pair."""
    lengths, step = np.zeros(len(some)), max(1, 2**20 // min(values.shape[1], 2**10))
    for pairs in (slice(start, start + step) for start in range(0, len(some), step)):
        offsets = values[some[pairs]] / 2 - values[others[pairs]] / 2
        unit = float(abs(offsets).max()) or 1.0  # Squares could overflow or vanish.
        lengths[pairs] = 2 * np.sqrt(((offsets.astype(np.float64) / unit) ** 2).sum(axis=1)) * unit
    return lengths


def _first_near_duplicates(lists: RowLists, runtime: Runtime) -> Positions:
    """For each node, the first node of its group of near duplicates."""
    ungrouped, rng = np.arange(len(lists), dtype=np.int32), np.random.default_rng(0)
    if len(ungrouped) <= _MIN_GROUPS:
        return ungrouped
    pairs = rng.integers(len(ungrouped), size=(2, _SAMPLE_SIZE))
    typical = np.median(lists.lengths_between(*pairs))
    starts, ends = lists.pairs_within(_MAX_RELATIVE_DISTANCE * float(typical))
    if len(starts) == 0:
        return ungrouped
    links = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (len(ungrouped),) * 2)
    groups = Graph(links, directed=True, n_jobs=runtime.n_threads).components()
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(firsts) < _MIN_GROUPS:
        return ungrouped
    sample = rng.choice(firsts, _SAMPLE_SIZE)
    indices, lengths = lists.lists_of(sample)
    between = np.where(groups[indices] != groups[sample, None], lengths, np.inf)
    if (gap := np.median(between.min(axis=1))) == np.inf:  # Most lists hold only duplicates.
        gap = np.median(lists.lengths_to_nearest(sample, np.sort(firsts)))
    radii, later = np.zeros(len(firsts)), np.flatnonzero(firsts[groups] != ungrouped)
    np.maximum.at(radii, groups[later], lists.lengths_between(later, firsts[groups[later]]))
    is_tight = radii * np.maximum(sizes * np.maximum(sizes / len(sizes), 1), _MIN_SEPARATION) <= gap
    return np.where(is_tight[groups], firsts[groups], ungrouped).astype(np.int32)

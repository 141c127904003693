"""The edges that a new row would have in the mutual graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.affinity._approximate import LINKS, walking_search
from suffuse.affinity._graphs import ONE_SIDED
from suffuse.affinity._index import NeighborIndex
from suffuse.affinity._metrics import Metric
from suffuse.affinity._searches import Search, make_search
from suffuse.graph import Graph

# As in the kernel that weighs a list: the last neighbour gets exp(-4).
_DECAY = 4
# A row within this share of a node's radius is that node, but for rounding.
_ROUNDING = 1e-3


class Edges(NamedTuple):
    """For each new row: its nearest nodes, their weights, and whether it equals the first."""

    nodes: NDArray[np.int32]
    weights: NDArray[np.float64]
    is_copy: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Lookup(Stored, kind="neighbor_lookup", keys="rows metric k radii max_length search_graph"):
    """The nodes' rows as `metric` has read them, and what was found of their neighbours."""

    rows: Any
    metric: Metric
    k: int
    # Each node's length to its last neighbour, and the length beyond which a row gets no edge.
    radii: NDArray[np.float64]
    far: float
    # The graph to walk, if the rows are too many to scan.
    links: Graph | None

    @classmethod
    def of(cls, index: NeighborIndex, rows: Any, graph: Graph) -> "Lookup":
        """The lookup for the nodes of `index`, whose features are `rows`."""
        found = index.neighbors
        lengths = index.measure.edge_lengths(found.distances)
        radii = lengths.max(axis=1, initial=0, where=np.isfinite(lengths))
        links = None if found.exact or found.indices.shape[1] < LINKS else graph
        return cls(rows, index.measure, max(found.indices.shape[1], 1), radii, index.far, links)

    def edges(self, new: Any, runtime: Runtime) -> Edges:
        """The edges of rows that `metric` has read. A far row's weights are all 0."""
        if not sparse.issparse(new):
            # One row beyond the range of the type must not change the type of the others.
            peak = np.finfo(self.rows.dtype).max
            new = np.clip(new, -peak, peak).astype(self.rows.dtype, copy=False)
        nodes, lengths = self._search.neighbors(new, self.k, runtime)
        lengths = self.metric.edge_lengths(self.metric.distances(lengths, new))
        listed = np.isfinite(lengths) & (lengths[:, :1] <= self.far)
        lengths = np.where(listed, lengths, 0)
        given = _weights(lengths, lengths.max(axis=1, keepdims=True))
        radii = self.radii[nodes]
        mutual = (1 + ONE_SIDED) * (given + _weights(np.minimum(lengths, radii), radii))
        weights = np.where(lengths <= radii, mutual, ONE_SIDED * given) * listed / 2
        return Edges(nodes, weights, listed[:, 0] & (lengths[:, 0] <= _ROUNDING * radii[:, 0]))

    @cached_property
    def _search(self) -> Search:
        if self.links is None:
            return make_search(self.rows, None, self.metric.unit_rows)
        return walking_search(self.rows, self.links)


def _weights(lengths: NDArray[np.float64], last: NDArray[Any]) -> NDArray[np.float64]:
    return np.exp(-_DECAY * (lengths / np.where(last > 0, last, 1)) ** 2)

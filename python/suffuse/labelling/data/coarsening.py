"""Label spreading on a large neighbour graph through a coarse graph, whose nodes are groups.

When labels are few, neighbours get nearly the same scores. The labels therefore spread over the
groups, and each node then takes the mean of its neighbours, which smooths the groups' borders.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse.graph import Graph
from suffuse.labelling.data.backend import LocalBackend, Matrix, Positions
from suffuse.propagate import Solution, Solver

# The size limit of a group is the first of these that leaves enough groups, both relative to the
# number of labels and relative to the square root of the number of nodes.
_SIZES = (256, 128, 64, 32, 16, 8)
_GROUPS_PER_LABEL, _GROUPS_PER_ROOT = 8, 7
_FEWEST_NODES = 2**15
# A cluster does not join a group to which it has less than this share of its edge weight.
_WEAKEST_LINK = 0.1
# A random walk crosses a whole group in one step, so it is slowed by this factor.
_PACE = 0.5
_SMOOTHING_STEPS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class CoarsenedBackend(LocalBackend):
    """A back end for the nodes of `graph` that spreads labels over `coarse`."""

    group_of_node: NDArray[np.int32]
    coarse: LocalBackend

    @property
    def components(self) -> NDArray[np.int32]:
        return self.coarse.components[self.group_of_node]

    def solve(self, solver: Solver, nodes: Positions, targets: Matrix) -> Solution:
        groups = np.unique(self.group_of_node[nodes]).astype(np.intp)
        aggregated = self._aggregation(nodes)[groups] @ targets
        found = self.coarse.solve(replace(solver, alpha=_slowed(solver.alpha)), groups, aggregated)
        scores: Any = found.scores.astype(np.float32)[self.group_of_node]
        for _ in range(_SMOOTHING_STEPS):
            scores = _core.graph.neighbor_means(self.graph.csr, scores, self.runtime)
        reached, levels = found.reached[self.group_of_node], found.levels[self.group_of_node]
        return found._replace(scores=scores, reached=reached, levels=levels)

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Matrix:
        by_entry = sparse.csr_array(
            (given.data, given.col, np.arange(given.nnz + 1)), (given.nnz, given.shape[1])
        )
        aggregated = (self._aggregation(given.row) @ by_entry).tocoo()
        is_read = np.bincount(self.group_of_node[probes]) > 0
        groups, places = np.flatnonzero(is_read), np.cumsum(is_read)[self.group_of_node[probes]] - 1
        return self.coarse.probe(aggregated, n_classes, groups, list(map(_slowed, alphas)))[places]

    def _aggregation(self, nodes: Positions) -> sparse.csr_array:
        """The matrix that sums the labels of `nodes` by group, weighted by their degrees' roots."""
        groups = self.group_of_node[nodes]
        shares = np.sqrt(self.degrees[nodes] / self.coarse.degrees[groups])
        entries = (shares, (groups, np.arange(len(nodes))))
        return sparse.csr_array(entries, (self.coarse.n_nodes, len(nodes)))


def coarsen(backend: LocalBackend, n_labels: int) -> LocalBackend:
    """A coarsened back end for this many labels, or `backend` if there would be too few groups."""
    fewest = max(_GROUPS_PER_ROOT * backend.n_nodes**0.5, _GROUPS_PER_LABEL * n_labels)
    size = next((size for size in _SIZES if backend.n_nodes >= size * fewest), None)
    if size is None or backend.n_nodes < _FEWEST_NODES:
        return backend
    group_of_node, coarse = backend.cached(size, lambda: _find_groups(backend, size))
    coarse = replace(coarse, runtime=backend.runtime)
    return CoarsenedBackend(
        backend.graph, backend.runtime, backend._cache, group_of_node=group_of_node, coarse=coarse
    )


def _find_groups(backend: LocalBackend, size: int) -> tuple[NDArray[np.int32], LocalBackend]:
    graph, runtime = backend.graph, backend.runtime
    groups = _core.community.small_clusters(graph.csr, size, _WEAKEST_LINK, runtime)
    coarse = Graph._from_csr(_core.graph.quotient(graph.csr, groups, runtime), directed=False)
    return groups, LocalBackend(coarse, runtime)


def _slowed(alpha: float) -> float:
    """The alpha of a lazy random walk, which moves with probability `_PACE`."""
    return _PACE * alpha / (1 - alpha + _PACE * alpha)

"""Spreading over a large neighbour graph by way of a small one, whose nodes are groups of its own.

Far from a few labels, neighbours get much the same scores. So the labels spread over the groups,
and each node then takes the mean of its neighbours, which smooths the steps between groups.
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

# The most nodes in a group: the first of these that leaves enough groups for each label, and for
# the root of the number of nodes.
_SIZES = (256, 128, 64, 32, 16, 8)
_GROUPS_PER_LABEL, _GROUPS_PER_ROOT = 8, 7
_FEWEST_NODES = 2**15
# A cluster that gives a group less than this share of its weight stays apart from it.
_LEAST_TIE = 0.1
# A walk that enters a group is at once everywhere in it, and so must be slowed by this factor.
_PACE = 0.5
_SMOOTHING_STEPS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class CoarsenedBackend(LocalBackend):
    """It answers for the nodes of `graph`, but spreads over `coarse`."""

    group_of_node: NDArray[np.int32]
    coarse: LocalBackend

    @property
    def components(self) -> NDArray[np.int32]:
        return self.coarse.components[self.group_of_node]

    def solve(self, solver: Solver, nodes: Positions, targets: Matrix) -> Solution:
        groups = np.unique(self.group_of_node[nodes]).astype(np.intp)
        gathered = self._gathering(nodes)[groups] @ targets
        found = self.coarse.solve(replace(solver, alpha=_slowed(solver.alpha)), groups, gathered)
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
        gathered = (self._gathering(given.row) @ by_entry).tocoo()
        is_read = np.bincount(self.group_of_node[probes]) > 0
        groups, places = np.flatnonzero(is_read), np.cumsum(is_read)[self.group_of_node[probes]] - 1
        return self.coarse.probe(gathered, n_classes, groups, list(map(_slowed, alphas)))[places]

    def _gathering(self, nodes: Positions) -> sparse.csr_array:
        """From what `nodes` send out to what their groups do. Each counts by its degree's root."""
        groups = self.group_of_node[nodes]
        shares = np.sqrt(self.degrees[nodes] / self.coarse.degrees[groups])
        entries = (shares, (groups, np.arange(len(nodes))))
        return sparse.csr_array(entries, (self.coarse.n_nodes, len(nodes)))


def coarsen(backend: LocalBackend, n_labels: int) -> LocalBackend:
    """The back end that spreads so many labels quickest: with groups, unless they would be few."""
    fewest = max(_GROUPS_PER_ROOT * backend.n_nodes**0.5, _GROUPS_PER_LABEL * n_labels)
    size = next((size for size in _SIZES if backend.n_nodes >= size * fewest), None)
    if size is None or backend.n_nodes < _FEWEST_NODES:
        return backend
    group_of_node, coarse = backend.kept(size, lambda: _find_groups(backend, size))
    coarse = replace(coarse, runtime=backend.runtime)
    return CoarsenedBackend(
        backend.graph, backend.runtime, backend._kept, group_of_node=group_of_node, coarse=coarse
    )


def _find_groups(backend: LocalBackend, size: int) -> tuple[NDArray[np.int32], LocalBackend]:
    graph, runtime = backend.graph, backend.runtime
    groups = _core.community.clumps(graph.csr, size, _LEAST_TIE, runtime)
    coarse = Graph._from_csr(_core.graph.quotient(graph.csr, groups, runtime), directed=False)
    return groups, LocalBackend(coarse, runtime)


def _slowed(alpha: float) -> float:
    """The range of a walk that takes each step only with the chance `_PACE`."""
    return _PACE * alpha / (1 - alpha + _PACE * alpha)

"""Places the nodes of a network on one island per group, so that no two names overlap.

A force layout would pile up the names of a tight group. Here each node gets a cell of its own in a
brick pattern, and cells are then traded to shorten the edges.
"""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_GAP = 0.25
_TRADING_ROUNDS = 6


def island_layout(groups: list[list[int]], ties: Floats, cell: tuple[float, float]) -> Floats:
    """The position of each node, in the unit of `cell`. A group's first node is at its centre."""
    positions = np.zeros((len(ties), 2))
    placed = np.empty((0, 2))
    for nodes in groups:
        island = _bricks(len(nodes), cell)
        positions[nodes] = island + _free_place(island, placed, np.array(cell) + 2 * _GAP)
        placed = np.vstack([placed, positions[nodes]])
    for _ in range(_TRADING_ROUNDS):
        for nodes in groups:
            _trade_cells(positions, ties, np.array(nodes[1:], np.intp))
    return positions


def _bricks(n: int, cell: tuple[float, float]) -> Floats:
    """The n cells nearest to the origin."""
    reach = math.ceil(math.sqrt(n)) + 1
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    cells = np.column_stack([columns + rows % 2 / 2, rows]) * cell
    return cells[np.argsort(np.hypot(*cells.T), kind="stable")[:n]]


def _free_place(island: Floats, placed: Floats, clearance: Floats) -> Floats:
    """The first point of a spiral at which `island` keeps clear of what is placed."""
    from scipy.spatial import KDTree

    tree, step = KDTree(placed / clearance), 0
    while True:
        angle = step * math.pi * (3 - math.sqrt(5))
        centre = _GAP * math.sqrt(step) * np.array([math.cos(angle), math.sin(angle)])
        if tree.query((island + centre) / clearance, p=np.inf)[0].min() >= 1:
            return centre
        step += 1


def _trade_cells(positions: Floats, ties: Floats, nodes: NDArray[np.intp]) -> None:
    for place, node in enumerate(nodes):
        lengths = np.linalg.norm(positions[nodes, None] - positions, axis=2)
        change = ((lengths - lengths[place]) * (ties[node] - ties[nodes])).sum(axis=1)
        # The edge between the two that trade keeps its length.
        change += 2 * ties[node, nodes] * lengths[:, node]
        if change.min() < 0:
            other = nodes[change.argmin()]
            positions[[node, other]] = positions[[other, node]]

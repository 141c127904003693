"""Layouts, which place the nodes of a graph on the plane with neighbours close together.

Edges pull and randomly drawn pairs push, with the heavy-tailed forces of LargeVis and UMAP. A round
is a few array operations, so thousands of nodes take about a second. Points are complex numbers.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Points = NDArray[np.complexfloating]

_ROUNDS = 400
_SMOOTHING_ROUNDS = 60
_EDGES_PER_NODE = 10
_PAIRS_PER_ROUND = 20_000
_MOMENTUM = 0.85
_REPULSION = 4.0
# Gravity keeps disconnected components from drifting away.
_GRAVITY = 5e-4
_OVERLAP_ROUNDS = 300

Floats = NDArray[np.float64]

_GROUP_GAP = 0.25
_SWAP_ROUNDS = 6


def force_layout(weights: sparse.csr_array, seed: int) -> Points:
    """Place the nodes of an undirected graph, as complex numbers.

    Edges attract and randomly sampled pairs repel, with the heavy-tailed forces of LargeVis and
    UMAP. Each round is a few array operations, so thousands of nodes take about a second.
    """
    n, rng = weights.shape[0], np.random.default_rng(seed)
    if n < 3:
        return np.arange(n, dtype=np.complex64)
    transitions = _transition_matrix(weights)
    points, velocity = _initial_points(transitions, rng), np.zeros(n, np.complex64)
    ends = transitions.indices.astype(np.intp)
    starts = transitions.indptr[:-1]
    degrees = np.diff(transitions.indptr)
    n_negatives = int(np.clip(_PAIRS_PER_ROUND // n, 5, 200))
    for progress in np.arange(_ROUNDS, dtype=np.float32) / _ROUNDS:
        edge_vectors = points[ends] - points.repeat(degrees)
        attraction = np.add.reduceat(
            edge_vectors * (transitions.data / (1 + _squared_length(edge_vectors))), starts
        )
        offsets = points - points[rng.integers(n, size=(n_negatives, n))]
        squares = _squared_length(offsets)
        repulsion = (offsets * (1 / ((0.1 + squares) * (1 + squares)))).mean(axis=0)
        # Weak repulsion at first lets groups pass through each other.
        force = attraction + _REPULSION * min(1, 0.1 + 2 * progress) * repulsion - _GRAVITY * points
        velocity = _MOMENTUM * velocity + (1 - progress) * force
        points += velocity
    return points


def contract_to_sample(weights: sparse.csr_array, kept: NDArray[np.intp]) -> sparse.csr_array:
    """Merge every node into the nearest of the `kept` nodes, and return the graph of those.

    The subgraph of a sample alone would have too few edges to stay connected.
    """
    from scipy.sparse.csgraph import dijkstra

    if len(kept) == weights.shape[0]:
        return weights
    lengths = _normalized(weights)
    lengths.data = 1 / np.sqrt(lengths.data)
    nearest = dijkstra(lengths, indices=kept, min_only=True, return_predecessors=True)[2]
    return contract(weights, np.where(nearest < 0, -1, np.searchsorted(kept, nearest)), len(kept))


def contract(weights: sparse.csr_array, groups: NDArray[np.intp], n: int) -> sparse.csr_array:
    """The total weight between each pair of n groups. Nodes of group -1 are left out."""
    nodes = np.flatnonzero(groups >= 0)
    member = sparse.csr_array((np.ones(len(nodes)), (nodes, groups[nodes])), (len(groups), n))
    return sparse.csr_array(member.T @ (weights @ member))


def remove_overlaps(points: Points, radii: NDArray[np.float64]) -> Points:
    """Move a small set of points until discs of these radii around them no longer overlap."""
    # Jitter gives coincident points a direction in which to separate.
    points = points + 1e-3 * radii * np.exp(1j * np.arange(len(points)))
    for _ in range(_OVERLAP_ROUNDS):
        offsets = points[:, None] - points
        distances = np.abs(offsets) + np.eye(len(points))
        points = points + 0.4 * (
            offsets / distances * np.maximum(radii[:, None] + radii - distances, 0)
        ).sum(1)
    return points


def _squared_length(steps: Points) -> NDArray[np.floating]:
    return steps.real**2 + steps.imag**2


def _normalized(weights: sparse.csr_array) -> sparse.csr_array:
    """Drop self-loops and normalise symmetrically by degree, so that hubs count less."""
    edges = weights.tocoo()
    values = edges.data.astype(np.float64) / edges.data.max(initial=0)
    kept_edges = (edges.row != edges.col) & (values > 0)
    rows, columns, values = edges.row[kept_edges], edges.col[kept_edges], values[kept_edges]
    roots = np.sqrt(np.bincount(rows, values, weights.shape[0]))
    return sparse.csr_array((values / roots[rows] / roots[columns], (rows, columns)), weights.shape)


def _transition_matrix(weights: sparse.csr_array) -> sparse.csr_array:
    """The random walk on the strongest edges of each node. No row is empty."""
    edges = _normalized(weights)
    rows = np.repeat(np.arange(edges.shape[0]), np.diff(edges.indptr))
    order = np.lexsort((-edges.data, rows))
    edges.data[order[np.arange(edges.nnz) - edges.indptr[rows] >= _EDGES_PER_NODE]] = 0
    edges.eliminate_zeros()
    edges = edges.maximum(edges.T).sqrt()
    edges = edges + sparse.diags_array(1.0 * (edges.sum(axis=1) == 0))
    return sparse.csr_array(sparse.diags_array(1 / edges.sum(axis=1)) @ edges, dtype=np.float32)


def _initial_points(transitions: sparse.csr_array, rng: np.random.Generator) -> Points:
    """Smooth noise along the edges. Unlike eigenvectors, this works on disconnected graphs."""
    n = transitions.shape[0]
    noise = rng.standard_normal((n, 2), np.float32)
    for _ in range(_SMOOTHING_ROUNDS):
        noise = 0.3 * noise + 0.7 * (transitions @ noise)
    # Ranks fill the square evenly, however far out the small components lie.
    x, y = (noise.argsort(axis=0).argsort(axis=0).T / n - 0.5) * min(np.sqrt(n), 16)
    return (x + 1j * y).astype(np.complex64)


def grid_layout(groups: list[list[int]], weights: Floats, cell: tuple[float, float]) -> Floats:
    """Place each group of nodes on its own staggered grid, with its first node at the centre.

    A force layout would pile up the names in a dense group. Here every node has a cell of the size
    `cell`, and nodes swap cells to shorten the edges.
    """
    positions = np.zeros((len(weights), 2))
    placed = np.empty((0, 2))
    for nodes in groups:
        cells = _staggered_grid(len(nodes), cell)
        positions[nodes] = cells + _free_offset(cells, placed, np.array(cell) + 2 * _GROUP_GAP)
        placed = np.vstack([placed, positions[nodes]])
    for _ in range(_SWAP_ROUNDS):
        for nodes in groups:
            _swap_cells(positions, weights, np.array(nodes[1:], np.intp))
    return positions


def _staggered_grid(n: int, cell: tuple[float, float]) -> Floats:
    """The centres of the n cells that are nearest to the origin."""
    radius = math.ceil(math.sqrt(n)) + 1
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    cells = np.column_stack([columns + rows % 2 / 2, rows]) * cell
    return cells[np.argsort(np.hypot(*cells.T), kind="stable")[:n]]


def _free_offset(cells: Floats, placed: Floats, clearance: Floats) -> Floats:
    """The first offset along a spiral at which `cells` do not overlap those already placed."""
    from scipy.spatial import KDTree

    tree, step = KDTree(placed / clearance), 0
    while True:
        angle = step * math.pi * (3 - math.sqrt(5))
        centre = _GROUP_GAP * math.sqrt(step) * np.array([math.cos(angle), math.sin(angle)])
        if tree.query((cells + centre) / clearance, p=np.inf)[0].min() >= 1:
            return centre
        step += 1


def _swap_cells(positions: Floats, weights: Floats, nodes: NDArray[np.intp]) -> None:
    for i, node in enumerate(nodes):
        lengths = np.linalg.norm(positions[nodes, None] - positions, axis=2)
        change = ((lengths - lengths[i]) * (weights[node] - weights[nodes])).sum(axis=1)
        # The edge between the two swapped nodes keeps its length.
        change += 2 * weights[node, nodes] * lengths[:, node]
        if change.min() < 0:
            other = nodes[change.argmin()]
            positions[[node, other]] = positions[[other, node]]

"""Places the nodes of a graph on a plane, with neighbours close together.

Edges pull and randomly drawn pairs push, with the heavy-tailed forces of LargeVis and UMAP. A round
is a few array operations, so thousands of nodes take about a second. Points are complex numbers.
"""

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
# Keeps the parts that no edge holds from drifting away.
_GRAVITY = 5e-4
_SEPARATING_ROUNDS = 300


def embed(weights: sparse.csr_array, seed: int) -> Points:
    """A point for each node of an undirected graph."""
    n, rng = weights.shape[0], np.random.default_rng(seed)
    if n < 3:
        return np.arange(n, dtype=np.complex64)
    walk = _walk(weights)
    points, velocity = _smooth_start(walk, rng), np.zeros(n, np.complex64)
    ends, starts, degrees = walk.indices.astype(np.intp), walk.indptr[:-1], np.diff(walk.indptr)
    n_others = int(np.clip(_PAIRS_PER_ROUND // n, 5, 200))
    for done in np.arange(_ROUNDS, dtype=np.float32) / _ROUNDS:
        along = points[ends] - points.repeat(degrees)
        pull = np.add.reduceat(along * (walk.data / (1 + _squared(along))), starts)
        away = points - points[rng.integers(n, size=(n_others, n))]
        gaps = _squared(away)
        push = (away * (1 / ((0.1 + gaps) * (1 + gaps)))).mean(axis=0)
        # Weak repulsion at first lets groups pass through each other.
        force = pull + _REPULSION * min(1, 0.1 + 2 * done) * push - _GRAVITY * points
        velocity = _MOMENTUM * velocity + (1 - done) * force
        points += velocity
    return points


def around(weights: sparse.csr_array, kept: NDArray[np.intp]) -> sparse.csr_array:
    """The graph of the `kept` nodes, each merged with the nodes that are nearest to it.

    The edges among a sample alone would be too few to hold it together.
    """
    from scipy.sparse.csgraph import dijkstra

    if len(kept) == weights.shape[0]:
        return weights
    lengths = _balanced(weights)
    lengths.data = 1 / np.sqrt(lengths.data)
    nearest = dijkstra(lengths, indices=kept, min_only=True, return_predecessors=True)[2]
    return merged(weights, np.where(nearest < 0, -1, np.searchsorted(kept, nearest)), len(kept))


def merged(weights: sparse.csr_array, groups: NDArray[np.intp], n: int) -> sparse.csr_array:
    """The total weight between each two of n groups. Nodes of group -1 are left out."""
    nodes = np.flatnonzero(groups >= 0)
    member = sparse.csr_array((np.ones(len(nodes)), (nodes, groups[nodes])), (len(groups), n))
    return sparse.csr_array(member.T @ (weights @ member))


def separated(points: Points, radii: NDArray[np.float64]) -> Points:
    """A few points, moved until discs of these radii around them no longer overlap."""
    # Points that coincide need a direction to part in.
    points = points + 1e-3 * radii * np.exp(1j * np.arange(len(points)))
    for _ in range(_SEPARATING_ROUNDS):
        away = points[:, None] - points
        gaps = np.abs(away) + np.eye(len(points))
        points = points + 0.4 * (away / gaps * np.maximum(radii[:, None] + radii - gaps, 0)).sum(1)
    return points


def _squared(steps: Points) -> NDArray[np.floating]:
    return steps.real**2 + steps.imag**2


def _balanced(weights: sparse.csr_array) -> sparse.csr_array:
    """Without self-loops, and divided by the roots of both degrees, so that hubs count less."""
    edges = weights.tocoo()
    values = edges.data.astype(np.float64) / edges.data.max(initial=0)
    real = (edges.row != edges.col) & (values > 0)
    rows, columns, values = edges.row[real], edges.col[real], values[real]
    roots = np.sqrt(np.bincount(rows, values, weights.shape[0]))
    return sparse.csr_array((values / roots[rows] / roots[columns], (rows, columns)), weights.shape)


def _walk(weights: sparse.csr_array) -> sparse.csr_array:
    """A random walk on the strongest edges of each node. No row is empty."""
    edges = _balanced(weights)
    rows = np.repeat(np.arange(edges.shape[0]), np.diff(edges.indptr))
    order = np.lexsort((-edges.data, rows))
    edges.data[order[np.arange(edges.nnz) - edges.indptr[rows] >= _EDGES_PER_NODE]] = 0
    edges.eliminate_zeros()
    edges = edges.maximum(edges.T).sqrt()
    edges = edges + sparse.diags_array(1.0 * (edges.sum(axis=1) == 0))
    return sparse.csr_array(sparse.diags_array(1 / edges.sum(axis=1)) @ edges, dtype=np.float32)


def _smooth_start(walk: sparse.csr_array, rng: np.random.Generator) -> Points:
    """Noise averaged along the edges: like the lowest eigenvectors, but for any components."""
    n = walk.shape[0]
    noise = rng.standard_normal((n, 2), np.float32)
    for _ in range(_SMOOTHING_ROUNDS):
        noise = 0.3 * noise + 0.7 * (walk @ noise)
    # Ranks fill the square evenly, however far out the small components lie.
    x, y = (noise.argsort(axis=0).argsort(axis=0).T / n - 0.5) * min(np.sqrt(n), 16)
    return (x + 1j * y).astype(np.complex64)

"""The manifold distance (Feng and Yu 2011): shortest paths on which long steps cost most."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from suffuse._base.features import blocks_of_rows

_DETOURS = 8
_SOURCES_AT_ONCE = 32
# A sparse graph has no edge of length 0.
_SHORTEST = 1e-30


def edge_lengths(squares: NDArray[Any], beta: float) -> NDArray[Any]:
    """1 - exp(-beta d^2)."""
    return np.maximum(-np.expm1(-beta * squares), _SHORTEST)


def longest_tree_edge(squares: NDArray[Any]) -> float:
    """The largest entry that the minimum spanning tree uses, by Prim's method."""
    gaps, outside = np.full(len(squares), np.inf), np.ones(len(squares), bool)
    row, longest = 0, 0.0
    for _ in range(len(squares) - 1):
        outside[row], gaps[row] = False, np.inf
        np.minimum(gaps, squares[row], out=gaps, where=outside)
        row = int(gaps.argmin())
        longest = max(longest, float(gaps[row]))
    return longest


def epsilon_edges(squares: NDArray[Any], reach: float, beta: float) -> sparse.csr_array:
    """The edges up to the squared distance `reach`, less some that no shortest path takes.

    One outlier makes the graph nearly complete. Dropping each edge that a detour through a near
    row beats changes no distance and keeps the search quick. `squares` is overwritten.
    """
    lengths, n_near = squares, min(_DETOURS, len(squares) - 1)
    for rows in blocks_of_rows(squares):
        lengths[rows] = np.where(squares[rows] <= reach, edge_lengths(squares[rows], beta), np.inf)
    parts = []
    for rows in blocks_of_rows(lengths):
        block = lengths[rows]
        keep = np.isfinite(block)
        for near in np.argpartition(block, n_near, axis=1)[:, : n_near + 1].T:
            keep &= block[np.arange(len(block)), near][:, None] + lengths[near] >= block
        parts.append(sparse.csr_array(np.where(keep, block, 0), dtype=np.float64))
    return sparse.vstack(parts, format="csr")


def path_similarities(graph: sparse.csr_array, out: NDArray[Any]) -> NDArray[Any]:
    """Fill `out` with minus the length of each shortest path."""
    for start in range(0, len(out), _SOURCES_AT_ONCE):
        sources = np.arange(start, min(start + _SOURCES_AT_ONCE, len(out)))
        paths = dijkstra(graph, indices=sources)
        out[sources] = np.where(paths <= _SHORTEST * len(out), 0, -paths)  # copies stay copies
    return out


def contract(graph: sparse.csr_array, rows: NDArray[np.intp]) -> sparse.csr_array:
    """A graph on `rows` alone: an edge is the shortest path between two rows' adjacent cells."""
    depth, _, source = dijkstra(graph, indices=rows, min_only=True, return_predecessors=True)
    edges = graph.tocoo()
    crossing = source[edges.row] != source[edges.col]
    tails, heads = edges.row[crossing], edges.col[crossing]
    lengths = depth[tails] + edges.data[crossing] + depth[heads]
    keys = np.searchsorted(rows, source[tails]) * len(rows) + np.searchsorted(rows, source[heads])
    order = np.argsort(lengths, kind="stable")
    keys, shortest = np.unique(keys[order], return_index=True)
    ends = np.divmod(keys, len(rows))
    return sparse.csr_array((lengths[order[shortest]], ends), shape=(len(rows),) * 2)

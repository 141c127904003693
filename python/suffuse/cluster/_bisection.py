"""Splits a graph in two where the normalised cut is small, by a sweep along the Fiedler vector.

A large graph is first coarsened to Leiden's communities, so that the time is linear in its edges.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from suffuse.community import leiden
from suffuse.graph import Graph

# The most nodes of a dense eigenproblem.
_DENSE = 200
# A coarsening aims at communities that hold this share of the edges, or fewer.
_RESOLUTION = 8.0


def bisect(
    weights: sparse.csr_array, smallest: int, slack: float, seed: int, n_jobs: int | None
) -> tuple[NDArray[np.bool_], float]:
    """One side, and the normalised cut, which counts `slack` more weight than there is across.

    The slack keeps a chance gap, or a few stray nodes, from passing for a perfect cut. Both sides
    have `smallest` nodes if they can.
    """
    cells, coarse = _coarsened(weights, seed, n_jobs)
    sizes = np.bincount(cells)
    volumes = coarse.sum(axis=1) + 1e-3 * slack * sizes
    order = _order(coarse, volumes)
    edges, rank = coarse.tocoo(), np.argsort(order)
    steps = np.bincount(
        rank[edges.row], edges.data * np.sign(rank[edges.col] - rank[edges.row]), len(order)
    )
    cuts, inside = np.cumsum(steps)[:-1].clip(0), np.cumsum(volumes[order])[:-1]
    ncuts = (cuts + slack) * (1 / inside + 1 / np.cumsum(volumes[order][::-1])[-2::-1])
    n_inside = np.cumsum(sizes[order])[:-1]
    lesser = np.minimum(n_inside, len(cells) - n_inside)
    best = np.where(lesser >= min(smallest, lesser.max()), ncuts, np.inf).argmin()
    return rank[cells] <= best, float(ncuts[best])


def _coarsened(
    weights: sparse.csr_array, seed: int, n_jobs: int | None
) -> tuple[NDArray[np.intp], sparse.csr_array]:
    """Each node's cell, and the weights between the cells, of which there are at least two."""
    cells, resolution = np.arange(weights.shape[0]), _RESOLUTION
    while (n := weights.shape[0]) > _DENSE and weights.nnz and resolution > 0.1:
        graph = Graph(weights, directed=False, n_jobs=n_jobs)
        labels = leiden(graph, resolution, seed=seed, n_jobs=n_jobs).labels
        if not labels.any():
            break
        members = sparse.csr_array((np.ones(n), (np.arange(n, dtype=labels.dtype), labels)))
        weights = members.T.tocsr() @ weights @ members
        cells, weights, resolution = labels[cells], (weights + weights.T) / 2, resolution / 2
    return cells, weights


def _order(weights: sparse.csr_array, volumes: NDArray[np.float64]) -> NDArray[np.intp]:
    """The nodes along the Fiedler vector, or component by component if that is too dear."""
    n = len(volumes)
    if n > _DENSE:
        return np.argsort(connected_components(weights, directed=False)[1], kind="stable")
    roots = np.sqrt(volumes)
    # The trivial eigenvector is taken out, since with several components it is one of many.
    matrix = weights.toarray()
    matrix[np.diag_indices(n)] += volumes - matrix.sum(axis=1)
    matrix = matrix / np.outer(roots, roots) - 3 * np.outer(roots, roots) / volumes.sum()
    vector = linalg.eigh(matrix, driver="evd", check_finite=False)[1][:, -1]
    return np.argsort(vector / roots, kind="stable")

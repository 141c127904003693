"""PageRank on an R-MAT graph. Each side's time includes whatever it prepares from its graph."""

from functools import cache

import inputs
import numpy as np
from contest import Contest, Settings, Side
from scipy import sparse

import suffuse as sf

DAMPING = 0.85
L1_ERROR = 1e-8


def pagerank_rmat(settings: Settings) -> Contest:
    source, target = inputs.rmat(settings.scale)
    graph = sf.Graph.from_edges(source, target, directed=True, nodes=np.arange(len(source) // 16))
    weights = cache(graph.to_scipy)
    exact = cache(lambda: _power_iteration(weights(), L1_ERROR / 1000))

    def error(scores: np.ndarray, _: int) -> float:
        return np.abs(scores - exact()).sum()

    def ours(_: int) -> np.ndarray:
        return sf.pagerank(graph, DAMPING, tol=L1_ERROR, n_jobs=settings.threads).scores

    return Contest(
        Side(ours, error),
        Side(lambda _: _power_iteration(weights(), L1_ERROR), error, weights),
        "scipy",
        "power iteration",
        "L1 error",
    )


def _power_iteration(weights: sparse.csr_array, tol: float) -> np.ndarray:
    """Iterate until the same bound as ours shows an L1 error of at most `tol`."""
    n = weights.shape[0]
    degrees = weights.sum(axis=1)
    per_edge = np.divide(DAMPING, degrees, out=np.zeros(n), where=degrees > 0)
    scores, change = np.full(n, 1 / n), np.inf
    while change * DAMPING / (1 - DAMPING) > tol:
        renewed = weights.T @ (scores * per_edge)
        renewed += (1 - renewed.sum()) / n
        scores, change = renewed, np.abs(renewed - scores).sum()
    return scores


JOBS = {"pagerank-rmat": pagerank_rmat}

"""Plain and personalised PageRank. Times include any preprocessing of the graph."""

from functools import cache

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from scipy import sparse

import suffuse as sf

DAMPING = 0.85
L1_ERROR = 1e-8
N_SOURCES = 1000
K = 10


def pagerank_rmat(settings: Settings) -> Comparison:
    source, target = inputs.rmat(settings.scale)
    graph = sf.Graph.from_edges(source, target, directed=True, nodes=np.arange(len(source) // 16))
    weights = cache(graph.to_scipy)
    exact = cache(lambda: _power_iteration(weights(), L1_ERROR / 1000))

    def error(scores: np.ndarray, _: int) -> float:
        return np.abs(scores - exact()).sum()

    def ours(_: int) -> np.ndarray:
        return sf.pagerank(graph, DAMPING, tol=L1_ERROR, n_jobs=settings.threads).scores

    return Comparison(
        Implementation(ours, error),
        Implementation(lambda _: _power_iteration(weights(), L1_ERROR), error, weights),
        "scipy",
        "power iteration",
        "L1 error",
    )


def related_facebook(settings: Settings) -> Comparison:
    matrix = inputs.facebook_pages()
    graph, their_graph = sf.Graph(matrix), cache(lambda: inputs.to_igraph(matrix))
    sources = np.random.default_rng(0).choice(graph.n_nodes, N_SOURCES, replace=False).tolist()

    def ours(_: int) -> np.ndarray:
        return sf.personalized_pagerank(graph, sources, K, n_jobs=settings.threads).indices

    def peer(_: int) -> np.ndarray:
        rank = their_graph().personalized_pagerank
        rows = (_without(source, rank(reset_vertices=source)) for source in sources)
        return np.array([np.argpartition(row, -K)[-K:] for row in rows])

    @cache
    def right_nodes(source: int) -> np.ndarray:
        """The true top ten, and whatever ties with the tenth."""
        exact = _without(source, sf.pagerank(graph, personalization={source}, tol=1e-9).scores)
        return np.flatnonzero(exact >= np.partition(exact, -K)[-K] - 1e-9)

    def recall(rows: np.ndarray, _: int) -> float:
        pairs = zip(rows, sources, strict=True)
        return np.mean([np.isin(row, right_nodes(source)) for row, source in pairs])

    sides = Implementation(ours, recall), Implementation(peer, recall, their_graph)
    return Comparison(*sides, "igraph", "personalized_pagerank", "recall")


def _without(source: int, scores: np.ndarray | list[float]) -> np.ndarray:
    return np.where(np.arange(len(scores)) == source, 0, scores)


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


JOBS = {"pagerank-rmat": pagerank_rmat, "related-facebook": related_facebook}

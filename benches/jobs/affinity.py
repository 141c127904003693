"""The dense Gaussian affinity and nearest neighbours."""

import os
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType

import inputs
import numpy as np
from contest import Contest, Settings, Side
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import rbf_kernel

import suffuse as sf

K = 10
# Results are checked on this many rows, against direct distances in float64.
CHECKED_ROWS = 50
# A recall near 0.99 takes more to measure.
SAMPLED_ROWS = 500

Load = Callable[[float], np.ndarray]


def gaussian(load: Load, settings: Settings) -> Contest:
    X = load(1)[: round(10_000 * settings.scale)].copy()
    sigma = float(np.median(pdist(X[:200]))) / 2
    rows = _checked_rows(X)

    def largest_error(affinity: np.ndarray, _: int) -> float:
        error = np.abs(affinity[rows] - np.exp(-cdist(X[rows], X, "sqeuclidean") / (2 * sigma**2)))
        error[np.arange(len(rows)), rows] = 0  # Our diagonal is 0, the peer's 1.
        return error.max()

    return Contest(
        Side(lambda _: sf.gaussian_affinity(X, sigma, n_jobs=settings.threads), largest_error),
        Side(lambda _: rbf_kernel(X, gamma=1 / (2 * sigma**2)), largest_error),
        "scikit-learn",
        "rbf_kernel",
        "largest error",
    )


def neighbors_fashion(settings: Settings) -> Contest:
    X = inputs.fashion(settings.scale)
    return _neighbors(X, settings, lambda: _by_products(X), "numpy", "product and argpartition")


def neighbors_fashion_50(settings: Settings) -> Contest:
    X = inputs.fashion_50(settings.scale)
    faiss = partial(_faiss, settings.threads)
    return _neighbors(X, settings, lambda: faiss().knn(X, X, K + 1)[1], "faiss-cpu", "knn", faiss)


def neighbors_3d(settings: Settings) -> Contest:
    X = inputs.uniform_3d(settings.scale)
    return _neighbors(X, settings, lambda: _by_tree(X, settings.threads), "scipy", "cKDTree")


def approximate_fashion(settings: Settings) -> Contest:
    X = inputs.fashion(settings.scale)

    def peer(rows: np.ndarray = X) -> np.ndarray:
        from pynndescent import NNDescent

        index = NNDescent(rows, n_neighbors=2 * K, n_jobs=settings.threads)
        return index.neighbor_graph[0][:, : K + 1]

    compile_peer = partial(peer, X[:2000])
    return _neighbors(X, settings, peer, "pynndescent", "NNDescent", compile_peer, "approximate")


def _neighbors(
    X: np.ndarray,
    settings: Settings,
    peer: Callable[[], np.ndarray],
    package: str,
    peer_name: str,
    prepare_peer: Callable[[], object] = lambda: None,
    method: str = "exact",
) -> Contest:
    """`peer` gives the K + 1 nearest rows, since it counts each row as its own neighbour."""
    rows = _checked_rows(X, CHECKED_ROWS if method == "exact" else SAMPLED_ROWS)

    @cache
    def kth_distances() -> np.ndarray:
        # Products in float64 name the candidates, whose direct distances then decide.
        centred = X - X.mean(axis=0, dtype=np.float64)
        scores = np.einsum("ij,ij->i", centred, centred) / 2 - centred[rows] @ centred.T
        nearest = (np.argpartition(row, 2 * K)[: 2 * K] for row in scores)
        pairs = zip(rows, nearest, strict=True)
        return np.array([np.sort(cdist(X[[row]], X[near])[0])[K] for row, near in pairs])

    def recall(indices: np.ndarray, _: int) -> float:
        hits = 0
        for row, limit in zip(rows, kth_distances(), strict=True):
            found = np.setdiff1d(indices[row], row)
            hits += min(K, (cdist(X[[row]], X[found]) <= limit * (1 + 1e-12)).sum())
        return hits / (K * len(rows))

    def ours(_: int) -> np.ndarray:
        return sf.nearest_neighbors(X, K, method=method, n_jobs=settings.threads).indices

    theirs = Side(lambda _: peer(), recall, prepare_peer)
    return Contest(Side(ours, recall), theirs, package, peer_name, "recall")


def _checked_rows(X: np.ndarray, count: int = CHECKED_ROWS) -> np.ndarray:
    return np.random.default_rng(0).choice(len(X), min(count, len(X)), replace=False)


def _by_products(X: np.ndarray, block: int = 1024) -> np.ndarray:
    X = X - X.mean(axis=0)
    half_norms = np.einsum("ij,ij->i", X, X) / 2
    nearest = np.empty((len(X), K + 1), np.int64)
    # One buffer, and one row at a time in cache: fresh large arrays would cost page faults.
    buffer = np.empty((block, len(X)), X.dtype)
    for start in range(0, len(X), block):
        rows = X[start : start + block]
        for row, scores in enumerate(np.matmul(rows, X.T, out=buffer[: len(rows)]), start):
            np.subtract(half_norms, scores, out=scores)
            nearest[row] = np.argpartition(scores, K)[: K + 1]
    return nearest


def _by_tree(X: np.ndarray, threads: int) -> np.ndarray:
    """An unbalanced tree queried in its own order, which is SciPy at its fastest."""
    tree = cKDTree(X, balanced_tree=False)
    nearest = np.empty((len(X), K + 1), np.int64)
    nearest[tree.indices] = tree.query(X[tree.indices], K + 1, workers=threads)[1]
    return nearest


@cache
def _faiss(threads: int) -> ModuleType:
    # The OpenBLAS inside faiss takes recent processors for old ones unless it is told.
    if np._core._multiarray_umath.__cpu_features__.get("AVX512_SKX"):
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    import faiss

    faiss.omp_set_num_threads(threads)
    return faiss


JOBS = {
    "gaussian-fashion-50": partial(gaussian, inputs.fashion_50),
    "gaussian-fashion": partial(gaussian, inputs.fashion),
    "neighbors-fashion": neighbors_fashion,
    "neighbors-fashion-50": neighbors_fashion_50,
    "neighbors-3d": neighbors_3d,
    "approximate-fashion": approximate_fashion,
}

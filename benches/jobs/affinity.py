"""The dense Gaussian affinity and nearest neighbours."""

import os
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_distances, rbf_kernel
from sklearn.neighbors import NearestNeighbors

import suffuse as sf

K = 10
# Results are checked on this many rows, against direct distances in float64.
CHECKED_ROWS = 50
# Measuring a recall near 0.99 needs more rows.
SAMPLED_ROWS = 500

Load = Callable[[float], np.ndarray]

N_TEXTS, N_WORDS, N_TOPICS = 20_000, 50_000, 20


def gaussian(load: Load, settings: Settings) -> Comparison:
    X = load(1)[: round(10_000 * settings.scale)].copy()
    sigma = float(np.median(pdist(X[:200]))) / 2
    rows = _checked_rows(X)

    def largest_error(affinity: np.ndarray, _: int) -> float:
        error = np.abs(affinity[rows] - np.exp(-cdist(X[rows], X, "sqeuclidean") / (2 * sigma**2)))
        error[np.arange(len(rows)), rows] = 0  # Our diagonal is 0, the peer's 1.
        return error.max()

    return Comparison(
        Implementation(
            lambda _: sf.gaussian_affinity(X, sigma, n_jobs=settings.threads), largest_error
        ),
        Implementation(lambda _: rbf_kernel(X, gamma=1 / (2 * sigma**2)), largest_error),
        "scikit-learn",
        "rbf_kernel",
        "largest error",
    )


def neighbors_fashion(settings: Settings) -> Comparison:
    X = inputs.fashion(settings.scale)
    return _neighbors(X, settings, lambda: _by_products(X), "numpy", "product and argpartition")


def neighbors_fashion_50(settings: Settings) -> Comparison:
    X = inputs.fashion_50(settings.scale)
    faiss = partial(_faiss, settings.threads)
    return _neighbors(X, settings, lambda: faiss().knn(X, X, K + 1)[1], "faiss-cpu", "knn", faiss)


def neighbors_3d(settings: Settings) -> Comparison:
    X = inputs.uniform_3d(settings.scale)
    return _neighbors(X, settings, lambda: _by_tree(X, settings.threads), "scipy", "cKDTree")


def approximate_fashion(settings: Settings) -> Comparison:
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
) -> Comparison:
    """`peer` gives the K + 1 nearest rows, since it counts each row as its own neighbour."""
    rows = _checked_rows(X, CHECKED_ROWS if method == "exact" else SAMPLED_ROWS)

    @cache
    def kth_distances() -> np.ndarray:
        # Products in float64 find the candidates, and direct distances then rank them.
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

    theirs = Implementation(lambda _: peer(), recall, prepare_peer)
    return Comparison(Implementation(ours, recall), theirs, package, peer_name, "recall")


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
    # The OpenBLAS inside faiss mistakes recent processors for old ones unless this is set.
    if np._core._multiarray_umath.__cpu_features__.get("AVX512_SKX"):
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    import faiss

    faiss.omp_set_num_threads(threads)
    return faiss


def zipf_texts(n_texts: int) -> sparse.csr_matrix:
    """Texts of about 100 words under Zipf's law; a third come from their topic's own ranking."""
    rng = np.random.default_rng(0)
    text = np.repeat(np.arange(n_texts), rng.lognormal(4.4, 0.6, n_texts).astype(int) + 1)
    odds = 1 / np.arange(1, N_WORDS + 1)
    words = rng.choice(N_WORDS, len(text), p=odds / odds.sum())
    rankings = np.array([rng.permutation(N_WORDS) for _ in range(N_TOPICS)])
    words = np.where(rng.random(len(text)) < 1 / 3, rankings[text % N_TOPICS, words], words)
    counts = sparse.csr_matrix((np.ones(len(text)), (text, words)), shape=(n_texts, N_WORDS))
    return TfidfTransformer().fit_transform(counts)


def neighbors_tfidf(settings: Settings) -> Comparison:
    """Exact cosine neighbours among the TF-IDF rows of generated texts."""
    X = zipf_texts(max(round(N_TEXTS * settings.scale), CHECKED_ROWS))

    def recall(indices: np.ndarray, _: int) -> float:
        table = cosine_distances(X[:CHECKED_ROWS], X)
        np.fill_diagonal(table, np.inf)
        found = np.take_along_axis(table, indices[:CHECKED_ROWS], axis=1)
        return (found <= np.sort(table)[:, [K - 1]] + 1e-12).mean()

    def ours(_: int) -> np.ndarray:
        return sf.nearest_neighbors(X, K, "cosine", "exact", n_jobs=settings.threads).indices

    def theirs(_: int) -> np.ndarray:
        peer = NearestNeighbors(n_neighbors=K, metric="cosine", n_jobs=settings.threads)
        return peer.fit(X).kneighbors(return_distance=False)

    sides = Implementation(ours, recall), Implementation(theirs, recall)
    return Comparison(*sides, "scikit-learn", "NearestNeighbors", "recall")


JOBS = {
    "gaussian-fashion-50": partial(gaussian, inputs.fashion_50),
    "gaussian-fashion": partial(gaussian, inputs.fashion),
    "neighbors-fashion": neighbors_fashion,
    "neighbors-fashion-50": neighbors_fashion_50,
    "neighbors-3d": neighbors_3d,
    "approximate-fashion": approximate_fashion,
    "neighbors-tfidf": neighbors_tfidf,
}

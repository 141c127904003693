"""Exact cosine neighbours among the TF-IDF rows of generated texts."""

import numpy as np
from contest import Contest, Settings, Side
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import NearestNeighbors

import suffuse as sf

K = 10
N_TEXTS, N_WORDS, N_TOPICS = 20_000, 50_000, 20
CHECKED_ROWS = 50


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


def neighbors_tfidf(settings: Settings) -> Contest:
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

    sides = Side(ours, recall), Side(theirs, recall)
    return Contest(*sides, "scikit-learn", "NearestNeighbors", "recall")


JOBS = {"neighbors-tfidf": neighbors_tfidf}

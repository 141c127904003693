"""Affinity propagation: rounds of dense messages beside scikit-learn's, and the sparse form."""

import warnings
from typing import Any

import numpy as np
from contest import Contest, Settings, Side
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import suffuse as sf

ROUNDS = 25
CLUSTERS = 20


def _side(model: Any, X: np.ndarray, truth: np.ndarray) -> Side:
    def run(_: int) -> Any:
        with warnings.catch_warnings(action="ignore"):  # The dense job stops early on purpose.
            return model.fit(X).labels_

    return Side(run, lambda labels, _: adjusted_rand_score(truth, labels))


def _blobs(n: float) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(round(n), 8, centers=CLUSTERS, random_state=0)


def dense(settings: Settings) -> Contest:
    """Both sides do the same rounds, so the ratio is that of a round with its share of set-up."""
    data = _blobs(5000 * settings.scale)
    options = {"preference": -500, "damping": 0.7, "max_iter": ROUNDS, "convergence_iter": ROUNDS}
    ours = sf.AffinityPropagation(n_jobs=settings.threads, **options)
    peer = cluster.AffinityPropagation(random_state=0, **options)
    return Contest(
        _side(ours, *data), _side(peer, *data), "scikit-learn", "AffinityPropagation", "ARI"
    )


def on_neighbors(settings: Settings) -> Contest:
    """scikit-learn has no sparse form. Its k-means, on the same objective, shows the quality."""
    data = _blobs(100_000 * settings.scale)
    ours = sf.AffinityPropagation(CLUSTERS, n_neighbors=15, n_jobs=settings.threads)
    peer = cluster.KMeans(CLUSTERS, n_init=10, random_state=0)
    return Contest(_side(ours, *data), _side(peer, *data), "scikit-learn", "KMeans", "ARI")


JOBS = {"ap-dense": dense, "ap-sparse": on_neighbors}

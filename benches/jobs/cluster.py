"""Affinity propagation and spectral clustering against scikit-learn."""

import warnings
from typing import Any

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import suffuse as sf

ROUNDS = 25
CLUSTERS = 20


def _side(model: Any, X: np.ndarray, truth: np.ndarray) -> Implementation:
    def run(_: int) -> Any:
        with warnings.catch_warnings(action="ignore"):  # The dense job stops early on purpose.
            return model.fit(X).labels_

    return Implementation(run, lambda labels, _: adjusted_rand_score(truth, labels))


def _blobs(n: float) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(round(n), 8, centers=CLUSTERS, random_state=0)


def dense(settings: Settings) -> Comparison:
    """Both implementations run the same number of iterations, and the set-up is timed too."""
    data = _blobs(5000 * settings.scale)
    options = {"preference": -500, "damping": 0.7, "max_iter": ROUNDS, "convergence_iter": ROUNDS}
    ours = sf.AffinityPropagation(n_jobs=settings.threads, **options)
    peer = cluster.AffinityPropagation(random_state=0, **options)
    return Comparison(
        _side(ours, *data), _side(peer, *data), "scikit-learn", "AffinityPropagation", "ARI"
    )


def on_neighbors(settings: Settings) -> Comparison:
    """scikit-learn has no sparse form, so its k-means, with the same objective, is the peer."""
    data = _blobs(100_000 * settings.scale)
    ours = sf.AffinityPropagation(CLUSTERS, n_neighbors=15, n_jobs=settings.threads)
    peer = cluster.KMeans(CLUSTERS, n_init=10, random_state=0)
    return Comparison(_side(ours, *data), _side(peer, *data), "scikit-learn", "KMeans", "ARI")


def spectral_fashion_50(settings: Settings) -> Comparison:
    """Spectral clustering of 20,000 rows of Fashion-50, from the features to the labels."""
    n_rows = round(20_000 * settings.scale)
    X, truth = np.array(inputs.fashion_50()[:n_rows]), inputs.fashion_classes()[:n_rows]

    def side(estimator: type, **options: str) -> Implementation:
        def run(seed: int) -> np.ndarray:
            model = estimator(10, random_state=seed, n_jobs=settings.threads, **options)
            return model.fit_predict(X)

        return Implementation(run, lambda labels, _: normalized_mutual_info_score(truth, labels))

    peer = side(cluster.SpectralClustering, affinity="nearest_neighbors", eigen_solver="lobpcg")
    return Comparison(side(sf.SpectralClustering), peer, "scikit-learn", "LOBPCG", "NMI", draws=3)


JOBS = {"ap-dense": dense, "ap-sparse": on_neighbors, "spectral-fashion-50": spectral_fashion_50}

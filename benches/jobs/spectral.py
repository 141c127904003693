"""Spectral clustering of 20,000 rows of Fashion-50, from the features to the labels."""

import inputs
import numpy as np
from contest import Contest, Settings, Side
from sklearn.cluster import SpectralClustering
from sklearn.metrics import normalized_mutual_info_score

import suffuse as sf


def spectral_fashion_50(settings: Settings) -> Contest:
    n_rows = round(20_000 * settings.scale)
    X, truth = np.array(inputs.fashion_50()[:n_rows]), inputs.fashion_classes()[:n_rows]

    def side(estimator: type, **options: str) -> Side:
        def run(seed: int) -> np.ndarray:
            model = estimator(10, random_state=seed, n_jobs=settings.threads, **options)
            return model.fit_predict(X)

        return Side(run, lambda labels, _: normalized_mutual_info_score(truth, labels))

    peer = side(SpectralClustering, affinity="nearest_neighbors", eigen_solver="lobpcg")
    return Contest(side(sf.SpectralClustering), peer, "scikit-learn", "LOBPCG", "NMI", draws=3)


JOBS = {"spectral-fashion-50": spectral_fashion_50}

"""NMF of a 2000 x 2000 matrix at rank 20: 200 iterations from the same random start."""

import numpy as np
from contest import Contest, Settings, Side
from sklearn.decomposition import NMF

import suffuse as sf


def nmf(settings: Settings) -> Contest:
    X = np.random.default_rng(0).random((round(2000 * settings.scale), 2000))

    def side(estimator: type) -> Side:
        def run(seed: int) -> tuple[np.ndarray, np.ndarray]:
            model = estimator(
                20, init="random", solver="mu", tol=0, max_iter=200, random_state=seed
            )
            return model.fit_transform(X), model.components_

        return Side(run, lambda fit, _: np.linalg.norm(X - fit[0] @ fit[1]) / np.linalg.norm(X))

    return Contest(side(sf.NMF), side(NMF), "scikit-learn", 'solver="mu"', "relative error")


JOBS = {"nmf": nmf}

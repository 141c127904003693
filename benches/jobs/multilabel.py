"""MAHR and NMF against scikit-learn."""

import gzip

import numpy as np
from contest import Comparison, Implementation, Settings
from inputs import DATA
from sklearn.decomposition import NMF
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multioutput import MultiOutputClassifier

import suffuse as sf

ROUNDS = 100
SCENE_FEATURES = 294


def scene(part: str) -> tuple[np.ndarray, np.ndarray]:
    packed = (DATA / "multilabel" / "scene" / f"scene-{part}.arff.gz").read_bytes()
    lines = gzip.decompress(packed).decode().partition("@data")[2].split()
    X, Y = np.hsplit(np.loadtxt(lines, delimiter=","), [SCENE_FEATURES])
    return np.ascontiguousarray(X), Y.astype(int)


def mahr_scene(settings: Settings) -> Comparison:
    """MAHR on Scene's standard split, against one AdaBoost of stumps per label."""
    (X, Y), (X_test, Y_test) = scene("train"), scene("test")
    rounds = max(round(ROUNDS * settings.scale), 1)
    ours = sf.MAHR(rounds, n_jobs=settings.threads)
    boosting = AdaBoostClassifier(n_estimators=rounds, random_state=0)
    peer = MultiOutputClassifier(boosting, n_jobs=settings.threads)

    def side(model: sf.MAHR | MultiOutputClassifier) -> Implementation:
        return Implementation(
            lambda _: model.fit(X, Y), lambda fitted, _: np.mean(fitted.predict(X_test) != Y_test)
        )

    return Comparison(side(ours), side(peer), "scikit-learn", "AdaBoost per label", "Hamming loss")


def nmf(settings: Settings) -> Comparison:
    """NMF of a 2000 x 2000 matrix at rank 20: 200 iterations from the same random factors."""
    X = np.random.default_rng(0).random((round(2000 * settings.scale), 2000))

    def side(estimator: type) -> Implementation:
        def run(seed: int) -> tuple[np.ndarray, np.ndarray]:
            model = estimator(
                20, init="random", solver="mu", tol=0, max_iter=200, random_state=seed
            )
            return model.fit_transform(X), model.components_

        return Implementation(
            run, lambda fit, _: np.linalg.norm(X - fit[0] @ fit[1]) / np.linalg.norm(X)
        )

    return Comparison(side(sf.NMF), side(NMF), "scikit-learn", 'solver="mu"', "relative error")


JOBS = {"mahr-scene": mahr_scene, "nmf": nmf}

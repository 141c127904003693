"""MAHR on Scene's own split, beside one AdaBoost of stumps per label."""

import gzip

import numpy as np
from contest import Contest, Settings, Side
from inputs import DATA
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


def mahr_scene(settings: Settings) -> Contest:
    (X, Y), (X_test, Y_test) = scene("train"), scene("test")
    rounds = max(round(ROUNDS * settings.scale), 1)
    ours = sf.MAHR(rounds, n_jobs=settings.threads)
    boosting = AdaBoostClassifier(n_estimators=rounds, random_state=0)
    peer = MultiOutputClassifier(boosting, n_jobs=settings.threads)

    def side(model: sf.MAHR | MultiOutputClassifier) -> Side:
        return Side(
            lambda _: model.fit(X, Y), lambda fitted, _: np.mean(fitted.predict(X_test) != Y_test)
        )

    return Contest(side(ours), side(peer), "scikit-learn", "AdaBoost per label", "Hamming loss")


JOBS = {"mahr-scene": mahr_scene}

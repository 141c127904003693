"""Auditing, clustering and predicting a table of mixed groups."""

from functools import cache, partial

import inputs
import numpy as np
import pandas as pd
import tables
from contest import Comparison, Implementation, Settings
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score, average_precision_score
from sklearn.model_selection import cross_val_predict

import suffuse as sf


def audit(n_rows: int, settings: Settings) -> Comparison:
    frame, truth = inputs.mixed_groups(round(n_rows * settings.scale))
    rng = np.random.default_rng(0)
    is_wrong = rng.random(len(truth)) < 0.1
    y = (truth + is_wrong * rng.integers(1, 10, len(truth))) % 10

    def with_cleanlab(n: int | None) -> np.ndarray:
        from cleanlab.rank import get_label_quality_scores

        rows, model = tables.for_peers(frame[:n]), HistGradientBoostingClassifier(random_state=0)
        proba = cross_val_predict(model, rows, y[:n], method="predict_proba")
        return -get_label_quality_scores(y[:n], proba)

    ours = Implementation(
        lambda _: sf.find_label_errors(frame, y, n_jobs=settings.threads),
        lambda found, _: average_precision_score(is_wrong[found.rows], found.score),
        lambda: sf.find_label_errors(frame[:200], y[:200]),
    )
    peer = Implementation(
        lambda _: with_cleanlab(None),
        lambda scores, _: average_precision_score(is_wrong, scores),
        lambda: with_cleanlab(100),
    )
    return Comparison(ours, peer, "cleanlab", "on histogram boosting", "average precision")


def clusters(settings: Settings) -> Comparison:
    frame, truth = inputs.mixed_groups(round(50_000 * settings.scale))
    rows, model = tables.for_peers(frame), KMeans(10, n_init=10, random_state=0)
    ours = Implementation(
        lambda _: sf.find_clusters(frame, n_jobs=settings.threads).labels,
        lambda labels, _: adjusted_rand_score(truth, labels),
        lambda: sf.find_clusters(frame[:200]),
    )
    peer = Implementation(lambda _: model.fit_predict(rows), ours.score)
    return Comparison(ours, peer, "scikit-learn", "KMeans, which is told k", "ARI")


def predict(settings: Settings) -> Comparison:
    frame, truth = inputs.mixed_groups(20_000 + round(200_000 * settings.scale))
    y, new = inputs.draw_at_random(truth[:20_000], 2000), frame[20_000:]
    categorical = frame.astype(dict.fromkeys(frame.filter(like="c"), "category"))
    model = cache(lambda: sf.label(frame[:20_000], y).model)

    @cache
    def booster() -> object:
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(n_jobs=settings.threads, verbose=-1)
        return model.fit(categorical[:20_000][y >= 0], y[y >= 0])

    def score(labels: pd.Series, _: int) -> float:
        return 100 * np.mean(labels == truth[20_000:])

    ours = Implementation(
        lambda _: model().predict(new, n_jobs=settings.threads).labels, score, model
    )
    peer = Implementation(lambda _: booster().predict(categorical[20_000:]), score, booster)
    return Comparison(ours, peer, "lightgbm", "predict", "% right")


JOBS = {
    "audit-small": partial(audit, 5000),
    "audit-large": partial(audit, 50_000),
    "clusters-groups": clusters,
    "predict-groups": predict,
}

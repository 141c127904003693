"""Suffuse against supervised models: python benches/supervised.py [PART...]

"Best peer" is chosen in hindsight, separately for each data set and number of labels.
"""

from functools import partial
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from contest import best_time
from scipy import sparse
from sklearn import ensemble, linear_model, metrics, multioutput
from sklearn.base import clone

import suffuse as sf
from suffuse.io import read_multilabel_arff

SIZES = (50, 200)
FOREST = ensemble.RandomForestClassifier(random_state=0)
LOGISTIC = linear_model.LogisticRegression(max_iter=1000)
CLASSIFIERS = [
    FOREST,
    ensemble.ExtraTreesClassifier(random_state=0),
    ensemble.HistGradientBoostingClassifier(random_state=0),
    LOGISTIC,
]
REGRESSORS = [
    ensemble.RandomForestRegressor(random_state=0),
    ensemble.ExtraTreesRegressor(random_state=0),
    linear_model.RidgeCV(),
]


def classes() -> pd.DataFrame:
    """Percent right on the tables with classes."""
    rows = []
    for task in tables.tasks_of(tables.paths_with_classes(), SIZES):
        X = tables.for_peers(task.data)
        for size, draws in task.draws.items():
            scores = []
            for y in draws:
                answers = [sf.label(task.data, y).labels]
                answers += [fit_predict(peer, X, y, y >= 0) for peer in CLASSIFIERS]
                scores.append([inputs.percent_right(each, task.truth, y) for each in answers])
            rows.append({"Data": task.name, "Labels": size, **compare_with_best(scores)})
    return pd.DataFrame(rows)


def values() -> pd.DataFrame:
    """R2 on the tables with a numeric target, and the share of rows inside their intervals."""
    rows = []
    for name in tables.REGRESSION_TABLES:
        frame, target = tables.read(tables.FOLDER / f"{name}.csv.gz", 3000)
        X, truth = tables.for_peers(frame), target.to_numpy(float)
        for size in SIZES:
            scores, inside = [], []
            for known in tables.masks(len(truth), size):
                result = sf.label_values(frame, np.where(known, truth, np.nan))
                # A row without a value counts as a guess of the mean.
                ours = np.where(result.reached, result.values, truth[known].mean())
                answers = [ours, *(fit_predict(p, X, truth, known) for p in REGRESSORS)]
                scores.append([metrics.r2_score(truth[~known], each[~known]) for each in answers])
                low, high = result.interval.T
                inside.append(((low <= truth) & (truth <= high))[~known].mean())
            figures = compare_with_best(scores) | {"Inside": np.mean(inside)}
            rows.append({"Data": name, "Labels": str(size), **figures})
    return pd.DataFrame(rows)


def tags() -> pd.DataFrame:
    """Micro-averaged F1 from 100 labelled rows."""
    rows, peers = [], [FOREST, multioutput.MultiOutputClassifier(LOGISTIC)]
    for name in ("scene", "emotions", "yeast"):
        folder = inputs.DATA / "multilabel" / name
        data = read_multilabel_arff(folder / f"{name}-train.arff.gz", labels=folder / f"{name}.xml")
        X, scores = tables.for_peers(pd.DataFrame(data.X)), []
        for known in tables.masks(len(X), 100):
            answers = [sf.label_tags(data.X, np.where(known[:, None], data.Y, np.nan)).has_tag]
            seen = data.Y[known].any(axis=0)
            for peer in peers:
                answers.append(np.zeros_like(answers[0]))
                answers[-1][:, seen] = fit_predict(peer, X, data.Y[:, seen], known)
            f1 = [metrics.f1_score(data.Y[~known], a[~known], average="micro") for a in answers]
            scores.append(f1)
        rows.append({"Data": name, **compare_with_best(scores)})
    return pd.DataFrame(rows)


def graphs() -> pd.DataFrame:
    """Percent right on heterophilous graphs."""
    rows = []
    for path in sorted((inputs.DATA / "graphs" / "heterophilous").glob("*.npz")):
        saved, scores = np.load(path), []
        X, truth = saved["node_features"], saved["node_labels"]
        graph = sf.Graph.from_edges(*saved["edges"].T, nodes=range(len(X)))
        edges = 1.0 * (graph.to_scipy() > 0)
        with_neighbors = np.hstack([X, edges @ X / np.maximum(edges.sum(axis=1), 1)[:, None]])
        for known in saved["train_masks"][:3]:
            answers = [sf.label(graph, np.where(known, truth, -1), features=X).labels]
            answers += [
                fit_predict(LOGISTIC, sparse.csr_array(Z), truth, known)
                for Z in (X, with_neighbors)
            ]
            scores.append([100 * (each == truth)[~known].mean() for each in answers])
        rows.append({"Data": path.stem, **compare_with_best(scores)})
    return pd.DataFrame(rows)


def sides() -> pd.DataFrame:
    """Percent right on two sides of 1,000 nodes, with ten times as many edges across as within."""
    rows, side = [], np.arange(2000) // 1000
    for seed, known in enumerate(tables.masks(len(side), 100)):
        probabilities = np.where(side[:, None] == side, 0.001, 0.01)
        ends = np.nonzero(
            np.triu(np.random.default_rng(seed).random(probabilities.shape) < probabilities, 1)
        )
        graph = sf.Graph.from_edges(*ends, nodes=range(len(side)))
        right = sf.label(graph, np.where(known, side, -1)).labels == side
        rows.append({"Seed": str(seed), "Suffuse": 100 * right[~known].mean()})
    return pd.DataFrame(rows)


def times() -> pd.DataFrame:
    """Seconds for 6,000 rows with 200 labels, against fitting and applying one default forest."""
    rows = []
    for task in tables.tasks_of(tables.paths_with_classes(), (200,)):
        if len(task.truth) == 6000:
            X, y = tables.for_peers(task.data), task.draws["200"][0]
            ours = best_time(partial(sf.label, task.data, y), 3)
            forest = best_time(partial(fit_predict, FOREST, X, y, y >= 0), 3)
            rows.append({"Data": task.name, "Suffuse": ours, "Forest": forest, "x": ours / forest})
    return pd.DataFrame(rows)


def fit_predict(peer: Any, X: Any, truth: np.ndarray, known: np.ndarray) -> np.ndarray:
    return clone(peer).fit(X[known], truth[known]).predict(X)


def compare_with_best(scores: list[list[float]]) -> dict[str, float]:
    """Compare our mean score with the best peer's. In each draw's scores, ours is the first."""
    ours, *peers = np.mean(scores, axis=0)
    return {"Suffuse": ours, "Best peer": max(peers), "Lead": ours - max(peers)}


if __name__ == "__main__":
    tables.run_parts(__doc__, [classes, values, tags, graphs, sides, times])

"""How well Suffuse knows when it is wrong: python benches/trust.py [PART...]"""

from collections.abc import Iterator
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
import texts
from sklearn.base import clone
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from supervised import FOREST

import suffuse as sf
from suffuse.labelling import graph_of

TABLES = ("adult", "hypothyroid", "kr-vs-kp", "phoneme", "segment", "spambase")
N_DRAWS = 6
PRECISION = 0.9


def read(names: tuple[str, ...]) -> Iterator[tuple[str, pd.DataFrame, Any, np.ndarray]]:
    """Each table's name, features, graph and classes."""
    for name in names:
        frame, target = tables.read(tables.FOLDER / f"{name}.csv.gz", 3000)
        yield name, frame, graph_of(frame), np.unique(target, return_inverse=True)[1]


def novelty() -> pd.DataFrame:
    """With 100 labels but none of one class: the AUC of novelty, and how that class is labelled."""
    rows = []
    for name, _, graph, truth in read(("pendigits", "segment")):
        for missing in range(5):
            is_new, y = truth == missing, np.full(len(truth), -1)
            known = np.flatnonzero(~is_new)[tables.draw((~is_new).sum(), 100, missing)]
            y[known] = truth[known]
            result = sf.label(graph, y)
            figures = {
                "AUC": roc_auc_score(is_new[y < 0], result.novelty[y < 0]),
                "At 0.9": (result.reached & (result.confidence >= 0.9))[is_new].mean(),
                "No label": 1 - result.reached[is_new].mean(),
                "Others with none": 1 - result.reached[~is_new].mean(),
            }
            rows.append({"Data": name, "Class": str(missing), **figures})
    return pd.DataFrame(rows)


def scope() -> pd.DataFrame:
    """The AUC of novelty for requests that are out of scope, mixed into embedded texts."""
    out_of_scope = pd.read_csv(inputs.DATA / "texts" / "clinc-out-of-scope.csv.gz")["text"].tolist()
    rows = []
    for task in texts.all_tasks():
        if task.name in ("banking77", "clinc150"):
            y = np.append(next(iter(task.draws.values()))[0], np.full(len(out_of_scope), -1))
            result = sf.label(task.data + out_of_scope, y, embed=texts.MODEL)
            is_out_of_scope = np.arange(len(y)) >= len(task.truth)
            rows.append(
                {
                    "Data": task.name,
                    "AUC": roc_auc_score(is_out_of_scope[y < 0], result.novelty[y < 0]),
                }
            )
    return pd.DataFrame(rows)


def promises() -> pd.DataFrame:
    """With random labels: coverage of the 95% interval and, with 200 labels, `accepted(0.9)`."""
    rows = []
    for name, _, graph, truth in read(TABLES):
        for size in (50, 200):
            draws = []
            for known in tables.masks(len(truth), size, N_DRAWS):
                result = sf.label(graph, np.where(known, truth, -1), unlabeled=-1)
                right = result.labels == truth
                low, high = result.accuracy_interval or (np.nan, np.nan)
                draws.append({"Holds": low <= right[~known].mean() <= high, "Width": high - low})
                draws[-1]["Right"] = right[~known].mean()
                if size == 200:
                    taken = result.accepted(PRECISION)
                    draws[-1]["Kept"] = right[taken].sum() >= PRECISION * taken.sum()
                    draws[-1]["Taken"] = taken.sum()
                    draws[-1]["Best"] = best_n_accepted(result.confidence[~known], right[~known])
            rows.append({"Data": name, "Labels": str(size), **pd.DataFrame(draws).mean()})
    table = pd.DataFrame(rows)
    return table.assign(Share=table["Taken"] / table["Best"])


def best_n_accepted(confidence: np.ndarray, right: np.ndarray) -> int:
    """The number of rows that the best threshold in hindsight accepts."""
    counts = np.arange(1, len(right) + 1)
    return int(
        counts[np.cumsum(right[np.argsort(-confidence)]) >= PRECISION * counts].max(initial=0)
    )


def biased() -> pd.DataFrame:
    """With the 100 lowest rows of a column labelled, the interval is absent or not too high."""
    rows = []
    for name, frame, graph, truth in read(TABLES):
        columns, draws = frame.nunique().sort_values(ascending=False, kind="stable").index[:4], []
        for column in columns:
            known = frame[column].rank(method="first").to_numpy() <= 100
            if len(set(truth[known])) == 1:  # Labels of one class are refused.
                continue
            result = sf.label(graph, np.where(known, truth, -1), unlabeled=-1)
            low, _ = result.accuracy_interval or (-1, -1)
            right = (result.labels == truth)[~known].mean()
            draws.append(
                {"Honest": low <= right, "Withheld": low < 0, "No label": 1 - result.reached.mean()}
            )
        rows.append({"Data": name, **pd.DataFrame(draws).mean()})
    return pd.DataFrame(rows)


def asking() -> pd.DataFrame:
    """Accuracy after rounds of 20 suggestions, against a forest with margin sampling."""
    rows = []
    for name, frame, graph, truth in read(TABLES):
        X, seeds = tables.for_peers(frame), range(tables.N_SEEDS)
        ours = np.mean([suggested(graph, truth, seed) for seed in seeds], axis=0)
        peer = np.mean([margin_sampling(X, truth, seed) for seed in seeds])
        rows.append(
            {"Data": name, "60 labels": ours[0], "100 labels": ours[1], "Forest, 100": peer}
        )
    return pd.DataFrame(rows)


def suggested(graph: Any, truth: np.ndarray, seed: int) -> list[float]:
    y, found = np.full(len(truth), -1), []
    for number in range(1, 6):
        asked = sf.suggest(graph, y, 20, unlabeled=-1, seed=seed)
        y[asked] = truth[asked]
        if number in (3, 5):
            found.append(100 * (sf.label(graph, y).labels == truth)[y < 0].mean())
    return found


def margin_sampling(X: np.ndarray, truth: np.ndarray, seed: int) -> float:
    known = tables.masks(len(X), 20, seed + 1)[seed]
    for _ in range(4):
        proba = np.sort(clone(FOREST).fit(X[known], truth[known]).predict_proba(X), axis=1)
        margins = proba[:, -1] - (proba[:, -2] if proba.shape[1] > 1 else 0)
        known[np.argsort(np.where(known, np.inf, margins), kind="stable")[:20]] = True
    return 100 * (clone(FOREST).fit(X[known], truth[known]).predict(X) == truth)[~known].mean()


def errors() -> pd.DataFrame:
    """Average precision in finding the tenth of the labels that were flipped, against a forest."""
    rows = []
    for name, frame, graph, truth in read(TABLES):
        rng, n_classes = np.random.default_rng(0), truth.max() + 1
        flipped = tables.masks(len(truth), len(truth) // 10, 1)[0]
        y = (truth + flipped * rng.integers(1, n_classes, len(truth))) % n_classes
        found, folds = sf.find_label_errors(graph, y), KFold(5, shuffle=True, random_state=0)
        proba = cross_val_predict(
            FOREST, tables.for_peers(frame), y, cv=folds, method="predict_proba"
        )
        ours = average_precision_score(flipped[found.rows], found.score)
        peer = average_precision_score(flipped, -proba[np.arange(len(y)), y])
        rows.append({"Data": name, "Suffuse": ours, "Forest": peer})
    return pd.DataFrame(rows)


def values() -> pd.DataFrame:
    """For numeric targets: R^2 from 100 suggested or random labels, and finding swapped values."""
    rows = []
    for name in tables.REGRESSION_TABLES:
        frame, target = tables.read(tables.FOLDER / f"{name}.csv.gz", 3000)
        graph, truth = graph_of(frame), target.to_numpy(float)
        for seed, known in enumerate(tables.masks(len(truth), 100)):
            y = np.full(len(truth), np.nan)
            for _ in range(5):
                asked = sf.suggest(graph, y, 20, task="values", seed=seed)
                y[asked] = truth[asked]
            fits = (
                sf.label_values(graph, each, abstain=False)
                for each in (y, np.where(known, truth, np.nan))
            )
            r2 = [r2_score(truth[fit.reached], fit.values[fit.reached]) for fit in fits]
            swapped = np.where(known, np.random.default_rng(seed).permutation(truth), truth)
            found = sf.find_label_errors(graph, swapped, task="values")
            precision = average_precision_score(known[found.rows], found.score)
            rows.append({"Data": name, "Suggested": r2[0], "Random": r2[1], "Errors": precision})
    return pd.DataFrame(rows).groupby("Data", as_index=False).mean()


if __name__ == "__main__":
    tables.run_parts(__doc__, [novelty, scope, promises, biased, asking, errors, values])

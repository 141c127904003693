"""Finding a rare class with `suggest(find=)`: python benches/screening.py"""

from collections.abc import Callable
from functools import partial
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import suffuse as sf
from suffuse.labelling import graph_of

RECALL, N_RUNS = 0.95, 5
Ranker = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def with_suffuse(graph: Any, rows: np.ndarray, found: np.ndarray, n: int) -> np.ndarray:
    return sf.suggest(graph, dict(zip(rows, found, strict=True)), n, find=True)


def with_svm(X: Any, rows: np.ndarray, found: np.ndarray, n: int) -> np.ndarray:
    """The other rows together weigh a tenth of the relevant ones, as in ASReview."""
    weights = np.where(found, 1, 0.1 * found.sum() / (~found).sum())
    svm = LinearSVC(C=0.11).fit(X[rows], found, weights / weights.mean())
    ranked = np.argsort(-svm.decision_function(X))
    return ranked[~np.isin(ranked, rows)][:n]


def read(rank: Ranker, truth: np.ndarray, seed: int, is_done: Callable[[np.ndarray], bool]) -> Any:
    """Whether each row was relevant, in the order of reading. It starts with one of each kind."""
    rng = np.random.default_rng(seed)
    rows = np.array([rng.choice(np.flatnonzero(truth == kind)) for kind in (True, False)])
    while not is_done(truth[rows]) and len(
        more := rank(rows, truth[rows], max(10, len(rows) // 20))
    ):
        rows = np.append(rows, more)
    return truth[rows]


def screening() -> pd.DataFrame:
    """The percent read until 95% are found, and whether the stopping rule is right."""
    rows = []
    for path in sorted((inputs.DATA / "screening").glob("*.csv.gz")):
        frame, target = tables.read(path, 10_000)
        truth, graph = (target == "relevant").to_numpy(), graph_of(frame["text"].tolist())
        X = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(frame["text"])
        needed, progress = RECALL * truth.sum(), partial(sf.search_progress, n_rows=len(truth))
        for seed in range(N_RUNS):
            ours = read(
                partial(with_suffuse, graph), truth, seed, lambda f, p=progress: p(f).can_stop
            )
            peer = read(partial(with_svm, X), truth, seed, lambda f, n=needed: f.sum() >= n)
            until = [np.searchsorted(each.cumsum(), needed) + 1 for each in (ours, peer)]
            shares = 100 * np.array([*until, len(ours)]) / len(truth)
            figures = dict(zip(("Suffuse", "Peer", "Stops at"), shares, strict=True))
            rows.append({"Data": tables.name_of(path), **figures, "Holds": ours.sum() >= needed})
    return pd.DataFrame(rows).groupby("Data", as_index=False).mean()


if __name__ == "__main__":
    tables.run_parts(__doc__, [screening])

"""Labels from class names, votes and a budget of questions: python benches/weak.py [PART...]"""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from texts import MODEL

import suffuse as sf
from suffuse.labelling import graph_of

FOLDER = inputs.DATA / "votes"
NAMED_SETS = ("banking77", "clinc150", "stackoverflow")
VOTE_SETS = ("banking77-llm", "stance-llm", "youtube-rules", "trec-rules")


@cache
def voted(name: str) -> tuple[pd.DataFrame, Any, pd.DataFrame, np.ndarray]:
    """The table, its graph, its votes and its classes."""
    frame = pd.read_csv(FOLDER / f"{name}.csv.gz")
    graph = graph_of(frame["text"].tolist(), embed=MODEL)
    return frame, graph, frame.filter(like="vote_"), frame["target"].to_numpy()


def percent(labels: Any, truth: np.ndarray, rows: Any = slice(None)) -> float:
    return 100 * float((np.asarray(labels) == truth)[rows].mean())


def vote_peers(frame: pd.DataFrame, votes: pd.DataFrame, truth: np.ndarray) -> Iterator[Any]:
    """The majority vote, and logistic regression on TF-IDF that is trained on it."""
    counts = pd.DataFrame({name: (votes == name).sum(axis=1) for name in np.unique(truth)})
    covered, ties = counts.to_numpy().any(axis=1), np.random.default_rng(0).random(counts.shape) / 2
    yield (majority := (counts + ties).idxmax(axis=1).to_numpy())
    rows = TfidfVectorizer().fit_transform(frame["text"])
    yield LogisticRegression(max_iter=1000).fit(rows[covered], majority[covered]).predict(rows)


def names() -> pd.DataFrame:
    """Percent right from the class names alone, against the nearest name."""
    return _by_names(
        (name, *tables.read(inputs.DATA / "texts" / f"{name}.csv.gz", 6000)) for name in NAMED_SETS
    )


def uneven() -> pd.DataFrame:
    """The same on 3 and on 12 of the classes, with sizes that differ up to twentyfold."""
    rng, sets = np.random.default_rng(7), []
    for name, k in product(NAMED_SETS, (3, 12)):
        frame = pd.read_csv(inputs.DATA / "texts" / f"{name}.csv.gz")
        chances = pd.Series(
            np.geomspace(1, 0.05, k), rng.choice(frame["target"].unique(), k, False)
        )
        frame = frame[rng.random(len(frame)) < frame["target"].map(chances)]
        sets.append((f"{name}, {k}", frame, frame["target"]))
    return _by_names(sets)


def _by_names(sets: Iterable[tuple[str, pd.DataFrame, pd.Series]]) -> pd.DataFrame:
    rows = []
    for name, frame, target in sets:
        texts, truth, classes = frame["text"].tolist(), target.to_numpy(), np.unique(target)
        words = [each.replace("_", " ") for each in classes]
        nearest = classes[(sf.embed(texts, MODEL) @ sf.embed(words, MODEL).T).argmax(axis=1)]
        figures = {
            "Suffuse": percent(sf.label(texts, classes=classes, embed=MODEL).labels, truth),
            "By words": percent(sf.label(texts, classes=classes).labels, truth),
        }
        rows.append({"Data": name, **figures, "Nearest name": percent(nearest, truth)})
    return pd.DataFrame(rows)


def votes() -> pd.DataFrame:
    """Percent right from votes alone, against the better of two peers."""
    rows = []
    for name in VOTE_SETS:
        frame, graph, given, truth = voted(name)
        ours = percent(sf.label(graph, votes=given).labels, truth)
        peer = max(percent(each, truth) for each in vote_peers(frame, given, truth))
        rows.append({"Data": name, "Suffuse": ours, "Peer": peer, "Lead": ours - peer})
    return pd.DataFrame(rows)


def trusted() -> pd.DataFrame:
    """With 100 checks, against the best of those peers, any one source, and the checks alone."""
    rows = []
    for name in VOTE_SETS:
        frame, graph, given, truth = voted(name)
        peers = [*vote_peers(frame, given, truth), *given.to_numpy().T]
        for known in tables.masks(len(truth), 100, 5):
            y = dict(frame["target"][known])
            result = sf.label(graph, y, votes=given, checks=known)
            ours, alone = (
                percent(each.labels, truth, ~known) for each in (result, sf.label(graph, y))
            )
            peer = max(alone, *(percent(each, truth, ~known) for each in peers))
            low, high = 100 * np.array(result.accuracy_interval)
            figures = {"Suffuse": ours, "Peer": peer, "Lead": ours - peer}
            rows.append({"Data": name, **figures, "Interval holds": low <= ours <= high})
    return pd.DataFrame(rows).groupby("Data", as_index=False, sort=False).mean()


def crowds() -> pd.DataFrame:
    """Percent right and seconds of `combine_votes`, against crowd-kit's Dawid-Skene."""
    from crowdkit.aggregation import DawidSkene

    rows, _ = [], sf.combine_votes({"first": [0, 1], "call": [0, 1], "imports": [0, 1]})
    for name in ("dogs", "products"):
        given = pd.read_csv(FOLDER / f"{name}-crowd.csv.gz")
        truth = pd.read_csv(FOLDER / f"{name}-truth.csv.gz", index_col="item").iloc[:, 0]
        start = time.perf_counter()
        ours = sf.combine_votes(given)
        middle = time.perf_counter()
        peer = DawidSkene().fit_predict(given.set_axis(["task", "worker", "label"], axis=1))
        rows.append(
            {
                "Data": name,
                "Speed": (time.perf_counter() - middle) / (middle - start),
                "Suffuse": percent(ours.labels, truth[ours.nodes].to_numpy()),
                "Peer": percent(peer, truth[peer.index].to_numpy()),
            }
        )
    return pd.DataFrame(rows)


def asking() -> pd.DataFrame:
    """Percent right when `ask` replays one model's answers for a fifth of banking77's test set."""
    frame, graph, given, truth = voted(VOTE_SETS[0])
    answers = dict(zip(frame["text"].str.strip(), given["vote_gpt4_a"], strict=True))
    rows = []
    for seed in range(tables.N_SEEDS):
        options = {"ask": lambda texts: list(map(answers.get, texts)), "budget": 616, "seed": seed}
        ours = percent(sf.label(graph, classes=np.unique(truth), **options).labels, truth)
        rows.append(
            {"Seed": str(seed), "Suffuse": ours, "All rows": percent(given["vote_gpt4_a"], truth)}
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    tables.run_parts(__doc__, [names, uneven, votes, trusted, crowds, asking])

"""The labelling tasks of the accuracy suite. Labels are drawn with seeds from 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import inputs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_digits

import suffuse as sf

GRAPHS = inputs.DATA / "graphs"


@dataclass(frozen=True)
class Task:
    """Features or a graph, every row's class (-1 for none), and draws of labels by setting."""

    name: str
    data: Any
    truth: np.ndarray
    draws: dict[str, list[np.ndarray]]
    features: Any = None


def small_tasks() -> Iterator[Task]:
    """The 17 settings whose mean is the headline figure."""
    X, truth = load_digits(return_X_y=True)
    yield Task("digits", X, truth, _per_class(truth, (1, 5), 10))
    for name in ("usps", "coil", "digit1", "g241c"):
        saved = np.load(inputs.DATA / "points" / "ssl-book" / f"{name}.npz")
        truth = np.unique(saved["y"], return_inverse=True)[1]
        draws = {
            str(n): [inputs.only(truth, rows) for rows in saved[f"labeled{n}"]] for n in (10, 100)
        }
        yield Task(name, saved["X"], truth, draws)
    for name in ("cora", "citeseer", "pubmed"):
        yield citations(name)
    for name, suffix in (("lastfm-asia", ""), ("facebook-pages", ".gz")):
        truth = pd.read_csv(GRAPHS / name / f"target.csv{suffix}")["target"].to_numpy()
        draws = {f"{n}%": [_percent(truth, n, seed) for seed in range(5)] for n in (1, 10)}
        yield Task(name, _graph(f"{name}/edges.csv{suffix}", len(truth)), truth, draws)


def citations(name: str, with_features: bool = False) -> Task:
    """A citation graph with its usual training split."""
    nodes = pd.read_csv(GRAPHS / "planetoid" / name / "nodes.csv")
    truth, graph = nodes["label"].to_numpy(), _graph(f"planetoid/{name}/edges.csv", len(nodes))
    draws = {"train split": [inputs.only(truth, np.flatnonzero(nodes["split"] == "train"))]}
    if not with_features:
        return Task(name, graph, truth, draws)
    features = sparse.load_npz(GRAPHS / "planetoid" / name / "features.npz")
    return Task(f"{name} with features", graph, truth, draws, features)


def fashion() -> Task:
    truth = inputs.fashion_classes()
    return Task("Fashion-MNIST", inputs.fashion(), truth, _per_class(truth, (1, 10, 100), 5))


def _graph(path: str, n_nodes: int) -> "sf.Graph":
    return sf.Graph.from_edges(*pd.read_csv(GRAPHS / path).to_numpy().T, nodes=range(n_nodes))


def _per_class(truth: np.ndarray, counts: tuple[int, ...], n_draws: int) -> dict[str, list[Any]]:
    return {
        f"{count} per class": [inputs.draw_labels(truth, seed, count) for seed in range(n_draws)]
        for count in counts
    }


def _percent(truth: np.ndarray, percent: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return inputs.only(truth, rng.choice(len(truth), len(truth) * percent // 100, replace=False))

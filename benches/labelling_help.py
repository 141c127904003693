"""How much `suggest` and `find_label_errors` help: python benches/labelling_help.py [DATA_SET...]

For `suggest`, the accuracy of `label` on the unlabelled rows: with n suggested rows against n
random ones, and with n random rows plus n suggested against 2n random ones.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import inputs
import numpy as np
from sklearn.datasets import load_digits

import suffuse as sf

Task = tuple[Any, np.ndarray]


def digits() -> Task:
    images, truth = load_digits(return_X_y=True)
    return images, truth


def fashion() -> Task:
    return inputs.fashion(), inputs.fashion_classes()


def ssl_book(name: str) -> Task:
    with np.load(inputs.DATA / "points" / "ssl-book" / f"{name}.npz") as saved:
        return saved["X"], np.unique(saved["y"], return_inverse=True)[1]


def network(folder: str, classes: str) -> Task:
    def read(name: str) -> np.ndarray:
        path = inputs.DATA / "graphs" / folder / name
        return np.loadtxt(path, int, delimiter=",", skiprows=1, usecols=(0, 1))

    return sf.Graph.from_edges(*read("edges.csv").T), read(classes)[:, 1]


# Each data set's loader, and its n.
TASKS: dict[str, tuple[Callable[[], Task], int]] = {
    "digits": (digits, 30),
    "fashion": (fashion, 100),
    **{name: (partial(ssl_book, name), 30) for name in ("usps", "coil", "digit1", "g241c")},
    "cora": (partial(network, "planetoid/cora", "nodes.csv"), 50),
    "lastfm": (partial(network, "lastfm-asia", "target.csv"), 75),
}


def suggestion_accuracies(data: Any, truth: np.ndarray, n: int, seed: int) -> list[float]:
    """With n random rows, n suggested, 2n random, and n random then n suggested."""

    def accuracy(rows: np.ndarray) -> float:
        y = inputs.only(truth, rows)
        return float((sf.label(data, y, unlabeled=-1).labels == truth)[y < 0].mean())

    drawn = np.random.default_rng(seed).permutation(len(truth))
    first = sf.suggest(data, None, n, seed=seed)
    second = sf.suggest(data, inputs.only(truth, drawn[:n]), n, unlabeled=-1, seed=seed)
    return [accuracy(rows) for rows in (drawn[:n], first, drawn[: 2 * n], np.r_[drawn[:n], second])]


def recall_of_flips(data: Any, truth: np.ndarray, seed: int) -> float:
    """Flip a tenth of the labels, and return their recall among as many top suspects."""
    rng = np.random.default_rng(seed)
    flipped = rng.choice(len(truth), len(truth) // 10, replace=False)
    y, n_classes = truth.copy(), truth.max() + 1
    y[flipped] = (y[flipped] + rng.integers(1, n_classes, len(flipped))) % n_classes
    return float(np.isin(flipped, sf.find_label_errors(data, y).rows[: len(flipped)]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DATA_SET", help=", ".join(TASKS))
    parser.add_argument("--draws", type=int, default=5, help="seeds to average over (default: 5)")
    args = parser.parse_args()
    if unknown := set(args.names) - set(TASKS):
        parser.error(f"no data set {unknown.pop()!r}")
    warnings.simplefilter("ignore", sf.SuffuseWarning)

    print("| Data | n | n random | n suggested | 2n random | n random, n suggested | Flips found |")
    print("|---|---|---|---|---|---|---|")
    for name in args.names or TASKS:
        load, n = TASKS[name]
        data, truth = load()
        data = sf.label(data, {0: 0}).graph  # One search for neighbours serves every draw.
        draws = [
            [*suggestion_accuracies(data, truth, n, seed), recall_of_flips(data, truth, seed)]
            for seed in range(args.draws)
        ]
        means = " | ".join(f"{mean:.1%}" for mean in np.mean(draws, axis=0))
        print(f"| {name} | {n} | {means} |", flush=True)


if __name__ == "__main__":
    main()

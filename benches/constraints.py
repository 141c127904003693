"""Mean ARI of AP, SAP and SAP-MD against the number of random constraints.

python benches/constraints.py [--all] [--free] [--counts 0 50] [--draws 5]
"""

import argparse
import warnings

import inputs
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import suffuse as sf

POINTS = inputs.DATA / "points"
HEADLINE = ("circles", "jain", "3-spiral", "flame", "pathbased", "iris")
OTHERS = ("aggregation", "compound", "wine", "wdbc", "seeds", "glass", "iono")


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Features and classes. Columns in different units are standardised."""
    if name == "circles":
        return make_circles(300, factor=0.5, noise=0.05, random_state=0)
    if name == "iris":
        return load_iris(return_X_y=True)
    if name in ("wine", "wdbc"):
        X, truth = (load_wine if name == "wine" else load_breast_cancer)(return_X_y=True)
        return scale(X), truth
    if name == "seeds":
        table = np.loadtxt(POINTS / "uci" / "seeds_dataset.txt")
        return scale(table[:, :-1]), table[:, -1]
    lines = next(POINTS.glob(f"*/{name}.arff")).read_text().splitlines()
    cells = np.array([line.split(",") for line in lines if line.strip()[:1] not in "%@"])
    X = cells[:, :-1].astype(float)
    return scale(X) if name == "glass" else X, np.unique(cells[:, -1], return_inverse=True)[1]


def draw_links(truth: np.ndarray, count: int, seed: int) -> dict[str, np.ndarray]:
    """Random pairs of rows, each a must-link or a cannot-link as the classes say."""
    rng = np.random.default_rng(seed)
    pairs = np.array([rng.choice(len(truth), 2, replace=False) for _ in range(count)])
    same = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    return {"must_link": pairs[same], "cannot_link": pairs[~same]}


def mean_ari(name: str, affinity: str, count: int, draws: int, free: bool) -> float:
    X, truth = load(name)
    model = sf.AffinityPropagation(None if free else len(np.unique(truth)), affinity)
    links = [draw_links(truth, count, seed) for seed in range(draws)] if count else [{}]
    return np.mean([adjusted_rand_score(truth, model.fit_predict(X, **some)) for some in links])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="add seven more shape and UCI sets")
    parser.add_argument("--free", action="store_true", help="withhold the number of classes")
    parser.add_argument("--counts", type=int, nargs="+", default=[0, 10, 25, 50, 100, 200])
    parser.add_argument("--draws", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore", sf.SuffuseWarning)
    names = HEADLINE + OTHERS * args.all
    rows = {
        (method if count else method.removeprefix("S"), count): [
            mean_ari(name, affinity, count, args.draws, args.free) for name in names
        ]
        for method, affinity in (("SAP", "euclidean"), ("SAP-MD", "manifold"))
        for count in args.counts
    }
    table = pd.DataFrame(rows, index=names).T.rename_axis(["method", "constraints"])
    table.insert(len(HEADLINE), "mean of six", table[list(HEADLINE)].mean(axis=1))
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()

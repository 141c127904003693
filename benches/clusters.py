"""Clustering with no number given, by adjusted Rand index: clusters.py [PART...]"""

from collections.abc import Iterator
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from sklearn import datasets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from texts import MODEL

import suffuse as sf

POINTS = inputs.DATA / "points"
Sets = Iterator[tuple[str, Any, Any]]


def main_sets() -> Sets:
    for path in sorted((POINTS / "shapes").glob("*.arff")):
        lines = path.read_text().lower().partition("@data")[2].split()
        rows = np.array([line.split(",") for line in lines if line.count(",") == 2])
        yield path.stem, rows[:, :2].astype(float), rows[:, 2]
    for name in ("digits", "iris", "wine"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    for name in ("pendigits", "segment"):
        yield name, *tables.read(tables.FOLDER / f"{name}.csv.gz", 3000)


def other_sets() -> Sets:
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    seeds = np.loadtxt(POINTS / "uci" / "seeds_dataset.txt")
    yield "seeds", seeds[:, :-1], seeds[:, -1]
    centres = [[0, 0], [9, 0], [3, 8]]
    blobs = datasets.make_blobs(
        [900, 300, 60], centers=centres, cluster_std=[2, 1, 0.5], random_state=0
    )
    yield "unequal blobs", *blobs
    X, y = datasets.make_blobs(1500, random_state=170)
    yield "stretched blobs", X @ [[0.6, -0.6], [-0.4, 0.8]], y
    yield "30 blobs", *datasets.make_blobs(2000, 8, centers=30, cluster_std=2, random_state=0)
    grid = [[row, column] for row in range(4) for column in range(4)]
    yield (
        "touching blobs",
        *datasets.make_blobs(1600, centers=grid, cluster_std=0.2, random_state=0),
    )
    yield "moons", *datasets.make_moons(1000, noise=0.08, random_state=0)
    yield "circles", *datasets.make_circles(1000, noise=0.06, factor=0.5, random_state=0)
    for name in ("coil", "digit1"):
        stored = np.load(POINTS / "ssl-book" / f"{name}.npz")
        yield name, stored["X"], stored["y"].ravel()
    yield "stackoverflow", *tables.read(inputs.DATA / "texts" / "stackoverflow.csv.gz", 2000)


def compare(sets: Sets) -> pd.DataFrame:
    rows = []
    for name, data, truth in sets:
        found, k = sf.find_clusters(data), len(np.unique(truth))
        row = {"set": name, "classes": k, "found": found.n_clusters}
        labels = {"ours": found.labels, "ours, k given": sf.find_clusters(data, k).labels}
        if name != "stackoverflow":
            X = tables.for_peers(data) if isinstance(data, pd.DataFrame) else data
            labels["spectral, k given"] = sf.SpectralClustering(k, random_state=0).fit_predict(X)
            labels["HDBSCAN"] = HDBSCAN().fit_predict(X)
        rows.append(row | {key: adjusted_rand_score(truth, each) for key, each in labels.items()})
    return pd.DataFrame(rows)


def main() -> pd.DataFrame:
    """Shapes and small tables."""
    return compare(main_sets())


def others() -> pd.DataFrame:
    """A second group, of other kinds."""
    return compare(other_sets())


def topics() -> pd.DataFrame:
    """5,000 texts with MiniLM, and 10,000 rows of mixed groups, against k-means that is told k."""
    names, rows = ("banking77", "clinc150", "stackoverflow"), []
    sets = [(n, *tables.read(inputs.DATA / "texts" / f"{n}.csv.gz", 5000), MODEL) for n in names]
    for name, frame, truth, embed in [*sets, ("mixed groups", *inputs.mixed_groups(10_000), None)]:
        k, found = len(np.unique(truth)), sf.find_clusters(frame, embed=embed)
        X = tables.for_peers(frame) if embed is None else sf.embed(frame["text"].tolist(), embed)
        labels = {
            "ours": found.labels,
            "ours, k given": sf.find_clusters(frame, k, embed=embed).labels,
            "k-means": KMeans(k, n_init=3, random_state=0).fit_predict(X),
        }
        row = {"set": name, "classes": k, "found": found.n_clusters}
        rows.append(row | {key: adjusted_rand_score(truth, each) for key, each in labels.items()})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    tables.run_parts(__doc__, [main, others, topics])

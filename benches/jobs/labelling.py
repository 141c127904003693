"""The main job, from start to finish, on data of each shape."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
import tables
from contest import Contest, Settings, Side
from sklearn.datasets import load_iris
from sklearn.semi_supervised import LabelSpreading

import suffuse as sf

DRAWS = 5
RIGHT = "% right"


def percent_right(labels: np.ndarray, truth: np.ndarray, y: np.ndarray) -> float:
    return 100 * (labels == truth)[y < 0].mean()


def labelling(X: object, truth: np.ndarray, ys: list[np.ndarray], **options: object) -> Side:
    """`label` with the labels of each draw."""
    return Side(
        lambda draw: sf.label(X, ys[draw], **options).labels,
        lambda labels, draw: percent_right(labels, truth, ys[draw]),
        lambda: sf.label(*load_iris(return_X_y=True)),  # The first call imports.
    )


def fashion(neighbors: str, settings: Settings) -> Contest:
    X, truth = inputs.fashion(settings.scale), inputs.fashion_classes(settings.scale)
    ys = [inputs.draw_labels(truth, seed) for seed in range(DRAWS)]
    ours = labelling(X, truth, ys, neighbors=neighbors, n_jobs=settings.threads)
    model = LabelSpreading(kernel="knn", n_jobs=settings.threads)
    peer = Side(lambda draw: model.fit(X, ys[draw]).transduction_, ours.score)
    return Contest(ours, peer, "scikit-learn", 'LabelSpreading(kernel="knn")', RIGHT, DRAWS)


def million(settings: Settings) -> Contest:
    X, truth = inputs.mixture(round(1_000_000 * settings.scale))
    ours = labelling(X, truth, [inputs.draw_labels(truth, 0)], n_jobs=settings.threads)
    return _beside_search(ours, lambda: X, settings)


def clouds(settings: Settings) -> Contest:
    X, truth = inputs.clouds(settings.scale)
    ours = labelling(X, truth, [inputs.draw_labels(truth, 0)], n_jobs=settings.threads)
    return _beside_search(ours, lambda: X, settings)


def table(settings: Settings) -> Contest:
    frame, truth = inputs.mixed_table(round(300_000 * settings.scale))
    y = inputs.draw_at_random(truth, 500)
    given = frame.assign(kind=np.where(y < 0, "", np.char.add("kind ", y.astype(str))))
    path = inputs.cached(f"table-{settings.scale:g}.csv", partial(given.to_csv, index=False))
    ours = Side(
        lambda _: _command(path, "kind", settings),
        lambda answer, _: percent_right(_codes(answer), truth, y),
    )
    return _beside_search(ours, cache(lambda: tables.for_peers(frame)), settings)


def classes(settings: Settings) -> Contest:
    def side(n_classes: int) -> Side:
        X, truth = inputs.mixture(round(100_000 * settings.scale), n_classes)
        y = inputs.draw_at_random(truth, round(3000 * settings.scale))
        return labelling(X, truth, [y], n_jobs=settings.threads)

    return Contest(side(1000), side(10), "suffuse", "with 10 classes", RIGHT)


def again(settings: Settings) -> Contest:
    X, truth = inputs.fashion(settings.scale), inputs.fashion_classes(settings.scale)
    y = inputs.draw_labels(truth, 0)
    ys = [np.maximum(y, inputs.draw_at_random(truth, 20, draw)) for draw in range(DRAWS)]
    earlier = cache(lambda: sf.label(X, y, n_jobs=settings.threads))
    ours = Side(
        lambda draw: sf.label(earlier(), ys[draw], n_jobs=settings.threads).labels,
        lambda labels, draw: percent_right(labels, truth, ys[draw]),
        earlier,
    )
    first = labelling(X, truth, ys, n_jobs=settings.threads)
    return Contest(ours, first, "suffuse", "from the features", RIGHT, DRAWS)


def start_up(settings: Settings) -> Contest:
    frame, target = tables.read(tables.FOLDER / "titanic.csv.gz", 6000)
    truth = pd.factorize(target)[0]
    y = inputs.draw_at_random(truth, 100)
    given = frame.assign(kind=np.where(y < 0, "", np.char.add("kind ", y.astype(str))))
    path = inputs.cached("titanic.csv", partial(given.to_csv, index=False))
    ours = Side(
        lambda _: _command(path, "kind", settings),
        lambda answer, _: percent_right(_codes(answer), truth, y),
    )
    imports = [sys.executable, "-c", "import pandas, sklearn.ensemble"]
    peer = Side(lambda _: subprocess.run(imports, check=True))
    return Contest(ours, peer, "scikit-learn", "and pandas, only imported", RIGHT)


def _beside_search(ours: Side, rows: Callable[[], np.ndarray], settings: Settings) -> Contest:
    """No peer labels so many rows in useful time, so the yardstick only finds their neighbours."""

    def search(count: int | None) -> object:
        from pynndescent import NNDescent

        return NNDescent(rows()[:count], n_neighbors=15, n_jobs=settings.threads).neighbor_graph

    peer = Side(lambda _: search(None), prepare=lambda: search(5000))
    return Contest(ours, peer, "pynndescent", "NNDescent, the search alone", RIGHT)


def _command(path: Path, target: str, settings: Settings) -> bytes:
    """What `suffuse label` writes, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "labels.csv")
        words = ["label", path, "--target", target, "-o", output, "-j", str(settings.threads)]
        subprocess.run([sys.executable, "-m", "suffuse", *words], check=True, capture_output=True)
        return output.read_bytes()


def _codes(answer: bytes) -> np.ndarray:
    labels = pd.read_csv(io.BytesIO(answer))["predicted"]
    return labels.str.removeprefix("kind ").fillna("-1").astype(int).to_numpy()


JOBS = {
    "label-fashion": partial(fashion, "auto"),
    "label-fashion-exact": partial(fashion, "exact"),
    "label-million": million,
    "label-clouds": clouds,
    "label-table": table,
    "label-classes": classes,
    "label-again": again,
    "label-start": start_up,
}

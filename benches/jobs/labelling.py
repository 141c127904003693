"""`label` from start to finish, on data of each shape."""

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
from contest import Comparison, Implementation, Settings
from sklearn.datasets import load_iris
from sklearn.semi_supervised import LabelSpreading

import suffuse as sf

DRAWS = 5
RIGHT = "% right"


def labelling(
    X: object, truth: np.ndarray, ys: list[np.ndarray], **options: object
) -> Implementation:
    """`label` with the labels of each draw."""
    return Implementation(
        lambda draw: sf.label(X, ys[draw], **options).labels,
        lambda labels, draw: inputs.percent_right(labels, truth, ys[draw]),
        lambda: sf.label(*load_iris(return_X_y=True)),  # The first call imports.
    )


def fashion(neighbors: str, settings: Settings) -> Comparison:
    X, truth = inputs.fashion(settings.scale), inputs.fashion_classes(settings.scale)
    ys = [inputs.draw_labels(truth, seed) for seed in range(DRAWS)]
    ours = labelling(X, truth, ys, neighbors=neighbors, n_jobs=settings.threads)
    model = LabelSpreading(kernel="knn", n_jobs=settings.threads)
    peer = Implementation(lambda draw: model.fit(X, ys[draw]).transduction_, ours.score)
    return Comparison(ours, peer, "scikit-learn", 'LabelSpreading(kernel="knn")', RIGHT, DRAWS)


def million(settings: Settings) -> Comparison:
    X, truth = inputs.mixture(round(1_000_000 * settings.scale))
    ours = labelling(X, truth, [inputs.draw_labels(truth, 0)], n_jobs=settings.threads)
    return _against_search(ours, lambda: X, settings)


def clouds(settings: Settings) -> Comparison:
    X, truth = inputs.clouds(settings.scale)
    ours = labelling(X, truth, [inputs.draw_labels(truth, 0)], n_jobs=settings.threads)
    return _against_search(ours, lambda: X, settings)


def table(settings: Settings) -> Comparison:
    frame, truth = inputs.mixed_table(round(300_000 * settings.scale))
    y = inputs.draw_at_random(truth, 500)
    ours = _command(f"table-{settings.scale:g}.csv", frame, truth, y, settings)
    return _against_search(ours, cache(lambda: tables.for_peers(frame)), settings)


def classes(n_classes: int, settings: Settings) -> Comparison:
    def side(n: int) -> Implementation:
        X, truth = inputs.mixture(round(100_000 * settings.scale), n)
        y = inputs.draw_labels(truth, 0, per_class=3)
        return labelling(X, truth, [y], n_jobs=settings.threads)

    return Comparison(side(n_classes), side(10), "suffuse", "with 10 classes", RIGHT)


def again(settings: Settings) -> Comparison:
    X, truth = inputs.fashion(settings.scale), inputs.fashion_classes(settings.scale)
    y = inputs.draw_labels(truth, 0)
    ys = [np.maximum(y, inputs.draw_at_random(truth, 20, draw)) for draw in range(DRAWS)]
    earlier = cache(lambda: sf.label(X, y, n_jobs=settings.threads))
    ours = Implementation(
        lambda draw: sf.label(earlier(), ys[draw], n_jobs=settings.threads).labels,
        lambda labels, draw: inputs.percent_right(labels, truth, ys[draw]),
        earlier,
    )
    first = labelling(X, truth, ys, n_jobs=settings.threads)
    return Comparison(ours, first, "suffuse", "from the features", RIGHT, DRAWS)


def start_up(settings: Settings) -> Comparison:
    frame, target = tables.read(tables.FOLDER / "titanic.csv.gz", 6000)
    truth = pd.factorize(target)[0]
    y = inputs.draw_at_random(truth, 100)
    ours = _command("titanic.csv", frame, truth, y, settings)
    imports = [sys.executable, "-c", "import pandas, sklearn.ensemble"]
    peer = Implementation(lambda _: subprocess.run(imports, check=True))
    return Comparison(ours, peer, "scikit-learn", "and pandas, only imported", RIGHT)


def _against_search(
    ours: Implementation, rows: Callable[[], np.ndarray], settings: Settings
) -> Comparison:
    """No peer labels this many rows in useful time, so the baseline only finds the neighbours."""

    def search(count: int | None) -> object:
        from pynndescent import NNDescent

        return NNDescent(rows()[:count], n_neighbors=15, n_jobs=settings.threads).neighbor_graph

    peer = Implementation(lambda _: search(None), prepare=lambda: search(5000))
    return Comparison(ours, peer, "pynndescent", "NNDescent, the search alone", RIGHT)


def _command(
    name: str, frame: pd.DataFrame, truth: np.ndarray, y: np.ndarray, settings: Settings
) -> Implementation:
    """`suffuse label` in its own process, on a CSV file that is cached under `name`."""
    given = frame.assign(kind=np.where(y < 0, "", np.char.add("kind ", y.astype(str))))
    path = inputs.cached(name, partial(given.to_csv, index=False))
    threads = str(settings.threads)

    def run(_: int) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "labels.csv")
            arguments = ["label", path, "--target", "kind", "-o", output, "-j", threads]
            command = [sys.executable, "-m", "suffuse", *arguments]
            subprocess.run(command, check=True, capture_output=True)
            return output.read_bytes()

    def score(output: bytes, _: int) -> float:
        labels = pd.read_csv(io.BytesIO(output))["predicted"].str.removeprefix("kind ")
        return inputs.percent_right(labels.fillna("-1").astype(int).to_numpy(), truth, y)

    return Implementation(run, score)


JOBS = {
    "label-fashion": partial(fashion, "auto"),
    "label-fashion-exact": partial(fashion, "exact"),
    "label-million": million,
    "label-clouds": clouds,
    "label-table": table,
    "label-classes": partial(classes, 1000),
    "label-more-classes": partial(classes, 5000),
    "label-again": again,
    "label-start": start_up,
}

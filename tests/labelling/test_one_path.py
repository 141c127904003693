"""The function, the estimator and the command give the same labels."""

import os

import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse.cli import main

NUMERIC = ["abalone", "cal-housing", "concrete", "insurance"]
CLASSES = [
    *("adult", "credit-g", "hypothyroid", "kr-vs-kp", "mushroom", "pendigits", "phoneme"),
    *("segment", "spambase", "splice", "taxis", "titanic"),
]
N_ROWS = None if os.environ.get("SUFFUSE_WHOLE_TABLES") else 1000


def three_ways(cells, folder, **reading):
    """The labels of each, for a frame of text that is saved as CSV."""
    path, output = str(folder / "table.csv"), str(folder / "labelled.csv")
    cells.to_csv(path, index=False)
    assert main(["label", path, "-t", "target", "-q", "-o", output]) == 0
    frame, written = pd.read_csv(path, **reading), pd.read_csv(output, **reading)
    result = sf.label(frame, "target")
    estimator = sf.GraphClassifier().fit(frame.drop(columns="target"), frame["target"])
    assert estimator.classes_.tolist() == result.classes.tolist()
    np.testing.assert_allclose(written["confidence"].astype(float), result.confidence, atol=1e-3)
    return result.labels.tolist(), estimator.transduction_.tolist(), written["predicted"].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", CLASSES + NUMERIC)
def test_on_public_tables(name, data_dir, tmp_path):
    cells = pd.read_csv(data_dir / "tables" / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    cells = cells.sample(frac=1, random_state=0)[:N_ROWS].reset_index(drop=True)
    if name in NUMERIC:
        cells["target"] = pd.qcut(cells["target"].astype(float), 3, ["low", "middle", "high"])
    cells["target"] = cells["target"][:100]
    function, estimator, command = three_ways(cells, tmp_path)
    assert function == estimator == command


@pytest.mark.parametrize("reading", [{}, {"dtype": str}])
def test_the_order_of_the_classes_changes_no_label(reading, tmp_path):
    codes = np.arange(300) % 4
    cells = pd.DataFrame(np.random.default_rng(0).normal(codes, size=(3, 300)).T.round(3))
    cells["target"] = pd.Series(np.array(["2", "9", "10", "100"])[codes[:42]])
    function, estimator, command = three_ways(cells, tmp_path, **reading)
    assert function == estimator == command

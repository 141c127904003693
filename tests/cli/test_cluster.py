"""`suffuse cluster`."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from suffuse.cli import main

# A row without features, then three far groups of 20 rows.
POINTS = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [50], [120]], 20, axis=0)
KINDS = {0: "a", 20: "a", 40: "b"}
TEXT = "id,x,y,kind\nempty,,,\n" + "".join(
    f"p{row},{x:.2f},{y:.2f},{KINDS.get(row, '')}\n" for row, (x, y) in enumerate(POINTS)
)
XY = ["t.csv", "--columns", "x,y"]


@pytest.fixture(autouse=True)
def _with_a_table():
    Path("t.csv").write_text(TEXT)


def groups(text):
    """The clusters, renumbered by first row."""
    labels, seen = [row["cluster"] for row in csv.DictReader(io.StringIO(text))], {}
    return [seen.setdefault(label, len(seen)) if label else None for label in labels]


@pytest.mark.parametrize("method", ["auto", "spectral", "ap", "sap-md", "leiden"])
def test_each_method_adds_a_column_of_clusters(method, capfd):
    assert main(["cluster", *XY, "--method", method, "-k", "3"]) == 0
    out, err = capfd.readouterr()
    assert [line.rsplit(",", 1)[0] for line in out.splitlines()] == TEXT.splitlines()
    assert groups(out) == [None] + [0] * 20 + [1] * 20 + [2] * 20
    assert "3 clusters" in err


def test_the_summary_describes_the_clusters_or_says_that_there_are_none(capfd):
    assert main(["cluster", *XY]) == 0
    assert "2: 20 rows; high " in capfd.readouterr().err
    np.save("x.npy", np.random.default_rng(0).normal(size=(200, 20)))
    assert main(["cluster", "x.npy"]) == 0
    assert "the data has no clusters" in capfd.readouterr().err


def test_an_objective_alone_chooses_spectral_clustering(capfd):
    assert main(["cluster", *XY, "-k", "3", "--objective", "ratiocut"]) == 0
    assert "spectral, ratiocut" in capfd.readouterr().err


def test_an_array_needs_no_option(capfd):
    np.save("x.npy", POINTS)
    assert main(["cluster", "x.npy"]) == 0
    assert groups(capfd.readouterr().out) == [0] * 20 + [1] * 20 + [2] * 20


@pytest.mark.parametrize(
    "pairs",
    [
        "21,41,must\n1,21,cannot\n",
        "a;b;kind\r\n21;41;Must-Link\r\n1;21;0\r\n",
        "same,21,41\ncannot,1,21\n",
    ],
)
def test_constraints_overrule_distance(pairs, capfd):
    Path("p.csv").write_text(pairs)
    assert main(["cluster", *XY, "--method", "ap", "-k", "2", "--constraints", "p.csv"]) == 0
    out, err = capfd.readouterr()
    assert groups(out) == [None] + [0] * 20 + [1] * 40
    assert "no constraint" in err


def test_partial_labels_are_constraints(capfd):
    assert main(["cluster", "t.csv", "--method", "sap-md", "--target", "kind"]) == 0
    found = groups(capfd.readouterr().out)
    assert found[1] == found[21] != found[41]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("1,2,must\n2,3,must\n1,3,cannot\n", "(1, 3) is a contradiction"),
        ("1,61,must\n", "row '61'"),
        ("1,2,must\n#N/A,3,must\n", "row '#N/A'"),
        ("1,2,maybe\n", "write must or cannot"),
        ("1,2\n", "must have three"),
        ("0,2,must\n", "row 0, which has no features"),
    ],
)
def test_bad_pairs_are_named(pairs, message, capfd):
    Path("p.csv").write_text(pairs)
    assert main(["cluster", *XY, "--method", "ap", "--constraints", "p.csv"]) == 1
    assert message in capfd.readouterr().err


@pytest.mark.parametrize("method", ["spectral", "leiden"])
def test_a_method_that_cannot_use_constraints_says_so(method, capfd):
    with pytest.raises(SystemExit):
        main(["cluster", *XY, "--method", method, "--constraints", "p.csv"])
    assert f"{method} cannot use constraints" in capfd.readouterr().err

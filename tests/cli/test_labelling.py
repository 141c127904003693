"""The commands audit and suggest, and the options that they share with label."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import suffuse
from suffuse.cli import main

# Three far groups of 20 rows.
GROUP = np.arange(60) // 20
POINTS = np.random.default_rng(0).normal(size=(60, 2)) + 100 * GROUP[:, None]
TRUTH = [["007", "b", "c"][group] for group in GROUP]


def write_table(labels, points=POINTS):
    rows = (f"{x:.3f},{y:.3f},{label}\n" for (x, y), label in zip(points, labels, strict=True))
    Path("t.csv").write_text("x,y,kind\n" + "".join(rows))


def write_line(first="a", last="b"):
    write_table([first, *[""] * 98, last], np.arange(100.0)[:, None] * [0.3, 0.4])


@pytest.fixture(autouse=True)
def _with_inputs():
    np.save("x.npy", POINTS)
    edges = nx.ring_of_cliques(3, 20).edges
    Path("g.csv").write_text("from,to\n" + "".join(f"n{a:02},n{b:02}\n" for a, b in edges))


@pytest.fixture
def run(run_for_rows):
    return run_for_rows


@pytest.mark.parametrize(
    ("source", "key", "name"),
    [
        ("t.csv -t kind", "row", "{}"),
        ("x.npy --labels known.csv", "row", "{}"),
        ("--graph g.csv --labels known.csv", "node", "n{:02}"),
    ],
)
def test_audit_puts_the_wrong_label_first(run, source, key, name):
    labels = [*TRUTH[:7], "c", "", *TRUTH[9:]]
    write_table(labels)
    Path("known.csv").write_text("".join(f"{name.format(i)},{y}\n" for i, y in enumerate(labels)))
    rows, summary = run(f"audit {source}")
    assert [rows[0][c] for c in (key, "given", "suggested")] == [name.format(7), "c", "007"]
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    assert "59 labels; another is suggested for 1" in summary
    assert run(f"audit {source} --top 2")[0] == rows[:2]


@pytest.mark.parametrize("source", ["t.csv", "t.csv -t kind", "x.npy", "--graph g.csv"])
def test_suggest_starts_with_a_row_of_each_group(run, source):
    write_table([""] * 60)
    rows, _ = run(f"suggest {source} -n 3")
    assert {GROUP[int(row.get("row") or row["node"][1:])] for row in rows} == {0, 1, 2}


def test_suggest_numbers_the_rows_of_the_file_and_skips_empty_ones(run):
    write_table(["007", *[""] * 19, "b", *[""] * 39])
    header, *lines = Path("t.csv").read_text().splitlines()
    lines = ["NA,,"] * 30 + lines
    Path("t.csv").write_text("\n".join([header, *lines]))
    (row,), _ = run("suggest t.csv -t kind -n 1")
    assert int(row["row"]) >= 70
    assert lines[int(row["row"])] == f"{row['x']},{row['y']},"


def test_doubtful_rows_stay_empty_and_are_counted(run):
    write_line()
    every, _ = run("label t.csv -t kind")
    limit = sorted(float(row["confidence"]) for row in every)[10]
    doubtful = [float(row["confidence"]) < limit for row in every]
    rows, summary = run(f"label t.csv -t kind --min-confidence {limit}")
    assert any(doubtful)
    assert [row["predicted"] == "" for row in rows] == doubtful
    assert [row["confidence"] for row in rows] == [row["confidence"] for row in every]
    assert f"Doubtful  {sum(doubtful)} rows" in summary
    assert "warning" not in summary


def test_class_prior_sets_the_shares(run):
    write_line('"a,1"', "<=5")
    rows, _ = run("label t.csv -t kind --class-prior a,1=0.8,<=5=0.2")
    assert sum(row["predicted"] == "a,1" for row in rows) == pytest.approx(80, abs=3)


def test_the_summary_gives_the_expected_accuracy(run):
    write_table([label if row % 2 else "" for row, label in enumerate(TRUTH)])
    summary = run("label t.csv -t kind")[1]
    found = re.search(r"Method +\S+.*\nExpected +(\S+)% right \((\S+)% to (\S+)%", summary)
    expected, low, high = map(float, found.groups())
    assert 50 < low <= expected <= high <= 100
    write_line()
    assert "too few labels" in run("label t.csv -t kind")[1]


@pytest.fixture
def calls(monkeypatch):
    """The keywords of each call of `label`."""
    seen, label = [], suffuse.label
    monkeypatch.setattr("suffuse.label", lambda *a, **k: seen.append(k) or label(*a, **k))
    return seen


def test_search_options_reach_the_library(run, calls):
    write_table([label if row % 2 else "" for row, label in enumerate(TRUTH)])
    run("label t.csv -t kind -k 5 --metric cosine --exact")
    assert [calls[0][key] for key in ("k", "metric", "neighbors")] == [5, "cosine", "exact"]


@pytest.mark.parametrize("file", ["x.npy", "x.npz"])
def test_node_features_reach_the_library(run, calls, file):
    sparse.save_npz("x.npz", sparse.csr_array(POINTS))
    Path("known.csv").write_text("n05,007\nn25,b\nn45,c\n")
    rows, _ = run(f"label --graph g.csv --labels known.csv --features {file}")
    assert [row["predicted"] for row in rows] == TRUTH
    np.testing.assert_array_equal(
        sparse.csr_array(calls[0]["features"].rows.values).toarray(), POINTS
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("label t.csv -t kind --class-prior a=1,c=2", "but the classes are 'a', 'b'"),
        ("audit t.csv -t kind --unlabeled a --unlabeled b", "'kind' has no labels"),
        ("audit t.csv -t absent", "no column 'absent'"),
        ("label --graph g.csv --labels known.csv --features few.npy", "5 rows, but the graph"),
        ("label --graph g.csv --labels known.csv --features dense.npz", "scipy.sparse.save_npz"),
    ],
)
def test_bad_input_is_named(run, arguments, message):
    write_line()
    Path("known.csv").write_text("n05,a\nn25,b\n")
    np.save("few.npy", POINTS[:5])
    np.savez("dense.npz", POINTS)
    assert message in run(arguments, 1)[1]


@pytest.mark.parametrize(
    "arguments",
    [
        "audit t.csv",
        "suggest t.csv -n 0",
        "suggest x.npy -t kind",
        "suggest --graph g.csv --metric cosine",
        "label t.csv -t kind --features x.npy",
        "label --graph g.csv --labels known.csv --features x.npy -k 5",
        "label --graph g.csv --labels known.csv --features x.npz --scale",
        "label t.csv -t kind --min-confidence 90",
        *(f"label t.csv -t kind --class-prior {s}" for s in ("a", "a=x", "a=1,a=2", "a=0", "a=-1")),
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())

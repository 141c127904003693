"""The commands that read a graph."""

import csv
import io
from pathlib import Path

import networkx as nx
import pyarrow.parquet as pq
import pytest

from suffuse.cli import main

# Two cliques of five with one edge between them, and a far pair.
CLIQUES = nx.relabel_nodes(nx.barbell_graph(5, 0), dict(enumerate("abcdevwxyz")))
EDGES = [*CLIQUES.edges, ("007", "7")]


@pytest.fixture(autouse=True)
def _with_a_graph():
    Path("g.csv").write_text("from,to\n" + "".join(f"{a},{b}\n" for a, b in EDGES))


@pytest.fixture
def run(capfd):
    def rows_and_summary(arguments, code=0):
        assert main(arguments.split()) == code
        out, err = capfd.readouterr()
        return list(csv.reader(io.StringIO(out))), err

    return rows_and_summary


@pytest.mark.parametrize(
    "known",
    [
        "a,red\nz,blue\n",
        "# known\nwho what\na red\nz blue\nb -1\n",
        "Label,Note,Node\nred,,a\nblue,sure,z\n",
        "a,red,\nz,blue,\n",
    ],
)
def test_label_fills_in_the_nodes_that_it_reaches(run, known):
    Path("known.csv").write_text(known)
    (header, *rows), err = run("label --graph g.csv --labels known.csv")
    assert header == ["node", "predicted", "confidence", "novelty"]
    assert rows[:2] == [["007", "", "", "1"], ["7", "", "", "1"]]
    assert [row[1] for row in rows[2:]] == ["red"] * 5 + ["blue"] * 5
    assert "no label reached 2 nodes (the first is '007')" in err
    assert "the header, line 1" in err


def test_label_finds_numbered_nodes(run):
    Path("g.txt").write_text("10 2\n2 3\n3 1000000000000\n")
    Path("known.csv").write_text("id,target\n10,0\n1000000000000,1\n")
    run("label --graph g.txt --labels known.csv -o out.parquet")
    out = pq.read_table("out.parquet").to_pydict()
    assert (out["node"], out["predicted"]) == ([2, 3, 10, 10**12], ["0", "1", "0", "1"])


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ("a,red\nq,blue\n", "labels 'q', which is no node"),
        ("q,red\na,red\nz,blue\n", "labels 'q', which is no node"),
        ("a,red\na,blue\n", "labels 'a' both 'red' and 'blue'"),
    ],
)
def test_bad_labels_are_named(run, known, message):
    Path("known.csv").write_text(known)
    assert message in run("label --graph g.csv --labels known.csv", 1)[1]


@pytest.mark.parametrize(
    ("options", "kind", "settings"),
    [
        ("", nx.DiGraph, {}),
        ("--undirected --damping 0.5", nx.Graph, {"alpha": 0.5}),
        ("--personalize b --personalize 007", nx.DiGraph, {"personalization": {"b": 1, "007": 1}}),
    ],
)
def test_rank_agrees_with_networkx(run, options, kind, settings):
    (header, *rows), err = run(f"rank g.csv {options}")
    scores = {node: float(score) for node, score in rows}
    expected = nx.pagerank(kind(EDGES), tol=1e-12, max_iter=1000, **settings)
    assert header == ["node", "score"]
    assert scores == pytest.approx(expected, abs=1e-7)
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    assert ("--undirected" in err) == (kind is nx.DiGraph)
    assert run(f"rank g.csv {options} --top 2")[0] == [header, *rows[:2]]


def test_rank_names_an_unknown_node(run):
    assert "'q', which is not a node" in run("rank g.csv --personalize q", 1)[1]


@pytest.mark.parametrize(
    "options",
    ["", "--method louvain --max-size 5", "--method lpa", "--method slpa --threshold 0.4"],
)
def test_communities_finds_the_cliques(run, options):
    (header, *rows), _ = run(f"communities g.csv {options}")
    groups = {"".join(node for node, other in rows if other == number) for _, number in rows}
    assert header == ["node", "community"]
    assert groups == {"0077", "abcde", "vwxyz"}


def test_an_ensemble_tells_each_nodes_stability(run):
    (header, *rows), _ = run("communities g.csv --ensemble 3")
    assert header == ["node", "community", "stability"]
    assert {float(row[2]) for row in rows} == {1}


@pytest.mark.parametrize(
    "arguments",
    [
        "label --graph g.csv -t kind",
        "label g.csv --graph g.csv --labels g.csv",
        "label --graph g.csv --labels g.csv -k 3",
        "label g.csv -t to --undirected",
        "rank g.csv --damping 1",
        "rank g.csv --directed --undirected",
        "communities g.csv --method lpa --resolution 2",
        "communities g.csv --method louvain --ensemble 2",
        "communities g.csv --threshold 0.2",
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())

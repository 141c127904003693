"""A table of nodes beside a graph, in the command and the library, and GraphML as output."""

import json
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse.cli import main

# Two cliques of five with one edge between them. The table lacks c and adds solo.
CLIQUES = nx.relabel_nodes(nx.barbell_graph(5, 0), dict(enumerate("abcdevwxyz")))
PEOPLE = """who,age,club
z,71,blue
a,20,red
solo,70,
b,22,red
d,21,
e,25,
v,68,
w,73,
x,69,
y,74,blue
"""
CLUBS = dict.fromkeys("abcde", "red") | dict.fromkeys([*"vwxyz", "solo"], "blue")
LABEL = "label --graph g.csv --nodes n.csv -t club"


@pytest.fixture(autouse=True)
def _with_a_graph():
    Path("g.csv").write_text("from,to\n" + "".join(f"{a},{b}\n" for a, b in CLIQUES.edges))
    Path("n.csv").write_text(PEOPLE)


def written(arguments):
    assert main([*arguments.split(), "-o", "out.csv"]) == 0
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def test_label_keeps_and_counts_the_nodes_of_either_file(capfd):
    out = written(f"{LABEL} --json")
    assert out.columns.tolist()[:4] == ["who", "age", "club", "predicted"]
    assert out.who.tolist() == ["z", "a", "solo", *"bdevwxyc"]
    assert dict(zip(out.who, out.predicted, strict=True)) == CLUBS
    facts = json.loads(capfd.readouterr().out)
    assert (facts["n_nodes_without_edges"], facts["n_nodes_without_row"]) == (1, 1)
    assert facts["used"] == {"numbers": ["age"]}


def test_suggestions_come_back_as_labels():
    asked = written("suggest --graph g.csv --nodes n.csv -t club -n 3")
    asked.assign(club=asked.who.map(CLUBS)).to_csv("more.csv", index=False)
    audited = written("audit --graph g.csv --nodes n.csv -t club --labels more.csv")
    assert set(audited.who) == {*"abyz", *asked.who}


def test_a_table_of_labels_alone_leaves_it_to_the_edges():
    Path("n.csv").write_text("who,club\na,red\nz,blue\n")
    out = written(LABEL)
    assert dict(zip(out.who, out.predicted, strict=True)) | {"solo": "blue"} == CLUBS


def test_names_match_as_they_are_written():
    Path("g.csv").write_text("Source,Target\n1,2\n2,3\n")
    Path("n.csv").write_text(",Id,Label\n,001,Bond\n,2,Two\n,,\n,1,One\n")
    out = written("rank g.csv --nodes n.csv")
    assert dict(zip(out.node, out.Label, strict=True)) == {
        "1": "One",
        "2": "Two",
        "3": "",
        "001": "Bond",
    }
    graph = nx.DiGraph([("1", "2"), ("2", "3")])
    graph.add_node("001")
    assert out.score.astype(float).tolist() == pytest.approx(
        out.node.map(nx.pagerank(graph)).tolist(), abs=1e-4
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("who,age\na,1\nb,2\na,3\n", "2 rows for the node 'a'"),
        ("who,age\na,1\nq,2\nq,3\n", "2 rows for the node 'q'"),
        ("who,age\nA,1\nB,2\n", "names no node of the graph"),
        ("who,age\na,1\n,2\n", "data row 2 of n.csv names no node"),
        ("who,age\na,1\nb,2\nc,3\nd,4,5\n", "reach only the edges"),
        ("a,1\nb,2\n", "give it a header"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(table, message, capfd):
    Path("n.csv").write_text(table)
    assert main(["communities", "g.csv", "--nodes", "n.csv"]) == 1
    assert message in capfd.readouterr().err


def test_the_table_is_never_written_over():
    with pytest.raises(SystemExit):
        main([*LABEL.split(), "-o", "n.csv"])
    assert Path("n.csv").read_text() == PEOPLE


@pytest.mark.parametrize("with_text", [False, True])
def test_a_frame_is_joined_by_its_index(with_text):
    frame = pd.read_csv("n.csv", index_col=0)
    if with_text:
        frame["note"] = [f"plays for the {CLUBS[n]} side since {n} was young" for n in frame.index]
    with pytest.warns(UserWarning, match="features has") as caught:
        result = sf.label(CLIQUES, "club", features=frame)
    assert dict(zip(result.nodes, result.labels, strict=True)) == CLUBS
    said = " ".join(str(each.message) for each in caught)
    assert "1 row that the graph lacks, such as 'solo'" in said
    assert "no row for 1 node, such as 'c'" in said


@pytest.mark.parametrize(
    ("index", "message"),
    [(list("pq"), "no other row names one"), (list("aa"), "'a' 2 times"), (None, "set_index")],
)
def test_an_index_that_cannot_be_joined_is_refused(index, message):
    with pytest.raises(ValueError, match=message):
        sf.label(CLIQUES, {"a": 0}, features=pd.DataFrame({"age": [1.5, 2]}, index))


def test_graphml_holds_the_graph_and_typed_columns():
    assert main([*LABEL.split(), "-o", "out.graphml"]) == 0
    graph = nx.read_graphml("out.graphml")
    assert not graph.is_directed()
    assert nx.utils.edges_equal(graph.edges, CLIQUES.edges)
    assert dict(graph.nodes(data="predicted")) == CLUBS
    assert [type(graph.nodes["a"][name]) for name in ("age", "confidence")] == [int, float]
    assert "age" not in graph.nodes["c"]


def test_graphml_keeps_text_weights_and_direction():
    odd = '<b a="1">&é'
    edges = pd.DataFrame(
        {"from": [odd, "b", "b"], "to": ["b", odd, "b"], "weight": [0.1, 1e-30, 3]}
    )
    edges.to_csv("g.csv", index=False)
    columns = {"id": [odd, "b"], "name": ["]]>\t\r\n&amp;", "bell\a"], "<zip>": ["007", "12"]}
    pd.DataFrame(columns).to_parquet("n.parquet")
    assert main(["rank", "g.csv", "--nodes", "n.parquet", "-o", "out.graphml"]) == 0
    expected = set(edges.itertuples(index=False, name=None))
    graph = nx.read_graphml("out.graphml")
    assert set(graph.edges(data="weight")) == expected
    assert dict(graph.nodes(data="name")) == {odd: columns["name"][0], "b": "bell\u2407"}
    assert graph.nodes[odd]["<zip>"] == "007"
    assert set(sf.read_graph("out.graphml").to_networkx().edges(data="weight")) == expected
    theirs = igraph.Graph.Read_GraphML("out.graphml")
    assert theirs.is_directed()
    assert (sorted(theirs.es["weight"]), sorted(theirs.vs["<zip>"])) == (
        [1e-30, 0.1, 3],
        ["007", "12"],
    )


def test_graphml_is_the_same_in_blocks_and_holds_only_the_top(monkeypatch):
    monkeypatch.setattr("suffuse.io.graphs.graphml_writer._BLOCK_SIZE", 3)
    assert main(["communities", "g.csv", "--method", "slpa", "-o", "all.graphml.gz"]) == 0
    assert nx.utils.edges_equal(nx.read_graphml("all.graphml.gz").edges, CLIQUES.edges)
    assert main(["rank", "g.csv", "--undirected", "--top", "2", "-o", "top.graphml"]) == 0
    assert nx.utils.edges_equal(nx.read_graphml("top.graphml").edges, [("e", "v")])


def test_graphml_needs_a_graph(capfd):
    assert main(["label", "n.csv", "-t", "club", "-o", "out.graphml"]) == 1
    assert "without a graph" in capfd.readouterr().err


@pytest.mark.parametrize("directed", [False, True])
def test_to_igraph_keeps_names_weights_and_direction(directed):
    matrix = np.array([[2, 1, 0], [3 if directed else 1, 0, 0], [0, 0, 0]])
    theirs = sf.Graph(matrix, nodes=list("cab")).to_igraph()
    assert (theirs.is_directed(), theirs.vs["name"]) == (directed, list("cab"))
    loop_and_edges = {(0, 0): 2, (0, 1): 1} | ({(1, 0): 3} if directed else {})
    assert {edge.tuple: edge["weight"] for edge in theirs.es} == loop_and_edges

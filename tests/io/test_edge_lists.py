"""Edges arrive as they were meant, or the error names the option that settles them."""

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import suffuse as sf
from suffuse.cli import main

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")


@pytest.fixture
def read(tmp_path):
    def edges_of(text, **options):
        (tmp_path / "e.csv").write_text(text.replace(" / ", "\n"))
        graph = sf.read_graph(tmp_path / "e.csv", directed=True, **options)
        return set(graph.to_networkx().edges(data="weight"))

    return edges_of


@pytest.mark.parametrize("seed", range(10))
def test_mirrors_count_once_only_if_every_edge_has_one(seed):
    rng = np.random.default_rng(seed)
    source, target = rng.integers(4, size=12), rng.integers(4, 8, size=12)
    weight = rng.integers(1, 4, size=12)
    rows = np.r_[np.c_[source, target, weight], np.c_[target, source, weight]]
    rows[0, 2] += (is_uneven := seed % 2)
    listed = np.zeros((8, 8))
    np.add.at(listed, (rows[:, 0], rows[:, 1]), rows[:, 2])
    graph = sf.Graph.from_edges(*rng.permutation(rows).T, nodes=range(8))
    assert (graph.to_scipy().toarray() == (listed + listed.T if is_uneven else listed)).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from,to / #tea,#jam / ann,#jam", {("#tea", "#jam", 1), ("ann", "#jam", 1)}),
        ("# tags / #tea #jam / #made by me", {("#tea", "#jam", 1)}),
        ("#from,to / %a,b", {("%a", "b", 1)}),
        ("1 2 / #2 3", {(1, 2, 1)}),
        ("day,caller,callee,minutes / 2024-05-01,a,b,3", {("a", "b", 3)}),
        ("payer,payee,amount / a,b,$5.00", {("a", "b", 5)}),
        ("who,whom,sum / a,b,£5.50", {("a", "b", 5.5)}),
        ("from,to / '@ann,'tis", {("@ann", "'tis", 1)}),
        ("a;b;1.200 / b;c;0,5", {("a", "b", 1200), ("b", "c", 0.5)}),
        ("99999,1e+05 / 1e+05,7", {(99999, 100000, 1), (100000, 7, 1)}),
    ],
)
def test_a_file_with_one_reading_is_read(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "flag", "options", "edge"),
    [
        ("1 2 1200000000 / 2 3 1200000500", "--weight", {"weight": None}, (1, 2, 1)),
        ("1 2 1200000000123", "--weight", {"weight": "3"}, (1, 2, 1200000000123)),
        ("a,b,since / 1,2,2019", "--weight", {"weight": None}, (1, 2, 1)),
        ("1;2;900 / 2;3;1.200", "--decimal", {"decimal": ","}, (2, 3, 1200)),
        ("a\tb\t900 / b\tc\t1,200", "--decimal", {"decimal": ","}, ("b", "c", 1.2)),
        ("on,x,y / 1/5/24,a,b", "--source", {"source": "x", "target": "y"}, ("a", "b", 1)),
        ("id,x,y / 1,5,6 / 2,6,7", "--source", {"source": "x", "target": "y"}, (5, 6, 1)),
        ("n,x,y / 1,a,b / 1,b,c", "--source", {"source": "x", "target": "y"}, ("a", "b", 1)),
        ("a,b / #b,c", "--comments", {"comments": False}, ("#b", "c", 1)),
        ("from,to / a,b / #b,c", "--comments", {"comments": True}, ("a", "b", 1)),
        ('from\tto / "a\tb / c"\tb', "--quotes", {"quotes": True}, ("a\tb\nc", "b", 1)),
        ('from,to / a,b / "b,c', "--no-quotes", {"quotes": False}, ('"b', "c", 1)),
        ("6 5 / 1 2 / 2 3 / 3 4 / 4 5 / 5 6", "--header", {"header": False}, (6, 5, 1)),
    ],
)
def test_a_file_with_two_readings_needs_an_option(read, text, flag, options, edge):
    with pytest.raises(ValueError, match=flag):
        read(text)
    assert edge in read(text, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to / 1.23457E+11,5", "rounded"),
        ("target,weight / a,2 / b,3", "a column each"),
        ('from\tto / "big\ta / small"\tb / a\tb', "line 2 .* joins lines"),
    ],
)
def test_a_damaged_list_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("separator", ",;\t ")
def test_quotes_may_be_plain_text(tmp_path, separator):
    rows = [["from", "to"], ['"big', "a"], ['small"', '"b"'], ["a", '"b"']]
    edges, ranks = tmp_path / "e.txt", tmp_path / "r.csv"
    edges.write_text("\n".join(map(separator.join, rows)))
    assert main(["rank", str(edges), "--no-quotes", "-o", str(ranks)]) == 0
    assert set(pd.read_csv(ranks)["node"]) == {'"big', 'small"', '"b"', "a"}


def test_names_that_rank_writes_read_back_as_the_same_nodes(tmp_path):
    names = ["@ann", "=b", "+c", "-d", "#e", "007"]
    edges, ranks = tmp_path / "e.csv", tmp_path / "r.csv"
    pd.DataFrame({"source": names, "target": np.roll(names, 1)}).to_csv(edges, index=False)
    assert main(["rank", str(edges), "--no-comments", "-o", str(ranks)]) == 0
    again = sf.read_graph(ranks, source="node", target="score", weight=None, comments=False)
    assert set(names) < set(again.nodes)


@pytest.mark.parametrize("names", [["1", "2", "3"], ["001", "1", " a"], [1, 2, 2**60 + 1]])
@pytest.mark.parametrize("partition_cols", [None, ["source"]])
def test_parquet_keeps_names_and_their_type(tmp_path, names, partition_cols):
    frame = pd.DataFrame({"source": names, "target": names[::-1]})
    frame.to_parquet(tmp_path / "e", partition_cols=partition_cols)
    assert sf.read_graph(tmp_path / "e").nodes.tolist() == sorted(names)


@pytest.mark.parametrize(
    "source",
    [
        pa.array(["ann", None, "bo"]).dictionary_encode(),
        pa.chunked_array([pa.array(["ann", None, "bo"]).dictionary_encode()]),
        pa.chunked_array([pa.array([5, None, 6]).dictionary_encode()]),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(["a", None, "b"]).dictionary_encode())),
        pd.Categorical(["ann", None, "bo"]),
        np.ma.array([5, 6, 7], mask=[False, True, False]),
    ],
)
def test_a_missing_end_is_never_filled_in(source):
    with pytest.raises(ValueError, match=r"source\[1\].*both its ends"):
        sf.Graph.from_edges(source, ["x", "y", "z"])


def test_an_indexable_object_is_no_graph():
    class Slices:
        def __len__(self):
            return 3

        def __getitem__(self, index):
            raise AssertionError("it was walked through")

    with pytest.raises(TypeError, match="not Slices"):
        sf.leiden(Slices())


@pytest.mark.parametrize("method", [sf.louvain, sf.leiden])
@pytest.mark.parametrize("seed", range(3))
def test_communities_keep_their_initial_ids(method, seed):
    rng = np.random.default_rng(seed)
    cliques = nx.ring_of_cliques(12, 8)
    ids = np.repeat(rng.permutation(100)[:12], 8)
    start = np.where(np.arange(96) % 8 == 3, rng.choice(ids, 96), ids)
    assert method(cliques, initial=start).labels.tolist() == ids.tolist()

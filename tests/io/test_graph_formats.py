"""Names and weights arrive as written in GML, GraphML, Pajek and Matrix Market."""

import gzip

import igraph
import networkx as nx
import numpy as np
import pytest

import suffuse as sf
from suffuse._base import checks as _checks

PIECES = [*"aé漢😀&<>'#%*[];,\\", '"', " b", "&copy", "007", "1.0", "NA", str(2**64 + 1)]
MTX = "%%MatrixMarket matrix coordinate {}\n2 2 {}\n"


def edges(graph):
    return set(graph.to_networkx().edges(data="weight"))


@pytest.fixture
def read(tmp_path):
    def edges_of(text, **options):
        (tmp_path / "g").write_text(text)
        return edges(sf.read_graph(tmp_path / "g", **options))

    return edges_of


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", ["gml", "graphml", "pajek"])
@pytest.mark.parametrize("writer", ["networkx", "igraph"])
def test_awkward_names_survive_the_writers(tmp_path, writer, form, seed):
    rng = np.random.default_rng(seed)
    names = sorted({"x" + "".join(rng.choice(PIECES, 3)) for _ in range(12)} | {"007", "7"})
    weights = [2, 0.5, 3, 1e-7] * 4
    written = list(zip(names, names[1:], weights, strict=False))
    path = str(tmp_path / "g")
    if writer == "networkx":
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(written)
        getattr(nx, f"write_{form}")(graph, path)
    else:
        igraph.Graph.TupleList(written, directed=True, weights=True).write(path, form)
    assert edges(sf.read_graph(path)) == set(written)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"graph [ node [ id {2**53} ] node [ id {2**53 + 1} ]"
            f" edge [ source {2**53} target {2**53 + 1} ] ]",
            {(2**53, 2**53 + 1, 1)},
        ),
        (
            '<graphml><key id="w" for="edge" attr.name="weight"><default>4</default></key>'
            '<graph edgedefault="undirected"><edge source="a" target="b"/>'
            '<edge source="b" target="c" directed="true"/></graph></graphml>',
            {("a", "b", 4), ("b", "a", 4), ("b", "c", 4)},
        ),
        (
            '*Partition p\n*Vertices 2\n1\n2\n*Network n\n*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n2 1 3\n'
            "*Vector v\n*Vertices 2\n0.5\n0.7\n",
            {("b", "a", 3)},
        ),
        ("*Vertices 3 1\n*Matrix\n0 2\n", {(1, 3, 2)}),
        ("*Vertices 3\n*Arcslist\n2 1 3\n*Arcs\n3 1 c Red\n", {(2, 1, 1), (2, 3, 1), (3, 1, 1)}),
        (MTX.format("real general", 1) + "1 2 1.5D+02\n", {(1, 2, 150)}),
    ],
)
def test_a_file_is_read_by_its_specification(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MTX.format("integer general", 1) + "1 2 0.5\n", "line 3 .* integer"),
        (MTX.format("pattern general", 1) + "1 2 5\n", "line 3 .* pattern"),
        (MTX.format("real general", 1) + "1 2 3kg\n", "line 3"),
        (MTX.format("real symmetric", 2) + "1 2 3\n2 1 3\n", "twice"),
        ("*Network a\n*Vertices 1\n*Network b\n*Vertices 2\n", "2 networks"),
        ("<graphml><graph/><graph/></graphml>", "2 graphs"),
        ("graph [ node [ id 1 ]", "cut short"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "'2', which is no node"),
    ],
)
def test_what_would_be_lost_is_an_error(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_file_that_unpacks_beyond_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_checks, "free_memory", lambda: 2**28)
    (tmp_path / "g.gz").write_bytes(gzip.compress(b"graph [" + b" " * 2**25, 1))
    with pytest.raises(ValueError, match="GiB of memory"):
        sf.read_graph(tmp_path / "g.gz")

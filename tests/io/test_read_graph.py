"""Graphs from files: each format, the ways in which people save edge lists, and broken files."""

import gzip

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import suffuse as sf
from suffuse.io.graphs import edge_parser

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="g.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sf.read_graph(tmp_path / name, **options)

    return write_and_read


def edges(graph):
    return {(a, b): weight for a, b, weight in graph.to_networkx().edges(data="weight")}


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 10 3",
        "\ufeff1,2,0.5\r\n2,10,3\r\n",
        "1|2|0.5\r2|10|3\r",
        "# Nodes: 3, edges: 2\n1\t2\t0.5\n\n% more\n2\t10\t3\n",
        "  1   2\t0.5 \n  2  10\t3\n",
        "1 2 0,5\n2 10 3\n",
        "1, 2, 0.5,\n2, 10, 3,\n",
        "1 2 0.5 1700000000\n2 10 3 1700000001\n",
        "a;b;c\n1;2;0,5\n;;\n2;10;3\n",
        "My network,,\n,,\nSource,Target,Weight\n1,2,0.5\n2,10,3\n",
        "Exported on Monday, 3 May\n1 2 0.5\n2 10 3\n1 2 0\n",
        'weight,note,to,from\n0.5,"two\nlines",2,1\n3,,10,2\n',
        "Ends,Ends,Values\nfrom,to,weight\n1,2,0.5\n2,10,3\n",
        ",0,1,2\n0,1,2,0.5\n1,2,10,3\n",
        '"from" "to" "weight"\n"1" 1 2 0.5\n"2" 2 10 3\n',
        '"1", "2", "0.5"\n"2", "10", "3"\n',
        "1 2 {'colour': 'red', 'weight': 0.5}\n2 10 {'weight': 3}\n",
        "1.000000e+00 2.000000e+00 5e-01\n2.000000e+00 1.000000e+01 3\n",
        "1,2.0,0.5\n2,10.0,3\n",
    ],
)
def test_an_edge_list_however_it_is_saved(read, text):
    graph = read(text, directed=True)
    assert graph.nodes.tolist() == [1, 2, 10]
    assert edges(graph) == {(1, 2): 0.5, (2, 10): 3}


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("java C#\nC# F#\ngo rust\n", ["C#", "F#", "go", "java", "rust"]),
        ("007 7\n7 8\n", ["007", "7", "8"]),
        ("7 8\n8 +7\n", ["+7", "7", "8"]),
        ("7;0\n0;0x7\n", ["0", "0x7", "7"]),
        ("NA,null\nnan,NA\n", ["NA", "nan", "null"]),
        ('New York\tRome\nRome\t"A, B"\n', ["A, B", "New York", "Rome"]),
        ("source,target\nann,bob\n", ["ann", "bob"]),
        ("ann,bob\nfrom,to\n", ["ann", "bob", "from", "to"]),
        ("1000000000000 5\n5 -3\n", [-3, 5, 10**12]),
        ("1000000000000 5\n", [5, 10**12]),
        (f"{2**64 - 1} 5\n", ["5", str(2**64 - 1)]),
        ("% bip unweighted\n1 1\n1 2\n", ["L1", "R1", "R2"]),
    ],
)
def test_names_are_neither_cut_nor_merged(read, text, nodes):
    assert read(text).nodes.tolist() == nodes


def test_direction_and_repeats(read):
    assert edges(read("1 2\n2 1\n1 2\n")) == {(1, 2): 1}
    assert edges(read("1 2 3\n2 1 3\n2 3 1\n2 3 1\n")) == {(1, 2): 6, (2, 3): 2}
    assert not read("# Directed graph\n1 2\n").directed
    assert read("% asym unweighted\n1 2\n").directed
    assert edges(read("% sym unweighted\n1 2\n", directed=True)) == {(1, 2): 1, (2, 1): 1}


def test_options_settle_what_the_file_cannot_say(read):
    star = "".join(f"hub,{name}\n" for name in "abcdef")
    with pytest.raises(ValueError, match=r"line 1 .* an edge or a header.*--header"):
        read("boss,worker\n" + star)
    assert read("boss,worker\n" + star, header=True).n_edges == 6
    assert read("from,to\n" + star, header=False).n_edges == 7
    assert read("Staff\n" + star, skip_rows=1).n_edges == 6
    table = "a,b,c,d\n1,2,3,4\n"
    assert edges(read(table, directed=True, source="d", target="a", weight="c")) == {(4, 1): 3}
    assert edges(read("1 2 friend\n", weight=None)) == {(1, 2): 1}
    assert edges(read("from,to,year\n1,2,1999\n")) == {(1, 2): 1}
    assert read("é,ü\n".encode("utf-16"), encoding="utf-16").nodes.tolist() == ["é", "ü"]
    assert read(gzip.compress(b"1:2\n"), separator=":").n_edges == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("5", "has 1 cell, not 3"),
        ("5,6,1,8", "has 4 cells, not 3"),
        ("5,,1", "has no target"),
        ("5,6,-1", "has the weight '-1'"),
        ("5,6,nan", "has the weight 'nan'"),
        ("5,6,heavy", "has the weight 'heavy'"),
        ('5,"6,1', "has a quote"),
    ],
)
@pytest.mark.parametrize("place", [0, 1, 1500, 2000])
def test_a_broken_line_is_named(read, monkeypatch, line, message, place):
    monkeypatch.setattr(edge_parser, "_BLOCK_BYTES", 1000)
    lines = [f"{i},{i + 1},2" for i in range(2000)]
    lines.insert(place, line)
    with pytest.raises(ValueError, match=rf"line {place + 3} of \S*g.txt {message}"):
        read("# comment\r\n\r\n" + "\r\n".join(lines))


def test_blocks_of_every_kind_join_up(read, monkeypatch):
    monkeypatch.setattr(edge_parser, "_BLOCK_BYTES", 500)
    pairs = np.random.default_rng(0).integers(300, size=(3000, 2)).astype(str).tolist()
    pairs[2000], pairs[2500] = ["007", "7"], [str(10**12), "1"]
    lines = [" ".join(pair) for pair in pairs]
    lines[1500:1500] = ["# a comment"] * 100
    for n_jobs in (1, 3):
        graph = read("\n".join(lines), directed=True, n_jobs=n_jobs)
        assert edges(graph) == dict.fromkeys(map(tuple, pairs), 1)


def test_a_stray_word_among_numbers_is_pointed_out(read):
    with pytest.warns(sf.SuffuseWarning, match="except '1O'"):
        read("".join(f"{i} {i + 1}\n" for i in range(20)) + "3 1O\n")


@pytest.mark.parametrize("twin", ["ZOË", "Zoë.", "Zoe\u0308"])
def test_names_that_look_alike_are_pointed_out(read, twin):
    with pytest.warns(sf.SuffuseWarning, match="count as different nodes"):
        assert read(f"Zoë,Bob\nBob,{twin}\n").n_nodes == 3


def test_parquet_and_npz(tmp_path):
    path = tmp_path / "g.parquet"
    pq.write_table(pa.table({"dst": ["b", "c"], "src": ["a", "b"], "weight": [2, 3]}), path)
    assert edges(sf.read_graph(path, True)) == {("a", "b"): 2, ("b", "c"): 3}
    pq.write_table(pa.table({"a": [1, 2], "b": [2.0, None]}), path)
    with pytest.raises(ValueError, match=r"row 2 of .* has no target"):
        sf.read_graph(path)
    sparse.save_npz(tmp_path / "g.npz", sparse.csr_array([[0, 2], [0, 0]]))
    assert edges(sf.read_graph(tmp_path / "g.npz")) == {(0, 1): 2}


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_pajek])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_what_networkx_writes(tmp_path, write, kind):
    original = kind([("z", "a b", {"weight": 2.5}), ("a b", "c", {})])
    original.add_node("alone")
    write(original, tmp_path / "file")
    graph = sf.read_graph(tmp_path / "file")
    assert graph.nodes.tolist() == sorted(original)
    assert graph.directed == original.is_directed()
    assert (graph.to_scipy().toarray() == nx.to_numpy_array(original, sorted(original))).all()


def test_pajek_with_arcs_and_edges(read):
    graph = read("*Vertices 3\n*Arcs\n2 1 4\n*Edges\n2 3 5\n")
    assert edges(graph) == {(2, 1): 4, (2, 3): 5, (3, 2): 5}


def test_metis_with_node_weights_and_a_lone_node(read):
    graph = read("% note\n3 1 011 2\n9 9 2 5\n9 9 1 5\n9 9\n", "g.graph")
    assert (graph.nodes.tolist(), edges(graph)) == ([1, 2, 3], {(1, 2): 5})


MTX = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.txt", "# nothing\n", "no edges"),
        ("g.txt", "ann\nann bob\nbob cy\n", "line 1 .* 1 cell"),
        ("g.txt", "1 2\n2 3\n3;4\n", "line 3 .* 1 cell"),
        ("g.txt", "1 2\n2,3\n3,4\n", "line 1 .* 1 cell"),
        ("g.txt", "1:2\n", "line 1 .*--separator"),
        ("g.txt", "from,to\n1,2,5\n2,3,6\n", "line 2 .* 3 cells"),
        ("g.mtx", f"{MTX}2 2 1\n1 2 0,5\n", "line 3 .* comma"),
        ("g.txt", "from,to\n1,2\nfrom,to\n2,3\n", "line 3 .* repeats the header"),
        ("g.txt", "é,a\n".encode("cp1252"), "encoding"),
        ("g.txt.gz", gzip.compress(b"1 2\n" * 99)[:-12], "cannot read"),
        ("g.xlsb", "", "save it as CSV"),
        ("g.npz", "", "no matrix"),
        ("g.graph", f"{10**12} 1\n2\n1\n", "claims 1,000,000,000,000 nodes"),
        ("g.graph", "1 2\n2 3\n3 4\n", "--format edges"),
        ("g.graph", "2 1\n2\nx\n", "line 3"),
        ("g.graph", "2 1\n2\n3\n", "line 3 .* outside 1 to 2"),
        ("g.graph", "2 1\n2\n\n", "line 2 .* does not list"),
        ("g.graph", "2 5\n2\n1\n", "claims 5 edges"),
        ("g.mtx", f"{MTX}{10**12} {10**12} 1\n1 2 1\n", "claims 1,000,000,000,000 nodes"),
        ("g.mtx", f"{MTX}2 2 {10**12}\n1 2 1\n", "too short"),
        ("g.mtx", f"{MTX}2 2 2\n1 2 1\n1 x 1\n", "line 4"),
        ("g.mtx", f"{MTX}2 3 1\n1 2 1\n", "square"),
        ("g.net", f"*Vertices {10**12}\n*Edges\n1 2\n", "claims 1,000,000,000,000 nodes"),
        ("g.net", "*Vertices 2\n*Edges\n1 x\n", "line 3"),
        ("g.gml", "graph [\n node [ id 1 ]\n ] ]", "line 3"),
        ("g.graphml", "<graphml><graph>", "cannot read"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(read, name, content, message):
    with pytest.raises(ValueError, match=f"(?s)(?=.*{name})(?=.*{message})"):
        read(content, name)


# The published counts. An arrow marks a directed graph, and ! one whose file does not say so.
PUBLIC = """
karate/karate.edges 34 78; karate/zachary.net 34 78; karate/karate.graph 34 78
dolphins.gml 62 159; football.gml 115 613; polbooks.gml 105 441; polblogs.gml.gz 1490 19025 >
lesmis/lesmis.gml 77 254; lesmis/lesmis.graphml 77 254; lesmis/lesmis.net 77 254
lesmis/lesmis.graph 77 254; USAir97.net 332 2126; chesapeake.mtx 39 170; Ragusa16.mtx 24 81 >
foodweb-baydry.konect 128 2137 >; email-Eu-core/email-Eu-core.txt.gz 1005 25571 >!
facebook/facebook_combined.txt.gz 4039 88234; ca-GrQc.txt 5242 14496; ca-HepTh.txt.gz 9877 25998
ca-CondMat.txt.gz 23133 93497; astro-ph.graph.gz 16706 121251; PGPgiantcompo.graph 10680 24316
wiki-Vote.txt.gz 7115 103689 >!; p2p-Gnutella31.txt.gz 62586 147892 >!
email-Enron.txt.gz 36692 183831; com-dblp/dblp.csv.gz 317080 1049866
youtube-sub/youtube.graph.large.gz 39841 224235; lastfm-asia/edges.csv 7624 27806
facebook-pages/edges.csv.gz 22470 171002; planetoid/cora/edges.csv 2708 5278
planetoid/citeseer/edges.csv 3327 4676; planetoid/pubmed/edges.csv 19717 44327
lfr-overlap/n1000/network.dat 1000 9882
lfr-overlap/n150-mu0.1-om2/network.dat 150 795; lfr-overlap/n150-mu0.2-om2/network.dat 150 743
lfr-overlap/n150-mu0.3-om2/network.dat 150 790; lfr-overlap/n150-mu0.4-om2/network.dat 150 760
"""


@pytest.mark.parametrize("facts", PUBLIC.strip().replace("; ", "\n").splitlines())
def test_public_graphs_have_their_published_counts(data_dir, facts):
    name, n_nodes, n_edges, *_ = facts.split()
    graph = sf.read_graph(data_dir / "graphs" / name, True if "!" in facts else None)
    assert (graph.n_nodes, graph.n_edges) == (int(n_nodes), int(n_edges))
    assert graph.directed == (">" in facts)


def test_one_weighted_graph_in_three_formats(data_dir):
    expected = edges(sf.Graph(nx.les_miserables_graph()))
    for suffix in ("gml", "graphml", "graph"):
        found = edges(sf.read_graph(data_dir / "graphs" / "lesmis" / f"lesmis.{suffix}"))
        assert sorted(found.values()) == sorted(expected.values())


@pytest.mark.parametrize(
    ("name", "form"), [("e.jsonl", "{}\n{}\n"), ("e.json", "[{},\n{}]")], ids=["lines", "array"]
)
def test_edges_may_be_json_records(tmp_path, name, form):
    edges = '{"to": "b", "from": "a", "weight": 2}', '{"from": "b", "to": "c", "weight": 0.5}'
    (tmp_path / name).write_text(form.format(*edges))
    graph = sf.read_graph(tmp_path / name, directed=True)
    assert graph.nodes.tolist() == ["a", "b", "c"]
    assert graph.to_scipy().toarray().tolist() == [[0, 2, 0], [0, 0, 0.5], [0, 0, 0]]


def test_node_link_json_is_refused_by_name(tmp_path):
    (tmp_path / "g.json").write_text(
        '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 1}]}'
    )
    with pytest.raises(sf.InputError, match="one JSON object"):
        sf.read_graph(tmp_path / "g.json")

"""Pictures show what the result holds, and users' text stays text."""

import sys
from html.parser import HTMLParser
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

import suffuse as sf
from suffuse.cli import main

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X, TRUTH = make_blobs(600, 6, centers=3, random_state=0)
# The first is no valid formula, so drawing it as one would fail.
ODD = ["$\\oops{$", "_hidden", "<script>&"]
CLIQUES = sf.Graph(nx.ring_of_cliques(4, 6))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def dots(ax, place):
    return np.asarray(ax.collections[place].get_offsets())


@pytest.fixture(scope="module")
def labelled():
    return sf.label(X, {row: ODD[TRUTH[row]] for row in range(12)})


@pytest.mark.parametrize("data", [None, X], ids=["graph", "features"])
def test_a_sample_keeps_classes_together_and_shows_given_labels(labelled, data):
    ax = sf.plot.labels(labelled, data, max_points=150).axes[0]
    assert ax.get_title() == "150 of 600 rows, labelled from 12"
    classes = [dots(ax, place) for place in range(3)]
    points, codes = np.vstack(classes), np.repeat(range(3), list(map(len, classes)))
    assert len(points) == 150
    assert (codes[KDTree(points).query(points, 2)[1][:, 1]] == codes).mean() > 0.95
    assert sum(len(dots(ax, place)) for place in range(3, 6)) == 12


def test_one_seed_gives_one_layout(labelled):
    first, again, other = (
        dots(sf.plot.labels(labelled, max_points=40, seed=seed).axes[0], 0) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_names_of_classes_stay_text(labelled, tmp_path):
    figure = sf.plot.labels(labelled, X[:, :2])
    assert legend(figure) == [f"{name} (200)" for name in sorted(ODD)] + ["given (12)"]
    sf.plot.save(figure, tmp_path / "labels.svg")
    assert "<script>" not in (tmp_path / "labels.svg").read_text()


def test_unreached_rows_are_crosses_at_their_coordinates_and_have_no_confidence():
    result = sf.label_propagation(sf.Graph.from_edges([0, 1, 3], [1, 2, 4]), {0: "a", 2: "b"})
    places = np.arange(10.0).reshape(5, 2)
    figure = sf.plot.labels(result, places)
    assert legend(figure)[-1] == "unreached (2)"
    assert np.array_equal(dots(figure.axes[0], -1), places[3:])
    assert figure.axes[1].collections[0].get_array().tolist() == pytest.approx([1, 1, 0.5])


def test_the_plot_of_classes_shows_the_estimates_and_keeps_names_as_text(tmp_path):
    y = {row: ODD[TRUTH[row]] for row in range(60)}
    result = sf.label(pd.DataFrame(X[:, :3], columns=ODD), y)
    figure = sf.plot.per_class(result, k=2)
    expected = result.per_class.to_frame().nlargest(2, "share")
    for ax, name in zip(figure.axes, ["share", "precision", "recall"], strict=False):
        assert [bar.get_width() for bar in ax.patches] == expected[name].tolist()
    shares, columns = figure.axes[0], figure.axes[3]
    intervals = np.array(shares.collections[0].get_segments())[:, :, 0]
    assert np.array_equal(intervals, expected[["low", "high"]])
    assert "2 largest of 3 classes" in shares.get_title()
    assert [text.get_text() for text in shares.get_yticklabels()] == expected["class"].tolist()
    assert [text.get_text() for text in columns.get_yticklabels()] == list(result.importances)
    sf.plot.save(figure, tmp_path / "classes.svg")
    assert "<script>" not in (tmp_path / "classes.svg").read_text()


def test_the_plot_of_classes_says_what_is_unknown(tmp_path):
    figure = sf.plot.per_class(sf.label(CLIQUES, {0: "a", 12: "b"}))
    assert len(figure.axes) == 3
    assert [text.get_text() for text in figure.axes[1].texts] == ["unknown"] * 2
    sf.plot.save(figure, tmp_path / "classes.png")
    with pytest.raises(TypeError, match="must come from label"):
        sf.plot.per_class(sf.pagerank(CLIQUES))


def test_groups_past_the_twenty_largest_are_counted():
    found = np.repeat(np.arange(25), np.arange(1, 26))
    names = legend(sf.plot.clusters(found, X[: len(found), :2]))
    assert names == [f"{group} ({group + 1})" for group in range(24, 4, -1)] + ["5 more"]


@pytest.mark.parametrize("method", [sf.leiden, sf.lpa, sf.slpa])
def test_a_small_graph_has_every_node_and_edge(method):
    ax = sf.plot.communities(method(CLIQUES), CLIQUES).axes[0]
    assert len(ax.collections[0].get_segments()) == 4 * 15 + 4
    assert sorted(int(text.get_text()) for text in ax.texts) == list(range(24))


def node_places(result, graph):
    """The point of each node, in a picture of at most 20 communities."""
    ax, points = sf.plot.communities(result, graph).axes[0], np.empty((len(result.labels), 2))
    for community in range(result.n_communities):
        points[result.labels == community] = dots(ax, 1 + community)
    return points


def share_beside_their_own(points, labels):
    return (labels[KDTree(points).query(points, 11)[1][:, 1:]] == labels[:, None]).mean()


@pytest.mark.parametrize("n", [120, 400])
def test_the_layout_does_not_depend_on_the_communities(n):
    graph = nx.gnm_random_graph(n, 5 * n, seed=0)
    fine, coarse = sf.leiden(graph), sf.leiden(graph, resolution=0.6)
    assert fine.n_communities > coarse.n_communities
    assert np.array_equal(node_places(fine, graph), node_places(coarse, graph))


@pytest.mark.parametrize("n", [200, 600])
def test_communities_of_a_random_graph_look_mixed_and_planted_ones_apart(n):
    graph = nx.gnm_random_graph(n, 5 * n, seed=0)
    found = sf.leiden(graph)
    inside = np.mean([found.labels[a] == found.labels[b] for a, b in graph.edges])
    # They look no purer than the edges make them.
    assert share_beside_their_own(node_places(found, graph), found.labels) < inside + 0.05
    planted = nx.planted_partition_graph(4, n // 4, 36 / n, 1.3 / n, seed=0)
    points = node_places(sf.leiden(planted), planted)
    assert share_beside_their_own(points, np.arange(n) // (n // 4)) > 0.9


@pytest.mark.parametrize("max_nodes", [10, 100])
def test_the_title_gives_the_share_of_edges_between_communities(max_nodes):
    ax = sf.plot.communities(sf.leiden(CLIQUES), CLIQUES, max_nodes=max_nodes).axes[0]
    assert ax.get_title().endswith(f"{4 / 64:.0%} of the edges run between communities")


def lines(ax):
    return [line for c in ax.collections if hasattr(c, "get_segments") for line in c.get_segments()]


def test_labels_show_the_edges_of_a_given_graph_only(labelled):
    graph, places = nx.ring_of_cliques(4, 6), np.c_[np.arange(24), np.arange(24) ** 2]
    result = sf.label(graph, {0: "a", 12: "b"})
    for ax in sf.plot.labels(result, places).axes[:2]:
        assert {frozenset(line[:, 0]) for line in lines(ax)} == set(map(frozenset, graph.edges))
    ax = sf.plot.labels(result, places, max_points=15).axes[0]
    among = graph.subgraph(np.vstack([dots(ax, 0), dots(ax, 1)])[:, 0].astype(int).tolist())
    assert {frozenset(line[:, 0]) for line in lines(ax)} == set(map(frozenset, among.edges))
    assert len(lines(sf.plot.labels(sf.label_spreading(graph, {0: "a"}), graph).axes[0])) == 64
    with_features = sf.label(graph, {0: "a", 12: "b"}, features=places)
    assert len(lines(sf.plot.labels(with_features).axes[0])) == 64
    assert lines(sf.plot.labels(labelled, max_points=40).axes[0]) == []


def test_a_large_graph_has_a_disc_for_each_community():
    ax = sf.plot.communities(sf.leiden(CLIQUES), CLIQUES, max_nodes=10).axes[0]
    assert [text.get_text().split("\n")[0] for text in ax.texts] == [f"{c} (6)" for c in range(4)]
    assert len(ax.collections[0].get_segments()) == 4
    centres = [text.xy for text in ax.texts]
    assert KDTree(centres).query(centres, 2)[0][:, 1].min() > 2 * ax.patches[0].radius


@pytest.mark.parametrize("graph", [nx.empty_graph(1), nx.empty_graph(4), nx.path_graph(2)])
def test_the_smallest_graphs_are_drawn(graph):
    for max_nodes in (0, 10):
        ax = sf.plot.communities(sf.leiden(graph), graph, max_nodes=max_nodes).axes[0]
        assert np.isfinite([text.xy for text in ax.texts]).all()
    assert np.isfinite(dots(sf.plot.labels(sf.label(graph, {0: "a"})).axes[0], 0)).all()


def test_bars_are_the_best_scores(tmp_path):
    graph = nx.DiGraph([(ODD[2], ODD[1]), (ODD[1], ODD[0])])
    figure, expected = sf.plot.top_ranks(sf.pagerank(graph), 2), nx.pagerank(graph)
    ax = figure.axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == ODD[:2]
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == pytest.approx([expected[name] for name in ODD[:2]], abs=1e-5)
    sf.plot.save(figure, tmp_path / "ranks.pdf")


def test_the_eigengap_is_marked_after_the_clusters():
    ax = sf.plot.eigengap(sf.spectral_clustering(CLIQUES, "auto")).axes[0]
    values = np.sort(nx.normalized_laplacian_spectrum(nx.ring_of_cliques(4, 6)))
    assert ax.lines[1].get_xydata() == pytest.approx(np.c_[[4, 5], values[3:5]], abs=1e-3)


def test_rows_are_joined_to_their_exemplars():
    rows = [[0, 0], [1, 1], [2, 2], [7, 7], [8, 8], [9, 9]]
    ax = sf.plot.exemplars(sf.AffinityPropagation(2).fit(rows), rows).axes[0]
    assert [line[1, 0] for line in ax.collections[0].get_segments()] == [1, 1, 1, 8, 8, 8]
    assert [text.get_text() for text in ax.texts] == ["row 1", "row 4"]


def test_errors_name_the_bad_argument(labelled):
    with pytest.raises(ValueError, match="data has 5 rows, but the result has 600"):
        sf.plot.labels(labelled, X[:5])
    with pytest.raises(ValueError, match="keeps no graph"):
        sf.plot.labels(sf.label_spreading(CLIQUES, {0: "a"}))
    with pytest.raises(ValueError, match="graph has 2 rows, but the result has 24"):
        sf.plot.communities(sf.leiden(CLIQUES), nx.path_graph(2))
    with pytest.raises(TypeError, match="must come from pagerank"):
        sf.plot.top_ranks(labelled)
    for draw in (sf.plot.exemplars, sf.plot.clusters):
        with pytest.raises(TypeError, match="fitted"):
            draw(sf.AffinityPropagation(), X)


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_a_few_rows_with_text_escaped(labelled):
    page = Page(labelled)
    # Each table has a header: five rows, three classes, and six columns.
    assert page.tags.count("tr") == 6 + 4 + 7
    assert "Importances" in page.texts
    assert "595 more rows in " in page.texts
    graph = sf.Graph.from_edges(ODD[:2], ODD[1:])
    named = sf.label(graph, {ODD[2]: ODD[2]})
    columns = Page(sf.label(pd.DataFrame(X[:, :3], columns=ODD), dict(enumerate(TRUTH[:12]))))
    assert set(ODD) <= set(columns.texts)
    assert "script" not in columns.tags
    for result in (named, named.explain(ODD[0]), sf.slpa(graph), sf.leiden(graph)):
        assert ODD[2] in Page(result).texts
        assert "script" not in Page(result).tags


def test_a_notebook_shows_the_best_of_a_ranking_and_few_columns():
    star = sf.Graph.from_edges(list("abcdefg"), ["z"] * 7)
    texts = Page(sf.pagerank(star)).texts
    assert texts[texts.index("score") + 1] == "z"
    assert "595 more rows and 12 more columns in " in Page(sf.nearest_neighbors(X, 10)).texts


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text("from,to\na,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n")
    Path("known.csv").write_text("a,red\nf,blue\n")
    Path("t.csv").write_text("x,y,kind\n0,0,red\n1,1,\n2,2,\n7,7,\n8,8,\n9,9,blue\n")
    Path("u.csv").write_text("x\n0.5\n1\n2\n7\n8\n9\n")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("label t.csv --target kind", "blue (3)"),
        ("label --graph g.csv --labels known.csv", "red (3)"),
        ("rank g.csv --top 2", "The top 2 of 6 nodes"),
        ("communities g.csv", "6 nodes in 2 communities"),
        ("cluster u.csv --method spectral -k 2", "The eigengap after 2 clusters"),
        ("cluster u.csv --method leiden --n-neighbors 2", "6 rows in 2 clusters"),
        ("cluster t.csv --exclude kind --method ap -k 2", "6 rows around 2 exemplars"),
    ],
)
def test_commands_draw_and_write_the_same_table(files, command, text):
    assert main([*command.split(), "-o", "plain.csv"]) == 0
    assert main([*command.split(), "-o", "drawn.csv", "--plot", "p.svg"]) == 0
    assert Path("drawn.csv").read_text() == Path("plain.csv").read_text()
    # matplotlib notes each text that it turns into outlines.
    assert text in Path("p.svg").read_text()


def test_the_command_draws_the_edges_of_a_labelled_graph(files, monkeypatch):
    figures = []
    monkeypatch.setattr(sf.plot, "save", lambda figure, _: figures.append(figure))
    assert main(["label", "--graph=g.csv", "--labels=known.csv", "--plot=p.png"]) == 0
    assert len(lines(figures[0].axes[0])) == 7


def test_exemplars_are_numbered_as_in_the_input(files, monkeypatch):
    Path("v.csv").write_text("x,note\n,blank\n0.5,\n1,\n2,\n7,\n8,\n9,\n")
    figures = []
    monkeypatch.setattr(sf.plot, "save", lambda figure, _: figures.append(figure))
    assert main(["cluster", "v.csv", "--columns=x", "--method=ap", "-k2", "--plot=p.png"]) == 0
    assert [text.get_text() for text in figures[0].axes[0].texts] == ["row 2", "row 5"]


@pytest.mark.parametrize("command", ["label -t kind", "rank", "communities", "cluster"])
def test_commands_refuse_a_picture_before_they_read(files, command, capfd, monkeypatch):
    arguments = [*command.split(), "absent.csv", "--plot"]
    assert main([*arguments, "p.jpg"]) == 1
    assert "name a .png, .svg or .pdf file" in capfd.readouterr().err
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main([*arguments, "p.png"]) == 1
    assert "pip install matplotlib" in capfd.readouterr().err


def test_a_distributed_run_refuses_to_plot(files, capfd):
    with pytest.raises(SystemExit):
        main(["rank", "g.parquet", "--scheduler", "unused", "--plot", "p.png"])
    assert "--plot has no distributed form" in capfd.readouterr().err

"""PageRank against a dense solve, closed forms, networkx, igraph and Graphalytics."""

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import suffuse as sf
from reference import rank as reference
from strategies import adjacencies

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")
each_method = pytest.mark.parametrize("method", ["auto", "power"])
WEB = sf.Graph.from_edges(list("aabcc"), list("bccad"), directed=True)


def l1(left, right):
    return np.abs(left - right).sum()


def skewed(n, weighted):
    """A directed graph with hubs, dead ends and lone nodes."""
    rng = np.random.default_rng(0)
    source, target = rng.permutation(n)[(n * rng.random((2, 4 * n)) ** 3).astype(int)]
    weight = rng.random(4 * n) if weighted else None
    return sf.Graph.from_edges(source, target, weight, directed=True, nodes=np.arange(n))


@each_method
@given(weights=adjacencies(directed=True), damping=st.floats(0, 0.99), data=st.data())
def test_scores_match_the_dense_solve(method, weights, damping, data):
    shares = st.none() | arrays(int, len(weights), elements=st.integers(0, 5)).filter(np.any)
    jumps, exits, start = (data.draw(shares) for _ in range(3))
    graph = sf.Graph(weights, directed=True)
    scores = sf.pagerank(graph, damping, jumps, method=method, dangling=exits, start=start).scores
    assert l1(scores, reference.pagerank(weights, damping, jumps, exits)) <= 1e-8
    assert scores.sum() == pytest.approx(1, abs=1e-14)
    assert scores.min() >= 0


@each_method
@pytest.mark.parametrize("damping", [0.3, 0.85, 0.99])
@pytest.mark.parametrize("step", [1, -1, 257])
def test_tol_bounds_the_error_where_the_walk_mixes_slowly(method, damping, step):
    n = 2500
    stops = np.arange(n) * step % n
    cycle = sf.Graph.from_edges(stops, np.roll(stops, -1), directed=True)
    expected = (1 - damping) * damping ** np.arange(n) / (1 - damping**n)
    for tol in (1e-2, 1e-6, 1e-11):
        assert l1(sf.pagerank(cycle, damping, [0], tol, method).scores[stops], expected) <= tol


@each_method
@pytest.mark.parametrize(("n", "weighted"), [(2049, False), (5000, True), (70_000, False)])
def test_large_graphs_agree_with_igraph_at_any_number_of_threads(method, n, weighted):
    graph = skewed(n, weighted)
    edges = graph.to_scipy().tocoo()
    peer = igraph.Graph(n, np.column_stack(edges.coords).tolist(), directed=True)
    one, *others = (sf.pagerank(graph, method=method, n_jobs=k).scores for k in (1, 2, 8))
    assert l1(one, peer.pagerank(weights=edges.data.tolist())) <= 1e-8
    for other in others:
        assert_array_equal(other, one)


@pytest.mark.parametrize("graph", [nx.les_miserables_graph(), nx.gn_graph(600, seed=0)])
def test_personalization_and_dangling_agree_with_networkx(graph):
    a, b, c = list(graph)[-3:]
    options = {"personalization": {a: 1, b: 3}, "dangling": {c: 2, a: 1}}
    expected = nx.pagerank(graph, tol=1e-14, max_iter=1000, **options)
    assert dict(sf.pagerank(graph, **options).top(len(graph))) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("edges", "scores", "steps"),
    [
        ("pr/dir-input", "pr/dir-output", 14),
        ("pr/undir-input", "pr/undir-output", 26),
        ("example/example-directed-input", "example/example-directed-PR", 2),
        ("example/example-undirected-input", "example/example-undirected-PR", 2),
    ],
)
def test_graphalytics_validation(data_dir, edges, scores, steps):
    folder = data_dir / "graphalytics"
    graph = nx.read_adjlist(folder / edges, create_using=nx.DiGraph, nodetype=int)
    ranking = sf.pagerank(graph, method="power", tol=0, max_iter=steps)
    assert ranking.n_iter == steps
    expected = dict(np.loadtxt(folder / scores).tolist())
    assert dict(ranking.top(len(graph))) == pytest.approx(expected, rel=2e-6)


def test_power_steps_are_synchronous_and_all_run():
    weights = skewed(600, True).to_scipy().toarray() + np.eye(600)
    steps = np.linalg.matrix_power(0.85 * weights / weights.sum(axis=1)[:, None] + 0.15 / 600, 3)
    assert_allclose(sf.pagerank(weights, method="power", tol=0, max_iter=3).scores, steps.mean(0))
    assert sf.pagerank([[1]], method="power", tol=0, max_iter=7).n_iter == 7


def test_a_short_chain_among_many_lone_nodes_is_not_cut_short():
    graph = sf.Graph.from_edges(range(4), range(1, 5), directed=True, nodes=range(5000))
    scores = sf.pagerank(graph, tol=1e-12).scores
    assert scores[4] / scores[0] == pytest.approx(sum(0.85**k for k in range(5)))


def test_degenerate_graphs():
    empty = sf.pagerank(np.zeros((0, 0)))
    assert (empty.scores.shape, empty.converged, empty.top(3)) == ((0,), True, [])
    assert_allclose(sf.pagerank(np.zeros((3, 3))).scores, 1 / 3)
    assert_allclose(sf.pagerank(sf.Graph.from_edges([0], [1], [0])).scores, 1 / 2)
    triangles = sf.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5], nodes=range(7))
    assert sf.pagerank(triangles).scores[6] == pytest.approx(0.15 / 6.15)


def test_each_row_of_weights_may_have_any_unit():
    weights = np.random.default_rng(0).integers(1, 9, (5, 5))
    units = np.array([[5e-324], [1e-200], [1], [1e200], [2e307]])
    graph = sf.Graph(sparse.csr_array(weights * units), directed=True)
    assert l1(sf.pagerank(graph).scores, reference.pagerank(weights)) <= 1e-8


@pytest.mark.parametrize(
    "jumps",
    [
        [0, 1, 0, 1],
        [0, 1e308, 0, 1e308],
        np.array([0, 2, 0, 2], np.float32),
        np.array([False, True, False, True]),
        {"d": 3, "b": 3},
        ["d", "b"],
        {"b", "d"},
        pd.Series([1.0, 1.0, 0.0, 0.0], list("dbac")),
        pd.Series({"d": 0.5, "b": 0.5}),
    ],
)
def test_every_form_of_personalization_is_read(jumps):
    expected = reference.pagerank(WEB.to_scipy().toarray(), 0.85, np.array([0, 1, 0, 1]))
    assert l1(sf.pagerank(WEB, personalization=jumps).scores, expected) <= 1e-8


def test_a_set_is_nodes_and_what_they_cannot_reach_scores_zero():
    loops = np.eye(3)
    assert_allclose(sf.pagerank(loops, personalization={0, 1, 2}).scores, 1 / 3)
    assert_allclose(sf.pagerank(loops, personalization=[0, 1, 2]).scores, [0, 1 / 3, 2 / 3])
    assert sf.pagerank(loops, personalization=[2]).scores.tolist() == [0, 0, 1]


def test_a_warm_start_is_matched_by_name_and_saves_iterations():
    graph = nx.les_miserables_graph()
    before = sf.pagerank(graph, tol=1e-12)
    reordered = nx.Graph(list(graph.edges(data=True))[::-1])
    assert sf.pagerank(reordered, start=before).n_iter == 1
    reordered.remove_node("Napoleon")
    reordered.add_edge("Hugo", "Valjean")
    assert l1(sf.pagerank(reordered, start=before).scores, sf.pagerank(reordered).scores) <= 2e-8


def test_stopping_early_is_reported():
    with pytest.warns(sf.ConvergenceWarning, match="in 2 iterations"):
        ranking = sf.pagerank(WEB, max_iter=2)
    assert repr(ranking) == "Ranking(n_nodes=4, n_iter=2, converged=False)"
    assert ranking.scores.sum() == pytest.approx(1)


def test_top_breaks_ties_by_position_and_the_frame_keeps_the_order():
    ranking = sf.pagerank(sf.Graph.from_edges(list("abd"), list("ccc")))
    assert [node for node, _ in ranking.top(3)] == list("cab")
    assert ranking.top(0) == []
    columns = {"node": list("abcd"), "score": ranking.scores.tolist()}
    assert ranking.to_frame().to_dict("list") == columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"damping": 1}, "damping is 1; it must be below 1"),
        ({"tol": -1}, "tol is -1"),
        ({"method": "exact"}, "method is 'exact'"),
        ({"max_iter": 1.5}, "max_iter must be an integer"),
        ({"personalization": "a"}, "list of nodes, not 'a'"),
        ({"personalization": ["z"]}, "'z', which is not a node"),
        ({"personalization": []}, "0 at every node"),
        ({"personalization": [0.5, 0.5]}, "2 entries, but there are 4"),
        ({"personalization": ["a", "a"]}, "repeats 'a'"),
        ({"personalization": {"a": "much"}}, "'much', not a number"),
        ({"dangling": {"b": -1}}, "dangling is -1.0 at node 'b'"),
        ({"start": [1, 1, np.nan, 1]}, "start is nan at node 'c'"),
        ({"start": np.ones((4, 2))}, "must be flat"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sf.pagerank(WEB, **options)

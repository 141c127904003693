"""Communities by label propagation."""

import warnings

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import suffuse as sf
from reference import lpa as reference
from strategies import adjacencies, labelled_graphs

TRIANGLES = nx.to_numpy_array(nx.barbell_graph(3, 0))
GRAPHALYTICS = {"schedule": "synchronous", "ties": "smallest"}
TIES = st.sampled_from(["random", "smallest"])
SEEDS = st.integers(0, 2**64 - 1)


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=sf.ConvergenceWarning):
        return sf.lpa(*arguments, **options)


def variants(weights):
    """As drawn; with weights whose sums tie only up to rounding; and without weights."""
    return weights, np.ceil(weights / 4) * 0.1, np.sign(weights)


def all_hold_a_heaviest_label(graph, labels):
    sums = graph.to_scipy() - sparse.diags_array(graph.to_scipy().diagonal())
    rows = np.arange(graph.n_nodes)
    sums = sums @ sparse.csr_array((np.ones(len(rows)), (rows, labels)))
    return (sums[rows, labels] >= sums.max(axis=1).toarray() * (1 - 1e-12)).all()


@given(adjacencies(max_nodes=25), TIES, SEEDS)
def test_every_node_ends_with_a_heaviest_label(drawn, ties, seed):
    for weights in variants(drawn):
        result = sf.lpa(weights, ties=ties, seed=seed)
        assert result.converged
        assert not result.oscillating
        assert not reference.unsettled(weights, result.labels).any()
        assert set(result.labels) == set(range(result.n_communities))


@given(adjacencies(directed=True), st.integers(1, 6), SEEDS)
def test_converged_means_that_each_node_agrees_with_those_it_points_to(drawn, max_iter, seed):
    for weights in variants(drawn):
        result = quietly(weights, max_iter=max_iter, seed=seed)
        assert result.converged == (not reference.unsettled(weights, result.labels).any())


@given(labelled_graphs(), SEEDS)
def test_fixed_nodes_stay_and_the_others_settle(case, seed):
    weights, y = case
    labels = sf.lpa(weights, fixed=y, seed=seed).labels
    assert_array_equal(labels[y >= 0], y[y >= 0])
    assert not reference.unsettled(weights, labels)[y < 0].any()
    components = sf.Graph(weights).components()
    assert not np.isin(labels[~np.isin(components, components[y >= 0])], y).any()


@given(st.booleans().flatmap(adjacencies), st.integers(1, 9))
def test_the_synchronous_schedule_matches_the_reference(drawn, rounds):
    start = 10 * np.arange(len(drawn))[::-1]
    for weights in variants(drawn):
        result = quietly(weights, **GRAPHALYTICS, initial=start, max_iter=rounds)
        assert_array_equal(result.labels, reference.synchronous(weights, start, rounds))


@given(adjacencies(), TIES, SEEDS)
def test_the_synchronous_schedule_settles_or_oscillates(drawn, ties, seed):
    for weights in variants(drawn):
        result = quietly(weights, "synchronous", ties, seed=seed)
        assert result.converged != result.oscillating
        assert result.oscillating or not reference.unsettled(weights, result.labels).any()


def test_rows_of_every_length_are_counted_right():
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((400, 400)) < np.linspace(0, 1, 400) ** 2).astype(float)
    weights, start = np.maximum(weights, weights.T), rng.integers(40, size=400)
    result = quietly(weights, **GRAPHALYTICS, initial=start, max_iter=1)
    assert_array_equal(result.labels, reference.synchronous(weights, start, 1))


@pytest.mark.parametrize(
    ("source", "answer", "directed", "rounds"),
    [
        ("cdlp/dir-input", "cdlp/dir-output", True, 5),
        ("cdlp/undir-input", "cdlp/undir-output", False, 5),
        ("example/example-directed-input", "example/example-directed-CDLP", True, 2),
        ("example/example-undirected-input", "example/example-undirected-CDLP", False, 2),
    ],
)
def test_graphalytics_cases(data_dir, source, answer, directed, rounds):
    folder, kind = data_dir / "graphalytics", nx.DiGraph if directed else nx.Graph
    edges = nx.read_adjlist(folder / source, nodetype=int, create_using=kind).edges
    graph = sf.Graph.from_edges(*zip(*edges, strict=True), directed=directed)
    nodes, expected = np.loadtxt(folder / answer, int).T
    assert_array_equal(graph.nodes, nodes)
    named = quietly(graph, **GRAPHALYTICS, max_iter=rounds, initial=nodes).labels
    assert_array_equal(named, expected)
    plain = quietly(graph, **GRAPHALYTICS, max_iter=rounds).labels
    assert_array_equal(plain[:, None] == plain, expected[:, None] == expected)


@pytest.mark.parametrize("ties", ["random", "smallest"])
@pytest.mark.parametrize("sides", [(1, 1), (2, 3)])
def test_bipartite_graphs_oscillate_only_when_synchronous(sides, ties):
    weights = nx.to_numpy_array(nx.complete_bipartite_graph(*sides))
    for seed in range(10):
        assert not reference.unsettled(weights, sf.lpa(weights, ties=ties, seed=seed).labels).any()
        with pytest.warns(sf.ConvergenceWarning, match="oscillat"):
            result = sf.lpa(weights, "synchronous", ties, seed=seed)
        assert (result.oscillating, result.converged) == (True, False)


def test_stopping_early_is_reported():
    with pytest.warns(sf.ConvergenceWarning, match="raise max_iter"):
        result = sf.lpa(nx.grid_2d_graph(20, 20), max_iter=1)
    assert (result.converged, result.oscillating, result.n_iter) == (False, False, 1)


@pytest.mark.parametrize("factor", [5e-324, 1e-200, 0.1, 1e200, 1.7e308])
def test_the_unit_of_the_weights_changes_no_label(factor):
    for weights in (TRIANGLES, nx.to_numpy_array(nx.karate_club_graph(), weight=None)):
        for seed in range(5):
            expected = sf.lpa(weights, seed=seed).labels
            assert_array_equal(sf.lpa(weights * factor, seed=seed).labels, expected)


def test_ties_are_fair_and_allow_for_rounding():
    stars = np.arange(3000)
    leaves = np.tile([3000, 3001, 3002, 3003], 3000)
    weights = np.tile([0.1, 0.2, 0.3, 0.3], 3000)
    graph = sf.Graph.from_edges(np.repeat(stars, 4), leaves, weights)
    labels = sf.lpa(graph, fixed={3000: 0, 3001: 0, 3002: 1, 3003: 2}).labels
    assert (abs(np.bincount(labels[stars]) - 1000) < 100).all()


@pytest.mark.parametrize("schedule", ["asynchronous", "synchronous"])
def test_the_ids_of_fixed_nodes_are_kept(schedule):
    for fixed in ({0: 5, 5: 2}, [5, -1, -1, -1, -1, 2], [5, None, None, None, None, 2]):
        assert quietly(TRIANGLES, schedule, fixed=fixed).labels[[0, 5]].tolist() == [5, 2]


def test_a_settled_start_is_left_alone():
    result = sf.lpa(nx.cycle_graph(6), initial=list("bbaacc"))
    assert (result.labels.tolist(), result.n_iter) == (list("bbaacc"), 0)


def test_a_starting_label_may_be_given_up():
    result = sf.lpa(TRIANGLES, initial=[7, 7, 7, 3, 3, 9], fixed={3: 3, 4: 3})
    assert result.labels.tolist() == [7, 7, 7, 3, 3, 3]
    assert result.n_communities == 2
    assert result.modularity == pytest.approx(5 / 14)


@pytest.mark.parametrize("schedule", ["asynchronous", "synchronous"])
@pytest.mark.parametrize("weights", [np.zeros((0, 0)), np.zeros((3, 3))])
def test_nodes_without_edges_are_communities_of_their_own(weights, schedule):
    result = sf.lpa(weights, schedule)
    assert result.labels.tolist() == list(range(len(weights)))
    assert (result.converged, result.modularity) == (True, 0)


def large_graphs():
    n, rng = 20_000, np.random.default_rng(0)
    nodes = np.arange(n)
    sources = rng.integers(n, size=4 * n)
    near = sources // 50 * 50 + rng.integers(50, size=4 * n)
    return {
        "path": sf.Graph.from_edges(nodes[1:], nodes[:-1]),
        "star": sf.Graph.from_edges(nodes, 0 * nodes),
        "pairs": sf.Graph.from_edges(nodes, nodes + n),
        "bipartite": sf.Graph.from_edges(nodes % 100, 100 + nodes // 100),
        "blocks": sf.Graph.from_edges(sources, near, rng.random(4 * n)),
        "grid": sf.Graph.from_edges(np.tile(nodes, 2), np.r_[nodes + 1, nodes + 100]),
    }


@pytest.mark.parametrize("ties", ["random", "smallest"])
def test_shared_batches_settle_soon_and_alike_on_any_threads(ties):
    for name, graph in large_graphs().items():
        one, *others = (sf.lpa(graph, ties=ties, n_jobs=n_jobs) for n_jobs in (1, 2, 8))
        assert all_hold_a_heaviest_label(graph, one.labels), name
        assert one.n_iter < 100, name
        for other in others:
            assert_array_equal(other.labels, one.labels, name)


def test_planted_communities_are_found():
    labels = sf.lpa(nx.planted_partition_graph(10, 30, 0.6, 0.005, seed=0)).labels
    assert_array_equal(labels, np.arange(300) // 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "sync"}, "schedule is 'sync'"),
        ({"ties": "first"}, "ties is 'first'"),
        ({"max_iter": 0}, "max_iter is 0"),
        ({"initial": [0, 1]}, "initial"),
        ({"fixed": {9: 1}}, "fixed.*9"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.lpa(TRIANGLES, **options)

"""Louvain and Leiden against the reference, other libraries and known optima."""

import random
from itertools import pairwise

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from reference import community as reference
from strategies import adjacencies

TRIANGLES = [0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]
KARATE = sf.Graph(nx.karate_club_graph(), weight=None)
both = pytest.mark.parametrize("method", [sf.louvain, sf.leiden])


def planted(n=20_000, size=100, weighted=False, directed=False):
    """Large enough for the parallel path. Three of four edges stay inside a group."""
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(n), 8)
    inside = source // size * size + rng.integers(size, size=len(source))
    target = np.where(rng.random(len(source)) < 0.75, inside, rng.integers(n, size=len(source)))
    weight = rng.uniform(1, 2, len(source)) if weighted else None
    return sf.Graph.from_edges(source, target, weight, directed), np.arange(n) // size


def all_connected(graph, labels):
    edges = graph.to_scipy().tocoo()
    inside = labels[edges.row] == labels[edges.col]
    kept = sparse.coo_array(
        (edges.data[inside], (edges.row[inside], edges.col[inside])), edges.shape
    )
    return connected_components(kept, directed=False)[0] == len(np.unique(labels))


@both
@given(st.data(), st.booleans(), st.sampled_from([0, 0.5, 1, 3]), st.integers(0, 99))
def test_results_are_nested_local_optima(method, data, directed, resolution, seed):
    weights = data.draw(adjacencies(directed))
    move = data.draw(st.sampled_from(["best", "random"]))
    graph = sf.Graph(weights, directed)
    found = method(graph, resolution, move=move, seed=seed)
    levels = [np.arange(len(weights)), *found.levels]
    scores = [reference.modularity(weights, level, directed, resolution) for level in levels]
    assert found.modularity == pytest.approx(scores[-1], abs=1e-12)
    assert reference.best_merge_gain(weights, found.labels, directed, resolution) < 1e-6
    assert_array_equal(found.labels, levels[-1])
    assert found.n_communities == len(found.communities) == len(set(found.labels))
    for fine, coarse in pairwise(levels):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))
    if method is sf.leiden:
        assert all_connected(graph, found.labels)
    else:
        assert (np.diff(scores) > -1e-6).all()


@both
@given(adjacencies(), st.data())
def test_a_start_is_never_made_worse(method, weights, data):
    start = np.array(data.draw(st.lists(st.integers(0, 3), min_size=12, max_size=12)))
    start = start[: len(weights)]
    assert method(weights, initial=start).modularity > reference.modularity(weights, start) - 1e-6


@pytest.mark.parametrize("options", [{}, {"ensemble": 4}, None])
@given(
    adjacencies(),
    st.integers(3, 6),
    st.dictionaries(st.integers(0, 11), st.sampled_from([2, 5]), max_size=3),
)
def test_fixed_nodes_keep_their_ids_and_sizes_are_bounded(options, weights, max_size, fixed):
    fixed = {node: label for node, label in fixed.items() if node < len(weights)}
    method = sf.louvain if options is None else sf.leiden
    found = method(weights, fixed=fixed, max_size=max_size, **options or {})
    assert {node: found.labels[node] for node in fixed} == fixed
    assert np.bincount(found.labels).max() <= max_size
    assert found.modularity == pytest.approx(reference.modularity(weights, found.labels))


@both
@pytest.mark.parametrize(("weighted", "directed"), [(False, False), (True, False), (True, True)])
def test_large_graphs_give_one_result_at_any_thread_count(method, weighted, directed):
    graph, truth = planted(weighted=weighted, directed=directed)
    one, *others = (method(graph, 5, seed=3, n_jobs=n_jobs) for n_jobs in (1, 2, 8))
    for other in others:
        assert_array_equal(other.labels, one.labels)
        assert other.modularity == one.modularity
    assert one.modularity == pytest.approx(sf.metrics.modularity(graph, one.labels, 5))
    assert adjusted_rand_score(truth, one.labels) > 0.97


@both
def test_a_size_limit_holds_on_the_parallel_path(method):
    assert np.bincount(method(planted()[0], max_size=30).labels).max() <= 30


@pytest.mark.parametrize("size", [5, 100])
@pytest.mark.parametrize("n_passes", [2, 3])
def test_a_draft_ends_in_nested_connected_levels_and_keeps_fixed_nodes(size, n_passes):
    graph, _ = planted(size=size)
    levels = sf.leiden(graph, n_passes=n_passes).levels
    for fine, coarse in pairwise(levels):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))
    for level in levels:
        assert all_connected(graph, level)
        assert (np.diff(np.unique(level, return_index=True)[1]) > 0).all()
    fixed = {0: 7, 1: 8, 10_000: 7}
    labels = sf.leiden(graph, n_passes=n_passes, fixed=fixed).labels
    assert {node: labels[node] for node in fixed} == fixed


def test_leiden_is_as_good_as_igraphs(data_dir):
    graph = sf.read_graph(data_dir / "graphs" / "ca-CondMat.txt.gz")
    theirs = igraph.Graph(graph.n_nodes, np.transpose(sparse.triu(graph.to_scipy()).nonzero()))
    random.seed(0)
    found = sf.leiden(graph)
    assert found.modularity == pytest.approx(theirs.modularity(found.labels))
    assert found.modularity > theirs.community_leiden("modularity").modularity - 0.003
    assert all_connected(graph, found.labels)


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("karate/karate.edges", 0.419790),
        ("dolphins.gml", 0.528519),
        ("polbooks.gml", 0.527237),
        ("football.gml", 0.604570),
    ],
)
def test_an_ensemble_reaches_the_proven_optimum(data_dir, name, optimum):
    found = sf.leiden(sf.read_graph(data_dir / "graphs" / name), ensemble=32)
    assert found.modularity == pytest.approx(optimum, abs=1e-6)


def test_stability_singles_out_a_node_between_two_cliques():
    graph = nx.barbell_graph(6, 1)
    found = sf.leiden(graph, ensemble=32)
    between = list(graph).index(6)
    assert found.stability[between] < 0.8 < np.delete(found.stability, between).min()
    assert list(found.to_frame().columns) == ["node", "community", "stability"]


@both
@pytest.mark.parametrize("wanted", [1, 2, 3, 7, 34])
def test_the_resolution_is_searched_for_a_number_of_communities(method, wanted):
    found = method(KARATE, n_communities=wanted)
    assert found.n_communities == wanted
    expected = sf.metrics.modularity(KARATE, found.labels, found.resolution)
    assert found.modularity == pytest.approx(expected)


def test_an_impossible_number_of_communities_gets_the_nearest():
    with pytest.warns(sf.SuffuseWarning, match="the nearest is 3"):
        sf.leiden(np.zeros((3, 3)), n_communities=2)


@both
def test_it_terminates_where_other_libraries_loop(method):
    graph = sf.Graph.from_edges([0, 0, 0, 0, 0, 1, 2, 2, 3, 4], [1, 2, 3, 4, 5, 2, 3, 5, 4, 6])
    assert max(method(graph, seed=seed).modularity for seed in range(30)) == pytest.approx(0.155)


@both
def test_the_order_of_the_edges_does_not_matter(method):
    ring = np.array([range(6), [1, 2, 3, 4, 5, 0]])
    first, second = (sf.Graph.from_edges(*edges) for edges in (ring, ring[::-1, ::-1]))
    assert_array_equal(method(first).labels, method(second).labels)


@both
@pytest.mark.parametrize("weight", [5e-324, 1e-200, 0.1, 1e200, 1e308])
def test_two_triangles_at_any_scale_beside_a_lone_node(method, weight):
    found = method(sf.Graph.from_edges(*TRIANGLES, [weight] * 7, nodes=range(7)))
    assert found.labels.tolist() == [0, 0, 0, 1, 1, 1, 2]
    assert found.modularity == pytest.approx(5 / 14)


@both
def test_a_self_loop_counts_twice(method):
    graph = sf.Graph.from_edges([0, *TRIANGLES[0]], [0, *TRIANGLES[1]])
    assert method(graph).modularity == pytest.approx(47 / 128)


@pytest.mark.parametrize("n", [50, 3000, 100_000])
def test_leidens_communities_in_a_tree_are_connected(n):
    children = np.arange(1, n)
    tree = sf.Graph.from_edges(children, np.random.default_rng(n).integers(children))
    assert all_connected(tree, sf.leiden(tree, n_jobs=4).labels)


@both
@pytest.mark.parametrize("n", [0, 2, 3])
def test_a_graph_without_edges_has_single_nodes(method, n):
    found = method(np.zeros((n, n)))
    assert (found.labels.tolist(), found.modularity) == (list(range(n)), 0)


@both
def test_bad_options_are_named(method):
    for options, message in [
        ({"resolution": -1}, "resolution is -1"),
        ({"n_communities": 35}, "n_communities is 35"),
        ({"initial": [0] * 34, "max_size": 9}, "starts with 34 nodes, but max_size is 9"),
        ({"fixed": {99: 0}}, "99"),
        ({"initial": [0]}, "initial has 1 entries"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(KARATE, **options)


def planted_with_lone_nodes(degree):
    """Forty groups of 100, with a fifth of the edges between them, and 200 nodes without edges."""
    rng = np.random.default_rng(0)
    source = rng.integers(4000, size=2000 * degree)
    inside = source // 100 * 100 + rng.integers(100, size=len(source))
    target = np.where(rng.random(len(source)) < 0.2, rng.permutation(source), inside)
    names = rng.permutation(4200)
    groups = np.empty(4200, int)
    groups[names] = np.concatenate([np.arange(4000) // 100, 40 + np.arange(200)])
    return sf.Graph.from_edges(names[source], names[target], nodes=np.arange(4200)), groups


@pytest.mark.parametrize("degree", [50, 120])
@pytest.mark.parametrize("move", ["best", "random"])
@pytest.mark.parametrize("method", [sf.louvain, sf.leiden])
def test_a_large_graph_gives_its_planted_groups_and_leaves_lone_nodes_alone(method, move, degree):
    graph, groups = planted_with_lone_nodes(degree)
    labels = method(graph, move=move).labels
    assert len(set(zip(labels, groups, strict=True))) == len(set(labels)) == 240


@pytest.mark.parametrize("theta", [0, 5, 50])
def test_refinement_draws_a_part_by_the_softmax_of_the_gains(theta):
    # The heavy edges of the ring become the parts if both nodes that choose take theirs.
    ring = sf.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 0], [10, 5, 10, 5])
    options = {"objective": "cpm", "n_passes": 1, "theta": theta, "initial": [0] * 4}
    parts = [sf.leiden(ring, 1e-4, seed=seed, **options).levels[0].tolist() for seed in range(600)]
    expected = (1 + np.exp(-5 / theta)) ** -2 if theta else 1
    assert parts.count([0, 0, 1, 1]) / 600 == pytest.approx(expected, abs=0.06)

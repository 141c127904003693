"""Modularity, conductance, overlapping NMI and the omega index."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from reference import metrics as reference
from strategies import adjacencies
from suffuse.metrics import conductance, modularity, omega_index, overlapping_nmi

SOURCE, TARGET = list("aabcdde"), list("bccdeff")
TRIANGLES = sf.Graph.from_edges(SOURCE, TARGET)
SPLIT = [0, 0, 0, 1, 1, 1]
N = 30
covers = st.lists(
    st.sets(st.integers(0, N - 1), min_size=1, max_size=N - 1), min_size=1, max_size=5
)


def groups(labels):
    return [set(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]


@pytest.mark.parametrize(
    "labels",
    [
        SPLIT,
        np.array(SPLIT) * 10**12 - 1,
        np.array(SPLIT, bool),
        list("xxxyyy"),
        ["x", "x", "x", 1.5, 1.5, 1.5],
        [(0, 1)] * 3 + [(1, 0)] * 3,
        dict(zip("fadbec", [1, 0, 1, 0, 1, 0], strict=True)),
        [set("def"), set(), set("abc")],
        [tuple("abc"), tuple("def")],
        SimpleNamespace(nodes=np.array(list("adbecf"), object), labels=np.array([0, 1] * 3)),
        SimpleNamespace(nodes=TRIANGLES.nodes, communities=[np.arange(3), np.arange(3, 6)]),
    ],
)
def test_every_form_of_a_partition_is_read(labels):
    assert modularity(TRIANGLES, labels) == pytest.approx(5 / 14)


@pytest.mark.parametrize("weight", [5e-324, 1e-200, 0.1, 1e200, 1e308])
def test_a_self_loop_counts_at_any_scale(weight):
    graph = sf.Graph.from_edges([*SOURCE, "a"], [*TARGET, "a"], [weight] * 8)
    assert modularity(graph, SPLIT) == pytest.approx(47 / 128)
    assert conductance(graph, [{"a"}, set("abc")]) == pytest.approx([2 / 3, 1 / 7])


@pytest.mark.parametrize("n", [0, 3])
def test_a_graph_without_edges_scores_zero(n):
    assert modularity(np.zeros((n, n)), range(n)) == 0
    assert conductance(np.zeros((n, n)), range(n)).tolist() == [0] * n


@pytest.mark.parametrize("directed", [False, True])
@given(data=st.data(), resolution=st.floats(0, 3))
def test_modularity_agrees_with_networkx(directed, data, resolution):
    graph = sf.Graph(data.draw(adjacencies(directed).filter(np.any)), directed)
    labels = np.array([data.draw(st.integers(0, 3)) for _ in graph.nodes])
    expected = nx.community.modularity(graph.to_networkx(), groups(labels), resolution=resolution)
    assert modularity(graph, labels, resolution) == pytest.approx(expected, abs=1e-12)


def test_conductance_agrees_with_networkx():
    graph = nx.karate_club_graph()
    sets = [set(range(5)), set(range(3, 30)), {33}]
    expected = [nx.conductance(graph, nodes, weight="weight") for nodes in sets]
    assert conductance(graph, sets) == pytest.approx(expected)
    assert conductance(graph, [set(graph), set()]).tolist() == [0, 0]


def test_conductance_follows_the_sorted_labels_and_ignores_directions():
    graph = sf.Graph.from_edges(SOURCE, TARGET, directed=True)
    assert conductance(graph, list("zzzyyx")) == pytest.approx([1, 3 / 5, 1 / 7])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "2 labels for 6 nodes"),
        ([0, 0, np.nan, 1, 1, 1], "nan at node 'c'"),
        (["x", None, "x", "y", "y", "y"], "None at node 'b'"),
        ([set("abc"), set("de")], "'f' in no community"),
        ([set("abcd"), set("def")], "'d' in several"),
        ({"z": 0}, "'z', which is not a node"),
        (3, "not 3"),
    ],
)
def test_labels_that_are_not_a_partition_are_refused(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        modularity(TRIANGLES, labels)


@pytest.mark.parametrize("form", ["mcdaid", "lfk"])
@given(first=covers, second=covers)
def test_overlapping_nmi_matches_the_reference(form, first, second):
    expected = reference.overlapping_nmi(first, second, N, form)
    assert overlapping_nmi(first, second, form=form, n_nodes=N) == pytest.approx(
        expected, abs=1e-12
    )


def test_a_large_community_can_match_one_that_it_does_not_touch():
    first, second = [set(range(60))], [{99}]
    expected = reference.overlapping_nmi(first, second, 100, "mcdaid")
    assert expected > 0
    assert overlapping_nmi(first, second, n_nodes=100) == pytest.approx(expected)
    assert overlapping_nmi(second, first, n_nodes=100) == pytest.approx(expected)


@given(first=covers, second=covers)
def test_omega_matches_the_reference(first, second):
    expected = reference.omega_index(first, second, N)
    assert omega_index(first, second, n_nodes=N) == pytest.approx(expected, abs=1e-12)


def test_omega_of_large_partitions_is_the_adjusted_rand_index():
    rng = np.random.default_rng(0)
    first = rng.integers(100, size=100_000)
    second = np.where(rng.random(len(first)) < 0.5, first, rng.integers(300, size=len(first)))
    assert omega_index(first, second) == pytest.approx(adjusted_rand_score(first, second))


@pytest.mark.parametrize("cover", [[], [{0}], [{0, 1, 2}], [set("abc"), set("ab"), {"c"}]])
def test_a_cover_agrees_with_itself(cover):
    assert omega_index(cover, cover[::-1]) == 1
    for form in ("mcdaid", "lfk"):
        assert overlapping_nmi(cover, cover[::-1], form=form) == pytest.approx(1)
        assert overlapping_nmi([], [{0}, {1}], form=form) == 0


def test_labels_follow_the_nodes_of_a_result():
    result = SimpleNamespace(nodes=TRIANGLES.nodes, communities=[np.arange(3), np.arange(3, 6)])
    assert omega_index(SPLIT, result) == omega_index(result, [set("abc"), set("def")]) == 1


def test_covers_that_cannot_be_compared_are_refused():
    with pytest.raises(ValueError, match="second has 2 labels, but first has 6"):
        omega_index(SPLIT, [0, 1])
    with pytest.raises(ValueError, match="n_nodes is 2; it must be at least 6"):
        overlapping_nmi(SPLIT, SPLIT, n_nodes=2)

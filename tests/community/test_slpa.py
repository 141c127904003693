"""Overlapping communities by SLPA."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import suffuse as sf
from reference import lpa as reference
from strategies import adjacencies

RULES = [(s, h) for s in ("frequency", "latest") for h in ("popular", "proportional")]
each_rule = pytest.mark.parametrize(("speaker", "listener"), RULES)


def sets_of(result):
    return [frozenset(nodes.tolist()) for nodes in result.communities]


def counts_of(result):
    return result._memories.to_scipy()


@pytest.fixture(scope="module")
def planted(data_dir):
    """An LFR graph in which a tenth of the nodes are in two communities, and those."""
    folder = data_dir / "graphs" / "lfr-overlap" / "n1000"
    truth = {}
    for line in (folder / "community.dat").read_text().splitlines():
        node, *communities = map(int, line.split())
        for community in communities:
            truth.setdefault(community, set()).add(node)
    return sf.Graph.from_edges(*np.loadtxt(folder / "network.dat", int).T), list(truth.values())


@each_rule
def test_memories_are_distributed_as_in_the_reference(speaker, listener):
    weights = np.array([[5, 1, 1, 0], [1, 0, 3, 0], [1, 3, 0, 2], [0, 0, 2, 0]], float)
    graph, rng = sf.Graph(weights), np.random.default_rng(0)
    ours = [sf.slpa(graph, 3, 0, speaker, listener, seed=seed, n_jobs=1) for seed in range(300)]
    ours = np.array([counts_of(result).toarray() for result in ours])
    theirs = np.array([reference.memories(weights, 3, speaker, listener, rng) for _ in ours])
    error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / len(ours))
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * error + 0.01).all()


@pytest.mark.parametrize(
    ("listener", "weights", "shares"),
    [
        ("popular", [9, 1, 3], [0, 1]),
        ("popular", [1, 1, 1], [0.5, 0.5]),
        ("proportional", [9, 1, 3], [0.25, 0.75]),
        ("proportional", [1, 1, 1], [0.5, 0.5]),
        ("proportional", [1, 0.5e308, 1.5e308], [0.25, 0.75]),
    ],
)
def test_a_node_listens_to_its_out_neighbours_but_not_itself(listener, weights, shares):
    graph = sf.Graph.from_edges([0, 0, 0], [0, 1, 2], weights, directed=True)
    counts = counts_of(sf.slpa(graph, 4000, listener=listener)).toarray()
    assert counts[0, 0] == 1
    assert_allclose(counts[0, 1:] / 4000, shares, atol=0.03)
    assert_array_equal(counts[1:], [[0, 4001, 0], [0, 0, 4001]])


@given(
    st.booleans().flatmap(adjacencies),
    st.integers(1, 12),
    st.sampled_from([0, 0.1, 0.25, 0.5, 1]),
    st.sampled_from(RULES),
)
def test_communities_are_connected_parts_and_none_is_nested(weights, rounds, threshold, rules):
    result = sf.slpa(weights, rounds, threshold, *rules)
    counts = counts_of(result).toarray()
    assert (counts.sum(axis=1) == rounds + 1).all()
    assert set(sets_of(result)) == reference.cover(weights, counts, threshold)
    assert len(set(sets_of(result))) == result.n_communities
    strengths = result.memberships.toarray()
    for nodes, column in zip(result.communities, strengths.T, strict=True):
        assert (counts[nodes].T / (rounds + 1) == column[nodes]).all(axis=1).any()
    per_node = np.count_nonzero(strengths, axis=1)
    assert (per_node == 1).all() if threshold >= 0.5 else (per_node >= 1).all()


def test_planted_overlaps_are_found(planted):
    graph, truth = planted
    assert sf.metrics.overlapping_nmi(sf.slpa(graph), truth) > 0.9


def test_another_threshold_gives_what_a_new_run_would(planted):
    first = pickle.loads(pickle.dumps(sf.slpa(planted[0], 20, 0.4)))
    later, fresh = first.with_threshold(0.05), sf.slpa(planted[0], 20, 0.05)
    assert later.memberships.nnz > first.memberships.nnz
    assert_array_equal(later.memberships.toarray(), fresh.memberships.toarray())
    assert (first.threshold, later.threshold, later.n_iter) == (0.4, 0.05, 20)


@each_rule
def test_threads_change_nothing_when_they_share_batches(speaker, listener):
    graph = sf.Graph.from_edges(*np.random.default_rng(0).integers(5000, size=(2, 25_000)))
    one, *others = (sf.slpa(graph, 5, 0.2, speaker, listener, n_jobs=n) for n in (1, 2, 8))
    for other in others:
        assert (counts_of(other) != counts_of(one)).nnz == 0
        assert (other.memberships != one.memberships).nnz == 0


def test_the_frame_has_a_row_for_each_membership():
    graph = sf.Graph.from_edges(["a", "a"], ["b", "c"], directed=True, nodes=list("abcd"))
    result = sf.slpa(graph, 1000)
    frame = result.to_frame()
    assert list(frame) == ["node", "community", "strength"]
    assert frame.node.tolist() == ["a", "a", "b", "c", "d"]
    assert frame.community.tolist() == [0, 1, 0, 1, 2]
    assert_allclose(frame.strength, [0.5, 0.5, 1, 1, 1], atol=0.06)
    assert repr(result) == "Cover(n_nodes=4, n_communities=3, n_overlapping=1)"
    with pytest.raises(ValueError, match="read-only"):
        result.memberships.data[0] = 0


@pytest.mark.parametrize("n", [0, 3])
def test_nodes_without_edges_are_communities_of_their_own(n):
    result = sf.slpa(np.zeros((n, n)))
    assert sets_of(result) == [{node} for node in range(n)]
    assert len(result.to_frame()) == n


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iterations": 0}, "iterations is 0"),
        ({"iterations": 2**31 - 1}, "GiB.*lower iterations"),
        ({"threshold": 1.5}, "threshold is 1.5"),
        ({"speaker": "loud"}, "speaker is 'loud'"),
        ({"listener": "deaf"}, "listener is 'deaf'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sf.slpa(np.eye(1000), **options)

"""Which rows `suggest` picks."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_digits

import suffuse as sf
from sample_rows import blobs, first_labels
from suffuse.labelling import graph_of


def cliques(*sizes):
    graph = sf.Graph(sparse.block_diag([1 - np.eye(size) for size in sizes]))
    return graph, np.repeat(np.arange(len(sizes)), sizes)


def test_suggested_digits_beat_random_ones():
    X, truth = load_digits(return_X_y=True)
    index = sf.NeighborIndex(X, merge=True)

    def accuracy(rows):
        return (sf.label(index, {row: truth[row] for row in rows}).labels == truth).mean()

    drawn = [accuracy(np.random.default_rng(seed).permutation(len(X))[:30]) for seed in range(5)]
    assert accuracy(sf.suggest(index, None, 30)) > np.mean(drawn) + 0.05


@pytest.mark.parametrize("seed", range(3))
def test_each_community_gets_one_before_any_gets_two(seed):
    graph = nx.ring_of_cliques(12, 15)
    assert sorted(sf.suggest(graph, None, 12, seed=seed) // 15) == list(range(12))
    # Up to two labels for each class, all suggestions explore.
    known = {15 * clique + 5: clique % 4 for clique in range(8)}
    assert sorted(sf.suggest(graph, known, 4, seed=seed) // 15) == [8, 9, 10, 11]


def test_unreached_components_come_first_by_size():
    graph, component = cliques(1, 30, 200, 50, 1, 40)
    rows = sf.suggest(graph, {31: "a", 32: "b"}, 20)
    assert component[rows[:3]].tolist() == [3, 5, 1]


def test_a_hub_comes_before_its_leaves_and_lone_nodes():
    graph = nx.disjoint_union(nx.empty_graph(50), nx.star_graph(30))
    assert sf.suggest(graph, None, 1).tolist() == [50]


@pytest.mark.parametrize("form", ["dense", "sparse", "earlier graph"])
def test_no_labelled_row_and_no_copy_is_suggested(form):
    X = np.tile(np.random.default_rng(0).normal(size=(30, 3)), (3, 1))
    y = np.full(90, -1)
    y[[33, 64]] = 0, 1
    data = {"dense": X, "sparse": sparse.csr_array(X), "earlier graph": sf.label(X, y).graph}[form]
    with pytest.warns(sf.SuffuseWarning, match="50 were asked for, but only 28"):
        rows = sf.suggest(data, y, 50)
    assert rows.dtype.kind == "i"
    assert sorted(rows % 30) == sorted(set(range(30)) - {3, 4})


def test_cosine_groups_rows_by_direction():
    rng = np.random.default_rng(0)
    direction = np.arange(120) % 4
    X = (np.eye(4)[direction] + rng.random((120, 4)) / 50) * 10 ** rng.uniform(-6, 6, (120, 1))
    assert sorted(direction[sf.suggest(X, None, 4, metric="cosine")]) == [0, 1, 2, 3]


def test_rows_between_two_classes_come_before_those_within_one():
    # Two equal paths with a label at each end. Only the second one's labels disagree.
    graph = nx.disjoint_union(nx.path_graph(40), nx.path_graph(40))
    assert sf.suggest(graph, {0: "a", 39: "a", 40: "a", 79: "b"}, 1)[0] in range(45, 75)


@pytest.mark.parametrize("y", [{}, [None] * 40, np.full(40, -1), [""] * 40, np.zeros((40, 3))])
def test_empty_labels_count_as_none(y):
    X = np.random.default_rng(0).normal(size=(40, 2))
    assert sf.suggest(X, y, 5).tolist() == sf.suggest(X, None, 5).tolist()


def test_the_smallest_cases():
    graph, _ = cliques(1, 1, 1)
    assert sorted(sf.suggest(graph, None, 3)) == [0, 1, 2]
    assert sorted(sf.suggest(graph, [None, "a", None], 2)) == [0, 2]
    assert sf.suggest(graph, None, 0).shape == (0,)
    assert sf.suggest([[1.0]], None, 1).tolist() == [0]
    with pytest.warns(sf.SuffuseWarning, match="only 0"):
        assert sf.suggest(graph, ["a", "b", "a"], 1).shape == (0,)


@pytest.mark.parametrize(("y", "n", "cause"), [(None, -1, "n"), (None, 2.5, "n"), ([0], 1, "y")])
def test_bad_input_is_named(y, n, cause):
    with pytest.raises((ValueError, TypeError), match=f"^{cause} "):
        sf.suggest([[0.0], [1.0], [2.0]], y, n)


def test_with_enough_labels_most_suggestions_lie_where_the_classes_meet():
    X, truth = blobs(1000, 2, distance=4)
    rows = sf.suggest(X, first_labels(truth, 60), 20)
    lead = np.abs(X[:, 0] - X[:, 1])
    assert len(set(rows)) == 20
    assert (lead[rows] < np.quantile(lead, 0.1)).mean() > 0.6


@pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")
def test_a_blob_without_labels_is_asked_for_first_and_without_a_warning():
    X, truth = blobs(450, 3)
    assert truth[sf.suggest(X, np.where(truth < 2, first_labels(truth, 90), -1), 5)[0]] == 2


def test_checks_are_drawn_evenly_from_the_unlabelled_rows():
    graph, y = sf.Graph(nx.star_graph(11)), {1: "a", 2: "b"}
    draws = [sf.suggest(graph, y, 3, purpose="check", seed=seed) for seed in range(300)]
    counts = np.bincount(np.ravel(draws))
    assert all(len(set(draw)) == 3 for draw in draws)
    assert counts[[1, 2]].tolist() == [0, 0]
    assert stats.chisquare(np.delete(counts, [1, 2])).pvalue > 0.01


@pytest.mark.parametrize("reused", [False, True])
def test_checks_include_copies_but_no_blank_row(reused):
    frame, y = pd.DataFrame({"x": [0, 0, 1, None, 1, 2]}), {0: "a"}
    with pytest.warns(sf.SuffuseWarning, match="only 4 rows"):
        rows = sf.suggest(graph_of(frame) if reused else frame, y, 5, purpose="check")
    assert sorted(rows) == [1, 2, 4, 5]


def test_an_unknown_purpose_is_named():
    with pytest.raises(ValueError, match="purpose is 'test'"):
        sf.suggest([[0.0], [1.0]], None, 1, purpose="test")


def test_the_labels_of_checks_do_not_steer_the_choice():
    X, truth = blobs(400, 3, distance=3)
    y, checks = np.where(np.arange(400) < 60, truth, -1), np.arange(30, 60)
    other = y.copy()
    other[checks] = (y[checks] + 1) % 3
    chosen = sf.suggest(X, y, 15, checks=checks)
    assert chosen.tolist() == sf.suggest(X, other, 15, checks=checks).tolist()
    assert (y[chosen] == -1).all()

"""The main job, from features or a graph to labels."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits

import suffuse as sf
from suffuse.affinity import NeighborIndex

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.fixture(scope="module")
def digits():
    """The images, five labels a class, and the truth."""
    X, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    y = np.full(len(X), -1)
    for digit in range(10):
        y[rng.choice(np.flatnonzero(truth == digit), 5, replace=False)] = digit
    return X, y, truth


def test_digits_are_labelled_alike_in_any_unit_or_shape(digits):
    X, y, truth = digits
    labels = sf.label(X, y).labels
    assert (labels == truth).mean() > 0.92
    assert_array_equal(sf.label(X * 1000, y).labels, labels)
    assert_array_equal(sf.label(X.reshape(-1, 8, 8), y).labels, labels)
    assert_array_equal(sf.label(NeighborIndex(X, None, merge=True), y).labels, labels)


def test_confidence_is_higher_where_the_label_is_right(digits):
    X, y, truth = digits
    result = sf.label(X, y)
    right = result.labels == truth
    assert result.confidence[right].mean() > result.confidence[~right].mean() + 0.2


def test_class_prior_is_met_with_many_classes(digits):
    X, y, truth = digits
    counts = np.bincount(truth)
    assert_allclose(np.bincount(sf.label(X, y, counts).labels), counts, atol=3)


def test_the_marker_does_not_collide_with_text():
    result = sf.label(column(0, 0.1, 1, 1.1), ["cat", -1, "dog", -1])
    assert result.labels.tolist() == ["cat", "cat", "dog", "dog"]


def test_a_label_on_the_outermost_row_reaches_all():
    assert sf.label(column(0, 1, 3, 7), {3: "a", 2: "b"}, k=2).reached.all()


def test_duplicates_do_not_cut_the_graph():
    X = np.random.default_rng(0).integers(3, size=(2000, 3))
    assert sf.label(X, {row: row % 2 for row in range(10)}).reached.all()


def test_identical_rows_share_their_labels_but_each_keeps_its_own():
    result = sf.label(column(0, 0, 0, 0, 5), ["a", "b", "b", None, "c"])
    assert result.labels.tolist() == ["a", "b", "b", "b", "c"]
    assert result.confidence[[0, 1, 2, 4]].tolist() == [1] * 4


@pytest.mark.parametrize("n", [1, 3])
def test_one_distinct_row(n):
    assert sf.label(np.ones((n + 1, 3)), {0: "a", 1: "b"}).labels.tolist() == list("abaa"[: n + 1])


def test_a_frame_names_its_rows():
    frame = pd.DataFrame({"x": [0, 0.1, 1, 1.1]}, index=list("pqrs"))
    result = sf.label(frame, {"p": 4, "s": 6})
    assert result.to_frame().set_index("node")["label"].to_dict() == {
        "p": 4,
        "q": 4,
        "r": 6,
        "s": 6,
    }


def test_a_directed_graph_is_read_both_ways():
    result = sf.label(nx.DiGraph([("a", "b"), ("b", "c"), ("d", "c")]), {"a": 0, "d": 1})
    assert result.labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_an_adjacency_matrix_gets_a_warning(container):
    with pytest.warns(sf.SuffuseWarning, match=r"Graph\("):
        sf.label(container(1 - np.eye(3)), [0, -1, 2])
    sf.label(container(np.tri(3)), [0, -1, 2])


def test_labels_are_checked_before_the_search(monkeypatch):
    monkeypatch.setattr(NeighborIndex, "__init__", lambda *_, **__: pytest.fail("searched"))
    with pytest.raises(ValueError, match="y has 2 entries"):
        sf.label(column(0, 1, 2), [0, 1])


def test_k_is_refused_for_a_graph():
    with pytest.raises(ValueError, match="k is 3"):
        sf.label(nx.path_graph(3), {0: "a"}, k=3)


def test_cora_from_its_edges_and_training_labels(data_dir):
    edges = pd.read_csv(data_dir / "graphs/planetoid/cora/edges.csv")
    nodes = pd.read_csv(data_dir / "graphs/planetoid/cora/nodes.csv")
    graph = sf.Graph.from_edges(*edges.to_numpy().T, nodes=nodes["id"])
    train = nodes["split"] == "train"
    result = sf.label(graph, nodes["label"].where(train))
    assert (result.labels == nodes["label"])[~train].mean() > 0.65

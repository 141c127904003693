"""How `label` chooses, what it says of itself, and what it does with class shares and features."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_digits, make_moons

import suffuse as sf
from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.labelling.data.backend import map_blocks

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")


def draw(truth, counts, seed=0):
    """Labels for so many rows of each class."""
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for code, count in enumerate(np.broadcast_to(counts, truth.max() + 1)):
        y[rng.choice(np.flatnonzero(truth == code), count, replace=False)] = code
    return y


def clouds(sizes, n_columns, distance):
    """Normal clouds whose centres are `distance` apart."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(0).normal(size=(len(truth), n_columns))
    X[np.arange(len(truth)), truth] += distance / 2**0.5
    return X, truth


def accuracy(result, truth, y):
    return (result.labels == truth)[y < 0].mean()


def spreading_matrix(weights, alpha):
    roots = np.sqrt(weights.sum(axis=1))
    return np.linalg.inv(np.eye(len(weights)) - alpha * weights / roots / roots[:, None])


@pytest.fixture(scope="module")
def digits():
    X, truth = load_digits(return_X_y=True)
    y = draw(truth, 10)
    return X, truth, y, sf.label(X, y)


@pytest.mark.parametrize(("n_problems", "n_classes"), [(1, 2), (3, 2), (5, 7)])
def test_sampled_spreading_is_the_closed_form(n_problems, n_classes):
    rng, n = np.random.default_rng(0), 60
    weights = rng.random((n, n)) * (rng.random((n, n)) < 0.03) + np.eye(n, k=1)
    weights += weights.T
    Y = rng.random((n, n_problems * n_classes)) * (rng.random((n, n_problems * n_classes)) < 0.2)
    nodes, columns = np.array(Y.nonzero(), np.int32)
    probes, alphas = np.arange(0, n, 3, dtype=np.int32), [0.5, 0.99]
    entries = (nodes, columns, Y[nodes, columns], (n_problems, n_classes))
    got = _core.propagate.sample(sf.Graph(weights).csr, *entries, probes, alphas, 1e-6, Runtime())
    expected = np.stack([spreading_matrix(weights, alpha)[probes] @ Y for alpha in alphas], axis=1)
    assert_allclose(got, expected.ravel(), rtol=1e-3, atol=1e-6)


def test_curved_classes_go_to_the_graph_and_clouds_to_the_features():
    X, truth = make_moons(5000, noise=0.06, random_state=0)
    result = sf.label(X, y := draw(truth, 5))
    assert "spreading" in next(iter(result.blend))
    assert accuracy(result, truth, y) > 0.99

    X, truth = clouds([700, 700], 200, 3)
    result = sf.label(X, y := draw(truth, 40))
    assert "spreading" not in next(iter(result.blend))
    assert accuracy(result, truth, y) > stats.norm.cdf(1.5) - 0.05  # the best possible
    assert result.method == " + ".join(result.blend)
    assert sum(result.blend.values()) == pytest.approx(1)


def test_the_expected_accuracy_and_the_confidence_hold():
    X, truth = clouds([1500] * 3, 10, 2.5)
    result = sf.label(X, y := draw(truth, 100))
    low, high = result.accuracy_interval
    assert low < accuracy(result, truth, y) < high
    on_a_test_set = stats.binomtest(round(300 * result.expected_accuracy), 300)
    least, most = on_a_test_set.proportion_ci(0.95, "wilson")
    assert least - 0.03 < low < least
    assert most < high < most + 0.05
    right, confidence = (result.labels == truth)[y < 0], result.confidence[y < 0]
    for part in np.array_split(confidence.argsort(), 4):
        assert right[part].mean() == pytest.approx(confidence[part].mean(), abs=0.07)


def test_one_label_per_class_promises_nothing(digits):
    _, truth, _, first = digits
    result = sf.label(first.graph, y := draw(truth, 1))
    assert result.expected_accuracy is None
    assert result.accuracy_interval is None
    assert accuracy(result, truth, y) > 0.75


def test_shuffled_labels_get_a_warning(digits):
    _, truth, _, first = digits
    with pytest.warns(sf.SuffuseWarning, match="no better than chance"):
        sf.label(first.graph, draw(np.random.default_rng(0).permutation(truth), 10))


def test_a_class_with_more_labels_does_not_flood():
    X, truth = clouds([1000] * 3, 10, 3)
    counts = np.bincount(sf.label(X, draw(truth, [200, 10, 10])).labels)
    assert_allclose(counts, 1000, rtol=0.25)


@pytest.mark.parametrize("counts", [(10, 10), (95, 5)])
def test_a_rare_class_is_neither_wiped_out_nor_blown_up(counts):
    X, truth = clouds([2850, 150], 10, 4)
    labels = sf.label(X, draw(truth, counts)).labels
    assert (labels[truth == 1] == 1).mean() > 0.7
    assert (labels == 1).sum() < 300


def test_a_component_keeps_its_only_class_however_rare():
    graph = sf.Graph.from_edges([*range(99), 100, 101], [*range(1, 100), 101, 102])
    result = sf.label(graph, {**dict.fromkeys(range(0, 100, 2), "common"), 100: "rare"})
    assert result.proba[102].tolist() == [0, 1]


def test_the_graph_of_a_result_gives_the_same_answer_without_a_search(digits, monkeypatch):
    X, truth, y, _ = digits
    X, truth, y = (np.concatenate([part[:50], part]) for part in (X, truth, y))
    graph, more = pickle.loads(pickle.dumps(sf.label(X, y))).graph, draw(truth, 12)
    expected = sf.label(X, more)
    # Weighted spreading has a search of its own, but only within a sample.
    monkeypatch.setattr(
        "suffuse.labelling.data.inputs.build_dataset", lambda *_: pytest.fail("again")
    )
    assert_array_equal(sf.label(graph, more).proba, expected.proba)
    assert accuracy(sf.label_spreading(graph, more), truth, more) > 0.9


@pytest.fixture(scope="module")
def network():
    """Edges and features that each tell a little; the last 20 nodes have no edge."""
    X, truth = clouds([400] * 3, 100, 3)
    rng = np.random.default_rng(1)
    source, target = rng.integers(1180, size=(2, 5000))
    kept = (truth[source] == truth[target]) | (rng.random(5000) < 0.2)
    graph = sf.Graph.from_edges(source[kept], target[kept], nodes=range(1200))
    return graph, X, truth, draw(truth, 20)


def test_features_and_edges_beat_either_alone(network):
    graph, X, truth, y = network
    both = sf.label(graph, y, features=X)
    alone = max(accuracy(sf.label(data, y), truth, y) for data in (graph, X))
    assert accuracy(both, truth, y) > alone + 0.03
    assert both.reached.all()


def test_a_node_without_edges_or_features_is_unreached(network):
    graph, X, _, y = network
    X, y = X.copy(), y.copy()
    X[-1], y[-1] = 0, -1
    for features in (X, sparse.csr_array(X)):
        result = sf.label(graph, y, features=features, metric="cosine")
        assert np.flatnonzero(~result.reached).tolist() == [1199]


def test_features_go_by_the_index_of_a_frame(network):
    graph, X, _, y = network
    shuffled = pd.DataFrame(X).sample(frac=1, random_state=0)
    expected = sf.label(graph, y, features=X).labels
    assert_array_equal(sf.label(graph, y, features=shuffled).labels, expected)
    with pytest.raises(ValueError, match="features has 5 rows"):
        sf.label(graph, y, features=X[:5])
    with pytest.raises(ValueError, match="data is no graph"):
        sf.label(X, y, features=X)


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_words_help_to_label_papers(data_dir, name):
    folder = data_dir / "graphs/planetoid" / name
    nodes, words = pd.read_csv(folder / "nodes.csv"), sparse.load_npz(folder / "features.npz")
    graph = sf.Graph.from_edges(*pd.read_csv(folder / "edges.csv").to_numpy().T, nodes=nodes["id"])
    y, truth = np.where(nodes["split"] == "train", nodes["label"], -1), nodes["label"].to_numpy()
    edges, both = (accuracy(sf.label(graph, y, features=X), truth, y) for X in (None, words))
    assert both > edges + 0.03


def test_an_explanation_is_the_closed_form_influence():
    weights = np.random.default_rng(0).random((12, 12)) ** 8
    weights += weights.T
    y = np.array([0, 0, 0, 1, 1, 1] + [-1] * 6)
    result = sf.label(sf.Graph(weights), y)
    alphas = {"near spreading": 0.5, "spreading": 0.9, "far spreading": 0.995}
    backers, expected = y == result.labels[9], 0
    for name, share in result.blend.items():
        influence = spreading_matrix(weights, alphas[name])[9] * backers
        expected += share * influence / influence.sum()
    explanation = result.explain(9)
    assert explanation.rows.tolist() == np.argsort(-expected)[:3].tolist()
    assert_allclose(explanation.contributions, expected[explanation.rows], atol=1e-3)


def test_explanations_of_given_unreached_and_unknown_nodes():
    graph = sf.Graph.from_edges(["ann", "bo", "di"], ["bo", "cy", "ed"])
    result = sf.label(graph, {"ann": "red"})
    assert result.explain("cy").nodes.tolist() == result.explain(0).nodes.tolist() == ["ann"]
    assert result.explain("ed").label is None
    assert len(result.explain("ed").rows) == 0
    with pytest.raises(ValueError, match="zed"):
        result.explain("zed")


def test_a_row_is_explained_by_labels_of_its_class(digits):
    _, _, y, result = digits
    for row in np.flatnonzero(y < 0)[:5]:
        assert y[result.explain(row, 3).rows].tolist() == [result.labels[row]] * 3


def test_many_classes_take_little_more_than_their_probabilities():
    rng, truth = np.random.default_rng(0), np.arange(30_000) % 300
    X = (10 * rng.normal(size=(300, 8)))[truth] + rng.normal(size=(30_000, 8))
    y = draw(truth, 3)
    tracemalloc.start()
    result = sf.label(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * result.proba.nbytes  # The model keeps the spread scores, in half the bytes.
    assert accuracy(result, truth, y) > 0.98


def test_no_rows():
    result = sf.label(np.zeros((0, 3)), [])
    assert len(result.labels) == len(sf.find_label_errors(result.graph, []).rows) == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_and_a_wild_row(unit):
    X, truth = clouds([300, 300], 80, 4)
    clean = accuracy(sf.label(X, y := draw(truth, 20)), truth, y)
    X[0] *= 1e9
    assert accuracy(sf.label(X * unit, y), truth, y) == pytest.approx(clean, abs=0.02)


@pytest.mark.parametrize("can_start", [True, False])
def test_blocks_are_mapped_whether_or_not_threads_can_be_started(can_start, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    if not can_start:
        monkeypatch.setattr("threading.Thread.start", refuse)
    rows = np.arange(3_000_000.0).reshape(-1, 100)
    assert np.array_equal(map_blocks(np.sqrt, rows, n_threads=2), np.sqrt(rows))

"""New rows, through the model that `label` keeps."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

import suffuse as sf


@pytest.fixture(scope="module")
def pets():
    """A frame whose class follows its weight and its sound, and the truth."""
    rng, truth = np.random.default_rng(0), np.resize(["cat", "dog"], 300)
    is_dog = truth == "dog"
    frame = pd.DataFrame(
        {
            "grams": rng.normal(4000 + 9000 * is_dog, 1000),
            "years": rng.uniform(0, 15, 300).round(1),
            "sound": np.where(is_dog, "bark", "meow"),
            "kind": np.where(np.arange(300) < 30, truth, None),
        }
    )
    frame.loc[::17, "years"] = np.nan
    return frame, truth


@pytest.mark.parametrize("name", ["g241c", "coil", "usps"])
def test_new_rows_do_as_well_as_fitted_ones(data_dir, name):
    saved = np.load(data_dir / "points/ssl-book" / f"{name}.npz")
    gaps = []
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(1500)
        X, truth = saved["X"][order], np.unique(saved["y"], return_inverse=True)[1][order]
        result = sf.label(X[:1000], np.where(np.arange(1000) < 100, truth[:1000], -1))
        new = result.model.predict(X[1000:])
        gaps.append(
            (result.labels == truth[:1000])[100:].mean() - (new.labels == truth[1000:]).mean()
        )
    assert np.mean(gaps) < 0.02


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_copy_of_a_fitted_row_gets_its_answer(container, metric):
    X, truth = load_digits(return_X_y=True)
    X, y = np.r_[X[:600], X[:10]], np.where(np.arange(610) < 60, truth[:610], -1)
    result = sf.label(container(X), y, np.arange(1, 11), metric=metric)
    assert_allclose(result.model.predict(container(X[60:])).proba, result.proba[60:], atol=1e-5)


@pytest.mark.parametrize("neighbors", ["exact", "approximate"])
def test_an_answer_does_not_depend_on_the_rows_beside_it(neighbors, tmp_path):
    X, truth = make_blobs(4000, 80, centers=4, cluster_std=9, random_state=0)
    y = np.where(np.arange(3800) < 60, truth[:3800], -1)
    model, new = sf.label(X[:3800], y, neighbors=neighbors).model, X[3800:]
    together = model.predict(np.r_[new, np.full((1, 80), 1e200)])
    assert together.reached.tolist() == [True] * 200 + [False]
    assert (together.labels[:200] == truth[3800:]).mean() > 0.95
    model.save(tmp_path / "model")
    for each in (model, sf.load_model(tmp_path / "model")):
        alone = np.concatenate([each.predict(new[[row]]).proba for row in range(20)])
        assert_allclose(alone, together.proba[:20], rtol=1e-9)


def test_columns_go_by_name(pets):
    frame, truth = pets
    model, new = sf.label(frame[:200], "kind").model, frame[200:]
    found = model.predict(new)
    assert_array_equal(found.labels, truth[200:])
    assert_array_equal(found.nodes, new.index)
    other = new[["sound", "years", "grams"]].assign(extra=1)
    assert_array_equal(model.predict(other).proba, found.proba)
    assert_array_equal(model.predict(new.assign(sound="purr")).labels, truth[200:])
    with pytest.raises(ValueError, match="grams"):
        model.predict(new.drop(columns="grams"))
    assert model.predict(new[:0]).proba.shape == (0, 2)


def test_a_row_of_empty_cells_gets_no_label_unless_it_has_one(pets):
    frame = pets[0].copy()
    frame.loc[[3, 100], ["grams", "years", "sound"]] = None
    result = sf.label(frame, "kind")
    assert np.flatnonzero(~result.reached).tolist() == [100]
    assert result.labels[3] == "dog"
    assert 3 not in result.explain(101, n=30).rows
    assert result.model.predict(frame[99:102]).reached.tolist() == [True, False, True]
    assert 100 not in sf.suggest(frame, "kind", 269)
    errors = sf.find_label_errors(frame, "kind")
    assert errors.score[errors.rows == 3] == 0.5


def test_the_model_outlives_changes_to_the_array():
    X, truth = make_blobs(200, centers=2, random_state=0)
    new, model = X[:50] + 0.01, sf.label(X, np.where(np.arange(200) < 20, truth, -1)).model
    before = model.predict(new).proba
    X[:] = 0
    assert_array_equal(model.predict(new).proba, before)


def test_a_bare_graph_cannot_predict(tmp_path):
    model = sf.label(nx.path_graph(4), {0: "a", 3: "b"}).model
    for call in (lambda: model.predict([[1.0]]), lambda: model.save(tmp_path / "model")):
        with pytest.raises(ValueError, match="bare graph, so it cannot predict"):
            call()


def test_a_new_node_gets_the_answer_of_a_node_without_edges():
    X, truth = make_blobs(300, 5, centers=3, cluster_std=3, random_state=0)
    edges = sf.knn_graph(X[:280]).to_scipy()
    graph = sf.Graph(sparse.block_diag([edges, sparse.csr_array((20, 20))]))
    result = sf.label(graph, np.where(np.arange(300) < 30, truth, -1), features=X)
    assert_allclose(result.model.predict(X[280:]).proba, result.proba[280:], atol=1e-5)
    assert not result.model.predict(np.zeros((1, 5))).reached.any()


def test_the_model_of_a_reused_graph_and_of_a_pickle_still_reads_frames(pets):
    frame, _ = pets
    first = sf.label(frame[:200], "kind")
    again = pickle.loads(pickle.dumps(sf.label(first.graph, frame["kind"][:200])))
    assert_array_equal(
        again.model.predict(frame[200:]).proba, first.model.predict(frame[200:]).proba
    )

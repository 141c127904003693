"""Rows that no label describes, fitted and new."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

import suffuse as sf
from sample_rows import blobs, first_labels, public_table

pytestmark = pytest.mark.filterwarnings("ignore:the labels do not cover")

X, TRUTH = blobs(450, 3)
NEW, NEW_TRUTH = blobs(150, 3, seed=1)
KNOWN, NEW_KNOWN = TRUTH < 2, NEW_TRUTH < 2


def without_third(n):
    return np.where(KNOWN, first_labels(TRUTH, n), -1)


@pytest.fixture(scope="module")
def three_blobs():
    return sf.label(X, without_third(90))


@pytest.mark.parametrize("n_labels", [3, 15, 450])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_blob_without_labels_gets_none(container, n_labels):
    result = sf.label(container(X), without_third(n_labels))
    for found, truth in [(result, TRUTH), (result.model.predict(container(NEW)), NEW_TRUTH)]:
        assert_array_equal(found.labels, np.where(truth < 2, truth, -1))
        assert_array_equal(found.novelty == 1, truth == 2)
    assert (result.novelty[result.labelled] == 0).all()


def test_the_user_is_warned_and_shown_typical_rows():
    with pytest.warns(sf.SuffuseWarning, match="do not cover the rows"):
        result = sf.label(X, without_third(90))
    (group,) = result.unlabelled_groups()
    assert sorted(group) == np.flatnonzero(~KNOWN).tolist()
    from_centre = np.linalg.norm(X[group] - X[group].mean(axis=0), axis=1)
    assert from_centre[:5].max() < np.median(from_centre)

    y = without_third(90)
    y[group[0]] = 2
    mended = sf.label(result.graph, y)
    assert_array_equal(mended.labels, TRUTH)
    assert mended.unlabelled_groups() == []


@pytest.mark.parametrize("n_labels", [6, 100, 300])
def test_new_rows_from_a_blob_that_was_never_fitted_get_no_label(n_labels):
    new = sf.label(X[KNOWN], first_labels(TRUTH[KNOWN], n_labels)).model.predict(NEW)
    assert_array_equal(new.labels, np.where(NEW_KNOWN, NEW_TRUTH, -1))


def test_novelty_rises_and_confidence_falls_on_the_way_out(three_blobs):
    way = np.outer(np.linspace(0, -10, 21), np.eye(X.shape[1])[-1]) + X[TRUTH == 0].mean(axis=0)
    new = sf.label(three_blobs.graph, first_labels(TRUTH, 90)).model.predict(way)
    assert new.novelty[0] < 0.05
    assert new.novelty[-1] == 1
    assert np.diff(new.novelty).min() > -0.01
    assert new.confidence[new.reached][-1] < 0.9 < new.confidence[0]


def test_without_abstaining_they_get_a_class_and_no_confidence(three_blobs):
    result = sf.label(X, without_third(90), abstain=False)
    assert_array_equal(result.proba[KNOWN], three_blobs.proba[KNOWN])
    for found, known in [(result, KNOWN), (result.model.predict(NEW), NEW_KNOWN)]:
        assert set(found.labels) == {0, 1}
        assert_array_equal(found.novelty == 1, ~known)
        assert found.confidence[~known].max() < 0.51


@pytest.mark.parametrize("fitted", [slice(None), KNOWN], ids=["fitted", "new"])
def test_the_estimator_predicts_its_likeliest_class(fitted):
    model = sf.GraphClassifier().fit(X[fitted], without_third(90)[fitted])
    assert set(model.transduction_) == {0, 1}
    assert_array_equal(model.predict(NEW), model.classes_[model.predict_proba(NEW).argmax(axis=1)])


def test_a_new_row_has_one_novelty_alone_or_not_saved_or_not(three_blobs, tmp_path):
    three_blobs.model.save(tmp_path / "model")
    rows = np.r_[NEW[:9], NEW[:9] + 2]
    expected = three_blobs.model.predict(rows, n_jobs=1).novelty
    assert len(set(expected)) > 10
    for model in (sf.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(three_blobs.model))):
        assert_array_equal(model.predict(rows, n_jobs=3).novelty, expected)
        assert_allclose([model.predict([row]).novelty[0] for row in rows], expected, rtol=1e-9)


def test_a_copy_of_an_unlabelled_row_has_its_novelty(three_blobs):
    assert_allclose(three_blobs.model.predict(X[90:]).novelty, three_blobs.novelty[90:], atol=1e-4)


@pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")
@pytest.mark.parametrize("n_left", [0, 1, 3, 10])
def test_the_last_few_unlabelled_rows_raise_no_alarm(three_blobs, n_left):
    result = sf.label(three_blobs.graph, first_labels(TRUTH, len(X) - n_left))
    assert result.sampling == "random"
    assert result.confidence.min() > 0.95


def test_an_island_beside_the_labels_is_labelled_however_many_they_are():
    rng = np.random.default_rng(0)
    island = X[0] + 0.5 + rng.normal(size=(15, X.shape[1])) / 100
    result = sf.label(np.r_[X, island], np.r_[TRUTH, [-1] * 15])
    assert (result.labels[-15:] == TRUTH[0]).all()


def test_the_classes_of_one_blob_are_not_given_to_other_blobs():
    is_known = (TRUTH == 0) & (first_labels(TRUTH, 30) >= 0)
    result = sf.label(X, np.where(is_known, X[:, 1] > np.median(X[is_known, 1]), -1))
    assert_array_equal(result.reached, TRUTH == 0)
    assert [len(group) for group in result.unlabelled_groups()] == [150, 150]


def test_blank_rows_and_copies():
    frame = pd.DataFrame(np.r_[X, X[:6]]).rename(columns=str)
    frame.iloc[[0, 100]] = np.nan
    result = sf.label(frame, np.r_[without_third(90), [-1] * 6])
    assert result.novelty[[0, 100]].tolist() == [0, 1]
    assert result.labels[-6:].tolist() == [0, 1, -1] * 2
    assert_array_equal(result.to_frame()["novelty"], result.novelty)


def test_a_given_graph_is_taken_at_its_word():
    graph = nx.barbell_graph(20, 30)
    result = sf.label(graph, {0: "a", 1: "a", 2: "b", 3: "b"})
    assert result.reached.all()
    assert result.novelty[50:].min() > result.novelty[:20].max()


def test_a_class_of_real_rows_without_labels_is_flagged_and_suggested(data_dir):
    frame, truth = public_table(data_dir, "segment")
    is_sky = truth == "sky"
    rows = np.random.default_rng(0).choice(np.flatnonzero(~is_sky), 100, replace=False)
    result = sf.label(frame, y := dict(zip(rows, truth[rows], strict=True)))
    assert (result.reached & (result.confidence >= 0.9))[is_sky].mean() < 0.05
    assert result.reached[~is_sky].mean() > 0.95
    assert roc_auc_score(is_sky, result.novelty) > 0.95
    assert is_sky[sf.suggest(result.graph, y, 20)[:3]].any()

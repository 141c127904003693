"""The user's own classifiers among the candidates."""

from typing import ClassVar

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.dummy import DummyClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import suffuse as sf

X = np.random.default_rng(0).normal(size=(800, 10))
TRUTH = 1 * (np.sin(6 * X[:, 0]) > 0)
Y = np.where(np.arange(800) < 150, TRUTH, -1)


class Spy(DummyClassifier):
    calls: ClassVar[list] = []

    def fit(self, X, y):
        self.seen_ = set(map(tuple, X))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.calls.append((self.seen_, set(map(tuple, X))))
        return super().predict_proba(X)


def test_a_classifier_that_knows_better_takes_over():
    wave = FunctionTransformer(lambda rows: np.sin(6 * rows[:, :1]))
    knowing = make_pipeline(wave, KNeighborsClassifier())
    result = sf.label(X[:600], Y[:600], candidates=[knowing, DummyClassifier()])
    assert next(iter(result.blend)) == "Pipeline"
    assert (result.labels == TRUTH[:600]).mean() > 0.95
    assert (result.model.predict(X[600:]).labels == TRUTH[600:]).mean() > 0.95
    assert not hasattr(knowing[-1], "classes_")
    assert set(Y[result.explain(400).rows]) == {result.labels[400]}


@pytest.mark.parametrize("function", [sf.label, sf.find_label_errors])
def test_held_out_rows_are_never_fitted_on_even_as_copies(function):
    Spy.calls.clear()
    function(np.r_[X, X[:150]], np.r_[Y, Y[:150]], candidates=[Spy()])
    labelled = set(map(tuple, X[:150]))
    folds = [(seen, asked) for seen, asked in Spy.calls if seen != labelled]
    assert all(seen.isdisjoint(asked) for seen, asked in folds)
    assert set().union(*(asked for _, asked in folds)) >= labelled


def test_a_seed_fixes_a_random_classifier_and_namesakes_are_numbered():
    both, y = [SGDClassifier(loss="log_loss")] * 2, np.where(Y < 0, -1, X[:, 0] > 0)
    first, second = (sf.label(X, y, candidates=both) for _ in range(2))
    assert_array_equal(first.proba, second.proba)
    assert {"SGDClassifier", "SGDClassifier 2"} <= set(first.blend)


def test_a_fold_with_one_class_does_not_stop_a_classifier():
    errors = sf.find_label_errors(
        X, {0: "a", 1: "a", 2: "b"}, candidates=[GaussianProcessClassifier()]
    )
    assert len(errors.rows) == 3


@pytest.mark.parametrize("candidates", [[LinearSVC()], [DummyClassifier], DummyClassifier()])
def test_what_gives_no_probabilities_is_refused(candidates):
    with pytest.raises(TypeError, match="candidates"):
        sf.label(X, Y, candidates=candidates)


def test_a_bare_graph_has_nothing_to_fit_on():
    with pytest.raises(ValueError, match="candidates need features"):
        sf.label(nx.path_graph(3), {0: "a"}, candidates=[DummyClassifier()])


def test_a_classifier_fitted_on_dense_rows_answers_for_sparse_ones():
    truth = 1 * (X[:, 0] > 0)
    result = sf.label(X, np.where(Y < 0, -1, truth), candidates=[GaussianNB()])
    assert "GaussianNB" in result.blend
    dense, thin = (result.model.predict(kind(X[:20] + 0.1)) for kind in (np.array, csr_array))
    np.testing.assert_allclose(thin.proba, dense.proba, atol=1e-6)

"""KNeighborsTransformer gives the matrices of scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline

import suffuse as sf

X, NEW = np.split(np.random.default_rng(0).normal(size=(150, 12)), [120])


def assert_same(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert np.array_equal(ours.indptr, theirs.indptr)
    assert np.array_equal(ours.indices, theirs.indices)
    assert ours.data == pytest.approx(theirs.data, abs=1e-6)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["minkowski", "cosine"])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("k", [1, 15])
def test_it_matches_scikit_learn(container, metric, mode, k):
    options = {"n_neighbors": k, "mode": mode, "metric": metric, "algorithm": "brute"}
    ours, theirs = sf.KNeighborsTransformer(**options), neighbors.KNeighborsTransformer(**options)
    assert_same(ours.fit_transform(container(X)), theirs.fit_transform(container(X)))
    for rows in (container(X), container(NEW), NEW):
        assert_same(ours.transform(rows), theirs.transform(rows))
    assert_same(ours.kneighbors_graph(), theirs.kneighbors_graph())
    assert np.array_equal(ours.kneighbors(NEW, 3, False), theirs.kneighbors(NEW, 3, False))
    assert np.array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.effective_metric_ == theirs.effective_metric_


@pytest.mark.parametrize("algorithm", ["exact", "approximate"])
def test_a_row_comes_before_its_duplicates_with_a_stored_zero(algorithm):
    rows = np.repeat(X, 5, axis=0)
    found = sf.KNeighborsTransformer(n_neighbors=2, algorithm=algorithm).fit_transform(rows)
    assert found.indices[::3].tolist() == list(range(600))
    assert found.data.tolist() == [0] * 1800


def test_pipelines_give_what_the_steps_give_on_features():
    search = sf.KNeighborsTransformer(n_neighbors=10)
    piped = make_pipeline(search, Isomap(n_neighbors=10, metric="precomputed")).fit(X)
    expected = Isomap(n_neighbors=10).fit(X).transform(NEW)
    assert np.abs(piped.transform(NEW)) == pytest.approx(np.abs(expected), abs=1e-4)
    piped = make_pipeline(search, DBSCAN(0.3, metric="precomputed"))
    expected = DBSCAN(0.3).fit_predict(X[:, :2])
    assert expected.max() > 0
    assert np.array_equal(piped.fit_predict(X[:, :2]), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 1}, "p is 1"),
        ({"metric": "manhattan"}, "manhattan"),
        ({"metric_params": {"p": 1}}, "metric_params"),
        ({"mode": "weights"}, "weights"),
        ({"n_neighbors": 120}, "list 121 neighbours, but n_samples = 120"),
    ],
)
def test_unsupported_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sf.KNeighborsTransformer(**options).fit_transform(X)

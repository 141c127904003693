import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors

import suffuse as sf
from reference import affinity as reference

ESTIMATORS = [sf.GraphClassifier, sf.LabelPropagation, sf.LabelSpreading]


@st.composite
def counts(draw):
    """Whole numbers in common and rare columns, with ties, copies and rows of zeros."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 90)), draw(st.sampled_from([1, 3, 20, 70]))
    present = rng.random(shape) < 0.7 / np.arange(1, shape[1] + 1)
    return present * rng.integers(draw(st.sampled_from([-2, 1])), 3, size=shape)


def topics(n_rows=600, n_columns=2**30):
    """Rows of three topics with their own columns. No machine holds the dense form."""
    rng = np.random.default_rng(0)
    topic = np.arange(n_rows) % 3
    words = topic[:, None] * 40 + rng.integers(40, size=(n_rows, 12))
    places = np.repeat(np.arange(n_rows), 12), words.ravel() * (n_columns // 120)
    X = sparse.csr_array((rng.random(words.size) + 0.5, places), shape=(n_rows, n_columns))
    return X, topic, np.where(np.arange(n_rows) < 15, topic, -1)


@given(counts(), st.integers(1, 15))
def test_neighbours_match_the_reference(X, k):
    k, queries = min(k, len(X) - 1), X[::2] * 1.5
    for new in (None, queries):
        found = sf.nearest_neighbors(sparse.csr_array(X), k, queries=new)
        indices, distances = reference.neighbors(X, k, new)
        assert_array_equal(found.indices, indices)
        assert_allclose(found.distances, distances, rtol=1e-12)


@given(counts(), st.sampled_from([0, 1, 2, 4.5]))
def test_the_epsilon_graph_matches_the_reference(X, epsilon):
    weights = sf.epsilon_graph(sparse.coo_array(X), epsilon).to_scipy().toarray()
    assert_array_equal(weights, reference.epsilon_graph(X, epsilon))


@given(counts(), st.integers(1, 3))
def test_copies_and_components_are_handled_as_among_dense_rows(X, k):
    k = min(k, len(X) - 1)
    ours, dense = (sf.NeighborIndex(rows, k, merge=True) for rows in (sparse.csr_array(X), X))
    assert_array_equal(ours.node_of_row, dense.node_of_row)
    assert_array_equal(ours.row_of_node, np.sort(np.unique(X, axis=0, return_index=True)[1]))
    assert_allclose(ours.graph().to_scipy().toarray(), dense.graph().to_scipy().toarray())
    new = sparse.csr_array(X + 0.25)
    assert_allclose(ours.weights_to(new).toarray(), dense.weights_to(new).toarray())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbours_are_scikit_learns(metric):
    X, *_ = topics(n_columns=5000)
    distances, indices = NearestNeighbors(n_neighbors=7, metric=metric).fit(X).kneighbors()
    found = sf.nearest_neighbors(X, 7, metric)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.distances, distances)


@pytest.mark.parametrize("scale", [1e-250, 1, 1e250])
def test_extreme_units_change_nothing(scale):
    X = sparse.csr_array(np.array([[0.0, 0], [3, 4], [0, 9]]) * scale)
    assert_allclose(sf.nearest_neighbors(X, 1).distances.ravel() / scale, [5, 5, 34**0.5])
    assert_allclose(sf.nearest_neighbors(X, 1, "cosine").distances.ravel(), [1, 0.2, 0.2])
    assert_allclose(sf.nearest_neighbors(X, 1, queries=[[0, 1e290]]).distances, 1e290)


def test_repeated_unsorted_and_zero_entries_are_read_as_scipy_reads_them():
    X = sparse.csr_array(([1.0, 2, 3, 0, 1, 5], [2, 0, 0, 1, 2, 0], [0, 3, 6]), shape=(2, 3))
    assert sf.NeighborIndex(X, merge=True).node_of_row.tolist() == [0, 0]
    assert X.indices.tolist() == [2, 0, 0, 1, 2, 0]


def test_bad_sparse_input_is_named():
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        sf.knn_graph(sparse.csc_array([[1, 0], [0, 0], [0, np.nan]]))
    with pytest.raises(TypeError, match="complex"):
        sf.knn_graph(sparse.eye_array(3) * 1j)
    with pytest.raises(ValueError, match="limit"):
        sf.knn_graph(sparse.coo_array((3, 2**40)))
    with pytest.raises(ValueError, match="have 4 columns, but X has 3"):
        sf.nearest_neighbors(sparse.eye_array(3), 1, queries=sparse.eye_array(4))


def test_label_takes_rows_that_cannot_be_dense():
    X, topic, y = topics()
    assert_array_equal(sf.label(X, y).labels, topic)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pickled_estimator_predicts_rows_that_cannot_be_dense(estimator, metric):
    X, topic, y = topics()
    model = pickle.loads(pickle.dumps(estimator(metric=metric).fit(X[:500], y[:500])))
    assert_array_equal(model.predict(X[500:]), topic[500:])


def test_the_gaussian_of_wide_rows_is_scikit_learns():
    X, _, y = topics(90, 5000)
    assert_allclose(sf.gaussian_affinity(X, 2), rbf_kernel(X, gamma=1 / 8) * (1 - np.eye(90)))
    ours, dense = (sf.LabelSpreading("rbf").fit(rows, y) for rows in (X, X.toarray()))
    assert_allclose(ours.predict_proba(X * 0.9), dense.predict_proba(X * 0.9), atol=1e-5)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import suffuse as sf
from reference import affinity as reference


@pytest.fixture(params=[np.array, sparse.csr_array])
def form(request):
    return request.param


def directions(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 12)) * rng.lognormal(0, 3, size=(n_rows, 1))


def test_neighbours_are_scikit_learns(form):
    X, new = directions(), directions(30, seed=1)
    peer = NearestNeighbors(n_neighbors=140, metric="cosine").fit(X)
    for queries in (None, new):
        found = sf.nearest_neighbors(form(X), 140, "cosine", queries=queries)
        distances, indices = peer.kneighbors(queries)
        assert_array_equal(found.indices, indices)
        assert_allclose(found.distances, distances)


@pytest.mark.parametrize("n_zeros", [0, 1, 3])
def test_rows_of_zeros_are_at_right_angles_to_the_others(form, n_zeros):
    X, new = directions(20), directions(4, seed=1)
    X[:n_zeros], new[2] = 0, 0
    own = reference.cosine_distances(X) + np.diag(np.full(20, np.inf))
    for queries, table in ((None, own), (form(new), reference.cosine_distances(new, X))):
        found = sf.nearest_neighbors(form(X), 15, "cosine", queries=queries)
        assert_allclose(found.distances, np.sort(table)[:, :15])
        assert_allclose(found.distances, np.take_along_axis(table, found.indices, axis=1))


def test_sparse_rows_with_no_shared_column_tie_to_the_lowest_index():
    X = sparse.block_diag(list(np.random.default_rng(0).random((6, 1, 5))))
    found = sf.nearest_neighbors(X, 2, "cosine")
    assert found.indices.tolist() == [[1, 2], [0, 2]] + [[0, 1]] * 4
    assert (found.distances == 1).all()


@pytest.mark.parametrize("sigma", [None, 0.7])
def test_the_graph_is_that_of_unit_rows(form, sigma):
    X = directions()
    expected = reference.knn_graph(normalize(X), 5, sigma=sigma)
    for source in (form(X), sf.nearest_neighbors(form(X), 9, "cosine")):
        graph = sf.knn_graph(source, 5, sigma=sigma, metric="cosine")
        assert_allclose(graph.to_scipy().toarray(), expected)


@pytest.mark.parametrize("epsilon", [0.3, 0.99, 1.4])
def test_epsilon_is_a_cosine_distance(form, epsilon):
    X = directions()
    X[[3, 8]] = 0
    expected = (reference.cosine_distances(X) <= epsilon) & ~np.eye(len(X), dtype=bool)
    graph = sf.epsilon_graph(form(X), epsilon, metric="cosine")
    assert_array_equal(graph.to_scipy().toarray(), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_label_reaches_a_row_that_has_nothing_in_common(form, dtype):
    X = np.array([[3, 1, 0, 0], [2, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 7]], dtype)
    model = sf.GraphClassifier(metric="cosine").fit(form(X), [5, -1, 6, -1, -1])
    assert model.transduction_.tolist() == [5, 5, 6, -1, -1]
    assert model.predict(form(X * 3)).tolist() == [5, 5, 6, -1, -1]
    model.fit(form(X[:3]), [5, -1, 6])
    assert model.predict(form(X * 3)).tolist() == [5, 5, 6, -1, -1]


def test_an_index_shows_its_unit_rows_and_merges_multiples(form):
    X = np.array([[1.0, 2, 0], [0, 1, 1], [3, 6, 0]])
    index = sf.NeighborIndex(form(X), metric="cosine", merge=True)
    assert (index.metric, index.row_of_node.tolist()) == ("cosine", [0, 1])
    assert_allclose(sparse.csr_array(index.features).toarray(), normalize(X))
    with pytest.raises(ValueError, match="read-only"):
        index.features[0, 0] = 2


def test_a_metric_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="only a graph of neighbours has a metric"):
        sf.LabelSpreading("rbf", metric="cosine").fit([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="'euclidean', 'cosine'"):
        sf.epsilon_graph([[1], [2]], 1, metric="manhattan")

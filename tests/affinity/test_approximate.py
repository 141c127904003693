import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import suffuse as sf


def surface(n_rows=3000, n_columns=24, seed=0):
    """Rows near a curved surface of 6 dimensions."""
    axes = np.random.default_rng(0).normal(size=(6, n_columns))
    rng = np.random.default_rng(seed + 1)
    X = np.sin(rng.random((n_rows, 6)) @ axes) + rng.normal(0, 0.02, (n_rows, n_columns))
    return X.astype(np.float32)


def assert_good(found, X, queries=None, metric="euclidean"):
    """On a sample: distinct other rows, sorted by their true distances, and 99% of the nearest."""
    n_lists, k = found.indices.shape
    rows = np.arange(0, n_lists, max(1, n_lists // 400))
    truth = cdist((X if queries is None else queries)[rows].astype(float), X.astype(float), metric)
    if queries is None:
        truth[np.arange(len(rows)), rows] = np.inf
    listed = np.take_along_axis(truth, found.indices[rows], axis=1)
    assert not found.exact
    assert_allclose(found.distances[rows], listed, 1e-9, 1e-6 if metric == "cosine" else 0)
    assert (np.diff(found.distances) >= 0).all()
    assert np.diff(np.sort(found.indices)).all()
    assert (listed <= np.partition(truth, k - 1)[:, [k - 1]]).mean() >= 0.99


def approximate(X, k=10, **options):
    return sf.nearest_neighbors(X, k, method="approximate", **options)


def with_copies():
    X = surface()
    return np.concatenate([X, X[:500], X[[7] * 2000]])


def with_outliers():
    X = surface(n_columns=200)
    X[::300] *= 1e6
    return X


def at_many_scales():
    X = surface(13_000).astype(float)
    X[:5000] = X[:5000] * 1e-5 + 0.3
    X[5000:10_000] = X[5000:10_000] * 1e-9 - 0.3
    X[10_000:10_200] *= 1e-6
    return X


INPUTS = {
    "float32": surface,
    "offset": lambda: surface().astype(float) + 1e9,
    "tiny": lambda: surface().astype(float) * 1e-100,
    "float16": lambda: surface().astype(np.float16),
    "uint8": lambda: (surface(n_columns=200) * 100 + 128).astype(np.uint8),
    "wide": lambda: surface(n_columns=1536),
    "copies": with_copies,
    "outliers": with_outliers,
    "scales": at_many_scales,
}


@pytest.mark.parametrize("name", INPUTS)
def test_nearly_all_neighbours_are_found(name):
    X = INPUTS[name]()
    assert_good(approximate(X), X)


@pytest.mark.parametrize(("n_rows", "k"), [(3000, 1), (5000, 15), (8500, 22), (13_000, 30)])
def test_lists_may_be_short_or_long(n_rows, k):
    X = surface(n_rows)
    assert_good(approximate(X, k), X)


def test_the_cosine_distance_of_a_memory_map(tmp_path):
    X = surface() * np.arange(1, 3001, dtype=np.float32)[:, None]
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_good(approximate(mapped, metric="cosine"), X, metric="cosine")
    assert_good(approximate(mapped), X)


@pytest.mark.parametrize("name", ["uint8", "copies", "scales"])
def test_threads_change_nothing(name):
    X = INPUTS[name]()
    assert_array_equal(approximate(X, n_jobs=1).indices, approximate(X, n_jobs=3).indices)


@pytest.mark.parametrize("name", ["float32", "copies", "scales"])
def test_queries_find_nearly_all_their_neighbours(name):
    X = INPUTS[name]()
    queries = X[::20] + (X[1::20] - X[::20]) / 3
    assert_good(approximate(X, queries=queries), X, queries)


def test_few_rows_and_sparse_rows_are_searched_exactly():
    assert approximate(surface(50)).exact
    assert approximate(np.ones((3000, 12)), queries=np.ones((2, 12))).exact
    assert approximate(sparse.csr_array(surface())).exact


def test_auto_chooses_by_size_and_dimension():
    X = surface(40_000)
    assert not sf.nearest_neighbors(X, 10).exact
    assert sf.nearest_neighbors(X[:3000], 10).exact
    assert sf.nearest_neighbors(X[:, :3], 10).exact


def test_a_poor_recall_comes_with_a_warning(monkeypatch):
    # Noise that is small enough for a test loses only a few neighbours.
    monkeypatch.setattr("suffuse.affinity._approximate._LOW_RECALL_SHARE", 1.01)
    noise = np.random.default_rng(0).standard_normal((6000, 100), np.float32)
    with pytest.warns(sf.SuffuseWarning, match="% of the nearest neighbours"):
        approximate(noise)


def test_the_graph_is_that_of_the_lists():
    X = surface()
    graph = sf.knn_graph(X, method="approximate", seed=3).to_scipy()
    assert (graph != sf.knn_graph(approximate(X, seed=3)).to_scipy()).nnz == 0


@pytest.mark.parametrize(("k", "merge"), [(10, True), (10, False), (3, True)])
def test_an_index_answers_new_rows_also_after_pickling(k, merge):
    X, new = with_copies()[::-1], surface(200, seed=1)
    new[0] = 1e6
    index = sf.NeighborIndex(X, k, method="approximate", merge=merge)
    weights = index.weights_to(new)
    expected = sf.NeighborIndex(X, k, method="exact", merge=merge).weights_to(new)
    assert not index.neighbors.exact
    assert weights[[0]].nnz == 0
    assert (abs(weights - expected).sum(axis=1) < 1e-9).mean() >= 0.98
    assert (pickle.loads(pickle.dumps(index)).weights_to(new) != weights).nnz == 0
    assert (index.weights_to(new[5:6]) != weights[[5]]).nnz == 0


def test_an_index_that_expects_no_new_rows_still_answers_them():
    X, new = surface(), surface(50, seed=1)
    index = sf.NeighborIndex(X, method="approximate", expect_new_rows=False)
    assert (index.weights_to(new) != sf.NeighborIndex(X, method="exact").weights_to(new)).nnz == 0


def test_large_components_are_joined_unless_they_are_far():
    rng = np.random.default_rng(0)
    islands = np.arange(42_000) % 9
    X = surface(42_000) + rng.normal(0, 1.5, (9, 24))[islands]
    X[islands == 8] += 1000
    index = sf.NeighborIndex(X, merge=True)
    assert sf.knn_graph(index.neighbors).components().max() == 8
    parts = index.graph().components()
    assert_array_equal(parts != parts[0], islands == 8)

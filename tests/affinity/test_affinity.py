import os
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise

import suffuse as sf
from reference import affinity as reference
from suffuse import _core


@st.composite
def lattices(draw):
    """Small whole numbers, so that ties and copies are common and distances exact."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, 90)), draw(st.sampled_from([1, 2, 3, 5, 9, 20, 70]))
    X = rng.integers(draw(st.integers(1, 5)), size=shape)
    return X.astype(draw(st.sampled_from([np.float32, np.float64])))


@given(lattices(), st.integers(1, 15))
def test_neighbours_match_the_reference(X, k):
    k = min(k, len(X) - 1)
    found, (indices, distances) = sf.nearest_neighbors(X, k), reference.neighbors(X, k)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.distances, distances, rtol=1e-12)


@given(lattices(), st.integers(1, 15))
def test_neighbours_of_queries_match_the_reference(X, k):
    k, queries = min(k, len(X)), X[::2] + 0.5
    found = sf.nearest_neighbors(X, k, queries=queries)
    assert_array_equal(found.indices, reference.neighbors(X, k, queries)[0])


@given(lattices(), st.integers(1, 15), st.booleans(), st.sampled_from([None, 0.8, 3.0]))
def test_the_knn_graph_matches_the_reference(X, k, mutual, sigma):
    k = min(k, len(X) - 1)
    graph = sf.knn_graph(X, k, mutual, sigma)
    assert not graph.directed
    assert_allclose(graph.to_scipy().toarray(), reference.knn_graph(X, k, mutual, sigma))


@given(lattices(), st.sampled_from([0, 1, 2, 4.5]))
def test_the_epsilon_graph_matches_the_reference(X, epsilon):
    weights = sf.epsilon_graph(X, epsilon).to_scipy().toarray()
    assert_array_equal(weights, reference.epsilon_graph(X, epsilon))


@given(lattices(), st.floats(0.5, 5))
def test_the_gaussian_matches_the_reference(X, sigma):
    weights = sf.gaussian_affinity(X, sigma)
    assert weights.dtype == X.dtype
    assert_array_equal(weights, weights.T)
    tolerance = 1e-4 if X.dtype == np.float32 else 1e-11
    assert_allclose(weights, reference.gaussian(X, sigma), atol=tolerance)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sf.polynomial_affinity, pairwise.polynomial_kernel),
        (sf.sigmoid_affinity, pairwise.sigmoid_kernel),
    ],
)
def test_the_other_kernels_are_scikit_learns_without_the_diagonal(ours, theirs):
    X = np.random.default_rng(0).random((150, 70))
    assert_allclose(ours(X), theirs(X) * (1 - np.eye(150)))


def test_a_negative_affinity_is_an_error():
    with pytest.raises(ValueError, match="rows 0 and 1"):
        sf.sigmoid_affinity([-2.0, 2.0])


@pytest.mark.parametrize(("dimension", "rank"), [(3, 3), (7, 7), (40, 40), (500, 12)])
def test_large_searches_agree_with_scipy(dimension, rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, rank)) @ rng.normal(size=(rank, dimension))
    X += rng.normal(size=X.shape) / 10
    found = sf.nearest_neighbors(X, 7, method="exact")
    distances, indices = cKDTree(X).query(X[::25], 8)
    assert_array_equal(found.indices[::25], indices[:, 1:])
    assert_allclose(found.distances[::25], distances[:, 1:])


@pytest.mark.parametrize("name", _core.available_instruction_sets())
def test_every_instruction_set_finds_the_same_neighbours(name, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 40))
    np.save(tmp_path / "X.npy", X)
    program = (
        "import numpy as np, suffuse as sf, suffuse._core; print(sf._core.instruction_set());"
        "np.save('found.npy', sf.nearest_neighbors(np.load('X.npy'), 5).indices)"
    )
    environment = os.environ | {"SUFFUSE_SIMD": name}
    used = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=tmp_path)
    assert used.decode().strip() == name
    assert_array_equal(np.load(tmp_path / "found.npy"), reference.neighbors(X, 5)[0])


@pytest.mark.parametrize(("offset", "dtype"), [(1.7e9, np.float64), (1e4, np.float32)])
@pytest.mark.parametrize("dimension", [1, 20])
def test_a_large_offset_does_not_cancel(offset, dtype, dimension):
    X = np.full((3, dimension), offset, dtype)
    X[:, 0] += [0, 1, 3]
    found = sf.nearest_neighbors(X, 1)
    assert found.indices.ravel().tolist() == [1, 0, 1]
    assert found.distances.ravel().tolist() == [1, 1, 2]


def test_two_distant_clouds_do_not_cancel():
    X = np.random.default_rng(0).normal(size=(200, 32)).astype(np.float32)
    X[:100] += 1e4
    assert_array_equal(sf.nearest_neighbors(X, 10).indices, reference.neighbors(X, 10)[0])
    assert_allclose(sf.gaussian_affinity(X, 4), reference.gaussian(X, 4), atol=1e-4)


def test_the_graph_is_the_published_one():
    graph = sf.knn_graph([0, 1, 3, 7], 2)
    weights = graph.to_scipy().toarray()
    assert_array_equal(weights, weights.T)
    assert not weights.diagonal().any()
    assert sf.label_propagation(graph, [-1, -1, -1, 0]).reached.all()


def test_a_graph_can_reuse_a_search():
    X = load_digits().data[:200]
    reused = sf.knn_graph(sf.nearest_neighbors(X, 12), 5)
    assert_allclose(reused.to_scipy().toarray(), reference.knn_graph(X, 5))


def test_the_default_bandwidth_follows_the_units():
    X = np.random.default_rng(0).random((100, 4))
    expected = np.median(reference.neighbors(X, 10)[1][:, -1]) / 8**0.5
    assert sf.bandwidth(X) == pytest.approx(expected)
    assert_allclose(sf.gaussian_affinity(X * 1000), reference.gaussian(X, expected), atol=1e-10)


def test_images_of_any_rank_are_flattened():
    digits = load_digits()
    found = sf.nearest_neighbors(digits.images[:99, :, :, None], 3)
    assert_array_equal(found.indices, reference.neighbors(digits.data[:99], 3)[0])


def test_a_grid_is_the_lattice_graph():
    expected = nx.to_numpy_array(nx.grid_2d_graph(3, 5))
    assert_array_equal(sf.grid_graph((3, 5)).to_scipy().toarray(), expected)
    kings = nx.to_numpy_array(nx.strong_product(nx.path_graph(3), nx.path_graph(5)))
    assert_array_equal(sf.grid_graph((3, 5), 8).to_scipy().toarray(), kings)


def test_a_grid_weighs_pixels_by_their_difference():
    weights = sf.grid_graph([[0.0, 1.0, 3.0]], sigma=1).to_scipy()
    assert_allclose([weights[0, 1], weights[1, 2]], np.exp([-0.5, -2]))


def test_components_are_joined_unless_they_are_far():
    X = np.concatenate([np.arange(5), np.arange(5) + 10, np.arange(5) + 1000])
    graph = sf.NeighborIndex(X, 2, merge=True).graph()
    assert graph.components().tolist() == [0] * 10 + [1] * 5
    assert graph.to_scipy()[4, 5] > 0


def test_a_default_k_is_cut_but_a_given_one_is_checked():
    assert sf.knn_graph([0, 1, 3]).n_edges == 3
    assert sf.knn_graph([5]).n_nodes == 1
    with pytest.raises(ValueError, match="k is 3, but each row has only 2"):
        sf.knn_graph([0, 1, 3], 3)

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import suffuse as sf

SHAPE = (1500, 3000)
SINGLE = 4 * SHAPE[0] * SHAPE[1]


def mapped(dtype, folder):
    pixels = np.random.default_rng(0).integers(256, size=SHAPE)
    np.save(folder / "X.npy", pixels.astype(dtype))
    return np.load(folder / "X.npy", mmap_mode="r")


def numpy_peak(call):
    """The most bytes that Python and NumPy hold during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
def test_small_types_cost_at_most_one_float32_copy(dtype, metric, tmp_path):
    X = mapped(dtype, tmp_path)
    found, expected = (sf.nearest_neighbors(rows, 3, metric) for rows in (X, X.astype(float)))
    assert_array_equal(found.indices, expected.indices)
    assert_allclose(found.distances, expected.distances, rtol=1e-6)

    copies = int(dtype != np.float32 or metric == "cosine")
    model, y, new = (
        sf.GraphRegressor(metric=metric, method="clamp"),
        np.arange(len(X)),
        X[:2].astype(float),
    )
    for call in (
        lambda: sf.knn_graph(X, metric=metric),
        lambda: sf.NeighborIndex(X, metric=metric).weights_to(new),
    ):
        assert numpy_peak(call) < (copies + 0.5) * SINGLE
    copies = (dtype != np.float32) + (metric == "cosine")  # X_, and the unit rows
    assert numpy_peak(lambda: model.fit(X, y).predict(new)) < (copies + 0.5) * SINGLE


def test_a_float32_map_is_searched_in_place(tmp_path):
    X = mapped(np.float32, tmp_path)
    assert np.shares_memory(sf.NeighborIndex(X, merge=True).features, X)


def test_queries_beyond_the_range_of_float32_are_not_rounded():
    found = sf.nearest_neighbors(np.float32([0, 1]), 1, queries=[1e100])
    assert found.distances.item() == 1e100

"""Promises 1 to 6: what a call returns, accepts and refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import suffuse as sf
from contracts.registry import ISLAND, arrays_of, collect

ENTRIES = collect("ENTRIES")


def each(condition=lambda entry: True):
    return pytest.mark.parametrize("entry", list(filter(condition, ENTRIES)), ids=str)


def test_every_public_name_has_joined():
    joined = {entry.name for entry in ENTRIES} | set(collect("TYPES"))
    assert joined == set(sf.__all__), "add an Entry under tests/contracts/entries/"


@each(lambda entry: entry.labels)
def test_no_answer_is_invented(entry):
    result = entry.call(entry.sample())
    assert result.reached[: ISLAND.start].all()
    assert not result.reached[ISLAND].any()
    assert (result.labels[ISLAND] == -1).all()
    assert (result.proba[ISLAND] == [0.5, 0.25, 0.25]).all()
    assert_allclose(result.proba.sum(axis=1), 1)
    assert_array_equal(result.confidence, result.proba.max(axis=1))


@each()
def test_the_number_of_threads_changes_no_bit(entry):
    data = entry.sample()
    one, *others = (arrays_of(entry.call(data, n_jobs=n_jobs)) for n_jobs in (1, 2, 5))
    for other in others:
        np.testing.assert_equal(other, one)


@each(lambda entry: entry.scale_free)
@pytest.mark.parametrize("factor", [1e-200, 0.1, 1e200])
def test_the_unit_of_the_weights_does_not_matter(entry, factor):
    weights = sparse.csr_array(entry.sample())
    expected = entry.scale_free(entry.call(weights))
    assert_allclose(entry.scale_free(entry.call(weights * factor)), expected, atol=1e-5)


def containers(entry, folder):
    data = entry.sample()
    yield from (data.astype(dtype) for dtype in (np.float32, np.int64, np.uint16, ">f8"))
    yield np.asfortranarray(data)
    yield np.repeat(data, 2, axis=1)[:, ::2]
    yield data[::-1].copy()[::-1]
    np.save(folder / "data.npy", data)
    yield np.load(folder / "data.npy", mmap_mode="r")
    if entry.takes == "dense features":
        return
    matrix = sparse.csr_array(data)
    yield from (matrix.asformat(name, copy=True) for name in ("csr", "csc", "coo", "bsr", "lil"))
    yield matrix.todok()
    yield sparse.csr_matrix(data)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    yield matrix


@each(lambda entry: entry.takes != "texts")
def test_any_container_gives_the_same_result_and_is_left_alone(entry, tmp_path):
    data = entry.sample()
    expected = arrays_of(entry.call(data))
    for container in containers(entry, tmp_path):
        what = f"{type(container).__name__} of {container.dtype}"
        for got, wanted in zip(arrays_of(entry.call(container)), expected, strict=True):
            if wanted.dtype.kind == "f":
                assert_allclose(got, wanted, rtol=1e-3, atol=1e-4, err_msg=what)
            else:
                assert_array_equal(got, wanted, err_msg=what)
        assert np.array_equal(
            container.toarray() if sparse.issparse(container) else container, data
        )


@each(lambda entry: entry.takes != "texts")
def test_a_bad_number_is_named_with_its_place(entry):
    for value in [np.nan, np.inf, -2.5] if entry.takes == "graph" else [np.nan, np.inf]:
        data = entry.sample()
        data[17, 13] = value
        with pytest.raises(ValueError, match=f"(?is)(?=.*17)(?=.*13)(?=.*{value})"):
            entry.call(data)


@each()
def test_nonsense_is_refused(entry):
    data = entry.sample()
    complex_numbers = np.full(20, 1j) if entry.takes == "texts" else data * 1j
    for nonsense in (np.full((20, 20), "text"), complex_numbers):
        with pytest.raises((TypeError, ValueError)):
            entry.call(nonsense)
    with pytest.raises(ValueError, match="n_jobs is 0"):
        entry.call(data, n_jobs=0)


@each(lambda entry: entry.quadratic)
def test_too_large_is_said_up_front(entry):
    with pytest.raises(ValueError, match=r"GiB.*knn_graph"):
        entry.call(np.arange(2e6)[:, None])

"""One rule for scale, for arrays and frames alike."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_iris, load_wine, make_moons

from suffuse.encoding import Encoder

RNG = np.random.default_rng(0)
NORMAL, DIGITS = RNG.normal(size=(500, 64)), load_digits().data
TALL = RNG.normal(size=(3000, 300))
ALIKE = {
    "pixels": DIGITS,
    "embedding": NORMAL * RNG.uniform(0.5, 2, 64),
    "moons": make_moons(300, noise=0.05, random_state=0)[0],
    "iris": load_iris().data,
    "more than the sample": TALL,
}
UNLIKE = {
    "wine": load_wine().data,
    "pixels and a price": np.c_[DIGITS, RNG.normal(size=len(DIGITS)) * 1e4],
    "one narrow column": NORMAL[:, :9] * ([1e4] * 8 + [10]),
    "more than the sample": TALL * np.geomspace(1, 100, 300),
}


def encode(data, *arguments, **keywords):
    return Encoder(*arguments, **keywords).fit_transform(data).values


@pytest.mark.parametrize("name", ALIKE)
def test_columns_in_one_unit_are_left_alone(name):
    X = np.ascontiguousarray(ALIKE[name])
    assert np.shares_memory(encode(X), X)
    assert np.array_equal(encode(pd.DataFrame(X)), X[:, np.ptp(X, axis=0) > 0])


@pytest.mark.parametrize("name", UNLIKE)
def test_columns_in_different_units_are_standardised(name):
    X = UNLIKE[name]
    varies, encoder = np.ptp(X, axis=0) > 0, Encoder()
    rows = encoder.fit_transform(X).values
    assert encoder.standardised
    assert np.array_equal(encode(pd.DataFrame(X)), rows[:, varies])
    assert np.median(rows.std(axis=0)) == pytest.approx(1, abs=1e-3)
    assert np.array_equal(encode(X, "none"), X)


def test_standard_gives_z_scores_where_there_is_no_outlier():
    X = RNG.uniform(size=(200, 3)) * [1, 2, 3] + 5
    np.testing.assert_allclose(encode(X, "standard"), (X - X.mean(0)) / X.std(0), atol=1e-6)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", TALL.astype(np.float32).reshape(-1, 20, 15))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    encoder = Encoder()
    assert np.shares_memory(encoder.fit_transform(mapped).values, mapped)
    assert np.shares_memory(encoder.transform(mapped[:9]).values, mapped)
    assert encoder.columns == {}
    assert encoder.sources.tolist() == list(range(300))


@pytest.mark.parametrize("wild", [9999, -1e200])
@pytest.mark.parametrize("units", [[1, 1, 1], [1, 100, 0.01]])
def test_one_outlier_changes_little(wild, units):
    clean = NORMAL[:, :3] * units
    X = clean.copy()
    X[0, 0] = wild
    rows, expected = encode(X), encode(clean)
    np.testing.assert_allclose(pdist(rows[1:]), pdist(expected[1:]), rtol=0.1)
    assert 2 * np.abs(expected).max() < np.sign(wild) * rows[0, 0] < 3000


def test_a_few_numbers_beside_categories_are_standardised_sooner():
    frame = pd.DataFrame({"bill": RNG.uniform(3, 51, 200), "tip": RNG.uniform(1, 10, 200)})
    assert not Encoder().fit(frame).standardised
    assert Encoder().fit(frame.assign(day=["sat", "sun"] * 100)).standardised


def test_a_category_weighs_as_much_as_a_typical_number():
    rows = encode(pd.DataFrame({"x": [0, 0, 6, 6], "c": ["a", "b", "a", "b"]}))
    assert rows.tolist() == [[-3, 3, 0], [-3, 0, 3], [3, 3, 0], [3, 0, 3]]


@pytest.mark.parametrize("scale", ["auto", "standard"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e8)])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, "mixed"])
def test_extreme_units_keep_the_distances(scale, unit, offset, form):
    X = NORMAL[:50, :3]

    def distances(values):
        data = pd.DataFrame(values).assign(c=["a", "b"] * 25) if form == "mixed" else form(values)
        found = pdist(encode(data, scale))
        return found / found.mean()

    np.testing.assert_allclose(distances(X * unit + offset), distances(X), rtol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_cosine_never_shifts(form):
    X = np.c_[RNG.uniform(5, 6, (50, 2)), np.full(50, 3)]
    assert np.array_equal(encode(form(X), metric="cosine"), X)
    rows = encode(form(X[:, :2]), "standard", metric="cosine")
    np.testing.assert_allclose(rows, X[:, :2] / X[:, :2].std(axis=0))


def test_sparse_rows_are_scaled_only_on_demand_and_stay_sparse():
    dense = np.c_[np.where(NORMAL[:, :3] > 1, NORMAL[:, :3], 0) * [1e-200, 1, 1e200], np.zeros(500)]
    X = sparse.csr_array(dense)
    assert (encode(X) != X).nnz == 0
    encoder = Encoder("standard")
    rows = encoder.fit_transform(X).values
    plain = dense[:, :3] / [1e-200, 1, 1e200]
    assert isinstance(rows, sparse.csr_array)
    np.testing.assert_allclose(rows.toarray()[:, :3], plain / plain.std(axis=0))
    assert np.array_equal(encoder.transform(dense).values, rows.toarray())


def test_nan_is_an_error_in_an_array_and_a_gap_in_a_frame():
    X = np.array([[1, 0.5], [np.nan, 1], [3, 2]])
    with pytest.raises(ValueError, match="rows has NaN at row 1, column 0"):
        Encoder().fit(X, "rows")
    assert encode(pd.DataFrame(X))[:, 0].tolist() == [1, 2, 3]


def test_arrays_load_no_table_library():
    code = (
        "import sys; from suffuse.encoding import Encoder;"
        "Encoder.from_state(Encoder().fit([[1, 100], [2, 300]]).state()).transform([[1, 2]]);"
        "assert not {'pyarrow', 'sklearn', 'pandas', 'polars', 'narwhals'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

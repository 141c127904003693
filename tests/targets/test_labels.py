"""Labels in every container and type, and how they come back."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import suffuse as sf
from suffuse.targets import as_labels

# Node 1 hangs on node 0, and node 3 is alone.
GRAPH = sf.Graph.from_edges([0], [1], nodes=range(4))
NAMED = sf.Graph.from_edges(["w"], ["x"], nodes=list("wxyz"))
NAN = np.nan
WORDS = ["b", None, "a", None]
ONE_HOT = np.array([[0, 1], [0, 0], [1, 0], [0, 0]])


def spread(y, graph=GRAPH, **options):
    return sf.label_propagation(graph, y, **options)


@pytest.mark.parametrize(
    ("y", "first", "third", "marker", "dtype"),
    [
        ([5, -1, 2, -1], 5, 2, -1, int),
        (np.array([5, -1, -7, -1], np.int8), 5, -7, -1, np.int8),
        ([2**62 + 1, None, 2**62, None], 2**62 + 1, 2**62, None, object),
        (np.array([0.5, NAN, 2, NAN], np.float32), 0.5, 2.0, NAN, np.float32),
        ([0.0, -1.0, 2.0, -1.0], 0.0, 2.0, -1.0, float),
        ([True, None, False, None], True, False, None, object),
        (["cat", -1, "dog", -1], "cat", "dog", -1, object),
        (["cat", NAN, 3, NAN], "cat", 3, NAN, object),
        (np.array(["cat", -1, "dog", -1]), "cat", "dog", "-1", np.array(["cat", -1]).dtype),
        (np.array(["b", "", "a", ""]), "b", "a", "", "U1"),
        (np.array([b"b", b"", b"a", b""]), b"b", b"a", b"", "S1"),
        (np.array([[5], [-1], [2], [-1]]), 5, 2, -1, int),
        (np.ma.array([5, 0, 2, 0], mask=[0, 1, 0, 1]), 5, 2, None, object),
        (pd.Series(WORDS, dtype="string"), "b", "a", pd.NA, object),
        (pd.Series(WORDS, dtype="category"), "b", "a", NAN, object),
        (pd.Series([5, None, 2, None], dtype="Int64"), 5, 2, pd.NA, object),
        (pd.Categorical([5, None, 2, None]), 5, 2, NAN, object),
        (pd.DataFrame({"y": [5, -1, 2, -1]}), 5, 2, -1, int),
        (pl.Series(WORDS), "b", "a", None, object),
        (pl.Series(WORDS, dtype=pl.Categorical), "b", "a", None, object),
        (pl.Series(["b", "", "a", ""], dtype=pl.Categorical), "b", "a", "", None),
        (pl.Series([5, None, 2, None]), 5, 2, None, object),
        (pa.array(WORDS).dictionary_encode(), "b", "a", None, object),
        (pa.chunked_array([[5, None], [2, None]]), 5, 2, None, object),
        ({2: "a", 0: "b"}, "b", "a", None, object),
        ({0: 5, 2: 2}, 5, 2, -1, int),
        ({0: 0.5, 2: 2.5}, 0.5, 2.5, NAN, float),
        ({0: np.uint8(255), 2: np.uint8(0)}, 255, 0, -1, np.int16),
        ({0: np.uint64(2**64 - 1), 2: np.uint64(0)}, 2**64 - 1, 0, -1, object),
        (ONE_HOT, 1, 0, -1, int),
        (ONE_HOT.tolist(), 1, 0, -1, int),
        (sparse.coo_matrix(ONE_HOT), 1, 0, -1, int),
        (pd.get_dummies(pd.Series(WORDS)), "b", "a", None, object),
    ],
)
def test_labels_come_back_as_they_came(y, first, third, marker, dtype):
    labels = spread(y).labels
    assert repr(labels.tolist()) == repr([first, first, third, marker])
    assert dtype is None or labels.dtype == dtype


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float16, "U4", "datetime64[D]"])
def test_the_type_is_kept_when_every_node_is_reached(dtype):
    y = np.array([1, 0, 0, 1]).astype(dtype)
    assert_array_equal(spread(y).labels, y, strict=True)


def test_soft_rows_are_scaled_to_sum_one():
    result = spread([[1, 3], [0, 0], [0.2, 0], [NAN, NAN]])
    assert_allclose(result.proba, [[0.25, 0.75], [0.25, 0.75], [1, 0], [0.625, 0.375]])


@pytest.mark.parametrize(
    ("y", "unlabeled", "expected"),
    [
        ([-1, 0, 1, 0], 0, [-1, -1, 1, 0]),
        ([-1, None, 1, None], None, [-1, -1, 1, None]),
        ({0: -1, 2: 1}, None, [-1, -1, 1, None]),
        ([1, -1, 1, -1], -1, [1, 1, 1, -1]),
        (["", "?", "a", "n/a"], ["?", "n/a"], ["", "", "a", "?"]),
        (np.array([0, 255, 1, 255], np.uint8), 255, [0, 0, 1, 255]),
    ],
)
def test_unlabeled_overrides_the_marker(y, unlabeled, expected):
    assert spread(y, unlabeled=unlabeled).labels.tolist() == expected


@pytest.mark.parametrize("y", [[-1, 1, 1, -1], [-1, NAN, 1, NAN], {0: -1, 2: 1}])
def test_classes_minus_and_plus_one_are_not_taken_for_one_class(y):
    with pytest.raises(ValueError, match="unlabeled="):
        spread(y)


def test_a_single_one_among_minus_ones_is_a_label():
    with pytest.warns(sf.SuffuseWarning, match="unlabeled="):
        assert spread([1, -1, -1, -1]).labels.tolist() == [1, 1, -1, -1]


def test_a_series_indexed_by_node_names_goes_by_name():
    assert spread(pd.Series({"y": "a", "w": "b"}), NAMED).labels.tolist() == ["b", "b", "a", None]


def test_a_shuffled_index_goes_by_position_when_nodes_have_no_names():
    y = pd.Series([5, -1, 2, -1], index=[3, 1, 0, 2])
    assert spread(y, GRAPH.to_scipy()).labels.tolist() == [5, 5, 2, -1]


def test_a_prior_from_value_counts_goes_by_name():
    prior = pd.Series(list("bbba")).value_counts()
    assert_allclose(spread(WORDS, class_prior=prior).prior, [0.25, 0.75])


def test_continuous_labels_are_refused():
    with pytest.raises(ValueError, match="propagate_values"):
        spread(np.linspace(0, 1, 30), np.zeros((30, 30)))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 2], "y has 2 entries, but there are 4"),
        ([-1, None, "", NAN], "no labels"),
        ({}, "no labels"),
        (np.zeros((4, 2)), "no labels"),
        ({9: "a"}, "y names 9"),
        (None, "y must be a sequence"),
        ("abcd", "y must be a sequence"),
        ([0, [1, 2], 0, 0], r"y\[1\] is \[1, 2\]"),
        (np.zeros((4, 2, 2)), r"shape \(4, 2, 2\)"),
        ([[1, 0], [0, 0], [0, -2], [0, 0]], r"y\[2\] has -2.0 in column 1"),
        ([[1, 0], [NAN, 1], [0, 1], [0, 0]], r"y\[1\] has nan in column 0"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        spread(y)


def test_a_class_for_each_of_a_million_rows_is_refused():
    with pytest.raises(ValueError, match=r"GiB.*label_values"):
        spread(np.arange(10**6), sparse.csr_array((10**6, 10**6)))


def test_encoding_makes_no_matrix_of_all_rows_by_classes():
    n, n_classes = 100_000, 100
    y = np.full(n, -1)
    y[:n_classes] = np.arange(n_classes)
    as_labels(y, np.arange(n))  # Imports would count as memory.
    tracemalloc.start()
    as_labels(y, np.arange(n))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n_classes

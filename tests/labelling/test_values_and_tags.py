"""`label_values` and `label_tags`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, r2_score

import suffuse as sf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 5))
AMOUNTS = 3 * X[:, 0] + 2 * np.abs(X[:, 1]) + RNG.normal(0, 0.5, len(X))
MARKS = X[:, :3] > 0.3
NAMES = np.array(["a", "b", "c"])
N_KNOWN = 300
LISTS = [NAMES[row].tolist() for row in MARKS[:N_KNOWN]]


@pytest.fixture(scope="module")
def values():
    return sf.label_values(X[:800], dict(enumerate(AMOUNTS[:N_KNOWN])))


@pytest.fixture(scope="module")
def tags():
    return sf.label_tags(X[:800], dict(enumerate(LISTS)))


def test_known_values_are_kept_and_the_others_found(values):
    assert_array_equal(values.values[:N_KNOWN], AMOUNTS[:N_KNOWN])
    r2 = r2_score(AMOUNTS[N_KNOWN:800], values.values[N_KNOWN:])
    assert r2 > 0.92
    assert values.model.expected_r2 == pytest.approx(r2, abs=0.03)


def test_intervals_hold_nine_values_in_ten(values):
    new = values.model.predict(X[800:])
    low, high = np.concatenate([values.interval, new.interval])[N_KNOWN:].T
    truth = AMOUNTS[N_KNOWN:]
    assert 0.86 < ((low <= truth) & (truth <= high)).mean() < 0.96


def test_few_values_give_no_interval():
    result = sf.label_values(X[:50], {0: -1, 1: 2, 2: 5})
    assert result.values[0] == -1
    assert (result.interval[3:] == [-np.inf, np.inf]).all()


def test_known_tags_are_kept_and_the_others_found(tags):
    assert tags.tags[:N_KNOWN].tolist() == LISTS
    f1 = f1_score(MARKS[N_KNOWN:800], tags.has_tag[N_KNOWN:], average="micro")
    assert f1 > 0.93
    assert tags.model.expected_f1 == pytest.approx(f1, abs=0.04)


@pytest.mark.parametrize(("task", "part"), [("values", "interval"), ("tags", "proba")])
def test_an_answer_depends_on_neither_the_file_nor_the_batch(task, part, request, tmp_path):
    model = request.getfixturevalue(task).model
    model.save(tmp_path / "model")
    expected = getattr(model.predict(X[800:]), part)
    loaded = sf.load_model(tmp_path / "model")
    assert_array_equal(getattr(loaded.predict(X[800:]), part), expected)
    assert_allclose(getattr(loaded.predict(X[807:808]), part), expected[7:8], atol=1e-5)


def test_on_a_graph_nothing_is_invented():
    graph = sf.Graph.from_edges([0, 1, 2, 3, 5], [1, 2, 3, 4, 6])
    values = sf.label_values(graph, {0: 10, 4: 30}).values
    assert (np.diff(values[:5]) > 0).all()
    assert values[2] == pytest.approx(20, abs=0.01)
    assert np.isnan(values[5:]).all()
    tags = sf.label_tags(graph, {0: ["a", "b"], 4: ["c"]}).tags
    assert tags[[1, 3, 5]].tolist() == [["a", "b"], ["c"], None]


FORMS = [["a", "b"], None, ["c"], None]


@pytest.mark.parametrize(
    "y",
    [
        ["a; b", "", "c", None],
        ["b|a", None, "c", np.nan],
        ["['a', 'b']", None, '["c"]', None],
        pd.Series(FORMS),
        pl.Series(FORMS),
        pa.array(FORMS),
        pd.DataFrame([[1, 1, 0], [np.nan] * 3, [0, 0, 1], [np.nan] * 3], columns=NAMES),
    ],
)
def test_tags_may_come_in_any_form(y):
    result = sf.label_tags([[0.0], [0.1], [1.0], [1.1]], y)
    assert result.tags.tolist() == [["a", "b"], ["a", "b"], ["c"], ["c"]]


@pytest.mark.parametrize(
    ("function", "y", "message"),
    [
        (sf.label, AMOUNTS[:40], "label_values"),
        (sf.label, ["a;b", "a"] * 20, "label_tags"),
        (sf.label, [["a", "b"], ["a"]] * 20, "label_tags"),
        (sf.label_values, [None] * 40, "no known value"),
        (sf.label_values, [1, "many"] * 20, "many"),
        (sf.label_tags, [[], None] * 20, "no tags"),
        (sf.label_tags, ["a;b", "a,c"] * 20, "give lists"),
    ],
)
def test_a_target_that_does_not_suit_is_refused(function, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(X[:40], y)

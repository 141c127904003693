"""Finding wrong labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs

import suffuse as sf


def test_flipped_labels_come_first_with_their_true_class():
    X, truth = load_digits(return_X_y=True)
    rng, y = np.random.default_rng(0), truth.copy()
    flipped = rng.choice(len(y), 180, replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, 10, 180)) % 10
    errors = sf.find_label_errors(X, y)
    top = errors.rows[:180]
    assert np.isin(top, flipped).mean() >= 0.95
    assert (errors.suggested[:180] == truth[top]).mean() >= 0.95
    assert sorted(errors.rows) == list(range(len(y)))
    assert (np.diff(errors.score) <= 0).all()
    assert ((errors.score > 0.5) == (errors.suggested != errors.given)).all()


@pytest.mark.parametrize("needs_trees", [False, True])
def test_many_labels_are_judged_by_the_candidates_that_a_sample_needs(needs_trees):
    rng = np.random.default_rng(0)
    X, is_wrong = rng.normal(size=(3500, 20)), rng.random(3500) < 0.1
    truth = np.abs(X[:, 0]) > 0.7 if needs_trees else X.sum(axis=1) > 0
    errors = sf.find_label_errors(X, truth ^ is_wrong)
    assert is_wrong[errors.rows[: is_wrong.sum()]].mean() > 0.8


def test_a_misspelt_label_is_named_by_its_row():
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4, 20, 21, 22, 23, 24]}, index=list("abcdefghij"))
    y = ["cat", "cat", "cta", None, "cat", "dog", "dog", "dog", None, "dog"]
    table = sf.find_label_errors(frame, y, k=3).to_frame()
    assert len(table) == 8
    assert table.iloc[0].tolist()[:3] == ["c", "cta", "cat"]


def test_identical_rows_speak_against_each_other():
    errors = sf.find_label_errors([0, 0, 0, 0, 9, 9], list("aabacc"))
    assert (errors.rows[0], errors.suggested[0]) == (2, "a")


def test_a_label_that_no_other_reaches_is_not_judged():
    graph = sf.Graph.from_edges([0, 1, 3], [1, 2, 4])
    errors = sf.find_label_errors(graph, {0: "a", 2: "a", 4: "b"})
    assert (errors.rows[0], errors.suggested[0], errors.score[0]) == (4, "b", 0.5)
    assert sf.find_label_errors(graph, {0: "a"}).score.tolist() == [0.5]


@pytest.mark.parametrize("size", [1, 4, 200])
def test_the_only_label_of_a_group_apart_is_not_suspect(size):
    X, truth = make_blobs(
        [200, 200, size], centers=[[0, 0], [8, 0], [4, 9]], shuffle=False, random_state=0
    )
    y = {row: truth[row] for row in [*range(40), *range(200, 240), 400]}
    errors = sf.find_label_errors(X, y | {5: 1})
    assert errors.rows[errors.score > 0.5].tolist() == [5]


def test_a_label_is_not_suspect_for_being_rare():
    rng = np.random.default_rng(0)
    y = 1 * (rng.random(600) < 0.1)
    errors = sf.find_label_errors(rng.normal(size=(600, 4)), y)
    assert (errors.score[errors.given == 1] > 0.5).mean() < 0.15

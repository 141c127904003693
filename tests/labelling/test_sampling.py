"""Whether the labels look like a random sample, and what follows for the estimates."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier

import suffuse as sf
from sample_rows import blobs, first_labels, public_table
from suffuse.labelling import graph_of

X, TRUTH = blobs(1500, 2, distance=3)


def labels_at(rows):
    return np.where(np.isin(np.arange(len(X)), rows), TRUTH, -1)


def holds(result, y):
    low, high = result.accuracy_interval
    return low <= (result.labels == TRUTH)[y < 0].mean() <= high


@pytest.fixture(scope="module")
def graph():
    return graph_of(X)


def test_random_labels_pass_and_their_interval_holds(graph):
    draws = [labels_at(np.random.default_rng(seed).permutation(len(X))[:80]) for seed in range(5)]
    results = [(sf.label(graph, y), y) for y in draws]
    assert sum(result.sampling == "random" and holds(result, y) for result, y in results) >= 4


@pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")
def test_folds_that_are_surer_than_the_ensemble_raise_no_alarm():
    data, truth = make_blobs(1500, 80, centers=4, cluster_std=9, random_state=0)
    for seed in range(4):
        known = np.random.default_rng(seed).permutation(len(truth)) < 60
        result = sf.label(data, np.where(known, truth, -1))
        assert result.sampling == "random"
        data = result.graph


@pytest.mark.parametrize("is_bare", [False, True])
def test_labels_chosen_by_class_give_an_estimate_but_no_promise(graph, is_bare):
    y = labels_at(np.r_[400:600:2, 401:461:2])
    result = sf.label(sf.knn_graph(X) if is_bare else graph, y)
    assert result.sampling == "by class"
    assert holds(result, y)
    with pytest.warns(sf.SuffuseWarning, match=r"not look like a random sample.*about \d+ of"):
        assert not result.accepted(0.8).any()


@pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")
def test_a_class_with_few_labels_for_its_size_is_not_novel(graph):
    y = labels_at(np.r_[0:400:2, 1:80:2])
    result = sf.label(graph, y)
    assert result.confidence[(y < 0) & (TRUTH == 1)].mean() > 0.8


@pytest.mark.filterwarnings("ignore:the labels do not cover")
@pytest.mark.parametrize("choice", ["lowest in a column", "easiest", "hardest"])
def test_chosen_labels_give_no_estimate(graph, choice):
    lead = np.abs(X[:, 0] - X[:, 1])
    keys = {"lowest in a column": X[:, -1], "easiest": -lead, "hardest": lead}[choice]
    result = sf.label(graph, labels_at(keys.argsort()[:100]))
    assert result.sampling == "biased"
    assert result.expected_accuracy is result.accuracy_interval is None
    with pytest.warns(sf.SuffuseWarning, match="not look like a random sample"):
        assert not result.accepted(0.8).any()


def test_checks_make_chosen_labels_honest(graph):
    easiest = np.abs(X[:, 0] - X[:, 1]).argsort()[-300:]
    checks = sf.suggest(graph, labels_at(easiest), 150, purpose="check")
    y = labels_at(np.r_[easiest, checks])
    result = sf.label(graph, y, checks=checks)
    assert result.sampling == "random"
    assert holds(result, y)
    assert 140 < len(result.model.assessment.calibration.errors) <= 150
    taken = result.accepted(0.85)
    assert taken.sum() > 300
    assert (result.labels == TRUTH)[taken].mean() >= 0.85
    as_mask = sf.label(graph, y, checks=np.isin(np.arange(len(X)), checks))
    assert_array_equal(as_mask.accepted(0.85), taken)


def test_only_the_checks_count_towards_a_promise():
    rows, truth = blobs(400, 2)
    result = sf.label(rows, first_labels(truth, 200), checks=range(20))
    with pytest.warns(sf.SuffuseWarning, match="too few"):
        assert not result.accepted(0.95).any()


@pytest.mark.parametrize("checks", [[], np.zeros(100, bool)])
def test_no_checks_are_as_none(checks):
    rows, y = X[:100], first_labels(TRUTH[:100], 30)
    assert sf.label(rows, y, checks=checks).accuracy_interval == sf.label(rows, y).accuracy_interval


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ([0, 2], "the row 2, which has no label"),
        ([-1], "the row -1"),
        ([True, True], "mask of shape .2,., but there are 4 rows"),
        (["a"], "positions of rows"),
        ([[0, 1]], "positions of rows"),
    ],
)
def test_bad_checks_are_named(checks, message):
    with pytest.raises((ValueError, TypeError), match=f"^checks .*{message}"):
        sf.label(X[:4], [0, 1, -1, -1], checks=checks)


def test_the_first_rows_of_a_sorted_table_do_not_cover_it(data_dir):
    frame, truth = public_table(data_dir, "segment")
    order = frame["intensity-mean"].argsort(kind="stable")
    with pytest.warns(sf.SuffuseWarning, match="do not cover the rows"):
        result = sf.label(frame.iloc[order], [*truth[order][:100], *[None] * (len(truth) - 100)])
    assert result.accuracy_interval is None


def test_the_sick_are_called_healthy_with_confidence_no_more_than_by_a_forest(data_dir):
    frame, truth = public_table(data_dir, "hypothyroid")
    numbers, is_sick = pd.get_dummies(frame), truth != "negative"
    data, ours, theirs = frame, [], []
    for seed in range(3):
        known = np.random.default_rng(seed).permutation(len(truth)) < 200
        result = sf.label(data, np.where(known, truth, None))
        forest = RandomForestClassifier(random_state=0).fit(numbers[known], truth[known])
        for found, proba in [(ours, result.proba), (theirs, forest.predict_proba(numbers))]:
            healthy = proba[:, result.classes.tolist().index("negative")]
            found.append((healthy >= 0.9)[is_sick & ~known].mean())
        data = result.graph
    assert np.mean(ours) <= np.mean(theirs) + 0.02


def test_checks_amid_rows_labelled_in_bulk_do_not_flatter_the_rest():
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(1500, 2))
    is_easy = points[:, 0] < 0.7
    truth = np.where(is_easy, points[:, 0] < 0.35, rng.integers(2, size=1500))
    y = np.where(is_easy | (np.arange(1500) < 300), truth, -1)
    with warnings.catch_warnings(action="ignore"):
        low, high = sf.label(points, y, checks=np.arange(300)).accuracy_interval
    assert low < 0.5 < high

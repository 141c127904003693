"""Class shares, precision and recall, and the importances of columns."""

import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from sample_files import messages
from suffuse.labelling import graph_of

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(3, 2000, p=[0.6, 0.3, 0.1])
X = 3 * np.eye(3)[TRUTH] + RNG.normal(size=(2000, 3))


def test_shares_are_covered_by_intervals_narrower_than_the_binomial_ones():
    graph, actual, holds, widths = graph_of(X), np.bincount(TRUTH) / 2000, [], []
    for seed in range(12):
        known = np.random.default_rng(seed).choice(2000, 200, replace=False)
        per_class = sf.label(
            graph, dict(zip(known, TRUTH[known], strict=True)), checks=known
        ).per_class
        low, high = per_class.share_interval.T
        holds.append((low <= actual) & (actual <= high))
        widths.append((high - low) / (3.92 * np.sqrt(actual * (1 - actual) / 200)))
        assert per_class.share.sum() == pytest.approx(1)
    assert np.mean(holds) > 0.88
    assert np.mean(widths) < 0.65


def test_precision_and_recall_are_near_those_on_the_other_rows(tmp_path):
    from sklearn.metrics import precision_recall_fscore_support

    result = sf.label(X, dict(enumerate(TRUTH[:800])))
    precision, recall, *_ = precision_recall_fscore_support(TRUTH[800:], result.labels[800:])
    assert result.per_class.precision == pytest.approx(precision, abs=0.07)
    assert result.per_class.recall == pytest.approx(recall, abs=0.07)
    result.model.save(tmp_path / "model")
    frame = sf.load_model(tmp_path / "model").per_class.to_frame()
    assert list(frame) == ["class", "share", "low", "high", "precision", "recall"]
    assert frame.equals(result.per_class.to_frame())


def test_figures_are_unknown_without_enough_random_labels():
    y = dict(enumerate(TRUTH[:100]))
    suggested = sf.label(X, y, suggested=[0, 1]).per_class.to_frame()
    assert suggested.drop(columns="class").isna().all(axis=None)
    with_rare_class = sf.label(X, y | {100: 3}, checks=range(101)).per_class
    assert np.isnan(with_rare_class.recall).tolist() == [False, False, False, True]


def test_shares_are_exact_when_every_row_is_labelled():
    per_class = sf.label(X[:200], TRUTH[:200]).per_class
    assert (
        pytest.approx(np.tile(np.bincount(TRUTH[:200]) / 200, (2, 1))) == per_class.share_interval.T
    )


@pytest.mark.parametrize("function", [sf.label, sf.label_values])
def test_the_columns_that_decide_are_the_important_ones(function):
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(id=range(2000))
    frame["shop"] = RNG.choice(["north", "south", "west"], 2000)
    y = 1 * ((frame["b"] > 1) ^ (frame["shop"] == "west"))
    importances = function(frame, dict(y[:300])).importances
    assert set(list(importances)[:2]) == {"b", "shop"}
    assert importances["b"] + importances["shop"] > 0.9
    assert importances["id"] == 0
    assert sum(importances.values()) == pytest.approx(1)


def test_texts_wide_arrays_and_bare_graphs_have_importances():
    texts, topics = messages(200)
    y, frame = dict(enumerate(topics[:40])), pd.DataFrame({"noise": X[:200, 0], "body": texts})
    assert sf.label(frame, y).importances["body"] > 0.8
    assert sf.label(texts, y).importances == {"text": 1}
    wide = RNG.normal(size=(400, 300))
    wide[:, 7] += 4 * (np.arange(400) % 2)
    assert next(iter(sf.label(wide, dict(enumerate(np.arange(100) % 2))).importances)) == 7
    assert sf.label(sf.Graph.from_edges([0, 1], [1, 2]), {0: "a", 2: "b"}).importances == {}

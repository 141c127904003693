"""Searching for a rare class, and when to stop."""

from math import comb

import numpy as np
import pytest

import suffuse as sf
from sample_files import TOPICS, messages

TEXTS, TRUTH = messages(300)


@pytest.mark.parametrize(
    "y", [{2: "login"}, {0: "billing", 2: "login"}, {2: "login;urgent", 0: "a;b"}]
)
def test_one_example_brings_the_texts_of_its_class_first(y):
    task = "tags" if ";" in y[2] else "auto"
    rows = sf.suggest(TEXTS, y, 20, find="Login", task=task)
    assert 2 not in rows
    assert np.mean([TRUTH[row] == "login" for row in rows]) >= 0.9


def test_a_description_can_stand_in_for_the_example():
    rows = sf.suggest(TEXTS, None, 20, find="login", classes=TOPICS)
    assert {TRUTH[row] for row in rows} == {"login"}


@pytest.mark.parametrize("as_graph", [False, True])
def test_a_rare_group_of_a_table_or_graph_is_found_after_reading_little(as_graph):
    truth = np.arange(2000) % 50 == 0
    X = np.random.default_rng(0).normal(size=(2000, 4)) + 2.5 * truth[:, None]
    data, rows = sf.knn_graph(X) if as_graph else X, [0]
    for _ in range(8):
        rows += sf.suggest(data, {row: truth[row] for row in rows}, 10, find=True).tolist()
    assert truth[rows].sum() >= 36


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"find": "fraud"}, "unknown_class"),
        ({"find": "a", "purpose": "check"}, "conflicting_arguments"),
    ],
)
def test_a_search_that_cannot_start_says_why(options, code):
    with pytest.raises(sf.InputError) as raised:
        sf.suggest(TEXTS, {0: "a"}, 5, **options)
    assert raised.value.code == code


def test_the_confidence_is_the_chance_that_a_random_run_would_have_met_a_missing_row():
    # With 38 found, 95% is missed if 3 are left. The last 400 rows of 962 held none.
    progress = sf.search_progress([True] * 38 + [False] * 400, 1000)
    assert progress.confidence == pytest.approx(1 - comb(959, 400) / comb(962, 400))
    assert not progress.can_stop
    for extra, can_stop in [(progress.n_more - 1, False), (progress.n_more, True)]:
        assert sf.search_progress([1] * 38 + [0] * (400 + extra), 1000).can_stop == can_stop
    assert sf.search_progress([False] * 9, 9).can_stop
    assert not sf.search_progress([False] * 900, 1000).can_stop


def test_the_stated_recall_holds_for_a_mediocre_ranking():
    rng, truth, holds = np.random.default_rng(0), np.arange(1000) < 60, []
    for _ in range(30):
        found, n_read = truth[np.argsort(-rng.normal(1.0 * truth))], 100
        while not (progress := sf.search_progress(found[:n_read], 1000)).can_stop:
            n_read += progress.n_more
        holds.append(progress.n_found >= 57)
    assert np.mean(holds) >= 0.9

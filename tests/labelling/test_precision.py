"""The rows that can be taken unchecked."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import suffuse as sf
from sample_rows import blobs, first_labels
from suffuse.labelling.trust.precision import CalibrationSet

pytestmark = pytest.mark.filterwarnings("error::suffuse.SuffuseWarning")

X, TRUTH = blobs(800, 2)


@pytest.mark.parametrize("precision", [0.5, 0.8, 0.95, 0.99])
@pytest.mark.parametrize("n_wrong", [0, 1, 2, 7])
def test_equal_confidences_get_the_binomial_test(precision, n_wrong):
    sizes = np.arange(n_wrong + 1, 2000)
    fewest = sizes[stats.binom.cdf(n_wrong, sizes, 1 - precision) <= 0.1][0]
    for n, threshold in [(fewest - 1, np.inf), (fewest, 0)]:
        record = CalibrationSet.of(np.full(n, 0.9), 1.0 * (np.arange(n) < n_wrong))
        assert record.threshold(precision) == threshold


def test_the_runs_end_at_the_first_that_fails():
    # 22, 38 and 52 labels allow 0, 1 and 2 errors at 90%. Later runs would pass again.
    confidences, errors = np.linspace(1, 0.999, 300), np.zeros(300)
    errors[[30, 44, 45]] = 1
    assert stats.binom.cdf(3, 300, 0.1) < 0.1
    confidences[22:] -= 0.5
    assert CalibrationSet.of(confidences, errors).threshold(0.9) == confidences[43]


def test_a_threshold_does_not_part_equal_confidences():
    confidences, errors = np.repeat([0.99, 0.6], 100), np.r_[np.zeros(100), np.arange(100) % 2]
    assert CalibrationSet.of(confidences, errors).threshold(0.9) == 0.99


CONFIDENCES = 1 - np.linspace(0, 0.7, 2000) ** 2
# The confidences of all rows, and each one's true chance of being right.
WORLDS = {
    "calibrated": (CONFIDENCES, CONFIDENCES),
    "too sure": (CONFIDENCES, CONFIDENCES**2),
    "just short everywhere": (CONFIDENCES, np.full(2000, 0.895)),
    "worst where surest": (CONFIDENCES, np.where(CONFIDENCES > 0.99, 0.8, 0.92)),
    "few levels": (CONFIDENCES.round(1), CONFIDENCES.round(1) ** 2),
}


def simulate(world, n_labels, n_draws=500):
    """For each draw of labels: the share of the rows that is accepted at 90%, and its precision."""
    rng, (confidences, chances), found = np.random.default_rng(0), WORLDS[world], []
    for rows in rng.integers(len(chances), size=(n_draws, n_labels)):
        record = CalibrationSet.of(confidences[rows], 1.0 * (rng.random(n_labels) > chances[rows]))
        taken = confidences >= record.threshold(0.9)
        found.append((taken.mean(), chances[taken].mean() if taken.any() else 1))
    return np.transpose(found)


@pytest.mark.parametrize("n_labels", [60, 400])
@pytest.mark.parametrize("world", WORLDS)
def test_the_promise_is_broken_in_at_most_a_tenth_of_the_draws(world, n_labels):
    broken = simulate(world, n_labels)[1] < 0.9
    assert stats.binomtest(broken.sum(), len(broken), 0.1, "greater").pvalue > 0.01


def test_most_of_the_rows_that_could_be_accepted_are():
    best = np.mean(np.cumsum(CONFIDENCES) >= 0.9 * np.arange(1, 2001))
    assert simulate("calibrated", 400, 100)[0].mean() > 0.8 * best


def test_overlapping_classes_are_accepted_where_they_are_clear(tmp_path):
    rows, truth = blobs(3000, 2, distance=2)
    result = sf.label(rows[:2000], first_labels(truth[:2000], 400))
    result.model.save(tmp_path / "model")
    new = sf.load_model(tmp_path / "model").predict(rows[2000:])
    for found, right in [
        (result, result.labels == truth[:2000]),
        (new, new.labels == truth[2000:]),
    ]:
        taken = found.accepted(0.9)
        assert right[400:].mean() < 0.9 <= right[taken].mean()
        assert taken.mean() > 0.3
        assert not (found.accepted(0.92) & ~taken).any()
    assert not result.accepted(0.9)[:400].any()
    assert_array_equal(new.accepted(0.9), result.model.predict(rows[2000:]).accepted(0.9))


def test_too_few_labels_accept_nothing_and_those_asked_for_are_enough():
    result = sf.label(X, first_labels(TRUTH, 20))
    with pytest.warns(sf.SuffuseWarning, match="too few") as caught:
        assert not result.accepted(0.95).any()
    n = 20 + int(re.search(r"about (\d+) more", str(caught[0].message))[1])
    assert n < 200
    assert sf.label(result.graph, first_labels(TRUTH, n)).accepted(0.95).sum() == len(X) - n
    with pytest.warns(sf.SuffuseWarning, match="over 100,000 random labels"):
        result.accepted(0.999999)


def test_more_labels_are_not_asked_for_if_they_cannot_help():
    with pytest.warns(sf.SuffuseWarning, match="no better than chance"):
        result = sf.label(X, first_labels(np.random.default_rng(0).permutation(TRUTH), 100))
    with pytest.warns(sf.SuffuseWarning, match="wrong too often"):
        assert not result.accepted(0.9).any()


def test_a_row_with_many_copies_counts_as_many():
    rows = np.where((np.arange(len(X)) % 4 < 2)[:, None], X.mean(axis=0), X)
    result = sf.label(rows, first_labels(TRUTH, 200))
    taken = result.accepted(0.95)
    assert (result.labels == TRUTH)[taken].all()
    assert taken.sum() > 250


def test_a_few_distinct_rows_can_be_accepted():
    rows = np.c_[TRUTH, np.arange(len(X)) % 3]
    assert sf.label(rows, first_labels(TRUTH, 100)).accepted(0.95).sum() == len(X) - 100


@pytest.mark.parametrize("noise", [0, 1e-7])
def test_copies_that_were_labelled_together_count_once(noise):
    rows = np.repeat(X[:200], 4, axis=0) + noise * np.random.default_rng(0).normal(size=X.shape)
    result = sf.label(rows, first_labels(np.repeat(TRUTH[:200], 4), 80))
    with pytest.warns(sf.SuffuseWarning, match="no row is accepted"):
        assert not result.accepted(0.95).any()


def test_labels_that_are_alone_in_their_class_count_as_errors():
    truth = TRUTH.copy()
    truth[::7] = 2 + np.arange(len(truth[::7]))
    result = sf.label(X, first_labels(truth, 140))
    with pytest.warns(sf.SuffuseWarning, match="no row is accepted"):
        assert not result.accepted(0.95).any()


def test_a_wrong_class_prior_breaks_no_promise():
    result = sf.label(X, first_labels(TRUTH, 150), [0.8, 0.2])
    right = result.labels == TRUTH
    assert right.mean() < 0.75
    assert result.accuracy_interval[0] < right[150:].mean()
    assert right[result.accepted(0.9)].mean() >= 0.9


@pytest.mark.parametrize("abstain", [True, False])
def test_rows_unlike_all_the_labels_are_never_accepted(abstain):
    new, truth = blobs(90, 3, seed=1)
    model = sf.label(X, first_labels(TRUTH, 100), abstain=abstain).model
    assert_array_equal(model.predict(new).accepted(0.95), truth < 2)


def test_new_nodes_are_not_accepted_on_the_strength_of_edges():
    noise = np.random.default_rng(0).normal(size=X.shape)
    result = sf.label(sf.knn_graph(X), first_labels(TRUTH, 101), features=noise)
    assert result.accepted(0.95).sum() == len(X) - 101
    with pytest.warns(sf.SuffuseWarning, match="new nodes lack"):
        assert not result.model.predict(noise[:50]).accepted(0.95).any()


def test_without_unlabelled_rows_there_is_nothing_to_accept_or_to_warn_of():
    assert not sf.label(X[:10], TRUTH[:10]).accepted().any()
    assert sf.label(X[:0], []).accepted().shape == (0,)


@pytest.mark.parametrize("precision", [0, 1, 95, -0.5, np.nan, "0.9", None])
def test_a_precision_that_is_no_share_is_refused(precision):
    with pytest.raises(ValueError, match=r"^precision is"):
        sf.label([[0.0], [1.0]], ["a", "b"]).accepted(precision)

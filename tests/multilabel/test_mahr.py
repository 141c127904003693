"""MAHR against the NumPy reference, closed forms and scikit-learn's checks."""

import gzip
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import suffuse as sf
from reference.mahr import mahr as reference
from suffuse.multilabel._mahr import fit_mahr


def tagged(n_rows, n_labels, seed=0):
    """Columns that are signed, half zero, negative, tied, binary and constant, and noisy labels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 9))
    X[:, 1:4] *= rng.random((n_rows, 3)) < 0.5
    X[:, 3], X[:, 4], X[:, 5], X[:, 6] = -abs(X[:, 3]), X[:, 4].round(), X[:, 5] > 0, 2
    X[:, 7] = np.exp(X[:, 7] / 2)
    scores = (X - X.mean(axis=0)) @ rng.normal(size=(9, n_labels))
    return X, scores + rng.normal(size=scores.shape) > 1


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize(
    ("n_rows", "n_labels"), [(90, 1), (150, 3), (601, 6), (200, 8), (200, 9), (300, 22)]
)
def test_rounds_match_the_reference(n_rows, n_labels, reuse):
    X, Y = tagged(n_rows + 40, n_labels)
    model = fit_mahr(X[:n_rows], Y[:n_rows], n_rounds=15, reuse=reuse)
    assert model.n_rounds == 15
    scores, positive, negative = reference(X[:n_rows], Y[:n_rows], X[n_rows:], model.steps, reuse)
    assert_allclose(model.decision_function(X), scores, atol=1e-4)
    assert_allclose(model.positive, positive, atol=1e-4)
    assert_allclose(model.negative, negative, atol=1e-4)
    assert_allclose(model.net, positive - negative, atol=1e-4)


def test_the_first_round_is_adaboosts():
    X, y = np.arange(10.0)[:, None], [0, 0, 0, 0, 0, 1, 1, 1, 0, 1]
    scores = sf.MAHR(1).fit(X, y).decision_function([[4.4], [4.6]])
    assert_allclose(scores, np.log(0.9 / 0.1) / 2 * np.array([-1, 1]), rtol=1e-5)


def test_the_seed_breaks_ties_between_equal_features():
    X = np.tile(np.arange(4.0)[:, None], 3)
    models = [fit_mahr(X, X[:, :1] > 1, n_rounds=1, seed=seed) for seed in range(20)]
    assert {model.steps["feature"].item() for model in models} == {0, 1, 2}


def test_threads_and_sparse_input_give_identical_results():
    X, Y = tagged(9000, 21)
    expected = sf.MAHR(8, n_jobs=1).fit(X, Y)
    for form, n_jobs in [(np.asarray, 2), (np.asarray, 7), (sparse.csc_array, 3)]:
        model = sf.MAHR(8, n_jobs=n_jobs).fit(form(X), form(Y))
        assert_array_equal(model.net_reuse_, expected.net_reuse_)
        assert_array_equal(model.decision_function(form(X)), expected.decision_function(X))


def test_reuse_scores_have_the_sign_of_the_dependence_and_are_asymmetric():
    X = np.random.default_rng(0).normal(size=(2000, 12))
    easy = X[:, :5].sum(axis=1) > 0
    Y = np.column_stack([easy, easy & (X[:, 5] * X[:, 6] > 0), ~easy, X[:, 7:].sum(axis=1) > 0])
    net = fit_mahr(X, Y, n_rounds=60).net
    assert net[0, 2] < -5 * abs(net[0, 3])
    assert net[1, 0] > 5 * abs(net[1, 3])
    assert not np.allclose(net, net.T, atol=0.01)


def test_constant_labels_are_predicted_and_change_no_other():
    X, Y = tagged(100, 3)
    model = sf.MAHR().fit(X, np.column_stack([np.zeros(100, bool), Y, np.ones(100, bool)]))
    assert model.n_rounds_ == 18
    assert_array_equal(model.net_reuse_, np.pad(sf.MAHR().fit(X, Y).net_reuse_, 1))
    assert_allclose(model.predict_proba(X)[:, [0, 4]], [[1 / 102, 101 / 102]] * 100)
    assert not sf.MAHR().fit(X, np.zeros((100, 2))).predict(X).any()


def test_features_without_a_split_give_the_shares_of_the_labels():
    Y = np.arange(20)[:, None] < [5, 10]
    model = sf.MAHR(30, reuse=False).fit(sparse.csr_array((20, 3)), Y)
    assert_allclose(model.predict_proba(np.ones((1, 3))), [[0.25, 0.5]], atol=1e-5)


@pytest.mark.parametrize(
    "pair", [(1 + 2**-52, 1 + 2**-51), (1e308, 1.7e308), (-1.7e308, 1.7e308), (-5e-324, 0)]
)
def test_any_two_distinct_values_are_split_for_many_rounds(pair):
    X = np.array(pair)[:, None]
    model = sf.MAHR(500).fit(X, np.eye(2))
    assert_allclose(model.predict_proba(X), np.eye(2), atol=1e-9)


def test_labels_come_back_as_they_were_written():
    X, Y = tagged(100, 3)
    found = sf.MAHR().fit(X, Y).predict(X)
    assert found.dtype == bool
    assert_array_equal(sf.MAHR().fit(X, 2 * Y - 1).predict(X), 2 * found - 1)
    for form in (pd.DataFrame(Y).astype({0: int}), Y.tolist(), sparse.dok_array(Y * 1)):
        assert_array_equal(pickle.loads(pickle.dumps(sf.MAHR().fit(X, form))).predict(X), found)


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        ([[0, 1], [2, 0]], {}, "Y has 2 at row 1, column 0; labels must be binary"),
        ([[0, 1], [1, -1]], {}, "Y has -1 at row 1, column 1"),
        ([[0, 1], [1, np.nan]], {}, "Y has nan at row 1, column 1"),
        ([["a", "b"], ["b", "a"]], {}, "Y has the type"),
        ([[0, 1]], {}, "Y has 1 rows, but X has 2"),
        (np.empty((2, 0)), {}, "at least one row and one label"),
        (np.eye(2), {"n_rounds": 0}, "n_rounds is 0"),
        (np.eye(2), {"n_rounds": 10**14}, "lower n_rounds"),
        (np.eye(2), {"reuse": "no"}, "reuse must be True or False"),
    ],
)
def test_errors_name_the_bad_input(Y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sf.MAHR(**options).fit([[0.0], [1.0]], Y)


def test_fitting_needs_no_scikit_learn():
    code = "import sys, suffuse.multilabel._mahr; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_reuse_lowers_the_hamming_loss_on_scene(data_dir):
    lines = []
    for path in sorted((data_dir / "multilabel" / "scene").glob("*.arff.gz")):
        lines += gzip.decompress(path.read_bytes()).decode().partition("@data")[2].split()
    X, Y = np.hsplit(np.loadtxt(lines, delimiter=","), [294])

    def loss(seed, reuse):
        train, test = np.split(np.random.default_rng(seed).permutation(len(X)), [1500])
        return np.mean(sf.MAHR(reuse=reuse).fit(X[train], Y[train]).predict(X[test]) != Y[test])

    with_reuse, without = (np.mean([loss(s, reuse) for s in range(5)]) for reuse in (True, False))
    assert with_reuse <= 0.09
    assert with_reuse < without

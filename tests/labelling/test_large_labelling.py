"""The short cuts that `label` takes on many rows or classes, and after a few more labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve
from sklearn.datasets import load_digits, make_moons
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from threadpoolctl import threadpool_info, threadpool_limits

import suffuse as sf
from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse.affinity import NeighborIndex
from suffuse.labelling import _pipeline
from suffuse.labelling.candidates import spreading
from suffuse.labelling.data import coarsening
from suffuse.labelling.data.backend import LocalBackend
from suffuse.propagate import Solver


def some_of(truth, count, seed=0):
    y, rows = np.full(len(truth), -1), np.random.default_rng(seed).permutation(len(truth))[:count]
    y[rows] = truth[rows]
    return y


@pytest.fixture(scope="module")
def moons():
    """So many rows that the labels spread over groups. The last 12 are a cluster of their own."""
    X, truth = make_moons(34_000, noise=0.06, random_state=0)
    apart = np.random.default_rng(0).normal([0.5, 0.25], 0.002, (12, 2))
    X, truth = np.vstack([X, apart]), np.append(truth, [2] * 12)
    y = some_of(truth, 40)
    y[-1] = 2
    return X, truth, y, sf.label(X, y, n_jobs=2)


def test_labels_follow_a_manifold_by_way_of_groups(moons):
    _, truth, _, result = moons
    assert isinstance(result._fit.problem.dataset.backend, coarsening.CoarsenedBackend)
    assert (result.labels == truth).mean() > 0.99


def test_a_cluster_smaller_than_a_group_keeps_its_label(moons):
    assert (moons[3].labels[-12:] == 2).all()


def test_groups_give_one_answer_on_any_threads_and_from_the_graph(moons):
    X, _, y, result = moons
    np.testing.assert_array_equal(sf.label(X, y, n_jobs=1).proba, result.proba)
    graph = pickle.loads(pickle.dumps(result.graph))
    np.testing.assert_array_equal(sf.label(graph, y).proba, result.proba)


def test_new_rows_are_answered_from_the_groups_scores(moons):
    X, truth = make_moons(500, noise=0.06, random_state=1)
    assert (moons[3].model.predict(X).labels == truth).mean() > 0.98


def test_groups_solve_the_lumped_system_of_a_slowed_walk(monkeypatch):
    monkeypatch.setattr(coarsening, "_FEWEST_NODES", 0)
    graph = sf.knn_graph(np.random.default_rng(0).random((4000, 2)))
    backend = coarsening.coarsen(LocalBackend(graph, Runtime()), 3)
    nodes, alpha = np.array([5, 50, 500]), 0.99
    solver = Solver("spreading", Runtime(), alpha=alpha, tol=1e-9)
    found = backend.solve(solver, nodes, np.eye(3)).scores

    weights, groups = graph.to_scipy(), backend.group_of_node
    degrees = sparse.diags_array(weights.sum(axis=1))
    members = sparse.csr_array((np.ones(4000), groups, np.arange(4001)))
    sources = np.zeros((4000, 3))
    sources[nodes] = np.diag(np.sqrt(degrees.diagonal()[nodes]))
    system = members.T @ (degrees - alpha * (weights + degrees) / 2) @ members
    expected = members @ spsolve(system.tocsc(), members.T @ sources)
    expected /= expected.sum(axis=1, keepdims=True)
    for _ in range(3):
        expected = weights @ expected / degrees.diagonal()[:, None]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.bincount(groups).max() <= 8


def test_many_classes_keep_few_scores_and_their_model_is_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(spreading, "_MANY_SCORES", 0)
    rng = np.random.default_rng(0)
    # Each class is a line, much longer than its distance from the next.
    truth = np.arange(8000) % 80
    X = np.column_stack([truth, np.repeat(np.linspace(0, 10, 100), 80)])
    X += rng.normal(0, 0.01, X.shape)
    y = some_of(truth, 800)
    result = sf.label(X, y, scale="none")
    peer = NearestCentroid().fit(X[y >= 0], y[y >= 0]).predict(X)
    assert (result.labels == truth).mean() > max(0.97, (peer == truth).mean())
    tables = [getattr(each, "table", None) for each in result.model.predictor.transforms]
    assert [table.nnz <= 8 * len(X) for table in tables if sparse.issparse(table)] == [True]
    result.model.save(tmp_path / "model")
    again = sf.load_model(tmp_path / "model").predict(X[:500] + 0.01)
    np.testing.assert_array_equal(again.proba, result.model.predict(X[:500] + 0.01).proba)
    assert (again.labels == truth[:500]).mean() > 0.9


@pytest.fixture
def many_classes():
    """Duplicates and an empty row are among the rows."""
    rng, truth = np.random.default_rng(0), np.arange(3000) % 300
    X = 3 * rng.normal(size=(300, 8))[truth] + rng.normal(size=(3000, 8))
    X[-20:], X[-21] = X[:20], np.nan
    return pd.DataFrame(X), truth, np.where(np.arange(3000) < 900, truth, -1)


def test_probabilities_that_are_not_stored_give_the_same_answers(many_classes, monkeypatch):
    frame, _, y = many_classes
    stored = sf.label(frame, y)
    monkeypatch.setattr("suffuse.labelling.ensemble.ensemble._MAX_STORED_SCORES", 0)
    lazy = pickle.loads(pickle.dumps(sf.label(frame, y)))
    assert repr(lazy) == repr(stored)
    pd.testing.assert_frame_equal(lazy.to_frame(), stored.to_frame())
    assert "proba" not in vars(lazy)
    np.testing.assert_allclose(lazy.proba, stored.proba, atol=1e-4)
    y[1000] = 100
    assert (sf.label(lazy, y).labels == sf.label(stored, y).labels).all()


def test_the_short_cuts_for_many_classes_lose_nothing(many_classes, monkeypatch):
    frame, truth, y = many_classes
    quick = sf.label(frame, y)
    monkeypatch.setattr("suffuse.labelling.ensemble.logistic.MANY_CLASSES", 1000)
    monkeypatch.setattr("suffuse.labelling.candidates.kmeans.MANY_CLASSES", 1000)
    np.testing.assert_allclose(quick.proba, sf.label(frame, y).proba, atol=0.01)
    assert np.mean(quick.labels == truth) > 0.85


def test_a_short_search_answers_new_rows_as_a_long_one_does(monkeypatch, tmp_path):
    rng, truth = np.random.default_rng(0), np.arange(12_000) % 4
    X = rng.normal(size=(4, 30))[truth] + 2.5 * rng.normal(size=(12_000, 30))
    new, y = np.vstack([X[11_000:], X[:5], X[:5] + 100]), some_of(truth[:11_000], 1000)
    sf.label(X[:11_000], y).model.save(tmp_path / "model")
    model = sf.load_model(tmp_path / "model")
    monkeypatch.setattr("suffuse.labelling.model.predictor._FEW_NEIGHBORS", 10)
    short, long = model.predict(new), sf.label(X[:11_000], y).model.predict(new)
    assert model.predictor.lookup.k == 3
    assert (short.labels == long.labels).all()
    assert short.reached.tolist() == [True] * 1005 + [False] * 5
    assert np.abs(short.novelty - long.novelty).mean() < 0.03


def test_few_scores_reach_far_rows_beside_a_label_without_edges(monkeypatch):
    monkeypatch.setattr(spreading, "_MANY_SCORES", 0)
    # Each class is a chain of 400 rows that share words with the next, labelled at one end.
    n_rows = 66 * 400
    truth, rows = np.arange(n_rows) // 400, np.repeat(np.arange(n_rows), 3)
    words = rows + 3 * truth[rows] + np.tile([0, 1, 2], n_rows)
    X = sparse.block_diag([sparse.csr_array((np.ones(len(rows)), (rows, words))), [[1.0]]], "csr")
    y = np.append(np.where(np.arange(n_rows) % 400 == 0, truth, -1), 0)
    result = sf.label(X, y, metric="cosine")
    (table,) = (
        each.table
        for each in result.model.predictor.transforms
        if sparse.issparse(getattr(each, "table", None))
    )
    np.testing.assert_array_equal(table.argmax(axis=1)[:-1], truth)


@pytest.mark.parametrize("n_columns", [24, 200])
def test_a_rough_search_has_distances_within_a_percent(n_columns):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(30_000, 8)) @ rng.normal(size=(8, n_columns))).astype(np.float32)
    found = NeighborIndex(X, rough=True, expect_new_rows=False).neighbors
    direct = np.linalg.norm(X[:2000, None] - X[found.indices[:2000]], axis=2)
    assert not found.exact
    np.testing.assert_allclose(found.distances[:2000], direct, rtol=0.01)


@pytest.fixture(scope="module")
def digits():
    X, truth = load_digits(return_X_y=True)
    return X, truth, sf.label(X, some_of(truth, 100))


@pytest.fixture
def trials(monkeypatch):
    """The calls of the cross-validation."""
    calls, real = [], _pipeline.cross_validate
    monkeypatch.setattr(_pipeline, "cross_validate", lambda *args: calls.append(1) or real(*args))
    return calls


def test_a_few_more_labels_are_learned_without_trials(digits, trials):
    X, truth, first = digits
    wrong = np.flatnonzero(first.labels != truth)
    y = some_of(truth, 100)
    y[wrong[::4][:20]] = truth[wrong[::4][:20]]
    second = sf.label(first, y)
    assert len(sf.suggest(second, y, 5)) == 5
    assert not trials
    assert (second.blend, second.accuracy_interval) == (first.blend, first.accuracy_interval)
    np.testing.assert_array_equal(second.labels[y >= 0], y[y >= 0])
    before, after, afresh = (
        (each.labels == truth)[y < 0].mean() for each in (first, second, sf.label(X, y))
    )
    assert after > max(before, afresh - 0.02)
    assert (second.model.predict(X).labels == second.labels).mean() > 0.99


def test_growth_is_counted_from_the_last_trials(digits, trials):
    _, truth, result = digits
    for count, n_trials in [(115, 0), (125, 0), (126, 1), (150, 1)]:
        result = sf.label(result, some_of(truth, count))
        assert len(trials) == n_trials


@pytest.mark.parametrize("change", ["changed", "removed", "class", "checks", "prior"])
def test_any_other_change_gives_the_answer_of_a_first_call(digits, change):
    _, truth, first = digits
    y, options = some_of(truth, 105), {}
    row = first.labelled[0]
    match change:
        case "changed":
            y[row] = (y[row] + 1) % 10
        case "removed":
            y[row] = -1
        case "class":
            y[np.flatnonzero(y < 0)[0]] = 10
        case "checks":
            options = {"checks": first.labelled[:50]}
        case "prior":
            options = {"class_prior": [0.1] * 10}
    expected = sf.label(first.graph, y, **options)
    np.testing.assert_array_equal(sf.label(first, y, **options).proba, expected.proba)


def test_new_features_are_tried(digits):
    X, truth, _ = digits
    graph, y = sf.knn_graph(X), some_of(truth, 100)
    expected = sf.label(graph, y, features=X)
    for first in (sf.label(graph, y), sf.label(graph, y, features=X[:, :20])):
        np.testing.assert_array_equal(sf.label(first, y, features=X).proba, expected.proba)


@pytest.mark.parametrize("options", [{"candidates": [GaussianNB()]}, {"class_prior": [0.1] * 10}])
def test_options_do_not_outlive_their_call(digits, options):
    _, truth, plain = digits
    y = some_of(truth, 100)
    first = sf.label(plain, y, **options)
    np.testing.assert_array_equal(sf.label(first, y).proba, plain.proba)


def test_a_read_only_view_of_changing_rows_is_copied(digits):
    rows, truth = digits[0].astype(np.float32), digits[1]
    view, new = rows.view(), rows[:50] + 0.5
    view.flags.writeable = False
    model = sf.label(view, some_of(truth, 100)).model
    before = model.predict(new).proba
    rows[:] = 0
    np.testing.assert_array_equal(model.predict(new).proba, before)


def test_rows_that_were_set_apart_are_judged_again():
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([0, 6, 40], 200)[:, None]
    y = np.full(600, -1)
    y[:20], y[200:220] = 0, 1
    first = sf.label(X, y)
    assert not first.reached[400:].any()
    y[400] = 0
    assert sf.label(first, y).reached[400:].mean() > 0.5


def test_blas_gets_its_threads_back_when_the_last_job_ends():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    with threadpool_limits(2):
        before = counts()
        with one_blas_thread:
            with one_blas_thread:
                pass
            assert counts() <= {1}
        assert counts() == before


def test_a_warning_from_the_trials_points_at_the_caller():
    rng = np.random.default_rng(0)
    with pytest.warns(sf.SuffuseWarning, match="no better than chance") as caught:
        sf.label(rng.normal(size=(400, 3)), some_of(rng.integers(2, size=400), 100))
    assert caught[0].filename == __file__

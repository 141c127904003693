"""Values and tags have everything that the pipeline gives to classes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import suffuse as sf
from suffuse.targets import Source, as_labels

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (600, 2))
TRUTH = {
    "classes": np.where(X[:, 0] > 0, "right", "left"),
    "values": 10 * X[:, 0] + RNG.normal(scale=0.3, size=len(X)),
    "tags": [["east"] * (x > 0) + ["north"] * (y > 0) for x, y in X.tolist()],
}
FUNCTIONS = {"classes": sf.label, "values": sf.label_values, "tags": sf.label_tags}
METRICS = {"classes": "expected_accuracy", "values": "expected_r2", "tags": "expected_f1"}
each_task = pytest.mark.parametrize("task", TRUTH)


def first(task, n):
    return {row: TRUTH[task][row] for row in range(n)}


@each_task
def test_suggested_labels_give_an_estimate_only_with_checks(task):
    def estimate(**purposes):
        result = FUNCTIONS[task](X, first(task, 120), **purposes)
        return getattr(result.model, METRICS[task]), result.sampling

    assert estimate(suggested=range(60)) == (None, "biased")
    score, sampling = estimate(suggested=range(60), checks=range(60, 120))
    assert score > 0.85
    assert sampling == "random"


@each_task
def test_a_warm_start_does_not_keep_an_estimate_for_suggested_labels(task):
    earlier = FUNCTIONS[task](X, first(task, 100))
    later = FUNCTIONS[task](earlier, first(task, 110), suggested=range(100, 110))
    assert getattr(earlier.model, METRICS[task]) > 0.85
    assert getattr(later.model, METRICS[task]) is None


def test_the_intervals_rest_on_the_checks_alone():
    noisy = TRUTH["values"] + np.random.default_rng(1).normal(scale=3, size=len(X))
    y = first("values", 300) | {row: noisy[row] for row in range(100)}
    interval = sf.label_values(X, y, checks=range(100)).interval[300:]
    # A 90% interval of normal noise reaches 1.645 deviations to each side.
    assert np.diff(interval).mean() / 2 == pytest.approx(1.645 * 3, rel=0.25)


def test_only_labels_of_trusted_sources_validate():
    labels = as_labels(first("classes", 4), np.arange(len(X)), checks=[0, 3])
    sources = (Source("y"), Source("rule", trusted=False))
    labels = replace(labels, sources=sources, source_ids=np.array([0, 0, 1, 1]))
    assert labels.validation_rows.tolist() == [0]
    assert labels.with_purpose([0], "").validation_rows.tolist() == [0, 1]


def test_the_labels_of_one_group_stay_in_one_fold():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 6
    rows = rng.normal(size=(100, 5))[groups] + rng.normal(scale=0.2, size=(600, 5))
    labels = as_labels(rng.integers(2, size=100)[groups], np.arange(600), checks=range(600))
    assert sf.label(rows, labels).expected_accuracy > 0.9
    assert sf.label(rows, replace(labels, groups=groups)).expected_accuracy < 0.65


@pytest.mark.parametrize("task", ["values", "tags"])
def test_rows_far_from_every_label_are_novel_and_get_no_answer(task, tmp_path):
    far = X[:40] / 10 + 50
    result = FUNCTIONS[task](np.vstack([X, far]), first(task, 100))
    assert result.reached.tolist() == [True] * 600 + [False] * 40
    assert np.median(result.novelty[100:600]) < 0.3
    assert result.novelty[600:].min() == 1
    assert sorted(result.unlabelled_groups()[0]) == list(range(600, 640))
    result.model.save(tmp_path / "model")
    assert sf.load_model(tmp_path / "model").predict([[0, 0], [-80, 0]]).reached.tolist() == [1, 0]
    eager = FUNCTIONS[task](X, first(task, 100), abstain=False).model
    assert eager.predict([[0, 0], [-2, 0]]).reached.all()


@pytest.mark.parametrize("task", ["values", "tags"])
def test_an_explanation_names_labelled_rows_nearby(task):
    result = FUNCTIONS[task](X, first(task, 100))
    row = 100 + np.linalg.norm(X[100:] - 0.6, axis=1).argmin()
    explanation = result.explain(row, 100)
    assert explanation.contributions.sum() == pytest.approx(1)
    assert np.linalg.norm(X[explanation.rows[0]] - X[row]) < 0.3
    assert explanation.label == (result.values if task == "values" else result.tags)[row]
    with pytest.raises(sf.InputError, match="new rows"):
        result.model.predict(X[:3]).explain(0)


def test_a_regressor_of_the_user_gets_weight_where_it_is_best():
    truth = np.sin(4 * X[:, 0] + 3 * X[:, 1])
    own = GaussianProcessRegressor(RBF(0.5), alpha=1e-6, optimizer=None)
    result = sf.label_values(X, dict(enumerate(truth[:100])), candidates=[own])
    assert next(iter(result.blend)) == "GaussianProcessRegressor"
    assert np.abs(result.model.predict(X + 1e-4).values - truth).mean() < 0.05


def test_a_classifier_of_the_user_is_fitted_for_each_tag():
    truth = np.arange(600) % 2
    rows = np.random.default_rng(0).normal(size=(600, 30)) * (1 + truth[:, None])
    y = {row: ["all", "wide"][: 1 + truth[row]] for row in range(200)}
    result = sf.label_tags(rows, y, candidates=[GaussianNB()])
    assert next(iter(result.blend)) == "GaussianNB"
    assert (result.has_tag == np.column_stack([truth >= 0, truth])).mean() > 0.95


@pytest.mark.parametrize(
    ("task", "wrong"), [("values", LogisticRegression()), ("classes", Ridge())]
)
def test_an_estimator_for_another_task_is_refused(task, wrong):
    with pytest.raises(TypeError, match=r"candidates\[0\].*must be a scikit-learn"):
        FUNCTIONS[task](X, first(task, 50), candidates=[wrong])


@pytest.mark.parametrize("task", ["values", "tags"])
def test_suggestions_go_to_the_side_without_labels(task):
    y = {row: TRUTH[task][row] for row in np.flatnonzero(X[:, 0] < 0)[:60].tolist()}
    rows = sf.suggest(X, y, 10)
    assert len(set(rows) - set(y)) == 10
    assert (X[rows, 0] > 0).sum() >= 7


def test_mistyped_values_are_found_and_corrected():
    y = TRUTH["values"] + 20
    y[[5, 50, 500]] *= [1000, -1, 0.1]
    errors = sf.find_label_errors(X, y)
    assert sorted(errors.rows[:3]) == [5, 50, 500]
    assert errors.suggested[:3] == pytest.approx(20 + 10 * X[errors.rows[:3], 0], abs=1.5)
    assert (errors.score > 0.5).mean() < 0.02
    assert ((errors.suggested != errors.given) == (errors.score > 0.5)).all()


def test_wrong_tags_are_found_and_corrected():
    wrong = np.flatnonzero((X > 0.4).all(axis=1))[:3].tolist()
    y = [["east"] if row in wrong else tags for row, tags in enumerate(TRUTH["tags"])]
    errors = sf.find_label_errors(X, y)
    assert sorted(errors.rows[:3]) == wrong
    assert errors.given[:3].tolist() == [["east"]] * 3
    assert errors.suggested[:3].tolist() == [["east", "north"]] * 3


def test_counts_are_values_only_if_the_task_says_so():
    counts = np.round(3 * X[:, 0] + 3).astype(int)
    assert sf.find_label_errors(X, counts).given.dtype.kind == "i"
    assert sf.find_label_errors(X, counts, task="values").given.dtype.kind == "f"

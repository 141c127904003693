"""The estimators that propagate, against scikit-learn's own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, semi_supervised
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import suffuse as sf
from sample_rows import customers, with_note

CLASSIFIERS = [
    sf.LabelPropagation(),
    sf.LabelSpreading(),
    sf.LabelSpreading("knn"),
    sf.LabelSpreading("rbf"),
    sf.GraphClassifier(),
]
X, TRUTH = make_blobs(90, centers=[[0, 0], [4, 0], [0, 4]], cluster_std=0.7, random_state=0)
Y = np.where(np.arange(90) < 15, TRUTH, -1)


@pytest.fixture(params=CLASSIFIERS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.mark.parametrize("kernel", [{"gamma": 0.5}, {"gamma": 0}, {"kernel": laplacian_kernel}])
@pytest.mark.parametrize(
    ("name", "options"), [("LabelPropagation", {}), ("LabelSpreading", {"alpha": 0.3})]
)
def test_given_parameters_mean_what_they_do_in_scikit_learn(name, options, kernel):
    options = {**options, **kernel, "tol": 1e-10, "max_iter": 10_000}
    ours, theirs = (getattr(lib, name)(**options).fit(X, Y) for lib in (sf, semi_supervised))
    assert_allclose(ours.label_distributions_, theirs.label_distributions_, atol=1e-6)
    assert_allclose(ours.predict_proba(X[:9] + 0.3), theirs.predict_proba(X[:9] + 0.3), atol=1e-6)


def test_the_knn_kernel_is_the_knn_graph():
    fitted = sf.LabelSpreading("knn", n_neighbors=4, alpha=0.5).fit(X, Y)
    assert_allclose(
        fitted.label_distributions_, sf.label_spreading(sf.knn_graph(X, 4), Y, 0.5).proba
    )


def test_graph_classifier_wraps_label():
    fitted = sf.GraphClassifier(5, class_prior=[0.5, 0.3, 0.2]).fit(X, Y)
    assert_array_equal(fitted.label_distributions_, sf.label(X, Y, [0.5, 0.3, 0.2], k=5).proba)


def test_groups_are_routed_by_default_or_name_a_column():
    frame = customers()
    expected = sf.label(frame, "kind", groups="customer", abstain=False)
    named = sf.GraphClassifier().fit(frame, "kind", groups="customer")
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(sf.GraphClassifier())
        routed = pipeline.fit(frame[list("xyz")], frame["kind"], groups=frame["customer"])[0]
    for fitted in (named, routed):
        assert fitted.feature_names_in_.tolist() == list("xyz")
        assert fitted.result_.accuracy_interval == pytest.approx(expected.accuracy_interval)
        assert_allclose(fitted.feature_importances_, [expected.importances[n] for n in "xyz"])


def test_the_regressor_takes_groups_and_leaves_out_a_column_of_only_labelled_rows():
    frame = with_note(customers())
    frame["kind"] = frame["x"].where(frame["kind"].notna())
    with pytest.warns(sf.SuffuseWarning, match="'note' cannot help"):
        fitted = sf.GraphRegressor().fit(frame, "kind", groups="customer")
    assert fitted.models_[0].expected_r2 > 0.9
    assert_allclose(fitted.feature_importances_, [1, 0, 0, 0], atol=0.05)


def test_importances_follow_the_order_of_an_arrays_columns():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    assert not hasattr(sf.GraphRegressor(), "feature_importances_")
    fitted = sf.GraphRegressor().fit(rows, rows[:, 1:])
    assert_allclose(fitted.feature_importances_, [0, 0.5, 0.5], atol=0.05)
    assert not hasattr(fitted.set_params(method="clamp").fit(rows, rows), "feature_importances_")


def test_defaults_do_not_depend_on_units(model):
    images, digits = load_digits(return_X_y=True)
    rng, y = np.random.default_rng(0), np.full(len(digits), -1)
    for digit in range(10):
        y[rng.choice(np.flatnonzero(digits == digit), 5, replace=False)] = digit
    labels = model.fit(images, y).transduction_
    assert np.mean(labels == digits) > 0.92
    assert_array_equal(model.fit(images * 1000, y).transduction_, labels)


def test_a_far_row_gets_the_prior_and_the_marker(model):
    rows = [[4, 0], [1e6, 1e6]]
    assert model.fit(X, Y).predict(rows).tolist() == [1, -1]
    assert_allclose(model.predict_proba(rows)[1], np.bincount(Y[:15]) / 15)


def test_score_skips_unlabelled_rows_and_counts_unreached_ones_as_wrong(model):
    names = np.array(["a", "b", "c", None])
    model.fit(X, names[Y])
    assert model.score([[0, 0], [4, 0], [1e6, 0]], ["a", None, "b"]) == 0.5


def test_minus_one_can_be_a_class(model):
    model.set_params(unlabeled=0).fit([[0.0], [0.1], [1.0], [1.1]], [-1, 0, 1, 0])
    assert model.transduction_.tolist() == [-1, -1, 1, 1]


@pytest.mark.parametrize(
    "convert", [sparse.csc_array, pd.DataFrame, lambda a: a[:, :, None], lambda a: a + 1e8]
)
def test_containers_and_offsets_change_nothing(model, convert):
    expected = model.fit(X, Y).predict_proba(X + 0.1)
    assert_allclose(model.fit(convert(X), Y).predict_proba(convert(X + 0.1)), expected, atol=1e-4)


@pytest.mark.parametrize("kind", [sf.LabelPropagation, sf.LabelSpreading, sf.GraphRegressor])
def test_duplicates_do_not_cut_the_graph(kind):
    rows = np.random.default_rng(0).integers(3, size=(2000, 3))
    assert kind().fit(rows, {0: 2, 1: 3}).result_.reached.all()


def test_the_regressor_uses_a_candidate_that_can_fit_the_target_exactly():
    rows = np.random.default_rng(0).uniform(-1, 1, size=(400, 8))
    truth = rows[:, 0] * rows[:, 1]
    y = np.where(np.arange(300) < 100, truth[:300], np.nan)
    quadratic = make_pipeline(PolynomialFeatures(2), LinearRegression())
    model = sf.GraphRegressor(candidates=[quadratic]).fit(rows[:300], y)
    assert model.score(rows[300:], truth[300:]) > 0.98
    assert sf.GraphRegressor().fit(rows[:300], y).score(rows[300:], truth[300:]) < 0.95
    with pytest.raises(ValueError, match="candidates apply to method='auto'"):
        model.set_params(method="clamp").fit(rows[:300], y)


def test_the_regressor_interpolates_and_invents_nothing():
    line = np.linspace(0, 1, 101)[:, None]
    y = np.where(np.arange(101) % 10 == 0, line[:, 0] * 10 - 1, np.nan)
    fitted = sf.GraphRegressor(2).fit(line, np.column_stack([y, -y]))
    assert_allclose(fitted.predict([[0.555], [1e6]]), [[4.55, -4.55], [np.nan] * 2], atol=0.05)
    assert fitted.score(line, np.column_stack([y, -y])) > 0.999


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (sf.LabelSpreading("cosine"), "kernel is 'cosine'"),
        (sf.LabelSpreading(alpha=1), "alpha is 1"),
        (sf.LabelPropagation(gamma=-1), "gamma is -1"),
        (sf.LabelPropagation("knn", n_neighbors=91), "n_neighbors is 91"),
        (sf.LabelPropagation(lambda a, b: a), "kernel returned shape"),
        (sf.LabelPropagation(lambda a, b: -np.ones((90, 90))), "has weight -1"),
        (sf.GraphClassifier(0), "n_neighbors is 0"),
        (sf.GraphRegressor(method="poisson"), "method is 'poisson'"),
    ],
)
def test_bad_parameters_are_named_by_fit(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, Y)

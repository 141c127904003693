"""Every estimator passes scikit-learn's checks, and replaces its class of the same name."""

import inspect
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster, decomposition, exceptions, neighbors, semi_supervised
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import make_blobs, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import suffuse as sf
from suffuse import estimators

X, TRUTH = make_blobs(90, centers=[[3, 3], [9, 3], [3, 9]], cluster_std=0.6, random_state=0)
Y = np.where(np.arange(90) % 4 == 0, TRUTH, -1)

# Each estimator, with a grid whose second value suits the blobs at least as well as the first.
GRIDS = [
    (sf.LabelPropagation(), "n_neighbors", [1, 10]),
    (sf.LabelSpreading(), "n_neighbors", [1, 10]),
    (sf.LabelSpreading("knn"), "n_neighbors", [1, 10]),
    (sf.LabelSpreading("rbf"), "gamma", [0, 20]),
    (sf.GraphClassifier(), "n_neighbors", [5, 10]),
    (sf.GraphRegressor(), "n_neighbors", [40, 5]),
    (sf.MAHR(), "n_rounds", [1, 10]),
    (sf.SpectralClustering(3, n_init=2), "n_clusters", [2, 3]),
    (sf.AffinityPropagation(), "n_clusters", [2, 3]),
    (sf.NMF(max_iter=50), "n_components", [1, 2]),
]
MODELS = [model for model, *_ in GRIDS] + [sf.KNeighborsTransformer()]
NAMESAKES = [
    semi_supervised.LabelPropagation,
    semi_supervised.LabelSpreading,
    cluster.SpectralClustering,
    cluster.AffinityPropagation,
    decomposition.NMF,
    neighbors.KNeighborsTransformer,
]
# -1 marks an unlabelled row. This check allows for that only in classes that it knows by name.
EXCUSED = {sf.GraphClassifier: {"check_classifiers_classes"}}

pytestmark = pytest.mark.filterwarnings("ignore")


def test_no_estimator_is_left_out():
    assert {type(model).__name__ for model in MODELS} == set(estimators.__all__)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_checks_of_scikit_learn_pass(model):
    checks = check_estimator(model, on_fail=None, on_skip=None)
    failed = {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"}
    assert failed.keys() == EXCUSED.get(type(model), set()), failed


def quality(pipeline, rows, truth):
    if is_classifier(pipeline) or is_regressor(pipeline):
        return pipeline.score(rows, truth)
    if hasattr(pipeline, "transform"):
        return 1 - np.mean((pipeline.inverse_transform(pipeline.transform(rows)) - rows) ** 2)
    return adjusted_rand_score(truth, clone(pipeline).fit_predict(rows))


@pytest.mark.parametrize(("model", "name", "values"), GRIDS, ids=repr)
def test_a_pipeline_is_searched_cloned_and_pickled(model, name, values):
    pipeline = Pipeline([("scale", MinMaxScaler(clip=True)), ("model", model)])
    grid = {f"model__{name}": values}
    search = GridSearchCV(pipeline, grid, scoring=quality, cv=2, error_score="raise").fit(X, TRUTH)
    worse, better = search.cv_results_["mean_test_score"]
    assert better >= max(worse - 1e-9, 0.9)
    best = search.best_estimator_
    method = next(filter(None, (getattr(best, m, None) for m in ("predict", "transform"))), None)
    for copy in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, TRUTH)):
        if method is None:
            assert_array_equal(copy[-1].labels_, best[-1].labels_)
        else:
            assert_array_equal(getattr(copy, method.__name__)(X), method(X))


@pytest.mark.parametrize("kind", NAMESAKES)
def test_parameters_methods_and_attributes_match_scikit_learn(kind):
    defaults = kind().get_params()
    theirs, ours = kind().fit(X, Y), getattr(sf, kind.__name__)(**defaults).fit(X, Y)
    for name in dir(theirs):
        if name.startswith("_") or getattr(theirs, name, None) is None:
            continue
        their, our = getattr(theirs, name), getattr(ours, name)
        if inspect.ismethod(their):
            # Xt is a deprecated alias in scikit-learn 1.6.
            assert parameters(their) - {"Xt"} <= parameters(our), name
        elif name.endswith("_") and name not in ("cluster_centers_", "cluster_centers_indices_"):
            assert np.shape(our) == np.shape(their), name
            assert np.asarray(our).dtype.kind == np.asarray(their).dtype.kind, name
    positional = parameters(kind, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    assert list(inspect.signature(type(ours)).parameters)[: len(positional)] == list(positional)


def parameters(function, *kinds):
    kinds = kinds or (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    found = inspect.signature(function).parameters.items()
    return {name: None for name, parameter in found if parameter.kind in kinds}.keys()


def spread_over_rings(LabelSpreading):
    rings, _ = make_circles(200, shuffle=False, factor=0.5)
    labels = np.full(200, -1.0)
    labels[0], labels[-1] = 0, 1
    return LabelSpreading(kernel="knn", alpha=0.8, n_jobs=-1).fit(rings, labels).transduction_


def propagate_and_predict(LabelPropagation):
    model = LabelPropagation("rbf", gamma=2, max_iter=1000, tol=1e-3).fit(X.tolist(), Y.tolist())
    return model.classes_[model.predict_proba(X + 0.1).argmax(axis=1)]


def cluster_neighbours(SpectralClustering):
    options = {"eigen_solver": "arpack", "affinity": "nearest_neighbors"}
    return SpectralClustering(3, **options, random_state=np.random.RandomState(0)).fit(X).labels_


def cluster_a_kernel(SpectralClustering):
    model = SpectralClustering(3, affinity="precomputed", assign_labels="discretize", n_init=100)
    return model.fit_predict(rbf_kernel(X))


def find_exemplars(AffinityPropagation):
    model = AffinityPropagation(preference=-50, random_state=0).fit(X)
    return model.cluster_centers_indices_[model.predict(X)]


def find_exemplars_of_similarities(AffinityPropagation):
    model = AffinityPropagation(affinity="precomputed", damping=0.9, preference=np.full(90, -50))
    return model.fit_predict(-euclidean_distances(X, squared=True))


def classify_by_topics(NMF):
    topics = NMF(n_components=2, init="nndsvda", alpha_W=5e-5, l1_ratio=1, random_state=1)
    return make_pipeline(topics, LogisticRegression(C=100)).fit(X, TRUTH).predict(X)


@pytest.mark.parametrize(
    "script",
    [
        spread_over_rings,
        propagate_and_predict,
        cluster_neighbours,
        cluster_a_kernel,
        find_exemplars,
        find_exemplars_of_similarities,
        classify_by_topics,
    ],
)
def test_a_script_groups_the_rows_alike_with_only_the_import_changed(script):
    [name] = parameters(script)
    [kind] = (kind for kind in NAMESAKES if kind.__name__ == name)
    assert adjusted_rand_score(script(getattr(sf, name)), script(kind)) == 1


def test_cross_validation_scores_only_the_labelled_rows():
    assert_allclose(cross_val_score(sf.LabelSpreading(), X, Y, cv=3), 1)


@pytest.mark.parametrize("category", [exceptions.ConvergenceWarning, sf.ConvergenceWarning])
@pytest.mark.parametrize("kind", [sf.NMF, sf.AffinityPropagation, sf.LabelPropagation])
def test_a_filter_for_either_convergence_warning_applies(kind, category):
    with warnings.catch_warnings(action="error", category=category), pytest.raises(category):
        kind(max_iter=1).fit(np.random.default_rng(0).random((600, 4)), np.r_[Y, [-1] * 510])

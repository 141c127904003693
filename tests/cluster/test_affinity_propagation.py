from itertools import combinations, islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import floyd_warshall, minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score, fbeta_score

import suffuse as sf
from reference.exemplars import rounds
from suffuse._base.runtime import Runtime
from suffuse.cluster._affinity_propagation import constraints
from suffuse.cluster._affinity_propagation.messages import Messages

AP = sf.AffinityPropagation
X, TRUTH = make_blobs(60, centers=[[0, 0], [6, 0], [0, 6]], cluster_std=0.7, random_state=0)
S = -cdist(X, X, "sqeuclidean")
SEEDS = st.integers(0, 2**32 - 1)
FORMS = [{"affinity": a, "n_neighbors": k} for a in ("euclidean", "manifold") for k in (None, 6)]
each_form = pytest.mark.parametrize("form", FORMS, ids=str)


@given(SEEDS, st.integers(3, 18), st.floats(0.5, 0.95), st.booleans())
def test_messages_are_those_of_the_loops(seed, n, damping, on_edges):
    s = np.random.default_rng(seed).normal(size=(n, n))
    cells = np.arange(n)[:, None], (np.arange(n)[:, None] + [0, 1, 2]) % n
    if on_edges:
        edges, s = s[cells], np.full((n, n), -np.inf)
        s[cells] = edges
    messages = Messages(s[cells], cells[1]) if on_edges else Messages(s)
    for r, a in islice(rounds(s, damping), 6):
        assert_allclose(messages.update(damping, Runtime(2)), np.diag(a + r), atol=1e-5)
        assert_allclose(messages.responsibilities, r[cells] if on_edges else r, atol=1e-5)


@pytest.mark.parametrize("damping", [None, 0.9])
def test_the_toy_problem(data_dir, damping):
    model = AP(damping=damping).fit(np.loadtxt(data_dir / "points" / "ToyProblemData.txt"))
    assert model.cluster_centers_indices_.tolist() == [2, 6, 19]
    assert model.preference_ == pytest.approx(-16.159, abs=1e-3)


@pytest.mark.parametrize(("seed", "n"), [(0, 80), (1, 120), (2, 300)])
def test_agreement_with_scikit_learn(seed, n):
    points = np.random.default_rng(seed).normal(size=(n, 2))
    options = {"preference": -10, "damping": 0.8, "random_state": 0}
    ours, theirs = (lib.AffinityPropagation(**options).fit(points) for lib in (sf, cluster))
    assert set(theirs.get_params()) <= set(ours.get_params())
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.affinity_matrix_, -cdist(points, points, "sqeuclidean"), atol=1e-5)


@each_form
def test_noise_does_not_decide_ties(form):
    for seed in range(20):
        labels = AP(random_state=seed, **form).fit_predict([[0], [0], [0], [9], [9], [9]])
        assert labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_no_convergence_gives_labels_a_flag_and_a_warning():
    with pytest.warns(sf.ConvergenceWarning, match="3 iterations"):
        model = AP(max_iter=3).fit(X)
    assert (model.converged_, model.n_iter_) == (False, 3)
    assert set(model.labels_) == set(range(len(model.cluster_centers_)))


def test_oscillation_raises_the_damping():
    model = AP(preference=-1000).fit(X)
    assert model.converged_
    assert model.damping_ > 0.5


@pytest.mark.parametrize("preference", [-1e4, -1e6, -1e300])
def test_a_very_low_preference_gives_one_cluster(preference):
    centres = AP(preference=preference).fit(X).cluster_centers_indices_
    assert centres.tolist() == [S.sum(axis=0).argmax()]


@each_form
@pytest.mark.parametrize("k", [1, 2, 3, 7, 25, 60])
def test_the_wanted_number_of_clusters(form, k):
    model = AP(k, **form).fit(X)
    assert_array_equal(model.labels_[model.cluster_centers_indices_], np.arange(k))
    assert k != 3 or adjusted_rand_score(TRUTH, model.labels_) == 1


@each_form
def test_one_row_and_equal_rows_are_one_cluster(form):
    for n in (1, 2, 30):
        assert AP(**form).fit_predict(np.ones((n, 2))).tolist() == [0] * n


@each_form
def test_units_and_offsets_do_not_matter(form):
    for points in (X * 1e-100, X * 1e100, X + 1e9):
        assert adjusted_rand_score(TRUTH, AP(3, **form).fit_predict(points)) == 1


def test_preferences_per_row_and_by_quantile():
    preference = np.full(60, -1e4)
    preference[[4, 9]] = -1
    assert AP(preference=preference).fit(X).cluster_centers_indices_.tolist() == [4, 9]
    model = AP(preference_quantile=0.9).fit(X)
    assert model.preference_ == pytest.approx(np.quantile(S[~np.eye(60, dtype=bool)], 0.9), 1e-5)


@pytest.mark.parametrize("n_neighbors", [None, 6])
def test_any_similarity_matrix(n_neighbors):
    for matrix in (S, S + 1e9, np.exp(S / 9), np.where(S < -20, -np.inf, S + np.triu(S) / 9)):
        labels = AP(3, "precomputed", n_neighbors=n_neighbors).fit_predict(matrix)
        assert adjusted_rand_score(TRUTH, labels) == 1


def test_the_manifold_distance_is_the_shortest_path():
    distances = cdist(X, X)
    lengths = 1 - np.exp(-((distances / pdist(X).mean()) ** 2))
    lengths[distances > minimum_spanning_tree(distances).max()] = 0
    assert_allclose(AP(3, "manifold").fit(X).affinity_matrix_, -floyd_warshall(lengths), rtol=1e-4)


@each_form
@pytest.mark.parametrize("k", [None, 3])
def test_satisfiable_constraints_are_satisfied(form, k):
    rng = np.random.default_rng(0)
    classes, pairs = rng.integers(3, size=60), rng.permutation(60)[:30].reshape(-1, 2)
    same = classes[pairs[:, 0]] == classes[pairs[:, 1]]
    model = AP(k, **form).fit(X, must_link=pairs[same], cannot_link=pairs[~same])
    assert_array_equal(model.labels_[pairs[:, 0]] == model.labels_[pairs[:, 1]], same)
    assert model.broken_constraints_.shape == (0, 2)


def test_broken_constraints_are_reported_or_get_more_clusters():
    triangle = list(combinations(np.flatnonzero(TRUTH == 0)[:3].tolist(), 2))
    with pytest.warns(sf.SuffuseWarning, match="1 of the constraints"):
        model = AP(2).fit(X, cannot_link=triangle)
    ((first, second),) = model.broken_constraints_
    assert (first, second) in triangle
    assert model.labels_[first] == model.labels_[second]
    assert len(set(AP().fit_predict(X, cannot_link=triangle)[np.unique(triangle)])) == 3


def test_groups_get_the_cheapest_clusters_that_separate_conflicts(monkeypatch):
    costs, ring = np.random.default_rng(1).random((6, 3)), np.c_[0:6, np.roll(np.arange(6), 1)]
    proper = [c for c in product(range(3), repeat=6) if all(c[a] != c[b] for a, b in ring)]
    best = min(proper, key=lambda choice: costs[range(6), choice].sum())
    assert tuple(constraints.assign_groups(costs, ring)) == best
    monkeypatch.setattr(constraints, "_MAX_EXACT_ROWS", 0)
    assert tuple(constraints.assign_groups(costs, ring)) in proper


def test_partial_labels_are_constraints_and_full_ones_are_ignored():
    points, truth = make_circles(120, factor=0.4, noise=0.04, random_state=0)
    model = AP(2, "manifold").fit(points, np.where(np.arange(120) < 20, truth, -1))
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_array_equal(model.predict(points * 1.01), model.labels_)
    assert_array_equal(AP(2).fit_predict(points, truth), AP(2).fit_predict(points))


@pytest.mark.parametrize("affinity", ["euclidean", "manifold"])
def test_sparse_levels_with_many_duplicates(affinity):
    points, truth = make_blobs(6000, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    points[:500], truth[:500] = points[0], truth[0]
    labels = AP(3, affinity, n_neighbors=6).fit_predict(points)
    assert adjusted_rand_score(truth, labels) > 0.99


@pytest.mark.parametrize(
    ("options", "links", "message"),
    [
        ({}, {"must_link": [(0, 1), (1, 2)], "cannot_link": [(2, 0)]}, r"\(2, 0\) is a contra"),
        ({}, {"cannot_link": [(3, 3)]}, "with itself"),
        ({}, {"must_link": [(0, 60)]}, r"\(0, 60\).*0 to 59"),
        ({}, {"must_link": [0, 1]}, "pairs of row numbers"),
        ({"n_clusters": 60}, {"must_link": [(0, 1)]}, "59 groups"),
        ({"preference": [1, 2]}, {}, "shape"),
        ({"damping": 1}, {}, "damping"),
        ({"epsilon": 1}, {}, "manifold"),
        ({"affinity": "precomputed"}, {}, "square"),
    ],
)
def test_bad_input_is_named(options, links, message):
    with pytest.raises(ValueError, match=message):
        AP(**options).fit(X, **links)


@given(SEEDS, st.sampled_from([0.5, 1, 2]))
def test_the_pairwise_f_measure_is_the_f_score_of_the_pairs(seed, beta):
    labels = np.random.default_rng(seed).integers(4, size=(2, 12))
    together = [[a == b for a, b in combinations(side, 2)] for side in labels]
    expected = fbeta_score(*together, beta=beta)
    assert sf.metrics.pairwise_f_measure(*labels, beta=beta) == pytest.approx(expected)

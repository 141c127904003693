"""Graph operators, cuts, the spectral embedding and spectral clustering."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from sklearn import cluster
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import suffuse as sf
from strategies import adjacencies

TT = sf.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]).to_scipy()
BLOBS, TRUTH = make_blobs(450, centers=[[2, 2], [7, 2], [2, 7]], cluster_std=0.7, random_state=0)
BLOBS = np.abs(BLOBS)
ASSIGNMENT_METHODS = ["kmeans", "discretize", "cluster_qr"]
OBJECTIVES = ["ncut", "ratiocut"]


@given(adjacencies())
def test_the_laplacian_is_the_incidence_matrix_times_its_transpose(weights):
    expected, f = np.diag(weights.sum(axis=1)) - weights, np.cos(np.arange(len(weights)))
    root, full, sign = (sf.incidence_matrix(weights, form) for form in ("sqrt", "weight", "sign"))
    for matrix in (sf.laplacian(weights), root @ root.T, full @ sign.T):
        assert_allclose(matrix.toarray(), expected, atol=1e-12)
    assert_allclose(sf.divergence(weights, sf.gradient(weights, f)), expected @ f, atol=1e-12)
    inverse = np.linalg.pinv(np.diag(sf.degrees(weights)))
    assert_allclose(sf.laplacian(weights, "random_walk").toarray(), inverse @ expected, atol=1e-12)
    symmetric = inverse**0.5 @ expected @ inverse**0.5
    assert_allclose(sf.laplacian(weights, "symmetric").toarray(), symmetric, atol=1e-12)


@given(adjacencies(), st.sampled_from(OBJECTIVES))
def test_zero_eigenvalues_count_the_components(weights, objective):
    matrix = sf.laplacian(weights, "symmetric" if objective == "ncut" else "combinatorial")
    expected = np.linalg.eigvalsh(matrix.toarray())
    found = sf.spectral_embedding(weights, len(weights), objective)
    n_components = nx.number_connected_components(nx.from_numpy_array(weights))
    assert (expected < 1e-9).sum() == (found.eigenvalues == 0).sum() == n_components
    assert_allclose(found.eigenvalues, expected, atol=1e-9)
    quotients = sf.rayleigh_quotient(weights, found.vectors, objective == "ncut")
    assert_allclose(quotients, expected, atol=1e-9)


@given(adjacencies(), st.integers(0, 99))
def test_the_indicators_quotients_add_up_to_the_cut_objectives(weights, seed):
    labels = np.random.default_rng(seed).integers(3, size=len(weights))
    indicators = labels[:, None] == np.unique(labels)
    for metric, normalized in ((sf.metrics.ratio_cut, False), (sf.metrics.normalized_cut, True)):
        total = sf.rayleigh_quotient(weights, indicators, normalized).sum()
        assert metric(weights, labels) == pytest.approx(total / 2)
    between = weights[labels[:, None] != labels].sum() / 2
    assert sf.metrics.cut(weights, labels) == pytest.approx(between)


@pytest.mark.filterwarnings("ignore:the graph has")
@given(
    adjacencies(),
    st.integers(1, 12),
    st.sampled_from(OBJECTIVES),
    st.sampled_from(ASSIGNMENT_METHODS),
)
def test_every_cluster_is_used_and_components_come_first(weights, k, objective, rounding):
    k, components = min(k, len(weights)), sf.Graph(weights).components()
    labels = sf.spectral_clustering(weights, k, objective, assign_labels=rounding, n_init=1).labels
    assert set(labels) == set(range(k))
    assert len(set(zip(labels, components, strict=True))) == max(k, components.max() + 1)


@pytest.mark.parametrize("rounding", ASSIGNMENT_METHODS)
def test_a_path_of_12_gives_all_10_clusters(rounding):
    model = sf.SpectralClustering(10, assign_labels=rounding)
    assert set(model.fit_predict(nx.path_graph(12))) == set(range(10))


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("weight", [1e-200, 0.1, 1e200])
def test_two_triangles_and_a_lone_node_at_any_scale(objective, weight):
    graph = sparse.block_diag([TT * weight, [[0]]])
    assert sf.spectral_clustering(graph, 3, objective).labels.tolist() == [0, 0, 0, 1, 1, 1, 2]


def test_surplus_components_are_reported():
    with pytest.warns(sf.SuffuseWarning, match="3 connected components"):
        labels = sf.spectral_clustering(sparse.block_diag([[[0]], TT, [[0]]]), 2).labels
    assert labels.tolist() == [0, 1, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("solver", ["auto", "arpack", "lobpcg", "amg"])
def test_each_solver_finds_the_generalised_eigenvalues(solver):
    if solver == "amg":
        pytest.importorskip("pyamg")
    graph = sf.knn_graph(np.random.default_rng(0).normal(size=(400, 4)))
    pair = sf.laplacian(graph).toarray(), np.diag(sf.degrees(graph))
    found = sf.spectral_embedding(graph, 4, drop_first=True, solver=solver, tol=1e-6)
    assert_allclose(found.eigenvalues, linalg.eigvalsh(*pair)[1:5], rtol=1e-6)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (nx.cycle_graph(5000), 2 - 2 * np.cos(2 * np.pi * np.array([0, 1, 1, 2, 2]) / 5000)),
        (nx.star_graph(400), [0, 1, 1, 1, 1]),
        (1 - np.eye(400), [0, 400, 400, 400, 400]),
    ],
)
def test_close_and_repeated_eigenvalues_are_found(graph, expected):
    assert_allclose(sf.spectral_embedding(graph, 5, "ratiocut").eigenvalues, expected, rtol=1e-4)


def test_stopping_early_warns_and_still_gives_labels():
    with pytest.warns(sf.ConvergenceWarning):
        result = sf.spectral_clustering(nx.path_graph(500), 3, max_iter=1)
    assert not result.converged
    assert set(result.labels) == {0, 1, 2}


def test_auto_finds_blobs_moons_and_a_ring_of_cliques():
    for data, k in (
        (BLOBS, 3),
        (make_moons(400, noise=0.05, random_state=0)[0], 2),
        (nx.ring_of_cliques(7, 9), 7),
    ):
        model = sf.SpectralClustering("auto").fit(data)
        assert (model.n_clusters_, len(model.eigenvalues_)) == (k, 21)


@pytest.mark.parametrize(
    "options",
    [
        {"gamma": 0.5},
        {"affinity": "nearest_neighbors", "n_neighbors": 160, "eigen_solver": "arpack"},
        {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 160},
        {"affinity": "laplacian", "assign_labels": "discretize"},
        {"affinity": "chi2", "gamma": 2, "assign_labels": "cluster_qr"},
        {"affinity": "precomputed", "n_components": 3},
    ],
)
def test_scikit_learns_parameters_keep_their_meaning(options):
    X = BLOBS
    if (affinity := options.get("affinity", "")).startswith("precomputed"):
        X = np.exp(-pairwise_distances(X)) if affinity == "precomputed" else pairwise_distances(X)
    ours = sf.SpectralClustering(3, **options).fit(X)
    theirs = cluster.SpectralClustering(3, random_state=0, **options).fit(X)
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-9
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.98
    assert set(theirs.get_params()) <= set(ours.get_params())


@pytest.mark.parametrize(
    "options",
    [
        {"affinity": "knn", "objective": "ratiocut"},
        {"affinity": "mutual_knn", "n_neighbors": 80},
        {"affinity": "rbf"},
        {"epsilon": 1.5},
    ],
)
def test_each_graph_separates_blobs(options):
    assert adjusted_rand_score(sf.SpectralClustering(3, **options).fit_predict(BLOBS), TRUTH) > 0.97


def test_the_defaults_do_not_depend_on_units():
    X, truth = load_digits(return_X_y=True)
    labels = sf.SpectralClustering(10).fit_predict(X)
    assert_array_equal(sf.SpectralClustering(10).fit_predict(X * 1000), labels)
    assert adjusted_rand_score(truth, labels) > 0.7


def test_duplicate_rows_form_no_separate_components():
    labels = sf.SpectralClustering(3).fit_predict(np.repeat(BLOBS[:90], 12, axis=0))
    assert adjusted_rand_score(np.repeat(TRUTH[:90], 12), labels) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 451}, "only 450 points"),
        ({"n_clusters": "many"}, "n_clusters is 'many'"),
        ({"affinity": "epsilon"}, "epsilon must be a number"),
        ({"affinity": "additive_chi2"}, "negative"),
        ({"n_neighbors": 450}, "n_neighbors is 450"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.SpectralClustering(**options).fit(BLOBS)


def test_a_full_graph_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match=r"GiB.*knn_graph"):
        sf.SpectralClustering(affinity="rbf").fit(np.arange(2e6)[:, None])

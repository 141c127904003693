"""The propagation methods against the reference, closed forms and known pitfalls."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import spsolve

import suffuse as sf
from reference import propagate as reference
from strategies import adjacencies, labelled_graphs, valued_graphs

METHODS = [sf.label_propagation, sf.label_spreading, sf.poisson_learning]
SOLVERS = st.sampled_from(["cg", "iterate"])
TRIANGLES = ([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
NAN = np.nan


def path(n):
    return sf.Graph.from_edges(np.arange(n - 1), np.arange(1, n))


def assert_matches(result, W, known, F):
    reached = reference.reaching(W, known)
    assert_array_equal(result.reached, reached)
    assert_allclose(result.proba[reached], reference.shares(F[reached]), atol=1e-6)
    assert_array_equal(result.labels[reached], result.classes[result.proba.argmax(1)][reached])


@given(labelled_graphs(), st.sampled_from([np.inf, 0.5, 20]), SOLVERS)
def test_clamp_matches_the_reference(case, mu, solver):
    W, y = case
    Y, known = reference.one_hot(y)
    result = sf.label_propagation(W, y, mu, solver=solver, tol=1e-11)
    assert_matches(result, W, known, reference.clamp(W, Y, known, mu))


@given(labelled_graphs(directed=True))
def test_clamp_follows_out_edges(case):
    W, y = case
    Y, known = reference.one_hot(y)
    assert_matches(sf.label_propagation(W, y, tol=1e-11), W, known, reference.clamp(W, Y, known))


@given(labelled_graphs())
def test_mu_may_differ_by_node(case):
    W, y = case
    Y, known = reference.one_hot(y)
    mu = np.resize([0.3, np.inf, 4], len(y))
    result = sf.label_propagation(W, y, mu, tol=1e-11)
    assert_matches(result, W, known, reference.clamp(W, Y, known, mu))


@given(labelled_graphs(), st.sampled_from([0.2, 0.9, 0.99]), SOLVERS)
def test_spreading_matches_the_reference(case, alpha, solver):
    W, y = case
    Y, known = reference.one_hot(y)
    result = sf.label_spreading(W, y, alpha, solver=solver, tol=1e-11)
    assert_matches(result, W, known, reference.spreading(W, Y, alpha))


@given(labelled_graphs(directed=True))
def test_poisson_picks_the_best_class_of_the_reference(case):
    W, y = case
    Y, known = reference.one_hot(y)
    result = sf.poisson_learning(W, y, tol=1e-11)
    F = reference.poisson((W + W.T) / 2, Y, known)
    assert_array_equal(result.reached, reference.reaching(W + W.T, known))
    assert_allclose(F[np.arange(len(y)), result.proba.argmax(1)], F.max(1), atol=1e-5)
    assert_allclose(result.proba.sum(1), 1)
    assert not result.proba[np.isinf(F)].any()


@given(st.booleans().flatmap(valued_graphs), st.sampled_from(["clamp", "spreading"]))
def test_values_are_weighted_means_within_the_known_range(case, method):
    W, values = case
    if method == "spreading":
        W = W + W.T
    known = ~np.isnan(values)
    Y = np.c_[np.nan_to_num(values), known]
    F = reference.clamp(W, Y, known) if method == "clamp" else reference.spreading(W, Y, 0.9)
    reached = reference.reaching(W, known)
    result = sf.propagate_values(W, values, method=method, tol=1e-11)
    assert_array_equal(result.reached, reached)
    assert_allclose(result.values[reached], F[reached, 0] / F[reached, 1], atol=1e-5)
    assert np.isnan(result.values[~reached]).all()
    assert np.nanmin(values) <= np.nanmin(result.values)
    assert np.nanmax(result.values) <= np.nanmax(values)


@given(st.booleans().flatmap(adjacencies))
def test_energy_matches_the_reference(W):
    F = np.random.default_rng(0).normal(size=(len(W), 3))
    assert sf.energy(W, F) == pytest.approx(reference.energy(W, F), rel=1e-5)


def test_the_harmonic_solution_has_the_energy_of_resistors_in_series():
    result = sf.label_propagation(path(11), {0: "a", 10: "b"})
    assert sf.energy(path(11), result) == pytest.approx(2 / 10)


@pytest.mark.parametrize("solver", ["cg", "iterate"])
def test_the_hard_clamp_is_linear_on_a_path(solver):
    result = sf.label_propagation(path(200), {0: "near", 199: "far"}, solver=solver)
    assert result.converged
    assert result.proba[50, 0] == pytest.approx(50 / 199, abs=1e-3 if solver == "iterate" else 1e-5)


def test_a_long_path_is_solved_without_iterating():
    n = 200_000
    graph, y, line = path(n), {0: 0, n - 1: 1}, np.linspace(0, 1, n)
    clamp = sf.label_propagation(graph, y, max_iter=1)
    poisson = sf.poisson_learning(graph, y, max_iter=1)
    assert clamp.converged
    assert poisson.converged
    assert_allclose(clamp.proba[:, 1], line, atol=1e-9)
    assert_array_equal(poisson.labels, line > 0.5)


@pytest.mark.parametrize("roughness", [0, 3])
def test_a_wide_grid_matches_a_direct_solve_in_few_steps(roughness):
    rng, edges = np.random.default_rng(0), sparse.triu(sf.grid_graph((60, 700)).to_scipy())
    edges.data = rng.lognormal(0, roughness, edges.nnz)
    W = (edges + edges.T).tocsr()
    L, last = sparse.csgraph.laplacian(W).tocsr(), W.shape[0] - 1
    # Plain steps could not even cross the grid within this limit.
    clamp = sf.label_propagation(W, {0: 0, last: 1}, max_iter=690)
    expected = spsolve(L[1:-1, 1:-1], -L[1:-1, [last]].toarray())
    assert clamp.converged
    assert_allclose(clamp.proba[1:-1, 1], expected, atol=2e-6)

    poisson = sf.poisson_learning(W, {0: 0, last: 1}, max_iter=690)
    voltages = np.concatenate([[0], expected, [1]])
    voltages -= np.average(voltages, weights=W.sum(axis=1))
    clear = np.abs(voltages) > 1e-5
    assert poisson.converged
    assert_array_equal(poisson.labels[clear], voltages[clear] > 0)


@pytest.mark.parametrize(("ties", "middle"), [((1e-30, 3e-30), 1), ((3e-30, 1e-30), 0)])
def test_poisson_labels_a_weakly_connected_part_by_its_stronger_edge(ties, middle):
    part, n = sf.grid_graph((50, 50)).to_scipy(), 2500
    bridges = sparse.coo_array((ties, ([n - 1, 2 * n - 1], [n, 2 * n])), shape=(3 * n, 3 * n))
    W = sparse.block_diag([part] * 3) + bridges + bridges.T
    result = sf.poisson_learning(W, {0: 0, 3 * n - 1: 1})
    assert_array_equal(result.labels, np.repeat([0, middle, 1], n))


def test_spreading_stays_accurate_far_along_a_path():
    n, alpha = 60_000, 0.9999
    graph, y = path(n), {0: 0, 40: 1, 30_000: 0, 31_000: 1}
    Y = np.zeros((n, 2))
    Y[list(y), list(y.values())] = 1
    W = graph.to_scipy()
    root = sparse.diags_array(W.sum(axis=1) ** -0.5)
    expected = spsolve((sparse.eye_array(n) - alpha * root @ W @ root).tocsc(), Y)
    result = sf.label_spreading(graph, y, alpha)
    assert result.converged
    assert_allclose(result.proba, reference.shares(expected), atol=1e-5)


@pytest.mark.parametrize("n_chords", [0, 300])
def test_a_deep_tree_matches_a_direct_solve(n_chords):
    n, rng = 20_000, np.random.default_rng(0)
    children = np.arange(1, n)
    parents = np.maximum(children - rng.integers(1, 6, n - 1), 0)
    ends = np.hstack([[children, parents], rng.choice(n, (2, n_chords), replace=False)])
    W = sparse.csr_array((rng.lognormal(size=ends.shape[1]), tuple(ends)), shape=(n, n))
    W = W + W.T
    L = sparse.csgraph.laplacian(W).tocsr()
    values = np.full(n, NAN)
    values[rng.choice(n, 20, replace=False)] = rng.uniform(size=20)
    gaps = np.isnan(values)
    result = sf.propagate_values(W, values, tol=1e-8, max_iter=1000)
    assert result.converged
    expected = spsolve(L[gaps][:, gaps], -L[gaps][:, ~gaps] @ values[~gaps])
    assert_allclose(result.values[gaps], expected, atol=1e-6)


@pytest.mark.parametrize("n", [30, 2000])
def test_far_nodes_get_the_nearer_label(n):
    result = sf.label_spreading(path(n), {0: 0, n - 1: 1}, alpha=0.2)
    assert_array_equal(result.labels, np.repeat([0, 1], n // 2))


@pytest.mark.parametrize("method", METHODS)
def test_ties_go_to_the_first_class(method):
    result = method(path(7), {0: "b", 6: "a"})
    assert result.labels.tolist() == list("bbbaaaa")
    assert result.proba[3].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("method", METHODS)
def test_unreached_nodes_get_the_marker_and_the_prior(method):
    graph = sf.Graph.from_edges([0, 2, 4], [1, 3, 5])
    result = method(graph, {0: 3, 2: 7}, class_prior={7: 1, 3: 3})
    assert result.labels.tolist() == [3, 3, 7, 7, -1, -1]
    assert_allclose(result.proba[4:], [[0.75, 0.25]] * 2)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weight", [1e-200, 0.1, 1e200])
def test_two_triangles_and_a_lone_node_at_any_scale(method, weight):
    graph = sf.Graph.from_edges(*TRIANGLES, [weight] * 7, nodes=range(7))
    assert method(graph, {0: 5, 5: 2}).labels.tolist() == [5, 5, 5, 2, 2, 2, -1]


@pytest.mark.parametrize("method", [*METHODS, sf.propagate_values, sf.label])
def test_degenerate_graphs(method):
    assert len(method(sf.Graph(np.zeros((0, 0))), []).reached) == 0
    assert method(sf.Graph(np.zeros((3, 3))), {1: 4}).reached.tolist() == [False, True, False]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("share", [0.2, 0.7])
def test_class_prior_sets_the_shares(method, share):
    result = method(path(100), {0: "a", 99: "b"}, class_prior=[share, 1 - share], tol=1e-12)
    assert abs((result.labels == "a").sum() - 100 * share) <= 1
    assert (np.diff(result.proba[:, 0]) <= 1e-9).all()


def test_stopping_early_warns_at_the_callers_line():
    with pytest.warns(sf.ConvergenceWarning, match="max_iter") as caught:
        result = sf.label_propagation(path(200), {0: 0, 199: 1}, solver="iterate", max_iter=3)
    assert caught[0].filename == __file__
    assert not result.converged
    assert_allclose(result.proba.sum(1), 1)


def test_a_mu_of_zero_ignores_a_label():
    assert sf.label_propagation(path(3), ["a", None, "b"], {2: 0}).labels.tolist() == list("aaa")


def test_each_column_has_its_own_missing_values():
    values = np.array([[0, NAN], [NAN, -1], [NAN, NAN], [3, 5]])
    assert_allclose(sf.propagate_values(path(4), values).values, [[0, -1], [1, -1], [2, 2], [3, 5]])


def test_an_offset_costs_values_no_accuracy():
    result = sf.propagate_values(path(50), {0: 1.7e9, 49: 1.7e9 + 49})
    assert_allclose(result.values - 1.7e9, np.arange(50), atol=1e-3)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_new_rows_average_their_reached_neighbours(container):
    graph = sf.Graph(np.zeros((3, 3)))
    weights = container(np.array([[1, 3, 9], [0, 0, 0], [0, 0, 1], [1e308, 1e308, 0]]))
    labelled = sf.label_propagation(graph, ["a", "b", ""]).extend(weights)
    assert labelled.labels.tolist() == ["b", "", "", "a"]
    assert_allclose(labelled.proba[:, 0], [0.25, 0.5, 0.5, 0.5])
    valued = sf.propagate_values(graph, [0, 8, None]).extend(weights)
    assert_allclose(valued.values, [6, NAN, NAN, 4])
    assert valued.reached.tolist() == [True, False, False, True]


@pytest.mark.parametrize("duplicate", [lambda r: r, copy.deepcopy, pickle.dumps])
def test_results_are_frozen(duplicate):
    result = duplicate(sf.label_propagation(path(3), [0, -1, 2]))
    result = pickle.loads(result) if isinstance(result, bytes) else result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.labels = None
    with pytest.raises(ValueError, match="read-only"):
        result.proba[0] = 0
    assert repr(result).startswith("Labelling(n_nodes=3, n_classes=2, n_unreached=0")


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_to_frame(backend):
    graph = sf.Graph.from_edges(["a"], ["b"], nodes=["a", "b", "c"])
    frame = sf.label_spreading(graph, ["cat", -1, -1]).to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert np.asarray(frame["node"]).tolist() == ["a", "b", "c"]
    assert np.asarray(frame["label"]).tolist()[:2] == ["cat", "cat"]
    assert np.asarray(frame["reached"]).tolist() == [True, True, False]


def test_to_frame_says_how_to_get_pandas(monkeypatch):
    monkeypatch.setattr("suffuse._base.results.find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        sf.propagate_values(path(2), [1, None]).to_frame()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, y: sf.label_spreading(g, y, 1), "alpha is 1"),
        (lambda g, y: sf.label_propagation(g, y, 0), "mu is 0"),
        (lambda g, y: sf.label_propagation(g, y, [1, -2, 1]), r"mu\[1\] is -2"),
        (lambda g, y: sf.label_propagation(g, y, [1, 1]), "mu has 2 entries"),
        (lambda g, y: sf.poisson_learning(g, y, solver="lu"), "solver is 'lu'"),
        (lambda g, y: sf.poisson_learning(g, y, tol=NAN), "tol is nan"),
        (lambda g, y: sf.poisson_learning(g, y, class_prior=[1]), "class_prior has 1"),
        (lambda g, y: sf.poisson_learning(g, y, class_prior=[1, -1]), "class 2 is -1"),
        (lambda g, y: sf.poisson_learning(g, y, class_prior={0: 1, 9: 1}), r"names \[0, 9\]"),
        (lambda g, y: sf.propagate_values(g, [0, np.inf, 1]), r"values\[1\] holds inf"),
        (lambda g, y: sf.propagate_values(g, [0, "x", 1]), r"values\[1\] holds 'x'"),
        (lambda g, y: sf.propagate_values(g, [None] * 3), "no known value"),
        (lambda g, y: sf.energy(g, [0, NAN, 1]), r"values\[1\] is nan"),
        (lambda g, y: sf.label_spreading(g, y).extend([[0, -1, 0]]), r"weights\[0, 1\] is -1"),
        (lambda g, y: sf.label_spreading(g, y).extend([[0, 1]]), r"shape \(1, 2\)"),
    ],
)
def test_errors_name_the_bad_argument(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(path(3), [0, -1, 2])

"""Data on which plain spreading fails: a few columns decide, or edges join unlike nodes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.labelling import sum_by_node
from suffuse.labelling.candidates import candidates_for
from suffuse.labelling.candidates._problem import Problem, make_folds
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.ensemble.cross_validation import cross_validate
from suffuse.labelling.ensemble.logistic import LogisticStacker
from suffuse.propagate import Solver
from suffuse.targets import as_labels


def first(truth, n):
    return dict(enumerate(truth[:n].tolist()))


def problem_of(data, truth, n):
    runtime = Runtime(1)
    graph = data if isinstance(data, sf.Graph) else sf.label(data, {0: 0, 1: 2}).graph
    dataset = dataset_of(graph, runtime)
    labels = as_labels(first(truth, n), graph.nodes)
    by_node = sum_by_node(dataset.node_of_row, labels.rows, labels.values)
    return Problem.create(
        dataset, labels, by_node, Solver("spreading", runtime), np.random.default_rng(0)
    )


def two_sided(n, rng):
    """Even nodes are joined to odd ones, but for one edge in twenty."""
    sources = np.repeat(np.arange(n), 4)
    steps = 2 * rng.integers(1, n // 2, size=len(sources)) + (rng.random(len(sources)) > 0.05)
    return sf.Graph.from_edges(sources, (sources + steps) % n), np.arange(n) % 2


def test_two_hop_spreading_sums_the_walks_of_even_length():
    graph, truth = two_sided(60, np.random.default_rng(0))
    problem = problem_of(graph, truth, 6)
    two_hop = next(each for each in candidates_for(problem) if each.name == "two-hop spreading")
    weights = graph.to_scipy().toarray()
    roots = np.sqrt(weights.sum(axis=1))
    step = two_hop.alpha * weights / np.outer(roots, roots)
    given = np.eye(2)[truth] * (np.arange(60) < 6)[:, None]
    expected = np.linalg.solve(np.eye(60) - step @ step, given / (roots @ given))
    found = two_hop.fit(problem).view.table
    assert_allclose(
        found[:, 0] / found.sum(axis=1), expected[:, 0] / expected.sum(axis=1), atol=0.02
    )


def test_edges_may_join_unlike_nodes():
    graph, truth = two_sided(600, np.random.default_rng(0))
    result = sf.label(graph, first(truth, 60))
    assert next(iter(result.blend)) == "two-hop spreading"
    assert (result.labels == truth).mean() > 0.95


def test_a_class_may_depend_on_the_features_of_the_neighbours():
    rng = np.random.default_rng(0)
    graph, features = two_sided(600, rng)[0], rng.normal(size=(600, 3))
    truth = 1 * (graph.to_scipy() @ features[:, 0] > 0)
    assert (sf.label(graph, first(truth, 150), features=features).labels == truth).mean() > 0.9


def test_one_column_among_many_is_found():
    X = np.random.default_rng(0).normal(size=(600, 40))
    truth = 1 * (np.abs(X[:, 7]) > 0.7)
    assert (sf.label(X, first(truth, 150)).labels == truth).mean() > 0.93


@pytest.mark.filterwarnings("ignore:.*guess")
def test_held_out_labels_do_not_leak_into_the_weights_of_columns():
    rng = np.random.default_rng(0)
    y = first(np.arange(60) % 2, 60)
    results = [sf.label(rng.normal(size=(100, 500)), y, checks=range(60)) for _ in range(4)]
    assert np.mean([result.expected_accuracy for result in results]) < 0.6


def test_a_category_with_hundreds_of_values_is_used():
    rng = np.random.default_rng(0)
    shops = rng.integers(200, size=2000)
    truth = rng.integers(2, size=200)[shops]
    frame = pd.DataFrame({"shop": [f"shop {n}" for n in shops], "noise": rng.normal(size=2000)})
    assert (sf.label(frame, first(truth, 800)).labels == truth)[800:].mean() > 0.9


@pytest.mark.parametrize("one_column_decides", [True, False])
def test_on_large_data_the_forest_screens_the_other_column_models(monkeypatch, one_column_decides):
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(400, 60)), np.arange(400) % 2
    if one_column_decides:
        truth = 1 * (np.abs(X[:, 0]) > 0.7)
    else:
        X += 0.45 * truth[:, None]
    problem = problem_of(X, truth, 100)
    candidates, folds = candidates_for(problem), make_folds(problem, rng)
    monkeypatch.setattr("suffuse.labelling.data.dataset._LARGE", 0)
    tried = cross_validate(problem, candidates, folds, LogisticStacker())
    expected = {
        each.name for each in candidates if one_column_decides or not each.screening(problem)
    }
    assert {each.name for each in tried.candidates} == expected
    assert len(tried.on_held.values) == len(tried.score_scales) == len(expected)

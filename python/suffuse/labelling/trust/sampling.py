"""Tests whether the labelled rows are a random sample, without which no estimate holds."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from suffuse._base.statistics import mid_ranks
from suffuse.labelling.candidates import NodeLabels, Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.ensemble.class_prior import SamplingBiasTest
from suffuse.targets import Labels

Sampling = Literal["random", "by class", "biased"]

_SAMPLE_SIZE = 1500
_MAX_COLUMNS = 400
# At most this share of random samples is taken for another kind.
_FALSE_ALARM_RATE = 0.02
_MIN_NEIGHBORS = 5


class Sample(NamedTuple):
    """Some nodes, and how many rows each stands for."""

    nodes: Positions
    weights: Matrix


def sample_of_rows(problem: Problem) -> Sample:
    """A sample that stands for all the rows that labels reach, labelled or not."""
    seeds, n_rows = problem.seeds, problem.dataset.n_rows
    others = problem.unlabelled[:_SAMPLE_SIZE]
    own = seeds.nodes[:: len(seeds.nodes) // _SAMPLE_SIZE + 1]
    n_others = np.count_nonzero(seeds.reached()) - len(seeds.nodes)
    weights = [
        n_rows[others] * n_others / max(len(others), 1),
        n_rows[own] * len(seeds.nodes) / len(own),
    ]
    return Sample(np.append(others, own), np.concatenate(weights))


def find_sampling(
    problem: Problem, labels: NodeLabels, rows: Sample, predictions: Table, test: SamplingBiasTest
) -> Sampling:
    """Compare the labelled rows with a sample of all `rows`, overall and then within classes."""
    if problem.dataset.coordinates is None:
        # A bare graph has no columns to compare, so only the class shares can be tested.
        is_testable = test.n_held and len(problem.unlabelled)
        return "by class" if is_testable and test.randomness < 0.5 else "random"
    step = len(labels.nodes) // _SAMPLE_SIZE + 1
    nodes, weights = labels.nodes[::step], labels.counts[::step] / problem.design_effect
    own, others = np.split(mid_ranks(_columns(problem, np.append(nodes, rows.nodes))), [len(nodes)])
    if _have_equal_means(own, weights, others, rows.weights):
        return "random"
    if problem.task != "classes":
        return "biased"
    proba = predictions[rows.nodes]
    by_class = proba @ (problem.seeds.counts / np.maximum(rows.weights @ proba, 1e-9))
    is_by_class = _have_equal_means(own, weights, others, rows.weights * by_class)
    return "by class" if is_by_class else "biased"


def drop_atypical_checks(labels: Labels, dataset: Dataset) -> Labels:
    """A check is dropped if most of its neighbours were labelled in bulk.

    It is then no longer typical of the unlabelled rows.
    """
    checks = labels.rows_with("check")
    if len(checks) == 0:
        return labels
    is_unlabelled = np.ones(len(dataset.node_of_row))
    is_unlabelled[labels.rows] = 0
    neighbors = dataset.neighbors_of_rows(checks)
    degrees = neighbors.sum(axis=1)
    is_atypical = neighbors @ is_unlabelled < degrees * is_unlabelled.mean() / 2
    return labels.with_purpose(checks[is_atypical & (degrees >= _MIN_NEIGHBORS)], "learn")


def _columns(problem: Problem, nodes: Positions) -> Matrix:
    """A table's own columns, or else the coordinates."""
    dataset = problem.dataset
    assert dataset.features is not None
    assert dataset.coordinates is not None
    if dataset.features.table.shape[1] > _MAX_COLUMNS or dataset.is_embedding:
        return dataset.coordinates.table[nodes]
    rows = dataset.features.table[nodes]
    return rows.toarray() if sparse.issparse(rows) else rows


def _have_equal_means(own: Matrix, own_weights: Matrix, others: Matrix, weights: Matrix) -> bool:
    """Whether no column's mean rank differs by more than Bernstein's inequality allows."""
    weights = weights / weights.sum()
    mean, n = weights @ others, 1 / (1 / own_weights.sum() + weights @ weights)
    variance, gap = weights @ (others - mean) ** 2, np.abs(np.average(own, 0, own_weights) - mean)
    exponents = n * gap**2 / (2 * variance + 2 * gap * np.maximum(mean, 1 - mean) / 3 + 1e-12)
    p_value = 2 * len(gap) * np.exp(-exponents.max(initial=0))
    return bool(p_value >= _FALSE_ALARM_RATE or not len(gap))

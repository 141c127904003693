"""Whether the labelled rows look like the rest. Only then do they show how good the answers are."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from suffuse.graph import Graph
from suffuse.labelling._class_shares import Draw
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix, Positions

Sampling = Literal["random", "by class", "biased"]

_SAMPLE = 1500
_MOST_COLUMNS = 400
# At most this share of random samples is taken for another kind.
_FALSE_ALARMS = 0.02
# The labels are biased if this share of the rows is stranger than they are.
UNCOVERED = 0.15
_FEWEST_NEIGHBORS = 5


class Sample(NamedTuple):
    """Some nodes, and how many rows each stands for."""

    nodes: Positions
    weights: Matrix


def sample_of_rows(problem: Problem) -> Sample:
    """It stands for all the rows that labels reach, labelled or not."""
    seeds, n_rows = problem.seeds, problem.dataset.n_rows
    others, own = problem.unlabelled[:_SAMPLE], seeds.nodes[:: len(seeds.nodes) // _SAMPLE + 1]
    n_others = np.count_nonzero(seeds.reached()) - len(seeds.nodes)
    weights = [
        n_rows[others] * n_others / max(len(others), 1),
        n_rows[own] * len(seeds.nodes) / len(own),
    ]
    return Sample(np.append(others, own), np.concatenate(weights))


def find_sampling(
    problem: Problem, labelled: Sample, rows: Sample, proba: Matrix, draw: Draw
) -> Sampling:
    """Compare the `labelled` rows with all `rows`, whose classes have the probabilities `proba`."""
    if problem.dataset.coordinates is None:
        # A bare graph has no columns to compare, but only how common the classes are.
        is_testable = draw.n_held and len(problem.unlabelled)
        return "by class" if is_testable and draw.randomness < 0.5 else "random"
    step = len(labelled.nodes) // _SAMPLE + 1
    labelled = Sample(labelled.nodes[::step], labelled.weights[::step])
    ranks = _ranks(_columns(problem, np.append(labelled.nodes, rows.nodes)))
    own, others = np.split(ranks, [len(labelled.nodes)])
    if _are_alike(own, labelled.weights, others, rows.weights):
        return "random"
    as_labelled = proba @ (problem.seeds.counts / np.maximum(rows.weights @ proba, 1e-9))
    is_by_class = _are_alike(own, labelled.weights, others, rows.weights * as_labelled)
    return "by class" if is_by_class else "biased"


def _columns(problem: Problem, nodes: Positions) -> Matrix:
    """A table's own columns, or else the coordinates."""
    dataset = problem.dataset
    assert dataset.features is not None
    assert dataset.coordinates is not None
    if dataset.features.table.shape[1] > _MOST_COLUMNS or dataset.is_embedding:
        return dataset.coordinates.table[nodes]
    rows = dataset.features.table[nodes]
    return rows.toarray() if sparse.issparse(rows) else rows


def _ranks(values: Matrix) -> Matrix:
    """Within each column, from 0 to 1. Equal values share the middle of their ranks."""
    ranks = np.empty(values.shape[::-1])
    for own, column in zip(ranks, values.T, strict=True):
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        own[:] = (np.cumsum(counts) - counts / 2)[codes] / len(column)
    return ranks.T


def _are_alike(own: Matrix, own_weights: Matrix, others: Matrix, weights: Matrix) -> bool:
    """Whether no column's mean rank is further off than Bernstein's inequality allows."""
    weights = weights / weights.sum()
    mean, n = weights @ others, 1 / (1 / own_weights.sum() + weights @ weights)
    variance, gap = weights @ (others - mean) ** 2, np.abs(np.average(own, 0, own_weights) - mean)
    surprise = n * gap**2 / (2 * variance + 2 * gap * np.maximum(mean, 1 - mean) / 3 + 1e-12)
    return bool(2 * len(gap) * np.exp(-surprise.max(initial=0)) >= _FALSE_ALARMS or not len(gap))


def standing_checks(graph: Graph, labelled: Positions, checks: Positions) -> Positions:
    """The `checks` but those amid rows labelled in bulk, as few like them are left."""
    is_left = np.ones(graph.n_nodes)
    is_left[labelled] = 0
    near = graph.to_scipy()[checks] > 0
    n_near = near.sum(axis=1)
    return checks[(n_near < _FEWEST_NEIGHBORS) | (near @ is_left >= n_near * is_left.mean() / 2)]

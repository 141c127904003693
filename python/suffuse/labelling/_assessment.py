"""What the held-out labels show of the answers, as far as they look like the other rows."""

from dataclasses import dataclass

import numpy as np

from suffuse._checks import warn
from suffuse._stored import Stored
from suffuse.labelling._backend import Matrix, Positions, Table
from suffuse.labelling._estimate import (
    Estimate,
    estimate_accuracy,
    hits_of,
    recall_by_class,
    warn_if_useless,
)
from suffuse.labelling._novelty import Novel
from suffuse.labelling._precision import Record
from suffuse.labelling._problem import Problem
from suffuse.labelling._sampling import UNCOVERED, Sample, Sampling, find_sampling, sample_of_rows
from suffuse.labelling._seeds import NodeLabels
from suffuse.labelling._stacking import Stacked

# In standard deviations.
_UNUSUAL = 3


@dataclass(frozen=True, eq=False)
class Assessment(Stored, kind="assessment"):
    """The accuracy and its interval, the recalls, and what `accepted` rests on."""

    sampling: Sampling
    accuracy: float | None
    interval: tuple[float, float] | None
    recall: Matrix
    record: Record | None

    @classmethod
    def of(
        cls, sampling: Sampling, estimate: Estimate | None, recall: Matrix, record: Record | None
    ) -> "Assessment":
        if estimate is None:
            return cls(sampling, None, None, recall, record)
        return cls(sampling, estimate.accuracy, estimate.interval(), recall, record)


def assess(
    problem: Problem,
    labels: NodeLabels,
    stacked: Stacked,
    novel: Novel,
    proba: Table,
    checks: Positions | None,
) -> Assessment:
    """`proba` is the ensemble's for all nodes, and `checks` are nodes that were drawn at random."""
    warn_if_useless(stacked.proba, stacked.truth)
    hits, recall = (
        hits_of(stacked.proba, stacked.truth),
        recall_by_class(stacked.proba, stacked.truth),
    )
    confidences, nodes = stacked.proba.max(axis=1), labels.nodes[stacked.held]
    if checks is not None:
        drawn = np.isin(nodes, checks)
        estimate = Estimate(float(hits[drawn].mean()), int(drawn.sum())) if drawn.any() else None
        return Assessment.of(
            "random", estimate, recall, Record.of(confidences[drawn], 1 - hits[drawn])
        )

    rows = sample_of_rows(problem)
    of_rows = proba[rows.nodes]
    sampling = find_sampling(
        problem, Sample(labels.nodes, labels.counts.astype(float)), rows, of_rows
    )
    if novel.uncovered >= UNCOVERED:
        warn(
            f"the labels do not cover the rows: at least {novel.uncovered:.0%} of those are unlike "
            'any labelled one; label the rows of suggest, and a random sample (purpose="check")'
        )
        sampling = "biased"
    if sampling == "biased" or abs(stacked.draw.hardness) > _UNUSUAL:
        return Assessment.of("biased", None, recall, None)
    weights, record = np.ones(len(hits)), None
    if sampling == "by class":
        weights = stacked.truth @ (
            rows.weights @ of_rows / np.maximum(stacked.truth.sum(axis=0), 1)
        )
    else:
        record = Record.of(confidences, 1 - hits)
    dataset = problem.dataset
    estimate = estimate_accuracy(hits, weights, dataset.groups(nodes), labels, dataset.n_rows)
    if estimate is not None:
        # A row that gets no label is not right, and rows of a class with one label seldom are.
        lost = np.average(novel.apart[rows.nodes], weights=rows.weights)
        lost += (sampling == "random") * _share_of_lone_labels(problem)
        estimate = estimate._replace(accuracy=float(estimate.accuracy * max(1 - lost, 0)))
    return Assessment.of(sampling, estimate, recall, record)


def _share_of_lone_labels(problem: Problem) -> float:
    """They cannot be held out, and foretell as many rows of classes without any (Good 1953)."""
    return float((np.bincount(problem.seeds.classes) == 1).sum() / len(problem.seeds.nodes))

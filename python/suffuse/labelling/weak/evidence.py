"""What the noisy sources say of each node, before any model is fitted."""

from typing import Any

import numpy as np

from suffuse._base.runtime import Runtime
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.prototypes import Floats, name_scores
from suffuse.labelling.weak.reliability import source_weights, tally
from suffuse.targets import Labels


def names_for(dataset: Dataset, labels: Labels, runtime: Runtime) -> Floats | None:
    """The similarity of each node to each class, if the classes were named and there are texts."""
    if not labels.descriptions:
        return None
    descriptions = {name: labels.descriptions[name] for name in labels.classes.tolist()}
    scores = name_scores(dataset, descriptions, runtime)
    has_other_evidence = len(labels) or labels.votes is not None
    return None if scores is None or (has_other_evidence and not scores.any()) else scores


def voted_shares(
    dataset: Dataset, labels: Labels, predicted: Matrix | None = None, is_systematic: Any = True
) -> Matrix:
    """Each node's shares of its weighted votes, or zeros."""
    sums = np.zeros((dataset.backend.n_nodes + 1, len(labels.classes)))
    if (votes := labels.votes) is not None and len(votes.rows):
        by_row = (
            None if predicted is None else np.vstack([predicted, sums[-1]])[dataset.node_of_row]
        )
        weights = source_weights(votes, sums.shape[1], by_row, is_systematic)
        np.add.at(sums, dataset.node_of_row, tally(votes, weights, sums.shape[1]))
        # A row on which only poor sources vote is left to the features.
        sums[sums.sum(axis=1) < 0.05 * weights.max()] = 0
    return normalized(sums[:-1])


def normalized(rows: Any) -> Matrix:
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny)

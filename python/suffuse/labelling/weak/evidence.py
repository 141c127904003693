"""What the noisy sources say of each node, before any model is fitted."""

from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.arrays import row_shares
from suffuse._base.runtime import Runtime
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.names import Names
from suffuse.labelling.weak.reliability import find_copies, source_weights, tally
from suffuse.targets import Labels


def names_for(dataset: Dataset, labels: Labels, runtime: Runtime) -> Names | None:
    """The names of the classes, if they were given and there are texts to compare them with."""
    if not labels.descriptions:
        return None
    descriptions = {name: labels.descriptions[name] for name in labels.classes.tolist()}
    names = Names.of(dataset, descriptions, runtime)
    has_other_evidence = len(labels) or labels.votes is not None
    if names is not None and has_other_evidence and not names.are_telling.any():
        return None
    return names


def voted_shares(
    dataset: Dataset, labels: Labels, predicted: Matrix | None = None, is_systematic: Any = True
) -> Matrix:
    """Each node's shares of its weighted votes, or zeros."""
    sums = np.zeros((dataset.backend.n_nodes + 1, len(labels.classes)))
    if (votes := labels.votes) is not None and len(votes.rows):
        by_row = None
        if predicted is not None:
            by_row = np.vstack([predicted, sums[-1]])[dataset.node_of_row]
        weights = source_weights(votes, sums.shape[1], by_row, is_systematic)
        np.add.at(sums, dataset.node_of_row, tally(votes, weights, sums.shape[1]))
        # A row on which only poor sources vote is left to the features.
        sums[sums.sum(axis=1) < 0.05 * weights.max()] = 0
    return row_shares(sums[:-1])


def ballots_of(dataset: Dataset, labels: Labels) -> sparse.csr_array | None:
    """For each node, a column for each pair of a source and a class that it has voted for."""
    if (votes := labels.votes) is None:
        return None
    nodes, n_classes = dataset.node_of_row[votes.rows], len(labels.classes)
    kept = (nodes >= 0) & ~find_copies(votes, n_classes)[votes.source_ids]
    pairs, columns = np.unique(
        (votes.source_ids * n_classes + votes.codes)[kept], return_inverse=True
    )
    shape = dataset.backend.n_nodes, len(pairs)
    return sparse.csr_array((np.ones(len(columns)), (nodes[kept], columns)), shape).sign()


def soft_targets(proba: Matrix) -> Matrix:
    """The probabilities without those of unlikely classes, which makes them sparse."""
    return row_shares(proba * (proba >= 0.05 * proba.max(axis=1, keepdims=True)))

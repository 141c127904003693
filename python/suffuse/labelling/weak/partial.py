"""Votes that cover few rows or only some classes, beside trusted labels.

A model of such votes alone would be sure and wrong about the rest of the data. So they only join
the trusted labels, if those confirm their source.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from suffuse._base.arrays import rank_within
from suffuse.labelling._pipeline import Fit
from suffuse.labelling.candidates import PartialVotes, Seeds
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.weak.correction import correct_votes
from suffuse.labelling.weak.evidence import ballots_of, soft_targets
from suffuse.targets import Labels, Votes

# Votes stand alone if they cover this share of the rows, and the classes of this share of the
# trusted labels. A class is covered if it has this share of the votes that those suggest.
_MIN_ROWS, _MIN_CLASSES, _MIN_VOTES = 0.3, 0.95, 0.1
_MIN_RELIABILITY = 0.4
# A source is presumed right, with the weight of this many votes.
_PRIOR_VOTES = 1
# Models would favour a class with many more seeds than the small ones, those at this quantile.
_MAX_IMBALANCE, _SMALL_CLASS = 4, 0.25
_MAX_SEEDS = 5000


def are_partial(labels: Labels) -> bool:
    """Whether the votes miss much of the data, and the trusted labels can do without them."""
    votes, shares = labels.votes, labels.class_shares
    if votes is None or np.count_nonzero(shares) < 2:
        return False
    n_voted = len(np.unique(votes.rows))
    is_covered = np.bincount(votes.codes, minlength=len(shares)) >= _MIN_VOTES * shares * n_voted
    return bool(n_voted < _MIN_ROWS * votes.n_rows or shares @ is_covered < _MIN_CLASSES)


def partial_votes(alone: Fit) -> PartialVotes | None:
    """The votes of the sources that the fit of the trusted labels `alone` confirms, if any."""
    dataset, trusted, votes = alone.problem.dataset, alone.problem.seeds, alone.labels.votes
    assert votes is not None
    votes = votes.only(dataset.node_of_row[votes.rows] >= 0)
    reliability = _reliability(alone, votes)[votes.source_ids]
    kept = reliability >= _MIN_RELIABILITY
    labels = replace(alone.labels, votes=votes.only(kept))
    own, corrected = correct_votes(dataset, labels)
    voted = np.setdiff1d(np.flatnonzero(own.any(axis=1)), trusted.nodes)
    if len(voted) == 0:
        return None
    nodes = _balanced_sample(voted, corrected[voted].argmax(axis=1), trusted, alone.settings.seed)
    targets = sparse.csr_array(soft_targets(corrected[nodes]))
    seeds = Seeds.on_graph(dataset.backend, nodes, targets, None, dataset.has_features)
    # Where there is no vote, the posterior is the prior, which favours no class.
    shares, belief = (trusted.counts + 1) / (trusted.counts + 1).sum(), np.zeros((len(own), 1))
    np.maximum.at(belief[:, 0], dataset.node_of_row[votes.rows[kept]], reliability[kept])
    belief *= own.any(axis=1, keepdims=True)
    posterior = belief * corrected + (1 - belief) * shares
    voted_shares = (belief * corrected).mean(axis=0)
    return PartialVotes(seeds, posterior, shares, voted_shares, ballots_of(dataset, labels), {}, {})


def _reliability(alone: Fit, votes: Votes) -> Matrix:
    """Each source's agreement with the model: 0 is that of chance, and 1 that of the truth.

    The model cannot judge a vote for a class that it does not know, unless the row has a label.
    """
    is_known = alone.problem.seeds.counts[votes.codes] > 0
    votes = votes.only(is_known | np.isin(votes.rows, alone.labels.rows))
    proba, nodes = alone.predictions, alone.problem.dataset.node_of_row[votes.rows]
    chance = proba.mean(axis=0)[votes.codes]
    # By the model's own account, these are the probabilities that it gives to the true classes.
    of_truth = np.einsum("nc,nc->n", proba, proba)[nodes]
    found, room = (
        np.bincount(votes.source_ids, each, len(votes.sources))
        for each in (proba[nodes, votes.codes] - chance, (of_truth - chance).clip(0))
    )
    return np.clip((found + _PRIOR_VOTES) / (room + _PRIOR_VOTES), 0, 1)


def _balanced_sample(nodes: Positions, classes: Positions, trusted: Seeds, seed: int) -> Positions:
    """A sample of the voted `nodes`, in which no class has many more than the small ones."""
    sizes = trusted.counts + np.bincount(classes, minlength=trusted.n_classes)
    small = np.quantile(sizes[sizes > 0], _SMALL_CLASS, method="lower")
    limit = max(min(_MAX_IMBALANCE * small, _MAX_SEEDS / len(np.unique(classes))), 1)
    order = np.lexsort((np.random.default_rng(seed).random(len(nodes)), classes))
    return np.sort(nodes[order[rank_within(classes[order]) < limit]])

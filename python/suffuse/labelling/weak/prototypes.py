"""Labels rows from class names and a few votes, by self-training with a prototype for each class.

Names are compared with the texts, the scores are balanced and smoothed over the graph, and each
prototype then moves to the rows that it won. A round takes a few matrix products.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import transition_matrix, unit_rows
from suffuse._base.errors import InputError
from suffuse._base.projection import multiply
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.names import Floats, Names, unit_variance
from suffuse.labelling.weak.views import dense_views, texts_alone
from suffuse.propagate import softmax

_N_ROUNDS = 4
# The logits are this multiple of the standardised scores, or of the raw ones.
_SHARPNESS, _RAW_SHARPNESS = 2.0, 3.0
# The weights of words beside dense rows, and of the names beside the prototypes.
_WORDS_WEIGHT, _NAMES_WEIGHT = 0.35, 0.15
# At 1 each class would get just its expected share. Names are biased far more than prototypes are.
_BALANCE_OF_NAMES, _BALANCE_OF_PROTOTYPES = 0.95, 0.5
_ALPHA, _N_STEPS = 0.5, 4
# In the prototypes, a row with a vote counts as this many others.
_VOTE_WEIGHT = 8


def self_train(
    dataset: Dataset, names: Names | None, voted: Matrix, class_prior: Matrix | None = None
) -> Matrix:
    """Class probabilities for each node. `voted` has the shares of its votes, or zeros."""
    # Names describe texts. Any other column would pull the classes towards its own groups.
    trainer = _Trainer.of(dataset if names is None else texts_alone(dataset), names, voted)
    is_possible, winners, exponent = trainer.is_possible, np.zeros(len(voted), np.intp), 0.0
    if names is not None:
        # A first run finds out whether some classes are far more common than others.
        guess = _balanced(_RAW_SHARPNESS * names.raw(), is_possible, 0)
        winners = trainer.smoothed(guess).argmax(axis=1)
        winners = trainer.run(winners, 1.0).argmax(axis=1)
        counts = trainer.counts(winners)[is_possible]
        exponent = belief_in_imbalance(counts, names.false_imbalance(len(counts)))
    return trainer.run(winners, exponent, class_prior).astype(float)


def belief_in_imbalance(counts: NDArray[Any], noise: float) -> float:
    """From 0 to 1, by shrinking as James and Stein do.

    `noise` is the divergence from equal shares, in nats, that biases alone would cause.
    """
    shares = counts / counts.sum()
    imbalance = shares @ np.log(shares * len(shares))
    return float(np.clip(1.5 * (1 - noise / max(imbalance, 1e-9)), 0, 1))


@dataclass(frozen=True, eq=False)
class _Trainer:
    names: Names | None
    votes: Floats
    is_possible: NDArray[np.bool_]
    walk: sparse.csr_array
    tables: list[Any]

    @classmethod
    def of(cls, dataset: Dataset, names: Names | None, voted: Matrix) -> "_Trainer":
        is_possible = np.asarray(voted.any(axis=0)) | (names is not None and names.are_telling)
        if not is_possible.any() and len(voted) == 1:
            raise InputError(
                "all rows have the same text, and class names are judged by how the texts differ",
                "give several different texts",
                code="too_few_rows",
            )
        if not is_possible.any():
            raise InputError(
                "no class name or description shares a word with the texts",
                "describe the classes in the texts' own words, or pass embed=",
                code="names_match_nothing",
            )
        walk = transition_matrix(dataset.graph.to_scipy().astype(np.float32))
        return cls(names, voted.astype(np.float32), is_possible, walk, _tables(dataset))

    def counts(self, winners: NDArray[np.intp]) -> Floats:
        return np.bincount(winners, minlength=len(self.is_possible)).astype(np.float32) + 1

    def run(
        self, winners: NDArray[np.intp], exponent: float, prior: Matrix | None = None
    ) -> Floats:
        """Self-train, expecting the class shares of `winners` to the power of `exponent`."""
        sizes = self.counts(winners) ** exponent
        # Means and variances are taken as if the classes were equally common.
        weights = 1 / sizes[winners]
        weights /= weights.sum()
        target = self.is_possible * (sizes if prior is None else prior + 1e-9)

        def proba_of(scores: Floats, balance: float) -> Floats:
            strength = balance if prior is None else 1
            return self.smoothed(_balanced(_SHARPNESS * scores, target, strength))

        named = None if self.names is None else self.names.standardized(weights)
        proba = None if named is None else proba_of(named, _BALANCE_OF_NAMES)
        tables = [t if sparse.issparse(t) else unit_rows(t - weights @ t) for t in self.tables]
        for _ in range(_N_ROUNDS if tables else 0):
            members = _VOTE_WEIGHT * self.votes + (0 if proba is None else unit_rows(proba**2, 1))
            scores = unit_variance(sum(_closeness(t, members, weights) for t in tables), weights)
            if named is not None:
                scores += _NAMES_WEIGHT * (named - scores)
            proba = proba_of(scores, _BALANCE_OF_PROTOTYPES)
        return proba_of(0 * self.votes, 0) if proba is None else proba

    def smoothed(self, own: Floats) -> Floats:
        """The probabilities with the votes added, and spread over the graph."""
        proba = own = own + _VOTE_WEIGHT * self.votes
        for _ in range(_N_STEPS):
            proba = (1 - _ALPHA) * own + _ALPHA * multiply(self.walk, proba)
        return unit_rows(proba, order=1)


def _tables(dataset: Dataset) -> list[Any]:
    """The representations of the nodes. Words stay sparse, beside their principal components."""
    if dataset.features is None or dataset.coordinates is None:
        return []
    tables = [dataset.features.table, *(view.table for view in dataset.others)]
    main = dense_views(replace(dataset, others=()))[0]
    return [main, *tables[0 if sparse.issparse(tables[0]) else 1 :]]


def _closeness(table: Any, members: Floats, weights: Floats) -> Floats:
    """The standardised cosine of each row with each class's centroid."""
    sums = table.T @ members
    if not sparse.issparse(table):
        return unit_variance(table @ unit_rows(sums.T).T, weights)
    # A text's own rare words would confirm its class, so it is taken out of the centroids.
    sums -= np.outer(table.T @ weights, members.sum(axis=0))
    cosines = (multiply(table, sums) - members) / (np.linalg.norm(sums, axis=0) + 1e-9)
    return _WORDS_WEIGHT * unit_variance(cosines - weights @ cosines, weights)


def _balanced(logits: Floats, target: Any, strength: float) -> Floats:
    """Probabilities whose class shares are pulled towards `target`, by Sinkhorn's iteration."""
    proba: Any = softmax(np.where(target > 0, logits, -np.inf))
    factors = shares = (target / target.sum()).astype(np.float32)
    for _ in range(12):
        totals = (1 / (proba @ factors + 1e-30)) @ proba + 1e-9
        factors = shares * (len(proba) / totals) ** strength
    return unit_rows(proba * factors, order=1)

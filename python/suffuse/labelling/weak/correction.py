"""Corrects votes by the features: each node's votes meet what all other nodes' votes predict.

The predictor is a ridge regression, whose leave-one-out predictions have a closed form, mixed with
the mean of the neighbours. On texts and images the pipeline's stack would do worse, because it
favours the candidates that best imitate the sources' errors. Columns need the stack's trees.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import row_shares
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.evidence import voted_shares
from suffuse.labelling.weak.prototypes import belief_in_imbalance
from suffuse.labelling.weak.reliability import is_one_sided
from suffuse.labelling.weak.views import dense_views, texts_alone
from suffuse.targets import Labels, Votes

_PENALTY, _NEIGHBORS_WEIGHT = 1.0, 0.3
# A node's own votes weigh this much beside the prediction from all other nodes. The weight falls
# as the share of their class's votes that look like noise rises. Above 1, no vote is overruled.
_OWN_WEIGHTS, _NOISE_SHARES = (1.05, 0.6), (0.05, 0.2)
# Noise that remains where the prediction is surest is not the features' fault, and lowers it again.
_DISCOUNTS, _SUREST_NOISE_SHARES = (1.0, 0.4), (0.15, 0.25)
# Rules favour some classes, and so does any source that chooses among many. The class shares are
# then pulled this far towards equal ones, unless they are too uneven for a source's bias.
_BALANCE, _FALSE_IMBALANCE = 0.5, 0.15
# Beyond this factor, a class is taken to be rare or common in truth.
_MAX_IMBALANCE = 2.0
_N_ROUNDS = 2


class LeaveOneOut:
    """Predicts every node from the targets of the other `known` ones."""

    def __init__(self, dataset: Dataset, known: NDArray[np.bool_]) -> None:
        self._known, self._edges = known[:, None], dataset.graph.to_scipy()
        views = dense_views(dataset) or [np.zeros((len(known), 1), np.float32)]
        self._rows = rows = np.hstack(views) / np.float32(len(views) ** 0.5)
        rows -= rows[known].mean(axis=0)
        gram = (rows[known].T @ rows[known]).astype(float) + _PENALTY * np.eye(rows.shape[1])
        self._inverse = np.linalg.inv(gram).astype(np.float32)
        self._leverages = (np.einsum("ij,ij->i", rows @ self._inverse, rows) * known)[:, None]
        self._ridge_weight = 0 if dataset.coordinates is None else 1 - _NEIGHBORS_WEIGHT

    def __call__(self, targets: Matrix) -> Matrix:
        mean = targets.mean(axis=0, where=self._known)
        centred = ((targets - mean) * self._known).astype(np.float32)
        fitted = self._rows @ (self._inverse @ (self._rows.T @ centred))
        by_ridge = mean + (fitted - self._leverages * centred) / (1 - self._leverages)
        by_neighbors = mean + self._edges @ centred / (self._edges @ self._known + 1e-9)
        weight = self._ridge_weight
        return weight * by_ridge.clip(0) + (1 - weight) * by_neighbors.clip(0)


def weighted_votes(dataset: Dataset, labels: Labels) -> tuple[Matrix, Dataset]:
    """Each node's shares of its weighted votes, and the features that predict them best."""
    own, votes = voted_shares(dataset, labels), labels.votes
    if votes is None or not own.any():
        return own, dataset
    known = own.sum(axis=1) > 0
    if (texts := texts_alone(dataset)) is not dataset:
        # The columns beside a text may be unrelated to the votes.
        dataset = min(dataset, texts, key=lambda d: _squared_error(LeaveOneOut(d, known)(own), own))
    if len(votes.sources) > 1:
        predicted = row_shares(LeaveOneOut(dataset, known)(own))
        own = voted_shares(dataset, labels, predicted, _are_systematic(dataset, votes))
    return own, dataset


def correct_votes(dataset: Dataset, labels: Labels) -> tuple[Matrix, Matrix]:
    """The weighted votes of each node, and its class probabilities given all the votes."""
    own, dataset = weighted_votes(dataset, labels)
    if not own.any():
        return own, own
    predict = LeaveOneOut(dataset, own.sum(axis=1) > 0)
    posterior, n_classes = own, own.shape[1]
    may_be_even = 1 - belief_in_imbalance(own.sum(axis=0) + 1, _FALSE_IMBALANCE)
    balance = _BALANCE * max(share_of_rules(labels), may_be_even * (1 - 2 / n_classes))
    weighted = _own_weights(own, predict(own)) * own
    for _ in range(_N_ROUNDS):
        shares = posterior[own.any(axis=1)].mean(axis=0) * n_classes
        shares = shares.clip(1 / _MAX_IMBALANCE, _MAX_IMBALANCE)
        posterior = row_shares(((weighted + predict(posterior)) / shares**balance) ** 2)
    return own, posterior


def share_of_rules(labels: Labels) -> float:
    """The share of the votes that come from sources which always say the same."""
    if (votes := labels.votes) is None or len(votes.rows) == 0:
        return 0.0
    return float(is_one_sided(votes, len(labels.classes))[votes.source_ids].mean())


def is_corrected_by_stack(dataset: Dataset) -> bool:
    """Whether the features are columns, whose classes a linear model may fail to tell apart."""
    return dataset.coordinates is not None and not (dataset.is_embedding or dataset.others)


def combine(own: Matrix, predicted: Matrix) -> Matrix:
    """The class probabilities by each node's `own` votes, and by a prediction without them."""
    return row_shares((_own_weights(own, predicted) * own + predicted) ** 2)


def without_rows(labels: Labels, rows: NDArray[np.intp]) -> Labels:
    """The same labels, without the votes on `rows`, unless those are all."""
    votes = labels.votes
    if votes is None or not (kept := ~np.isin(votes.rows, rows)).any():
        return labels
    return replace(labels, votes=votes.only(kept))


def _squared_error(predicted: Matrix, own: Matrix) -> float:
    return float(((row_shares(predicted) - own)[own.any(axis=1)] ** 2).sum())


def _own_weights(own: Matrix, predicted: Matrix) -> Matrix:
    """Each row's weight, by how often its classes are voted for where another is beyond doubt."""
    best, confidence = predicted.argmax(axis=1), predicted.max(axis=1)
    has_votes = own.any(axis=1)
    is_sure = (confidence >= np.median(confidence[has_votes]))[:, None]
    contradicted = (own * is_sure * (best[:, None] != np.arange(own.shape[1]))).sum(axis=0)
    # Half of the rows are beyond doubt, so they hold half of the noise.
    noise = 2 * contradicted / np.maximum(own.sum(axis=0), 1)
    by_class = np.interp(noise, _NOISE_SHARES, _OWN_WEIGHTS)
    # Votes that disagree among themselves need no protection.
    weights = np.where(own.max(axis=1) > 0.99, own @ by_class, _OWN_WEIGHTS[1])
    surest = np.flatnonzero(has_votes & (confidence >= np.quantile(confidence[has_votes], 0.8)))
    surest_noise = np.mean(own[surest].argmax(axis=1) != best[surest])
    return weights[:, None] * np.interp(surest_noise, _SUREST_NOISE_SHARES, _DISCOUNTS)


def _are_systematic(dataset: Dataset, votes: Votes) -> NDArray[np.bool_]:
    """Whether the features tell on which rows each source votes, as they do for a real rule."""
    nodes, n_nodes = dataset.node_of_row[votes.rows], dataset.backend.n_nodes
    has_node = nodes >= 0
    entries = np.ones(has_node.sum()), (nodes[has_node], votes.source_ids[has_node])
    fires = sparse.csr_array(entries, (n_nodes, len(votes.sources))).sign()
    edges = dataset.graph.to_scipy().sign()
    # This counts the edges between two rows on which a source votes.
    found, degrees = (fires * (edges @ fires)).sum(axis=0) / 2, fires.T @ edges.sum(axis=1)
    expected = degrees**2 / max(2 * edges.nnz, 1)
    return np.asarray(found > expected + 3 * np.sqrt(expected + 1))

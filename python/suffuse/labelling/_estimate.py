"""The accuracy that the ensemble can be expected to have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse.labelling.candidates._problem import N_FOLDS
from suffuse.labelling.candidates._seeds import NodeLabels
from suffuse.labelling.data.backend import Matrix

_Z_95 = 1.96
# The folds share labels, so their errors are not quite independent.
_INDEPENDENT = 0.85
# Fewer held-out labels than this cannot show that the data is useless.
_FEWEST_TO_JUDGE = 10
# An ensemble that mends this share of the guesser's errors is of use, even if few labels show it.
_USEFUL = 0.3


class Estimate(NamedTuple):
    """A share of right answers, and the number of independent labels that it is worth."""

    accuracy: float
    n_labels: float

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, allowing for what sets cross-validation apart from a test set."""
        n = self.n_labels * _INDEPENDENT
        # The folds had fewer labels than the ensemble, whose errors may be fewer in proportion.
        hopeful = 1 - (1 - self.accuracy) * (1 - 1 / N_FOLDS)
        return max(_wilson(self.accuracy, n, -_Z_95), 0), min(_wilson(hopeful, n, _Z_95), 1)


def _wilson(share: float, n: float, z: float) -> float:
    spread = (max(share * (1 - share), 0) * n + z**2 / 4) ** 0.5
    return float((share * n + z**2 / 2 + z * spread) / (n + z**2))


def estimate_accuracy(
    hits: Matrix,
    weights: Matrix,
    groups: NDArray[np.int32],
    labels: NodeLabels,
    n_rows: NDArray[np.int64],
) -> Estimate | None:
    """The accuracy on unlabelled rows, where each node has `n_rows` rows.

    A row that equals a labelled one is answered by the labels of its node, and any other as the
    held-out nodes were, whose `hits` have these `weights`. Of those,
    each of the `groups` of near copies counts once.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    hits, weights = (np.bincount(group, each) / sizes for each in (hits, weights))
    unlabelled_copies = n_rows[labels.nodes] - labels.counts
    votes = labels.sums[np.flatnonzero((labels.counts > 1) & (unlabelled_copies > 0))].toarray()
    by_others = _weighted_mean(hits, weights) if weights.any() else None
    if len(votes) == 0:
        return by_others
    by_copies = _each_by_its_copies(votes)
    if by_others is None:
        return by_copies
    share = unlabelled_copies.sum() / (n_rows.sum() - labels.counts.sum())
    weights, (accuracies, sizes) = np.array([share, 1 - share]), np.array([by_copies, by_others]).T
    return Estimate(float(weights @ accuracies), float(1 / (weights**2 / sizes).sum()))


def recall_by_class(proba: Matrix, truth: Matrix) -> Matrix:
    """The share of each class's held-out labels that were predicted; NaN if it has none."""
    found, totals = (
        np.bincount(proba.argmax(axis=1), hits_of(proba, truth), truth.shape[1]),
        truth.sum(axis=0),
    )
    return np.divide(found, totals, out=np.full(len(totals), np.nan), where=totals > 0)


def warn_if_useless(proba: Matrix, truth: Matrix) -> None:
    """Warn if the held-out labels are predicted no better than by their commonest class."""
    hits, guesser_hits = hits_of(proba, truth), truth[:, truth.sum(axis=0).argmax()]
    gains, errors = hits - guesser_hits, len(hits) - guesser_hits.sum()
    if len(gains) < _FEWEST_TO_JUDGE or errors == 0:
        return
    if gains.sum() <= min(_USEFUL * errors, 3 * np.linalg.norm(gains)):
        warn(
            f"the graph does not carry the labels: cross-validation gets {hits.mean():.0%} right, "
            "which within chance is no better than guessing the commonest class "
            f"({guesser_hits.mean():.0%})",
            "check that y lines up with the rows, and that like rows are near each other",
            code="no_better_than_chance",
        )


def hits_of(proba: Matrix, truth: Matrix) -> Matrix:
    """For each node, the share of its labels that the likeliest class agrees with."""
    return truth[np.arange(len(truth)), proba.argmax(axis=1)]


def _weighted_mean(hits: Matrix, weights: Matrix) -> Estimate:
    return Estimate(float(hits @ weights / weights.sum()), weights.sum() ** 2 / (weights @ weights))


def _each_by_its_copies(votes: Matrix) -> Estimate:
    """Each label is held out, and the others of its node vote. A tie is half right."""
    ranked = np.sort(np.pad(votes, [(0, 0), (1, 0)]), axis=1)
    most, lead = ranked[:, -1], ranked[:, -1] - ranked[:, -2]
    return Estimate(float(most @ np.clip(lead / 2, 0, 1) / votes.sum()), float(votes.sum()))

"""How much each source's votes should weigh, judged without trusted labels.

A source counts as far as it agrees with independent evidence more often than by chance. That
evidence is the other sources, and what the features of the other rows predict.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.labelling.data.backend import Matrix
from suffuse.targets import Votes

# A source that repeats this share of another's votes, and has few others, is a copy of it.
_SAME_SHARE, _MIN_COPIED = 0.97, 100
# A source gets its full weight at this share of the typical agreement.
_FULL_AGREEMENT = 0.6
# The typical agreement counts as much as this many votes.
_PRIOR_VOTES = 10
_SIGNIFICANT = 2.5


class SourceSummary(NamedTuple):
    """The share of the rows on which a source votes, and the estimated share that it gets right."""

    coverage: float
    accuracy: float


def summarize_sources(votes: Votes, proba: Matrix) -> dict[object, SourceSummary]:
    """Judge each source by the final probabilities of the rows."""
    counts = np.bincount(votes.source_ids, minlength=len(votes.sources))
    right = np.bincount(votes.source_ids, proba[votes.rows, votes.codes], len(counts))
    accuracies = np.where(counts > 0, right / np.maximum(counts, 1), np.nan)
    figures = map(SourceSummary, (counts / max(votes.n_rows, 1)).tolist(), accuracies.tolist())
    return dict(zip(votes.sources, figures, strict=True))


def tally(votes: Votes, weights: Matrix, n_classes: int) -> Matrix:
    """For each row and class, the sum of the `weights` of the sources that vote for it."""
    places = votes.rows * n_classes + votes.codes
    sums = np.bincount(places, weights[votes.source_ids], votes.n_rows * n_classes)
    return sums.reshape(votes.n_rows, n_classes).astype(float, copy=False)


def source_weights(
    votes: Votes, n_classes: int, predicted: Matrix | None = None, is_systematic: Any = True
) -> Matrix:
    """A weight from 0 to 1 for each source. `predicted` has out-of-fold class probabilities.

    A rule keeps its weight if it `is_systematic`, unless the evidence is against it.
    """
    weights = _weight_limits(votes, n_classes) * ~find_copies(votes, n_classes)
    # Rules overlap mostly where they conflict, so only the features can speak for or against one.
    is_rule = is_one_sided(votes, n_classes)
    is_judged = ~is_rule | (predicted is not None)
    # One adversary makes all the others look bad, so only the worst is dropped at a time.
    while True:
        agreement, counts, z_scores = _agreement(votes, weights, n_classes, predicted)
        z_scores *= is_judged & (weights > 0)
        if z_scores.min(initial=0) > -_SIGNIFICANT or np.count_nonzero(weights) < 2:
            break
        weights[z_scores.argmin()] = 0
    is_informative = z_scores > _SIGNIFICANT
    if not is_informative.any():
        # Where sources are unrelated and nothing decides, several rules beat one other source.
        are_rules_many = np.count_nonzero(weights * is_rule) >= 3
        return weights * np.where(is_rule, 0.9, np.where(are_rules_many & (counts > 100), 0.01, 1))
    typical = np.average(agreement[is_informative], weights=counts[is_informative])
    shrunk = (counts * agreement + _PRIOR_VOTES * typical) / (counts + _PRIOR_VOTES)
    factors = np.clip(shrunk / (_FULL_AGREEMENT * typical), 0.01, 1) ** 2
    return weights * np.where(is_rule & is_systematic, 1, factors)


def is_one_sided(votes: Votes, n_classes: int) -> NDArray[np.bool_]:
    """Whether each source votes for only one class, as a rule does."""
    places = np.unique(votes.source_ids * n_classes + votes.codes)
    return np.bincount(places // n_classes, minlength=len(votes.sources)) < 2


def find_copies(votes: Votes, n_classes: int) -> NDArray[np.bool_]:
    """Whether each source nearly repeats an earlier one."""
    entries = np.ones(len(votes.rows)), (votes.source_ids, votes.rows * n_classes + votes.codes)
    cast = sparse.csr_array(entries, (len(votes.sources), votes.n_rows * n_classes))
    shared, counts = sparse.triu(cast @ cast.T, 1, "coo"), cast.sum(axis=1)
    larger = np.maximum(counts[shared.row], counts[shared.col])
    # A few equal votes, or equal votes on easy rows, show only that both sources are right.
    is_copy = (shared.data >= _SAME_SHARE * larger) & (larger >= _MIN_COPIED)
    is_copy |= (shared.data == larger) & (larger >= _MIN_COPIED / 4)
    return np.isin(np.arange(len(counts)), shared.col[is_copy])


def _weight_limits(votes: Votes, n_classes: int) -> Matrix:
    """A rule that gives one class to more rows than such a class has must often be wrong."""
    coverage = np.bincount(votes.source_ids, minlength=len(votes.sources)) / votes.n_rows
    chance = 1 / max(n_classes, 2)
    precision = np.minimum(0.9 * chance / np.maximum(coverage, 1e-9), 1)
    limits = np.clip((precision - chance) / (0.75 * (1 - chance)), 0.1, 1)
    return np.where(is_one_sided(votes, n_classes), limits, 1.0) * (coverage > 0)


def _agreement(
    votes: Votes, weights: Matrix, n_classes: int, predicted: Matrix | None
) -> tuple[Matrix, Matrix, Matrix]:
    """Each source's mean agreement beyond chance, the votes that show it, and its z-score."""
    sums = tally(votes, weights, n_classes) + (0 if predicted is None else predicted)
    totals, own = sums.sum(axis=1), weights[votes.source_ids]
    others = totals[votes.rows] - own
    judged = others > 1e-6
    rows, codes, sources = votes.rows[judged], votes.codes[judged], votes.source_ids[judged]
    n_sources, own = len(weights), own[judged]
    # By chance, the other evidence gives a class its share of all that evidence.
    cast = np.bincount(votes.source_ids * n_classes + votes.codes, minlength=n_sources * n_classes)
    shares = (sums.sum(axis=0) - weights[:, None] * cast.reshape(n_sources, n_classes)).clip(1e-9)
    chance = (shares / shares.sum(axis=1, keepdims=True))[sources, codes]
    gains = (sums[rows, codes] - own) / others[judged] - chance
    counts = np.bincount(sources, minlength=n_sources).astype(float)
    total, squares, room = (
        np.bincount(sources, each, n_sources) for each in (gains, gains**2, 1 - chance)
    )
    return total / np.maximum(room, 1e-9), counts, total / np.sqrt(squares + 1e-9)

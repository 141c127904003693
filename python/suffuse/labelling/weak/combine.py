"""Combines votes that come without features, by the model of Dawid and Skene (1979)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.weak.reliability import (
    SourceSummary,
    find_copies,
    is_one_sided,
    source_weights,
    summarize_sources,
    tally,
)
from suffuse.propagate import Labelling, decide, softmax
from suffuse.targets import Labels, Votes, long_columns, read_votes_alone, vote_columns

_MAX_STEPS, _TOLERANCE = 100, 5e-5
# Each row of a confusion matrix has a prior of this many votes for each wrong class, at its
# source's overall accuracy.
_PRIOR_VOTES = 0.3
_RULE_PRIOR_VOTES = 20
# Without a model, a vote of full weight has these log odds for each bit of a label.
_LOG_ODDS = 1.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CombinedVotes(Labelling):
    """A `Labelling` of items by their votes. An item without a vote has no label.

    Attributes
    ----------
    sources : dict
        For each source, its `coverage` and its estimated `accuracy`.
    """

    sources: dict[Any, SourceSummary]


def combine_votes(votes: Any, *, classes: Any = None, unlabeled: Any = "auto") -> CombinedVotes:
    """Give each item the class that its votes make most probable, without using any features.

    The confusion matrix of each source is estimated from how the sources agree. A copy of another
    source is counted once. With features, `label(data, votes=votes)` is more accurate.

    Parameters
    ----------
    votes : data frame, mapping or array
        A row for each item and a column for each source, with a missing value where it abstains.
        Or a row for each vote, in the three columns `item`, `source` and `label`.
    classes : sequence, optional
        The only classes that are allowed. Any other vote counts as an abstention.
    unlabeled : value or list of values
        What marks an abstention besides None, NaN and NA. By default -1, "-1" and "".

    Returns
    -------
    CombinedVotes

    Examples
    --------
    >>> import suffuse as sf
    >>> votes = {"ann": ["cat", "dog", None], "bo": ["cat", "dog", "dog"], "cy": ["dog"] * 3}
    >>> sf.combine_votes(votes).labels.tolist()
    ['cat', 'dog', 'dog']
    """
    labels, items = read_votes_alone(votes, classes, unlabeled)
    assert labels.votes is not None
    n_classes, reached = len(labels.classes), np.isin(np.arange(len(items)), labels.votes.rows)
    n_scores = n_classes * (len(items) + n_classes * len(labels.votes.sources))
    check_memory("combining the votes", 32 * n_scores, "use fewer classes or sources")
    proba, n_iter = _dawid_skene(labels.votes, n_classes, reached)
    prior = proba[reached].mean(axis=0)
    columns = {} if isinstance(votes, Labels) else vote_columns(votes)
    first, is_wide = next(iter(columns.values()), None), long_columns(columns) is None
    return CombinedVotes(
        nodes=items,
        classes=labels.classes,
        prior=prior,
        marker=labels.marker,
        method="Dawid-Skene",
        n_iter=n_iter,
        converged=n_iter < _MAX_STEPS,
        sources=summarize_sources(labels.votes, proba),
        **decide(proba, reached, prior, labels.classes, labels.marker),
    )._named_as(first if is_wide else None)


def _dawid_skene(votes: Votes, n_classes: int, reached: Any) -> tuple[Matrix, int]:
    """The posterior of each item by EM, and the number of steps.

    Of a source that votes for only one class, it models on which items that source votes.
    """
    weights, is_rule = source_weights(votes, n_classes), is_one_sided(votes, n_classes)
    is_copy = find_copies(votes, n_classes)
    if np.count_nonzero(~is_rule & ~is_copy) < 3:  # Fewer sources do not identify their errors.
        return softmax(_LOG_ODDS * np.log2(n_classes + 2) * tally(votes, weights, n_classes)), 0
    kept, n_sources = ~is_copy[votes.source_ids], len(weights)
    places = votes.rows[kept], (votes.source_ids * n_classes + votes.codes)[kept]
    cast = sparse.csr_array((np.ones(kept.sum()), places), (votes.n_rows, n_sources * n_classes))
    by_source, diagonal = cast.T.tocsr(), np.eye(n_classes)
    proba = tally(votes, weights + 1e-3, n_classes)
    proba /= np.maximum(proba.sum(axis=1, keepdims=True), 1e-9)
    for step in range(1, _MAX_STEPS + 1):
        # The axes are the source, its vote, and the true class.
        counts = (by_source @ proba).reshape(n_sources, n_classes, n_classes)
        right, totals = np.einsum("scc->s", counts), counts.sum(axis=(1, 2))
        accuracy = ((right + 1.5) / (totals + 2))[:, None, None]
        usual = diagonal * accuracy + (1 - diagonal) * (1 - accuracy) / (n_classes - 1)
        sizes = reached @ proba + 1
        of_rules = (counts + _RULE_PRIOR_VOTES * sizes / sizes.sum()) / sizes
        counts += _PRIOR_VOTES * (n_classes - 1) * usual
        confusions = np.where(
            is_rule[:, None, None], of_rules, counts / counts.sum(1, keepdims=True)
        )
        logits = cast @ np.log(confusions).reshape(-1, n_classes) + np.log(sizes)
        proba, before = softmax(logits), proba
        if np.abs(proba - before)[reached].mean() < _TOLERANCE:
            return proba, step
    return proba, _MAX_STEPS

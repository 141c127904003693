"""Affinity propagation on a dense similarity matrix, and the assignment of rows to exemplars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.features import blocks_of_rows
from suffuse.cluster._affinity_propagation.constraints import Constraints, assign_groups
from suffuse.cluster._affinity_propagation.messages import Messages, Run, pass_messages
from suffuse.cluster._affinity_propagation.options import Options
from suffuse.cluster._affinity_propagation.similarities import Rows
from suffuse.community import members_of

NOISE = 1e-6
# This stands for -inf. It is far below any sum of similarities, but its own sums stay finite.
FORBIDDEN = -1e18


def off_diagonal_quantile(similarities: NDArray[Any], quantile: float) -> float:
    """A quantile of the finite entries off the diagonal."""
    finite = np.isfinite(similarities)
    np.fill_diagonal(finite, False)
    values = similarities[finite]
    return float(np.quantile(values, quantile, overwrite_input=True)) if len(values) else 0.0


class DenseProblem:
    """A square similarity matrix with the constraints imposed and noise added to break ties.

    `similarities` is modified in place. Row i represents `weights[i]` points.
    """

    def __init__(
        self,
        similarities: NDArray[Any],
        weights: NDArray[Any],
        constraints: Constraints,
        options: Options,
    ) -> None:
        self.values, self.constraints, self.options = similarities, constraints, options
        self.n, self.n_iter = len(similarities), 0
        step = 1 + self.n // 500
        sample = similarities[::step]
        sample = sample[np.isfinite(sample) & (sample < 0)]
        self.median_dissimilarity = -float(np.median(sample)) if len(sample) else 1.0
        self.is_constrained = len(constraints.rows) > 0
        self._unconstrained = similarities[constraints.rows]
        if self.is_constrained:
            constraints.impose(similarities)
        self._first_duplicate = self._find_first_duplicates()
        rng = np.random.default_rng(options.seed)
        for rows in blocks_of_rows(similarities):
            block = similarities[rows]
            np.maximum(block, FORBIDDEN, out=block)
            # The noise is relative to each entry and the median, as one outlier would inflate the
            # range.
            block += (block - self.median_dissimilarity) * (
                NOISE * rng.random(block.shape, np.float32)
            )
            block *= weights[rows, None].astype(np.float32)
        np.fill_diagonal(similarities, 0)

    def _find_first_duplicates(self) -> Rows:
        """For each row, the first row with the same similarities to and from all rows."""
        values, original = self.values, self.values.argmax(axis=1)
        for row in np.flatnonzero(original != np.arange(self.n)):
            pair = [row, original[row]]
            if not (np.array_equal(*values[pair]) and np.array_equal(*values[:, pair].T)):
                original[row] = row
        return original

    def run(self, preference: Any, damping: float) -> Run:
        """Pass messages at a preference, which is one number or one for each row."""
        preference = np.clip(np.broadcast_to(preference, self.n), FORBIDDEN / 1e3, -FORBIDDEN)
        preference = np.where(preference == 0, -2 * NOISE * self.median_dissimilarity, preference)
        # Duplicates would tie for ever, so only the first may become an exemplar.
        is_duplicate = (self._first_duplicate != np.arange(self.n)) & (preference < 0)
        is_duplicate &= preference <= preference[self._first_duplicate]
        # If a second exemplar costs more than it could gain, the messages would only oscillate.
        single_cluster_score = self.values.sum(axis=0, dtype=np.float64) + preference
        if np.count_nonzero(~is_duplicate) == 1 or 2 * preference.max() < min(
            single_cluster_score.max(), 0
        ):
            self.n_iter += 1
            return Run(np.array([single_cluster_score.argmax()]), 1, True, damping)
        np.fill_diagonal(self.values, np.where(is_duplicate, FORBIDDEN, preference))
        run = pass_messages(Messages(self.values), damping, self.options)
        np.fill_diagonal(self.values, 0)
        self.n_iter += run.n_iter
        return run

    def gains(self, best: NDArray[Any]) -> NDArray[np.float64]:
        """How much each row, as an extra exemplar, would improve on the similarities `best`."""
        total = np.zeros(self.n)
        for rows in blocks_of_rows(self.values):
            total += np.maximum(self.values[rows] - best[rows, None], 0).sum(axis=0)
        return total

    def deduplicate(self, exemplars: Rows) -> Rows:
        """Keep one exemplar of each must-link group."""
        return np.sort(exemplars[np.unique(self.constraints.group[exemplars], True)[1]])

    def assign(self, exemplars: Rows) -> Rows:
        """The position in `exemplars` of each row's exemplar. Must-link groups stay together."""
        group, k = self.constraints.group, len(exemplars)
        if not self.is_constrained:
            blocks = blocks_of_rows(self.values)
            labels = np.concatenate([self.values[b][:, exemplars].argmax(axis=1) for b in blocks])
            labels[exemplars] = np.arange(k)
            return labels
        similarities = self.values[:, exemplars].astype(np.float64)
        allowed = similarities > FORBIDDEN / 2
        # A sum that included FORBIDDEN would lose all real differences to rounding.
        similarities[~allowed] = 2 * similarities[allowed].min() - self.median_dissimilarity
        costs = -(sparse.csr_array((np.ones(self.n), (group, np.arange(self.n)))) @ similarities)
        costs[group[exemplars]] = np.where(np.eye(k, dtype=bool), 0, np.inf)
        return assign_groups(costs, self.constraints.conflicts)[group]

    def medoids(self, labels: Rows, preference: Any = 0.0) -> Rows:
        """The best exemplar of each cluster, in the order of the labels."""
        own, found = np.broadcast_to(preference, self.n), []
        for members in members_of(labels):
            totals = own[members] - own[members].max()
            for rows in blocks_of_rows(self.values[: len(members)]):
                totals += self.values[np.ix_(members[rows], members)].sum(axis=0, dtype=np.float64)
            found.append(members[totals.argmax()])
        return np.array(found)

    def disagreement(self, labels: Rows) -> int:
        """The number of constraints that fail if each row joins its most similar cluster."""
        shares = 1 / np.bincount(labels)[labels]
        members = sparse.csr_array((shares, (np.arange(self.n), labels)))
        chosen = labels.copy()
        # Compare with the mean over members, as must-links can put an exemplar far off centre.
        means = np.maximum(self._unconstrained, FORBIDDEN) @ members
        chosen[self.constraints.rows] = means.argmax(axis=1)
        return len(self.constraints.broken_by(chosen))

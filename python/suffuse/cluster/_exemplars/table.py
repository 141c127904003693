"""A square table of similarities, ready for messages, and the steps from exemplars to labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.features import blocks_of_rows
from suffuse.cluster._exemplars.colouring import colour
from suffuse.cluster._exemplars.constraints import Constraints
from suffuse.cluster._exemplars.messages import Messages, Run, settle
from suffuse.cluster._exemplars.options import Options

Rows = NDArray[np.intp]
NOISE = 1e-6
# So far below any sum of similarities that it stands for -inf, yet sums of it stay finite.
FORBIDDEN = -1e18


def quantile_of(similarities: NDArray[Any], share: float) -> float:
    """A quantile of the finite entries off the diagonal."""
    finite = np.isfinite(similarities)
    np.fill_diagonal(finite, False)
    values = similarities[finite]
    return float(np.quantile(values, share, overwrite_input=True)) if len(values) else 0.0


class Table:
    """Takes over `similarities`. Row i stands for `weights[i]` points."""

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
        some = similarities[::step]
        some = some[np.isfinite(some) & (some < 0)]
        self.typical = -float(np.median(some)) if len(some) else 1.0
        self.is_constrained = len(constraints.rows) > 0
        self._unconstrained = similarities[constraints.rows]
        if self.is_constrained:
            constraints.impose(similarities)
        self._original = self._find_originals()
        rng = np.random.default_rng(options.seed)
        for rows in blocks_of_rows(similarities):
            block = similarities[rows]
            np.maximum(block, FORBIDDEN, out=block)
            # Scaled to each entry and a typical one: one outlier would inflate the whole range.
            block += (block - self.typical) * (NOISE * rng.random(block.shape, np.float32))
            block *= weights[rows, None].astype(np.float32)
        np.fill_diagonal(similarities, 0)

    def _find_originals(self) -> Rows:
        """For each row, the first that has the same similarities to and from all."""
        values, original = self.values, self.values.argmax(axis=1)
        for row in np.flatnonzero(original != np.arange(self.n)):
            pair = [row, original[row]]
            if not (np.array_equal(*values[pair]) and np.array_equal(*values[:, pair].T)):
                original[row] = row
        return original

    def run(self, preference: Any, damping: float) -> Run:
        """The exemplars at a preference, one or one per row."""
        preference = np.clip(np.broadcast_to(preference, self.n), FORBIDDEN / 1e3, -FORBIDDEN)
        preference = np.where(preference == 0, -2 * NOISE * self.typical, preference)
        # Copies would split their votes and tie for ever, so only the first one stands.
        is_copy = (self._original != np.arange(self.n)) & (preference < 0)
        is_copy &= preference <= preference[self._original]
        # If a second exemplar costs more than it could gain, messages would only swing.
        alone = self.values.sum(axis=0, dtype=np.float64) + preference
        if np.count_nonzero(~is_copy) == 1 or 2 * preference.max() < min(alone.max(), 0):
            self.n_iter += 1
            return Run(np.array([alone.argmax()]), 1, True, damping)
        np.fill_diagonal(self.values, np.where(is_copy, FORBIDDEN, preference))
        run = settle(Messages(self.values), damping, self.options)
        np.fill_diagonal(self.values, 0)
        self.n_iter += run.n_iter
        return run

    def gains(self, best: NDArray[Any]) -> NDArray[np.float64]:
        """How much each row, as one more exemplar, would add to the similarities `best`."""
        total = np.zeros(self.n)
        for rows in blocks_of_rows(self.values):
            total += np.maximum(self.values[rows] - best[rows, None], 0).sum(axis=0)
        return total

    def one_per_group(self, exemplars: Rows) -> Rows:
        """Exemplars that must be together are one."""
        return np.sort(exemplars[np.unique(self.constraints.group[exemplars], True)[1]])

    def assign(self, exemplars: Rows) -> Rows:
        """Each row's position in `exemplars`. Must-link groups go whole."""
        group, k = self.constraints.group, len(exemplars)
        if not self.is_constrained:
            blocks = blocks_of_rows(self.values)
            labels = np.concatenate([self.values[b][:, exemplars].argmax(axis=1) for b in blocks])
            labels[exemplars] = np.arange(k)
            return labels
        similarities = self.values[:, exemplars].astype(np.float64)
        allowed = similarities > FORBIDDEN / 2
        # Next to FORBIDDEN all real differences would round away.
        similarities[~allowed] = 2 * similarities[allowed].min() - self.typical
        costs = -(sparse.csr_array((np.ones(self.n), (group, np.arange(self.n)))) @ similarities)
        costs[group[exemplars]] = np.where(np.eye(k, dtype=bool), 0, np.inf)
        return colour(costs, self.constraints.rivals)[group]

    def medoids(self, labels: Rows, preference: Any = 0.0) -> Rows:
        """The best exemplar of each cluster, in the order of the labels."""
        own, found = np.broadcast_to(preference, self.n), []
        for members in np.split(
            np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1]
        ):
            totals = own[members] - own[members].max()
            for rows in blocks_of_rows(self.values[: len(members)]):
                totals += self.values[np.ix_(members[rows], members)].sum(axis=0, dtype=np.float64)
            found.append(members[totals.argmax()])
        return np.array(found)

    def disagreement(self, labels: Rows) -> int:
        """How many pairs would be broken if their rows chose clusters without knowing them."""
        shares = 1 / np.bincount(labels)[labels]
        members = sparse.csr_array((shares, (np.arange(self.n), labels)))
        chosen = labels.copy()
        # The mean over members, since must-links can put an exemplar far from the cluster's middle.
        means = np.maximum(self._unconstrained, FORBIDDEN) @ members
        chosen[self.constraints.rows] = means.argmax(axis=1)
        return len(self.constraints.broken_by(chosen))

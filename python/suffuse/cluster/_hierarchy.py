"""Chooses clusters from a tree of bisections, or makes them as many as were asked for.

A cluster is a set that is easier to cut off than to cut through. Of all ways to prune the tree, the
one with the most nodes in such sets wins, as in HDBSCAN's excess of mass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.cluster._bisection import bisect

# Cutting through a cluster costs at least this many times as much as cutting it off.
_CONTRAST = 1.5
# Added to every cut, in mean degrees: little while a cut is sought, more when it is judged.
_SLACK_TO_SEEK, _SLACK_TO_JUDGE = 0.05, 0.2
# These bound the size and the depth of the tree, and so the time.
_MOST_LEAVES, _FREE_DEPTH = 2000, 24

Nodes = NDArray[np.intp]


class Pruning(NamedTuple):
    """Clusters, and the sum over their nodes of a score from -1 to 1."""

    score: float
    clusters: list[Nodes]


@dataclass(frozen=True)
class Splitter:
    """A symmetric matrix whose mean degree is 1, and the fewest nodes worth cutting off."""

    weights: sparse.csr_array
    smallest: int
    seed: int
    n_jobs: int | None

    def best_clusters(self) -> tuple[NDArray[np.intp], float]:
        """The labels, and their mean score: 0 for one cluster, near 1 for far ones."""
        n = self.weights.shape[0]
        score, clusters = self._prune(self.weights, np.arange(n), self.weights.sum(axis=1), None, 0)
        return _labels(clusters, n), score / n

    def exactly(self, labels: NDArray[np.intp], k: int) -> NDArray[np.intp]:
        """Join the clusters that are linked most, or split those that part most easily."""
        if labels.max() + 1 >= k:
            return _joined(self.weights, labels, k)
        splits = [self._split(np.flatnonzero(labels == c)) for c in range(labels.max() + 1)]
        while len(splits) < k:
            _, nodes, side = splits.pop(min(range(len(splits)), key=lambda c: splits[c][0]))
            splits += [self._split(nodes[side]), self._split(nodes[~side])]
        return _labels([nodes for _, nodes, _ in splits], len(labels))

    def _split(self, nodes: Nodes) -> tuple[float, Nodes, NDArray[np.bool_]]:
        if len(nodes) < 2:
            return np.inf, nodes, np.ones(1, bool)
        inside, smallest = self.weights[nodes][:, nodes], max(self.smallest, len(nodes) // 20)
        side, ncut = bisect(inside, smallest, _SLACK_TO_JUDGE, self.seed, self.n_jobs)
        return ncut, nodes, side

    def _prune(
        self,
        inside: sparse.csr_array,
        nodes: Nodes,
        degrees: NDArray[np.float64],
        from_sibling: float | None,
        depth: int,
    ) -> Pruning:
        """The best pruning below `nodes`, whose normalised cut from their sibling is given."""
        n = len(nodes)
        if n < 2 * self.smallest:
            return Pruning(0 if from_sibling is None else -n, [nodes])
        smallest = self.smallest if depth < _FREE_DEPTH else max(self.smallest, n // 4)
        side, _ = bisect(inside, smallest, _SLACK_TO_SEEK, self.seed, self.n_jobs)
        within, total = inside.sum(axis=1), degrees[nodes].sum()
        cut = (inside @ side)[~side].sum()
        balance = sum(1 / (within[half].sum() + 1e-3) for half in (side, ~side))
        whole = Pruning(0, [nodes])
        if from_sibling is not None:
            through = cut * balance + _SLACK_TO_JUDGE / (within.sum() + 1e-3)
            # A piece of a larger cloud may touch its sibling little, but it touches others.
            from_all = 2 * (_with_slack(total - within.sum())) / (total + 1e-3)
            score = 1 - _CONTRAST * max(from_sibling, from_all) / through
            whole = Pruning(n * max(score, -1), [nodes])
        if n < max(4 * self.smallest, 2 * len(degrees) // _MOST_LEAVES):
            return whole
        ncut = _with_slack(cut) * balance
        first, second = (
            self._prune(inside[half][:, half], nodes[half], degrees, ncut, depth + 1)
            for half in (np.flatnonzero(side), np.flatnonzero(~side))
        )
        parts = Pruning(first.score + second.score, first.clusters + second.clusters)
        return parts if parts.score > whole.score else whole


def _with_slack(cut: float) -> float:
    """Chance seldom leaves next to no weight across, so such a cut gets half the slack."""
    return cut + min(_SLACK_TO_JUDGE, _SLACK_TO_JUDGE / 2 + cut)


def _labels(clusters: list[Nodes], n: int) -> NDArray[np.intp]:
    labels = np.empty(n, np.intp)
    for label, nodes in enumerate(clusters):
        labels[nodes] = label
    return labels


def _joined(weights: sparse.csr_array, labels: NDArray[np.intp], k: int) -> NDArray[np.intp]:
    """Join the pair with the largest normalised cut until k are left; without links, small ones."""
    members = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    links = (members.T @ weights @ members).toarray()
    volumes, into = links.sum(axis=1) + 1e-3, np.arange(len(links))
    ncuts = (links + _SLACK_TO_SEEK) * np.add.outer(1 / volumes, 1 / volumes)
    np.fill_diagonal(ncuts, -1)
    for _ in range(len(links) - k):
        kept, gone = divmod(int(ncuts.argmax()), len(links))
        into[into == gone] = kept
        volumes[kept] += volumes[gone]
        links[kept] = links[:, kept] = links[kept] + links[gone]
        anew = (links[kept] + _SLACK_TO_SEEK) * (1 / volumes + 1 / volumes[kept])
        ncuts[kept] = ncuts[:, kept] = np.where(into == np.arange(len(into)), anew, -1)
        ncuts[gone] = ncuts[:, gone] = ncuts[kept, kept] = -1
    return np.unique(into, return_inverse=True)[1][labels]

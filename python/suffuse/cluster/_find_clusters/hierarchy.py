"""Builds a tree of spectral bisections, and prunes it to clusters.

A node of the tree scores well if it is cheaper to separate from the rest than to split in two, by
normalised cut. The pruning with the highest total score wins, as in HDBSCAN's excess of mass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from suffuse.community import leiden
from suffuse.graph import Graph

# Splitting a cluster must cost at least this many times as much as separating it.
_MIN_CUT_RATIO = 1.5
# The weight added to every cut, in mean degrees, when searching for a cut and when scoring it.
_SEARCH_SMOOTHING, _SCORE_SMOOTHING = 0.05, 0.2
# These bound the size and the depth of the tree, and so the time.
_MAX_LEAVES, _MAX_UNBALANCED_DEPTH = 2000, 24
# Well separated clusters have at most this share of their edge weight outside.
_CHEAP_CUT = 0.1

Nodes = NDArray[np.intp]
# A larger graph is coarsened before its eigenvectors are computed.
_MAX_DENSE_NODES = 200
# Leiden's resolution at the first level of coarsening. It is halved at each further level.
_RESOLUTION = 8.0


class Pruning(NamedTuple):
    """Clusters, and the sum over their nodes of a score from -1 to 1."""

    score: float
    clusters: list[Nodes]


@dataclass(frozen=True)
class Splitter:
    """Splits a symmetric graph of mean degree 1 into clusters of at least `min_size` nodes."""

    weights: sparse.csr_array
    min_size: int
    seed: int
    n_jobs: int | None

    def best_clusters(self) -> tuple[NDArray[np.intp], float]:
        """The labels and their mean score: 0 for one cluster, near 1 for well separated ones."""
        n = self.weights.shape[0]
        score, clusters = self._prune(self.weights, np.arange(n), self.weights.sum(axis=1), None, 0)
        return _to_labels(clusters, n), score / n

    def may_have_cheap_cuts(self, communities: NDArray[np.intp]) -> bool:
        """A quick test: whether the `communities` are well separated, or two large parts are."""
        n, edges = len(communities), self.weights.tocoo()
        if edges.data @ (communities[edges.row] != communities[edges.col]) <= _CHEAP_CUT * n:
            return True
        ncut = _bisect(self.weights, n // 20, _SCORE_SMOOTHING, self.seed, self.n_jobs)[1]
        return ncut <= _CHEAP_CUT / 2

    def with_n_clusters(self, labels: NDArray[np.intp], k: int) -> NDArray[np.intp]:
        """Merge the most connected clusters, or make the cheapest splits, until there are `k`."""
        if labels.max() + 1 >= k:
            return _merge_clusters(self.weights, labels, k)
        splits = [self._split(np.flatnonzero(labels == c)) for c in range(labels.max() + 1)]
        while len(splits) < k:
            _, nodes, side = splits.pop(min(range(len(splits)), key=lambda c: splits[c][0]))
            splits += [self._split(nodes[side]), self._split(nodes[~side])]
        return _to_labels([nodes for _, nodes, _ in splits], len(labels))

    def _split(self, nodes: Nodes) -> tuple[float, Nodes, NDArray[np.bool_]]:
        if len(nodes) < 2:
            return np.inf, nodes, np.ones(1, bool)
        inside, min_size = self.weights[nodes][:, nodes], max(self.min_size, len(nodes) // 20)
        side, ncut = _bisect(inside, min_size, _SCORE_SMOOTHING, self.seed, self.n_jobs)
        return ncut, nodes, side

    def _prune(
        self,
        inside: sparse.csr_array,
        nodes: Nodes,
        degrees: NDArray[np.float64],
        sibling_ncut: float | None,
        depth: int,
    ) -> Pruning:
        """The best pruning of the subtree on `nodes`. `sibling_ncut` is None at the root."""
        n = len(nodes)
        if n < 2 * self.min_size:
            return Pruning(0 if sibling_ncut is None else -n, [nodes])
        min_size = self.min_size if depth < _MAX_UNBALANCED_DEPTH else max(self.min_size, n // 4)
        side, _ = _bisect(inside, min_size, _SEARCH_SMOOTHING, self.seed, self.n_jobs)
        within, total = inside.sum(axis=1), degrees[nodes].sum()
        cut = (inside @ side)[~side].sum()
        balance = sum(1 / (within[half].sum() + 1e-3) for half in (side, ~side))
        whole = Pruning(0, [nodes])
        if sibling_ncut is not None:
            inner_ncut = cut * balance + _SCORE_SMOOTHING / (within.sum() + 1e-3)
            # A piece of a larger cluster may have few edges to its sibling, but many to the rest.
            outer_ncut = 2 * (_smoothed(total - within.sum())) / (total + 1e-3)
            score = 1 - _MIN_CUT_RATIO * max(sibling_ncut, outer_ncut) / inner_ncut
            whole = Pruning(n * max(score, -1), [nodes])
        if n < max(4 * self.min_size, 2 * len(degrees) // _MAX_LEAVES):
            return whole
        ncut = _smoothed(cut) * balance
        first, second = (
            self._prune(inside[half][:, half], nodes[half], degrees, ncut, depth + 1)
            for half in (np.flatnonzero(side), np.flatnonzero(~side))
        )
        children = Pruning(first.score + second.score, first.clusters + second.clusters)
        return children if children.score > whole.score else whole


def _smoothed(cut: float) -> float:
    """Smooth a cut. One near 0 seldom arises by chance, so it gets only half the smoothing."""
    return cut + min(_SCORE_SMOOTHING, _SCORE_SMOOTHING / 2 + cut)


def _to_labels(clusters: list[Nodes], n: int) -> NDArray[np.intp]:
    labels = np.empty(n, np.intp)
    for label, nodes in enumerate(clusters):
        labels[nodes] = label
    return labels


def _merge_clusters(
    weights: sparse.csr_array, labels: NDArray[np.intp], k: int
) -> NDArray[np.intp]:
    """Merge the pair with the largest normalised cut until `k` clusters remain.

    Among clusters without edges between them, the smallest are merged first.
    """
    members = sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))
    links = (members.T @ weights @ members).toarray()
    volumes, target = links.sum(axis=1) + 1e-3, np.arange(len(links))
    ncuts = (links + _SEARCH_SMOOTHING) * np.add.outer(1 / volumes, 1 / volumes)
    np.fill_diagonal(ncuts, -1)
    for _ in range(len(links) - k):
        kept, merged = divmod(int(ncuts.argmax()), len(links))
        target[target == merged] = kept
        volumes[kept] += volumes[merged]
        links[kept] = links[:, kept] = links[kept] + links[merged]
        updated = (links[kept] + _SEARCH_SMOOTHING) * (1 / volumes + 1 / volumes[kept])
        ncuts[kept] = ncuts[:, kept] = np.where(target == np.arange(len(target)), updated, -1)
        ncuts[merged] = ncuts[:, merged] = ncuts[kept, kept] = -1
    return np.unique(target, return_inverse=True)[1][labels]


def _bisect(
    weights: sparse.csr_array, min_size: int, smoothing: float, seed: int, n_jobs: int | None
) -> tuple[NDArray[np.bool_], float]:
    """Split a graph by a sweep along its Fiedler vector. Returns one side and the normalised cut.

    `smoothing` is added to every cut, so that a random gap or a few outlying nodes do not look like
    a perfect one. Both sides have at least `min_size` nodes if possible. A large graph is first
    coarsened to Leiden communities, which makes the time linear in its edges.
    """
    supernodes, coarse = _coarsen(weights, seed, n_jobs)
    sizes = np.bincount(supernodes)
    volumes = coarse.sum(axis=1) + 1e-3 * smoothing * sizes
    order = _fiedler_order(coarse, volumes)
    edges, rank = coarse.tocoo(), np.argsort(order)
    steps = np.bincount(
        rank[edges.row], edges.data * np.sign(rank[edges.col] - rank[edges.row]), len(order)
    )
    cuts, inside = np.cumsum(steps)[:-1].clip(0), np.cumsum(volumes[order])[:-1]
    ncuts = (cuts + smoothing) * (1 / inside + 1 / np.cumsum(volumes[order][::-1])[-2::-1])
    n_inside = np.cumsum(sizes[order])[:-1]
    smaller_side = np.minimum(n_inside, len(supernodes) - n_inside)
    best = np.where(smaller_side >= min(min_size, smaller_side.max()), ncuts, np.inf).argmin()
    return rank[supernodes] <= best, float(ncuts[best])


def _coarsen(
    weights: sparse.csr_array, seed: int, n_jobs: int | None
) -> tuple[NDArray[np.intp], sparse.csr_array]:
    """Each node's supernode, and the weights between the supernodes. At least two remain."""
    supernodes, resolution = np.arange(weights.shape[0]), _RESOLUTION
    while (n := weights.shape[0]) > _MAX_DENSE_NODES and weights.nnz and resolution > 0.1:
        graph = Graph(weights, directed=False, n_jobs=n_jobs)
        labels = leiden(graph, resolution, seed=seed, n_jobs=n_jobs).labels
        if not labels.any():
            break
        members = sparse.csr_array((np.ones(n), (np.arange(n, dtype=labels.dtype), labels)))
        weights = members.T.tocsr() @ weights @ members
        supernodes = labels[supernodes]
        weights = (weights + weights.T) / 2
        resolution = resolution / 2
    return supernodes, weights


def _fiedler_order(weights: sparse.csr_array, volumes: NDArray[np.float64]) -> NDArray[np.intp]:
    """Order the nodes by the Fiedler vector, or by component if the graph is still too large."""
    n = len(volumes)
    if n > _MAX_DENSE_NODES:
        return np.argsort(connected_components(weights, directed=False)[1], kind="stable")
    roots = np.sqrt(volumes)
    # Deflate the trivial eigenvector, whose eigenvalue is repeated if there are several components.
    matrix = weights.toarray()
    matrix[np.diag_indices(n)] += volumes - matrix.sum(axis=1)
    matrix = matrix / np.outer(roots, roots) - 3 * np.outer(roots, roots) / volumes.sum()
    vector = linalg.eigh(matrix, driver="evd", check_finite=False)[1][:, -1]
    return np.argsort(vector / roots, kind="stable")

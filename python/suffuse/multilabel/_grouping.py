"""Groups labels into communities by factorising the matrix of their pairwise scores.

Throughout, `scores` is the matrix of positive scores S+ stacked on that of negative scores S-.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from suffuse.multilabel._nmf import Objective, factorize, random_init

Floats = NDArray[np.float64]

_TOLERANCE, _MAX_ITER = 1e-6, 2000
# A negative score counts as repulsion from this fraction of the median label's strongest score.
_MIN_REPULSION = 0.2


@dataclass(frozen=True)
class Grouping:
    """Each label's community (or -1) and contribution, and whom each community has and repels."""

    labels: NDArray[np.intp]
    contribution: Floats
    members: list[NDArray[np.intp]]
    repelled: list[NDArray[np.intp]]


def relation_matrix(scores: Floats, signed: bool) -> Floats:
    """S+, or [[S+, S-], [S-, S+]] if signed, with each row's maximum copied to the diagonal."""
    positive, negative = scores
    matrix = np.block([[positive, negative], [negative, positive]]) if signed else positive.copy()
    np.fill_diagonal(matrix, matrix.max(axis=1))
    return matrix


def group_labels(scores: Floats, k: int, signed: bool, n_init: int, seed: int) -> Grouping:
    """Find at most `k` communities, largest first. A label that helps no other joins none."""
    n = scores.shape[1]
    loadings = _loadings(relation_matrix(scores, signed), k, n_init, seed)
    strength, total = loadings.max(axis=0), loadings.sum(axis=0)
    assigned = np.where(strength > 0, loadings.argmax(axis=0), -1)
    # Rounding lets `strength` rank labels whose other loadings have not quite converged to 0.
    shares = np.divide(strength, total, out=np.zeros_like(total), where=total > 0).round(6)
    ranked = np.lexsort((-strength, -shares))
    nodes_by_community = [ranked[assigned[ranked] == c] for c in range(k)]
    if signed:
        pairs = _signed_communities(nodes_by_community, n)
    else:
        mutual = _mutual_scores(scores)
        pairs = [(nodes, _repelled(mutual, nodes)) for nodes in nodes_by_community if len(nodes)]
    pairs.sort(key=lambda pair: (-len(pair[0]), (pair[0] % n).min()))
    labels, contribution = np.full(n, -1), np.zeros(n)
    for number, (nodes, _) in enumerate(pairs):
        labels[nodes % n], contribution[nodes % n] = number, shares[nodes]
    return Grouping(labels, contribution, [a % n for a, _ in pairs], [b % n for _, b in pairs])


def _mutual_scores(scores: Floats) -> Floats:
    """The net score of each pair, as the mean of both directions."""
    net = scores[0] - scores[1]
    return (net + net.T) / 2


def stability(split_scores: Floats, k: int, signed: bool, n_init: int, seed: int) -> float:
    """The adjusted Rand index between the communities of two splits, averaged over all pairs."""
    upper = np.triu_indices(split_scores.shape[-1], 1)
    same_community = []
    for number, scores in enumerate(split_scores):
        # Each split has its own seed, because shared initial factors would inflate the agreement.
        labels = group_labels(scores, k, signed, n_init, seed + 1 + number).labels
        same_community.append(((labels[:, None] == labels) & (labels >= 0))[upper])
    return float(np.mean([_adjusted_rand(*pair) for pair in combinations(same_community, 2)]))


def _adjusted_rand(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    if np.array_equal(first, second):
        return 1.0
    chance = first.mean() * second.mean()
    return float(((first & second).mean() - chance) / ((first.mean() + second.mean()) / 2 - chance))


def _loadings(matrix: Floats, k: int, n_init: int, seed: int) -> Floats:
    """The factor H of `matrix` ~ W H, after the columns of W are scaled to length 1."""
    rng = np.random.default_rng(seed)
    inits = (random_init(matrix, k, rng) for _ in range(n_init))
    factors = factorize(matrix, inits, Objective(), _TOLERANCE, _MAX_ITER)
    return factors.H * np.linalg.norm(factors.W, axis=0)[:, None]


def _repelled(mutual: Floats, members: NDArray[np.intp]) -> NDArray[np.intp]:
    """The labels whose mean score with the members is clearly negative, most negative first."""
    strongest = np.abs(mutual).max(axis=1)
    if not strongest.any():
        return members[:0]
    mean = mutual[members].mean(axis=0)
    mean[members] = 0
    order = np.argsort(mean, kind="stable")
    return order[mean[order] < -_MIN_REPULSION * np.median(strongest[strongest > 0])]


def _signed_communities(
    nodes_by_community: list[NDArray[np.intp]], n: int
) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Split each community of the signed relation into its members and the labels they repel.

    Nodes below n stand for labels, and the others for their negations. The larger of these two
    halves gives the members. If an earlier community, such as the mirror image of this one, already
    has most of them, the halves are swapped.
    """
    taken, pairs = np.zeros(n, bool), []
    for nodes in sorted(nodes_by_community, key=len, reverse=True):
        larger, smaller = sorted((nodes[nodes < n], nodes[nodes >= n]), key=len, reverse=True)
        if 2 * taken[larger % n].sum() > len(larger) and not taken[smaller % n].all():
            larger, smaller = smaller, larger
        if len(members := larger[~taken[larger % n]]):
            taken[members % n] = True
            pairs.append((members, smaller[~np.isin(smaller % n, members % n)]))
    return pairs

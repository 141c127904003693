"""From scores between labels to communities: the relation matrix, its factors and their reading.

`scores` is always the positive and the negative matrix, stacked.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from suffuse.multilabel._nmf import Objective, factorize
from suffuse.multilabel._nmf_starts import random_start

Floats = NDArray[np.float64]

_TOLERANCE, _MAX_ITER = 1e-6, 2000
# A repulsion is clear from this share of a typical label's strongest tie.
_CLEAR = 0.2


@dataclass(frozen=True)
class Grouping:
    """Each label's community (or -1) and contribution; each community's members and repelled."""

    labels: NDArray[np.intp]
    contribution: Floats
    members: list[NDArray[np.intp]]
    repelled: list[NDArray[np.intp]]


def relation_matrix(scores: Floats, signed: bool) -> Floats:
    """S+, or [[S+, S-], [S-, S+]], with each row's largest entry on the diagonal too."""
    positive, negative = scores
    matrix = np.block([[positive, negative], [negative, positive]]) if signed else positive.copy()
    np.fill_diagonal(matrix, matrix.max(axis=1))
    return matrix


def group(scores: Floats, k: int, signed: bool, n_init: int, seed: int) -> Grouping:
    """At most `k` communities, the largest first. A label that helps none joins none."""
    n = scores.shape[1]
    loadings = _loadings(relation_matrix(scores, signed), k, n_init, seed)
    strength, total = loadings.max(axis=0), loadings.sum(axis=0)
    homes = np.where(strength > 0, loadings.argmax(axis=0), -1)
    # Rounded, so that the strength ranks those whose other loadings are still on their way to 0.
    shares = np.divide(strength, total, out=np.zeros_like(total), where=total > 0).round(6)
    ranked = np.lexsort((-strength, -shares))
    found = [ranked[homes[ranked] == c] for c in range(k)]
    if signed:
        pairs = _split_halves(found, n)
    else:
        ties = mutual_ties(scores)
        pairs = [(nodes, _repelled(ties, nodes)) for nodes in found if len(nodes)]
    pairs.sort(key=lambda pair: (-len(pair[0]), (pair[0] % n).min()))
    labels, contribution = np.full(n, -1), np.zeros(n)
    for number, (nodes, _) in enumerate(pairs):
        labels[nodes % n], contribution[nodes % n] = number, shares[nodes]
    return Grouping(labels, contribution, [a % n for a, _ in pairs], [b % n for _, b in pairs])


def mutual_ties(scores: Floats) -> Floats:
    """The net score of each pair, as the mean of both directions."""
    net = scores[0] - scores[1]
    return (net + net.T) / 2


def stability(split_scores: Floats, k: int, signed: bool, n_init: int, seed: int) -> float:
    """The mean adjusted Rand index between the communities of every two splits."""
    upper = np.triu_indices(split_scores.shape[-1], 1)
    together = []
    for number, scores in enumerate(split_scores):
        # Each split gets its own starts, or they would agree by sharing their luck.
        labels = group(scores, k, signed, n_init, seed + 1 + number).labels
        together.append(((labels[:, None] == labels) & (labels >= 0))[upper])
    return float(np.mean([_adjusted_rand(*pair) for pair in combinations(together, 2)]))


def _adjusted_rand(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    if np.array_equal(first, second):
        return 1.0
    chance = first.mean() * second.mean()
    return float(((first & second).mean() - chance) / ((first.mean() + second.mean()) / 2 - chance))


def _loadings(matrix: Floats, k: int, n_init: int, seed: int) -> Floats:
    """C of G ~ H C, where the columns of H have length 1."""
    rng = np.random.default_rng(seed)
    starts = (random_start(matrix, k, rng) for _ in range(n_init))
    factors = factorize(matrix, starts, Objective(), _TOLERANCE, _MAX_ITER)
    return factors.H * np.linalg.norm(factors.W, axis=0)[:, None]


def _repelled(ties: Floats, members: NDArray[np.intp]) -> NDArray[np.intp]:
    """The labels whose mean tie with the members is clearly negative, the most negative first."""
    strongest = np.abs(ties).max(axis=1)
    if not strongest.any():
        return members[:0]
    mean = ties[members].mean(axis=0)
    mean[members] = 0
    order = np.argsort(mean, kind="stable")
    return order[mean[order] < -_CLEAR * np.median(strongest[strongest > 0])]


def _split_halves(
    found: list[NDArray[np.intp]], n: int
) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The member nodes and the repelled nodes of each signed community.

    Its larger half gives the members. If a community before it, such as its mirror image, has
    taken most of those, the halves change places.
    """
    taken, pairs = np.zeros(n, bool), []
    for nodes in sorted(found, key=len, reverse=True):
        larger, smaller = sorted((nodes[nodes < n], nodes[nodes >= n]), key=len, reverse=True)
        if 2 * taken[larger % n].sum() > len(larger) and not taken[smaller % n].all():
            larger, smaller = smaller, larger
        if len(members := larger[~taken[larger % n]]):
            taken[members % n] = True
            pairs.append((members, smaller[~np.isin(smaller % n, members % n)]))
    return pairs

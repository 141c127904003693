"""How well two partitions or covers agree. A cover is a set of communities that may overlap."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from suffuse._base.checks import check_choice, check_number
from suffuse._base.errors import InputError
from suffuse.metrics._memberships import read_covers

# About how many pairs the omega index holds in memory at once.
_PAIRS_PER_BLOCK = 1 << 21


def overlapping_nmi(
    first: Any, second: Any, *, form: str = "mcdaid", n_nodes: int | None = None
) -> float:
    """The normalised mutual information of two covers: from 0, to 1 if they are the same.

    Parameters
    ----------
    first, second : list of sets of nodes, result, sequence of labels, or mapping
        The two covers, in either order.
    form : {"mcdaid", "lfk"}
        The form of McDaid, Greene and Hurley divides by the larger entropy. The form of
        Lancichinetti, Fortunato and Kertesz averages over communities, regardless of their size.
    n_nodes : int, optional
        The total number of nodes, if some are in neither cover.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.overlapping_nmi([{0, 1, 2}, {2, 3}], [{2, 3}, {0, 1, 2}])
    1.0
    """
    check_choice("form", form, ("mcdaid", "lfk"))
    covers = read_covers(first, second, n_nodes)
    sizes = [np.diff(cover.indptr) for cover in covers]
    if not (len(sizes[0]) and len(sizes[1])):
        return float(len(sizes[0]) == len(sizes[1]))
    n = covers[0].shape[1]
    entropies = [_entropy(size, n) for size in sizes]
    shared = _best_information(*covers)
    if form == "mcdaid":
        largest = max(entropy.sum() for entropy in entropies)
        return float((shared[0].sum() + shared[1].sum()) / 2 / largest) if largest else 1.0
    # A community of all nodes has no entropy. It is matched only by another such community.
    both_have_one = all((size == n).any() for size in sizes)
    shares = [
        np.divide(part, whole, out=np.full(len(whole), float(both_have_one)), where=whole > 0)
        for part, whole in zip(shared, entropies, strict=True)
    ]
    return float((shares[0].mean() + shares[1].mean()) / 2)


def omega_index(first: Any, second: Any, *, n_nodes: int | None = None) -> float:
    """The omega index of two covers: 1 if they are the same, and about 0 if they are unrelated.

    It is the share of pairs of nodes that have the same number of communities in common in both
    covers, adjusted for chance. On partitions it is the adjusted Rand index.

    Parameters
    ----------
    first, second : list of sets of nodes, result, sequence of labels, or mapping
        The two covers, in either order.
    n_nodes : int, optional
        The total number of nodes, if some are in neither cover.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.omega_index([{0, 1}, {2, 3}], [{0, 2}, {1, 3}])
    -0.5
    """
    table = _pair_table(*read_covers(first, second, n_nodes))
    # Python's integers keep these products exact.
    n_pairs, agreeing = int(table.sum()), int(table.trace())
    margins = zip(table.sum(axis=1).tolist(), table.sum(axis=0).tolist(), strict=False)
    by_chance = sum(left * right for left, right in margins)
    if agreeing == n_pairs:
        return 1.0
    return (agreeing * n_pairs - by_chance) / (n_pairs**2 - by_chance)


def _entropy(sizes: NDArray[Any], n: int) -> NDArray[np.float64]:
    return entr(sizes / n) + entr((n - sizes) / n)


def _best_information(first: sparse.csr_array, second: sparse.csr_array) -> list[NDArray[Any]]:
    """For each community of each cover, its highest mutual information with one of the other."""
    n, sizes = first.shape[1], [np.diff(cover.indptr).astype(np.int64) for cover in (first, second)]
    best = [np.zeros(len(size)) for size in sizes]

    def update_best(rows: NDArray[Any], columns: NDArray[Any], common: NDArray[Any]) -> None:
        left, right = sizes[0][rows], sizes[1][columns]
        agree = entr(common / n) + entr((n - left - right + common) / n)
        differ = entr((left - common) / n) + entr((right - common) / n)
        entropies = _entropy(left, n), _entropy(right, n)
        mutual = np.minimum(entropies[0] + entropies[1] - agree - differ, np.minimum(*entropies))
        # A community's complement has full mutual information with it, but is not a match.
        mutual[agree <= differ] = 0
        np.maximum.at(best[0], rows, mutual)
        np.maximum.at(best[1], columns, mutual)

    overlaps = (first @ second.T).tocoo()
    update_best(overlaps.row, overlaps.col, overlaps.data)
    # Two disjoint communities can match only if they hold half the nodes between them.
    for row in np.flatnonzero(4 * sizes[0] >= n):
        common = second @ first[[row]].toarray()[0]
        update_best(np.full(len(common), row), np.arange(len(common)), common)
    for column in np.flatnonzero(4 * sizes[1] >= n):
        common = first @ second[[column]].toarray()[0]
        update_best(np.arange(len(common)), np.full(len(common), column), common)
    return best


def _pair_table(first: sparse.csr_array, second: sparse.csr_array) -> NDArray[np.int64]:
    """Entry [i, j] counts the ordered pairs that share i communities in `first`, j in `second`."""
    n = first.shape[1]
    height, width = (int(cover.sum(axis=0).max(initial=0)) + 1 for cover in (first, second))
    # With these factors one product gives a pair's cell of the flattened table.
    patterns, counts = _distinct_rows(sparse.vstack([first * width, second]).T.tocsr())
    members = patterns.sign().T.tocsr()
    table = np.zeros(height * width, np.int64)
    work = np.cumsum(patterns.sign() @ np.diff(members.indptr))
    starts = np.flatnonzero(np.diff(work // _PAIRS_PER_BLOCK, prepend=-1))
    for start, end in pairwise([*starts, len(counts)]):
        cells = (patterns[start:end] @ members).tocoo()
        np.add.at(table, cells.data, counts[start + cells.row] * counts[cells.col])
    np.subtract.at(table, patterns.sum(axis=1), counts)  # No node is a pair with itself.
    table[0] += n * (n - 1) - table.sum()
    return table.reshape(height, width)


def _distinct_rows(matrix: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.int64]]:
    """One row for each pattern of entries, and how many rows have it."""
    seen: dict[bytes, int] = {}
    spans = enumerate(pairwise(matrix.indptr.tolist()))
    firsts = [seen.setdefault(matrix.indices[a:b].tobytes(), row) for row, (a, b) in spans]
    rows, counts = np.unique(np.array(firsts, np.intp), return_counts=True)
    return matrix[rows], counts.astype(np.int64)


def pairwise_f_measure(truth: Any, found: Any, *, beta: float = 1.0) -> float:
    """The harmonic mean of precision and recall on the pairs that share a cluster.

    It is 1 if neither partition puts any two rows together.

    Parameters
    ----------
    truth, found : sequence of labels, result, list of sets of nodes, or mapping
        The two partitions.
    beta : float
        How many times recall counts as much as precision.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.pairwise_f_measure([0, 0, 1, 1], [0, 0, 0, 0])
    0.5
    """
    weight = check_number("beta", beta, 0, 1e100, "(]") ** 2
    first, second = read_covers(truth, found, None, ("truth", "found"))
    for name, cover in (("truth", first), ("found", second)):
        if cover.sum(axis=0).max(initial=0) > 1:
            raise InputError(
                f"{name} has a node in several clusters",
                "use omega_index for overlaps",
                code="not_a_partition",
                argument=name,
            )
    total = weight * _n_pairs(np.diff(first.indptr)) + _n_pairs(np.diff(second.indptr))
    return (1 + weight) * _n_pairs((first @ second.T).data) / total if total else 1.0


def _n_pairs(sizes: NDArray[Any]) -> int:
    return int((sizes.astype(np.int64) * (sizes - 1)).sum()) // 2

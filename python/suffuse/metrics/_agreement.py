"""How well two covers agree. A cover is a set of communities that may overlap."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from suffuse._base.checks import check_choice
from suffuse.metrics._memberships import read_covers

# About how many pairs the omega index holds in memory at once.
_PAIRS_PER_BLOCK = 1 << 21


def overlapping_nmi(
    first: Any, second: Any, *, form: str = "mcdaid", n_nodes: int | None = None
) -> float:
    """The normalised mutual information of two covers: 1 if they are the same, 0 at the least.

    Parameters
    ----------
    first, second : list of sets of nodes, result, sequence of labels, or mapping
        The two covers, in either order.
    form : {"mcdaid", "lfk"}
        That of McDaid, Greene and Hurley divides by the larger entropy. That of Lancichinetti,
        Fortunato and Kertesz averages over communities, so a small one counts as much as a large.
    n_nodes : int, optional
        The number of all nodes, if some are in neither cover.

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
    """How often two covers give a pair of nodes equally many communities in common, beyond chance.

    It is 1 for the same cover and about 0 for unrelated ones. On partitions it is the adjusted
    Rand index.

    Parameters
    ----------
    first, second : list of sets of nodes, result, sequence of labels, or mapping
        The two covers, in either order.
    n_nodes : int, optional
        The number of all nodes, if some are in neither cover.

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
    """For each community of each cover, the most that one of the other cover tells about it."""
    n, sizes = first.shape[1], [np.diff(cover.indptr).astype(np.int64) for cover in (first, second)]
    best = [np.zeros(len(size)) for size in sizes]

    def offer(rows: NDArray[Any], columns: NDArray[Any], common: NDArray[Any]) -> None:
        left, right = sizes[0][rows], sizes[1][columns]
        agree = entr(common / n) + entr((n - left - right + common) / n)
        differ = entr((left - common) / n) + entr((right - common) / n)
        entropies = _entropy(left, n), _entropy(right, n)
        mutual = np.minimum(entropies[0] + entropies[1] - agree - differ, np.minimum(*entropies))
        # A community's complement tells everything about it, but is no match for it.
        mutual[agree <= differ] = 0
        np.maximum.at(best[0], rows, mutual)
        np.maximum.at(best[1], columns, mutual)

    overlaps = (first @ second.T).tocoo()
    offer(overlaps.row, overlaps.col, overlaps.data)
    # Two disjoint communities can match only if they hold half the nodes between them.
    for row in np.flatnonzero(4 * sizes[0] >= n):
        common = second @ first[[row]].toarray()[0]
        offer(np.full(len(common), row), np.arange(len(common)), common)
    for column in np.flatnonzero(4 * sizes[1] >= n):
        common = first @ second[[column]].toarray()[0]
        offer(np.arange(len(common)), np.full(len(common), column), common)
    return best


def _pair_table(first: sparse.csr_array, second: sparse.csr_array) -> NDArray[np.int64]:
    """At [i, j], the ordered pairs of nodes that share i communities in `first`, j in `second`."""
    n = first.shape[1]
    height, width = (int(cover.sum(axis=0).max(initial=0)) + 1 for cover in (first, second))
    # With these factors one product gives a pair's cell of the flattened table.
    kinds, counts = _distinct_rows(sparse.vstack([first * width, second]).T.tocsr())
    members = kinds.sign().T.tocsr()
    table = np.zeros(height * width, np.int64)
    work = np.cumsum(kinds.sign() @ np.diff(members.indptr))
    starts = np.flatnonzero(np.diff(work // _PAIRS_PER_BLOCK, prepend=-1))
    for start, end in pairwise([*starts, len(counts)]):
        cells = (kinds[start:end] @ members).tocoo()
        np.add.at(table, cells.data, counts[start + cells.row] * counts[cells.col])
    np.subtract.at(table, kinds.sum(axis=1), counts)  # No node is a pair with itself.
    table[0] += n * (n - 1) - table.sum()
    return table.reshape(height, width)


def _distinct_rows(matrix: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.int64]]:
    """One row for each pattern of entries, and how many rows have it."""
    seen: dict[bytes, int] = {}
    spans = enumerate(pairwise(matrix.indptr.tolist()))
    firsts = [seen.setdefault(matrix.indices[a:b].tobytes(), row) for row, (a, b) in spans]
    rows, counts = np.unique(np.array(firsts, np.intp), return_counts=True)
    return matrix[rows], counts.astype(np.int64)

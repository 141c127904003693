"""Must-link and cannot-link pairs: reading, closing, and writing them into similarities."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from suffuse._base.features import blocks_of_rows
from suffuse.graph import read_node_values, without_index
from suffuse.targets import as_labels, factorize_labels

Pairs = NDArray[np.intp]


@dataclass(frozen=True)
class Constraints:
    """The pairs as given, and each row's must-link group. No cannot-link lies within a group."""

    must: Pairs
    cannot: Pairs
    group: NDArray[np.intp]

    @property
    def rows(self) -> NDArray[np.intp]:
        """The rows that some pair names."""
        return np.union1d(self.must, self.cannot)

    @property
    def rivals(self) -> Pairs:
        """The pairs of groups that a cannot-link parts."""
        return np.unique(np.sort(self.group[self.cannot], axis=1), axis=0)

    def among(self, rows: NDArray[np.intp]) -> "Constraints":
        """The same for rising `rows`, which include all that are named."""
        must, cannot = np.searchsorted(rows, self.must), np.searchsorted(rows, self.cannot)
        group = np.unique(self.group[rows], return_inverse=True)[1]
        return replace(self, must=must, cannot=cannot, group=group)

    def broken_by(self, labels: NDArray[Any]) -> Pairs:
        """The pairs that `labels` do not honour, must-links first."""
        parted = labels[self.must[:, 0]] != labels[self.must[:, 1]]
        joined = labels[self.cannot[:, 0]] == labels[self.cannot[:, 1]]
        return np.concatenate([self.must[parted], self.cannot[joined]])

    def impose(self, similarities: NDArray[Any]) -> None:
        """Open the paths through must-links and close cannot-links. Similarities are at most 0."""
        order = np.argsort(self.group, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(self.group))[:-1])
        np.fill_diagonal(similarities, 0)
        for rows in (rows for rows in members if len(rows) > 1):
            into, out_of = similarities[:, rows].max(axis=1), similarities[rows].max(axis=0)
            for block in blocks_of_rows(similarities):
                np.maximum(similarities[block], into[block, None] + out_of, out=similarities[block])
        for first, second in self.rivals:
            similarities[np.ix_(members[first], members[second])] = -np.inf
            similarities[np.ix_(members[second], members[first])] = -np.inf


def read_constraints(
    n: int, must_link: Any, cannot_link: Any, y: Any = None, unlabeled: Any = "auto"
) -> Constraints:
    """Validate pairs of row numbers, add those that partial labels imply, and close them."""
    same, different = _pairs_of_labels(y, n, unlabeled)
    must = np.concatenate([_read_pairs("must_link", must_link, n), same])
    cannot = np.concatenate([_read_pairs("cannot_link", cannot_link, n), different])
    links = sparse.coo_array((np.ones(len(must)), tuple(must.T)), shape=(n, n))
    group = connected_components(links, directed=False)[1].astype(np.intp)
    for first, second in cannot[group[cannot[:, 0]] == group[cannot[:, 1]]][:1]:
        cause = "a row is always with itself" if first == second else "must-links join these rows"
        raise ValueError(f"the cannot-link ({first}, {second}) is a contradiction: {cause}")
    return Constraints(must, cannot, group)


def _read_pairs(name: str, value: Any, n: int) -> Pairs:
    wanted = f"{name} must hold pairs of row numbers, such as [(0, 5), (2, 3)]"
    if value is None:
        return np.empty((0, 2), np.intp)
    try:
        pairs = np.asarray(value if hasattr(value, "shape") else [tuple(pair) for pair in value])
    except (TypeError, ValueError):
        raise ValueError(f"{wanted}, not {value!r:.60}") from None
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"{wanted}, but has shape {pairs.shape}")
    if pairs.dtype.kind not in "iuf":
        raise TypeError(f"{wanted}, not {tuple(pairs[0].tolist())}")
    valid = (pairs >= 0) & (pairs < n) & (pairs == np.round(pairs))
    for pair in pairs[~valid.all(axis=1)][:1].tolist():
        raise ValueError(f"{name} has the pair {tuple(pair)}, but the rows are 0 to {n - 1}")
    return pairs.astype(np.intp)


def _pairs_of_labels(y: Any, n: int, unlabeled: Any) -> tuple[Pairs, Pairs]:
    """The fewest pairs whose closure says what `y` says."""
    none = np.empty((0, 2), np.intp)
    if y is None:
        return none, none
    y = without_index(y)
    if isinstance(unlabeled, str) and unlabeled == "auto":
        # Pipelines and searches pass the truth to every step, and a clusterer must not read it.
        targets = read_node_values(y, np.arange(n), "y")
        if targets.cells.ndim == 2:
            return none, none
        _, codes, blank = factorize_labels(targets)
        if blank.all() or (len(codes) == n and not blank.any()):
            return none, none
    known = as_labels(y, np.arange(n), unlabeled=unlabeled)
    _, firsts, codes = np.unique(known.values.argmax(axis=1), True, True)
    heads = known.rows[firsts]
    same = np.column_stack([heads[codes], known.rows])
    different = np.array(list(combinations(heads, 2)), np.intp).reshape(-1, 2)
    return same[same[:, 0] != same[:, 1]], different

"""Must-link and cannot-link constraints: reading them, and assigning clusters that obey them."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import blocks_of_rows
from suffuse.community import members_of
from suffuse.graph import read_node_values, without_index
from suffuse.targets import as_labels, factorize_labels

Pairs = NDArray[np.intp]
# Graph colouring is NP-hard. The exact search is limited by steps, not time, to be repeatable.
_MAX_EXACT_ROWS = 2000
_MAX_BRANCH_NODES = 100


@dataclass(frozen=True)
class Constraints:
    """The given pairs, and each row's must-link group. No cannot-link lies within a group."""

    must: Pairs
    cannot: Pairs
    group: NDArray[np.intp]

    @property
    def rows(self) -> NDArray[np.intp]:
        """The rows that appear in a constraint."""
        return np.union1d(self.must, self.cannot)

    @property
    def conflicts(self) -> Pairs:
        """The pairs of groups that a cannot-link separates."""
        return np.unique(np.sort(self.group[self.cannot], axis=1), axis=0)

    def among(self, rows: NDArray[np.intp]) -> "Constraints":
        """The constraints renumbered for the sorted `rows`, which include all constrained rows."""
        must, cannot = np.searchsorted(rows, self.must), np.searchsorted(rows, self.cannot)
        group = np.unique(self.group[rows], return_inverse=True)[1]
        return replace(self, must=must, cannot=cannot, group=group)

    def broken_by(self, labels: NDArray[Any]) -> Pairs:
        """The constraints that `labels` violate, must-links first."""
        parted = labels[self.must[:, 0]] != labels[self.must[:, 1]]
        joined = labels[self.cannot[:, 0]] == labels[self.cannot[:, 1]]
        return np.concatenate([self.must[parted], self.cannot[joined]])

    def impose(self, similarities: NDArray[Any]) -> None:
        """Write the constraints into `similarities`, which are at most 0.

        A must-link becomes a shortcut of length 0, and a cannot-link a similarity of -inf.
        """
        members = members_of(self.group)
        np.fill_diagonal(similarities, 0)
        for rows in (rows for rows in members if len(rows) > 1):
            into, out_of = similarities[:, rows].max(axis=1), similarities[rows].max(axis=0)
            for block in blocks_of_rows(similarities):
                np.maximum(similarities[block], into[block, None] + out_of, out=similarities[block])
        for first, second in self.conflicts:
            similarities[np.ix_(members[first], members[second])] = -np.inf
            similarities[np.ix_(members[second], members[first])] = -np.inf


def read_constraints(
    n: int, must_link: Any, cannot_link: Any, y: Any = None, unlabeled: Any = "auto"
) -> Constraints:
    """Validate the pairs, add those implied by partial labels, and find the must-link groups."""
    same, different = _pairs_of_labels(y, n, unlabeled)
    must = np.concatenate([_read_pairs("must_link", must_link, n), same])
    cannot = np.concatenate([_read_pairs("cannot_link", cannot_link, n), different])
    links = sparse.coo_array((np.ones(len(must)), tuple(must.T)), shape=(n, n))
    group = connected_components(links, directed=False)[1].astype(np.intp)
    for first, second in cannot[group[cannot[:, 0]] == group[cannot[:, 1]]][:1]:
        cause = "a row is always with itself" if first == second else "must-links join these rows"
        raise InputError(
            f"the cannot-link ({first}, {second}) is a contradiction: {cause}",
            code="contradictory_constraints",
            row=int(first),
        )
    return Constraints(must, cannot, group)


def _read_pairs(name: str, value: Any, n: int) -> Pairs:
    wanted = f"{name} must hold pairs of row numbers, such as [(0, 5), (2, 3)]"
    if value is None:
        return np.empty((0, 2), np.intp)
    try:
        pairs = np.asarray(value if hasattr(value, "shape") else [tuple(pair) for pair in value])
    except (TypeError, ValueError):
        raise InputError(
            f"{wanted}, not {value!r:.60}", code="bad_argument", argument=name
        ) from None
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(f"{wanted}, but has shape {pairs.shape}", code="bad_shape", argument=name)
    if pairs.dtype.kind not in "iuf":
        raise InputTypeError(
            f"{wanted}, not {tuple(pairs[0].tolist())}", code="bad_type", argument=name
        )
    valid = (pairs >= 0) & (pairs < n) & (pairs == np.round(pairs))
    for pair in pairs[~valid.all(axis=1)][:1].tolist():
        raise InputError(
            f"{name} has the pair {tuple(pair)}, but the rows are 0 to {n - 1}",
            code="unknown_row",
            argument=name,
        )
    return pairs.astype(np.intp)


def _pairs_of_labels(y: Any, n: int, unlabeled: Any) -> tuple[Pairs, Pairs]:
    """The fewest must-links and cannot-links that imply the partial labels `y`."""
    none = np.empty((0, 2), np.intp)
    if y is None:
        return none, none
    y = without_index(y)
    if isinstance(unlabeled, str) and unlabeled == "auto":
        # Pipelines and grid searches pass the true labels to every step, so a full `y` is ignored.
        targets = read_node_values(y, np.arange(n), "y")
        if targets.cells.ndim == 2:
            return none, none
        _, codes, blank = factorize_labels(targets)
        if blank.all() or (len(codes) == n and not blank.any()):
            return none, none
    known = as_labels(y, np.arange(n), unlabeled=unlabeled)
    _, firsts, codes = np.unique(known.values.argmax(axis=1), True, True)
    first_rows = known.rows[firsts]
    same = np.column_stack([first_rows[codes], known.rows])
    different = np.array(list(combinations(first_rows, 2)), np.intp).reshape(-1, 2)
    return same[same[:, 0] != same[:, 1]], different


def assign_groups(costs: NDArray[Any], conflicts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Give each group the cheapest cluster such that conflicting groups differ.

    This is graph colouring. `costs` has a row for each group and a column for each cluster. A
    cluster of infinite cost is never chosen, even to resolve a conflict.
    """
    choice = costs.argmin(axis=1)
    clashing = conflicts[choice[conflicts[:, 0]] == choice[conflicts[:, 1]], 0]
    if not len(clashing):
        return choice
    graph = sparse.csr_array((np.ones(len(conflicts)), tuple(conflicts.T)), shape=(len(costs),) * 2)
    graph = graph + graph.T
    component = connected_components(graph, directed=False)[1]
    for number in np.unique(component[clashing]):
        groups = np.flatnonzero(component == number)
        local, extra = graph[groups][:, groups], costs[groups] - costs[groups].min(axis=1)[:, None]
        # After this scaling a conflict, which costs 1, outweighs any choice of clusters.
        extra /= 2 * np.where(np.isfinite(extra), extra, 0).max(axis=1).sum() or 1
        exact = (
            _assign_exactly(extra, local)
            if local.nnz // 2 * extra.shape[1] <= _MAX_EXACT_ROWS
            else None
        )
        choice[groups] = _assign_greedily(extra, local) if exact is None else exact
    return choice


def _assign_exactly(costs: NDArray[Any], graph: sparse.csr_array) -> NDArray[np.intp] | None:
    """Solve an integer program with a variable for each choice and for each conflict."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    (n, k), edges = costs.shape, sparse.triu(graph).tocoo()
    identity, allowed = sparse.eye_array(n, format="csr"), np.isfinite(costs).ravel()
    one_each = sparse.kron(identity, np.ones((1, k)))
    both_ends = sparse.kron(identity[edges.row] + identity[edges.col], sparse.eye_array(k))
    clashes = sparse.kron(sparse.eye_array(edges.nnz), -np.ones((k, 1)))
    matrix = sparse.block_array([[one_each, None], [both_ends, clashes]], format="csc")
    ones = np.ones(edges.nnz)
    # The costs are scaled up because the solver's tolerances are absolute.
    found = milp(
        1e4 * np.r_[np.where(allowed, costs.ravel(), 0), ones],
        constraints=LinearConstraint(matrix, np.r_[np.ones(n), np.zeros(edges.nnz * k)], 1),
        integrality=1,
        bounds=Bounds(0, np.r_[allowed, ones]),
        options={"node_limit": _MAX_BRANCH_NODES},
    )
    return None if found.x is None else found.x[: n * k].reshape(n, k).argmax(axis=1)


def _assign_greedily(costs: NDArray[Any], graph: sparse.csr_array) -> NDArray[np.intp]:
    """Assign breadth-first from the most certain group, then make two more passes."""
    k = costs.shape[1]
    choice = np.full(len(costs), k)
    most_certain = np.sort(costs, axis=1)[:, :2].sum(axis=1).argmax()
    for group in np.tile(breadth_first_order(graph, most_certain, return_predecessors=False), 3):
        others = graph.indices[graph.indptr[group] : graph.indptr[group + 1]]
        choice[group] = (costs[group] + np.bincount(choice[others], minlength=k + 1)[:k]).argmin()
    return choice

"""Give each must-link group a cluster, so that rivals differ and the cost is least."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import breadth_first_order, connected_components

# The problem is NP-hard. The exact search is bounded in steps, not time, to be repeatable.
_MAX_EXACT_ROWS = 2000
_MAX_NODES = 100


def colour(costs: NDArray[Any], rivals: NDArray[np.intp]) -> NDArray[np.intp]:
    """The cluster of each row of `costs`. An infinite cost is never paid, even to part rivals."""
    choice = costs.argmin(axis=1)
    clashing = rivals[choice[rivals[:, 0]] == choice[rivals[:, 1]], 0]
    if not len(clashing):
        return choice
    graph = sparse.csr_array((np.ones(len(rivals)), tuple(rivals.T)), shape=(len(costs),) * 2)
    graph = graph + graph.T
    part = connected_components(graph, directed=False)[1]
    for number in np.unique(part[clashing]):
        groups = np.flatnonzero(part == number)
        local, extra = graph[groups][:, groups], costs[groups] - costs[groups].min(axis=1)[:, None]
        # A clash then costs 1, which is more than any choice of clusters.
        extra /= 2 * np.where(np.isfinite(extra), extra, 0).max(axis=1).sum() or 1
        exact = _exact(extra, local) if local.nnz // 2 * extra.shape[1] <= _MAX_EXACT_ROWS else None
        choice[groups] = _greedy(extra, local) if exact is None else exact
    return choice


def _exact(costs: NDArray[Any], graph: sparse.csr_array) -> NDArray[np.intp] | None:
    """An integer program with a variable for each choice and for each clash."""
    (n, k), edges = costs.shape, sparse.triu(graph).tocoo()
    identity, allowed = sparse.eye_array(n, format="csr"), np.isfinite(costs).ravel()
    one_each = sparse.kron(identity, np.ones((1, k)))
    both_ends = sparse.kron(identity[edges.row] + identity[edges.col], sparse.eye_array(k))
    clashes = sparse.kron(sparse.eye_array(edges.nnz), -np.ones((k, 1)))
    matrix = sparse.block_array([[one_each, None], [both_ends, clashes]], format="csc")
    ones = np.ones(edges.nnz)
    found = milp(
        1e4 * np.r_[np.where(allowed, costs.ravel(), 0), ones],  # its tolerances are absolute
        constraints=LinearConstraint(matrix, np.r_[np.ones(n), np.zeros(edges.nnz * k)], 1),
        integrality=1,
        bounds=Bounds(0, np.r_[allowed, ones]),
        options={"node_limit": _MAX_NODES},
    )
    return None if found.x is None else found.x[: n * k].reshape(n, k).argmax(axis=1)


def _greedy(costs: NDArray[Any], graph: sparse.csr_array) -> NDArray[np.intp]:
    """Spread out from the surest group, then let each group choose again twice."""
    k = costs.shape[1]
    choice = np.full(len(costs), k)
    surest = np.sort(costs, axis=1)[:, :2].sum(axis=1).argmax()
    for group in np.tile(breadth_first_order(graph, surest, return_predecessors=False), 3):
        others = graph.indices[graph.indptr[group] : graph.indptr[group + 1]]
        choice[group] = (costs[group] + np.bincount(choice[others], minlength=k + 1)[:k]).argmin()
    return choice

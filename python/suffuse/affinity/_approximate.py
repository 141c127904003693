"""Approximate nearest-neighbour search, and the rule for when it is faster than exact search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse import _core
from suffuse._base.errors import warn
from suffuse._base.features import as_dense
from suffuse._base.runtime import Runtime
from suffuse.affinity._searches import (
    DenseSearch,
    Lists,
    Positions,
    Search,
    distinct_rows,
    make_search,
)
from suffuse.graph import Graph

# Up to this many columns the exact search uses a k-d tree, which is faster.
_MAX_KD_TREE_COLUMNS = 8
# The exact search costs at most n * n * d. These amounts take about 0.1 and 10 seconds.
_NEGLIGIBLE_WORK = 2e10
_TOLERABLE_WORK = 2e12
# The approximate search breaks even at this many rows for up to 10 neighbours, and later for more.
_BREAK_EVEN_ROWS = 20_000
# A graph search gets stuck if rows have fewer neighbours, or if more of those are duplicates.
SEARCH_GRAPH_K = 10
_MAX_DUPLICATE_SHARE = 0.1
# Each method has a target recall, which ends the search, and a lower one that it accepts instead of
# lengthening the neighbour lists, which would double the time.
_RECALLS = {"approximate": (0.996, 0.993), "auto": (0.996, 0.98)}
# A rough search may fall this far short of its recall.
_ROUGH_SLACK = 0.1
_LOW_RECALL_SHARE = 0.95
_NO_ROWS = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Finder:
    """The index for queries: a tree gives the starting rows, and a graph search refines them.

    The native kernel reads these fields by name.
    """

    rows: Positions
    next_copies: Positions
    links: Graph
    branches: Positions
    order: Positions
    peak: float

    @property
    def csr(self) -> _core.graph.Csr:
        return self.links.csr


class ApproximateSearch(DenseSearch):
    """Searches approximately where that is faster, or always if `method` is "approximate".

    `rows` are all the rows or the distinct ones, in increasing order. Unless `rough` is 0, it is
    the recall that "auto" accepts.
    """

    def __init__(
        self, values: Any, rows: Positions | None, method: str, seed: int, rough: float = 0
    ) -> None:
        super().__init__(values, rows)
        self._forced, self._seed = method == "approximate", int(seed)
        self._is_rough = bool(rough) and not self._forced
        self._recalls = (rough, rough - _ROUGH_SLACK) if self._is_rough else _RECALLS[method]
        self._positions = np.arange(len(values), dtype=np.int32) if rows is None else rows
        self._finder: Finder | None = None
        self._fell_back_to_exact = False

    def bridges(
        self, graph: Graph, components: Positions, max_length: float, runtime: Runtime
    ) -> Positions:
        return _core.approximate.bridges(
            self.values, self._positions, graph.csr, components, max_length, self._seed, runtime
        )

    def prepare_queries(self, count: int, runtime: Runtime) -> None:
        n_rows = len(self._positions)
        # Building the index costs a search among all rows, so only a large batch repays it.
        is_faster = (
            self._is_faster(n_rows, SEARCH_GRAPH_K) and min(count, n_rows) >= 4 * _BREAK_EVEN_ROWS
        )
        if n_rows > 1 and (self._forced or is_faster):
            self._build_own_index(runtime)

    def build_index(self, lists: Lists, graph: Callable[[], Graph], runtime: Runtime) -> None:
        _, lengths = lists
        if self._fell_back_to_exact or (self.exact and len(lengths) < _BREAK_EVEN_ROWS):
            return
        if lengths.shape[1] >= SEARCH_GRAPH_K and (lengths == 0).mean() <= _MAX_DUPLICATE_SHARE:
            self._build_finder(self._positions, _NO_ROWS, graph(), runtime)
        else:
            self._build_own_index(runtime)

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        if queries is None:
            return self._search_among(self._positions, k, runtime)
        if self._finder is None:
            return super()._neighbors(queries, k, runtime)
        queries = as_dense(queries, "the new rows")
        rows, lengths = _core.approximate.find(self.values, self._finder, queries, k, runtime)
        self.exact = False
        return np.searchsorted(self._positions, rows).astype(np.int32), lengths

    def _is_faster(self, n_rows: int, k: int) -> bool:
        n_columns = self.values.shape[1]
        return bool(
            n_columns > _MAX_KD_TREE_COLUMNS
            and n_rows**2 * n_columns > _NEGLIGIBLE_WORK
            and n_rows >= _BREAK_EVEN_ROWS * max(1, k / SEARCH_GRAPH_K) ** 1.2
        )

    def _search_among(self, rows: Positions, k: int, runtime: Runtime) -> Lists:
        """Find the neighbours of `rows` among themselves."""
        if not (self._forced or self._is_faster(len(rows), k)):
            return _core.affinity.exact_neighbors(self.values, rows, None, k, runtime)
        work = len(rows) ** 2 * self.values.shape[1]
        exact_if_hard = not self._forced and work <= _TOLERABLE_WORK
        target, enough = self._recalls
        search = (self._seed, exact_if_hard, enough, target, self._is_rough)
        lists, recall = _core.approximate.neighbors(self.values, rows, k, search, runtime)
        self.exact = self._fell_back_to_exact = recall is None
        if recall is not None and recall < _LOW_RECALL_SHARE * (
            enough if self._is_rough else target
        ):
            warn(
                f"the approximate search found about {recall:.0%} of the nearest neighbours, as "
                "the data has little structure",
                "reduce its columns, or ask for the slower 'exact' search",
                code="low_recall",
            )
        return lists

    def _build_own_index(self, runtime: Runtime) -> None:
        """Index the distinct rows, with enough neighbours for a graph search."""
        rows, groups = distinct_rows(self.values, runtime)
        if len(rows) == 1:
            return
        indices, lengths = self._search_among(rows, min(SEARCH_GRAPH_K, len(rows) - 1), runtime)
        if not self._fell_back_to_exact:
            csr = _core.affinity.knn_graph(
                indices.ravel(), lengths, (1, 1, 1), None, _NO_ROWS, runtime
            )
            copies = _next_copies(groups) if len(rows) < len(self._positions) else _NO_ROWS
            self._build_finder(rows, copies, Graph._from_csr(csr, directed=False), runtime)

    def _build_finder(
        self, rows: Positions, next_copies: Positions, links: Graph, runtime: Runtime
    ) -> None:
        tree = _core.approximate.routing_tree(self.values, rows, self._seed, runtime)
        self._finder = Finder(rows, next_copies, links, *tree)


def choose_search(
    values: Any, rows: Positions | None, unit_rows: bool, method: str, seed: int, rough: float = 0
) -> Search:
    """Return the search that `method` asks for. Sparse rows are always searched exactly."""
    if method == "exact" or sparse.issparse(values):
        return make_search(values, rows, unit_rows)
    return ApproximateSearch(values, rows, method, seed, rough)


def graph_search(values: Any, links: Graph) -> Search:
    """Return a search that answers queries along `links`, a graph of the distinct rows `values`."""
    search = ApproximateSearch(values, None, "auto", 0)
    search._build_finder(search._positions, _NO_ROWS, links, Runtime())
    return search


def _next_copies(groups: Positions) -> Positions:
    """Return the next duplicate of each row, or -1."""
    order = np.argsort(groups, kind="stable")
    following = np.full(len(groups), -1, np.int32)
    following[order[:-1]] = np.where(np.diff(groups[order]) == 0, order[1:], -1)
    return following

"""The approximate search, when it pays, and the index that answers new rows."""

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

# Up to this many columns the exact search walks a kd-tree, which nothing here beats.
_TREE_COLUMNS = 8
# The exact search costs at most n * n * d, in these units: a blink, and about ten seconds.
_TRIFLING_WORK = 2e10
_BEARABLE_WORK = 2e12
# The approximate search catches up at this many rows for up to 10 neighbours, and later for more.
_MANY_ROWS = 20_000
# A walk loses its way on a graph of shorter lists, or if more of their entries are copies.
LINKS = 10
_MAX_SHARE_OF_COPIES = 0.1
# For each method: the sampled recall that ends the search, and that which is not worth longer
# lists, as they double the time.
_RECALLS = {"approximate": (0.996, 0.993), "auto": (0.996, 0.98)}
# A rough search may fall this far short of its recall.
_ROUGH_SLACK = 0.1
_POOR_SHARE = 0.95
_NO_ROWS = np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Finder:
    """A tree and a neighbour graph over some `rows`, which together lead a new row to them."""

    rows: Positions
    next_copies: Positions
    links: Graph
    branches: Positions
    order: Positions
    peak: float

    @property
    def csr(self) -> _core.graph.Csr:
        return self.links.csr


class FastSearch(DenseSearch):
    """Searches approximately where that pays, or wherever it can if `method` says so.

    `rows` are all the rows or the distinct ones, in rising order. "auto" settles for the recall
    `rough`, unless that is 0.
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
        self._declined = False

    def bridges(self, graph: Graph, islands: Positions, far: float, runtime: Runtime) -> Positions:
        return _core.approximate.bridges(
            self.values, self._positions, graph.csr, islands, far, self._seed, runtime
        )

    def expect_queries(self, count: int, runtime: Runtime) -> None:
        n_rows = len(self._positions)
        # Making the index costs a search among the rows, and a walk more than a row's share of it.
        pays = self._pays(n_rows, LINKS) and min(count, n_rows) >= 4 * _MANY_ROWS
        if n_rows > 1 and (self._forced or pays):
            self._keep_own_index(runtime)

    def keep_index(self, lists: Lists, graph: Callable[[], Graph], runtime: Runtime) -> None:
        _, lengths = lists
        if self._declined or (self.exact and len(lengths) < _MANY_ROWS):
            return
        if lengths.shape[1] >= LINKS and (lengths == 0).mean() <= _MAX_SHARE_OF_COPIES:
            self._keep_finder(self._positions, _NO_ROWS, graph(), runtime)
        else:
            self._keep_own_index(runtime)

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        if queries is None:
            return self._among(self._positions, k, runtime)
        if self._finder is None:
            return super()._neighbors(queries, k, runtime)
        queries = as_dense(queries, "the new rows")
        rows, lengths = _core.approximate.find(self.values, self._finder, queries, k, runtime)
        self.exact = False
        return np.searchsorted(self._positions, rows).astype(np.int32), lengths

    def _pays(self, n_rows: int, k: int) -> bool:
        n_columns = self.values.shape[1]
        return bool(
            n_columns > _TREE_COLUMNS
            and n_rows**2 * n_columns > _TRIFLING_WORK
            and n_rows >= _MANY_ROWS * max(1, k / LINKS) ** 1.2
        )

    def _among(self, rows: Positions, k: int, runtime: Runtime) -> Lists:
        """The lists of `rows` among themselves."""
        if not (self._forced or self._pays(len(rows), k)):
            return _core.affinity.exact_neighbors(self.values, rows, None, k, runtime)
        work = len(rows) ** 2 * self.values.shape[1]
        exact_if_hard = not self._forced and work <= _BEARABLE_WORK
        target, enough = self._recalls
        search = (self._seed, exact_if_hard, enough, target, self._is_rough)
        lists, recall = _core.approximate.neighbors(self.values, rows, k, search, runtime)
        self.exact = self._declined = recall is None
        if recall is not None and recall < _POOR_SHARE * (enough if self._is_rough else target):
            warn(
                f"the approximate search found about {recall:.0%} of the nearest neighbours, as X "
                "has little structure",
                "reduce its columns, or ask for the slower 'exact' search",
                code="low_recall",
            )
        return lists

    def _keep_own_index(self, runtime: Runtime) -> None:
        """Link the distinct rows, by lists that are long enough for a walk."""
        rows, kinds = distinct_rows(self.values, runtime)
        if len(rows) == 1:
            return
        indices, lengths = self._among(rows, min(LINKS, len(rows) - 1), runtime)
        if not self._declined:
            csr = _core.affinity.knn_graph(
                indices.ravel(), lengths, (1, 1, 1), None, _NO_ROWS, runtime
            )
            copies = _next_copies(kinds) if len(rows) < len(self._positions) else _NO_ROWS
            self._keep_finder(rows, copies, Graph._from_csr(csr, directed=False), runtime)

    def _keep_finder(
        self, rows: Positions, next_copies: Positions, links: Graph, runtime: Runtime
    ) -> None:
        tree = _core.approximate.signposts(self.values, rows, self._seed, runtime)
        self._finder = Finder(rows, next_copies, links, *tree)


def choose_search(
    values: Any, rows: Positions | None, unit_rows: bool, method: str, seed: int, rough: float = 0
) -> Search:
    """The search that `method` asks for. That of sparse rows is always exact."""
    if method == "exact" or sparse.issparse(values):
        return make_search(values, rows, unit_rows)
    return FastSearch(values, rows, method, seed, rough)


def walking_search(values: Any, links: Graph) -> Search:
    """The search that leads new rows along `links`, the graph of the distinct rows `values`."""
    search = FastSearch(values, None, "auto", 0)
    search._keep_finder(search._positions, _NO_ROWS, links, Runtime())
    return search


def _next_copies(kinds: Positions) -> Positions:
    """For each row the next of its kind, or -1."""
    order = np.argsort(kinds, kind="stable")
    following = np.full(len(kinds), -1, np.int32)
    following[order[:-1]] = np.where(np.diff(kinds[order]) == 0, order[1:], -1)
    return following

"""The kinds of search. Each is made for some rows, and measures Euclidean lengths among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_memory
from suffuse._base.features import as_dense
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph

Positions = NDArray[np.int32]
Lists = tuple[Positions, NDArray[np.float64]]

_BYTES_PER_NEIGHBOR = 28
_BYTES_PER_INDEXED_ENTRY = 44


class Search(ABC):
    """Searches among `rows` of `values`, or all of them. Results are positions among those."""

    exact = True

    def __init__(self, values: Any, rows: Positions | None) -> None:
        self.values, self.rows = values, rows

    def neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        """Indices and lengths for `queries`, dense or sparse; if None, for the rows themselves."""
        own = self.values if self.rows is None else self.rows
        n_lists = (own if queries is None else queries).shape[0]
        if k == 0:
            return np.empty((n_lists, 0), np.int32), np.empty((n_lists, 0))
        check_memory(
            f"listing {k:,} neighbours for {n_lists:,} rows",
            n_lists * k * _BYTES_PER_NEIGHBOR,
            "lower k",
        )
        return self._neighbors(queries, k, runtime)

    def expect_queries(self, count: int, runtime: Runtime) -> None:  # noqa: B027
        """Get ready for one batch of queries, if there is anything to gain."""

    def keep_index(  # noqa: B027
        self, lists: Lists, graph: Callable[[], Graph], runtime: Runtime
    ) -> None:
        """Get ready for any number of queries, given the rows' own lists and their graph."""

    @abstractmethod
    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        """`neighbors`, for a `k` that is positive and fits in memory."""

    @abstractmethod
    def bridges(self, graph: Graph, islands: Positions, far: float, runtime: Runtime) -> Positions:
        """The ends of the edges that join `graph`'s islands at most `far` apart, pair by pair."""

    @abstractmethod
    def close_pairs(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        """The graph of the pairs that are at most `epsilon` apart."""


class DenseSearch(Search):
    """Exact search in an array, which is read in place."""

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        values = self.values
        if queries is not None:
            values, queries = self._in_one_type(as_dense(queries, "the new rows"))
        return _core.affinity.exact_neighbors(values, self.rows, queries, k, runtime)

    def bridges(self, graph: Graph, islands: Positions, far: float, runtime: Runtime) -> Positions:
        return _core.affinity.bridges(self.values, self.rows, islands, far, runtime)

    def close_pairs(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        values = self.values if self.rows is None else self.values[self.rows]
        return _core.affinity.epsilon_graph(values, epsilon, max_entries, runtime)

    def _in_one_type(self, queries: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Queries take the type of the rows, which are then not copied, if its range allows."""
        peak = max(queries.max(initial=0), -queries.min(initial=0))
        dtype = self.values.dtype if peak <= np.finfo(self.values.dtype).max else queries.dtype
        return self.values.astype(dtype, copy=False), queries.astype(dtype, copy=False)


class SparseSearch(Search):
    """Exact search through an inverted index, which is kept. A pickle holds only the rows."""

    def __init__(self, values: Any, rows: Positions | None, unit_rows: bool) -> None:
        super().__init__(values, rows)
        self._unit_rows = unit_rows
        self._inverted: _core.sparse.InvertedIndex | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inverted": None}

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        parts = None if queries is None else _parts(sparse.csr_array(queries))
        return self._index(runtime).neighbors(parts, k, runtime)

    def bridges(self, graph: Graph, islands: Positions, far: float, runtime: Runtime) -> Positions:
        return self._index(runtime).bridges(islands, far, runtime)

    def close_pairs(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        return self._index(runtime).epsilon_graph(epsilon, max_entries, runtime)

    def _index(self, runtime: Runtime) -> _core.sparse.InvertedIndex:
        if self._inverted is None:
            n_bytes = self.values.nnz * _BYTES_PER_INDEXED_ENTRY
            check_memory("the index of the sparse X", n_bytes, "use fewer rows")
            values = self.values if self.rows is None else self.values[self.rows]
            self._inverted = _core.sparse.invert(_parts(values), self._unit_rows, runtime)
        return self._inverted


def make_search(values: Any, rows: Positions | None = None, unit_rows: bool = False) -> Search:
    """The exact search that suits `values`. `unit_rows` promises that every row has length 1."""
    if sparse.issparse(values):
        return SparseSearch(values, rows, unit_rows)
    return DenseSearch(values, rows)


def distinct_rows(values: Any, runtime: Runtime) -> tuple[Positions, Positions]:
    """The first row of each kind, and each row's position among those."""
    if sparse.issparse(values):
        firsts = _core.sparse.first_copies(_parts(values), runtime)
    else:
        firsts = _core.affinity.first_copies(values, runtime)
    is_first = firsts == np.arange(len(firsts))
    positions = np.cumsum(is_first, dtype=np.int32) - 1
    return np.flatnonzero(is_first).astype(np.int32), positions[firsts]


def _parts(matrix: sparse.csr_array) -> tuple[Positions, Positions, NDArray[np.float64]]:
    return (
        np.require(matrix.indptr, np.int32, ["C", "A"]),
        np.require(matrix.indices, np.int32, ["C", "A"]),
        np.require(matrix.data, np.float64, ["C", "A"]),
    )

"""Exact Euclidean search among dense or sparse rows, and the interface of all searches."""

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
        """Return indices and lengths for `queries`, or for the rows themselves if it is None."""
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

    def prepare_queries(self, count: int, runtime: Runtime) -> None:  # noqa: B027
        """Prepare for one batch of `count` queries, if that saves time."""

    def build_index(  # noqa: B027
        self, lists: Lists, graph: Callable[[], Graph], runtime: Runtime
    ) -> None:
        """Prepare for any number of queries, given the rows' own neighbours and their graph."""

    @abstractmethod
    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        """Run the search, for a `k` that is positive and fits in memory."""

    @abstractmethod
    def bridges(
        self, graph: Graph, components: Positions, max_length: float, runtime: Runtime
    ) -> Positions:
        """Return the ends of edges up to `max_length` long that join the graph's components."""

    @abstractmethod
    def radius_graph(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        """Return the graph of the pairs that are at most `epsilon` apart."""


class DenseSearch(Search):
    """Exact search in an array, which is read in place."""

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        values = self.values
        if queries is not None:
            values, queries = self._with_common_dtype(as_dense(queries, "the new rows"))
        return _core.affinity.exact_neighbors(values, self.rows, queries, k, runtime)

    def bridges(
        self, graph: Graph, components: Positions, max_length: float, runtime: Runtime
    ) -> Positions:
        return _core.affinity.bridges(self.values, self.rows, components, max_length, runtime)

    def radius_graph(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        values = self.values if self.rows is None else self.values[self.rows]
        return _core.affinity.epsilon_graph(values, epsilon, max_entries, runtime)

    def _with_common_dtype(self, queries: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Cast the queries to the dtype of the rows if they fit, which avoids copying the rows."""
        peak = max(queries.max(initial=0), -queries.min(initial=0))
        dtype = self.values.dtype if peak <= np.finfo(self.values.dtype).max else queries.dtype
        return self.values.astype(dtype, copy=False), queries.astype(dtype, copy=False)


class SparseSearch(Search):
    """Exact search with an inverted index, which is cached but not pickled."""

    def __init__(self, values: Any, rows: Positions | None, unit_rows: bool) -> None:
        super().__init__(values, rows)
        self._unit_rows = unit_rows
        self._inverted: _core.sparse.InvertedIndex | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_inverted": None}

    def _neighbors(self, queries: Any, k: int, runtime: Runtime) -> Lists:
        parts = None if queries is None else _csr_arrays(sparse.csr_array(queries))
        return self._index(runtime).neighbors(parts, k, runtime)

    def bridges(
        self, graph: Graph, components: Positions, max_length: float, runtime: Runtime
    ) -> Positions:
        return self._index(runtime).bridges(components, max_length, runtime)

    def radius_graph(self, epsilon: float, max_entries: int, runtime: Runtime) -> _core.graph.Csr:
        return self._index(runtime).epsilon_graph(epsilon, max_entries, runtime)

    def _index(self, runtime: Runtime) -> _core.sparse.InvertedIndex:
        if self._inverted is None:
            n_bytes = self.values.nnz * _BYTES_PER_INDEXED_ENTRY
            check_memory("the index of the sparse X", n_bytes, "use fewer rows")
            values = self.values if self.rows is None else self.values[self.rows]
            self._inverted = _core.sparse.invert(_csr_arrays(values), self._unit_rows, runtime)
        return self._inverted


def make_search(values: Any, rows: Positions | None = None, unit_rows: bool = False) -> Search:
    """Return the exact search for `values`. `unit_rows` promises that all rows have unit norm."""
    if sparse.issparse(values):
        return SparseSearch(values, rows, unit_rows)
    return DenseSearch(values, rows)


def distinct_rows(values: Any, runtime: Runtime) -> tuple[Positions, Positions]:
    """Return the first of each group of identical rows, and each row's position among those."""
    if sparse.issparse(values):
        firsts = _core.sparse.first_duplicates(_csr_arrays(values), runtime)
    else:
        firsts = _core.affinity.first_duplicates(values, runtime)
    is_first = firsts == np.arange(len(firsts))
    positions = np.cumsum(is_first, dtype=np.int32) - 1
    return np.flatnonzero(is_first).astype(np.int32), positions[firsts]


def _csr_arrays(matrix: sparse.csr_array) -> tuple[Positions, Positions, NDArray[np.float64]]:
    return (
        np.require(matrix.indptr, np.int32, ["C", "A"]),
        np.require(matrix.indices, np.int32, ["C", "A"]),
        np.require(matrix.data, np.float64, ["C", "A"]),
    )

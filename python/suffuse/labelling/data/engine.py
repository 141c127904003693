"""The operations from which a dataset is built, and their implementation on one machine.

An `Engine` works on rows, before there is a graph. Its search gives the `Backend`, which works on
that graph.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.features import Features
from suffuse._base.runtime import Runtime, map_in_threads
from suffuse.affinity import Lookup, Metric, NeighborIndex, graph_of_rows, mutual_graph
from suffuse.labelling.data.backend import Backend, LocalBackend, Table, map_blocks


class SearchOptions(NamedTuple):
    """The options of a neighbour search. They mean what those of `NeighborIndex` do."""

    metric: str
    seed: int
    k: int | None = None
    method: str = "auto"
    rough: bool | float = False
    progress: bool = False


class NeighborGraph(NamedTuple):
    """The nearest-neighbour graph of some rows, in which duplicate rows are one node."""

    backend: Backend
    # The nodes' rows as the metric compares them. Under the cosine metric they have length 1.
    features: Table
    metric: Metric
    node_of_row: NDArray[np.int32]
    row_of_node: NDArray[np.int32]
    # These are described at `Dataset`.
    reciprocity: float
    copy_groups: NDArray[np.int32]
    islands: NDArray[np.int32]
    lookup: Lookup | None
    # The share of the true neighbours that the search found, if it was measured.
    recall: float | None = None


class Engine(Protocol):
    """Operations on tables of rows, wherever those are stored."""

    def take(self, table: Table, rows: NDArray[Any]) -> Table:
        """The table of the given rows, which are in increasing order."""

    def map(self, function: Callable[..., NDArray[Any]], *tables: Table) -> Table:
        """Apply `function` to blocks of rows."""

    def search(self, rows: Features, options: SearchOptions, copy: bool) -> NeighborGraph:
        """Merge duplicates, find the neighbours, and connect the graph's nearby components.

        With `copy`, the result shares no memory with `rows`.
        """

    def with_duplicates(self, graph: NeighborGraph) -> Backend:
        """The graph with a node for every row. A duplicate has one edge, to its first row."""


@dataclass(frozen=True)
class LocalEngine:
    """The engine for arrays and sparse matrices in this process."""

    n_threads: int

    def take(self, table: Table, rows: NDArray[Any]) -> Table:
        return table[rows]

    def map(self, function: Callable[..., NDArray[Any]], *tables: Table) -> Table:
        return map_blocks(function, *tables)

    def search(self, rows: Features, options: SearchOptions, copy: bool) -> NeighborGraph:
        index = NeighborIndex(
            rows, **options._asdict(), merge=True, expect_new_rows=False, n_jobs=self.n_threads
        )
        # The cosine metric has already copied the rows to normalise them.
        return self.graph_of(index, copy and index.metric == "euclidean")

    def graph_of(self, index: NeighborIndex, copy: bool) -> NeighborGraph:
        """The graph of a search that is already done."""
        runtime = Runtime(self.n_threads)
        graph, reciprocity = mutual_graph(index, runtime)
        features = index.features
        if copy or graph.n_nodes < len(index.node_of_row):
            features = self._copy_rows(features, index.row_of_node)
        return NeighborGraph(
            LocalBackend(graph, runtime),
            features,
            index.metric_space,
            index.node_of_row,
            index.row_of_node,
            reciprocity,
            index.copy_groups,
            index.islands,
            Lookup.of(index, features, graph),
        )

    def with_duplicates(self, graph: NeighborGraph) -> Backend:
        assert isinstance(graph.backend, LocalBackend)
        runtime = Runtime(self.n_threads)
        by_row = graph_of_rows(graph.backend.graph, graph.row_of_node, graph.node_of_row, runtime)
        return LocalBackend(by_row, runtime)

    def _copy_rows(self, values: Any, rows: NDArray[np.int32]) -> Any:
        """Most of a copy's time goes to page faults, so all threads take part."""
        if sparse.issparse(values):
            return values[rows]
        result = np.empty((len(rows), values.shape[1]), values.dtype)
        sources, targets = (np.array_split(each, self.n_threads) for each in (rows, result))

        def copy(part: int) -> None:
            # The default mode, "raise", would copy through a buffer.
            values.take(sources[part], axis=0, out=targets[part], mode="clip")

        list(map_in_threads(copy, range(self.n_threads), self.n_threads))
        return result

"""The operations from which `suffuse.labelling` builds a dataset, on a cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.features import Features
from suffuse._base.runtime import Runtime
from suffuse.affinity import (
    BRIDGE,
    ONE_SIDED,
    Lists,
    Metric,
    choose_k,
    make_search,
    max_edge_length,
    pair_lengths,
    search_distinct_rows,
)
from suffuse.distributed._backend import ClusterBackend, map_tables
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._edges import CheckedEdges, check_edges
from suffuse.distributed._graph import components_of, edgeless, partition
from suffuse.distributed._knn_graph import edges_of_lists, no_edges
from suffuse.distributed._search import Search
from suffuse.distributed._table import Positions, Table, apply_metric, sample_size, stack
from suffuse.labelling import NeighborGraph, SearchOptions

Nodes = NDArray[np.int32]
# Two rows: the first and the second node of each pair.
Pairs = NDArray[np.int64]

# Among 2^31 rows, two different ones share a digest of this length with odds below 1e-20.
_DIGEST_BYTES = 16
_FAN_IN = 4
# The search for bridges compares all pairs of a sample of at most this many rows.
_LARGEST_BRIDGE_SAMPLE = 8192


@dataclass(frozen=True)
class ClusterEngine:
    """The engine for tables on the current client. The client holds a few numbers for each row."""

    # Its metric, method, seed and progress are replaced by those of each search.
    settings: Search
    n_blocks: int | None
    runtime: Runtime

    def take(self, table: Table, rows: Positions) -> Table:
        return table.take(rows)

    def map(self, function: Callable[..., NDArray[Any]], *tables: Any) -> Table:
        return map_tables(function, *tables)

    def search(self, rows: Features, options: SearchOptions, copy: bool) -> NeighborGraph:
        search = replace(
            self.settings,
            metric=options.metric,
            method=options.method,
            seed=options.seed,
            progress=options.progress,
        )
        table, metric = apply_metric(rows.values, options.metric)
        k = choose_k(options.k, len(table) - 1)
        found, row_of_node, node_of_row, groups = search_distinct_rows(
            *_distinct_rows(table), partial(_ClusterLists.find, table, k, search), self.runtime
        )
        # The mutual graph plus a share of the whole graph, in which each end gives half an edge.
        edges = edges_of_lists(found.lists, search, None, ONE_SIDED / 2, (1 + ONE_SIDED) / 2)
        longest, n_listed = found.statistics(metric)
        # Two entries of the lists make one edge if they are mutual, and two edges otherwise.
        reciprocity = 2 * (n_listed - len(edges)) / max(len(found) * found.k, 1)
        islands = _components(edges, len(found))
        bridges = _bridges(
            found.table, islands, metric, max_edge_length(longest, metric), search.seed
        )
        backend = self._backend_of([edges, _bridge_edges(bridges)], len(found))
        return NeighborGraph(
            backend,
            found.table,
            metric,
            node_of_row,
            row_of_node,
            reciprocity,
            groups,
            islands,
            lookup=None,
            recall=found.recall,
        )

    def with_duplicates(self, graph: NeighborGraph) -> ClusterBackend:
        backend, firsts, n_rows = graph.backend, graph.row_of_node, len(graph.node_of_row)
        assert isinstance(backend, ClusterBackend)
        if backend.n_nodes == n_rows:
            return backend
        blocks = backend.graph
        parts = blocks.map(_edges_of_block, blocks.blocks, names=firsts, unit=blocks.layout.unit)
        originals = firsts[graph.node_of_row].astype(np.int64)
        copies = np.flatnonzero(originals != np.arange(n_rows))
        links = pd.DataFrame({"source": originals[copies], "target": copies, "weight": 1.0})
        frames = [dd.from_delayed(parts, no_edges()), dd.from_pandas(links, npartitions=1)]
        return self._backend_of(frames, n_rows)

    def backend(self, edges: CheckedEdges, directed: bool = False) -> ClusterBackend:
        """The undirected graph of `edges`."""
        graph = partition(
            edges,
            directed=directed,
            direction="both",
            n_blocks=self.n_blocks,
            n_jobs=self.settings.n_jobs,
        )
        # The blocks hold W + W^T, so the solver may use conjugate gradients.
        graph = replace(graph, layout=replace(graph.layout, directed=False))
        return ClusterBackend(graph, self.runtime)

    def _backend_of(self, frames: list[dd.DataFrame], n_nodes: int) -> ClusterBackend:
        return self.backend(check_edges(dd.concat(frames), Client.current(), np.arange(n_nodes)))


@dataclass(frozen=True)
class _ClusterLists:
    """Distinct rows and their neighbours, with the operations of `suffuse.affinity.RowLists`."""

    table: Table
    lists: Table
    k: int
    recall: float
    search: Search

    @classmethod
    def find(cls, table: Table, k: int, search: Search, rows: Nodes) -> "_ClusterLists":
        table, k = table.take(rows), min(k, len(rows) - 1)
        lists, recall = search.neighbors(table, k)
        return cls(table, lists, k, recall, search)

    def __len__(self) -> int:
        return len(self.table)

    def lists_of(self, nodes: Positions) -> Lists:
        records = self.lists.fetch(nodes)
        return records["neighbors"], records["lengths"]

    def pairs_within(self, length: float) -> tuple[Positions, Positions]:
        starts, ends = np.hstack(dask.compute(*self.lists.each(_pairs_within, length)))
        return starts, ends

    def lengths_between(self, some: Positions, others: Positions) -> Floats:
        step = sample_size(len(self), self.table.shape[1])
        parts = (
            dask.delayed(_lengths_between)(
                *(self.table.gather(e[i : i + step]) for e in (some, others))
            )
            for i in range(0, len(some), step)
        )
        return np.concatenate([np.zeros(0), *dask.compute(*parts)])

    def lengths_to_nearest(self, nodes: Positions, among: Positions) -> Floats:
        return self.search.shortest_lengths(self.table.take(among), self.table.fetch(nodes), 2)[
            :, 1
        ]

    def share_within(self, groups: Nodes) -> float:
        counts = dask.compute(*self.lists.each(_count_within, dask.delayed(groups)))
        return sum(counts) / max(len(self) * self.k, 1)

    def statistics(self, metric: Metric) -> tuple[float, int]:
        """The largest length to any neighbour, and how many neighbours get an edge."""
        found = dask.compute(*self.lists.each(_statistics, dask.delayed(metric, traverse=False)))
        return max((longest for longest, _ in found), default=0.0), sum(n for _, n in found)


def _distinct_rows(table: Table) -> tuple[Nodes, Nodes]:
    """The first of each set of equal rows, and each row's position among those."""
    digests = np.concatenate(dask.compute(*table.each(_digests)))
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    return np.sort(firsts).astype(np.int32), np.argsort(np.argsort(firsts)).astype(np.int32)[kinds]


def _digests(block: Any, start: int) -> NDArray[np.void]:
    rows: Any
    if sparse.issparse(block):
        columns, values = block.indices.astype(np.int64), block.data
        rows = (columns[a:b].tobytes() + values[a:b].tobytes() for a, b in pairwise(block.indptr))
    else:
        rows = np.add(block, 0, order="C")  # Adding 0 turns -0 into 0.
    digests = b"".join(blake2b(row, digest_size=_DIGEST_BYTES).digest() for row in rows)
    return np.frombuffer(digests, f"V{_DIGEST_BYTES}")


def _pairs_within(lists: NDArray[Any], start: int, length: float) -> Pairs:
    rows, ranks = np.nonzero(lists["lengths"] <= length)
    return np.array([start + rows, lists["neighbors"][rows, ranks]])


def _lengths_between(some: Any, others: Any) -> Floats:
    positions = np.arange(2 * some.shape[0], dtype=np.int32)
    return pair_lengths(stack([some, others]), *positions.reshape(2, -1))


def _count_within(lists: NDArray[Any], start: int, groups: Nodes) -> int:
    is_within = groups[lists["neighbors"]] == groups[lists["row"], None]
    return int(np.count_nonzero(is_within & np.isfinite(lists["lengths"])))


def _statistics(lists: NDArray[Any], start: int, metric: Metric) -> tuple[float, int]:
    lengths = lists["lengths"][np.isfinite(lists["lengths"])]
    n_listed = np.count_nonzero(np.isfinite(metric.edge_lengths(metric.distances(lengths))))
    return float(lengths.max(initial=0)), int(n_listed)


def _components(edges: dd.DataFrame, n_nodes: int) -> Nodes:
    """Each node's connected component. Spanning forests are merged, so no task has many edges."""
    forests: list[Any] = [dask.delayed(_forest_of_edges)(part) for part in edges.to_delayed()]
    while len(forests) > 1:
        groups = (forests[start : start + _FAN_IN] for start in range(0, len(forests), _FAN_IN))
        forests = [dask.delayed(_forest)(*group) for group in groups]
    return components_of(forests[0].compute(), n_nodes)


def _forest_of_edges(edges: pd.DataFrame) -> Pairs:
    return _forest(edges[["source", "target"]].to_numpy().T)


def _forest(*parts: Pairs) -> Pairs:
    """Each node that the pairs name, paired with the first node of its component."""
    nodes, places = np.unique(np.hstack(parts), return_inverse=True)
    found = components_of(places.reshape(2, -1), len(nodes))
    return np.array([nodes, nodes[np.unique(found, return_index=True)[1][found]]])


def _bridges(table: Table, islands: Nodes, metric: Metric, far: float, seed: int) -> Pairs:
    """Edges between components at most `far` apart, found by the local search in a sample."""
    if not islands.any():
        return np.empty((2, 0), np.int64)
    size = min(sample_size(*table.shape), _LARGEST_BRIDGE_SAMPLE)
    drawn = np.random.default_rng([seed, 2]).choice(len(table), size, replace=False)
    sample = np.union1d(drawn, np.unique(islands, return_index=True)[1])
    search = make_search(table.fetch(sample), None, metric.unit_rows)
    ends = search.bridges(edgeless(sample), islands[sample], far, Runtime())
    return sample[ends].reshape(-1, 2).T


def _bridge_edges(pairs: Pairs) -> dd.DataFrame:
    """A bridge has a tiny share of the weight that a row gives to its last neighbour."""
    last = _core.affinity.neighbor_weights(np.ones((1, 1)), None, Runtime(1)).item()
    edges = pd.DataFrame({"source": pairs[0], "target": pairs[1], "weight": BRIDGE * last / 2})
    return dd.from_pandas(edges, npartitions=1)


def _edges_of_block(block: Block, names: Nodes, unit: float) -> pd.DataFrame:
    """Each undirected edge once, with its ends renamed and its original weight."""
    assert block.data is not None
    sources = block.first + np.repeat(np.arange(len(block.loops)), np.diff(block.indptr))
    targets = block.columns[block.indices]
    edges = {"source": names[sources], "target": names[targets], "weight": unit * block.data}
    return pd.DataFrame(edges)[sources < targets].astype(no_edges().dtypes)

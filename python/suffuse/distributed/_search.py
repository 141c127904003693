"""Nearest-neighbour search among the rows of a table on a cluster.

The exact search compares every block of rows with every other. The approximate search puts each
row into the cells of its nearest k-means centroids, searches within each cell, and keeps the best
neighbours that a row has in any of its cells.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError, SuffuseWarning, warn
from suffuse._base.runtime import Runtime
from suffuse.affinity import Lists, check_search, choose_search, make_metric, make_search
from suffuse.distributed._cluster import task_runtime, wait_for
from suffuse.distributed._shuffle import no_records, pack, shuffle, unpack
from suffuse.distributed._table import Table, aligned

Integers = NDArray[np.int64]

OVERLAP = 3
# By default a cell has this many bytes, within these limits on the rows.
_CELL_BYTES = 2**24
_CELL_ROWS = (4096, 65536)
# A cell of this many times the planned size is split, to bound the memory of a task.
_OVERSIZED = 2.5
_SAMPLE_PER_CELL, _SMALLEST_SAMPLE = 64, 4096
_LLOYD_STEPS = 8
_NEIGHBORS_PER_PARTITION = 2**19
_RECALL_ROWS = 500
_POOR_RECALL = 0.95
_ROUNDING = 1e-6
_FAN_IN = 16


@dataclass(frozen=True)
class Search:
    """The options of a search, which are checked before any work is done."""

    metric: str
    method: str
    overlap: int
    cell_rows: int | None
    seed: int
    n_jobs: int | None
    progress: bool

    def __post_init__(self) -> None:
        check_search(self.metric, self.method, self.seed)
        check_integer("overlap", self.overlap, 1)
        if self.cell_rows is not None:
            check_integer("cell_rows", self.cell_rows, 2)
        Runtime(self.n_jobs)

    def neighbors(self, table: Table, k: int) -> tuple[Table, float]:
        """Each row's `k` neighbours as a record of `list_type`, and the measured recall.

        The metric has already been applied to `table`. Sparse rows are searched exactly.
        """
        empty = np.zeros(0, list_type(k))
        if k == 0:
            return Table([], [0], empty), 1.0
        fitting = np.clip(_CELL_BYTES // (table.shape[1] * table.empty.dtype.itemsize), *_CELL_ROWS)
        cell_rows = self.cell_rows or max(int(fitting), 4 * k)
        if cell_rows <= k:
            raise InputError(
                f"cell_rows is {cell_rows}",
                f"it must be above k, which is {k}",
                code="bad_argument",
            )
        is_small = self.method == "auto" and len(table) <= 2 * cell_rows
        is_exact = self.method == "exact" or is_small or table.is_sparse
        blocks, starts = (self._all_pairs if is_exact else self._in_cells)(table, k, cell_rows)
        blocks = Client.current().compute(blocks)
        wait_for(blocks, "searching", self.progress)
        lists = Table(blocks, starts, empty)
        recall = 1.0 if is_exact else self._recall(table, lists, k)
        if recall < _POOR_RECALL:
            warn(
                f"the search found about {recall:.0%} of the nearest neighbours",
                "raise overlap or cell_rows, or reduce the columns",
                code="low_recall",
            )
        return lists, recall

    def shortest_lengths(self, table: Table, queries: Any, k: int) -> NDArray[np.float64]:
        """The exact distances from a few `queries` to their `k` nearest rows."""
        parts = table.each(_shortest, dask.delayed(queries, traverse=False), k, self)
        while len(parts) > 1:
            groups = (parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN))
            parts = [dask.delayed(_shortest_of_all)(group, k) for group in groups]
        return parts[0].compute()

    def _all_pairs(self, table: Table, k: int, cell_rows: int) -> tuple[list[Any], Integers]:
        starts = _even_starts(len(table), -(-2 * len(table) // cell_rows))
        table = Table(table.split(starts), starts, table.empty)
        blocks = []
        for queries, first in zip(table.blocks, table.starts.tolist(), strict=False):
            lists = table.each(_search_block, queries, first, k, self)
            blocks.append(dask.delayed(_merge)(dask.delayed(np.concatenate)(lists)))
        return blocks, table.starts

    def _in_cells(self, table: Table, k: int, cell_rows: int) -> tuple[list[Any], Integers]:
        cells = find_cells(table, cell_rows, self.overlap, self.seed)
        n_parts = n_partitions(table, k)
        point = np.dtype([("row", "i8"), ("values", table.empty.dtype, (table.shape[1],))])
        sent = table.each(_send_to_cells, dask.delayed(cells, traverse=False), point, self.n_jobs)
        members = shuffle(dd.from_delayed(sent, no_records(), verify_meta=False), len(cells))
        found = members.map_partitions(
            self._search_cell,
            point,
            k,
            len(table),
            n_parts,
            meta=no_records(),
            clear_divisions=True,
        )
        parts = shuffle(found, n_parts).to_delayed()
        blocks = [dask.delayed(_merge)(dask.delayed(unpack)(part, list_type(k))) for part in parts]
        return blocks, _even_starts(len(table), n_parts)

    def _search_cell(
        self, members: pd.DataFrame, point: np.dtype[Any], k: int, n_rows: int, n_parts: int
    ) -> pd.DataFrame:
        points = unpack(members, point)
        order = np.argsort(points["row"])  # Ties then go to the lowest row.
        rows, values = points["row"][order], points["values"][order]
        lists = _empty_lists(rows, k)
        if (n_found := min(k, len(rows) - 1)) > 0:
            search = choose_search(values, None, False, "auto", self.seed)
            # The recall is judged for the whole search, not for one cell.
            with warnings.catch_warnings(action="ignore", category=SuffuseWarning):
                indices, lengths = search.neighbors(None, n_found, task_runtime(self.n_jobs))
            lists["neighbors"][:, :n_found], lists["lengths"][:, :n_found] = rows[indices], lengths
        return pack(lists, rows * n_parts // n_rows)

    def _recall(self, table: Table, lists: Table, k: int) -> float:
        """The share of their true neighbours that a sample of rows has. Ties count as found."""
        rng = np.random.default_rng([self.seed, 1])
        n_sampled = min(_RECALL_ROWS, -(-len(table) // 4))
        sample = np.sort(rng.choice(len(table), n_sampled, replace=False))
        # Each sampled row also finds itself.
        radii = self.shortest_lengths(table, table.fetch(sample), k + 1)[:, -1:]
        return float((lists.fetch(sample)["lengths"] <= radii * (1 + _ROUNDING)).mean())


@dataclass(frozen=True, eq=False)
class Cells:
    """A row is in the cells of its `overlap` nearest centroids. Each is split into `n_pieces`."""

    centroids: NDArray[Any]
    overlap: int
    n_pieces: Integers

    def __len__(self) -> int:
        return int(self.n_pieces.sum())

    def of(self, values: NDArray[Any], rows: Integers, runtime: Runtime) -> Integers:
        """The cells of each row."""
        closest = _nearest(self.centroids, values, self.overlap, runtime)[0]
        firsts = np.cumsum(self.n_pieces) - self.n_pieces
        return firsts[closest] + rows[:, None] % self.n_pieces[closest]


def find_cells(table: Table, cell_rows: int, overlap: int, seed: int) -> Cells:
    """Cells of about `cell_rows` rows, by k-means on a sample."""
    rng, runtime = np.random.default_rng(seed), Runtime()
    n_cells = -(-len(table) * overlap // cell_rows)
    n_sampled = min(max(_SAMPLE_PER_CELL * n_cells, _SMALLEST_SAMPLE), -(-len(table) // 4))
    sample = table.fetch(np.sort(rng.choice(len(table), n_sampled, replace=False)))
    centroids = sample[rng.choice(n_sampled, min(n_cells, n_sampled), replace=False)]
    for _ in range(_LLOYD_STEPS):
        closest = _nearest(centroids, sample, 1, runtime)[0].ravel()
        _, clusters, sizes = np.unique(closest, return_inverse=True, return_counts=True)
        means = sparse.csr_array((1 / sizes[clusters], (clusters, np.arange(n_sampled))))
        centroids = (means @ sample).astype(sample.dtype)
    overlap = min(overlap, len(centroids))
    members = _nearest(centroids, sample, overlap, runtime)[0].ravel()
    loads = np.bincount(members, minlength=len(centroids)) * len(table) / n_sampled
    n_pieces = np.maximum(np.ceil(loads / (_OVERSIZED * cell_rows)), 1).astype(np.int64)
    return Cells(centroids, overlap, n_pieces)


def list_type(k: int) -> np.dtype[Any]:
    """The record of one row's neighbours. A missing neighbour has an infinite length."""
    return np.dtype([("row", "i8"), ("neighbors", "i8", (k,)), ("lengths", "f8", (k,))])


def n_partitions(table: Table, k: int) -> int:
    """The number of partitions in which `k` neighbours of each row are shuffled."""
    return min(-(-len(table) * k // _NEIGHBORS_PER_PARTITION), len(table))


def _even_starts(n_rows: int, n_blocks: int) -> Integers:
    """Row r is in block r * n_blocks // n_rows."""
    return -(-np.arange(n_blocks + 1) * n_rows // n_blocks)


def _empty_lists(rows: Integers, k: int) -> NDArray[Any]:
    lists = np.zeros(len(rows), list_type(k))
    lists["row"], lists["neighbors"], lists["lengths"] = rows, -1, np.inf
    return lists


def _nearest(values: Any, queries: Any, k: int, runtime: Runtime, unit_rows: bool = False) -> Lists:
    return make_search(aligned(values), None, unit_rows).neighbors(aligned(queries), k, runtime)


def _search_block(
    values: Any, start: int, queries: Any, first_query: int, k: int, search: Search
) -> NDArray[Any]:
    """The neighbours that one block of rows has in another, or in itself."""
    is_own, lists = start == first_query, _empty_lists(first_query + np.arange(queries.shape[0]), k)
    n_found, unit_rows = min(k, values.shape[0] - is_own), make_metric(search.metric).unit_rows
    runtime = task_runtime(search.n_jobs)
    indices, lengths = _nearest(values, None if is_own else queries, n_found, runtime, unit_rows)
    lists["neighbors"][:, :n_found] = indices.astype(np.int64) + start
    lists["lengths"][:, :n_found] = lengths
    return lists


def _send_to_cells(
    values: NDArray[Any], start: int, cells: Cells, point: np.dtype[Any], n_jobs: int | None
) -> pd.DataFrame:
    rows = start + np.arange(len(values))
    destinations = cells.of(values, rows, task_runtime(n_jobs))
    points = np.empty(destinations.shape, point)
    points["row"], points["values"] = rows[:, None], values[:, None]
    return pack(points.ravel(), destinations.ravel())


def _merge(lists: NDArray[Any]) -> NDArray[Any]:
    """The best distinct neighbours of each row, given the same number of lists for every row."""
    lists, rows, k = (
        lists[np.argsort(lists["row"])],
        np.unique(lists["row"]),
        lists["lengths"].shape[1],
    )
    neighbors, lengths = (lists[name].reshape(len(rows), -1) for name in ("neighbors", "lengths"))
    order = np.lexsort((lengths, neighbors))
    neighbors, lengths = (np.take_along_axis(part, order, axis=1) for part in (neighbors, lengths))
    lengths[:, 1:][neighbors[:, 1:] == neighbors[:, :-1]] = np.inf
    best, merged = np.argsort(lengths, axis=1, kind="stable")[:, :k], _empty_lists(rows, k)
    merged["neighbors"] = np.take_along_axis(neighbors, best, axis=1)
    merged["lengths"] = np.take_along_axis(lengths, best, axis=1)
    return merged


def _shortest(values: Any, start: int, queries: Any, k: int, search: Search) -> NDArray[np.float64]:
    return _nearest(values, queries, min(k, values.shape[0]), task_runtime(search.n_jobs))[1]


def _shortest_of_all(parts: list[NDArray[np.float64]], k: int) -> NDArray[np.float64]:
    return np.sort(np.hstack(parts), axis=1)[:, :k]

"""Each row's nearest rows: the local search in every cell, and then the best of a row's cells."""

import warnings
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffuse._base.errors import SuffuseWarning
from suffuse.affinity import choose_search
from suffuse.distributed._cluster import task_runtime
from suffuse.distributed._search.cells import Cells
from suffuse.distributed._search.parcels import deliver, no_parcels, pack, unpack
from suffuse.distributed._search.rows import Rows, nearest

_ENTRIES_PER_PARTITION = 2**19
_RECALL_ROWS = 500
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Lists:
    """How lists are searched for and stored. A place without a neighbour has infinite length."""

    n_rows: int
    k: int
    method: str
    seed: int
    n_jobs: int | None

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([("row", "i8"), ("to", "i8", (self.k,)), ("length", "f8", (self.k,))])

    @property
    def n_partitions(self) -> int:
        return min(-(-self.n_rows * self.k // _ENTRIES_PER_PARTITION), self.n_rows)

    def partition_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return rows * self.n_partitions // self.n_rows

    def search(self, rows: Rows, cells: Cells) -> dd.DataFrame:
        """The lazy lists, packed, in partitions of consecutive rows."""
        point = np.dtype([("row", "i8"), ("values", rows.dtype, (rows.n_columns,))])
        sent = rows.each(_send, dask.delayed(cells, traverse=False), point, self.n_jobs)
        members = deliver(dd.from_delayed(sent, no_parcels(), verify_meta=False), len(cells))
        found = members.map_partitions(
            self._search_cell, point, meta=no_parcels(), clear_divisions=True
        )
        return deliver(found, self.n_partitions).map_partitions(
            self._merge, meta=no_parcels(), clear_divisions=True
        )

    def recall(self, rows: Rows, found: dd.DataFrame) -> float:
        """The share of their true neighbours that a sample of the rows has; ties count as found."""
        rng = np.random.default_rng([self.seed, 1])
        n_sampled = min(_RECALL_ROWS, -(-self.n_rows // 4))
        sample = np.sort(rng.choice(self.n_rows, n_sampled, replace=False))
        # Each sampled row also finds itself.
        parts = rows.each(_shortest, dask.delayed(rows.take(sample)), self.k + 1, self.n_jobs)
        while len(parts) > 1:
            groups = (parts[start : start + 16] for start in range(0, len(parts), 16))
            parts = [dask.delayed(_shortest_of_all)(group, self.k + 1) for group in groups]
        ours = [dask.delayed(_lengths_of)(part, self.dtype, sample) for part in found.to_delayed()]
        true, *lengths = dask.compute(parts[0], *ours)
        return float((np.concatenate(lengths) <= true[:, -1:] * (1 + _ROUNDING)).mean())

    def longest(self, found: dd.DataFrame) -> float:
        """The largest length at which any row has a neighbour."""
        parts = (dask.delayed(_longest)(part, self.dtype) for part in found.to_delayed())
        return float(max(dask.compute(*parts)))

    def _search_cell(self, parcels: pd.DataFrame, point: np.dtype[Any]) -> pd.DataFrame:
        points = unpack(parcels, point)
        order = np.argsort(points["row"])  # so that ties go to the lowest row
        rows, values = points["row"][order], points["values"][order]
        lists = np.zeros(len(rows), self.dtype)
        lists["row"], lists["to"], lists["length"] = rows, -1, np.inf
        if (k := min(self.k, len(rows) - 1)) > 0:
            search = choose_search(values, None, False, self.method, self.seed)
            # The recall is judged for the whole search, not for a cell.
            with warnings.catch_warnings(action="ignore", category=SuffuseWarning):
                indices, lengths = search.neighbors(None, k, task_runtime(self.n_jobs))
            lists["to"][:, :k], lists["length"][:, :k] = rows[indices], lengths
        return pack(lists, self.partition_of(rows))

    def _merge(self, parcels: pd.DataFrame) -> pd.DataFrame:
        """Every row comes with the same number of lists, one from each of its cells."""
        lists = unpack(parcels, self.dtype)
        lists, rows = lists[np.argsort(lists["row"])], np.unique(lists["row"])
        to, lengths = (lists[field].reshape(len(rows), -1) for field in ("to", "length"))
        order = np.lexsort((lengths, to))
        to, lengths = (np.take_along_axis(part, order, axis=1) for part in (to, lengths))
        lengths[:, 1:][to[:, 1:] == to[:, :-1]] = np.inf
        best = np.argsort(lengths, axis=1, kind="stable")[:, : self.k]
        merged = np.zeros(len(rows), self.dtype)
        merged["row"], merged["to"] = rows, np.take_along_axis(to, best, axis=1)
        merged["length"] = np.take_along_axis(lengths, best, axis=1)
        return pack(merged, self.partition_of(rows))


def _send(
    values: NDArray[Any], start: int, cells: Cells, point: np.dtype[Any], n_jobs: int | None
) -> pd.DataFrame:
    rows = start + np.arange(len(values))
    destinations = cells.of(values, rows, task_runtime(n_jobs))
    points = np.empty(destinations.shape, point)
    points["row"], points["values"] = rows[:, None], values[:, None]
    return pack(points.ravel(), destinations.ravel())


def _shortest(
    values: NDArray[Any], start: int, queries: NDArray[Any], k: int, n_jobs: int | None
) -> NDArray[np.float64]:
    return nearest(values, queries, min(k, len(values)), task_runtime(n_jobs))[1]


def _shortest_of_all(parts: list[NDArray[np.float64]], k: int) -> NDArray[np.float64]:
    return np.sort(np.hstack(parts), axis=1)[:, :k]


def _longest(parcels: pd.DataFrame, dtype: np.dtype[Any]) -> float:
    lengths = unpack(parcels, dtype)["length"]
    return float(lengths.max(initial=0, where=np.isfinite(lengths)))


def _lengths_of(
    parcels: pd.DataFrame, dtype: np.dtype[Any], rows: NDArray[np.int64]
) -> NDArray[np.float64]:
    lists = unpack(parcels, dtype)
    return lists["length"][np.isin(lists["row"], rows)]

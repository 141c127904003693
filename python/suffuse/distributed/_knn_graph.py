"""The graph of nearest neighbours, as a frame of edges on a cluster."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import as_completed, futures_of

from suffuse import _core
from suffuse._base.checks import check_integer
from suffuse._base.errors import warn
from suffuse._base.runtime import Runtime
from suffuse.affinity import check_search, check_sigma, choose_k, make_metric
from suffuse.distributed._cluster import find_client, task_runtime
from suffuse.distributed._search.cells import Cells, all_pairs, around_centroids
from suffuse.distributed._search.lists import Lists
from suffuse.distributed._search.parcels import deliver, no_parcels, pack, unpack
from suffuse.distributed._search.rows import Rows, read_rows

OVERLAP = 3
_CELL_BYTES = 2**24
_CELL_ROWS = (4096, 65536)
_POOR_RECALL = 0.95
# What one end of an edge gives it.
_VOTE = np.dtype([("source", "i8"), ("target", "i8"), ("weight", "f8")])


def knn_graph(
    X: Any,
    k: int | None = None,
    mutual: bool = False,
    sigma: float | None = None,
    *,
    metric: str = "euclidean",
    method: str = "auto",
    overlap: int = OVERLAP,
    cell_rows: int | None = None,
    seed: int = 0,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> dd.DataFrame:
    """Join each row to its `k` nearest rows, with the weights of `suffuse.knn_graph`.

    Parameters
    ----------
    X : Dask array, Dask data frame of numeric columns, or path of Parquet files
        It is read several times, and must give the same rows in the same order each time.
    k, mutual, sigma, metric
        As in `suffuse.knn_graph`.
    method : {"auto", "exact", "approximate"}
        "approximate" searches in overlapping cells around the centroids of a sample. "exact"
        compares all rows, at a cost that grows with their square. "auto" is exact up to twice
        `cell_rows`.
    overlap : int
        The number of cells that a row is in. More find more neighbours, in more time.
    cell_rows : int, optional
        About how many rows one task searches among. By default 16 MiB, in 4,096 to 65,536 rows.
    client, n_jobs
        As for `suffuse.distributed.pagerank`.

    Returns
    -------
    Dask data frame
        `source`, `target` and `weight`: each undirected edge once, between row numbers. Its
        `attrs["recall"]` is the share of the true neighbours that were found, measured on up
        to 500 rows; below 0.95 there is a warning.
    """
    sigma = check_sigma(sigma)
    search = Search(metric, method, overlap, cell_rows, seed, n_jobs, progress)
    # An end that does not list the edge gives it 0 in the mean, but with a sigma it has no say.
    one_sided = 0.0 if mutual else 0.5 if sigma is None else 1.0
    with find_client(client).as_current():
        found = search.edges(read_rows(X, metric), k, sigma, one_sided, two_sided=0.5)
    found.edges.attrs = {"recall": found.recall}
    return found.edges


class Found(NamedTuple):
    """The edges of a search, its recall, its longest edge, and the share of mutual neighbours."""

    edges: dd.DataFrame
    recall: float
    longest: float
    reciprocity: float


@dataclass(frozen=True)
class Search:
    """The options of a search, checked before any work is done."""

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

    def edges(
        self, rows: Rows, k: int | None, sigma: float | None, one_sided: float, two_sided: float
    ) -> Found:
        """An edge weighs what its ends give it, times the factor for how many of them list it."""
        k, nothing = choose_k(k, len(rows) - 1), pd.DataFrame(np.zeros(0, _VOTE))
        if k == 0:
            return Found(dd.from_pandas(nothing, npartitions=1), 1.0, 0.0, 0.0)
        fitting = np.clip(_CELL_BYTES // (rows.n_columns * rows.dtype.itemsize), *_CELL_ROWS)
        cell_rows = self.cell_rows or max(int(fitting), 4 * k)
        if cell_rows <= k:
            raise ValueError(f"cell_rows is {cell_rows}; it must be above k, which is {k}")
        exact = self.method == "exact" or (self.method == "auto" and len(rows) <= 2 * cell_rows)
        cells: Cells = (
            all_pairs(len(rows), cell_rows)
            if exact
            else around_centroids(rows, cell_rows, self.overlap, self.seed)
        )
        lists = Lists(len(rows), k, "exact" if exact else "auto", self.seed, self.n_jobs)
        found = _computed(lists.search(rows, cells), "searching", self.progress)
        recall = 1.0 if exact else lists.recall(rows, found)
        if recall < _POOR_RECALL:
            warn(
                f"the search found about {recall:.0%} of the nearest neighbours",
                "raise overlap or cell_rows, or reduce the columns",
                code="low_recall",
            )
        votes = found.map_partitions(_vote, lists, self.metric, sigma, meta=no_parcels())
        edges = deliver(votes, lists.n_partitions).map_partitions(
            _count_votes, one_sided, two_sided, meta=nothing, clear_divisions=True
        )
        edges = _computed(edges, "joining", self.progress)
        # Two entries of the lists make one edge if they are mutual, and otherwise two.
        reciprocity = min(2 - 2 * len(edges) / (len(rows) * k), 1)
        return Found(edges, recall, lists.longest(found), reciprocity)


def _computed(frame: dd.DataFrame, stage: str, progress: bool) -> dd.DataFrame:
    """`frame`, once the workers hold all of it."""
    frame, bar = frame.persist(), Runtime(1, progress).bar
    futures = futures_of(frame)
    for done, future in enumerate(as_completed(futures), 1):
        if future.status == "error":
            future.result()
        if bar is not None:
            bar.show(stage, done, len(futures))
    if bar is not None:
        bar.close()
    return frame


def _vote(parcels: pd.DataFrame, lists: Lists, metric: str, sigma: float | None) -> pd.DataFrame:
    found, measure = unpack(parcels, lists.dtype), make_metric(metric)
    lengths = measure.edge_lengths(measure.distances(found["length"].copy()))
    weights = _core.affinity.neighbor_weights(lengths, sigma, task_runtime(lists.n_jobs))
    listed = np.isfinite(found["length"]).ravel()
    ends = np.repeat(found["row"], lists.k)[listed], found["to"].ravel()[listed]
    votes = np.empty(len(ends[0]), _VOTE)
    votes["source"], votes["target"] = np.minimum(*ends), np.maximum(*ends)
    votes["weight"] = weights.ravel()[listed]
    # By both ends, since the lower one alone would crowd the first partitions.
    return pack(votes, (ends[0] + ends[1]) % lists.n_partitions)


def _count_votes(parcels: pd.DataFrame, one_sided: float, two_sided: float) -> pd.DataFrame:
    votes = pd.DataFrame(unpack(parcels, _VOTE)).groupby(["source", "target"])["weight"]
    weights = votes.sum() * np.where(votes.size() == 2, two_sided, one_sided)
    return weights[weights > 0].reset_index()

"""The nearest-neighbour graph as a frame of edges on a cluster."""

from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import futures_of
from numpy.typing import NDArray

from suffuse import _core
from suffuse.affinity import check_sigma, choose_k, make_metric
from suffuse.distributed._cluster import find_client, task_runtime, wait_for
from suffuse.distributed._search import OVERLAP, Search, n_partitions
from suffuse.distributed._shuffle import no_records, pack, shuffle, unpack
from suffuse.distributed._table import Table, apply_metric, read_numbers

_EDGE = np.dtype([("source", "i8"), ("target", "i8"), ("weight", "f8")])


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
        The number of cells that a row is in. A larger overlap is slower and finds more.
    cell_rows : int, optional
        About how many rows one task searches among. The default is 16 MiB of rows, but at least
        4,096 and at most 65,536.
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
    # An edge weighs the mean of what its ends give it, and an end that does not list it gives 0.
    # With a sigma the weight depends on the distance alone.
    one_sided = 0.0 if mutual else 0.5 if sigma is None else 1.0
    with find_client(client).as_current():
        table, _ = apply_metric(read_numbers(X), metric)
        lists, recall = search.neighbors(table, choose_k(k, len(table) - 1))
        edges = edges_of_lists(lists, search, sigma, one_sided, two_sided=0.5)
    edges.attrs = {"recall": recall}
    return edges


def no_edges() -> pd.DataFrame:
    """An empty frame of edges."""
    return pd.DataFrame(np.zeros(0, _EDGE))


def edges_of_lists(
    lists: Table, search: Search, sigma: float | None, one_sided: float, two_sided: float
) -> dd.DataFrame:
    """The undirected edges. Each weighs the sum of what its ends give it, times a factor.

    The factor is `one_sided` or `two_sided`, by how many of the ends list the edge.
    """
    if len(lists) == 0:
        return dd.from_pandas(no_edges(), npartitions=1)
    n_parts = n_partitions(lists, lists.empty["lengths"].shape[1])
    halves = lists.each(_half_edges, search, sigma, n_parts)
    packed = shuffle(dd.from_delayed(halves, no_records(), verify_meta=False), n_parts)
    edges = packed.map_partitions(
        _sum_halves, one_sided, two_sided, meta=no_edges(), clear_divisions=True
    ).persist()
    wait_for(futures_of(edges), "joining", search.progress)
    return edges


def _half_edges(
    lists: NDArray[Any], start: int, search: Search, sigma: float | None, n_parts: int
) -> pd.DataFrame:
    """The weight that each row gives each neighbour, addressed so that both halves meet."""
    metric = make_metric(search.metric)
    lengths = metric.edge_lengths(metric.distances(lists["lengths"].copy()))
    weights = _core.affinity.neighbor_weights(lengths, sigma, task_runtime(search.n_jobs))
    is_listed = np.isfinite(lists["lengths"])
    ends = start + np.nonzero(is_listed)[0], lists["neighbors"][is_listed]
    halves = np.empty(len(ends[0]), _EDGE)
    halves["source"], halves["target"] = np.minimum(*ends), np.maximum(*ends)
    halves["weight"] = weights.ravel()[is_listed.ravel()]
    # The lower end alone would send most edges to the first partitions.
    return pack(halves, (ends[0] + ends[1]) % n_parts)


def _sum_halves(packed: pd.DataFrame, one_sided: float, two_sided: float) -> pd.DataFrame:
    halves = pd.DataFrame(unpack(packed, _EDGE)).groupby(["source", "target"])["weight"]
    weights = halves.sum() * np.where(halves.size() == 2, two_sided, one_sided)
    return weights[weights > 0].reset_index()

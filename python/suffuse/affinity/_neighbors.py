"""The nearest rows to each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._checks import check_choice, check_integer, check_memory, check_seed
from suffuse._features import as_features
from suffuse._results import Result
from suffuse._runtime import Runtime

DEFAULT_K = 10
METRICS = ("euclidean",)
METHODS = ("auto", "exact")
_BYTES_PER_NEIGHBOR = 28


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Neighbors(Result):
    """Each row's nearest rows, the nearest first; ties go to the lowest index.

    Attributes
    ----------
    indices : ndarray of shape (n, k)
        Positions in X.
    distances : ndarray of shape (n, k)
        The distances to them.
    exact : bool
        Whether these are certain to be the nearest.
    of_queries : bool
        Whether the lists belong to `queries` rather than to the rows of X.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    indices: NDArray[np.int32]
    distances: NDArray[np.float64]
    exact: bool
    of_queries: bool = False

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {}
        for rank in range(self.indices.shape[1]):
            columns[f"neighbor_{rank + 1}"] = self.indices[:, rank]
            columns[f"distance_{rank + 1}"] = self.distances[:, rank]
        return columns

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"k": self.indices.shape[1], "exact": self.exact}


def nearest_neighbors(
    X: Any,
    k: int,
    metric: str = "euclidean",
    method: str = "auto",
    *,
    queries: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Neighbors:
    """Find the `k` nearest rows to each row of `X`. A row is never its own neighbour.

    Parameters
    ----------
    X : array of any rank, data frame or sparse matrix
        One row, or image, per point.
    k : int
        The length of each list.
    metric : {"euclidean"}
    method : {"auto", "exact"}
    queries : like `X`, optional
        Find the nearest rows of `X` to each of these instead.

    Examples
    --------
    >>> import suffuse as sf
    >>> found = sf.nearest_neighbors([[0.0], [1.0], [3.0]], 1)
    >>> found.indices.ravel().tolist(), found.distances.ravel().tolist()
    ([1, 0, 1], [1.0, 1.0, 2.0])
    """
    runtime = Runtime(n_jobs, progress)
    check_search(metric, method, seed)
    features = as_features(X)
    if queries is None:
        k = choose_k(check_integer("k", k, 1), len(features.values) - 1)
        indices, distances = search(features.values, None, None, k, runtime)
        return Neighbors(nodes=features.nodes, indices=indices, distances=distances, exact=True)
    k = choose_k(check_integer("k", k, 1), len(features.values))
    new = as_features(queries, "queries")
    indices, distances = search(features.values, None, new.values, k, runtime)
    return Neighbors(
        nodes=new.nodes, indices=indices, distances=distances, exact=True, of_queries=True
    )


def check_search(metric: str, method: str, seed: int) -> None:
    """Validate the options that every search takes."""
    check_choice("metric", metric, METRICS)
    check_choice("method", method, METHODS)
    check_seed(seed)


def choose_k(k: int | None, available: int) -> int:
    """A given `k` if that many rows are `available` as neighbours; the default is cut to fit."""
    available = max(available, 0)
    if k is None:
        return min(DEFAULT_K, available)
    if check_integer("k", k, 1) > available:
        raise ValueError(f"k is {k}, but each row has only {available} rows to choose from")
    return int(k)


def search(
    values: NDArray[Any],
    rows: NDArray[np.int32] | None,
    queries: NDArray[Any] | None,
    k: int,
    runtime: Runtime,
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Indices into `rows` of `values`, and distances, for `queries` or else for those rows."""
    n_lists = len(queries if queries is not None else values if rows is None else rows)
    if k == 0:
        return np.empty((n_lists, 0), np.int32), np.empty((n_lists, 0))
    check_memory(
        f"listing {k:,} neighbours for {n_lists:,} rows",
        n_lists * k * _BYTES_PER_NEIGHBOR,
        "lower k",
    )
    if queries is not None:
        common = np.promote_types(values.dtype, queries.dtype)
        values, queries = values.astype(common, copy=False), queries.astype(common, copy=False)
    return _core.affinity.exact_neighbors(values, rows, queries, k, runtime)

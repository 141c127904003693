"""The public nearest-neighbour search and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer, check_seed
from suffuse._base.errors import InputError
from suffuse._base.features import Features
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.affinity._approximate import choose_search
from suffuse.affinity._metrics import METRICS, Metric, make_metric

DEFAULT_K = 10
METHODS = ("auto", "exact", "approximate")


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
    metric : str
        What the distances measure.
    of_queries : bool
        Whether the lists belong to `queries` rather than to the rows of X.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    indices: NDArray[np.int32]
    distances: NDArray[np.float64]
    exact: bool
    of_queries: bool = False
    metric: str = "euclidean"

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
        The number of neighbours of each row.
    metric : {"euclidean", "cosine"}
        "cosine" is 1 - cos, from 0 to 2. Rows of zeros are 0 from each other and 1 from others.
    method : {"auto", "exact", "approximate"}
        "approximate" aims at a recall of 99%, returns true distances, and warns if the recall is
        below 95%. "auto" uses it for many rows of more than 8 columns, and accepts 98%. Sparse or
        very small inputs are always searched exactly, which the result's `exact` shows.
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
    distance = make_metric(metric)
    features = distance.read(X)
    k = choose_k(check_integer("k", k, 1), len(features.nodes) - (queries is None))
    if queries is not None:
        queries = distance.read_queries(queries, "queries")
    return list_neighbors(distance, features, queries, k, method, seed, runtime)


def list_neighbors(
    distance: Metric,
    features: Features,
    queries: Features | None,
    k: int,
    method: str,
    seed: int,
    runtime: Runtime,
) -> Neighbors:
    """Run `nearest_neighbors` on rows that `distance` has already transformed."""
    new = None if queries is None else queries.values
    search = choose_search(features.values, None, distance.unit_rows, method, seed)
    if new is not None:
        search.prepare_queries(new.shape[0], runtime)
    indices, lengths = search.neighbors(new, k, runtime)
    return Neighbors(
        nodes=(queries or features).nodes,
        indices=indices,
        distances=distance.distances(lengths, new),
        exact=search.exact,
        of_queries=queries is not None,
        metric=distance.name,
    )


def check_search(metric: str, method: str, seed: int) -> None:
    """Validate the options that every search takes."""
    check_choice("metric", metric, METRICS)
    check_choice("method", method, METHODS)
    check_seed(seed)


def choose_k(k: int | None, available: int) -> int:
    """Validate `k` against the `available` neighbours. The default is reduced to fit."""
    available = max(available, 0)
    if k is None:
        return min(DEFAULT_K, available)
    if check_integer("k", k, 1) > available:
        raise InputError(
            f"k is {k}, but each row has only {available} rows to choose from",
            code="bad_argument",
            argument="k",
        )
    return int(k)

"""The nearest rows to each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer, check_seed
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
        The length of each list.
    metric : {"euclidean", "cosine"}
        "cosine" is 1 - cos, from 0 to 2. A row of zeros is at 0 from its like, and 1 from others.
    method : {"auto", "exact", "approximate"}
        "approximate" aims at 99% of the neighbours, with their true distances, and warns if it
        finds under 95%. "auto" takes it for many rows of over 8 columns, and settles for 98%.
        Sparse rows, and very few, are always searched exactly; the result's `exact` tells.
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
    measure = make_metric(metric)
    features = measure.read(X)
    k = choose_k(check_integer("k", k, 1), len(features.nodes) - (queries is None))
    if queries is not None:
        queries = measure.read_queries(queries, "queries")
    return list_neighbors(measure, features, queries, k, method, seed, runtime)


def list_neighbors(
    measure: Metric,
    features: Features,
    queries: Features | None,
    k: int,
    method: str,
    seed: int,
    runtime: Runtime,
) -> Neighbors:
    """`nearest_neighbors`, for rows that `measure` has read."""
    new = None if queries is None else queries.values
    search = choose_search(features.values, None, measure.unit_rows, method, seed)
    if new is not None:
        search.expect_queries(new.shape[0], runtime)
    indices, lengths = search.neighbors(new, k, runtime)
    return Neighbors(
        nodes=(queries or features).nodes,
        indices=indices,
        distances=measure.distances(lengths, new),
        exact=search.exact,
        of_queries=queries is not None,
        metric=measure.name,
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

"""What a partition cuts: the objectives of spectral clustering.

A directed graph is taken as (W + W^T) / 2. Each function takes `labels` as `modularity` does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import GraphLike, in_own_unit, undirected
from suffuse.metrics._memberships import read_partition


class _Clusters(NamedTuple):
    """Of each cluster; the weights are in `unit`s."""

    leaving: NDArray[Any]
    sizes: NDArray[Any]
    volumes: NDArray[Any]
    unit: float


def cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """The weight of the edges between clusters: half the sum of W(c, rest).

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.cut(sf.Graph.from_edges([0, 1, 2], [1, 2, 3]), [0, 0, 1, 1])
    1.0
    """
    clusters = _measure(graph, labels, n_jobs)
    return float(clusters.leaving.sum()) / 2 * clusters.unit


def ratio_cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """RatioCut: half the sum of W(c, rest) / |c|.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.ratio_cut(sf.Graph.from_edges([0, 1, 2], [1, 2, 3]), [0, 0, 1, 1])
    0.5
    """
    clusters = _measure(graph, labels, n_jobs)
    return _half_sum(clusters.leaving, clusters.sizes) * clusters.unit


def normalized_cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """Ncut: half the sum of W(c, rest) / vol(c). A cluster without edges adds 0.

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> round(sf.metrics.normalized_cut(path, [0, 0, 1, 1]), 3)
    0.333
    """
    clusters = _measure(graph, labels, n_jobs)
    return _half_sum(clusters.leaving, clusters.volumes)


def _measure(graph: GraphLike, labels: Any, n_jobs: int | None) -> _Clusters:
    graph = undirected(graph, n_jobs)
    codes = read_partition(graph, labels)
    weights, unit = in_own_unit(graph.to_scipy())
    sizes, sources = np.bincount(codes), np.repeat(codes, np.diff(weights.indptr))
    leaving = np.bincount(sources, weights.data * (sources != codes[weights.indices]), len(sizes))
    return _Clusters(leaving, sizes, np.bincount(sources, weights.data, len(sizes)), unit)


def _half_sum(leaving: NDArray[Any], divisors: NDArray[Any]) -> float:
    return float((leaving[leaving > 0] / divisors[leaving > 0]).sum()) / 2

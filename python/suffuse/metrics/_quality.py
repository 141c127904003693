"""How well communities fit a graph: modularity, conductance and the cut objectives."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_number
from suffuse._base.runtime import Runtime
from suffuse.graph import GraphLike, as_graph, for_nodes_of, scale_by_max, undirected
from suffuse.metrics._memberships import read_memberships, read_partition


def modularity(
    graph: GraphLike, labels: Any, resolution: float = 1.0, *, n_jobs: int | None = None
) -> float:
    """The share of the weight that lies inside communities, less the share expected by chance.

    A directed graph gets the form of Leicht and Newman. In an undirected one a self-loop adds
    twice its weight to the degree, as in networkx. Without edges the modularity is 0.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
    labels : sequence, mapping, list of sets of nodes, or result
        Exactly one community for each node. Labels may be of any hashable type.
    resolution : float, default 1.0
        The factor on the expected share. Larger values favour smaller communities.
    n_jobs : int, optional
        The number of threads that convert `graph`; by default every core that the process may use.

    Examples
    --------
    >>> import suffuse as sf
    >>> two_edges = sf.Graph.from_edges(["a", "c"], ["b", "d"])
    >>> sf.metrics.modularity(two_edges, [{"a", "b"}, {"c", "d"}])
    0.5
    """
    resolution = check_number("resolution", resolution, 0)
    graph = as_graph(graph, Runtime(n_jobs))
    codes = read_partition(graph, labels)
    if graph.csr.n_entries == 0:
        return 0.0
    weights, _ = scale_by_max(graph.to_scipy())
    loops = np.zeros(graph.n_nodes) if graph.directed else weights.diagonal()
    leaving = np.bincount(codes, weights.sum(axis=1) + loops)
    arriving = np.bincount(codes, weights.sum(axis=0)) if graph.directed else leaving
    is_inside = np.repeat(codes, np.diff(weights.indptr)) == codes[weights.indices]
    inside, total = weights.data[is_inside].sum() + loops.sum(), leaving.sum()
    return float(inside / total - resolution * (leaving * arriving).sum() / total**2)


def conductance(
    graph: GraphLike, communities: Any, *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """For each community, the weight of its cut divided by the volume of the smaller side.

    A side's volume is the sum of its degrees, in which a self-loop counts once. A directed graph
    is taken as (W + W^T) / 2.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
    communities : sequence, mapping, list of sets of nodes, or result
        Sets may overlap, and need not cover the graph.
    n_jobs : int, optional
        The number of threads that convert `graph`; by default every core that the process may use.

    Returns
    -------
    ndarray of shape (n_communities,)
        From 0 (no edge leaves) to 1, in the order of the sets or of the sorted labels.

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> sf.metrics.conductance(path, [{0}, {0, 1}]).round(2).tolist()
    [1.0, 0.33]
    """
    graph = as_graph(graph, Runtime(n_jobs))
    found = read_memberships("communities", for_nodes_of(graph, communities), graph.nodes)
    members = found.matrix(found.positions_in(graph, "communities"), graph.n_nodes)
    weights, _ = scale_by_max(graph.to_undirected(n_jobs=n_jobs).to_scipy())
    edge_weights = members @ weights
    # Entries cancel before they are summed, so a cut that is tiny or empty stays exact.
    cuts = (edge_weights - edge_weights.multiply(members)).sum(axis=1)
    volumes = edge_weights.sum(axis=1)
    smaller = np.maximum(np.minimum(volumes, weights.sum() - volumes), cuts)
    return np.divide(cuts, smaller, out=np.zeros(len(cuts)), where=cuts > 0)


class _CutStatistics(NamedTuple):
    """The cut weight, size and volume of each cluster. Weights are divided by `unit`."""

    leaving: NDArray[Any]
    sizes: NDArray[Any]
    volumes: NDArray[Any]
    unit: float


def cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """The weight of the edges between clusters: half the sum of W(c, rest).

    `labels` is as in `modularity`. A directed graph is taken as (W + W^T) / 2.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.cut(sf.Graph.from_edges([0, 1, 2], [1, 2, 3]), [0, 0, 1, 1])
    1.0
    """
    clusters = _cut_statistics(graph, labels, n_jobs)
    return float(clusters.leaving.sum()) / 2 * clusters.unit


def ratio_cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """RatioCut: half the sum of W(c, rest) / size(c). The arguments are as in `cut`.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.metrics.ratio_cut(sf.Graph.from_edges([0, 1, 2], [1, 2, 3]), [0, 0, 1, 1])
    0.5
    """
    clusters = _cut_statistics(graph, labels, n_jobs)
    return _half_sum(clusters.leaving, clusters.sizes) * clusters.unit


def normalized_cut(graph: GraphLike, labels: Any, *, n_jobs: int | None = None) -> float:
    """Ncut: half the sum of W(c, rest) / vol(c). The arguments are as in `cut`.

    A cluster without edges adds 0.

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> round(sf.metrics.normalized_cut(path, [0, 0, 1, 1]), 3)
    0.333
    """
    clusters = _cut_statistics(graph, labels, n_jobs)
    return _half_sum(clusters.leaving, clusters.volumes)


def _cut_statistics(graph: GraphLike, labels: Any, n_jobs: int | None) -> _CutStatistics:
    graph = undirected(graph, n_jobs)
    codes = read_partition(graph, labels)
    weights, unit = scale_by_max(graph.to_scipy())
    sizes, sources = np.bincount(codes), np.repeat(codes, np.diff(weights.indptr))
    leaving = np.bincount(sources, weights.data * (sources != codes[weights.indices]), len(sizes))
    return _CutStatistics(leaving, sizes, np.bincount(sources, weights.data, len(sizes)), unit)


def _half_sum(leaving: NDArray[Any], divisors: NDArray[Any]) -> float:
    return float((leaving[leaving > 0] / divisors[leaving > 0]).sum()) / 2

"""How well communities fit a graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_number
from suffuse._base.runtime import Runtime
from suffuse.graph import GraphLike, as_graph, for_nodes_of, in_own_unit
from suffuse.metrics._memberships import read_memberships, read_partition


def modularity(
    graph: GraphLike, labels: Any, resolution: float = 1.0, *, n_jobs: int | None = None
) -> float:
    """The share of the weight that lies inside communities, less the share expected by chance.

    A directed graph gets the form of Leicht and Newman. In an undirected one a self-loop adds
    twice its weight to the degree, as in networkx. Without edges the modularity is 0.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
    labels : sequence, mapping, list of sets of nodes, or result
        Exactly one community for each node. Labels may be of any hashable type.
    resolution : float, default 1.0
        The factor on the expected share. Larger values favour smaller communities.
    n_jobs : int, optional
        The threads that convert `graph`; by default every core that the process may use.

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
    weights, _ = in_own_unit(graph.to_scipy())
    loops = np.zeros(graph.n_nodes) if graph.directed else weights.diagonal()
    leaving = np.bincount(codes, weights.sum(axis=1) + loops)
    arriving = np.bincount(codes, weights.sum(axis=0)) if graph.directed else leaving
    is_inside = np.repeat(codes, np.diff(weights.indptr)) == codes[weights.indices]
    inside, total = weights.data[is_inside].sum() + loops.sum(), leaving.sum()
    return float(inside / total - resolution * (leaving * arriving).sum() / total**2)


def conductance(
    graph: GraphLike, communities: Any, *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """For each community, the weight that leaves it over the smaller of the two sides' volumes.

    A side's volume is the sum of its degrees, in which a self-loop counts once. A directed graph
    is taken as (W + W^T) / 2.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
    communities : sequence, mapping, list of sets of nodes, or result
        Sets may overlap, and need not cover the graph.
    n_jobs : int, optional
        The threads that convert `graph`; by default every core that the process may use.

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
    weights, _ = in_own_unit(graph.to_undirected(n_jobs=n_jobs).to_scipy())
    reach = members @ weights
    # Entries cancel before they are summed, so a cut that is tiny or empty stays exact.
    cuts = (reach - reach.multiply(members)).sum(axis=1)
    volumes = reach.sum(axis=1)
    smaller = np.maximum(np.minimum(volumes, weights.sum() - volumes), cuts)
    return np.divide(cuts, smaller, out=np.zeros(len(cuts)), where=cuts > 0)

"""networkx's functions, with its parameters, results and errors. networkx supplies the defaults."""

import warnings
from collections.abc import Hashable, Iterable, Iterator
from random import Random
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from suffuse import community, metrics, rank
from suffuse._base.errors import ConvergenceWarning, InputError
from suffuse.graph import Graph

Communities = list[set[Any]]


class Converted:
    """The wrapper of a networkx graph that networkx caches.

    networkx may reuse it for a different weight attribute, so a `Graph` is made for each on demand.
    """

    def __init__(self, source: Any) -> None:
        self.source = source
        self.nodes = list(source)
        self._graphs: dict[Hashable, Graph] = {}

    def weighted_by(self, weight: Any) -> Graph:
        """The graph with that edge attribute as weights. Parallel edges add up."""
        if weight not in self._graphs:
            try:
                self._graphs[weight] = Graph(self.source, weight=weight)
            except (TypeError, ValueError) as error:
                # networkx accepts negative weights, and this error makes it use its own code.
                raise NotImplementedError(str(error)) from error
        return self._graphs[weight]

    def unweighted(self) -> Graph:
        """The graph in which each neighbour counts once, however many edges lead to it."""
        graph = self.weighted_by(None)
        return Graph(graph.to_scipy() > 0, graph.directed) if self.source.is_multigraph() else graph

    def sets(self, labels: NDArray[Any]) -> list[set[Any]]:
        """The nodes of each label, in the order of their first nodes."""
        members: dict[int, set[Any]] = {}
        for node, label in zip(self.nodes, labels.tolist(), strict=True):
            members.setdefault(label, set()).add(node)
        return list(members.values())


def pagerank(
    G: Converted,
    alpha: float,
    personalization: Any,
    max_iter: int,
    tol: float,
    nstart: Any,
    weight: Any,
    dangling: Any,
) -> dict[Any, float]:
    """Compute the same iterates as networkx, so that both fail to converge on the same input."""
    if not G.nodes:
        return {}
    graph, teleport = G.weighted_by(weight), _vector(G, personalization)
    if teleport is not None and not teleport.any():
        raise ZeroDivisionError("personalization is 0 at every node")
    if max_iter < 1:
        raise nx.PowerIterationFailedConvergence(max_iter)
    dangling_weights = _vector(G, dangling)

    def iterate(start: Any, steps: int, tol: float) -> NDArray[np.float64]:
        return rank.pagerank(
            graph,
            alpha,
            teleport,
            tol,
            "power",
            dangling=dangling_weights,
            start=start,
            max_iter=steps,
        ).scores

    # Suffuse's tolerance is stricter, so only networkx's test on the last step decides on failure.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        before = iterate(_vector(G, nstart), max_iter - 1, tol)
    scores = iterate(before, 1, 0)
    if np.abs(scores - before).sum() >= len(scores) * tol:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return dict(zip(G.nodes, scores.tolist(), strict=True))


def louvain_communities(
    G: Converted,
    weight: Any,
    resolution: float,
    threshold: float,
    max_level: int | None,
    seed: Random,
) -> Communities:
    _check_max_level(max_level)
    return G.sets(_louvain_levels(G, weight, resolution, threshold, seed)[:max_level][-1])


def louvain_partitions(
    G: Converted, weight: Any, resolution: float, threshold: float, seed: Random
) -> Iterator[Communities]:
    return map(G.sets, _louvain_levels(G, weight, resolution, threshold, seed))


def leiden_communities(
    G: Converted,
    weight: Any,
    resolution: float,
    max_level: int | None,
    seed: Random,
    metric: str = "modularity",
    theta: float = 0.0,
) -> Communities:
    """networkx has `metric` and `theta` since version 3.7, and then supplies its own defaults."""
    _check_max_level(max_level)
    return G.sets(_leiden_levels(G, weight, resolution, seed, metric, theta)[:max_level][-1])


def leiden_partitions(
    G: Converted,
    weight: Any,
    resolution: float,
    seed: Random,
    metric: str = "modularity",
    theta: float = 0.0,
) -> Iterator[Communities]:
    return map(G.sets, _leiden_levels(G, weight, resolution, seed, metric, theta))


def asyn_lpa_communities(G: Converted, weight: Any, seed: Random) -> Iterator[set[Any]]:
    graph = G.unweighted() if weight is None else G.weighted_by(weight)
    return iter(G.sets(community.lpa(graph, seed=_integer_seed(seed)).labels))


def fast_label_propagation_communities(
    G: Converted, *, weight: Any, seed: Random
) -> Iterator[set[Any]]:
    graph = G.weighted_by(weight).to_undirected()
    return iter(G.sets(community.lpa(graph, seed=_integer_seed(seed)).labels))


def label_propagation_communities(G: Converted) -> Communities:
    return G.sets(community.lpa(G.unweighted()).labels)


def modularity(G: Converted, communities: Iterable[Any], weight: Any, resolution: float) -> float:
    # Convert first, because networkx needs the iterator unconsumed if it has to fall back.
    graph = G.weighted_by(weight)
    communities = list(communities)
    if not nx.community.is_partition(G.source, communities):
        raise nx.community.quality.NotAPartition(G.source, communities)
    numbers = {node: number for number, nodes in enumerate(communities) for node in nodes}
    return metrics.modularity(graph, np.array([numbers[node] for node in G.nodes]), resolution)


def _louvain_levels(
    G: Converted, weight: Any, resolution: float, threshold: float, seed: Random
) -> tuple[NDArray[Any], ...]:
    """The levels up to the first that gains no more than `threshold`."""
    graph = G.weighted_by(weight)
    levels = community.louvain(graph, resolution, seed=_integer_seed(seed)).levels
    before = metrics.modularity(graph, np.arange(graph.n_nodes), resolution)
    for count, labels in enumerate(levels[:-1], 1):
        after = metrics.modularity(graph, labels, resolution)
        if after - before <= threshold:
            return levels[:count]
        before = after
    return levels


def _leiden_levels(
    G: Converted, weight: Any, resolution: float, seed: Random, metric: Any, theta: float
) -> tuple[NDArray[Any], ...]:
    if metric not in ("cpm", "modularity"):
        raise nx.NetworkXError(f'metric is {metric!r}; it must be "cpm" or "modularity"')
    graph = G.weighted_by(weight)
    # On a directed graph, networkx measures gains in W + W^T, and Suffuse in half of that.
    theta = theta / 2 if graph.directed else theta
    return community.leiden(
        graph, resolution, objective=metric, theta=theta, seed=_integer_seed(seed)
    ).levels


def _check_max_level(max_level: int | None) -> None:
    if max_level is not None and max_level <= 0:
        raise InputError(
            f"max_level argument must be a positive integer or None, not {max_level}",
            code="bad_argument",
            argument="max_level",
        )


def _vector(G: Converted, given: Any) -> NDArray[np.float64] | None:
    """As in networkx, a missing node gets 0, and a key that is not a node is ignored."""
    return None if given is None else np.array([given.get(node, 0) for node in G.nodes], float)


def _integer_seed(seed: Random) -> int:
    return int(seed.randrange(2**31))

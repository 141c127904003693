"""A distribution over the nodes, from a vector, a mapping, a list of nodes or a ranking."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import (
    Graph,
    NodeValues,
    as_names,
    as_numbers,
    for_nodes_of,
    index_of,
    is_indexed_by_name,
    read_node_values,
)
from suffuse.rank._ranking import Ranking


def as_shares(argument: str, given: Any, graph: Graph) -> NDArray[np.float64] | None:
    """One share for each node, with a sum of 1."""
    if given is None:
        return None
    weights = _weights(argument, given, graph)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"{argument} is {weights[bad[0]]} at node {graph.nodes.item(bad[0])!r}; "
            "it must be finite and not negative"
        )
    if graph.n_nodes == 0:
        return None
    if not weights.any():
        raise ValueError(f"{argument} is 0 at every node; at least one needs a positive weight")
    weights = weights / weights.max()  # The sum could overflow otherwise.
    return weights / weights.sum()


def _weights(argument: str, given: Any, graph: Graph) -> NDArray[np.float64]:
    if isinstance(given, Ranking):
        return _carried_over(given, graph)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(
            f"{argument} must be a weight for each node, a mapping from node to weight "
            f"or a list of nodes, not {given!r}"
        )
    weights, given = np.zeros(graph.n_nodes), for_nodes_of(graph, given)
    if isinstance(given, Mapping):
        names, cells = as_names(argument, given.keys()), np.fromiter(given.values(), object)
        targets = NodeValues(cells, graph.positions(names, argument), names, None)
    elif is_indexed_by_name(given, graph.nodes) and np.asarray(given).dtype.kind in "biuf":
        targets = read_node_values(given, graph.nodes, argument)
    else:
        items = as_names(argument, given)
        if isinstance(given, Set) or not _is_vector(items, graph):
            weights[_listed_nodes(argument, items, graph)] = 1
            return weights
        targets = read_node_values(
            given if hasattr(given, "iloc") else items, graph.nodes, argument
        )
    weights[targets.rows] = as_numbers(targets, argument)
    return weights


def _is_vector(items: NDArray[Any], graph: Graph) -> bool:
    """Numbers are weights if there is one for each node, or if they cannot be the nodes' names."""
    kinds = set(map(type, items)) if items.dtype == object else {items.dtype.type}
    if not all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return False
    has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
    return len(items) == graph.n_nodes or (has_floats and graph.nodes.dtype.kind != "f")


def _listed_nodes(argument: str, names: NDArray[Any], graph: Graph) -> NDArray[np.intp]:
    positions = graph.positions(names, argument)
    # A vector of the wrong length would otherwise pass for a list of the nodes 0 and 1.
    if len(repeated := np.flatnonzero(np.bincount(positions) > 1)):
        raise ValueError(
            f"{argument} has {len(names)} entries and repeats {graph.nodes.item(repeated[0])!r}; "
            f"give distinct nodes, or a weight for each of the {graph.n_nodes} nodes"
        )
    return positions


def _carried_over(ranking: Ranking, graph: Graph) -> NDArray[np.float64]:
    """The scores by name, as the graph may have gained or lost nodes. New ones get 0."""
    if np.array_equal(ranking.nodes, graph.nodes):
        return ranking.scores
    index = index_of(ranking.nodes)
    places = np.array([index.get(name, -1) for name in graph.nodes.tolist()], np.intp)
    return np.append(ranking.scores, 0)[places]

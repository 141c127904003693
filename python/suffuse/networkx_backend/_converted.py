"""A networkx graph, with the `Graph` for each weight that has been asked of it."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray

from suffuse.graph import Graph


class Converted:
    """What networkx caches. It may hand one back for another weight, so each is made on demand."""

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
                # networkx takes negative weights; this is the error on which it falls back.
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

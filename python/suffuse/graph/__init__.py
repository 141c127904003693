"""The graph type, and its conversions from matrices, edge lists and other libraries."""

from suffuse.graph._graph import Graph, GraphLike, as_graph, is_graph

__all__ = ["Graph", "GraphLike", "as_graph", "is_graph"]

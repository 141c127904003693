"""The graph type, and its conversions from matrices, edge lists and other libraries."""

from suffuse.graph._graph import Graph, GraphLike, as_graph, is_graph
from suffuse.graph._operators import (
    degrees,
    divergence,
    gradient,
    incidence_matrix,
    laplacian,
    rayleigh_quotient,
)

__all__ = [
    "Graph",
    "GraphLike",
    "as_graph",
    "degrees",
    "divergence",
    "gradient",
    "incidence_matrix",
    "is_graph",
    "laplacian",
    "rayleigh_quotient",
]

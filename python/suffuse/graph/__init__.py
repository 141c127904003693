"""The graph type, and its conversions from matrices, edge lists and other libraries."""

from suffuse.graph._graph import (
    Graph,
    GraphLike,
    as_graph,
    check_directed,
    is_graph,
    with_isolated_nodes,
)
from suffuse.graph._matrices import MAX_SIZE
from suffuse.graph._names import (
    Names,
    as_names,
    counts_up,
    distinct_names,
    index_of,
    is_indexed_by_name,
    is_missing,
    look_up,
    number_ends,
)
from suffuse.graph._node_values import (
    NodeValues,
    as_numbers,
    for_nodes_of,
    read_node_values,
    without_index,
)
from suffuse.graph._operators import (
    degrees,
    divergence,
    gradient,
    in_own_unit,
    incidence_matrix,
    laplacian,
    laplacian_of,
    rayleigh_quotient,
    undirected,
    without_loops,
)
from suffuse.graph._signed import SignedGraph, as_signed_graph

__all__ = [
    "MAX_SIZE",
    "Graph",
    "GraphLike",
    "Names",
    "NodeValues",
    "SignedGraph",
    "as_graph",
    "as_names",
    "as_numbers",
    "as_signed_graph",
    "check_directed",
    "counts_up",
    "degrees",
    "distinct_names",
    "divergence",
    "for_nodes_of",
    "gradient",
    "in_own_unit",
    "incidence_matrix",
    "index_of",
    "is_graph",
    "is_indexed_by_name",
    "is_missing",
    "laplacian",
    "laplacian_of",
    "look_up",
    "number_ends",
    "rayleigh_quotient",
    "read_node_values",
    "undirected",
    "with_isolated_nodes",
    "without_index",
    "without_loops",
]

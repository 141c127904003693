"""The graph type, and its conversions from matrices, edge lists and other libraries."""

from suffuse.graph._graph import Graph, GraphLike, as_graph, check_directed, is_graph
from suffuse.graph._markers import DEFAULT_MARKERS, factorize_labels, plain_values
from suffuse.graph._matrices import MAX_SIZE
from suffuse.graph._names import (
    Names,
    as_names,
    distinct_names,
    index_of,
    is_indexed_by_name,
    is_missing,
    look_up,
    number_ends,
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
from suffuse.graph._targets import Targets, as_numbers, read_targets

__all__ = [
    "DEFAULT_MARKERS",
    "MAX_SIZE",
    "Graph",
    "GraphLike",
    "Names",
    "Targets",
    "as_graph",
    "as_names",
    "as_numbers",
    "check_directed",
    "degrees",
    "distinct_names",
    "divergence",
    "factorize_labels",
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
    "plain_values",
    "rayleigh_quotient",
    "read_targets",
    "undirected",
    "without_loops",
]

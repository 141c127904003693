"""The graph type, and its conversions from matrices, edge lists and other libraries."""

from suffuse.graph._graph import (
    Graph,
    GraphLike,
    as_graph,
    check_directed,
    is_graph,
    with_isolated_nodes,
)
from suffuse.graph._markers import Markers, factorize_labels, plain_values, read_markers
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
from suffuse.graph._tag_texts import find_separator, split_tags
from suffuse.graph._targets import Targets, as_numbers, for_nodes_of, read_targets, without_index
from suffuse.graph._tasks import Task, find_task, may_be_counts

__all__ = [
    "MAX_SIZE",
    "Graph",
    "GraphLike",
    "Markers",
    "Names",
    "SignedGraph",
    "Targets",
    "Task",
    "as_graph",
    "as_names",
    "as_numbers",
    "as_signed_graph",
    "check_directed",
    "counts_up",
    "degrees",
    "distinct_names",
    "divergence",
    "factorize_labels",
    "find_separator",
    "find_task",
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
    "may_be_counts",
    "number_ends",
    "plain_values",
    "rayleigh_quotient",
    "read_markers",
    "read_targets",
    "split_tags",
    "undirected",
    "with_isolated_nodes",
    "without_index",
    "without_loops",
]

"""Matches the rows of `features` to the nodes of a graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, warn
from suffuse._base.wording import count, listing
from suffuse.graph import (
    Graph,
    Names,
    as_names,
    counts_up,
    distinct_names,
    index_of,
    is_missing,
    with_isolated_nodes,
    without_index,
)

_INDEX = "the index of features"


def join_rows(graph: Graph, names: Names, index: Any) -> tuple[Graph, NDArray[np.intp] | None]:
    """The graph with a node for every row, and each node's row or -1; None if in the same order.

    `names` are the rows' names, and `index` is the pandas index that gave them, if one did.
    """
    if counts_up(names) and _goes_by_position(graph, len(names), index):
        return graph, None
    names, known = distinct_names(_INDEX, names), index_of(graph.nodes)
    places = np.fromiter((known.get(name, -1) for name in names.tolist()), np.intp, len(names))
    added = names[places < 0].tolist()
    if len(added) == len(names):
        raise InputError(
            f"{_INDEX} names {added[0]!r}, which is not a node, and no other row names one",
            f"the nodes are {listing(map(repr, graph.nodes.tolist()), 3)}",
            code="unknown_node",
        )
    if any(map(is_missing, added)):
        raise InputError(
            f"{_INDEX} has a missing value", "every row must name a node", code="missing_node_name"
        )
    if added and len(names) == graph.n_nodes and counts_up(graph.nodes):
        raise InputError(
            f"{_INDEX} names {added[0]!r}, which is not a node, yet there is a row for each",
            "to go by position, pass features.reset_index(drop=True), and to go by name, "
            "give the graph all its nodes",
            code="unknown_node",
        )
    places[places < 0] = graph.n_nodes + np.arange(len(added))
    rows = np.full(graph.n_nodes + len(added), -1, np.intp)
    rows[places] = np.arange(len(places))
    if added:
        graph = with_isolated_nodes(graph, as_names("nodes", [*graph.nodes.tolist(), *added]))
        warn(
            f"features has {count(len(added), 'row')} that the graph lacks, such as {added[0]!r}",
            "each is added as a node without edges",
            code="rows_without_nodes",
        )
    if len(without_row := graph.nodes[rows < 0]):
        warn(
            f"features has no row for {count(len(without_row), 'node')}, "
            f"such as {without_row.item(0)!r}",
            "each is kept, without features",
            code="nodes_without_rows",
        )
    return graph, rows


def column_by_node(column: Any, rows: NDArray[np.intp]) -> Any:
    """The cells of a pandas column at `rows`, with a missing value at -1."""
    if (rows < 0).any():  # A missing value would turn a column of integers into floats.
        return without_index(column.astype(object).reset_index(drop=True).reindex(rows))
    return without_index(column.iloc[rows])


def _goes_by_position(graph: Graph, n_rows: int, index: Any) -> bool:
    """Whether rows with pandas' default index match the nodes by position, not by name."""
    if n_rows == graph.n_nodes:
        are_names = index is not None and set(graph.nodes.tolist()) == set(range(n_rows))
        return not are_names or counts_up(graph.nodes)
    if index is None or (index.name is None and type(index).__name__ == "RangeIndex"):
        raise InputError(
            f"features has {n_rows:,} rows, but the graph has {graph.n_nodes:,} nodes",
            "to join them by name, pass a pandas frame with the names as its index (set_index)",
            code="length_mismatch",
        )
    return False

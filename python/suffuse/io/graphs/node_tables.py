"""Joins a table, whose first column names nodes, to a graph."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.errors import InputError
from suffuse._base.keys import find_nodes, texts
from suffuse.graph import Graph, with_isolated_nodes
from suffuse.io.graphs.edge_columns import plain_integers
from suffuse.io.tables import Table


@dataclass(frozen=True)
class NodeTable:
    """A table joined to a graph. Row i describes the node at position `places[i]`."""

    graph: Graph
    table: Table
    places: np.ndarray

    @classmethod
    def join(cls, graph: Graph, table: Table) -> Self:
        """Match the rows to nodes by name. Names that `graph` lacks are appended as new nodes."""
        table = _without_empty_rows(_without_margin(table))
        key, names = table.data.column_names[0], texts(table.data.column(0))
        if graph.nodes.dtype != object:  # pandas writes 7 as 7.0 in a column that has a gap.
            stripped = pc.replace_substring_regex(
                pa.array(names, pa.string()), r"^(-?\d+)\.0+$", r"\1"
            )
            names = stripped.to_pylist()
        places = find_nodes(names, graph.nodes).astype(np.intp)
        is_new = places < 0
        if is_new.all():
            raise InputError(
                f"the first column of {table.name}, {key!r}, names no node of the graph: it has "
                f"{names[:3]}, and the edges have {list(map(str, graph.nodes[:3]))}",
                "put the names first, written as in the edges",
                code="unknown_node",
                column=key,
            )
        if key not in names and find_nodes([key], graph.nodes)[0] >= 0:
            raise InputError(
                f"{table.name} starts with the node {key!r}",
                "give it a header",
                code="missing_header",
            )
        added = [names[row] for row in np.flatnonzero(is_new)]
        matched = graph.nodes[places[~is_new]].tolist()
        for name, times in (*Counter(matched).most_common(1), *Counter(added).most_common(1)):
            if times > 1:
                raise InputError(
                    f"{table.name} has {times} rows for the node {name!r}",
                    "keep one",
                    code="duplicate_names",
                    column=key,
                )
        places[is_new] = graph.n_nodes + np.arange(len(added))
        if added:
            graph = with_isolated_nodes(graph, _all_names(graph.nodes, added))
        return cls(graph, table, places)

    @property
    def rows(self) -> np.ndarray:
        """The row of each node, or -1."""
        rows = np.full(self.graph.n_nodes, -1, np.intp)
        rows[self.places] = np.arange(len(self.places))
        return rows

    def columns(self) -> pa.Table:
        """The table with a row for each node, in the graph's order."""
        rows, data = self.rows, self.table.data.replace_schema_metadata()
        data = data.take(pa.array(rows, mask=rows < 0))
        return data.set_column(0, data.column_names[0], pa.array(self.graph.nodes))


def _without_margin(table: Table) -> Table:
    """Drop empty leading columns, because a sheet may start in column B."""
    data = table.data
    while data.num_columns > 1 and not data.column_names[0] and not any(texts(data.column(0))):
        data = data.remove_column(0)
    return replace(table, data=data)


def _without_empty_rows(table: Table) -> Table:
    is_named = np.array(texts(table.data.column(0)), object) != ""
    if is_named.all():
        return table
    nameless = np.flatnonzero(~is_named)
    for row, *cells in zip(nameless, *map(texts, table.data.take(nameless).columns), strict=True):
        if any(cells):
            raise InputError(
                f"data row {row + 1} of {table.name} names no node in its first column",
                code="missing_node_name",
                row=int(row),
            )
    return replace(table, data=table.data.filter(is_named))


def _all_names(nodes: np.ndarray, added: list[str]) -> np.ndarray:
    """Use integers if all names are plain integers, as in an edge list, and strings otherwise."""
    names = pa.chunked_array([pa.array(nodes).cast(pa.string()), pa.array(added, pa.string())])
    return plain_integers(names).to_numpy()

"""What the commands do with --nodes, and how they write a result that concerns a graph's nodes."""

import argparse

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.files import check_replaceable
from suffuse._base.wording import count, listing
from suffuse.cli.graph_inputs import load_graph
from suffuse.cli.remedies import revised
from suffuse.cli.single_cell import check_output_of_rows
from suffuse.cli.summary import Summary
from suffuse.graph import Graph, SignedGraph
from suffuse.io import (
    NodeTable,
    TextFormat,
    is_graphml,
    read_table,
    with_columns,
    with_full_names,
    with_side_column,
    write_graphml,
    write_table,
)


def check_output(args: argparse.Namespace) -> None:
    """`check_writable`, for a command that writes GraphML if it has a graph."""
    if args.graph is not None and is_graphml(args.output):
        check_replaceable(args.output)
    else:
        check_output_of_rows(args)


def load_network(
    args: argparse.Namespace, summary: Summary, *, assume_directed: bool = False
) -> tuple[Graph, NodeTable | None]:
    """The graph with all its nodes, and the table of --nodes if there is one."""
    graph, nodes = load_signed_network(args, summary, assume_directed=assume_directed)
    return graph.positive, nodes


def load_signed_network(
    args: argparse.Namespace, summary: Summary, *, assume_directed: bool = False
) -> tuple[SignedGraph, NodeTable | None]:
    """As `load_network`, with the negative edges that --objective cpm allows."""
    graph = load_graph(args.graph, args, summary, assume_directed=assume_directed)
    if getattr(args, "nodes", None) is None:
        return graph, None
    text = TextFormat(decimal=args.decimal, encoding=args.encoding, header=True, has_options=False)
    try:
        table = read_table(args.nodes, text, known_name=getattr(args, "target", None))
    except InputError as error:
        if "option" not in error.details:
            raise
        remedy = f"{error.remedy} (here such options reach only the edges, so correct this file)"
        raise revised(error, error.problem, remedy) from None
    rows, columns = table.data.shape
    summary.add("Read", f"{count(rows, 'row')} and {count(columns, 'column')} of {table.name}")
    for note in table.notes:
        summary.add("Skipped", note)
    if args.bipartite:
        table = with_full_names(table, graph.positive.nodes, key_is_first=True)
    nodes = NodeTable.join(graph.positive, table)
    negative = None if graph.negative is None else NodeTable.join(graph.negative, table).graph
    graph = SignedGraph(nodes.graph, negative)
    _describe(nodes, graph, summary)
    return graph, nodes


def write_nodes(
    result: pa.Table,
    positions: np.ndarray,
    graph: Graph | SignedGraph,
    nodes: NodeTable | None,
    args: argparse.Namespace,
) -> None:
    """Write `result`, whose first column names the nodes at `positions`, beside their columns."""
    if is_graphml(path := args.output) and len(np.unique(positions)) < len(positions):
        result, positions = _one_row_each(result, positions)
    if nodes is not None:
        own = nodes.columns().take(positions)
        if (key := result.column_names[0]) not in own.column_names:
            own = own.rename_columns([key, *own.column_names[1:]])
        added = zip(result.column_names[1:], result.columns[1:], strict=True)
        result = with_columns(own, dict(added))
    result = with_side_column(result) if args.bipartite else result
    if path is not None and is_graphml(path):
        write_graphml(graph, result.remove_column(0), positions, path)
    else:
        write_table(result, path)


def _one_row_each(result: pa.Table, positions: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """A node's several rows as one, whose cells are lists."""
    order = np.argsort(positions, kind="stable")
    distinct, starts = np.unique(positions[order], return_index=True)
    offsets, result = pa.array(np.append(starts, len(order)), pa.int32()), result.take(order)
    lists = [pa.ListArray.from_arrays(offsets, c.combine_chunks()) for c in result.columns[1:]]
    return pa.table([result.column(0).take(starts), *lists], result.column_names), distinct


def _describe(nodes: NodeTable, signed: SignedGraph, summary: Summary) -> None:
    graph, key = nodes.graph, nodes.table.data.column_names[0]
    has_edges = np.zeros(graph.n_nodes, bool)
    for _, part in signed.parts:
        has_edges |= np.diff(part.csr.indptr) > 0
        has_edges[part.csr.indices] = True
    lacking = {"edges": graph.nodes[~has_edges], "a row": graph.nodes[nodes.rows < 0]}
    summary.add(
        "Joined",
        f"by the column {key!r}: {count(graph.n_nodes, 'node')} in all",
        n_nodes=graph.n_nodes,
        n_nodes_without_edges=len(lacking["edges"]),
        n_nodes_without_row=len(lacking["a row"]),
    )
    for what, names in lacking.items():
        if len(names):
            some = listing(map(repr, names.tolist()), 3)
            summary.add("Kept", f"{count(len(names), 'node')} without {what}: {some}")

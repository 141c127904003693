"""Reads a command's graph, and reports it in the summary."""

import argparse

import numpy as np
import pyarrow as pa

from suffuse._base.runtime import Runtime
from suffuse._base.wording import count
from suffuse.cli.options import text_format
from suffuse.cli.summary import Summary
from suffuse.graph import SignedGraph
from suffuse.io import EdgeColumns, read_graph_file, source_name


def load_graph(
    path: str, args: argparse.Namespace, summary: Summary, *, assume_directed: bool = False
) -> SignedGraph:
    """Read a graph. `assume_directed` applies if neither the file nor an option decides."""
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    weight = None if args.unweighted else args.weight or "auto"
    signed = getattr(args, "objective", None) == "cpm"
    columns = EdgeColumns(args.source_column, args.target_column, weight, signed, args.bipartite)
    file = read_graph_file(
        path,
        args.directed,
        args.format,
        columns,
        args.comments,
        text_format(args),
        args.jobs,
        assume_directed,
    )
    graph, name = file.graph.positive, source_name(path)
    kind = "directed" if graph.directed else "undirected"
    n_negative = 0 if file.graph.negative is None else file.graph.negative.n_edges
    n_edges = graph.n_edges + n_negative
    edges = count(n_edges, f"{kind} edge") + (f" ({n_negative:,} negative)" if n_negative else "")
    summary.add("Read", f"{count(graph.n_nodes, 'node')} and {edges} of {name}")
    summary.record(n_nodes=graph.n_nodes, n_edges=n_edges, directed=graph.directed)
    for topic, note in file.notes:
        summary.add(topic, note)
    if file.is_direction_assumed:
        describe_assumed_direction(graph.directed, summary)
    return file.graph


def describe_assumed_direction(directed: bool, summary: Summary) -> None:
    """Say which direction was assumed, and how to choose the other."""
    kind, other = ("directed", "undirected") if directed else ("undirected", "directed")
    summary.add("Assumed", f"that the edges are {kind}; give --{other} if they are not")


def node_column(nodes: np.ndarray) -> pa.Array:
    """The names of nodes, as a column of a result."""
    return pa.array(nodes, pa.string() if nodes.dtype == object else None)

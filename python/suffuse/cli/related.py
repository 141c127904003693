"""`suffuse rank --related`: for each node, the nodes of highest personalised PageRank."""

import argparse
from typing import Any

import numpy as np
import pyarrow as pa

import suffuse
from suffuse._base.wording import count
from suffuse.cli import options
from suffuse.cli.graph_inputs import node_column
from suffuse.cli.summary import Summary
from suffuse.graph import Graph
from suffuse.io import write_table


def write_related(
    graph: Graph, sources: list[Any] | None, args: argparse.Namespace, summary: Summary
) -> None:
    """Write the nodes related to each of `sources`, or to every node."""
    k = min(args.related, max(graph.n_nodes - 1, 1))
    result = suffuse.personalized_pagerank(
        graph, sources, k, damping=args.damping, **options.running(args)
    )
    found = result.indices >= 0
    lengths = found.sum(axis=1)
    each = f"up to {count(k, 'node')} for each of {count(len(lengths), 'node')}"
    summary.add("Related", f"{each}, with damping {args.damping:g}")
    if n_alone := int(np.count_nonzero(lengths == 0)):
        summary.add("Alone", f"{count(n_alone, 'node')} with no way to another: `related` is empty")
    summary.record(n_sources=len(lengths), n_alone=n_alone)
    written = found | (np.arange(k) == 0)
    names, empty = node_column(graph.nodes), ~found[written]
    pairs = {
        "node": names.take(result.sources.repeat(written.sum(axis=1))),
        "related": names.take(pa.array(result.indices[written], mask=empty)),
        "score": pa.array(result.scores[written], mask=empty),
    }
    write_table(pa.table(pairs), args.output)
    summary.finish("node, related and score", args.output)

"""`suffuse rank`: the nodes of a graph by PageRank."""

import argparse
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.cli import options, pictures
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.graph import Graph

_EXAMPLES = """examples:
  suffuse rank links.txt.gz --top 10
  suffuse rank friends.csv --undirected --personalize ann -o near-ann.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "rank",
        summary="rank the nodes of a graph by PageRank",
        description="Rank the nodes of a graph by PageRank. Writes `node` and `score`, best first."
        "\nA plain edge list is read as directed, unless it is --bipartite.",
        examples=_EXAMPLES,
    )
    parser.add_argument("graph", metavar="EDGES", help=options.GRAPH_HELP)
    parser.add_argument(
        "--damping",
        type=options.number(lambda value: 0 <= value < 1, "from 0 to below 1"),
        default=0.85,
        metavar="P",
        help="the probability of following an edge instead of restarting (default: 0.85)",
    )
    parser.add_argument("--top", type=options.integer(1), metavar="N", help="only the N best nodes")
    parser.add_argument(
        "--personalize",
        action="append",
        metavar="NODE",
        help="restart only at this node; may be repeated",
    )
    parser.add_argument(
        "--related",
        type=options.integer(1),
        metavar="K",
        help="write `node`, `related` and `score`: the K nodes that rank highest from each node, "
        "or from each of --personalize",
    )
    pictures.add_plot(parser, "the best nodes")
    options.add_nodes(parser)
    options.add_output(parser, graphml=True)
    options.add_jobs(parser)
    options.add_scheduler(parser)
    options.add_graph_format(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    if args.related is not None:
        for name in ("top", "plot", "nodes"):
            if getattr(args, name) is not None:
                args.usage_error(f"{options.flag(name)} is for a single ranking, not --related")
    if args.scheduler is not None:
        options.refuse_with_scheduler(args, "related")
        from suffuse.cli.scheduler.graphs import rank

        rank(args, summary)
        return

    import numpy as np
    import pyarrow as pa

    from suffuse.cli.graph_inputs import node_column
    from suffuse.cli.node_tables import check_output, load_network, write_nodes
    from suffuse.io import find_nodes, is_graphml

    if args.related is not None and is_graphml(args.output):
        args.usage_error("--related writes pairs of nodes; give -o a table, such as related.csv")
    check_output(args)
    pictures.check(args)
    graph, nodes = load_network(args, summary, assume_directed=True)
    restarts = None
    if args.personalize:
        positions = find_nodes(args.personalize, graph.nodes)
        if positions.min() < 0:
            name = args.personalize[positions.argmin()]
            remedy = f"put the side before the id, as in {graph.nodes[0]!r}"
            raise InputError(
                f"--personalize names {name!r}, which is not a node",
                remedy if args.bipartite else None,
                code="unknown_node",
            )
        restarts = dict.fromkeys(graph.nodes[positions].tolist(), 1.0)
    if args.related is not None:
        _write_related(graph, None if restarts is None else list(restarts), args, summary)
        return
    result = suffuse.pagerank(
        graph, damping=args.damping, personalization=restarts, **options.running(args)
    )
    summary.add("Ranked", f"with damping {args.damping:g} in {count(result.n_iter, 'iteration')}")
    summary.record(n_iter=result.n_iter, converged=result.converged)
    order = np.argsort(-result.scores, kind="stable")[: args.top]
    ranking = {"node": node_column(graph.nodes[order]), "score": result.scores[order]}
    write_nodes(pa.table(ranking), order, graph, nodes, args)
    if args.plot:
        pictures.save(pictures.ranks(result, args), args.plot, summary)
    summary.finish("node and score", args.output)


def _write_related(
    graph: "Graph", sources: list[Any] | None, args: argparse.Namespace, summary: Summary
) -> None:
    """Write the nodes related to each of `sources`, or to every node."""
    import numpy as np
    import pyarrow as pa

    from suffuse.cli.graph_inputs import node_column
    from suffuse.io import with_side_column, write_table

    k = min(args.related, max(graph.n_nodes - 1, 1))
    result = suffuse.personalized_pagerank(
        graph, sources, k, damping=args.damping, **options.running(args)
    )
    found = result.indices >= 0
    lengths = found.sum(axis=1)
    each = f"up to {count(k, 'node')} for each of {count(len(lengths), 'node')}"
    summary.add("Related", f"{each}, with damping {args.damping:g}")
    if n_alone := int(np.count_nonzero(lengths == 0)):
        summary.add(
            "Alone", f"{count(n_alone, 'node')} with no path to another: `related` is empty"
        )
    summary.record(n_sources=len(lengths), n_alone=n_alone)
    written = found | (np.arange(k) == 0)
    names, empty = node_column(graph.nodes), ~found[written]
    pairs = {
        "node": names.take(result.sources.repeat(written.sum(axis=1))),
        "related": names.take(pa.array(result.indices[written], mask=empty)),
        "score": pa.array(result.scores[written], mask=empty),
    }
    table = pa.table(pairs)
    if args.bipartite:
        table = with_side_column(with_side_column(table, 1, "related_side"))
    write_table(table, args.output)
    summary.finish("node, related and score", args.output)

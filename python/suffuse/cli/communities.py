"""`suffuse communities`: groups of nodes that are densely linked."""

import argparse
from typing import Any

import suffuse
from suffuse._base.wording import count
from suffuse.cli import options, pictures
from suffuse.cli.summary import Summary

_EXAMPLES = """examples:
  suffuse communities friends.csv -o groups.csv
  suffuse communities friends.csv --method slpa --threshold 0.2"""

_METHODS = ("leiden", "louvain", "lpa", "slpa")
_OPTIMISERS = ("leiden", "louvain")
_COUNT = options.integer(1)
# Each keyword of the library: the methods that take it, its type and its help.
_SETTINGS = {
    "resolution": (
        _OPTIMISERS,
        options.non_negative,
        "larger gives smaller communities (default: 1; for cpm the density)",
    ),
    "n_communities": (_OPTIMISERS, _COUNT, "search for the resolution that gives this many"),
    "max_size": (_OPTIMISERS, _COUNT, "the maximum size of a community"),
    "ensemble": (("leiden",), _COUNT, "combine this many runs, and write `stability` too"),
    "threshold": (
        ("slpa",),
        options.fraction,
        "the minimum strength of a membership (default: 0.1)",
    ),
    "iterations": (("slpa",), _COUNT, "rounds of label propagation (default: 100)"),
}


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "communities",
        summary="find the communities of a graph",
        description="Find the communities of a graph. Writes `node` and `community`.\n"
        "With slpa they overlap, and a node has a line for each of its communities.",
        examples=_EXAMPLES,
    )
    parser.add_argument("graph", metavar="EDGES", help=options.GRAPH_HELP)
    parser.add_argument("--method", choices=_METHODS, default="leiden", help="(default: leiden)")
    parser.add_argument(
        "--objective",
        choices=("modularity", "cpm"),
        help="leiden, louvain: cpm finds small communities in large graphs, and takes negative "
        "weights (default: modularity)",
    )
    parser.add_argument(
        "--initial",
        metavar="FILE",
        help="leiden, louvain: nodes and the communities they start in, such as an earlier output",
    )
    for name, (methods, kind, help_text) in _SETTINGS.items():
        metavar = "N" if kind is _COUNT else "X"
        help_text = f"{', '.join(methods)}: {help_text}"
        parser.add_argument(options.flag(name), type=kind, metavar=metavar, help=help_text)
    pictures.add_plot(parser, "the communities")
    options.add_nodes(parser)
    options.add_output(parser, graphml=True)
    options.add_running(parser)
    options.add_scheduler(parser)
    options.add_graph_format(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    settings = _settings(args)
    if args.scheduler is not None:
        if args.method != "lpa":
            args.usage_error(f"{args.method} has no distributed form; give --method lpa")
        options.refuse_with_scheduler(args)
        from suffuse.cli.scheduler.graphs import lpa

        lpa(args, summary)
        return

    import numpy as np
    import pyarrow as pa

    from suffuse.cli.graph_inputs import node_column
    from suffuse.cli.initial import load_initial
    from suffuse.cli.node_tables import check_output, load_signed_network, write_nodes

    check_output(args)
    pictures.check(args)
    signed, nodes = load_signed_network(args, summary)
    graph = signed.positive
    if args.initial is not None:
        settings["initial"] = load_initial(graph.nodes, args, summary)
    edges = graph if signed.negative is None else signed
    result = getattr(suffuse, args.method)(edges, **settings, **options.running(args))
    if args.method == "slpa":
        positions, communities = result.memberships.sorted_indices().nonzero()
        communities = communities.astype(np.int64)
        quality = f"{count(int((np.bincount(positions) > 1).sum()), 'node')} in several"
    else:
        positions, communities = np.arange(graph.n_nodes), result.labels
        summary.record(modularity=result.modularity)
        quality = f"modularity {result.modularity:.4f}"
    if args.objective == "cpm":
        summary.record(quality=result.quality, resolution=result.resolution)
        quality = f"quality {result.quality:.6g} at resolution {result.resolution:.4g}"
    if communities.dtype == object:  # The names of --initial, and numbers for new communities.
        communities = communities.astype(str)
    sizes = np.unique(communities, return_counts=True)[1]
    summary.record(method=args.method, n_communities=len(sizes))
    found = count(len(sizes), "community", "communities")
    largest = count(int(sizes.max(initial=0)), "node")
    summary.add("Found", f"{found} by {args.method}, the largest of {largest}; {quality}")

    columns = {"node": node_column(graph.nodes[positions]), "community": communities}
    if settings.get("ensemble", 1) > 1:
        columns["stability"] = result.stability.round(4)
    write_nodes(pa.table(columns), positions, signed, nodes, args)
    if args.plot:
        pictures.save(suffuse.plot.communities(result, graph, seed=args.seed), args.plot, summary)
    summary.finish(" and ".join(columns), args.output)


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    methods_by_option = {name: methods for name, (methods, _, _) in _SETTINGS.items()}
    methods_by_option |= {"objective": _OPTIMISERS, "initial": _OPTIMISERS}
    given = {
        name: value for name in methods_by_option if (value := getattr(args, name)) is not None
    }
    for name in given:
        if args.method not in (methods := methods_by_option[name]):
            args.usage_error(f"{options.flag(name)} is for --method {' or '.join(methods)}")
    if {"resolution", "n_communities"} <= given.keys():
        args.usage_error("--n-communities chooses the resolution; give only one of the two")
    return given

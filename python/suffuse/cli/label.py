"""`suffuse label`: fill in the missing labels of a table, an array or a graph."""

import argparse
from typing import TYPE_CHECKING

import suffuse
from suffuse.cli import options
from suffuse.cli.summary import Summary
from suffuse.io.wording import count

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from suffuse.io.features import Features
    from suffuse.io.labels import Labels

_EXAMPLES = """examples:
  suffuse label plants.csv --target species -o labelled.csv
  suffuse label images.npy --labels known.csv -o labelled.parquet
  suffuse label --graph friends.csv --labels known.csv"""
_GRAPH_ONLY = (
    "directed",
    "format",
    "header",
    "source_column",
    "target_column",
    "weight",
    "unweighted",
)


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        "label",
        help="label every row from the few that have a label",
        description="Label every row from the few that have a label.\n"
        "Writes the input's columns, then `predicted` and `confidence`.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help="a CSV or Parquet table (- for standard input), or a .npy file",
    )
    data.add_argument("--graph", metavar="EDGES", help=options.GRAPH_HELP)
    known = parser.add_mutually_exclusive_group(required=True)
    known.add_argument("-t", "--target", metavar="COLUMN", help="the partly empty column of labels")
    known.add_argument(
        "--labels", metavar="FILE", help="two columns: row number (from 0) or node, and label"
    )
    parser.add_argument(
        "--unlabeled",
        action="append",
        metavar="TEXT",
        help="what marks a row without a label, besides an empty cell (default: -1, NA and such)",
    )
    parser.add_argument("-k", type=options.integer(1), help="neighbours of each row in the graph")
    options.add_output(parser)
    options.add_running(parser)
    options.add_features(parser)
    options.add_graph_format(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    _check_usage(args)
    summary = Summary(args.quiet)

    from suffuse.cli.inputs import describe_labels
    from suffuse.io.output import check_writable, with_columns, write_table

    check_writable(args.output)
    if args.graph is not None:
        data = _label_graph(args, summary)
    else:
        data, features, labels = (_read_array if _is_array(args) else _read_table)(args, summary)
        describe_labels(labels, summary)
        data = with_columns(data, _predict(features, labels, args, summary))
    write_table(data, args.output)
    summary.finish(" and ".join(data.column_names[-2:]), args.output)


def _is_array(args: argparse.Namespace) -> bool:
    return args.data.lower().endswith(".npy")


def _check_usage(args: argparse.Namespace) -> None:
    if args.graph is not None:
        if args.labels is None:
            args.usage_error("a graph has no column of labels; give --labels FILE")
        if args.k or args.columns or args.exclude or args.scale != "auto":
            args.usage_error("-k, --columns, --exclude and --scale are for features, not --graph")
    elif any(getattr(args, name) is not None for name in _GRAPH_ONLY):
        args.usage_error("the options for graph files need --graph")
    elif _is_array(args) and (args.labels is None or args.columns or args.exclude):
        args.usage_error("a .npy file has no named columns; give --labels FILE and choose none")


def _label_graph(args: argparse.Namespace, summary: Summary) -> "pa.Table":
    import numpy as np
    import pyarrow as pa

    from suffuse._checks import warn
    from suffuse.cli.graph_inputs import load_graph, node_column
    from suffuse.cli.inputs import describe_labels
    from suffuse.io.labels import node_labels
    from suffuse.io.tables import TextFormat, read_table

    table = read_table(args.labels, TextFormat(encoding=args.encoding), header=False)
    graph = load_graph(args.graph, args, summary)
    labels = node_labels(table, graph.nodes, args.unlabeled)
    for note in table.notes:
        summary.add("Skipped", f"{note.removesuffix(' (--skip-rows)')} in {table.name}")
    describe_labels(labels, summary, "node")

    result = suffuse.label(graph, labels.codes, unlabeled=-1, **options.running(args))
    codes = np.where(result.reached, result.labels, -1)
    columns = _report(codes, result.confidence, labels, result.method, "node", summary)
    if (unreached := codes < 0).any():
        warn(
            f"no label reached {count(int(unreached.sum()), 'node')} (the first is "
            f"{graph.nodes.item(unreached.argmax())!r}), left empty; label a node of each component"
        )
    return pa.table({"node": node_column(graph.nodes), **columns})


def _read_array(
    args: argparse.Namespace, summary: Summary
) -> tuple["pa.Table", "Features", "Labels"]:
    import numpy as np
    import pyarrow as pa

    from suffuse.cli.inputs import load_array_features

    features = load_array_features(args.data, args, summary)
    n_rows = len(features.matrix)
    return pa.table({"row": np.arange(n_rows)}), features, _read_labels(n_rows, args, summary)


def _read_table(
    args: argparse.Namespace, summary: Summary
) -> tuple["pa.Table", "Features", "Labels"]:
    from suffuse.cli.inputs import load_table, load_table_features
    from suffuse.io.labels import column_labels

    table = load_table(args.data, args, summary, known_name=args.target)
    if args.target is None:
        target, labels = None, _read_labels(table.data.num_rows, args, summary)
    else:
        target = table.position(args.target)
        place = f"column {table.data.column_names[target]!r}"
        labels = column_labels(table.data.column(target), place, args.unlabeled)
    return table.data, load_table_features(table, target, args, summary), labels


def _read_labels(n_rows: int, args: argparse.Namespace, summary: Summary) -> "Labels":
    from suffuse.cli.inputs import load_table
    from suffuse.io.labels import row_labels

    return row_labels(load_table(args.labels, args, summary, header=False), n_rows, args.unlabeled)


def _predict(
    features: "Features", labels: "Labels", args: argparse.Namespace, summary: Summary
) -> dict[str, "pa.Array"]:
    import numpy as np

    from suffuse._checks import warn

    # A row of empty cells is like no other row: it neither passes a label on nor gets one.
    rows = ~features.blank if features.blank.any() else slice(None)
    result = suffuse.label(
        features.matrix[rows], labels.codes[rows], k=args.k, unlabeled=-1, **options.running(args)
    )
    codes, confidence = labels.codes.copy(), np.ones(len(labels.codes))
    codes[rows] = np.where(result.reached, result.labels, -1)
    confidence[rows] = result.confidence

    columns = _report(codes, confidence, labels, result.method, "row", summary)
    if (unreached := codes < 0).any():
        warn(
            f"no label reached {count(int(unreached.sum()), 'row')} (the first is data row "
            f"{unreached.argmax() + 1}), left empty; label one of them, fill empty rows or raise -k"
        )
    return columns


def _report(
    codes: "np.ndarray",
    confidence: "np.ndarray",
    labels: "Labels",
    method: str,
    unit: str,
    summary: Summary,
) -> dict[str, "pa.Array"]:
    """Tell the summary what was labelled, and give the columns of the result."""
    import pyarrow as pa

    new = (codes >= 0) & (labels.codes < 0)
    sureness = f", mean confidence {confidence[new].mean():.2f}" if new.any() else ""
    summary.add("Labelled", f"{count(int(new.sum()), f'more {unit}')} by {method}{sureness}")
    return {
        "predicted": labels.decode(codes),
        "confidence": pa.array(confidence.round(4), mask=codes < 0),
    }

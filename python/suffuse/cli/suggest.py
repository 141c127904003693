"""`suffuse suggest`: the rows that are most useful to label next."""

import argparse
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.cli.labelled_inputs import Labelled

_EXAMPLES = """examples:
  suffuse suggest plants.csv --target species -n 20
  suffuse suggest plants.csv --target species --find setosa
  suffuse suggest images.npy -n 100 -o to-label.csv
  suffuse suggest plants.csv --target species --purpose check -n 100 -o checks.csv
  suffuse suggest --graph friends.csv --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "suggest",
        summary="choose the rows that are most useful to label next",
        description="Choose the rows that are most useful to label next. Writes them, best first."
        "\nWith no labels yet, leave out --target and --labels."
        "\nFill in the output, and give it to any command as one more --labels.",
        examples=_EXAMPLES,
    )
    labelled_options.add_input(parser, needs_labels=False)
    labelled_options.add_node_features(parser)
    parser.add_argument(
        "--purpose",
        choices=("learn", "check"),
        default="learn",
        help="check draws rows at random, for an honest expected accuracy and for --precision",
    )
    parser.add_argument(
        "--find",
        metavar="CLASS",
        help="choose the rows likeliest to be of this class, and say whether the search can stop",
    )
    parser.add_argument(
        "-n", type=options.integer(1), default=10, help="how many to choose (default: 10)"
    )
    labelled_options.add_reading_and_writing(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    labelled_options.check_usage(args)
    if args.find is not None and args.purpose == "check":
        args.usage_error("--find chooses likely rows, but --purpose check draws them at random")

    import pyarrow as pa

    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.io import check_writable, with_columns, write_table

    if args.task is not None:
        labelled_options.check_task_options(args.task, args)
    check_writable(args.output)
    given = load_labelled(args, summary)
    y, task = given.labels, given.labels.task
    choice = {"purpose": args.purpose, "task": task}
    if args.find is not None:
        choice["find"] = _describe_search(args.find, given, summary)
    rows = suffuse.suggest(given.data, y, args.n, **choice, **given.keywords)
    summary.record(n_suggested=len(rows), purpose=args.purpose)
    purposes = {"purpose": pa.repeat(args.purpose, len(rows))}
    write_table(with_columns(given.excerpt(rows), purposes), args.output)
    order = "best first" if args.purpose == "learn" else "drawn at random (skip none)"
    summary.finish(f"{count(len(rows), given.unit)} to label, {order},", args.output)


def _describe_search(name: str, given: "Labelled", summary: Summary) -> Any:
    """Report the stopping rule, and return the class in the type that the labels have."""
    import numpy as np

    from suffuse.labelling import class_to_find

    labels, unit = given.labels, given.unit
    names = labels.class_names
    position = names.index(name) if name in names else class_to_find(labels, name)
    found = labels.values[:, position] >= 0.5
    # A file may have been sorted, so its finds count as read last. That can only delay the stop.
    progress = suffuse.search_progress(
        found[np.lexsort((found, labels.source_ids))], len(given.table)
    )
    text = f"{progress.n_found:,} of {names[position]!r} in {count(progress.n_read, unit)} read"
    summary.add("Found", text, **progress._asdict())
    if progress.can_stop:
        summary.add("Stop", "yes: with 90% confidence, at least 95% of the class has been found")
    else:
        more = count(progress.n_more, f"more {unit}")
        summary.add("Stop", f"not yet: {more} without a find would show that 95% has been found")
    return labels.classes.tolist()[position]

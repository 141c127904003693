"""`suffuse suggest`: the rows that are most useful to label next."""

import argparse

import suffuse
from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

_EXAMPLES = """examples:
  suffuse suggest plants.csv --target species -n 20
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
        "-n", type=options.integer(1), default=10, help="how many to choose (default: 10)"
    )
    labelled_options.add_reading_and_writing(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    labelled_options.check_usage(args)

    import pyarrow as pa

    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.cli.predictions import check_task_options
    from suffuse.io import check_writable, with_columns, write_table

    if args.task is not None:
        check_task_options(args.task, args)
    check_writable(args.output)
    given = load_labelled(args, summary)
    y, task = given.labels, given.labels.task
    rows = suffuse.suggest(given.data, y, args.n, purpose=args.purpose, task=task, **given.keywords)
    summary.record(n_suggested=len(rows), purpose=args.purpose)
    purposes = {"purpose": pa.repeat(args.purpose, len(rows))}
    write_table(with_columns(given.excerpt(rows), purposes), args.output)
    order = "best first" if args.purpose == "learn" else "drawn at random (skip none)"
    summary.finish(f"{count(len(rows), given.unit)} to label, {order},", args.output)

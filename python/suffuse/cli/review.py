"""`suffuse review`: label in a local page, with a model that learns meanwhile."""

import argparse
import os

from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary, show

_EXAMPLES = """examples:
  suffuse review messages.csv --target intent -o labels.csv
  suffuse review messages.csv --target intent --classes topics.csv -o labels.csv
  suffuse review scans -o labels.csv --port 8000"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "review",
        summary="label in a local page, from no labels or a few",
        description="Label in a local page, from no labels or a few. Prints the page's address.\n"
        "Each label is saved at once. Stop with Ctrl-C; the same command goes on from there.",
        examples=_EXAMPLES,
    )
    parser.add_argument(
        "data", metavar="DATA", help="a CSV, Parquet or .xlsx table, or a folder of images"
    )
    labelled_options.add_labels(parser)
    labelled_options.add_class_folders(parser)
    labelled_options.add_weak_labels(parser)
    labelled_options.add_groups(parser)
    parser.add_argument(
        "-o", "--output", metavar="LABELS", required=True, help="the CSV file that keeps the labels"
    )
    parser.add_argument(
        "--port", type=options.integer(0), default=0, metavar="N", help="(default: any free one)"
    )
    parser.add_argument("-k", type=options.integer(1), help="neighbours of each row in the graph")
    labelled_options.add_search(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="no summary and no progress")
    options.add_running(parser)
    options.add_features(parser)
    options.add_text_format(parser)
    parser.set_defaults(graph=None, needs_labels=False)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    _check_usage(args)

    from suffuse import review
    from suffuse._base.files import check_replaceable
    from suffuse.cli.known_labels import label_options
    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.io import Table, row_keys
    from suffuse.targets import RowKeys

    check_replaceable(args.output, holds_labels=True)
    with review.listen(args.port) as listener:
        given, target = load_labelled(args, summary), (args.target or "label").strip()
        if given.is_table:
            keys = row_keys(Table(args.data, given.table), len(given.table), target)
        else:
            keys = RowKeys.of_images(args.data, given.table.column(0).to_pylist())
        items = review.Items(args.data, given.table, given.data, not given.is_table)
        with review.LabelFile(args.output, target, keys) as file:
            learner = review.Learner(given.data, given.keywords)
            session = review.Session(
                items, given.labels, label_options(args), file, learner, given.groups
            )
            saved = count(sum(bool(entry.label) for entry in file.entries.values()), "label")
            summary.add("Review", f"{saved} in {args.output}; open this address, stop with Ctrl-C")
            review.serve(session, listener, show)


def _check_usage(args: argparse.Namespace) -> None:
    from suffuse.io import images_in

    labelled_options.check_class_folders(args)
    if labelled_options.is_array(args):
        args.usage_error("an array has nothing to show; give a table or a folder of images")
    if args.target is None and not images_in(args.data):
        args.usage_error("a table needs -t/--target, the column of labels; it need not exist yet")
    if args.target is not None and not args.target.strip():
        args.usage_error("-t/--target needs a name")
    is_special = os.path.exists(args.output) and not os.path.isfile(args.output)
    if is_special or not args.output.lower().endswith(".csv"):
        args.usage_error("-o/--output must name a .csv file, which is read again at the next start")
    if args.port > 65535:
        args.usage_error("--port is at most 65535")

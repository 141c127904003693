"""`suffuse audit`: the given labels, most suspect first."""

import argparse

import suffuse
from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

_EXAMPLES = """examples:
  suffuse audit plants.csv --target species --top 20
  suffuse audit images.npy --labels known.csv -o suspects.csv
  suffuse audit --graph friends.csv --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "audit",
        summary="find the labels that are most likely wrong",
        description="Find the labels that are most likely wrong.\n"
        "Writes the labelled rows, most suspect first, with `given`, `suggested` and `score`.",
        examples=_EXAMPLES,
    )
    labelled_options.add_input(parser)
    labelled_options.add_node_features(parser)
    parser.add_argument(
        "--top", type=options.integer(1), metavar="N", help="only the N most suspect labels"
    )
    labelled_options.add_reading_and_writing(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    labelled_options.check_usage(args)

    import numpy as np
    import pyarrow as pa

    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.io import check_writable, with_columns, write_table

    check_writable(args.output)
    given = load_labelled(args, summary)
    found = suffuse.find_label_errors(given.data, given.y, unlabeled=-1, **given.keywords)
    codes, suggested = given.y[found.rows], np.asarray(found.suggested)
    disputed = int(((suggested >= 0) & (suggested != codes)).sum())
    summary.add("Checked", f"{count(len(codes), 'label')}; another is suggested for {disputed:,}")
    summary.record(n_checked=len(codes), n_disputed=disputed)

    top = slice(args.top)
    verdicts = {
        "given": given.labels.decode(codes[top]),
        "suggested": given.labels.decode(suggested[top]),
        "score": pa.array(found.score[top].round(4)),
    }
    table = with_columns(given.excerpt(found.rows[top]), verdicts)
    write_table(table, args.output)
    summary.finish(f"{count(table.num_rows, given.unit)}, most suspect first,", args.output)

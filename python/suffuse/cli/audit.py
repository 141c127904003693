"""`suffuse audit`: the given labels, most suspect first."""

import argparse

import suffuse
from suffuse._base.wording import count
from suffuse.cli import labelled_options, options
from suffuse.cli.summary import Summary

_EXAMPLES = """examples:
  suffuse audit plants.csv --target species --top 20
  suffuse audit messages.csv --votes crowd.csv --top 20
  suffuse audit images.npy --labels known.csv -o suspects.csv
  suffuse audit --graph friends.csv --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "audit",
        summary="find the labels that are most likely wrong",
        description="Find the labels that are most likely wrong.\n"
        "Writes the labelled rows, most suspect first, with `given`, `suggested` and `score`."
        "\nWith --votes it ranks the votes instead, and adds their `source`.",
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

    import pyarrow as pa

    from suffuse.cli.answer_columns import label_column
    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.io import check_writable, with_columns, write_table

    check_writable(args.output)
    given = load_labelled(args, summary)
    labels = given.labels
    labelled_options.check_task_options(labels.task, args)
    found = suffuse.find_label_errors(given.data, labels, task=labels.task, **given.keywords)
    n_disputed = int((found.score > 0.5).sum())
    noun = "label" if found.sources is None else "vote"
    text = f"{count(len(found.rows), noun)}; another is suggested for {n_disputed:,}"
    summary.add("Checked", text, n_checked=len(found.rows), n_disputed=n_disputed)

    top = slice(args.top)
    columns = {
        "given": label_column(found.given[top], labels),
        "suggested": label_column(found.suggested[top], labels),
        "score": pa.array(found.score[top].round(4)),
    }
    table, unit = with_columns(given.excerpt(found.rows[top]), columns), given.unit
    if found.sources is not None:
        sources = pa.array(found.sources[top], pa.string())
        table, unit = with_columns(table, {"source": sources}), noun
    write_table(table, args.output)
    summary.finish(f"{count(table.num_rows, unit)}, most suspect first,", args.output)

"""`suffuse label`: fill in the missing labels of a table, images, an array or a graph."""

import argparse
from typing import TYPE_CHECKING

from suffuse.cli import labelled_options, options, pictures
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.cli.labelled_inputs import Labelled
    from suffuse.cli.predictions import Tally

_EXAMPLES = """examples:
  suffuse label plants.csv --target species -o labelled.csv
  suffuse label scans --labels scans.csv -o labelled.csv
  suffuse label houses.csv --target price --task values -o priced.csv
  suffuse label images.npy --labels known.csv --precision 0.95 -o labelled.parquet
  suffuse label --graph friends.csv --nodes people.csv --target club -o friends.graphml
  suffuse label --graph citations.csv --features words.npz --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "label",
        summary="label every row from the few that have a label",
        description="Label every row from the few that have a label.\n"
        "Writes the input's columns, then `predicted`, `confidence` and `novelty`;\n"
        "for values, `predicted`, `low` and `high`.",
        examples=_EXAMPLES,
    )
    labelled_options.add_input(parser)
    labelled_options.add_node_features(parser)
    parser.add_argument(
        "--tag-separator", metavar="TEXT", help="what stands between tags (default: ; | or ,)"
    )
    labelled_options.add_confidence(parser)
    parser.add_argument(
        "--class-prior",
        type=_shares,
        metavar="A=0.8,B=0.2",
        help="the share of the rows that each class should get",
    )
    parser.add_argument(
        "--save-model", metavar="FILE", help="keep what was learned, for `suffuse predict`"
    )
    pictures.add_plot(parser, "the labels and their confidence")
    options.add_scheduler(parser)
    labelled_options.add_reading_and_writing(parser, graphml=True)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    labelled_options.check_usage(args)
    if args.save_model is not None and args.graph is not None and not (args.features or args.nodes):
        args.usage_error(
            "a model of a bare graph cannot predict, as a new row has no edges; "
            "give --features or --nodes, or leave out --save-model"
        )
    if args.save_model in ("", "-"):
        args.usage_error("--save-model needs the name of a file")
    if args.scheduler is not None:
        options.refuse_with_scheduler(
            args, "save_model", "features", "class_prior", "proba", "tag_separator", "embed"
        )
        if (args.data or "").lower().endswith(".npz"):
            args.usage_error("a sparse .npz file has no distributed form; leave out --scheduler")
        from suffuse.cli.scheduler.labelling import label

        label(args, summary)
        return

    import numpy as np

    from suffuse._base.files import check_replaceable
    from suffuse.cli.content import point_to_embed
    from suffuse.cli.known_labels import check_rows_are_left
    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.cli.node_tables import check_output
    from suffuse.cli.tasks import TASKS, written_columns
    from suffuse.io import is_graphml, write_graphml, write_table

    if args.task is not None:
        TASKS[args.task].check_options(args)
    check_output(args)
    if args.save_model is not None:
        check_replaceable(args.save_model)
    pictures.check(args)
    given = load_labelled(args, summary)
    TASKS[given.labels.task].check_options(args)
    check_rows_are_left(given.labels, args)
    task, result = TASKS[given.labels.task].learn(given, args)
    table = task.answered(given.table, result, given.y >= 0)
    task.describe_model(summary)
    if given.unit == "row" and not given.data.encoder.has_only_content:
        point_to_embed(given.data.encoder, task.model.blend, summary)
    task.describe_answers(summary, given.unit, "more")
    task.advise(result, given, args, summary)
    _warn_of_unreached(task.tally, given, summary)
    if args.save_model is not None:
        task.save(args.save_model)
        summary.add("Saved", f"the model to {args.save_model}", model=args.save_model)
    if is_graphml(args.output):
        write_graphml(given.data, table.remove_column(0), np.arange(len(table)), args.output)
    else:
        write_table(given.as_listed(table), args.output)
    if args.plot:
        pictures.save(pictures.labels(result, given, args), args, summary)
    summary.finish(written_columns(table.column_names[given.table.num_columns :]), args.output)


def _shares(text: str) -> dict[str, float]:
    """Parse `a=0.8,b=0.2`. A comma ends a share only, so a class's name may hold one."""
    shares, name = {}, ""
    for piece in text.split(","):
        if "=" not in piece:
            name += piece + ","
            continue
        end, _, share = piece.rpartition("=")
        if (name := (name + end).strip()) in shares:
            raise argparse.ArgumentTypeError(f"{name!r} has two shares")
        shares[name], name = options.number(lambda value: value >= 0, "of at least 0")(share), ""
    if name or not any(shares.values()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of shares like a=0.8,b=0.2")
    return shares


def _warn_of_unreached(tally: "Tally", given: "Labelled", summary: Summary) -> None:
    row = tally.first_unreached
    if given.unit == "node":
        first, advice = repr(given.data.nodes.item(row)), "label a node of each component"
    elif given.data.encoder.has_only_content:
        cell = next(iter(given.data.rows.cells.values()))[row] or ""
        first = f"data row {row + 1}, {cell[:60]!r}"
        advice = "such rows are empty, unreadable or like no labelled one"
    else:
        first, advice = f"data row {row + 1}", "label one of them, fill empty rows or raise -k"
    tally.warn_of_unreached(summary, given.unit, first, advice)

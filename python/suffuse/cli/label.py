"""`suffuse label`: fill in the missing labels of a table, images, an array or a graph."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.cli import asking, labelled_options, options, pictures
from suffuse.cli.summary import Summary, expected_accuracy

if TYPE_CHECKING:
    from suffuse.cli.labelled_inputs import Labelled
    from suffuse.cli.predictions import Reporter

_EXAMPLES = """examples:
  suffuse label plants.csv --target species -o labelled.csv
  suffuse label orders.csv --target fraud --groups customer -o labelled.csv
  suffuse label messages.csv --classes topics.csv -o labelled.csv
  suffuse label messages.csv --votes 'rule_*' --votes crowd.csv -o labelled.csv
  suffuse label messages.csv --classes topics.csv --ask URL --ask-model NAME --budget 300
  suffuse label --votes crowd.csv -o combined.csv
  suffuse label scans --labels scans.csv -o labelled.csv
  suffuse label houses.csv --target price --task values -o priced.csv
  suffuse label images.npy --labels known.csv --precision 0.95 -o labelled.parquet
  suffuse label cells.h5ad --target cell_type -o labelled.h5ad
  suffuse label --graph friends.csv --nodes people.csv --target club -o friends.graphml
  suffuse label --graph citations.csv --features words.npz --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "label",
        summary="label every row from the few that have a label",
        description="Label every row from a few labels, from class names or from votes.\n"
        "Writes the input's columns, then `predicted`, `confidence` and `novelty`;\n"
        "for values, `predicted`, `low`, `high` and `novelty`.",
        examples=_EXAMPLES,
    )
    labelled_options.add_input(parser, needs_data=False)
    labelled_options.add_node_features(parser)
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
    pictures.add_plot(
        parser, "each class's share, precision and recall, and the importances", "--plot-classes"
    )
    options.add_scheduler(parser)
    asking.add_options(parser)
    labelled_options.add_reading_and_writing(parser, graphml=True)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    asking.check_usage(args)
    labelled_options.check_usage(args)
    if args.save_model is not None and args.graph is not None and not (args.features or args.nodes):
        args.usage_error(
            "a model of a bare graph cannot predict, as a new row has no edges; "
            "give --features or --nodes, or leave out --save-model"
        )
    if args.save_model in ("", "-"):
        args.usage_error("--save-model needs the name of a file")
    if args.scheduler is not None:
        options.refuse_with_scheduler(args, "save_model", "features", "class_prior", "plot_classes")
        options.refuse_with_scheduler(args, "ask", "classes", "votes")
        if labelled_options.is_h5ad(args.data):
            args.usage_error("an .h5ad file has no distributed form; leave out --scheduler")
        if (args.data or "").lower().endswith(".npz"):
            args.usage_error("a sparse .npz file has no distributed form; leave out --scheduler")
        from suffuse.cli.scheduler.labelling import label

        label(args, summary)
        return

    _label(args, summary)


def _label(args: argparse.Namespace, summary: Summary) -> None:
    import numpy as np

    from suffuse._base.files import check_replaceable
    from suffuse.cli import advice
    from suffuse.cli.answer_columns import written_columns
    from suffuse.cli.content import point_to_embed
    from suffuse.cli.known_labels import check_rows_are_left
    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.cli.node_tables import check_output
    from suffuse.cli.predictions import reporter_for
    from suffuse.cli.single_cell import write_rows
    from suffuse.cli.weak_results import describe_sources, label_by_votes, say_how_to_check
    from suffuse.io import is_graphml, write_graphml

    if args.task is not None:
        labelled_options.check_task_options(args.task, args)
    check_output(args)
    if args.save_model is not None:
        check_replaceable(args.save_model)
    pictures.check(args)
    chat = asking.chat_model(args)
    given = load_labelled(args, summary)
    labels = given.labels
    if given.data is None:
        label_by_votes(given, args, summary)
        return
    labelled_options.check_task_options(labels.task, args)
    if args.save_model is not None and given.cells is not None and given.unit == "node":
        args.usage_error(
            "a model of a neighbour graph cannot predict; give --features a key of obsm"
        )
    check_rows_are_left(labels, len(given.table), args)

    try:
        result = _fit(given, chat, args)
    finally:  # The calls of a run that fails have been paid for too.
        if chat is not None:
            asking.describe_costs(chat, summary)
    model = result.model
    if labels.is_weak:  # New rows have no votes, so the model's estimates are not those of these.
        model = replace(model, blend=result.blend, assessment=result.assessment)
    reporter = reporter_for(model, args, labels)
    table = reporter.with_answers(given.table, result)
    reporter.describe_model(summary)
    if given.unit == "row" and not given.data.encoder.has_only_content:
        point_to_embed(given.data, result.blend, summary)
    reporter.describe_answers(summary, given.unit, "more")
    if labels.is_weak:
        describe_sources(result.sources, given, summary)
        say_how_to_check(given, args, summary)
    advice.describe_importances(result, summary)
    advice.describe_checks(labels, given.unit, args, summary)
    advice.describe_groups(result, given, summary)
    if labels.task == "classes":
        advice.describe_gain(result, labels, args, summary)
    _warn_of_unreached(reporter, given, summary)

    if args.save_model is not None:
        result.model.save(args.save_model)
        summary.add("Saved", f"the model to {args.save_model}", model=args.save_model)
        if labels.is_weak and result.model.expected_accuracy is not None:
            summary.add("New rows", expected_accuracy(result.model, reporter.basis))
    added = table.column_names[given.table.num_columns :]
    if is_graphml(args.output):
        write_graphml(given.data, table.remove_column(0), np.arange(len(table)), args.output)
    else:
        params = {"target": labels.column, "features": given.representation, "seed": args.seed}
        params["method"] = " + ".join(result.blend)
        added = (
            write_rows(given.as_listed(table), given.cells, result, params, args.output) or added
        )
    if args.plot:
        pictures.save(pictures.labels(result, given, args), args.plot, summary)
    if args.plot_classes:
        pictures.save(suffuse.plot.per_class(result), args.plot_classes, summary)
    summary.finish(written_columns(added), args.output)


def _fit(given: "Labelled", chat: Any, args: argparse.Namespace) -> Any:
    labels, prior = given.labels, args.class_prior
    if labels.task != "classes":
        function = suffuse.label_values if labels.task == "values" else suffuse.label_tags
        return function(given.data, labels, **given.keywords)
    if prior is not None:
        if set(prior) != set(names := labels.class_names):
            raise InputError(
                f"--class-prior names {listing(map(repr, prior))}, "
                f"but the classes are {listing(map(repr, names))}",
                "give a share for each",
                code="bad_argument",
            )
        prior = [prior[name] for name in names]
    return suffuse.label(given.data, labels, prior, ask=chat, budget=args.budget, **given.keywords)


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
        shares[name], name = options.non_negative(share), ""
    if name or not any(shares.values()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of shares like a=0.8,b=0.2")
    return shares


def _warn_of_unreached(reporter: "Reporter", given: "Labelled", summary: Summary) -> None:
    row = reporter.first_unreached
    if given.unit == "node":
        first, remedy = repr(given.data.nodes.item(row)), "label a node of each component"
    elif given.data.encoder.has_only_content:
        cell = next(iter(given.data.rows.cells.values()))[row] or ""
        first = f"data row {row + 1}, {cell[:60]!r}"
        remedy = "such rows are empty, unreadable or unlike every labelled one"
    else:
        first, remedy = f"data row {row + 1}", "label one of them, fill empty rows or raise -k"
    reporter.warn_of_unreached(summary, given.unit, first, remedy)

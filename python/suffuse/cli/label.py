"""`suffuse label`: fill in the missing labels of a table, an array or a graph."""

import argparse
from typing import TYPE_CHECKING

import suffuse
from suffuse._wording import count
from suffuse.cli import labelled_options, options, pictures
from suffuse.cli.summary import Summary, describe_method

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from suffuse.cli.labelled_inputs import Labelled
    from suffuse.labelling import BlendedLabelling

_EXAMPLES = """examples:
  suffuse label plants.csv --target species -o labelled.csv
  suffuse label images.npy --labels known.csv --min-confidence 0.9 -o labelled.parquet
  suffuse label --graph citations.csv --features words.npz --labels known.csv"""


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "label",
        summary="label every row from the few that have a label",
        description="Label every row from the few that have a label.\n"
        "Writes the input's columns, then `predicted` and `confidence`.",
        examples=_EXAMPLES,
    )
    labelled_options.add_input(parser)
    labelled_options.add_node_features(parser)
    parser.add_argument(
        "--min-confidence",
        type=options.number(lambda value: 0 <= value <= 1, "from 0 to 1"),
        metavar="P",
        help="leave `predicted` empty where the confidence is below P",
    )
    parser.add_argument(
        "--class-prior",
        type=_shares,
        metavar="A=0.8,B=0.2",
        help="the share of the rows that each class should get",
    )
    pictures.add_plot(parser, "the labels and their confidence")
    options.add_scheduler(parser)
    labelled_options.add_reading_and_writing(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    labelled_options.check_usage(args)
    if args.scheduler is not None:
        options.refuse_with_scheduler(args, "features", "class_prior")
        from suffuse.cli.scheduler.labelling import label

        label(args, summary)
        return

    from suffuse.cli.labelled_inputs import load_labelled
    from suffuse.io import check_writable, with_columns, write_table

    check_writable(args.output)
    pictures.check(args)
    given = load_labelled(args, summary)
    result = _solve(given, args)
    table = with_columns(given.table, _columns(result, given, args, summary))
    write_table(table, args.output)
    if args.plot:
        pictures.save(pictures.labels(result, given, args), args, summary)
    summary.finish(" and ".join(table.column_names[-2:]), args.output)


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


def _solve(given: "Labelled", args: argparse.Namespace) -> "BlendedLabelling":
    import numpy as np

    from suffuse.io import class_shares

    labels, prior = given.labels, None
    if args.class_prior is not None:
        shares = class_shares(args.class_prior, labels)
        prior = {code: shares[code] for code in np.unique(given.y[given.y >= 0]).tolist()}
    return suffuse.label(given.data, given.y, prior, **given.keywords)


def _columns(
    result: "BlendedLabelling", given: "Labelled", args: argparse.Namespace, summary: Summary
) -> dict[str, "pa.Array"]:
    """The columns of the result."""
    import numpy as np
    import pyarrow as pa

    labels = given.labels
    codes = np.where(result.reached, result.labels, -1)
    # Rounded first, so that --min-confidence agrees with the numbers that are written.
    confidence = result.confidence.round(4)

    unreached = codes < 0
    guessed = ~unreached & (labels.codes < 0)
    doubtful = guessed & (confidence < (args.min_confidence or 0))
    new = guessed & ~doubtful
    sureness = f", mean confidence {confidence[new].mean():.2f}" if new.any() else ""
    describe_method(result, summary)
    summary.record(n_predicted=new.sum(), n_doubtful=doubtful.sum(), n_unreached=unreached.sum())
    summary.add("Labelled", count(int(new.sum()), f"more {given.unit}") + sureness)
    if args.min_confidence is not None:
        left = count(int(doubtful.sum()), given.unit)
        summary.add("Doubtful", f"{left} below {args.min_confidence:g}, left empty")
    if unreached.any():
        _warn_of_unreached(given, unreached)
    return {
        "predicted": labels.decode(np.where(doubtful, -1, codes)),
        "confidence": pa.array(confidence, mask=unreached),
    }


def _warn_of_unreached(given: "Labelled", unreached: "np.ndarray") -> None:
    from suffuse._checks import warn

    row = int(unreached.argmax())
    if given.unit == "node":
        first, advice = repr(given.data.nodes.item(row)), "label a node of each component"
    else:
        first, advice = f"data row {row + 1}", "label one of them, fill empty rows or raise -k"
    warn(
        f"no label reached {count(int(unreached.sum()), given.unit)} (the first is {first}), "
        f"left empty; {advice}"
    )

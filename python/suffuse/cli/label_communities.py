"""`suffuse label-communities`: which tags belong together, and which exclude each other."""

import argparse
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse._base.errors import InputError
from suffuse._base.wording import count, listing
from suffuse.cli import options, pictures
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.io import MultilabelData
    from suffuse.multilabel import LabelCommunities

_EXAMPLES = """examples:
  suffuse label-communities scene-train.arff scene-test.arff --labels scene.xml -k 2
  suffuse label-communities photos.csv --tags keywords -k auto --plot tags.png
  suffuse label-communities mails.csv --label-columns 'topic_*' -k 4 --method cooccurrence"""

_PLOTS = {
    "both": "label_communities",
    "heatmap": "relation_heatmap",
    "network": "community_network",
}


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    parser = options.add_command(
        commands,
        "label-communities",
        summary="group the labels of multi-label data",
        description="Group the labels of multi-label data by how well they predict each other.\n"
        "Writes `label`, `community`, `role`, `contribution`, `importance` and `repelled_by`.",
        examples=_EXAMPLES,
    )
    parser.add_argument(
        "data", nargs="+", metavar="DATA", help="a CSV, Parquet or .xlsx table, or ARFF files"
    )
    parser.add_argument(
        "-k",
        type=_n_communities,
        required=True,
        help="the number of communities, or auto: the most stable",
    )
    _add_labels(parser)
    _add_method(parser)
    pictures.add_plot(parser, "the communities")
    parser.add_argument("--picture", choices=_PLOTS, help="what --plot draws (default: both)")
    options.add_output(parser)
    options.add_running(parser)
    options.add_features(parser)
    options.add_text_format(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    from suffuse import plot
    from suffuse.io import check_writable, is_arff, write_table
    from suffuse.plot import check_drawable

    from_arff = all(map(is_arff, args.data))
    _check_usage(args, from_arff)
    check_writable(args.output)
    pictures.check(args)
    data = (_load_arff if from_arff else _load_table)(args, summary)
    per_row = f"{data.Y.sum() / len(data.Y):.2f} a row"
    summary.add("Labels", f"{len(data.label_names):,}, {per_row}: {listing(data.label_names)}")
    if args.plot:
        check_drawable(len(data.label_names))
    result = suffuse.label_communities(
        data.X,
        data.Y,
        args.k,
        data.label_names,
        method=args.method,
        relation=args.relation,
        n_splits=args.splits,
        n_rounds=args.rounds,
        **options.running(args),
    )
    _describe(result, args, summary)
    write_table(_table(result), args.output)
    if args.plot:
        pictures.save(getattr(plot, _PLOTS[args.picture or "both"])(result), args.plot, summary)
    summary.finish("the labels", args.output)


def _n_communities(text: str) -> int | str:
    return text if text == "auto" else options.integer(1)(text)


def _add_labels(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("labels", "MEKA's ARFF files name their own.")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--labels", metavar="XML", help="Mulan's list of an ARFF file's labels")
    source.add_argument(
        "--label-columns",
        action="append",
        default=[],
        metavar="A,B",
        help="columns of 0 and 1: names, a range FIRST:LAST, or a pattern such as 'tag_*'",
    )
    source.add_argument("--tags", metavar="COLUMN", help="a table's column of tags")
    group.add_argument(
        "--tag-separator", metavar="TEXT", help="(default: whichever of | ; , the tags hold)"
    )


def _add_method(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method")
    group.add_argument(
        "--method",
        choices=("mahr", "cooccurrence"),
        default="mahr",
        help="cooccurrence is quick and needs no features (default: mahr)",
    )
    group.add_argument(
        "--relation",
        choices=("positive", "signed"),
        default="positive",
        help="the scores to factorise (default: positive)",
    )
    for flag, help_text in (
        ("--splits", "random splits to average (default: 30, and down to 2 on large data)"),
        ("--rounds", "rounds of boosting (default: twice the features)"),
    ):
        group.add_argument(flag, type=options.integer(1), metavar="N", help=help_text)


def _check_usage(args: argparse.Namespace, from_arff: bool) -> None:
    mistakes = {
        "--picture needs --plot": args.picture and not args.plot,
        "--tag-separator needs --tags": args.tag_separator and args.tags is None,
        "--tags and --columns are for tables": from_arff and (args.tags or args.columns),
        "only ARFF files can be given several at once; Mulan's XML goes after --labels": (
            not from_arff and len(args.data) > 1
        ),
        "say where a table's labels are with --label-columns or --tags; --labels is for .arff": (
            not from_arff and args.tags is None and not args.label_columns
        ),
    }
    for message in filter(mistakes.get, mistakes):
        args.usage_error(message)


def _load_arff(args: argparse.Namespace, summary: Summary) -> "MultilabelData":
    from suffuse.io import read_multilabel_arff

    data = read_multilabel_arff(
        *args.data,
        labels=args.labels,
        label_columns=args.label_columns,
        exclude=args.exclude,
        encoding=args.encoding,
    )
    sizes = f"{count(data.X.shape[0], 'row')} and {count(data.X.shape[1], 'feature')}"
    summary.add("Read", f"{sizes} of {listing(args.data)}")
    summary.record(n_rows=data.X.shape[0])
    for note in data.notes:
        summary.add(*note)
    return data if args.method == "mahr" else type(data)(None, data.Y, data.label_names)


def _load_table(args: argparse.Namespace, summary: Summary) -> "MultilabelData":
    from suffuse.cli.inputs import encode, load_table, make_encoder
    from suffuse.io import MultilabelData, table_labels

    table = load_table(args.data[0], args, summary, known_name=args.tags)
    Y, names, rest = table_labels(table, args.label_columns, args.tags, args.tag_separator)
    if args.method != "mahr":
        return MultilabelData(None, Y, names)
    try:
        rows = encode(make_encoder(args, rest), rest.data, rest.name, args, summary)
        return MultilabelData(rows.rows.values, Y, names)
    except InputError as error:
        remedy = "--method cooccurrence needs no features"
        raise InputError(
            error.problem,
            f"{error.remedy}; {remedy}" if error.remedy else remedy,
            code=error.code,
            column=error.column,
            row=error.row,
        ) from None


def _describe(result: "LabelCommunities", args: argparse.Namespace, summary: Summary) -> None:
    summary.add("Method", f"{args.method}, {args.relation}, {count(result.n_splits, 'split')}")
    if result.stabilities:
        each = ", ".join(f"{value:.2f} at k={k}" for k, value in result.stabilities.items())
        summary.add("Stability", f"{each} (1: all splits agree; 0: chance)")
    summary.add("Found", count(len(result.communities), "community", "communities"))
    summary.record(
        method=args.method, n_communities=len(result.communities), communities=result.communities
    )
    for number, members in enumerate(result.communities):
        summary.add(f"  {number}", ", ".join(members))
        for what, names in (("boundary", result.boundary), ("repels", result.repelled)):
            if names[number]:
                summary.add("", f"  {what}: {listing(names[number])}")
    if len(outside := result.nodes[result.labels < 0]):
        summary.add("In none", listing(outside))


def _table(result: "LabelCommunities") -> Any:
    """One row for each label, by community and then by importance."""
    import pyarrow as pa

    names, columns = result.nodes.tolist(), result._columns()
    repelled_by = [
        " ".join(str(c) for c, others in enumerate(result.repelled) if name in others)
        for name in names
    ]
    table = pa.table(
        {
            "label": names,
            "community": pa.array(result.labels, mask=result.labels < 0),
            "role": columns["role"].tolist(),
            "contribution": result.contribution.round(4),
            "importance": result.importance.round(6),
            "repelled_by": repelled_by,
        }
    )
    members = [name for community in result.communities for name in community]
    places = {name: place for place, name in enumerate(names)}
    return table.take([places[name] for name in dict.fromkeys(members + names)])

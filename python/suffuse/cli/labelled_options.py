"""The options of the commands that take partly labelled rows or nodes: label, audit and suggest."""

import argparse
from typing import Any

from suffuse.cli import options

DATA_HELP = (
    "a CSV, JSON, Parquet or workbook table (- for standard input), a folder of images, "
    "an .h5ad file, or a .npy or sparse .npz file"
)
FEATURES_HELP = "for an .h5ad file: a key of obsm or obsp, or X (default: X_pca)"
_GRAPH_ONLY = (
    "directed",
    "bipartite",
    "format",
    "source_column",
    "target_column",
    "weight",
    "unweighted",
)
# The options that have no meaning if there are only votes.
_NEED_FEATURES = (
    *("target", "labels", "groups", "precision", "class_prior", "save_model", "plot"),
    *("plot_classes", "ask", "embed", "metric", "k", "exact", "columns", "features", "nodes"),
)
_FOR_CLASSES = ("precision", "class_prior", "plot", "plot_classes")
# The options that have no meaning for each task.
_REFUSED_OPTIONS = {
    "classes": ("tag_separator",),
    "values": ("min_confidence", "proba", "tag_separator", *_FOR_CLASSES),
    "tags": _FOR_CLASSES,
}


def add_input(
    parser: argparse.ArgumentParser, *, needs_labels: bool = True, needs_data: bool = True
) -> None:
    """Add the options that name the data and its labels, and say how rows are linked."""
    data = parser.add_mutually_exclusive_group(required=needs_data)
    data.add_argument(
        "data",
        nargs="?",
        metavar="DATA",
        help=DATA_HELP,
    )
    data.add_argument("--graph", metavar="EDGES", help=options.GRAPH_HELP)
    add_labels(parser)
    add_class_folders(parser)
    add_weak_labels(parser)
    add_groups(parser)
    parser.add_argument(
        "--tag-separator", metavar="TEXT", help="what stands between tags (default: ; | or ,)"
    )
    parser.set_defaults(needs_labels=needs_labels)
    parser.add_argument("-k", type=options.integer(1), help="neighbours of each row in the graph")
    add_search(parser)


def add_labels(parser: argparse._ActionsContainer) -> None:
    """Add the options that say where the labels are, and how to read them."""
    parser.add_argument(
        "-t",
        "--target",
        metavar="COLUMN",
        help="the column of labels, in DATA, --nodes or --labels",
    )
    parser.add_argument(
        "--labels",
        action="append",
        metavar="FILE",
        help="labels by row number (from 0), id, file name or node; may be repeated",
    )
    parser.add_argument(
        "--unlabeled",
        action="append",
        metavar="TEXT",
        help="what marks a row without a label, besides an empty cell (default: -1, NA and such)",
    )
    parser.add_argument(
        "--spelling",
        choices=("auto", "exact", "loose"),
        default="auto",
        help="exact keeps Cat and cat apart; loose merges even a and A",
    )
    parser.add_argument(
        "--task",
        choices=("classes", "values", "tags"),
        help="what the labels are (default: what they look like); review and cluster need classes",
    )


def add_class_folders(parser: argparse.ArgumentParser) -> None:
    """Add --labels-from-folders and --class-folder."""
    parser.add_argument(
        "--labels-from-folders",
        action="store_true",
        help="the subfolders of DATA name the classes of their images; "
        "images outside them, or in `unlabelled`, have no label",
    )
    parser.add_argument(
        "--class-folder",
        choices=("outer", "inner"),
        help="which folder is the class if they are nested; implies --labels-from-folders",
    )


def class_folder(args: argparse.Namespace) -> Any:
    """Which folder names an image's class, or None if folders are not labels."""
    is_asked = getattr(args, "labels_from_folders", False)
    return getattr(args, "class_folder", None) or ("auto" if is_asked else None)


def check_class_folders(args: argparse.Namespace) -> None:
    """Stop if labels are to come from folders, but DATA is no folder of images."""
    if class_folder(args) is not None:
        from suffuse.io import images_in

        if args.data is None or not images_in(args.data):
            args.usage_error("--labels-from-folders needs a folder of images as DATA")


def add_weak_labels(parser: argparse._ActionsContainer) -> None:
    """Add --classes and --votes."""
    parser.add_argument(
        "--classes",
        metavar="FILE",
        help="the classes, one a line, or a table of names and descriptions; "
        "they label texts without any example",
    )
    parser.add_argument(
        "--votes",
        action="append",
        metavar="COLUMNS_OR_FILE",
        help="noisy labels: columns of DATA (a,b or 'vote_*'), or a file with a column for each "
        "source, or with item, source and label; may be repeated",
    )


def has_weak_labels(args: argparse.Namespace) -> bool:
    """Whether --classes or --votes is given."""
    return any(getattr(args, name, None) is not None for name in ("classes", "votes"))


def options_needing_features(args: argparse.Namespace) -> list[str]:
    """The options that are given, and cannot be used with votes alone."""
    given = [name for name in _NEED_FEATURES if getattr(args, name, None)]
    return ["-k" if name == "k" else options.flag(name) for name in given]


def add_groups(parser: argparse.ArgumentParser) -> None:
    """Add --groups."""
    parser.add_argument(
        "--groups",
        metavar="COLUMN",
        help="a column that is equal for rows which belong together, such as a customer's id; "
        "estimates then hold for new groups",
    )


def add_search(parser: argparse.ArgumentParser) -> None:
    """Add --embed, --metric and --exact."""
    parser.add_argument(
        "--embed",
        metavar="MODEL",
        help="a pretrained model for texts or images: its name on Hugging Face, or its folder",
    )
    parser.add_argument(
        "--metric",
        choices=("euclidean", "cosine"),
        help="the distance between rows (default: euclidean; texts and embeddings take cosine)",
    )
    parser.add_argument(
        "--exact", action="store_true", help="find the exact neighbours, however many rows"
    )


def search_method(args: argparse.Namespace) -> str:
    """The library's name for the search that --exact chooses."""
    return "exact" if args.exact else "auto"


def search_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords `k`, `metric` and `neighbors` for `label` and its siblings."""
    return {"k": args.k, "metric": args.metric or "euclidean", "neighbors": search_method(args)}


def add_node_features(parser: argparse.ArgumentParser) -> None:
    """Add --nodes and --features."""
    source = parser.add_mutually_exclusive_group()
    options.add_nodes(source)
    source.add_argument(
        "--features",
        metavar="FILE",
        help="with --graph: a .npy or SciPy .npz file with a row for each node, in sorted order; "
        + FEATURES_HELP,
    )


def add_confidence(parser: argparse.ArgumentParser) -> None:
    """Add --proba, --precision and --min-confidence."""
    parser.add_argument(
        "--proba",
        action="store_true",
        default=None,
        help="also write the probability of each class or tag, as `proba_NAME`",
    )
    cutoff = parser.add_mutually_exclusive_group()
    cutoff.add_argument(
        "--precision",
        type=options.number(lambda value: 0 < value < 1, "between 0 and 1, such as 0.95"),
        metavar="P",
        help="fill `predicted` only for rows of which, with 90%% confidence, the share P is right",
    )
    cutoff.add_argument(
        "--min-confidence",
        type=options.fraction,
        metavar="P",
        help="leave `predicted` empty below the confidence P; only --precision is a promise",
    )


def add_reading_and_writing(parser: argparse.ArgumentParser, *, graphml: bool = False) -> None:
    """Add the options that are listed after a command's own."""
    options.add_output(parser, graphml=graphml)
    options.add_running(parser)
    options.add_features(parser)
    options.add_graph_format(parser)
    options.add_text_format(parser)


def is_array(args: argparse.Namespace) -> bool:
    """Whether DATA is a .npy or .npz file."""
    return bool(args.data.lower().endswith((".npy", ".npz")))


def is_h5ad(path: str | None) -> bool:
    """Whether `path` names a file of anndata."""
    return (path or "").lower().endswith(".h5ad")


def check_task_options(task: str, args: argparse.Namespace) -> None:
    """Stop at an option that is for another task."""
    for name in _REFUSED_OPTIONS[task]:
        if getattr(args, name, None) is not None:
            args.usage_error(f"{options.flag(name)} does not apply to {task}; leave it out")


def check_usage(args: argparse.Namespace) -> None:
    """Stop at options that do not go together."""
    check_class_folders(args)
    features, nodes = args.features, getattr(args, "nodes", None)
    if has_weak_labels(args) and (args.task not in (None, "classes") or args.tag_separator):
        args.usage_error("--classes and --votes are for classes, not for values or tags")
    if args.data is None and args.graph is None:
        if args.votes is None:
            args.usage_error("one of the arguments DATA --graph is required")
        for flag in options_needing_features(args):
            args.usage_error(f"{flag} needs DATA or --graph; votes alone are only combined")
        return
    sources = ("target", "labels", "votes", *["classes"] * (args.command == "label"))
    has_source = class_folder(args) or any(getattr(args, name) is not None for name in sources)
    if args.needs_labels and not has_source:
        flags = " ".join(map(options.flag, sources))
        args.usage_error(f"one of the arguments -t/{flags} is required")
    has_table = nodes is not None or (args.graph is None and not is_array(args))
    if args.groups is not None and not has_table:
        args.usage_error("--groups names a column, so it needs a table as DATA or --nodes")
    names_no_column = args.target is not None and args.labels is None and not has_weak_labels(args)
    if args.graph is None:
        if nodes is not None or (features is not None and not is_h5ad(args.data)):
            flag = "--features" if nodes is None else "--nodes"
            args.usage_error(f"{flag} needs --graph; without one, give the file as DATA")
        if any(getattr(args, name) is not None for name in _GRAPH_ONLY):
            args.usage_error("the options for graph files need --graph")
        if is_array(args) and (names_no_column or args.columns or args.exclude):
            args.usage_error(
                "a .npz or .npy file has no named columns; give --labels FILE and choose none"
            )
    elif args.k or args.exact:
        args.usage_error("-k and --exact are for the search for neighbours; --graph needs none")
    elif nodes is not None:
        return
    elif names_no_column:
        args.usage_error("a graph has no column of labels; give --labels FILE or --nodes TABLE")
    elif args.columns or args.exclude:
        args.usage_error("--columns and --exclude are for tables, not --graph")
    elif args.embed is not None:
        args.usage_error("--embed is for texts and images, not --graph")
    elif features is None and (args.metric or args.scale != "auto"):
        args.usage_error("--metric and --scale are for features, not --graph alone")
    elif args.scale == "standard" and str(features).lower().endswith(".npz"):
        args.usage_error("--scale would make sparse --features dense; leave it out")

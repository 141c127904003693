"""Reads the labels of --target and --labels with the command's options, and reports them."""

import argparse
import difflib
from collections import Counter

import numpy as np
import pyarrow as pa

from suffuse import io
from suffuse._base.errors import InputError
from suffuse._base.keys import texts
from suffuse._base.wording import count, fold
from suffuse.cli.inputs import column_names, load_side_table, load_table, split_votes
from suffuse.cli.labelled_options import class_folder, has_weak_labels, is_array
from suffuse.cli.summary import Summary
from suffuse.io import NodeTable, Table
from suffuse.targets import NO_GROUP, LabelOptions, Labels, NoLabelsError, read_groups


def load_label_files(
    args: argparse.Namespace, summary: Summary, of_images: bool = False
) -> list[Table]:
    """The files of --labels, with any header as their first line."""

    def load(path: str) -> Table:
        # With images, an array or a cluster's Parquet, the text options can only mean these files.
        is_binary = args.data is not None and is_array(args)
        if of_images or is_binary or getattr(args, "scheduler", None):
            return load_table(path, args, summary, header=False)
        return load_side_table(path, args, summary)

    return [io.read_review_file(path) or load(path) for path in args.labels or []]


def label_options(args: argparse.Namespace) -> LabelOptions:
    """How the options say that labels are read."""
    separator, needs_classes = getattr(args, "tag_separator", None), None
    if args.command in ("review", "cluster"):
        needs_classes = f"suffuse {args.command}"
    if needs_classes and args.task not in (None, "classes"):
        args.usage_error(f"{needs_classes} needs classes, not --task {args.task}")
    is_weak = has_weak_labels(args)
    return LabelOptions(
        target=args.target,
        unlabeled=args.unlabeled,
        spelling=args.spelling,
        task="classes" if is_weak else args.task or ("tags" if separator else None),
        decimal=args.decimal,
        tag_separator=separator,
        prefers_classes=args.command != "label",
        needs_classes=needs_classes,
        has_weak_labels=is_weak,
        allows_votes=not (needs_classes or getattr(args, "scheduler", None)),
    )


def labels_of_rows(
    files: list[Table], table: Table, n_rows: int, args: argparse.Namespace
) -> Labels:
    """The labels in `files` and in the table's own column of labels."""
    unused, may_lack = _unused_columns(table, args), _may_lack_target(table, args)
    return io.labels_of_rows(files, table, n_rows, label_options(args), unused, may_lack)


def labels_of_node_table(files: list[Table], nodes: NodeTable, args: argparse.Namespace) -> Labels:
    """The labels in `files` and in the column of labels of --nodes."""
    unused, may_lack = _unused_columns(nodes.table, args), _may_lack_target(nodes.table, args)
    return io.labels_of_node_table(files, nodes, label_options(args), unused, may_lack)


def with_groups(
    labels: Labels, table: Table, args: argparse.Namespace, summary: Summary
) -> tuple[Labels, np.ndarray | None]:
    """`labels` with the groups of --groups, and the number of each row's group, if it is given."""
    if args.groups is None:
        return labels, None
    position = table.position(args.groups)
    if (name := table.data.column_names[position]) == labels.column:
        raise InputError(
            f"--groups names {name!r}, which holds the labels",
            "name the column that is equal for rows which belong together",
            code="bad_argument",
            column=name,
        )
    groups = read_groups(texts(table.data.column(position)), np.arange(len(table.data)))
    n_all, n_labelled = (len(np.unique(g[g != NO_GROUP])) for g in (groups, groups[labels.rows]))
    text = f"{count(n_all, 'group')} by {name}, {n_labelled:,} with a label"
    summary.add("Groups", text, n_groups=n_all, n_labelled_groups=n_labelled)
    return labels.with_groups(groups), groups


def no_labels_error(labels: Labels, unit: str, args: argparse.Namespace) -> NoLabelsError:
    """The error for `labels` of which none is on a row with features."""
    sources = " with ".join(
        args.labels or [args.data if class_folder(args) else f"column {args.target!r}"]
    )
    some = f"at least one {unit} of each class" if labels.task == "classes" else f"some {unit}s"
    return NoLabelsError(
        f"{sources} has no labels{' on rows with features' if len(labels) else ''}",
        f"label {some} (suffuse suggest says which)",
        code="no_labels",
    )


def check_rows_are_left(labels: Labels, n_rows: int, args: argparse.Namespace) -> None:
    """A full column leaves `label` nothing to do, so one of its values may be a marker."""
    has_other_output = args.save_model or args.plot or args.plot_classes
    is_intended = has_other_output or args.labels or "" in (args.unlabeled or [])
    if is_intended or len(labels) < n_rows:
        return
    if class_folder(args):
        raise InputError(
            f"every image of {args.data} is in the folder of a class, so none is left to label",
            "put new images beside the class folders, name their folder with --unlabeled, "
            "or pass --save-model FILE",
            code="nothing_to_label",
        )
    if labels.task == "values":
        cells = texts(pa.chunked_array([labels.values[:, 0]]))
    else:
        names, separator = np.array(labels.class_names), labels.separator or ";"
        cells = [separator.join(names[row > 0]) for row in labels.values]
    [(commonest, _)] = Counter(cells).most_common(1)
    raise InputError(
        f"column {args.target!r} leaves no row to label, and its commonest value is {commonest!r}",
        f"if that means no label, pass --unlabeled {commonest!r}; "
        "if every row is labelled, pass --save-model FILE or --unlabeled ''",
        code="nothing_to_label",
        column=labels.column,
        value=commonest,
    )


def _unused_columns(table: Table, args: argparse.Namespace) -> list[str]:
    """The columns that cannot become features unless the user asks for them."""
    if args.columns:
        return table.data.column_names
    return [*column_names(args.exclude, table), *split_votes(args, table)[0]]


def _may_lack_target(table: Table, args: argparse.Namespace) -> bool:
    """Whether the command may start without the column --target, which does not seem mistyped."""
    data, votes = table.data, split_votes(args, table)[0]
    names = [fold(name) for name in data.column_names if name not in votes]
    if args.target is None or (target := fold(args.target)) in names:
        return False
    # These may start from no labels, so only a near miss is refused.
    if args.command == "review" or has_weak_labels(args):
        return not difflib.get_close_matches(target, names, cutoff=0.8)
    if args.command != "suggest" or difflib.get_close_matches(target, names):
        return False
    # A column that is mostly empty probably holds the labels.
    return not any(2 * texts(column).count("") > len(data) for column in data.columns)

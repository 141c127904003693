"""Gathers the labels of --target and of every --labels file, for one machine or a cluster."""

import argparse
import difflib
from dataclasses import replace

import numpy as np
import pyarrow as pa

from suffuse._base.errors import warn
from suffuse._base.wording import fold, listing
from suffuse.cli.inputs import column_names, load_side_table, load_table
from suffuse.cli.labelled_options import is_array
from suffuse.cli.summary import Summary
from suffuse.io import (
    Entries,
    Labels,
    NodeTable,
    Reading,
    Table,
    as_review_wrote,
    column_entries,
    image_entries,
    node_entries,
    read_labels,
    row_entries,
    texts,
)
from suffuse.targets import TaskName


def load_label_files(
    args: argparse.Namespace, summary: Summary, of_images: bool = False
) -> list[Table]:
    """The files of --labels, with any header as their first line."""
    return [
        as_review_wrote(path) or _load_label_file(path, args, summary, of_images)
        for path in args.labels or []
    ]


def _load_label_file(
    path: str, args: argparse.Namespace, summary: Summary, of_images: bool
) -> Table:
    # Beside images, an array or a cluster's Parquet, the options for text can only mean these.
    if of_images or getattr(args, "scheduler", None) or (args.data is not None and is_array(args)):
        return load_table(path, args, summary, header=False)
    return load_side_table(path, args, summary)


def labels_of_nodes(files: list[Table], nodes: np.ndarray, args: argparse.Namespace) -> Labels:
    """The labels that `files` give `nodes`."""
    sources = [node_entries(file, nodes, args.target) for file in files]
    return read_labels(sources, len(nodes), _reading(args, files))


def labels_of_node_table(
    files: list[Table], nodes: NodeTable, args: argparse.Namespace
) -> tuple[Labels, str | None]:
    """The labels in `files` and in the column of labels of --nodes, and that column's name."""
    table, names = nodes.table, nodes.graph.nodes
    key, *own = table.data.column_names
    is_own = args.target is not None and fold(args.target) in map(fold, own)
    sources = [
        node_entries(
            file, names, None if is_own and not _has_column(file, args.target) else args.target, key
        )
        for file in files
    ]
    if (target := _own_target(sources, table, args)) == key:
        raise ValueError(f"the first column of {table.name}, {key!r}, must name nodes, not labels")
    if target is not None:
        sources.insert(0, replace(column_entries(table.data, target), rows=nodes.places))
    return read_labels(sources, len(names), _reading(args, [table, *files])), target


def _has_column(file: Table, name: str) -> bool:
    """Whether `name` is declared by `file`, which was read with no header, or in its first line."""
    top = [text for column in file.data.columns for text in texts(column[:1])]
    return fold(name) in map(fold, [*file.data.column_names, *top])


def labels_of_images(files: list[Table], images: list[str], args: argparse.Namespace) -> Labels:
    """The labels that `files` give the `images` of the folder DATA."""
    sources = [image_entries(file, args.data, images, args.target) for file in files]
    return read_labels(sources, len(images), _reading(args, files))


def labels_of_rows(
    files: list[Table], table: Table, n_rows: int, args: argparse.Namespace
) -> tuple[Labels, str | None]:
    """The labels in `files` and in the table's own column of labels, and that column's name."""
    sources = [row_entries(file, table, n_rows, args.target) for file in files]
    if (target := _own_target(sources, table, args)) is not None:
        sources.insert(0, column_entries(table.data, target))
    return read_labels(sources, n_rows, _reading(args, [table, *files])), target


def _own_target(sources: list[Entries], table: Table, args: argparse.Namespace) -> str | None:
    """The name of the table's own column of labels, if it has one."""
    in_files = [source.column for source in sources if source.column]
    own = set(map(fold, table.data.column_names))
    target = args.target
    if target is None and not args.columns:
        # The column that the files fill in would otherwise count as a feature.
        usable = own - set(map(fold, column_names(args.exclude, table)))
        target = next((name for name in in_files if fold(name) in usable), None)
    elif target is not None and fold(target) not in own:
        if fold(target) in map(fold, in_files):
            target = None
        elif _is_yet_to_come(table.data, target, args.command):
            warn(
                f"{table.name} has no column {target!r} yet",
                f"it has {listing(map(repr, table.data.column_names))}",
                code="no_target_column",
                column=target,
            )
            target = None
    return None if target is None else table.data.column_names[table.position(target)]


def place_of_labels(args: argparse.Namespace) -> str:
    """How a message refers to all the labels."""
    return " with ".join(args.labels or [f"column {args.target!r}"])


def check_rows_are_left(labels: Labels, args: argparse.Namespace) -> None:
    """A full column leaves `label` nothing to do, so one of its values may be a marker."""
    is_meant = args.save_model or args.plot or args.labels or "" in (args.unlabeled or [])
    if is_meant or (labels.codes < 0).any():
        return
    usual = labels.classes.take([np.bincount(labels.codes).argmax()])
    if labels.task == "tags":
        commonest = (labels.separator or ";").join(map(str, usual[0].as_py()))
    else:
        commonest = usual.cast(pa.string())[0].as_py()
    raise ValueError(
        f"column {args.target!r} leaves no row to label, and its commonest value is "
        f"{commonest!r}; if that means no label, pass --unlabeled {commonest!r}; "
        "if every row is labelled, pass --save-model FILE or --unlabeled ''"
    )


def _reading(args: argparse.Namespace, tables: list[Table]) -> Reading:
    decimal = args.decimal or next((table.decimal for table in tables if table.decimal), None)
    separator, needs_classes = getattr(args, "tag_separator", None), None
    if args.command != "label":
        needs_classes = f"suffuse {args.command}"
    elif args.scheduler is not None:
        needs_classes = "--scheduler"
    if needs_classes and args.task not in (None, "classes"):
        args.usage_error(f"{needs_classes} needs classes, not --task {args.task}")
    task: TaskName | None = args.task or ("tags" if separator else None)
    return Reading(args.unlabeled, args.spelling, task, decimal, separator, needs_classes)


def _is_yet_to_come(data: pa.Table, target: str, command: str) -> bool:
    """Whether the command may start without the column `target`, and none seems to be meant."""
    if command == "review":  # It cannot do without a name, so only a near miss is refused.
        return not difflib.get_close_matches(fold(target), map(fold, data.column_names), cutoff=0.8)
    return command == "suggest" and not _may_have_labels(data, target)


def _may_have_labels(data: pa.Table, target: str) -> bool:
    """Whether some column is named nearly `target`, or is mostly empty, as labels are."""
    if difflib.get_close_matches(fold(target), map(fold, data.column_names)):
        return True
    return any(2 * texts(column).count("") > len(data) for column in data.columns)

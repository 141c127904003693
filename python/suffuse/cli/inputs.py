"""Reads a command's tables and arrays, and reports them in the summary."""

import argparse
import math
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse import labelling
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, fold, listing
from suffuse.cli.content import folder_of
from suffuse.cli.files import names_a_file, protect_images
from suffuse.cli.options import running, text_format
from suffuse.cli.summary import Summary
from suffuse.encoding import Encoder
from suffuse.io import Table, TextFormat, check_fits, read_matrix, read_table
from suffuse.labelling import Encoded, screen_columns
from suffuse.targets import Labels


def load_table(
    path: str,
    args: argparse.Namespace,
    summary: Summary,
    *,
    header: bool = True,
    known_name: str | None = None,
) -> Table:
    """Read the table in `path` with the command's format options."""
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    table = read_table(path, text_format(args), header=header, known_name=known_name)
    if header:
        if args.command in ("label", "cluster"):
            check_fits(table.data, args.output)
        rows, columns = table.data.shape
        summary.add("Read", f"{count(rows, 'row')} and {count(columns, 'column')} of {table.name}")
        summary.record(n_rows=rows, n_columns=columns)
    for note in table.notes:
        summary.add("Skipped", note)
    return table


def load_side_table(path: str, args: argparse.Namespace, summary: Summary) -> Table:
    """Read a file of labels or pairs. Of the format options, only --encoding applies to it."""
    table = read_table(path, TextFormat(encoding=args.encoding, has_options=False), header=False)
    for note in table.notes:
        summary.add("Skipped", f"{note} in {table.name}")
    return table


def load_array(path: str, summary: Summary) -> Any:
    """Read the rows of a .npy or .npz file."""
    array = read_matrix(path)
    n_rows, width = array.shape[0], math.prod(array.shape[1:])
    summary.record(n_rows=n_rows, n_columns=width)
    summary.add("Read", f"{count(n_rows, 'row')} of {count(width, 'number')} of {path}")
    return array


def make_encoder(
    args: argparse.Namespace, table: Table | None = None, target: str | None = None
) -> Encoder:
    """The encoder that the options ask for, for `table` or else for an array."""
    metric, embed = getattr(args, "metric", None) or "euclidean", getattr(args, "embed", None)
    if table is None:
        return Encoder(args.scale, metric=metric, embed=embed)
    source = getattr(args, "nodes", None) or args.data
    encoder = Encoder(
        args.scale,
        metric=metric,
        columns=column_names(args.columns, table),
        exclude=column_names(args.exclude, table),
        target=target,
        decimal=table.decimal,
        day_first=args.day_first,
        embed=embed,
        folder=folder_of(source if isinstance(source, str) else source[0]),
    )
    encoder = encoder.without(dict.fromkeys(split_votes(args, table)[0], "votes"))
    if (groups := getattr(args, "groups", None)) is None:
        return encoder
    return encoder.without({table.data.column_names[table.position(groups)]: "groups"})


def encode(
    encoder: Encoder,
    data: Any,
    name: str,
    args: argparse.Namespace,
    summary: Summary,
    labels: Labels | None = None,
    node_rows: np.ndarray | None = None,
) -> Encoded:
    """Fit `encoder` to the table or array `data` of the file `name`, and encode its rows.

    With `node_rows`, the result has a row for each node, which is that row of `data`.
    """
    encoded = labelling.encode(data, name, encoder, Runtime(args.jobs, running(args)["progress"]))
    for column, use in encoder.columns.items():
        if use.kind == "images":
            protect_images(args, encoder.settings.folder, encoded.rows.cells[column])
    if node_rows is not None:
        encoded = encoded.for_nodes(node_rows, np.arange(len(node_rows)))
    encoded = screened(encoded, labels, summary)
    pa.default_memory_pool().release_unused()
    return encoded


def screened(encoded: Encoded, labels: Labels | None, summary: Summary) -> Encoded:
    """Leave out the columns that cannot help the rows without `labels`, then report all columns."""
    if labels is not None:
        encoded = screen_columns(encoded, labels)
    describe_encoder(encoded.encoder, summary)
    # The library need neither screen these rows again nor copy them.
    return Encoded(encoded.encoder, encoded.rows, data=encoded.data)


def describe_encoder(encoder: Encoder, summary: Summary) -> None:
    """Report how each column was used, and whether the columns were standardised."""
    used, left_out, empty = defaultdict(list), defaultdict(list), []
    for name, use in encoder.columns.items():
        if use.kind != "left out":
            used[use.kind].append(name)
        elif use.reason != "target":
            left_out[use.reason].append(name)
        if use.n_empty:
            empty.append(f"{use.n_empty:,} in {name}")
    if used:
        summary.record(used=dict(used), left_out=dict(left_out))
    for kind, names in used.items():
        summary.add("Used", f"{listing(names)} ({kind})")
    for reason, names in left_out.items():
        summary.add("Left out", f"{listing(name or '(no name)' for name in names)} ({reason})")
    if encoder.has_only_content:
        summary.record(standardised=False)
        return
    if empty:
        summary.add("Empty", f"{listing(empty)} (taken as the mean, or as no category)")
    why = ", as their ranges differ widely" if encoder.settings.scale == "auto" else ""
    done = f"columns standardised{why}" if encoder.standardised else "columns left as they are"
    summary.add("Scale", f"{done} (--scale)", standardised=encoder.standardised)


def describe_labels(labels: Labels, summary: Summary, unit: str = "row") -> None:
    """Say how many labels there are, and which cells were taken for none."""
    n_labels = len(labels)
    known = count(n_labels, unit)
    summary.record(n_labels=n_labels, task=labels.task)
    if not n_labels:
        summary.add("Labels", "none yet", classes=labels.class_names)
        return
    if labels.task == "values":
        low, high = labels.values.min(), labels.values.max()
        summary.add("Labels", f"{known} with values from {low:g} to {high:g} (--task values)")
    elif labels.task == "tags":
        names = sorted(labels.class_names)
        tags = f"{count(len(names), 'tag')}: {listing(names)}"
        summary.add("Labels", f"{known} with {tags} (--task tags)", tags=names)
    else:
        names = labels.class_names
        classes = count(len(names), "class", "classes")
        summary.add("Labels", f"{known} in {classes}: {listing(names)}", classes=names)
    if labels.markers_found:
        summary.add("No label", f"{listing(map(repr, labels.markers_found))} (--unlabeled)")


def as_arrow(classes: np.ndarray) -> pa.Array:
    """The classes in their own type, or as text if they have several, which Python allows."""
    try:
        return pa.array(classes)
    except (pa.ArrowException, OverflowError):
        return pa.array(map(str, classes))


def split_votes(args: argparse.Namespace, table: Table) -> tuple[list[str], list[str]]:
    """The columns of `table` and the files that --votes names."""
    names, given = table.data.column_names, getattr(args, "votes", None) or []
    paths = [text for text in given if text not in names and names_a_file(text)]
    taken = [fold(name) for option in ("target", "groups") if (name := getattr(args, option, None))]
    columns = []
    for pattern in column_names([text for text in given if text not in paths], table):
        matches = [name for name in names if fnmatchcase(fold(name), fold(pattern))]
        matches = [pattern] if pattern in names else matches
        if not matches:
            raise InputError(
                f"--votes names {pattern!r}, which is no file and no column of {table.name}",
                f"its columns are {listing(map(repr, names))}" if names else None,
                code="unknown_column",
                column=pattern,
            )
        if not (free := [name for name in matches if fold(name) not in taken]):
            raise InputError(
                f"--votes names {matches[0]!r}, and so does --target or --groups",
                "a column has only one role",
                code="bad_argument",
                column=matches[0],
            )
        columns += free
    return list(dict.fromkeys(columns)), list(dict.fromkeys(paths))


def column_names(given: list[str], table: Table) -> list[str]:
    """Split each argument at its commas, unless it is a column's whole name."""
    names = table.data.column_names
    return [name for text in given for name in ([text] if text in names else text.split(","))]

"""Reads a command's input as its options say, and tells the summary what was found."""

import argparse

import pyarrow as pa

from suffuse._runtime import Runtime
from suffuse._wording import count, listing
from suffuse.cli.summary import Summary
from suffuse.io import (
    Features,
    Labels,
    Table,
    TextFormat,
    array_features,
    read_table,
    table_features,
)


def text_format(args: argparse.Namespace) -> TextFormat:
    """What the options say of the main file."""
    return TextFormat(args.separator, args.skip_rows, args.decimal, args.encoding, args.sheet)


def load_table(
    path: str,
    args: argparse.Namespace,
    summary: Summary,
    *,
    header: bool = True,
    known_name: str | None = None,
) -> Table:
    """The table in `path`."""
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    table = read_table(path, text_format(args), header=header, known_name=known_name)
    if header:
        rows, columns = table.data.shape
        summary.add("Read", f"{count(rows, 'row')} and {count(columns, 'column')} of {table.name}")
        summary.record(n_rows=rows, n_columns=columns)
    for note in table.notes:
        summary.add("Skipped", note)
    return table


def load_side_table(path: str, args: argparse.Namespace, summary: Summary) -> Table:
    """Labels or pairs that go with the main file. Of its options, they share only the encoding."""
    table = read_table(path, TextFormat(encoding=args.encoding), header=False)
    for note in table.notes:
        summary.add("Skipped", f"{note.partition(' (--')[0]} in {table.name}")
    return table


def load_table_features(
    table: Table, target: int | None, args: argparse.Namespace, summary: Summary
) -> Features:
    """The features of `table`, without its column `target`."""
    features = table_features(
        table,
        target=target,
        columns=column_names(args.columns, table),
        exclude=column_names(args.exclude, table),
        scale=args.scale,
    )
    pa.default_memory_pool().release_unused()
    summary.record(used=features.used, left_out=features.left_out)
    for kind, names in features.used.items():
        summary.add("Used", f"{listing(names)} ({kind})")
    for reason, names in features.left_out.items():
        summary.add("Left out", f"{listing(name or '(no name)' for name in names)} ({reason})")
    _describe_values(features, args.scale, summary)
    return features


def load_array_features(path: str, args: argparse.Namespace, summary: Summary) -> Features:
    """The features in a .npy file."""
    features = array_features(path, args.scale)
    matrix = features.matrix
    summary.record(n_rows=len(matrix), n_columns=matrix[0].size)
    summary.add(
        "Read", f"{count(len(matrix), 'row')} of {count(matrix[0].size, 'number')} of {path}"
    )
    _describe_values(features, args.scale, summary)
    return features


def describe_labels(labels: Labels, summary: Summary, unit: str = "row") -> None:
    """Say how many labels there are, and which cells were taken for none."""
    names = labels.classes.cast(pa.string()).to_pylist()
    summary.record(n_labels=(labels.codes >= 0).sum(), classes=names)
    if not len(labels.classes):
        summary.add("Labels", "none yet")
        return
    known = count(int((labels.codes >= 0).sum()), unit)
    classes = count(len(labels.classes), "class", "classes")
    summary.add("Labels", f"{known} in {classes}: {listing(names)}")
    if labels.markers:
        summary.add("No label", f"{listing(map(repr, labels.markers))} (--unlabeled)")


def _describe_values(features: Features, scale: str, summary: Summary) -> None:
    if features.empty_cells:
        places = listing(f"{n:,} in {name}" for name, n in features.empty_cells.items())
        summary.add("Empty", f"{places} (taken as the mean, or as no category)")
    why = ", as their ranges differ widely" if scale == "auto" else ""
    done = f"columns standardised{why}" if features.standardised else "columns left as they are"
    summary.add("Scale", f"{done} (--scale)", standardised=features.standardised)


def column_names(given: list[str], table: Table) -> list[str]:
    """Split each argument at its commas, unless it is a column's whole name."""
    names = table.data.column_names
    return [name for text in given for name in ([text] if text in names else text.split(","))]

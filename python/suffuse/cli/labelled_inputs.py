"""Reads partly labelled rows or nodes, from a table, a .npy file or a graph."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._wording import count
from suffuse.cli import options
from suffuse.cli.graph_inputs import load_graph, node_column
from suffuse.cli.inputs import (
    describe_labels,
    encode,
    load_array,
    load_table,
    make_encoder,
)
from suffuse.cli.known_labels import (
    labels_of_nodes,
    labels_of_rows,
    load_label_files,
    place_of_labels,
)
from suffuse.cli.labelled_options import is_array
from suffuse.cli.summary import Summary
from suffuse.io import (
    Labels,
    Table,
    read_node_features,
    with_columns,
)


@dataclass(frozen=True)
class Labelled:
    """A command's input, ready for a call like `label(data, y, **keywords)`.

    `table` has a row for each row or node of the input.
    """

    table: pa.Table
    labels: Labels
    data: Any
    keywords: dict[str, Any]
    unit: str
    is_table: bool = False
    check_row_numbers: Callable[[], None] = lambda: None

    @property
    def y(self) -> np.ndarray:
        """The class number of each row."""
        return self.labels.codes

    @cached_property
    def filled(self) -> np.ndarray:
        """The nodes, or the rows that have features."""
        return (
            np.arange(len(self.y)) if self.unit == "node" else np.flatnonzero(~self.data.rows.blank)
        )

    @cached_property
    def matrix(self) -> Any:
        """The features of the `filled` rows."""
        values = self.data.rows.values
        return values if len(self.filled) == len(self.y) else values[self.filled]

    def excerpt(self, rows: np.ndarray) -> pa.Table:
        """The input at these rows. A table's rows get their numbers, from 0."""
        chosen = self.table.take(rows)
        return with_columns(chosen, {"row": pa.array(rows)}) if self.is_table else chosen


def load_labelled(args: argparse.Namespace, summary: Summary) -> Labelled:
    """What the options of `labelled_options.add_input` name."""
    keywords = {
        "k": args.k,
        "metric": args.metric or "euclidean",
        "neighbors": "exact" if args.exact else "auto",
        **options.running(args),
    }
    if args.graph is None:
        found = load_rows(args, keywords, summary)
    else:
        found = _load_nodes(args, keywords, summary)
    if args.needs_labels and not (found.y[found.filled] >= 0).any():
        where = " on rows with features" if len(found.labels.classes) else ""
        some = f"at least one {found.unit} of each class"
        some = some if found.labels.task == "classes" else f"some {found.unit}s"
        raise ValueError(
            f"{place_of_labels(args)} has no labels{where}; "
            f"label {some} (suffuse suggest says which)"
        )
    describe_labels(found.labels, summary, found.unit)
    return found


def _load_nodes(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    files = load_label_files(args, summary)
    graph = load_graph(args.graph, args, summary)
    labels = labels_of_nodes(files, graph.nodes, args)
    if (path := getattr(args, "features", None)) is not None:
        matrix = read_node_features(path, graph.n_nodes)
        numbers = count(int(np.prod(matrix.shape[1:])), "feature")
        first, last = graph.nodes[[0, -1]].tolist()
        summary.add("Read", f"{numbers} for each node of {path}, from {first!r} to {last!r}")
        keywords = {**keywords, "features": encode(make_encoder(args), matrix, path, summary)}
    table = pa.table({"node": node_column(graph.nodes)})
    return Labelled(table, labels, graph, keywords, "node")


def load_rows(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    """The table or .npy file in DATA, with the labels of --target or --labels, if any."""
    if is_array(args):
        array = load_array(args.data, summary)
        features = encode(make_encoder(args), array, args.data, summary)
        data = pa.table({"row": np.arange(len(array))})
        table = Table(args.data, pa.table({}))
        labels, _ = labels_of_rows(load_label_files(args, summary), table, len(array), args)
    else:
        table = load_table(args.data, args, summary, known_name=args.target)
        data = table.data
        labels, target = labels_of_rows(load_label_files(args, summary), table, len(data), args)
        features = encode(make_encoder(args, table, target), data, table.name, summary)
    return Labelled(
        data, labels, features, keywords, "row", not is_array(args), table.check_row_numbers
    )

"""Reads partly labelled rows or nodes, from a table, a folder of images, an array or a graph."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.wording import count
from suffuse.cli import options
from suffuse.cli.content import point_to_embed, table_of_images
from suffuse.cli.graph_inputs import node_column
from suffuse.cli.inputs import (
    describe_labels,
    encode,
    load_array,
    load_table,
    make_encoder,
)
from suffuse.cli.known_labels import (
    label_options,
    labels_of_node_table,
    labels_of_rows,
    load_label_files,
    no_labels_error,
    with_groups,
)
from suffuse.cli.labelled_options import (
    class_folder,
    is_array,
    is_h5ad,
    options_needing_features,
    search_keywords,
)
from suffuse.cli.node_tables import load_network
from suffuse.cli.remedies import revised
from suffuse.cli.single_cell import load_cells
from suffuse.cli.summary import Summary
from suffuse.cli.weak_inputs import load_vote_files, with_classes_and_votes
from suffuse.encoding import (
    Encoder,
    NoFeaturesError,
    choose_representation,
    representation,
    scale_for,
)
from suffuse.graph import is_graph
from suffuse.io import (
    H5adFile,
    NodeTable,
    Table,
    VotedRows,
    folder_contents,
    keyed_by_cell,
    labels_of_images,
    labels_of_nodes,
    read_node_features,
    with_columns,
    with_side_column,
)
from suffuse.targets import Labels


@dataclass(frozen=True)
class Labelled:
    """A command's input, ready for a call like `label(data, labels, **keywords)`.

    `table` has a row for each row or node of the input. `labels` include any votes and named
    classes. `data` is None if `label` has votes but no features.
    """

    table: pa.Table
    labels: Labels
    data: Any
    keywords: dict[str, Any]
    unit: str
    is_table: bool = False
    check_row_numbers: Callable[[], None] = lambda: None
    # The node of each row of --nodes.
    listed: np.ndarray | None = None
    # The number of each row's group, from --groups.
    groups: np.ndarray | None = None
    # The .h5ad file in DATA, and the name of the part of it that gave `data`.
    cells: H5adFile | None = None
    representation: str | None = None

    @property
    def y(self) -> np.ndarray:
        """The index of each row's class, or -1."""
        codes = np.full(len(self.table), -1)
        codes[self.labels.rows] = self.labels.codes
        return codes

    @cached_property
    def filled(self) -> np.ndarray:
        """The nodes, or the rows that have features."""
        return (
            np.arange(len(self.table))
            if self.unit == "node" or self.data is None
            else np.flatnonzero(~self.data.rows.blank)
        )

    @cached_property
    def matrix(self) -> Any:
        """The features of the `filled` rows."""
        values = self.data.rows.values
        return values if len(self.filled) == len(self.table) else values[self.filled]

    def as_listed(self, table: pa.Table) -> pa.Table:
        """`table` in the order of --nodes, with the nodes that have no row there last."""
        if self.listed is None:
            return table
        return table.take(np.append(self.listed, np.setdiff1d(np.arange(len(table)), self.listed)))

    def excerpt(self, rows: np.ndarray) -> pa.Table:
        """The input at these rows. A table's rows get their numbers, from 0."""
        chosen = self.table.take(rows)
        return with_columns(chosen, {"row": pa.array(rows)}) if self.is_table else chosen


def load_labelled(args: argparse.Namespace, summary: Summary) -> Labelled:
    """What the options of `labelled_options.add_input` name."""
    keywords = search_keywords(args) | options.running(args)
    if args.graph is not None:
        found = _load_nodes(args, keywords, summary)
        found = _with_sides(found, summary) if args.bipartite else found
    elif args.data is not None:
        found = load_rows(args, keywords, summary)
    else:
        found = _load_votes(args, summary)
    labels = found.labels
    is_enough = labels.is_weak if args.command == "label" else labels.votes is not None
    if args.needs_labels and not is_enough and not np.isin(labels.rows, found.filled).any():
        raise no_labels_error(labels, found.unit, args)
    describe_labels(labels, summary, found.unit)
    return found


def _load_votes(args: argparse.Namespace, summary: Summary) -> Labelled:
    rows = VotedRows.of_votes(files := load_vote_files(args))
    summary.record(n_rows=rows.n_rows)
    labels = with_classes_and_votes(Labels.empty(), rows, args, summary, files)
    return Labelled(rows.table.data, labels, None, {}, "row")


def _load_nodes(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    files = load_label_files(args, summary)
    graph, nodes = load_network(args, summary)
    if nodes is not None:
        return _with_node_table(nodes, files, args, keywords, summary)
    labels = labels_of_nodes(files, graph.nodes, label_options(args))
    labels = with_classes_and_votes(
        labels, VotedRows.of_nodes(args.graph, graph.nodes), args, summary
    )
    if (path := args.features) is not None:
        matrix = read_node_features(path, graph.n_nodes)
        numbers = count(int(np.prod(matrix.shape[1:])), "feature")
        first, last = graph.nodes[[0, -1]].tolist()
        summary.add("Read", f"{numbers} for each node of {path}, from {first!r} to {last!r}")
        features = encode(make_encoder(args), matrix, path, args, summary, labels)
        keywords = {**keywords, "features": features}
    table = pa.table({"node": node_column(graph.nodes)})
    return Labelled(table, labels, graph, keywords, "node")


def _with_sides(found: Labelled, summary: Summary) -> Labelled:
    """Add the column `side`, and say if only one side has labels."""
    table = with_side_column(found.table)
    labelled = table.column(1).take(found.labels.rows).unique().to_pylist()
    if len(labelled) == 1:
        note = "estimates hold only for those; the others get the labels of the nodes around them"
        summary.add("Sides", f"all labels are on nodes of {labelled[0]!r}, so {note}")
    return replace(found, table=table)


def _with_node_table(
    nodes: NodeTable,
    files: list[Table],
    args: argparse.Namespace,
    keywords: dict[str, Any],
    summary: Summary,
) -> Labelled:
    graph, table, by_node = nodes.graph, nodes.table, nodes.columns()
    labels = labels_of_node_table(files, nodes, args)
    rows = VotedRows.of_nodes(table.name, graph.nodes, nodes)
    labels = with_classes_and_votes(labels, rows, args, summary)
    labels, groups = with_groups(labels, Table(table.name, by_node), args, summary)
    # The nodes' names are not a feature, even if they are numbers.
    choice = argparse.Namespace(
        **vars(args) | {"exclude": [*args.exclude, table.data.column_names[0]]}
    )
    encoder = make_encoder(choice, table, labels.column)
    try:
        features = encode(encoder, table.data, table.name, args, summary, labels, nodes.rows)
    except NoFeaturesError:
        if args.columns or args.embed or getattr(args, "save_model", None):
            raise
        summary.add("Used", f"the edges alone, as no column of {table.name} is a feature")
    else:
        keywords = {**keywords, "features": features}
    return Labelled(by_node, labels, graph, keywords, "node", listed=nodes.places, groups=groups)


def load_rows(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    """The table, array or folder in DATA, with the labels of --target or --labels, if any."""
    if is_array(args):
        return _load_array(args, keywords, summary)
    if is_h5ad(args.data):
        return _load_cells(args, keywords, summary)
    contents = folder_contents(args.data)
    if images := contents.images:
        table = table_of_images(contents, args, summary)
        files = load_label_files(args, summary, of_images=True)
        labels = labels_of_images(files, args.data, images, label_options(args), class_folder(args))
        rows = VotedRows.of_images(args.data, images)
    else:
        table = load_table(args.data, args, summary, known_name=args.target)
        files = load_label_files(args, summary)
        labels = labels_of_rows(files, table, len(table.data), args)
        rows = VotedRows.of_table(table, len(table.data))
    labels = with_classes_and_votes(labels, rows, args, summary)
    labels, groups = with_groups(labels, table, args, summary)
    encoder = make_encoder(args, table, labels.column)
    try:
        features = encode(
            encoder, table.data, table.name, args, summary, _to_screen_by(labels, args)
        )
    except NoFeaturesError as error:
        if args.command != "label" or labels.votes is None:
            raise
        for flag in options_needing_features(args):
            remedy = f"add a feature, or leave out {flag} to combine the votes alone"
            raise revised(error, error.problem, remedy) from None
        summary.add("Used", f"the votes alone, as no column of {table.name} is a feature")
        return Labelled(table.data, labels, None, keywords, "row", True)
    if features.encoder.has_only_content:
        point_to_embed(features, {}, summary)
    return Labelled(
        table.data,
        labels,
        features,
        keywords,
        "row",
        not images,
        table.check_row_numbers,
        groups=groups,
    )


def _load_cells(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    if args.command == "review":
        args.usage_error("the cells of an .h5ad file have nothing to show; use `suffuse suggest`")
    if args.columns or args.exclude:
        args.usage_error("the columns of obs are no features; choose those with --features")
    cells, table = load_cells(args, summary)
    files = [keyed_by_cell(file, table, args.target) for file in load_label_files(args, summary)]
    labels = labels_of_rows(files, table, n_rows := len(table.data), args)
    labels = with_classes_and_votes(labels, VotedRows.of_table(table, n_rows), args, summary)
    labels, groups = with_groups(labels, table, args, summary)
    data = representation(cells, key := choose_representation(cells, args.features))
    summary.add("Features", f"{key} (--features)", features=key)
    unit = "node" if is_graph(data) else "row"
    if unit == "row":
        scale, metric = scale_for(data, args.scale), args.metric or "euclidean"
        encoder = Encoder(scale, metric=metric, columns=list(data.columns), embed=args.embed)
        data = encode(encoder, data, args.data, args, summary)
    return Labelled(
        table.data, labels, data, keywords, unit, groups=groups, cells=cells, representation=key
    )


def _load_array(args: argparse.Namespace, keywords: dict[str, Any], summary: Summary) -> Labelled:
    array = load_array(args.data, summary)
    files, n_rows = load_label_files(args, summary), array.shape[0]
    table = Table(args.data, pa.table({}))
    labels = labels_of_rows(files, table, n_rows, args)
    labels = with_classes_and_votes(labels, VotedRows.of_table(table, n_rows), args, summary)
    features = encode(
        make_encoder(args), array, args.data, args, summary, _to_screen_by(labels, args)
    )
    return Labelled(pa.table({"row": np.arange(n_rows)}), labels, features, keywords, "row")


def _to_screen_by(labels: Labels, args: argparse.Namespace) -> Labels | None:
    """To `cluster`, labels are only constraints, so they do not decide which columns help."""
    return None if args.command == "cluster" else labels

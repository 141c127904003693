"""Reads label files, and hands them to `suffuse.targets` with the rows that they refer to."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse import encoding
from suffuse._base.annotations import is_anndata
from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError, warn
from suffuse._base.keys import texts
from suffuse._base.wording import fold, listing
from suffuse.graph import as_graph, is_graph
from suffuse.io.class_folders import ClassFolder, class_folder_column
from suffuse.io.export_joins import join_export, join_export_to_images, join_export_to_nodes
from suffuse.io.folders import ImageFinder, images_in
from suffuse.io.graphs.node_tables import NodeTable
from suffuse.io.graphs.sides import with_full_names
from suffuse.io.h5ad import keyed_by_cell, obs_table
from suffuse.io.tables import Table, TextFormat, read_table
from suffuse.targets import (
    REVIEW_COLUMNS,
    LabelColumn,
    LabelOptions,
    Labels,
    NumberParser,
    RowKeys,
    join_images,
    join_nodes,
    join_review,
    join_rows,
    merge_labels,
    own_column,
    read_markers,
    review_target,
)

PathLike = str | os.PathLike[str]


def read_labels(
    paths: PathLike | Sequence[PathLike],
    data: Any,
    *,
    target: str | None = None,
    task: str = "auto",
    unlabeled: Any = "auto",
    spelling: str = "auto",
    tag_separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    from_folders: bool | str = False,
) -> Labels:
    """Read label files, join them to the rows of `data`, and merge them with its own labels.

    A file names its rows by number (from 0), by a column that it shares with the table, by image
    file or by node. A column `purpose` marks the rows that were suggested ("learn") or drawn at
    random ("check"). Sources may repeat a label but not contradict it, except that a file of the
    review page overrides the others.

    Parameters
    ----------
    paths : path or list of paths
        Tables, or exports of Label Studio, doccano or Prodigy. The list may be empty.
    data : data frame, array, sparse matrix, graph, AnnData or path
        What is labelled. A path names a table or a folder of images. For a file of the review
        page give the path, because that file identifies each row by the text of its cells.
    target : str, optional
        The column of labels, in `data` or in the files. By default it is the column of `data`
        that the files fill in, if there is one.
    task : {"auto", "classes", "values", "tags"}
        What the labels are. By default that is inferred from them.
    unlabeled : value or list of values
        What marks an unlabelled row besides an empty cell. By default -1, NA and the like.
    spelling : {"auto", "exact", "loose"}
        "auto" merges Cat and cat, "exact" keeps them apart, and "loose" merges even a and A.
    tag_separator : str, optional
        What stands between tags. By default it is ";", "|", "," or "#".
    decimal : {".", ","}, optional
        The decimal mark of values.
    encoding : str
        The encoding of the text files.
    from_folders : bool or {"outer", "inner"}
        Whether the subfolders of the folder `data` name the classes of their images, and which
        does if they are nested. Splits such as train and test are passed over. `unlabeled` names
        further folders whose images have no label. `list_images` gives the rows.

    Returns
    -------
    Labels
        Pass it as `y` to `label`, `label_values`, `label_tags`, `suggest` or `find_label_errors`.

    Examples
    --------
    >>> from pathlib import Path
    >>> import suffuse as sf
    >>> X = [[0.0], [0.1], [1.0], [1.1]]
    >>> _ = Path("known.csv").write_text("row,purpose,label\\n0,learn,cat\\n2,check,dog\\n")
    >>> y = sf.read_labels("known.csv", X)
    >>> y.rows.tolist(), y.purposes.tolist()
    ([0, 2], ['learn', 'check'])
    >>> sf.label(X, y).labels.tolist()
    ['cat', 'cat', 'dog', 'dog']
    """
    check_choice("task", task, ("auto", "classes", "values", "tags"))
    check_choice("spelling", spelling, ("auto", "exact", "loose"))
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    which: Any = "auto" if from_folders is True else from_folders or None
    if which is not None:
        check_choice("from_folders", which, ("auto", "outer", "inner"))
    markers = read_markers(unlabeled).named
    known_task: Any = ("tags" if tag_separator else None) if task == "auto" else task
    options = LabelOptions(
        target=target,
        unlabeled=None if markers is None else list(map(str, markers)),
        spelling=spelling,
        task=known_task,
        decimal=decimal,
        tag_separator=tag_separator,
    )
    text = TextFormat(encoding=encoding, has_options=False)
    names = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = [read_review_file(name) or read_table(name, text, header=False) for name in names]
    is_path = isinstance(data, str | os.PathLike)
    if is_path and (images := images_in(folder := os.fspath(data))):
        return labels_of_images(files, folder, images, options, which)
    if which is not None:
        raise InputError("from_folders needs a folder of images as data", code="no_images")
    return _labels_of(files, data, options, text)


def _labels_of(files: list[Table], data: Any, options: LabelOptions, text: TextFormat) -> Labels:
    if isinstance(data, str | os.PathLike):
        table = read_table(os.fspath(data), text, known_name=options.target)
    elif is_anndata(data):
        table = obs_table(data, "obs")
        files = [keyed_by_cell(file, table, options.target) for file in files]
    elif is_graph(data):
        return labels_of_nodes(files, as_graph(data).nodes, options)
    elif (frame := encoding.as_table(data)) is not None:
        table = Table("data", frame)
    else:
        n_rows = data.shape[0] if hasattr(data, "shape") else len(data)
        return labels_of_rows(files, Table("data", pa.table({})), n_rows, options)
    return labels_of_rows(files, table, len(table.data), options)


def read_review_file(path: str) -> Table | None:
    """The file if it is as the review page wrote it, which is in UTF-8 whatever the data is in."""
    if os.path.isfile(path):
        with suppress(ValueError), open(path, "rb") as file:
            if file.readline(2**16).rstrip().endswith(",".join(REVIEW_COLUMNS).encode()):
                return read_table(path, TextFormat(), header=False)
    return None


def row_keys(table: Table, n_rows: int, target: str) -> RowKeys:
    """How a review file identifies the rows: by all cells but labels and earlier predictions."""
    names = table.data.column_names
    kept = [
        position
        for position, name in enumerate(names)
        if fold(name) != fold(target) and not encoding.is_earlier_result(name, names)
    ]
    return RowKeys.of_table(table.name, table.data.select(kept), n_rows)


def labels_of_rows(
    files: Sequence[Table],
    table: Table,
    n_rows: int,
    options: LabelOptions,
    unused: Collection[str] = (),
    may_lack_target: bool = False,
) -> Labels:
    """The labels in `files` and in the table's own column. See `_own_target` for the rest."""

    def join(file: Table) -> LabelColumn:
        if file.annotations is not None:
            return join_export(file, table, n_rows, options.target)
        if (header := review_target(file)) is not None:
            return join_review(file, row_keys(table, n_rows, header))
        return join_rows(file, table, n_rows, options.target, encoding.is_id_name)

    columns = list(map(join, files))
    if (target := _own_target(columns, table, options.target, unused, may_lack_target)) is not None:
        columns.insert(0, replace(own_column(table.data, target), answers=table.answers(target)))
    return replace(_merge(columns, n_rows, options, [table, *files]), column=target)


def labels_of_images(
    files: Sequence[Table],
    folder: str,
    images: list[str],
    options: LabelOptions,
    class_folder: ClassFolder | None = None,
) -> Labels:
    """The labels that `files`, and any class folders, give the `images` of `folder`."""

    def join(file: Table) -> LabelColumn:
        if review_target(file) is not None:
            return join_review(file, RowKeys.of_images(folder, images))
        finder = ImageFinder(folder, images, file.name)
        if file.annotations is not None:
            return join_export_to_images(file, folder, finder.matches, options.target)
        return join_images(file, folder, finder, options.target, encoding.is_image_name)

    columns = list(map(join, files))
    if class_folder is not None:
        columns.insert(0, class_folder_column(folder, images, class_folder, options))
        options = replace(options, task=options.task or "classes")
    return _merge(columns, len(images), options, files)


def labels_of_nodes(files: Sequence[Table], nodes: np.ndarray, options: LabelOptions) -> Labels:
    """The labels that `files` give `nodes`."""
    columns = [
        join_export_to_nodes(file, nodes, options.target)
        if file.annotations
        else join_nodes(with_full_names(file, nodes), nodes, options.target)
        for file in files
    ]
    return _merge(columns, len(nodes), options, files)


def labels_of_node_table(
    files: Sequence[Table],
    nodes: NodeTable,
    options: LabelOptions,
    unused: Collection[str] = (),
    may_lack_target: bool = False,
) -> Labels:
    """As `labels_of_rows`, for a table whose first column names the nodes of a graph."""
    table, names = nodes.table, nodes.graph.nodes
    key, *others = table.data.column_names

    def target_in(file: Table) -> str | None:
        """A file need not repeat the name of the table's own column."""
        wanted = fold(options.target or "")
        top = [text for column in file.data.columns for text in texts(column[:1])]
        is_named = wanted in map(fold, [*file.data.column_names, *top])
        return options.target if is_named or wanted not in map(fold, others) else None

    columns = [
        join_export(file, Table(table.name, nodes.columns()), len(names), options.target)
        if file.annotations
        else join_nodes(with_full_names(file, names), names, target_in(file), key)
        for file in files
    ]
    if (target := _own_target(columns, table, options.target, unused, may_lack_target)) == key:
        raise InputError(
            f"the first column of {table.name}, {key!r}, must name nodes, not labels",
            code="bad_node_table",
            column=key,
        )
    if target is not None:
        columns.insert(
            0,
            replace(
                own_column(table.data, target), rows=nodes.places, answers=table.answers(target)
            ),
        )
    return replace(_merge(columns, len(names), options, [table, *files]), column=target)


def _own_target(
    columns: list[LabelColumn],
    table: Table,
    target: str | None,
    unused: Collection[str],
    may_lack_target: bool,
) -> str | None:
    """The name of the table's own column of labels, if it has one.

    Without a `target`, it is the column that the files fill in, which would otherwise be a
    feature; so it is none of the `unused` columns, which are not features anyway.
    """
    headers = [column.header for column in columns if column.header]
    own = set(map(fold, table.data.column_names))
    if target is None:
        features = own - set(map(fold, unused))
        target = next((name for name in headers if fold(name) in features), None)
    elif fold(target) not in own:
        if fold(target) in map(fold, headers):
            return None
        if may_lack_target:
            warn(
                f"{table.name} has no column {target!r} yet",
                f"it has {listing(map(repr, table.data.column_names))}",
                code="no_target_column",
                column=target,
            )
            return None
    return None if target is None else table.data.column_names[table.position(target)]


def _merge(
    columns: list[LabelColumn], n_rows: int, options: LabelOptions, tables: Sequence[Table]
) -> Labels:
    decimal = options.decimal or next((table.decimal for table in tables if table.decimal), None)
    numbers = NumberParser(encoding.try_parse_amounts, encoding.parse_amounts)
    return merge_labels(columns, n_rows, replace(options, decimal=decimal), numbers)

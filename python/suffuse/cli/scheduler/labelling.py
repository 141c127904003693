"""`label` on a cluster."""

import argparse
from collections.abc import Iterable, Iterator
from typing import Any

import dask.dataframe as dd
import pyarrow as pa

from suffuse import distributed
from suffuse._base.wording import fold
from suffuse.cli.advice import describe_checks
from suffuse.cli.answer_columns import written_columns
from suffuse.cli.inputs import describe_labels, make_encoder, screened
from suffuse.cli.known_labels import (
    check_rows_are_left,
    label_options,
    labels_of_rows,
    load_label_files,
    no_labels_error,
    with_groups,
)
from suffuse.cli.labelled_options import check_task_options, is_array, search_keywords
from suffuse.cli.options import running
from suffuse.cli.predictions import Reporter, reporter_for
from suffuse.cli.scheduler.features import load_array
from suffuse.cli.scheduler.graphs import load_edges
from suffuse.cli.scheduler.session import connected, header_of, read_parquet, tables_of
from suffuse.cli.summary import Summary
from suffuse.encoding import Encoder, is_id_name
from suffuse.io import Table, images_in, labels_of_nodes, texts, write_tables
from suffuse.targets import Labels, review_target


def label(args: argparse.Namespace, summary: Summary) -> None:
    """Write the input's columns, or else `node` or `row`, and then the columns of the answers."""
    if args.task is not None:
        check_task_options(args.task, args)
    unit, table = "row" if args.graph is None else "node", None
    with connected(args, summary):
        keywords: dict[str, Any] = search_keywords(args) | {"kind": "features"}
        files = load_label_files(args, summary)
        if args.graph is not None:
            edges, directed = load_edges(args, summary)
            data: Any = distributed.check_edges(edges)
            labels = labels_of_nodes(files, data.nodes, label_options(args))
            n_rows, keywords = len(data.nodes), {"directed": directed}
        elif is_array(args):
            n_rows = len(array := load_array(args, summary))
            labels = labels_of_rows(files, Table(args.data, pa.table({})), n_rows, args)
            data = _encode(make_encoder(args), array, args.data, labels, summary)
        elif images_in(args.data):
            args.usage_error("a folder of images has no distributed form; leave out --scheduler")
        else:
            table = read_parquet(args.data, dtype_backend="pyarrow")
            header, n_rows = header_of(table, args.data), len(table)
            labels = _labels_of_table(files, table, n_rows, args, summary)
            encoder = make_encoder(args, header, labels.column)
            data = _encode(encoder, table, args.data, labels, summary)
        if len(labels) == 0:
            raise no_labels_error(labels, unit, args)
        check_task_options(labels.task, args)
        check_rows_are_left(labels, n_rows, args)
        describe_labels(labels, summary, unit)

        results = distributed.label_blocks(labels.task, data, labels, **keywords, **running(args))
        if (recall := results.attrs["recall"]) is not None:
            summary.add("Searched", f"with a recall of {recall:.1%}")
        reporter = reporter_for(results.model, args, labels)
        reporter.describe_model(summary)
        added: list[str] = []
        write_tables(_with_answers(results, table, unit, reporter, added), args.output)
        reporter.describe_answers(summary, unit, "more")
        describe_checks(labels, unit, args, summary)
        row = reporter.first_unreached
        name = repr(data.nodes.item(row)) if unit == "node" else f"data row {row + 1}"
        reporter.warn_of_unreached(summary, unit, name, "label some of them")
    summary.finish(written_columns(added), args.output)


def _encode(encoder: Encoder, data: Any, name: str, labels: Labels, summary: Summary) -> Any:
    return screened(distributed.encode_blocks(encoder, data, name), labels, summary)


def _labels_of_table(
    files: list[Table], table: dd.DataFrame, n_rows: int, args: argparse.Namespace, summary: Summary
) -> Labels:
    columns = _label_columns(files, table, n_rows, args)
    return with_groups(labels_of_rows(files, columns, n_rows, args), columns, args, summary)[0]


def _label_columns(
    files: list[Table], table: dd.DataFrame, n_rows: int, args: argparse.Namespace
) -> Table:
    """The table with only the ids, groups and columns that the labels name. The rest is null."""
    names, named = list(table.columns), {fold(args.target or ""), fold(args.groups or "")}
    for file in files:
        tops = [text for column in file.data.columns for text in texts(column[:1])]
        named |= set(map(fold, [*file.data.column_names, *tops]))
        if review_target(file) is not None:  # Its fingerprints are of whole rows.
            named |= set(map(fold, names))
    columns = []
    for name in names:
        is_needed = fold(name) in named or (files and is_id_name(name))
        columns.append(pa.array(table[name].compute()) if is_needed else pa.nulls(n_rows))
    return Table(args.data, pa.table(columns, names))


def _with_answers(
    results: Iterable[Any],
    table: dd.DataFrame | None,
    unit: str,
    reporter: Reporter,
    added: list[str],
) -> Iterator[pa.Table]:
    """Each block's input rows with their answers. `added` is set to the new columns' names."""
    # The input comes in parts of other sizes than the results.
    inputs = None if table is None else tables_of(table)
    waiting = None if inputs is None else next(inputs)
    for result in results:
        if (n := len(result.nodes)) == 0:
            continue
        if inputs is None or waiting is None:
            rows = pa.table({unit: result.nodes})
        else:
            while len(waiting) < n:
                waiting = pa.concat_tables([waiting, next(inputs)])
            rows, waiting = waiting[:n], waiting[n:]
        answered = reporter.with_answers(rows, result)
        added[:] = answered.column_names[rows.num_columns :]
        yield answered

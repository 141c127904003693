"""Takes a file through a model one batch of rows at a time, so that memory does not grow."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.runtime import Runtime
from suffuse._base.wording import count
from suffuse.cli.batch_messages import BatchMessages
from suffuse.cli.content import folder_of
from suffuse.cli.files import protect_images
from suffuse.cli.labelled_options import is_array
from suffuse.cli.options import running, text_format
from suffuse.cli.summary import Summary
from suffuse.cli.tasks import Task, task_of, written_columns
from suffuse.encoding import ends_in_totals, find_column, with_last_row_empty
from suffuse.io import (
    OpenTable,
    array_batches,
    check_writable,
    images_in,
    open_table,
    texts,
    write_tables,
)
from suffuse.labelling import Model, load_model

# Arrow reads some thirty blocks of text ahead, so they are kept small.
_BLOCK_BYTES = 2**20
# With many classes or features, a row's scores and encoding far outweigh its text.
_ROWS_PER_BATCH = 2**14


def predict_file(args: argparse.Namespace, summary: Summary) -> None:
    """Write the rows of DATA, or their numbers, with the answers of MODEL."""
    check_writable(args.output)
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    task = task_of(load_model(args.model), args)
    summary.record(task=task.name)
    task.describe_targets(args.model, summary)
    task.describe_model(summary)
    model = task.model
    if is_array(args):
        batches = ((rows, rows) for rows in _cut(array_batches(args.data, _BLOCK_BYTES)))
        added = _write(model, batches, args.data, task, args, summary)
    elif images := images_in(args.data):
        if _columns_of_images(model) != _used_columns(model) or len(_used_columns(model)) != 1:
            raise ValueError(
                f"{args.data} holds images, but {args.model} is no model of images alone"
            )
        name = _used_columns(model)[0]
        parts = _cut([pa.table({"file": images})])
        batches = ((rows, rows.rename_columns([name])) for rows in parts)
        added = _write(_for_file(model, args.data, None), batches, args.data, task, args, summary)
    else:
        used = iter(_used_columns(model))
        table = open_table(args.data, text_format(args), _BLOCK_BYTES, known_name=next(used, None))
        with closing(table.batches):
            model = _for_file(model, args.data, table.decimal or table.likely_decimal)
            added = _write(model, _without_totals(table), table.name, task, args, summary)
        for note in table.notes:
            summary.add("Skipped", note)
    task.describe_answers(summary, "row", "new")
    first = f"data row {task.tally.first_unreached + 1}"
    task.tally.warn_of_unreached(
        summary, "row", first, "such rows are empty, or far from all that the model has seen"
    )
    summary.finish(written_columns(added), args.output)


def _used_columns(model: Model[Any]) -> list[str]:
    return [name for name, use in model.columns.items() if use.kind != "left out"]


def _columns_of_images(model: Model[Any]) -> list[str]:
    return [name for name, use in model.columns.items() if use.kind == "images"]


def _for_file(model: Model[Any], path: str, decimal: str | None) -> Model[Any]:
    """`model`, for a file that has its own folder, and may have another decimal mark."""
    if model.predictor is None:
        return model
    encoder = model.predictor.encoder.with_folder(folder_of(path))
    encoder = encoder if decimal is None else encoder.with_decimal(decimal)
    return replace(model, predictor=replace(model.predictor, encoder=encoder))


def _write(
    model: Model[Any],
    batches: Iterable[tuple[Any, Any]],
    name: str,
    task: Task,
    args: argparse.Namespace,
    summary: Summary,
) -> list[str]:
    """Write each batch's rows with the answers for its features; give the added columns' names."""
    messages, tally = BatchMessages(), task.tally
    added: list[str] = []
    folder = folder_of(args.data)

    def answered(rows: Any, features: Any) -> pa.Table:
        start, is_table = tally.n_rows, isinstance(rows, pa.Table)
        summary.record(n_columns=int(np.prod(rows.shape[1:])))
        with messages.after(start, name):
            result = model.predict(features, **running(args))
        for column in _columns_of_images(model):
            cells = features.column(find_column(features.column_names, column, name))
            protect_images(args, folder, texts(cells))
        shown = rows if is_table else pa.table({"row": start + np.arange(rows.shape[0])})
        table = task.answered(shown, result, np.zeros(len(shown), bool))
        added[:] = table.column_names[shown.num_columns :]
        return table

    write_tables(starmap(answered, batches), args.output)
    summary.add("Read", f"{count(tally.n_rows, 'row')} of {name}", n_rows=tally.n_rows)
    messages.warn(summary)
    return added


def _without_totals(table: OpenTable) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each batch as it is, and as the model is to see it. No one batch shows a line of totals."""
    batches = _cut(table.batches)
    last = next(batches)
    for following in batches:
        yield last, last
        last = following
    has_totals = ends_in_totals(last, table.read_again(), table.name)
    yield last, with_last_row_empty(last) if has_totals else last


def _cut(batches: Iterable[Any]) -> Iterator[Any]:
    """An empty batch is kept: it may be all that there is to take the header from."""
    for batch in batches:
        for start in range(0, max(batch.shape[0], 1), _ROWS_PER_BATCH):
            yield batch[start : start + _ROWS_PER_BATCH]

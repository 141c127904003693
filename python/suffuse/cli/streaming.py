"""Takes a file through a model one batch of rows at a time, so that memory does not grow."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, starmap
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._runtime import Runtime
from suffuse._wording import count, listing
from suffuse.cli.batch_messages import BatchMessages
from suffuse.cli.inputs import text_format
from suffuse.cli.labelled_options import is_array
from suffuse.cli.models import with_class_numbers, with_decimal
from suffuse.cli.predictions import Predictions
from suffuse.cli.summary import Summary, describe_method
from suffuse.encoding import ends_in_totals, with_last_row_empty
from suffuse.io import (
    OpenTable,
    array_batches,
    check_writable,
    open_table,
    with_columns,
    write_tables,
)
from suffuse.labelling import ClassesModel, load_model

# Arrow reads some thirty blocks of text ahead, so they are kept small.
_BLOCK_BYTES = 2**20
# With many classes or features, a row's scores and encoding far outweigh its text.
_ROWS_PER_BATCH = 2**14


def predict_file(args: argparse.Namespace, summary: Summary) -> None:
    """Write the rows of DATA, or their numbers, with the answers of MODEL."""
    check_writable(args.output)
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    model, classes = with_class_numbers(load_model(args.model))
    _describe_model(model, classes, args.model, summary)
    predictions = Predictions(classes, args.min_confidence)
    if is_array(args):
        batches = ((rows, rows) for rows in _cut(array_batches(args.data, _BLOCK_BYTES)))
        added = _write(model, batches, args.data, predictions, args, summary)
    else:
        used = (name for name, use in model.columns.items() if use.kind != "left out")
        table = open_table(args.data, text_format(args), _BLOCK_BYTES, known_name=next(used, None))
        with closing(table.batches):
            model = with_decimal(model, table.decimal or table.likely_decimal)
            added = _write(model, _without_totals(table), table.name, predictions, args, summary)
        for note in table.notes:
            summary.add("Skipped", note)
    predictions.describe(summary, "row", "new")
    first = f"data row {predictions.first_unreached + 1}"
    predictions.warn_of_unreached(
        summary, "row", first, "such rows are empty, or far from all that the model has seen"
    )
    summary.finish(" and ".join(added), args.output)


def _describe_model(model: ClassesModel, classes: pa.Array, path: str, summary: Summary) -> None:
    names = [str(name) for name in classes.to_pylist()]
    kinds = count(len(names), "class", "classes")
    summary.add("Model", f"{path}, with {kinds}: {listing(names)}", classes=names)
    describe_method(model, summary)


def _write(
    model: ClassesModel,
    batches: Iterable[tuple[Any, Any]],
    name: str,
    predictions: Predictions,
    args: argparse.Namespace,
    summary: Summary,
) -> list[str]:
    """Write each batch's rows with the answers for its features; give the added columns' names."""
    messages = BatchMessages()

    def answered(rows: Any, features: Any) -> pa.Table:
        start, is_table = predictions.n_rows, isinstance(rows, pa.Table)
        summary.record(n_columns=int(np.prod(rows.shape[1:])))
        with messages.after(start, name):
            result = model.predict(features, n_jobs=args.jobs)
        shown = rows if is_table else pa.table({"row": start + np.arange(len(rows))})
        return with_columns(shown, predictions.columns(result))

    parts = starmap(answered, batches)
    first = next(parts)
    write_tables(chain([first], parts), args.output)
    summary.add("Read", f"{count(predictions.n_rows, 'row')} of {name}", n_rows=predictions.n_rows)
    messages.warn(summary)
    return list(first.column_names[-2:])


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
        for start in range(0, max(len(batch), 1), _ROWS_PER_BATCH):
            yield batch[start : start + _ROWS_PER_BATCH]

"""Runs a model over a file one batch of rows at a time, so that memory use stays constant."""

import argparse
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError, SuffuseError
from suffuse._base.keys import texts
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, listing
from suffuse.cli.content import folder_of
from suffuse.cli.files import protect_images
from suffuse.cli.labelled_options import is_array
from suffuse.cli.options import running, text_format
from suffuse.cli.predictions import Reporter, reporter_for, written_columns
from suffuse.cli.remedies import revised
from suffuse.cli.summary import Summary
from suffuse.encoding import ends_in_totals, find_column, with_last_row_empty
from suffuse.io import OpenTable, array_batches, check_writable, images_in, open_table, write_tables
from suffuse.labelling import Model, load_model

# Arrow reads some thirty blocks of text ahead, so they are kept small.
_BLOCK_BYTES = 2**20
# With many classes or features, a row's scores and encoding far outweigh its text.
_ROWS_PER_BATCH = 2**14
# What is wrong with a cell, for the codes of the errors that name one.
_CELL_PROBLEMS = {
    "bad_shape": "a list whose length differs from those that were fitted",
    "not_finite": "a number that is not finite or is too large",
    "not_numeric": "a value that is not a number",
}


def predict_file(args: argparse.Namespace, summary: Summary) -> None:
    """Write the rows of DATA, or their numbers, with the answers of MODEL."""
    check_writable(args.output)
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    reporter = reporter_for(load_model(args.model), args)
    summary.record(task=reporter.task)
    reporter.describe_targets(args.model, summary)
    reporter.describe_model(summary)
    model = reporter.model
    if is_array(args):
        batches = ((rows, rows) for rows in _split(array_batches(args.data, _BLOCK_BYTES)))
        added = _write(model, batches, args.data, reporter, args, summary)
    elif images := images_in(args.data):
        if _columns_of_images(model) != _used_columns(model) or len(_used_columns(model)) != 1:
            raise InputError(
                f"{args.data} holds images, but {args.model} is no model of images alone",
                code="wrong_model",
            )
        name = _used_columns(model)[0]
        parts = _split([pa.table({"file": images})])
        batches = ((rows, rows.rename_columns([name])) for rows in parts)
        added = _write(
            _for_file(model, args.data, None), batches, args.data, reporter, args, summary
        )
    else:
        used = iter(_used_columns(model))
        table = open_table(args.data, text_format(args), _BLOCK_BYTES, known_name=next(used, None))
        with closing(table.batches):
            model = _for_file(model, args.data, table.decimal or table.likely_decimal)
            added = _write(model, _without_totals(table), table.name, reporter, args, summary)
        for note in table.notes:
            summary.add("Skipped", note)
    reporter.describe_answers(summary, "row", "new")
    first = f"data row {reporter.first_unreached + 1}"
    reporter.warn_of_unreached(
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
    if decimal is not None:
        encoder = model.predictor.encoder.with_decimal(decimal)
        model = replace(model, predictor=replace(model.predictor, encoder=encoder))
    return model.with_folder(folder_of(path))


def _write(
    model: Model[Any],
    batches: Iterable[tuple[Any, Any]],
    name: str,
    reporter: Reporter,
    args: argparse.Namespace,
    summary: Summary,
) -> list[str]:
    """Write each batch's rows with the answers for its features; give the added columns' names."""
    caught: list[Warning | str] = []
    predictor, runtime = model.checked_predictor(), Runtime(args.jobs, running(args)["progress"])
    added: list[str] = []
    folder = folder_of(args.data)

    def answered(rows: Any, features: Any) -> pa.Table:
        start, is_table = reporter.n_rows, isinstance(rows, pa.Table)
        summary.record(n_columns=int(np.prod(rows.shape[1:])))
        with _rows_counted_from(start, name, is_table, caught):
            result = model.decode(*predictor(features, runtime, name))
        for column in _columns_of_images(model):
            cells = features.column(find_column(features.column_names, column, name))
            protect_images(args, folder, texts(cells))
        shown = rows if is_table else pa.table({"row": start + np.arange(rows.shape[0])})
        table = reporter.with_answers(shown, result)
        added[:] = table.column_names[shown.num_columns :]
        return table

    write_tables(starmap(answered, batches), args.output)
    summary.add("Read", f"{count(reporter.n_rows, 'row')} of {name}", n_rows=reporter.n_rows)
    for warning in _merged(caught):
        summary.warn(warning)
    return added


@contextmanager
def _rows_counted_from(
    start: int, name: str, is_table: bool, caught: list[Warning | str]
) -> Iterator[None]:
    """Collect a batch's warnings in `caught`, and count rows from the start of the file `name`."""
    try:
        with warnings.catch_warnings(record=True) as records:
            yield
    except SuffuseError as error:
        if error.row is None or start == 0:
            raise
        error.row += start
        row = f"in data row {error.row + 1}" if is_table else f"at row {error.row}"
        what = _CELL_PROBLEMS.get(error.code, "a cell that cannot be used")
        problem = f"{name} has {what} {row}, column {error.column!r}"
        raise revised(error, problem, error.remedy) from None
    for warning in (record.message for record in records):
        if isinstance(warning, SuffuseError) and warning.row is not None:
            warning.row += start
        caught.append(warning)


def _merged(caught: list[Warning | str]) -> list[object]:
    """Each warning once, with the unparsable cells of a column counted over all batches."""
    merged: dict[object, Any] = {}
    for warning in caught:
        if not (isinstance(warning, SuffuseError) and warning.code == "unparsable_cells"):
            merged[str(warning)] = warning
            continue
        first = merged.get(key := (warning.code, warning.column), warning)
        if first is not warning:
            first.details["count"] += warning.details["count"]
        merged[key] = revised(
            first,
            f"column {first.column!r} holds {first.details['kind']}, but also "
            f"{listing(map(repr, first.details['cells']), 3)} (first in data row {first.row + 1})",
            f"{count(first.details['count'], 'such cell')} counted as empty",
        )
    return list(merged.values())


def _without_totals(table: OpenTable) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each batch, and its features. A final row of totals shows only against the whole file."""
    batches = _split(table.batches)
    last = next(batches)
    for following in batches:
        yield last, last
        last = following
    has_totals = ends_in_totals(last, table.read_again(), table.name)
    yield last, with_last_row_empty(last) if has_totals else last


def _split(batches: Iterable[Any]) -> Iterator[Any]:
    """Split large batches. An empty one is kept, because it carries the header."""
    for batch in batches:
        for start in range(0, max(batch.shape[0], 1), _ROWS_PER_BATCH):
            yield batch[start : start + _ROWS_PER_BATCH]

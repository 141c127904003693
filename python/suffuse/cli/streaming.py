"""Runs a model over a file one batch of rows at a time, so that memory use stays constant."""

import argparse
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, islice, starmap
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError, SuffuseError
from suffuse._base.keys import texts
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, listing
from suffuse.cli.answer_columns import written_columns
from suffuse.cli.content import describe_other_files, folder_of
from suffuse.cli.files import protect_images
from suffuse.cli.labelled_options import is_array, is_h5ad
from suffuse.cli.options import running, text_format
from suffuse.cli.predictions import Reporter, reporter_for
from suffuse.cli.remedies import revised
from suffuse.cli.row_sample import RowSample
from suffuse.cli.single_cell import check_output_of_rows, load_cells, write_rows
from suffuse.cli.summary import Summary
from suffuse.encoding import (
    deduplicate_names,
    find_column,
    find_columns,
    names_in_use,
)
from suffuse.io import array_batches, folder_contents, open_table, write_tables
from suffuse.labelling import Drift, Model, load_model

# Arrow reads some thirty blocks of text ahead, so they are kept small.
_BLOCK_BYTES = 2**20
# With many classes or features, a row's scores and encoding far outweigh its text.
_ROWS_PER_BATCH = 2**14
# The test for drift needs half as many, but skips empty rows.
_SAMPLE_ROWS = 1000
# What is wrong with a cell, for the codes of the errors that name one.
_CELL_PROBLEMS = {
    "bad_shape": "a list whose length differs from those that were fitted",
    "not_finite": "a number that is not finite or is too large",
    "not_numeric": "a value that is not a number",
}

# The rows that are written, and their features.
Batch = tuple[Any, Any]


def predict_file(args: argparse.Namespace, summary: Summary) -> None:
    """Write the rows of DATA, or their numbers, with the answers of MODEL."""
    check_output_of_rows(args)
    pa.set_cpu_count(Runtime(args.jobs).n_threads)
    reporter = reporter_for(load_model(args.model), args)
    summary.record(task=reporter.task)
    reporter.describe_targets(args.model, summary)
    model = reporter.model
    if is_array(args):
        added = _write(model, lambda: _array_batches(args.data), args.data, reporter, args, summary)
    elif is_h5ad(args.data):
        added = _write_cells(reporter, args, summary)
    elif images := (contents := folder_contents(args.data)).images:
        names = names_in_use(model.columns)
        if _columns_of_images(model) != names or len(names) != 1:
            raise InputError(
                f"{args.data} holds images, but {args.model} is no model of images alone",
                code="wrong_model",
            )
        describe_other_files(contents, summary)
        batches = [(p, p.rename_columns(names)) for p in _split([pa.table({"file": images})])]
        model = _for_file(model, args.data, None)
        added = _write(model, lambda: iter(batches), args.data, reporter, args, summary)
    else:
        used = iter(names_in_use(model.columns))
        table = open_table(args.data, text_format(args), _BLOCK_BYTES, known_name=next(used, None))
        with closing(table.batches):
            model = _for_file(model, args.data, table.decimal or table.likely_decimal)
            # Only the first pass takes the notes, and words the errors of reading.
            passes = chain([table.batches], iter(table.read_again, None))
            added = _write(
                model,
                lambda: ((part, part) for part in _split(next(passes))),
                table.name,
                reporter,
                args,
                summary,
            )
        for note in table.notes:
            summary.add("Skipped", note)
    reporter.describe_model(summary)
    reporter.describe_answers(summary, "row", "new")
    first = f"data row {reporter.first_unreached + 1}"
    reporter.warn_of_unreached(
        summary, "row", first, "such rows are empty, or far from all that the model has seen"
    )
    summary.finish(written_columns(added), args.output)


def _write_cells(reporter: Reporter, args: argparse.Namespace, summary: Summary) -> list[str]:
    """Predict the cells of an .h5ad file at once, since its `obs` is in memory anyway."""
    (cells, obs), model = load_cells(args, summary), reporter.model
    runtime = Runtime(args.jobs, running(args)["progress"])
    answers, nodes = model.checked_predictor()(model.features_in(cells), runtime, args.data)
    if answers.drift is not None:
        answers.drift.warn()
        reporter.withhold_estimates()
    table = reporter.with_answers(obs.data, result := model.decode(answers, nodes))
    added = write_rows(table, cells, result, {"model": args.model}, args.output)
    return added or table.column_names[obs.data.num_columns :]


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


class _FilePredictor:
    """Predicts the batches of the file `name`, and tests the file for drift once, as a whole.

    A single batch is tested as it is predicted. Several are tested on a random sample of all their
    rows, because any one batch of a sorted file is unlike the fitted rows.
    """

    def __init__(self, model: Model[Any], name: str, runtime: Runtime) -> None:
        self._model, self._predictor = model, model.checked_predictor()
        self._name, self._runtime = name, runtime
        self._is_one_batch = False
        self._sample: RowSample | None = None
        self.drift: Drift | None = None
        self.caught: list[Warning | str] = []

    def batches(self, read: Callable[[], Iterator[Batch]], test_first: bool) -> Iterator[Batch]:
        """The batches to predict. With `test_first`, which costs a pass, `drift` is then known."""
        with warnings.catch_warnings(record=True) as records:
            rest = read()
            first = list(islice(rest, 2))
            batches, self._is_one_batch = chain(first, rest), len(first) == 1
            if not self._is_one_batch and self._predictor.profile is not None:
                self._sample = RowSample(_SAMPLE_ROWS)
            if test_first and self._sample is not None:
                for _, features in batches:
                    self._sample.add(self._used(features))
                self.test_sample()
                return read()  # It gives the same warnings again.
        self.caught += [record.message for record in records]
        return batches

    def predict(self, features: Any, start: int) -> Any:
        """The result for the batch that begins at the row `start`."""
        numbers = range(start, start + features.shape[0])
        with _rows_numbered(numbers, self._name, isinstance(features, pa.Table), self.caught):
            answers, nodes = self._predictor(
                features, self._runtime, self._name, test_drift=self._is_one_batch
            )
        if self._sample is not None:
            self._sample.add(self._used(features))
        self.drift = self.drift or answers.drift
        return self._model.decode(answers._replace(drift=self.drift), nodes)

    def test_sample(self) -> None:
        """Set `drift` from the rows that were sampled, unless that has been done."""
        sample, self._sample = self._sample, None
        if sample is None:
            return
        # The batches give the same warnings.
        with _rows_numbered(
            sample.numbers.tolist(), self._name, isinstance(sample.rows, pa.Table), []
        ):
            self.drift = self._predictor(sample.rows, self._runtime, self._name)[0].drift

    def _used(self, features: Any) -> Any:
        """Without the columns that are only copied, which may be large or of any type."""
        if not (isinstance(features, pa.Table) and (used := names_in_use(self._model.columns))):
            return features
        positions = find_columns(deduplicate_names(features.column_names), used, self._name)
        return features.select(positions).rename_columns(used)


def _write(
    model: Model[Any],
    read: Callable[[], Iterator[Batch]],
    name: str,
    reporter: Reporter,
    args: argparse.Namespace,
    summary: Summary,
) -> list[str]:
    """Write each batch's rows with the answers for its features; give the added columns' names."""
    predictor = _FilePredictor(model, name, Runtime(args.jobs, running(args)["progress"]))
    added: list[str] = []
    folder = folder_of(args.data)

    def answered(rows: Any, features: Any) -> pa.Table:
        start, is_table = reporter.n_rows, isinstance(rows, pa.Table)
        summary.record(n_columns=int(np.prod(rows.shape[1:])))
        result = predictor.predict(features, start)
        for column in _columns_of_images(model):
            cells = features.column(find_column(features.column_names, column, name))
            protect_images(args, folder, texts(cells))
        shown = rows if is_table else pa.table({"row": start + np.arange(rows.shape[0])})
        table = reporter.with_answers(shown, result)
        added[:] = table.column_names[shown.num_columns :]
        return table

    batches = predictor.batches(read, test_first=reporter.output_depends_on_drift)
    write_tables(starmap(answered, batches), args.output)
    summary.add("Read", f"{count(reporter.n_rows, 'row')} of {name}", n_rows=reporter.n_rows)
    for warning in _merged(predictor.caught):
        summary.warn(warning)
    predictor.test_sample()
    if predictor.drift is not None:
        predictor.drift.warn()
        reporter.withhold_estimates()
    return added


@contextmanager
def _rows_numbered(
    numbers: Sequence[int], name: str, is_table: bool, caught: list[Warning | str]
) -> Iterator[None]:
    """Collect some rows' warnings in `caught`, and name the rows by their `numbers` in the file."""
    try:
        with warnings.catch_warnings(record=True) as records:
            yield
    except SuffuseError as error:
        if error.row is None or numbers[error.row] == error.row:
            raise
        error.row = numbers[error.row]
        row = f"in data row {error.row + 1}" if is_table else f"at row {error.row}"
        what = _CELL_PROBLEMS.get(error.code, "a cell that cannot be used")
        problem = f"{name} has {what} {row}, column {error.column!r}"
        raise revised(error, problem, error.remedy) from None
    for warning in (record.message for record in records):
        if isinstance(warning, SuffuseError) and warning.row is not None:
            warning.row = numbers[warning.row]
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


def _array_batches(path: str) -> Iterator[Batch]:
    return ((rows, rows) for rows in _split(array_batches(path, _BLOCK_BYTES)))


def _split(batches: Iterable[Any]) -> Iterator[Any]:
    """Split large batches. An empty one is kept, because it carries the header."""
    for batch in batches:
        for start in range(0, max(batch.shape[0], 1), _ROWS_PER_BATCH):
            yield batch[start : start + _ROWS_PER_BATCH]

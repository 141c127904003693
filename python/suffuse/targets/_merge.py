"""Merges the labels of a table's column and of label files into one `Labels`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from suffuse._base import cells
from suffuse._base.errors import InputError, warn
from suffuse._base.wording import count, listing
from suffuse.targets._cells import (
    CellParser,
    LabelOptions,
    NumberParser,
    ParsedCells,
    factorize_lists,
)
from suffuse.targets._classes import class_labels
from suffuse.targets._join import LabelColumn, some_lines
from suffuse.targets._labels import Labels, Source, TaskName
from suffuse.targets._spelling import normalize
from suffuse.targets._tags import tag_labels
from suffuse.targets._values import value_labels
from suffuse.targets._votes import Ballots, check_look_like_votes, with_weak_labels

# A source may have this many classes and share none with the others.
_MAX_OWN_CLASSES = 2


def merge_labels(
    columns: Sequence[LabelColumn], n_rows: int, options: LabelOptions, numbers: NumberParser
) -> Labels:
    """The labels that `columns` give `n_rows` rows. They may repeat a label, but not contradict it.

    A label that is repeated counts as coming from the first of its sources.
    """
    if not columns:
        return Labels.empty()
    if n_disputed := _count_disputed(columns):
        votes = [vote for column in columns for vote in annotators_votes(column)]
        kinds = [column.cells.type for _, column in votes]
        are_classes = not any(pa.types.is_nested(t) or pa.types.is_floating(t) for t in kinds)
        if options.allows_votes and are_classes and options.task in (None, "classes"):
            options = replace(options, task="classes", has_weak_labels=True)
            labels = merge_labels([c for c in columns if not c.answers], n_rows, options, numbers)
            ballots = merge_votes(votes, n_rows, options, numbers, guard=False)
            return with_weak_labels(labels, ballots, n_rows)
        warn(
            f"annotators disagree on {count(n_disputed, 'row')}, which therefore have no label",
            "only classes can be combined as votes, by label, suggest and audit",
            code="annotators_disagree",
        )
    if any(column.overridden is not None for column in columns):
        columns = _without_overridden(columns)
        options = replace(options, task=options.task or "classes")
    rows = np.concatenate([column.rows for column in columns])
    has_gaps = not np.bincount(rows[rows >= 0], minlength=n_rows).all()
    parsed = _parse(columns, options, numbers, has_gaps)
    filled = np.flatnonzero(parsed.codes >= 0)
    _check_rows(columns, rows, filled, parsed, n_rows)

    labelled, first = np.unique(rows[filled], return_index=True)
    purposes = np.concatenate([column.purposes for column in columns])
    drawn = rows[(purposes == "check") & (rows >= 0)]
    ends = np.cumsum([len(column.rows) for column in columns])
    labels = replace(
        _as_labels(parsed, labelled, parsed.codes[filled[first]], n_rows),
        sources=tuple(Source(column.source) for column in columns),
        source_ids=np.searchsorted(ends, filled[first], "right"),
        skipped_checks=np.setdiff1d(drawn, labelled),
        markers_found=parsed.markers_found,
    )
    for column in columns:
        if column.actions is not None:
            labels = labels.with_bulk(column.source, column.rows, column.actions)
    suggested = rows[filled[purposes[filled] == "learn"]]
    return labels.with_purpose(suggested, "learn").with_purpose(drawn, "check")


def annotators_votes(column: LabelColumn) -> list[tuple[str, LabelColumn]]:
    """The name and the answers of each annotator in the export of an annotation tool."""
    return [
        (name, some_lines(column, f"{name} in {column.source}", lines, pa.chunked_array([given])))
        for name, lines, given in column.answers
    ]


def _count_disputed(columns: Sequence[LabelColumn]) -> int:
    """The number of rows to which annotators gave different labels."""
    answers = {
        (row, str(cell))
        for column in columns
        for _, lines, given in column.answers
        for row, cell in zip(column.rows[lines].tolist(), given.to_pylist(), strict=True)
    }
    return sum(n > 1 for n in Counter(row for row, _ in answers if row >= 0).values())


def merge_votes(
    columns: Sequence[tuple[str, LabelColumn]],
    n_rows: int,
    options: LabelOptions,
    numbers: NumberParser,
    guard: bool,
) -> list[Ballots]:
    """The votes of each named source, which may have several `columns` and repeat a vote.

    With `guard`, a source whose votes do not look like classes is refused.
    """
    by_source: dict[str, list[LabelColumn]] = {}
    for name, column in columns:
        if pa.types.is_nested(column.cells.type):
            raise InputError(f"{column.source} holds lists, not one vote a row", code="bad_type")
        by_source.setdefault(name, []).append(column)
    arrays = [cells.decoded(column.cells) for own in by_source.values() for column in own]
    has_gaps = sum(map(len, arrays)) < n_rows * len(by_source)
    parsed = CellParser(_concatenate(arrays), "the table of votes", options, numbers).as_classes(
        has_gaps
    )
    classes, ballots, start = parsed.distinct.to_pylist(), [], 0
    if len({normalize(str(name)) for name in classes}) < len(classes):
        raise InputError(
            f"votes cannot keep classes apart by spelling alone: {listing(map(repr, classes))}",
            "rename them",
            code="ambiguous_votes",
        )
    for name, own in by_source.items():
        rows = np.concatenate([column.rows for column in own])
        part, start = parsed._replace(codes=parsed.codes[start:][: len(rows)]), start + len(rows)
        filled = np.flatnonzero(part.codes >= 0)
        _check_rows(own, rows, filled, part, n_rows)
        voted, first = np.unique(rows[filled], return_index=True)
        used, codes = np.unique(part.codes[filled[first]], return_inverse=True)
        ballots.append(Ballots(name, voted, codes, [classes[code] for code in used]))
    if guard:
        check_look_like_votes(ballots, _MAX_OWN_CLASSES)
    return ballots


def _without_overridden(columns: Sequence[LabelColumn]) -> list[LabelColumn]:
    """Empty the cells of other sources for the rows that a review file corrects or withdraws."""
    rows = np.concatenate([each.overridden for each in columns if each.overridden is not None])

    def emptied(column: LabelColumn) -> LabelColumn:
        lines = pa.array(np.arange(len(column.rows)), mask=np.isin(column.rows, rows))
        return replace(column, cells=cells.decoded(column.cells).take(lines))

    return [emptied(column) if column.overridden is None else column for column in columns]


def _parse(
    columns: Sequence[LabelColumn], options: LabelOptions, numbers: NumberParser, has_gaps: bool
) -> ParsedCells:
    """Parse the cells of all columns together, so that they agree on the task and the classes."""
    sources = " with ".join(column.source for column in columns)
    arrays = [cells.decoded(column.cells) for column in columns]
    if kind := next((array.type for array in arrays if pa.types.is_nested(array.type)), None):
        # In JSON, a field that is null in every record has no type.
        arrays = [
            pa.chunked_array([pa.nulls(len(a), kind)]) if a.null_count == len(a) else a
            for a in arrays
        ]
        return _parse_lists(arrays, sources, options)
    parser = CellParser(_concatenate(arrays), sources, options, numbers)
    task = options.task or parser.infer_task()
    if task == "classes":
        return parser.as_classes(has_gaps)
    _check_task(task, sources, options, listing(map(repr, parser.label_counts), 4))

    def describe_cell(number: int) -> str:
        column, line = _locate(columns, number)
        return f"{column.source} gives {column.describe_row(line)}"

    return parser.as_values(describe_cell) if task == "values" else parser.as_tags()


def _parse_lists(arrays: list[pa.ChunkedArray], sources: str, options: LabelOptions) -> ParsedCells:
    types = {array.type for array in arrays}
    item_types = {getattr(kind, "value_type", None) for kind in types}
    if len(item_types) > 1 or None in item_types or any(map(pa.types.is_nested, item_types)):
        raise InputError(
            f"{sources} holds {listing(sorted(map(str, types)))}",
            "give one label a row, or lists of tags of one type",
            code="bad_type",
        )
    if options.task not in (None, "tags"):
        raise InputError(
            f"{sources} holds lists of tags, not {options.task}",
            "leave out task=",
            code="task_contradicts_lists",
        )
    _check_task("tags", sources, options, None)
    codes, distinct = factorize_lists([tags for array in arrays for tags in array.to_pylist()])
    return ParsedCells("tags", codes, distinct, separator=options.tag_separator)


def _check_task(task: TaskName, sources: str, options: LabelOptions, examples: str | None) -> None:
    """Refuse values and tags if the caller needs classes. Lists come without `examples`."""
    if options.needs_classes is None:
        return
    what = "measured values" if task == "values" else "lists of tags"
    problem = f"{options.needs_classes} needs classes, but {sources} seems to hold {what}"
    if examples is None:
        raise InputError(problem, "give one label a row", code="wrong_task", task=task)
    remedy = 'to take each as a class, pass task="classes"'
    raise InputError(f"{problem}: {examples}", remedy, code="needs_classes", task=task)


def _concatenate(arrays: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """All the cells, in their own type if they share one, and otherwise as text."""
    kind = arrays[0].type
    if cells.is_text(kind) or pa.types.is_null(kind) or any(a.type != kind for a in arrays):
        kind = pa.string()
    return pa.chunked_array([chunk for a in arrays for chunk in a.cast(kind).chunks], kind)


def _check_rows(
    columns: Sequence[LabelColumn],
    rows: np.ndarray,
    filled: np.ndarray,
    parsed: ParsedCells,
    n_rows: int,
) -> None:
    """Refuse a label for a row that does not exist, and two different labels for one row."""
    for cell in filled[rows[filled] < 0][:1]:
        column, line = _locate(columns, cell)
        what, remedy, code = column.mismatch
        problem = f"{column.source} labels {column.describe_row(line)}, which is {what}"
        raise InputError(problem, remedy, code=code)
    codes = np.full(n_rows, -1)
    codes[rows[filled]] = parsed.codes[filled]
    for first in filled[codes[rows[filled]] != parsed.codes[filled]][:1]:
        last = filled[rows[filled] == rows[first]][-1]
        (column, _), (other, line) = _locate(columns, first), _locate(columns, last)
        one, two = parsed.distinct.take(parsed.codes[[first, last]]).to_pylist()
        subject = f"{column.source} and {other.source} label"
        if column is other:
            subject = f"{other.source} labels"
        raise InputError(
            f"{subject} {other.describe_row(line)} both {one!r} and {two!r}",
            "keep one",
            code="conflicting_labels",
            row=int(rows[first]),
        )


def _locate(columns: Sequence[LabelColumn], number: int) -> tuple[LabelColumn, int]:
    """The column and the line of a cell, from its position among the cells of all columns."""
    for column in columns:
        if number < len(column.rows):
            break
        number -= len(column.rows)
    return column, number


def _as_labels(parsed: ParsedCells, rows: np.ndarray, codes: np.ndarray, n_rows: int) -> Labels:
    """Row `rows[i]` has the label `parsed.distinct[codes[i]]`."""
    distinct = parsed.distinct
    if parsed.task == "values":
        return value_labels(rows, np.asarray(distinct)[codes])
    if parsed.task == "tags":
        return tag_labels(rows, distinct.take(codes).to_pylist(), parsed.separator)
    lacks_numpy_type = pa.types.is_decimal(distinct.type) or pa.types.is_time(distinct.type)
    classes = distinct.cast(pa.string()) if lacks_numpy_type else distinct
    labels = class_labels(rows, codes, classes.to_numpy(zero_copy_only=False), n_rows)
    return replace(labels, arrow_classes=distinct)

"""Merges the labels of a table's column and of files into one for each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from suffuse._base import cells
from suffuse._base.wording import listing
from suffuse.io.label_cells import LabelCells, Labels, Reading, distinct_lists
from suffuse.io.label_files import Entries
from suffuse.io.origins import Origins
from suffuse.targets import TaskName


def read_labels(sources: Sequence[Entries], n_rows: int, reading: Reading) -> Labels:
    """The labels that `sources` give `n_rows` rows. They may repeat, but not contradict."""
    if not sources:
        return Labels(np.full(n_rows, -1), pa.array([], pa.string()), [])
    if any(source.overruled is not None for source in sources):
        sources, reading = _as_reviewed(sources), replace(reading, task=reading.task or "classes")
    rows = np.concatenate([source.rows for source in sources])
    has_gaps = not np.bincount(rows[rows >= 0], minlength=n_rows).all()
    given, entry = _read_cells(sources, reading, has_gaps), partial(_entry, sources)
    labelled = np.flatnonzero(given.codes >= 0)
    for stray in labelled[rows[labelled] < 0][:1]:
        source, line = entry(stray)
        raise ValueError(f"{source.place} labels {source.name(line)}, which is {source.stray}")
    codes = np.full(n_rows, -1)
    codes[rows[labelled]] = given.codes[labelled]
    for first in labelled[codes[rows[labelled]] != given.codes[labelled]][:1]:
        last = labelled[rows[labelled] == rows[first]][-1]
        (source, _), (other, line) = entry(first), entry(last)
        one, two = given.decode(given.codes[[first, last]]).to_pylist()
        who = (
            f"{other.place} labels"
            if source is other
            else f"{source.place} and {other.place} label"
        )
        raise ValueError(f"{who} {other.name(line)} both {one!r} and {two!r}; keep one")
    return replace(given, codes=codes, origins=Origins.of(sources, given.codes >= 0))


def class_shares(given: Mapping[str, float], labels: Labels) -> list[float]:
    """The shares of --class-prior, in the order of the classes."""
    classes = labels.classes.cast(pa.string()).to_pylist()
    if set(given) != set(classes):
        raise ValueError(
            f"--class-prior names {listing(map(repr, given))}, "
            f"but the classes are {listing(map(repr, classes))}; give a share for each"
        )
    return [given[name] for name in classes]


def _as_reviewed(sources: Sequence[Entries]) -> list[Entries]:
    """Empty the cells that a file of `review` overrules: those of every other kind of source."""
    rows = np.concatenate([each.overruled for each in sources if each.overruled is not None])

    def emptied(source: Entries) -> Entries:
        lines = pa.array(np.arange(len(source.rows)), mask=np.isin(source.rows, rows))
        return replace(source, cells=cells.decoded(source.cells).take(lines))

    return [emptied(source) if source.overruled is None else source for source in sources]


def _entry(sources: Sequence[Entries], number: int) -> tuple[Entries, int]:
    """The source of a cell among those of all, and its line there."""
    for source in sources:
        if number < len(source.rows):
            break
        number -= len(source.rows)
    return source, number


def _read_cells(sources: Sequence[Entries], reading: Reading, has_gaps: bool) -> Labels:
    """The label in each cell of all the sources."""
    place = " with ".join(source.place for source in sources)
    columns = [cells.decoded(source.cells) for source in sources]
    if any(pa.types.is_nested(column.type) for column in columns):
        return _read_lists(columns, place, reading)
    found = LabelCells(_one_column(columns), place, reading)
    task = reading.task or found.find_task()
    if task == "classes":
        return found.as_classes(has_gaps)
    advice = f": {found.examples()}; to take each as a class, pass --task classes"
    _check_task(task, place, reading, advice)

    def name_cell(number: int) -> str:
        source, line = _entry(sources, number)
        return f"{source.place} gives {source.name(line)}"

    return found.as_values(name_cell) if task == "values" else found.as_tags()


def _read_lists(columns: list[pa.ChunkedArray], place: str, reading: Reading) -> Labels:
    kinds = {column.type for column in columns}
    items = {getattr(kind, "value_type", None) for kind in kinds}
    if len(items) > 1 or None in items or any(map(pa.types.is_nested, items)):
        raise ValueError(
            f"{place} holds {listing(sorted(map(str, kinds)))}; give one label a row, "
            "or lists of tags of one type"
        )
    if reading.task not in (None, "tags"):
        raise ValueError(f"{place} holds lists of tags, not {reading.task}; leave out --task")
    _check_task("tags", place, reading, "; give one label a row")
    codes, lists = distinct_lists([tags for column in columns for tags in column.to_pylist()])
    return Labels(codes, lists, [], "tags", reading.separator)


def _check_task(task: TaskName, place: str, reading: Reading, advice: str) -> None:
    if reading.needs_classes is not None:
        what = "measured values" if task == "values" else "lists of tags"
        raise ValueError(
            f"{reading.needs_classes} needs classes, but {place} seems to hold {what}{advice}"
        )


def _one_column(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """All the cells, in their own type if they share one, and otherwise as text."""
    kind = columns[0].type
    if cells.is_text(kind) or pa.types.is_null(kind) or any(c.type != kind for c in columns):
        kind = pa.string()
    return pa.chunked_array([chunk for c in columns for chunk in c.cast(kind).chunks], kind)

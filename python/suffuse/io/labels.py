"""Which class each cell of labels names. `label_files` says which row the cell belongs to."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse import _cells as cells
from suffuse._checks import warn
from suffuse._wording import listing
from suffuse.graph import Markers, find_task
from suffuse.io.label_files import Entries
from suffuse.io.spellings import plain, usual_spellings

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")


@dataclass(frozen=True)
class Reading:
    """What --unlabeled, --spelling and --task say."""

    unlabeled: Sequence[str] | None = None
    spelling: str = "auto"
    task: str | None = None


@dataclass(frozen=True)
class Labels:
    """Each row's position in `classes`, or -1; `markers` are the cells that meant unlabelled."""

    codes: np.ndarray
    classes: pa.Array
    markers: list[str]

    def decode(self, codes: np.ndarray) -> pa.Array:
        """The classes at `codes`, in the type that they came in; null for -1."""
        return self.classes.take(pa.array(codes, mask=codes < 0))


def read_labels(sources: Sequence[Entries], n_rows: int, reading: Reading) -> Labels:
    """The labels that `sources` give `n_rows` rows. They may repeat, but not contradict."""
    if not sources:
        return Labels(np.full(n_rows, -1), pa.array([], pa.string()), [])
    rows = np.concatenate([source.rows for source in sources])
    has_gaps = not np.bincount(rows[rows >= 0], minlength=n_rows).all()
    place = " with ".join(source.place for source in sources)
    given = _classify(_one_column(sources), place, reading, has_gaps)
    labelled = np.flatnonzero(given.codes >= 0)

    def entry(number: int) -> tuple[Entries, int]:
        for source in sources:
            if number < len(source.rows):
                break
            number -= len(source.rows)
        return source, number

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
    return Labels(codes, given.classes, given.markers)


def class_shares(given: Mapping[str, float], labels: Labels) -> list[float]:
    """The shares of --class-prior, in the order of the classes."""
    classes = labels.classes.cast(pa.string()).to_pylist()
    if set(given) != set(classes):
        raise ValueError(
            f"--class-prior names {listing(map(repr, given))}, "
            f"but the classes are {listing(map(repr, classes))}; give a share for each"
        )
    return [given[name] for name in classes]


def _one_column(sources: Sequence[Entries]) -> pa.ChunkedArray:
    """All the cells, in their own type if they share one, and otherwise as text."""
    columns = [cells.decoded(source.cells) for source in sources]
    for source, column in zip(sources, columns, strict=True):
        if pa.types.is_nested(column.type):
            raise ValueError(f"{source.place} holds {column.type}, like tags; give one label a row")
    kind = columns[0].type
    if cells.is_text(kind) or pa.types.is_null(kind) or any(c.type != kind for c in columns):
        kind = pa.string()
    return pa.chunked_array([chunk for c in columns for chunk in c.cast(kind).chunks], kind)


def _classify(column: pa.ChunkedArray, place: str, reading: Reading, has_gaps: bool) -> Labels:
    """The class of each cell."""
    values, times = pc.value_counts(column).flatten()
    spelt = [(text or "").strip() for text in values.cast(pa.string()).to_pylist()]
    key = str.strip if reading.spelling == "exact" else plain
    named = None if reading.unlabeled is None else ["", *map(key, reading.unlabeled)]
    if named is not None and pa.types.is_floating(column.type):
        named.append("nan")
    markers = Markers(named, in_file=True)

    counts = Counter[str]()
    for text, n in zip(spelt, times.to_pylist(), strict=True):
        if not _SPREADSHEET_ERROR.fullmatch(text):
            counts[text if plain(text) else ""] += n
    labels = {text: n for text, n in counts.items() if key(text) not in markers}
    if reading.task is None:
        _refuse_other_tasks(labels, place)
    markers.check(counts, place, has_gaps)

    usual = usual_spellings(labels, reading.spelling, place)
    names = pa.array(sorted(set(usual.values())), pa.string())
    if cells.is_text(column.type):
        numbers = cells.try_cast(names, pa.float64())
        classes = names = names if numbers is None else names.take(pc.sort_indices(numbers))
    else:
        classes = values.filter(pc.is_in(values.cast(pa.string()), names)).sort()
        names = classes.cast(pa.string())
    if len(classes) == 1:
        warn(f"{place} has only the class {names[0].as_py()!r}, so no row can get another")
    code_of_value = pc.index_in(pa.array(map(usual.get, spelt), pa.string()), names).fill_null(-1)
    codes = np.asarray(code_of_value.take(pc.index_in(column, values)))
    return Labels(codes, classes, sorted({text for text in spelt if text and text not in usual}))


def _refuse_other_tasks(counts: Mapping[str, int], place: str) -> None:
    texts = pa.array(list(counts), pa.string())
    numbers = cells.parse_numbers(texts, None).drop_null()
    # A few words among the numbers do not make them classes.
    labels = (
        np.unique(numbers) if len(numbers) > 0.9 * len(texts) else np.array(list(counts), object)
    )
    if (task := find_task(labels, sum(counts.values()))) != "classes":
        what = "measured values" if task == "values" else "lists of tags"
        raise ValueError(
            f"{place} seems to hold {what}, not classes: {listing(map(repr, counts), 4)}; "
            "to take each as a class, pass --task classes"
        )

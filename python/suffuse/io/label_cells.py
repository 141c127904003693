"""What the cells of a column of labels hold: classes, values or tags, and which ones."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse import encoding
from suffuse._base import cells
from suffuse._base.errors import warn
from suffuse._base.wording import listing
from suffuse.io.origins import Origins
from suffuse.io.spellings import plain, usual_spellings
from suffuse.targets import Markers, TaskName, find_separator, find_task, may_be_counts, split_tags

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")
_LONGEST_CLASS = 200


@dataclass(frozen=True)
class Reading:
    """What the options say of the labels. `needs_classes` names a command that takes no other."""

    unlabeled: Sequence[str] | None = None
    spelling: str = "auto"
    task: TaskName | None = None
    decimal: str | None = None
    separator: str | None = None
    needs_classes: str | None = None

    def marks_no_label(self, text: str) -> bool:
        """Whether a trimmed cell leaves its row unlabelled."""
        is_void = not plain(text) or _SPREADSHEET_ERROR.fullmatch(text)
        return bool(is_void) or self._key(text) in self.markers

    @property
    def markers(self) -> Markers:
        named = None if self.unlabeled is None else ["", *map(self._key, self.unlabeled)]
        return Markers(named, in_file=True)

    def _key(self, text: str) -> str:
        return text.strip() if self.spelling == "exact" else plain(text)


@dataclass(frozen=True)
class Labels:
    """Each row's position in `classes`, or -1; `markers` are the cells that meant unlabelled.

    For values, `classes` are the distinct numbers. For tags they are the distinct lists, which
    were written with `separator` unless they came as lists.
    """

    codes: np.ndarray
    classes: pa.Array
    markers: list[str]
    task: TaskName = "classes"
    separator: str | None = None
    origins: Origins = field(default_factory=Origins)

    def decode(self, codes: np.ndarray) -> pa.Array:
        """The classes at `codes`, in the type that they came in; null for -1."""
        return self.classes.take(pa.array(codes, mask=codes < 0))


class LabelCells:
    """The cells of `place`. Each spelling is read once."""

    def __init__(self, column: pa.ChunkedArray, place: str, reading: Reading) -> None:
        self.place, self.reading = place, reading
        self.distinct, times = pc.value_counts(column).flatten()
        self.of_cell = np.asarray(pc.index_in(column, self.distinct))
        present = pc.if_else(self.distinct.is_null(nan_is_null=True), None, self.distinct)
        self.spelt = [(text or "").strip() for text in present.cast(pa.string()).to_pylist()]
        self.counts = Counter[str]()
        for text, n in zip(self.spelt, times.to_pylist(), strict=True):
            if not _SPREADSHEET_ERROR.fullmatch(text):
                self.counts[text if plain(text) else ""] += n
        self.labels = {t: n for t, n in self.counts.items() if not reading.marks_no_label(t)}

    def find_task(self) -> TaskName:
        """What the labels look like. An error if that is in doubt."""
        times = np.array(list(self.labels.values()), int)
        numbers = encoding.try_parse_amounts(pa.chunked_array([list(self.labels)], pa.string()))
        is_number = ~np.isnan(numbers)
        # A few words among the numbers do not make them classes.
        if is_number.sum() <= 0.8 * len(numbers):
            return find_task(np.array(list(self.labels), object), int(times.sum()))
        numbers, places = np.unique(numbers[is_number], return_inverse=True)
        task = find_task(numbers, int(times.sum()))
        has_choice = task == "classes" and self.reading.needs_classes is None
        if has_choice and may_be_counts(numbers, np.bincount(places, times[is_number])):
            raise ValueError(
                f"{self.place} holds {len(numbers):,} different numbers from {numbers[0]:g} to "
                f"{numbers[-1]:g}, which may be amounts or the numbers of classes; "
                "pass --task values or --task classes"
            )
        return task

    def examples(self) -> str:
        """A few labels, for a message."""
        return listing(map(repr, self.labels), 4)

    def as_classes(self, has_gaps: bool) -> Labels:
        """The class of each cell. `has_gaps` if some rows have no cell."""
        self.reading.markers.check(self.counts, self.place, has_gaps)
        usual = usual_spellings(self.labels, self.reading.spelling, self.place)
        names = pa.array(sorted(set(usual.values())), pa.string())
        if cells.is_text(self.distinct.type):
            numbers = cells.try_cast(names, pa.float64())
            classes = names = names if numbers is None else names.take(pc.sort_indices(numbers))
        else:
            classes = self.distinct.filter(pc.is_in(self.distinct.cast(pa.string()), names)).sort()
            names = classes.cast(pa.string())
        if len(classes) == 1:
            only = names[0].as_py()
            warn(
                f"{self.place} has only the class {only!r}, so no row can get another",
                code="single_class",
            )
        codes = pc.index_in(pa.array(map(usual.get, self.spelt), pa.string()), names).fill_null(-1)
        codes = np.asarray(codes)
        return Labels(codes[self.of_cell], classes, self._markers(codes))

    def as_values(self, name_cell: Callable[[int], str]) -> Labels:
        """The number in each cell, read as in a column of features."""
        is_known = np.array([self._is_value(text) for text in self.spelt], bool)
        known = pa.chunked_array([self.distinct.take(self.of_cell[is_known[self.of_cell]])])
        places = np.flatnonzero(is_known[self.of_cell])
        name = self.place.removeprefix("column ").strip("'")
        numbers = encoding.parse_amounts(name, known, self.reading.decimal)
        for place in places[~np.isfinite(numbers)][:1]:
            text = self.spelt[self.of_cell[place]]
            raise ValueError(
                f"{name_cell(place)} {text!r}, which is not a number like the others; "
                f"mend it, or pass --unlabeled {text!r} if it means no value"
            )
        codes = np.full(len(self.of_cell), -1)
        values, codes[places] = np.unique(numbers, return_inverse=True)
        return Labels(codes, pa.array(values), self._markers(np.where(is_known, 0, -1)), "values")

    def as_tags(self) -> Labels:
        """The tags in each cell. An empty one is unlabelled, and `[]` has no tag."""
        separator = self.reading.separator or find_separator(self.labels, self.place)
        lists = {text: split_tags(text, separator) for text in self.labels}
        counts = Counter[str]()
        for text, tags in lists.items():
            counts.update(dict.fromkeys(tags, self.labels[text]))
        usual = usual_spellings(counts, self.reading.spelling, self.place)
        lists = {text: [usual[tag] for tag in tags] for text, tags in lists.items()}
        codes, classes = distinct_lists([lists.get(text) for text in self.spelt])
        return Labels(codes[self.of_cell], classes, self._markers(codes), "tags", separator)

    def _is_value(self, text: str) -> bool:
        if self.reading.unlabeled is not None:
            return not self.reading.marks_no_label(text)
        is_missing = text.casefold() in (*cells.MISSING, "none")
        return not is_missing and (text.startswith("-") or not self.reading.marks_no_label(text))

    def _markers(self, codes: np.ndarray) -> list[str]:
        return sorted({t for t, code in zip(self.spelt, codes, strict=True) if t and code < 0})


def class_named(text: str, classes: Collection[str], reading: Reading) -> str:
    """The one of `classes` that a person means by `text`, or a new one that will read back."""
    if text in classes:
        return text
    text = " ".join(text.split())
    if len(text) > _LONGEST_CLASS or re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise ValueError(f"the name of a class is plain text of up to {_LONGEST_CLASS} characters")
    if reading.marks_no_label(text):
        raise ValueError(f"{text!r} would be read as no label; give the class another name")
    return next((name for name in classes if reading._key(name) == reading._key(text)), text)


def distinct_lists(lists: Sequence[list[Any] | None]) -> tuple[np.ndarray, pa.Array]:
    """The position of each list of tags among the distinct ones, or -1 for None, and those."""
    places: dict[tuple[Any, ...], int] = {}
    codes = np.full(len(lists), -1)
    for row, tags in enumerate(lists):
        if tags is not None:
            codes[row] = places.setdefault(tuple(sorted(set(tags) - {None})), len(places))
    return codes, pa.array(map(list, places), None if any(places) else pa.list_(pa.string()))

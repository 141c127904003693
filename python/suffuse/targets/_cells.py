"""Parses a column of text or typed cells into classes, values or tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError, warn
from suffuse._base.wording import listing
from suffuse.targets._labels import TaskName
from suffuse.targets._markers import Markers
from suffuse.targets._spelling import may_differ, normalize
from suffuse.targets._tags import find_separator, split_tags
from suffuse.targets._tasks import doubtful_separator, find_task, may_be_counts

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")
_MAX_CLASS_LENGTH = 200


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """How to read label cells. Most fields are the parameters of `read_labels`."""

    target: str | None = None
    unlabeled: Sequence[str] | None = None
    spelling: str = "auto"
    task: TaskName | None = None
    decimal: str | None = None
    tag_separator: str | None = None
    # Whether numbers that could be either counts or classes are classes, rather than an error.
    prefers_classes: bool = False
    # The name of the caller, if it accepts only classes.
    needs_classes: str | None = None
    # Whether votes or named classes may add classes to those of the cells.
    has_weak_labels: bool = False
    # Whether annotators who disagree may become sources of votes.
    allows_votes: bool = True

    @property
    def markers(self) -> Markers:
        named = None if self.unlabeled is None else ["", *map(self.key, self.unlabeled)]
        return Markers(named, in_file=True)

    def is_marker(self, text: str) -> bool:
        """Whether a trimmed cell means that its row is unlabelled."""
        is_empty = not normalize(text) or _SPREADSHEET_ERROR.fullmatch(text)
        return bool(is_empty) or self.key(text) in self.markers

    def key(self, text: str) -> str:
        """The form in which two spellings are compared."""
        return text.strip() if self.spelling == "exact" else normalize(text)


class NumberParser(NamedTuple):
    """The encoder's parsers, so that a target such as "1,5 kg" is read like a feature."""

    # It gives NaN for what is no number, and never fails.
    lenient: Callable[[pa.ChunkedArray], np.ndarray]
    # It takes the column's name, the cells and the decimal mark.
    strict: Callable[[str, pa.ChunkedArray, str | None], np.ndarray]


class ParsedCells(NamedTuple):
    """Cell i holds `distinct[codes[i]]`, or no label if its code is -1."""

    task: TaskName
    codes: np.ndarray
    # The distinct classes, numbers or lists of tags.
    distinct: pa.Array
    markers_found: tuple[str, ...] = ()
    separator: str | None = None


class CellParser:
    """Parses the cells of `source`, each distinct cell only once."""

    def __init__(
        self, column: pa.ChunkedArray, source: str, options: LabelOptions, numbers: NumberParser
    ) -> None:
        self._source, self._options, self._numbers = source, options, numbers
        self._distinct, counts = pc.value_counts(column).flatten()
        self._inverse = np.asarray(pc.index_in(column, self._distinct))
        present = pc.if_else(self._distinct.is_null(nan_is_null=True), None, self._distinct)
        self._texts = [(text or "").strip() for text in present.cast(pa.string()).to_pylist()]
        self._counts = Counter[str]()
        for text, n in zip(self._texts, counts.to_pylist(), strict=True):
            if not _SPREADSHEET_ERROR.fullmatch(text):
                self._counts[text if normalize(text) else ""] += n
        self.label_counts = {t: n for t, n in self._counts.items() if not options.is_marker(t)}

    def infer_task(self) -> TaskName:
        """The task that the labels look like. It is an error if they fit two."""
        texts, counts = list(self.label_counts), np.array(list(self.label_counts.values()), int)
        numbers = self._numbers.lenient(pa.chunked_array([texts], pa.string()))
        is_number = ~np.isnan(numbers)
        # A few words among the numbers do not make them classes.
        if is_number.sum() <= 0.8 * len(numbers):
            if not self._options.prefers_classes and (mark := doubtful_separator(texts)):
                example = max(texts, key=lambda text: text.count(mark))
                raise InputError(
                    f"{self._source} has labels such as {example!r}, which may be one class or "
                    "several tags",
                    f'pass task="classes", or tag_separator={mark!r}',
                    code="ambiguous_tags",
                    separator=mark,
                )
            return find_task(np.array(texts, object), int(counts.sum()))
        numbers, inverse = np.unique(numbers[is_number], return_inverse=True)
        task = find_task(numbers, int(counts.sum()))
        is_open = task == "classes" and not self._options.prefers_classes
        if is_open and may_be_counts(numbers, np.bincount(inverse, counts[is_number])):
            raise InputError(
                f"{self._source} holds {len(numbers):,} different numbers from {numbers[0]:g} to "
                f"{numbers[-1]:g}, which may be amounts or the numbers of classes",
                'pass task="values" or task="classes"',
                code="ambiguous_task",
            )
        return task

    def as_classes(self, has_gaps: bool) -> ParsedCells:
        """The class of each cell. `has_gaps` says whether some rows have no cell."""
        self._options.markers.check(self._counts, self._source, has_gaps)
        spellings = self._commonest_spellings(self.label_counts)
        names = pa.array(sorted(set(spellings.values())), pa.string())
        if cells.is_text(self._distinct.type):
            numbers = cells.try_cast(names, pa.float64())
            classes = names = names if numbers is None else names.take(pc.sort_indices(numbers))
        else:
            is_class = pc.is_in(self._distinct.cast(pa.string()), names)
            classes = self._distinct.filter(is_class).sort()
            names = classes.cast(pa.string())
        if len(classes) == 1 and not self._options.has_weak_labels:
            only = names[0].as_py()
            warn(
                f"{self._source} has only the class {only!r}, so no row can get another",
                code="single_class",
            )
        respelt = pa.array(map(spellings.get, self._texts), pa.string())
        codes = np.asarray(pc.index_in(respelt, names).fill_null(-1))
        return ParsedCells("classes", codes[self._inverse], classes, self._markers(codes >= 0))

    def as_values(self, describe_cell: Callable[[int], str]) -> ParsedCells:
        """The number in each cell. `describe_cell` starts the message about a bad one."""
        is_value = np.array([self._is_value(text) for text in self._texts], bool)
        filled = np.flatnonzero(is_value[self._inverse])
        column = pa.chunked_array([self._distinct.take(self._inverse[filled])])
        name = self._options.target or self._source
        numbers = self._numbers.strict(name, column, self._options.decimal)
        for cell in filled[~np.isfinite(numbers)][:1]:
            text = self._texts[self._inverse[cell]]
            raise InputError(
                f"{describe_cell(cell)} {text!r}, which is not a number like the others",
                f"correct it, or pass unlabeled={text!r} if it means no value",
                code="unparsable_label",
                value=text,
            )
        codes = np.full(len(self._inverse), -1)
        values, codes[filled] = np.unique(numbers, return_inverse=True)
        return ParsedCells("values", codes, pa.array(values), self._markers(is_value))

    def as_tags(self) -> ParsedCells:
        """The tags in each cell. An empty cell is unlabelled, and `[]` has no tag."""
        separator = self._options.tag_separator or find_separator(self.label_counts, self._source)
        lists = {text: split_tags(text, separator) for text in self.label_counts}
        counts = Counter[str]()
        for text, tags in lists.items():
            counts.update(dict.fromkeys(tags, self.label_counts[text]))
        spellings = self._commonest_spellings(counts)
        lists = {text: [spellings[tag] for tag in tags] for text, tags in lists.items()}
        codes, distinct = factorize_lists([lists.get(text) for text in self._texts])
        markers = self._markers(codes >= 0)
        return ParsedCells("tags", codes[self._inverse], distinct, markers, separator)

    def _is_value(self, text: str) -> bool:
        if self._options.unlabeled is not None:
            return not self._options.is_marker(text)
        is_missing = text.casefold() in (*cells.MISSING, "none")
        # Among values, -1 is a value.
        return not is_missing and (text.startswith("-") or not self._options.is_marker(text))

    def _markers(self, is_label: np.ndarray) -> tuple[str, ...]:
        pairs = zip(self._texts, is_label, strict=True)
        return tuple(sorted({text for text, is_kept in pairs if text and not is_kept}))

    def _commonest_spellings(self, counts: Mapping[str, int]) -> dict[str, str]:
        """Map each label to the commonest spelling of those that compare equal to it."""
        groups = defaultdict(list)
        for text in sorted(counts, key=lambda text: (-counts[text], len(text), text.swapcase())):
            groups[self._options.key(text)].append(text)
        for group in groups.values():
            if self._options.spelling == "auto" and len(group) > 1 and may_differ(group):
                raise InputError(
                    f"{self._source} has {listing(map(repr, group), 4)}, "
                    "which may be one class or several",
                    'pass spelling="exact" to keep them apart, or spelling="loose" to merge them',
                    code="ambiguous_spelling",
                    spellings=group,
                )
        return {text: group[0] for group in groups.values() for text in group}


def resolve_class_name(text: str, classes: Collection[str], options: LabelOptions) -> str:
    """The class that a person means by `text`: one of `classes`, or a new one that reads back."""
    if text in classes:
        return text
    text = " ".join(text.split())
    if len(text) > _MAX_CLASS_LENGTH or re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise InputError(
            f"the name of a class is plain text of up to {_MAX_CLASS_LENGTH} characters",
            code="bad_class_name",
        )
    if options.is_marker(text):
        raise InputError(
            f"{text!r} would be read as no label",
            "give the class another name",
            code="bad_class_name",
        )
    return next((name for name in classes if options.key(name) == options.key(text)), text)


def factorize_lists(lists: Sequence[list[Any] | None]) -> tuple[np.ndarray, pa.Array]:
    """The position of each list of tags among the distinct lists (-1 for None), and those lists."""
    positions: dict[tuple[Any, ...], int] = {}
    codes = np.full(len(lists), -1)
    for row, tags in enumerate(lists):
        if tags is not None:
            codes[row] = positions.setdefault(tuple(sorted(set(tags) - {None})), len(positions))
    return codes, pa.array(map(list, positions), None if any(positions) else pa.list_(pa.string()))

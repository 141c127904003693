"""Decides what each column of a table is: numbers, dates, categories, or no use as a feature."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse import _cells as cells
from suffuse._checks import warn
from suffuse._wording import count, listing

_MAX_CATEGORIES = 100
_ID_NAME = re.compile(
    r"(?i:^$|^(row|index|idx|no|nr|#|unnamed: \d+|__index_level_\d+__)$"
    r"|(^|[\W_])(id|uuid|guid)$|^id([\W_]|number))|[a-z](Id|ID)$"
)


@dataclass(frozen=True)
class Numbers:
    """A measured column. Values are loaded on demand, so that they are never all held twice."""

    name: str
    kind: str
    load: Callable[[], np.ndarray]


@dataclass(frozen=True)
class Categories:
    """A column of few distinct values; `codes` count from 0, and are -1 in empty cells."""

    name: str
    codes: np.ndarray
    n_categories: int


@dataclass(frozen=True)
class LeftOut:
    """A column that says nothing about which rows are alike."""

    name: str
    reason: str


Column = Numbers | Categories | LeftOut


def interpret(
    name: str, column: pa.ChunkedArray, decimal: str | None, wanted: bool
) -> list[Column]:
    """What `column` holds; a vector gives several. If `wanted`, it is not taken for an id."""
    if cells.is_text(column.type):
        return [_text(name, column, decimal, wanted)]
    column = cells.decoded(column)
    kind = column.type
    if column.null_count == len(column):
        return [LeftOut(name, "empty")]
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return [_numbers(name, column, lambda: cells.as_floats(column), wanted)]
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return [Numbers(name, "dates", lambda: cells.as_days(column))]
    if pa.types.is_duration(kind):
        return [Numbers(name, "numbers", lambda: cells.as_floats(column.cast(pa.int64())))]
    if pa.types.is_boolean(kind):
        return [_categories(name, column, wanted)]
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return _vectors(name, column)
    return [LeftOut(name, f"type {kind}")]


def _text(name: str, column: pa.ChunkedArray, decimal: str | None, wanted: bool) -> Column:
    def load() -> np.ndarray:
        parsed = cells.per_cell(column, lambda c: cells.parse_numbers(c.cast("string"), decimal))
        return cells.as_floats(parsed)

    values = load()
    is_number = ~np.isnan(values)
    if is_number.all():
        return _numbers(name, column, load, wanted, values)
    text = cells.per_cell(column, cells.trimmed)
    is_word = np.asarray(text.is_valid()) & ~is_number
    words = text.filter(is_word).unique()
    n_numbers, n_words = int(is_number.sum()), int(is_word.sum())
    if n_numbers + n_words == 0:
        return LeftOut(name, "empty")
    few_words = n_words <= max(1, n_numbers // 20) and n_words < n_numbers
    if few_words or len(np.unique(values[is_number])) >= 10 * len(words):
        if n_words:
            strays = listing(map(repr, words.to_pylist()), 3)
            warn(
                f"column {name!r} holds numbers, but also {strays} "
                f"(first in data row {is_word.argmax() + 1}); "
                f"{count(n_words, 'such cell')} counted as empty"
            )
        return _numbers(name, column, load, wanted, values)
    readings = cells.parse_dates(text)
    if not readings:
        return _categories(name, text, wanted)
    if not np.array_equal(readings[0], readings[-1], equal_nan=True):
        warn(
            f"column {name!r} is left out: {words[0].as_py()!r} could be day first or month "
            "first; write dates as 2024-01-31"
        )
        return LeftOut(name, "ambiguous dates")
    return Numbers(name, "dates", lambda: readings[0])


def _numbers(
    name: str,
    column: pa.ChunkedArray,
    load: Callable[[], np.ndarray],
    wanted: bool,
    values: np.ndarray | None = None,
) -> Column:
    values = load() if values is None else values
    if not wanted and (np.isnan(values) | (values == np.rint(values))).all():
        if _counts_rows(values):
            return LeftOut(name, "row counter")
        if _ID_NAME.search(name.strip()):
            return _categories(name, cells.per_cell(column, cells.trimmed), wanted)
    return Numbers(name, "numbers", load)


def _counts_rows(values: np.ndarray) -> bool:
    """Whether whole numbers are all distinct, and closer together than chance would allow."""
    n = len(values)
    widest = 2 * n if n >= 20 else n - 1
    return (
        n > 2
        and n - 1 <= float(values.max()) - float(values.min()) <= widest
        and len(np.unique(values)) == n
    )


def _categories(name: str, column: pa.ChunkedArray, wanted: bool) -> Column:
    text = pc.utf8_lower(pc.utf8_normalize(column.cast(pa.string()), "NFKD"))
    text = pc.utf8_rtrim(text, ".")
    values = text.unique().drop_null().sort()
    n_filled = len(text) - text.null_count
    rarely_repeats = len(values) > max(2, n_filled / 2)
    if not wanted and (rarely_repeats or len(values) > _MAX_CATEGORIES):
        if pc.mean(pc.count_substring(values, " ")).as_py() >= 1:
            return LeftOut(name, "free text")
        return LeftOut(name, "id" if rarely_repeats else f"over {_MAX_CATEGORIES} categories")
    if len(values) < 2 and (text.null_count == 0 or not values):
        return LeftOut(name, "constant" if values else "empty")
    return Categories(name, np.asarray(pc.index_in(text, values).fill_null(-1)), len(values))


def _vectors(name: str, column: pa.ChunkedArray) -> list[Column]:
    item = column.type.value_type
    lengths = pc.list_value_length(column).unique().drop_null().to_pylist()
    if len(lengths) > 1 or not (pa.types.is_integer(item) or pa.types.is_floating(item)):
        return [LeftOut(name, "lists that are not numbers of one length")]
    filled = np.asarray(column.is_valid())
    vectors = np.asarray(pc.list_flatten(column)).reshape(int(filled.sum()), lengths[0])

    def component(index: int) -> Numbers:
        def load() -> np.ndarray:
            values = np.full(len(filled), np.nan)
            values[filled] = vectors[:, index]
            return values

        return Numbers(f"{name}[{index}]", "numbers", load)

    return [component(index) for index in range(lengths[0])]

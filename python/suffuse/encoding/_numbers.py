"""Columns of numbers, typed or as people write them."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.encoding._counters import are_distinct, are_whole, count_rows
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict, few_strays
from suffuse.encoding._names import names_a_row, names_an_id
from suffuse.encoding._settings import Settings
from suffuse.encoding._spread import LARGEST
from suffuse.encoding._written import Written, may_be_written, other_mark

ROW_COUNTER = LeftOut("row counter")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# More endings than this are parts of codes or addresses.
_MOST_UNITS = 5
_GROUPED_OR_WHOLE = r"^[+-]?([1-9]\d{0,2}\.\d{3}|\d{1,3})$"


@dataclass(frozen=True)
class Numbers(Kind):
    """One feature. `decimal` settles 1,234 and 1.234, and `unit` may stand beside a number."""

    name = "numbers"
    decimal: str = "."
    unit: str = ""

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        if column.is_categorical or not (column.is_text or is_number(column.type)):
            return None
        kind = cls(column.settings.decimal or ".")
        values = kind._plain(column)
        if values is not None and not column.settings.decimal and _may_be_thousands(column, values):
            raise _two_readings(Written(column))
        if values is None:
            if not may_be_written(column):
                return None
            if (unit := _find_unit(written := Written(column))) is None:
                return None
            kind = cls(_find_decimal(written, unit), unit)
            values = written.values(kind.decimal, unit)
            column.warn_of_strays(values, cls.name)
        if not (column.wanted or kind.unit or pa.types.is_duration(column.type)):
            if count_rows(values, column.name):
                return ROW_COUNTER
            if _tells_apart(column.name, values):
                return None
        return kind, checked_block(column, values)

    def transform(self, column: Column) -> Block:
        values = self._plain(column)
        if values is None:
            written = Written(column)
            # A column that was fitted on bare numbers may come formatted as money.
            signs = [unit for unit in written.units() if _is_sign(unit)]
            unit = self.unit or (signs[0] if len(signs) == 1 else "")
            other = other_mark(self.decimal)
            saved_elsewhere = written.votes(other) > 1 and not written.votes(self.decimal)
            values = written.values(other if saved_elsewhere else self.decimal, unit)
            column.warn_of_strays(values, self.name)
        return checked_block(column, values)

    def _plain(self, column: Column) -> NDArray[Any] | None:
        """The numbers, if they are typed or all written as a program would."""
        cells = column.cells
        if pa.types.is_duration(column.type):
            return np.divide(_cells.as_floats(cells.cast(pa.int64())), _PER_SECOND[cells.type.unit])
        if pa.types.is_decimal(column.type):
            cells = cells.cast(pa.string())  # The direct cast does not give the nearest float.
        elif is_number(column.type) or pa.types.is_boolean(column.type):
            return _cells.as_floats(cells)
        elif not column.is_text or self.decimal != ".":
            return None
        # Most columns have no gap or padding, and need not be trimmed.
        if (numbers := _cells.try_cast(_cells.distinct(cells), pa.float64())) is not None:
            if column.type == _cells.PACKED_TEXT:
                numbers = _cells.per_cell(cells, lambda text: text.cast(pa.float64()))
            return _cells.as_floats(numbers)
        numbers = _cells.try_cast(column.text.dictionary, pa.float64())
        return None if numbers is None else column.for_each_row(_cells.as_floats(numbers), np.nan)


def read_amounts(name: str, cells: pa.ChunkedArray, decimal: str | None) -> NDArray[Any]:
    """The cells of a column that must hold numbers, with NaN for any that does not."""
    column = Column(name, cells, Settings(decimal=decimal))
    values = Numbers(decimal or ".")._plain(column)
    if values is not None and (decimal or not _may_be_thousands(column, values)):
        return values
    unit = _usual_unit(written := Written(column))
    return written.values(_find_decimal(written, unit), unit)


def rough_amounts(cells: pa.ChunkedArray) -> NDArray[Any]:
    """As `read_amounts`, but with no error: enough to tell whether text is numbers at all."""
    written = Written(Column("", cells))
    return written.values(".", _usual_unit(written))


def is_number(kind: pa.DataType) -> bool:
    """Whether cells of this type are amounts."""
    types = pa.types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
    return any(test(kind) for test in tests)


def checked_block(column: Column, values: NDArray[Any]) -> Block:
    """The block of `values`, which must not be infinite."""
    if (huge := np.abs(values) > np.float64(LARGEST)).any():
        row, value = int(np.nonzero(huge)[0][0]), float(values[huge][0])
        raise InputError(
            f"column {column.name!r} holds {value} in data row {row + 1}",
            "empty that cell, or leave the column out",
            code="not_finite",
            column=column.name,
            row=row,
            value=value,
        )
    return Block.of_numbers(values)


def _tells_apart(name: str, values: NDArray[Any]) -> bool:
    """Whether the numbers are codes. "NO" or "index" may also be measured, and then repeats."""
    if names_an_id(name):
        return are_whole(values)
    return names_a_row(name) and are_whole(values) and are_distinct(values)


def _is_sign(unit: str) -> bool:
    return unit == "%" or unicodedata.category(unit[-1]) == "Sc"


def _usual_unit(written: Written) -> str:
    units = written.units()
    unit, n = units.most_common(1)[0] if units else ("", 0)
    if unit and not _is_sign(unit) and 2 * n <= written.is_number.sum() - units.total() + n:
        return ""  # Among bare numbers, 12b is a stray.
    return unit


def _find_unit(written: Written) -> str | None:
    """The unit of the numbers, which may be "", or None if the text is no column of numbers."""
    column, units, unit = written.column, written.units(), _usual_unit(written)
    values = written.values(".", unit)
    read = ~np.isnan(values) & ~written.is_bound
    others = int((written.is_number & np.isnan(values)).sum())
    if len(units) > 1 and not few_strays(read.sum(), others):
        n_spellings = len(column.text.filter(written.is_number).unique())
        measures = n_spellings > max(written.is_number.sum() / 2, 2 * len(units))
        if measures and len(units) <= _MOST_UNITS and written.is_number.mean() > 0.5:
            raise ValueError(
                f"column {column.name!r} mixes the units {listing(map(repr, units))}; "
                "convert it to one, or leave it out (--exclude)"
            )
        return None
    words = column.text.filter(column.filled & ~read).dictionary_decode()
    many_values = len(np.unique(values[read])) >= 10 * len(words.unique())
    return unit if read.any() and (many_values or few_strays(read.sum(), len(words))) else None


def _find_decimal(written: Written, unit: str) -> str:
    """The mark that the column's own cells show, or else the one that was declared."""
    points, commas = written.votes("."), written.votes(",")
    if points != commas:
        return "." if points > commas else ","
    if written.column.settings.decimal or unit in ("$", "£") or not len(written.ambiguous()):
        return written.column.settings.decimal or "."
    raise _two_readings(written)


def _may_be_thousands(column: Column, values: NDArray[Any]) -> bool:
    """Whether text that a program could have written is like 900 beside 1.200."""
    if not column.is_text:
        return False
    size = np.abs(values[~np.isnan(values)])
    if (size >= 1000).any() or ((size > 0) & (size < 1)).any() or not (size % 1 == 0).any():
        return False
    text = column.text.dictionary

    def some(pattern: str) -> bool:
        return bool(pc.match_substring_regex(text, pattern).true_count)

    if not some(r"\.") or pc.match_substring_regex(text, _GROUPED_OR_WHOLE).false_count:
        return False
    return some(r"^[+-]?\d{2,3}$") or (some(r"^[+-]?[1-9]$") and some(r"\.\d\d0$"))


def _two_readings(written: Written) -> ValueError:
    column, row = written.column, written.ambiguous()[0]
    point, comma = (values[row] for values in written.readings.values())
    return ValueError(
        f"{column.text[row].as_py()!r} in column {column.name!r} is {point:g} with a decimal "
        f"point and {comma:g} with a decimal comma; say which with --decimal, "
        "or in Python convert the column to numbers"
    )

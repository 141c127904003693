"""Columns of numbers, typed or as people write them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse import _cells
from suffuse.encoding._counters import are_whole, count_rows
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict, few_strays
from suffuse.encoding._names import names_an_id
from suffuse.encoding._spread import LARGEST

ROW_COUNTER = LeftOut("row counter")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_BOUND = r"^([<>]=?|[\x{2264}\x{2265}])\s*"


@dataclass(frozen=True)
class Numbers(Kind):
    """One feature. `decimal` is the mark that settles 1,234 and 1.234."""

    name = "numbers"
    decimal: str = "."

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        if column.is_categorical or not (column.is_text or is_number(column.type)):
            return None
        kind = cls(column.decimal or ".")
        values = kind._plain(column)
        if values is None:
            if (decimal := _find_decimal(column, kind.decimal)) is None:
                return None
            kind = cls(decimal)
            values = kind._written(column)
        if not column.wanted and not pa.types.is_duration(column.type):
            if count_rows(values):
                return ROW_COUNTER
            if names_an_id(column.name) and are_whole(values):
                return None
        return kind, checked_block(column, values)

    def transform(self, column: Column) -> Block:
        values = self._plain(column)
        return checked_block(column, self._written(column) if values is None else values)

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

    def _written(self, column: Column) -> NDArray[Any]:
        """A cell such as <0.5 counts as its bound, and 30,8 may stand among decimal points."""
        text = pc.replace_substring_regex(column.text.dictionary, _BOUND, "")
        numbers = _cells.read_numbers(text, self.decimal)
        if numbers.null_count > text.null_count:
            numbers = pc.coalesce(numbers, _cells.read_numbers(text, _other(self.decimal)))
        values = column.for_each_row(_cells.as_floats(numbers), np.nan)
        column.warn_of_strays(values, self.name)
        return values


def is_number(kind: pa.DataType) -> bool:
    """Whether cells of this type are amounts."""
    types = pa.types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
    return any(test(kind) for test in tests)


def checked_block(column: Column, values: NDArray[Any]) -> Block:
    """The block of `values`, which must not be infinite."""
    if (huge := np.abs(values) > np.float64(LARGEST)).any():
        raise ValueError(
            f"column {column.name!r} holds {values[huge][0]} in data row "
            f"{np.nonzero(huge)[0][0] + 1}; empty that cell, or leave the column out"
        )
    return Block.of_numbers(values)


def _other(decimal: str) -> str:
    return "," if decimal == "." else "."


def _find_decimal(column: Column, usual: str) -> str | None:
    """The mark that reads the most cells, or None if the text is no column of numbers."""
    if not column.has_digits:
        return None
    text = column.text.dictionary
    readings = {
        mark: column.for_each_row(_cells.as_floats(_cells.read_numbers(text, mark)), np.nan)
        for mark in (usual, _other(usual))
    }
    decimal = min(readings, key=lambda mark: np.isnan(readings[mark]).sum())
    values = np.fmax(*readings.values())
    read = ~np.isnan(values)
    words = column.text.filter(column.filled & ~read).dictionary_decode()
    many_values = len(np.unique(values[read])) >= 10 * len(words.unique())
    return decimal if read.any() and (many_values or few_strays(read.sum(), len(words))) else None

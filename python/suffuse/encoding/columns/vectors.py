"""Columns in which each cell is a list of numbers, such as an embedding, typed or as text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError
from suffuse.encoding.columns.base import (
    Column,
    ColumnEncoder,
    EncodedColumn,
    FitResult,
    LeftOut,
    encode_numbers,
    few_are_unparsable,
    is_numeric,
)

_WRAPPERS = r"(array|tensor|np\.float\d+)\(|,\s*dtype=[\w.]+"
_NUMBER = r"(np\.float\d+\()?([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|NaN|None|null)"
_OPENING = r"^((array|tensor)\()?[\[({]+\s*"
# A single number in brackets is a negative amount or a reference.
_LIST = rf"{_OPENING}{_NUMBER}\)?([,\s]+{_NUMBER}\)?)+\s*[\])}}]+(,\s*dtype=[\w.]+)?\)?$"
_INTERVAL = r"^(\([^\[]*\]|\[[^\]]*\))$"
_SHORTENED = rf"{_OPENING}({_NUMBER}[,\s]+){{3}}\.\.\.[,\s]+{_NUMBER}"


@dataclass(frozen=True)
class VectorEncoder(ColumnEncoder, kind="vector_encoder", keys="length"):
    """Gives a feature for each of the `length` elements. An empty list is an empty cell."""

    name = "numbers"
    length: int

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        if not (_is_list(column.type) or (column.is_text and _holds_lists(column))):
            return None
        lists = _as_lists(column)
        lengths = set(pc.list_value_length(lists).unique().to_pylist()) - {None, 0}
        if len(lengths) != 1 or not is_numeric(lists.type.value_type):
            # Lists of several lengths may be ids, which can be read as words.
            return None if column.is_text else LeftOut("lists that are not numbers of one length")
        encoder = cls(lengths.pop())
        return encoder, encoder._encode(column, lists)

    def transform(self, column: Column) -> EncodedColumn:
        return self._encode(column, _as_lists(column))

    def _encode(self, column: Column, lists: pa.Array) -> EncodedColumn:
        values = np.full((len(lists), self.length), np.nan)
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
        for row in np.flatnonzero((lengths != 0) & (lengths != self.length))[:1]:
            raise InputError(
                f"column {column.name!r} has a list of {lengths[row]:,} in data row {row + 1}, "
                f"but the lists that were fitted had {self.length:,} numbers",
                code="bad_shape",
                column=column.name,
                row=int(row),
            )
        numbers = _cells.as_floats(pc.list_flatten(lists))
        values[lengths > 0] = numbers.reshape(-1, self.length)
        if not _is_list(column.type):
            column.warn_of_unparsable(np.fmax.reduce(values, axis=1), "lists of numbers")
        return encode_numbers(column, values)


def _holds_lists(column: Column) -> bool:
    if not column.has_match(_OPENING) or column.is_categorical or column.has_match(_INTERVAL):
        return False
    is_list = pc.match_substring_regex(column.text.dictionary, _LIST).fill_null(False)
    n_lists = int(column.expand_to_rows(np.asarray(is_list), False).sum())
    if column.has_match(_SHORTENED):
        raise InputError(
            f"column {column.name!r} has lists of numbers that were shortened with '...'",
            "save the table as Parquet, or convert the arrays with tolist() first",
            code="shortened_lists",
            column=column.name,
        )
    return few_are_unparsable(n_lists, column.filled.sum() - n_lists)


def _as_lists(column: Column) -> pa.Array:
    """Parse text as JSON, Python, NumPy and PostgreSQL write lists. Any other cell is null."""
    if _is_list(column.type):
        return column.cells
    text = column.text.dictionary
    text = pc.if_else(pc.match_substring_regex(text, _LIST), text, None)
    if not column.is_text and column.filled.any():
        raise column.type_error()
    if column.has_match("[a-df-z]"):
        text = pc.replace_substring_regex(text, rf"{_WRAPPERS}|\)", "")
        text = pc.replace_substring_regex(text, "None|null", "nan")
    items = pc.ascii_split_whitespace(
        pc.ascii_trim(pc.replace_substring(text, ",", " "), "[](){} \r\n")
    )
    return items.cast(pa.large_list(pa.float64())).take(column.text.indices)


def _is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, pa.ListType | pa.LargeListType | pa.FixedSizeListType)

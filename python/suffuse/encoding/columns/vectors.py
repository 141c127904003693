"""Columns in which each cell is a list of numbers, such as an embedding."""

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
    is_numeric,
)


@dataclass(frozen=True)
class VectorEncoder(ColumnEncoder, kind="vector_encoder", keys="length"):
    """Gives a feature for each of the `length` elements. An empty list is an empty cell."""

    name = "numbers"
    length: int

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        if not _is_list(column.type):
            return None
        lengths = set(pc.list_value_length(column.cells).unique().to_pylist()) - {None, 0}
        if len(lengths) != 1 or not is_numeric(column.type.value_type):
            return LeftOut("lists that are not numbers of one length")
        encoder = cls(lengths.pop())
        return encoder, encoder.transform(column)

    def transform(self, column: Column) -> EncodedColumn:
        values = np.full((len(column.cells), self.length), np.nan)
        if not _is_list(column.type):
            if column.filled.any():
                raise column.type_error()
            return EncodedColumn.of_numbers(values)
        lengths = np.asarray(pc.list_value_length(column.cells).fill_null(0))
        for row in np.flatnonzero((lengths != 0) & (lengths != self.length))[:1]:
            raise InputError(
                f"column {column.name!r} has a list of {lengths[row]:,} in data row {row + 1}, "
                f"but the lists that were fitted had {self.length:,} numbers",
                code="bad_shape",
                column=column.name,
                row=int(row),
            )
        numbers = _cells.as_floats(pc.list_flatten(column.cells))
        values[lengths > 0] = numbers.reshape(-1, self.length)
        return encode_numbers(column, values)


def _is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, pa.ListType | pa.LargeListType | pa.FixedSizeListType)

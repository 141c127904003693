"""Converts the data frames of any library to Arrow, without importing pandas or Polars."""

import json
import os
from collections.abc import Collection
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputTypeError
from suffuse.encoding._names import deduplicate_names, find_column

if TYPE_CHECKING:
    import pyarrow as pa

# For each frequency of a pandas period: NumPy's unit, the units per period, and where period 0 is.
_PERIODS = {
    **dict.fromkeys(["Y-DEC", "A-DEC"], ("Y", 1, 0)),
    "Q-DEC": ("M", 3, 0),
    "W-SUN": ("D", 7, -10),
    "min": ("m", 1, 0),
    **{unit: (unit, 1, 0) for unit in ("M", "D", "h", "s", "ms", "us")},
}


def is_frame(data: Any) -> bool:
    """Whether `data` has named columns."""
    return hasattr(type(data), "columns")  # A lazy frame would compute the attribute.


def as_table(data: Any) -> "pa.Table | None":
    """Convert a frame to an Arrow table with string names and no index, or else return None."""
    if not is_frame(data):
        return None
    import narwhals as nw
    import pyarrow as pa

    if isinstance(data, pa.Table | pa.RecordBatch):
        return _with_periods_as_dates(data if isinstance(data, pa.Table) else pa.table(data))
    if nw.dependencies.is_pandas_dataframe(data):
        columns = [_from_pandas(series) for _, series in data.items()]
    elif isinstance(frame := nw.from_native(data), nw.DataFrame):
        not_in_arrow = (nw.Object, nw.Int128, nw.UInt128)
        columns = [
            _from_objects(series.to_list()) if series.dtype in not_in_arrow else series.to_arrow()
            for series in frame.iter_columns()
        ]
    else:
        raise InputTypeError(
            f"a {type(data).__name__} is lazy", "collect or compute it first", code="bad_type"
        )
    return pa.Table.from_arrays(columns, names=column_names(data))


def as_strings(data: Any, expected: bool = False) -> "pa.ChunkedArray | None":
    """Convert a list, array or series of texts or paths to one column, or else return None.

    If strings are `expected`, the input is accepted even if every cell is missing.
    """
    if isinstance(data, str | dict) or is_frame(data) or getattr(data, "ndim", 1) != 1:
        return None
    if getattr(getattr(data, "dtype", None), "kind", "O") not in "OUT":
        return None
    cells = data.to_pylist() if hasattr(data, "to_pylist") else data
    if not isinstance(cells, Collection) or isinstance(next(iter(cells), None), list | tuple):
        return None
    from suffuse.graph import is_missing  # Numeric input does not need this import.

    first = next(filterfalse(is_missing, cells), "" if expected else None)
    if not isinstance(first, str | os.PathLike):
        return None
    import pyarrow as pa

    cells = list(cells)
    if set(map(type, cells)) != {str}:  # Plain strings, which are usual, need no test.
        cells = [None if is_missing(cell) else cell for cell in cells]
    return pa.chunked_array([_from_objects(cells, pa.large_string())])


def split_target(data: Any, name: Any, argument: str = "data") -> Any:
    """Return the column `name` of a frame, in the type of the frame's own library."""
    if not is_frame(data):
        raise InputTypeError(
            f"{name!r} names a column, but {argument} is no data frame",
            "give the labels themselves",
            code="not_a_frame",
            argument=argument,
        )
    names = column_names(data)
    position = find_column(names, str(name), argument)
    return data.iloc[:, position] if hasattr(data, "iloc") else data[names[position]]


def column_name(data: Any, name: str) -> str:
    """Return the name of the column that `name` stands for, which may differ in case."""
    return column_names(data)[find_column(column_names(data), name, "data")]


def records(data: Any, rows: NDArray[np.intp], columns: list[str]) -> list[dict[str, Any]]:
    """Return these rows of a frame as dictionaries of the given columns."""
    table = as_table(data.iloc[rows] if hasattr(data, "iloc") else data)
    assert table is not None
    table = table if hasattr(data, "iloc") else table.take(rows)
    return list(
        table.rename_columns(deduplicate_names(table.column_names)).select(columns).to_pylist()
    )


def row_names(data: Any, n_rows: int) -> NDArray[Any]:
    """Return the index of a pandas frame, or else the row numbers."""
    return np.array(data.index) if hasattr(data, "iloc") else np.arange(n_rows)


def column_names(data: Any) -> list[str]:
    """Return the names of a frame's columns as text."""
    is_arrow = hasattr(type(data), "column_names")
    return [str(name) for name in (data.column_names if is_arrow else data.columns)]


def _from_pandas(series: Any) -> "pa.Array":
    import pyarrow as pa

    dtype = series.dtype.name
    if dtype == "category":
        codes = series.cat.codes.to_numpy()
        categories = _from_pandas(series.cat.categories.to_series())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if dtype.startswith("period"):
        series = series.dt.to_timestamp()
    elif dtype.startswith("Sparse"):
        series = series.sparse.to_dense()
    elif dtype == "object" or dtype.startswith(("interval", "complex")):
        return _from_objects(series.astype(object).where(series.notna(), None).tolist())
    return pa.array(series)


def _from_objects(cells: list[Any], dtype: "pa.DataType | None" = None) -> "pa.Array":
    """Cells of mixed types become text, which is then parsed like the text of a file."""
    import pyarrow as pa

    try:
        return pa.array(cells, dtype)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeEncodeError):
        # Half of an emoji, as in a text that was cut short, is no valid Unicode, and becomes "?".
        texts = [None if cell is None else str(cell).encode(errors="replace") for cell in cells]
        return pa.array(texts, dtype or pa.string())


def _with_periods_as_dates(table: "pa.Table") -> "pa.Table":
    """Replace pandas periods, which Arrow holds as integers, by their start times.

    Periods of an unusual frequency stay integers.
    """
    import pyarrow as pa

    for position, field in enumerate(table.schema):
        if period := _PERIODS.get(_period_frequency(field)):
            unit, length, start = period
            numbers = table.column(position).cast(pa.int64())
            times = (np.asarray(numbers.fill_null(0)) * length + start).astype(f"M8[{unit}]")
            dates = pa.array(times.astype("M8[us]"), mask=np.asarray(numbers.is_null()))
            table = table.set_column(position, field.name, dates)
    return table


def _period_frequency(field: "pa.Field") -> str:
    """Arrow knows the type only once pandas has registered it. Until then it is metadata."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return ""

"""Takes any library's data frame apart. Neither pandas nor Polars is ever imported."""

import os
from collections.abc import Collection
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from suffuse.encoding._names import find_column

if TYPE_CHECKING:
    import pyarrow as pa


def is_frame(data: Any) -> bool:
    """Whether `data` has named columns."""
    return hasattr(type(data), "columns")  # On the class, since a lazy frame computes them.


def as_table(data: Any) -> "pa.Table | None":
    """A frame as an Arrow table with text for names and without its index; otherwise None."""
    if not is_frame(data):
        return None
    import narwhals as nw
    import pyarrow as pa

    if isinstance(data, pa.Table | pa.RecordBatch):
        from suffuse.encoding._periods import with_periods_as_dates

        return with_periods_as_dates(data if isinstance(data, pa.Table) else pa.table(data))
    if nw.dependencies.is_pandas_dataframe(data):
        columns = [_from_pandas(series) for _, series in data.items()]
    elif isinstance(frame := nw.from_native(data), nw.DataFrame):
        not_in_arrow = (nw.Object, nw.Int128, nw.UInt128)
        columns = [
            _from_objects(series.to_list()) if series.dtype in not_in_arrow else series.to_arrow()
            for series in frame.iter_columns()
        ]
    else:
        raise TypeError(f"a {type(data).__name__} is lazy; collect or compute it first")
    return pa.Table.from_arrays(columns, names=_names(data))


def as_strings(data: Any, expected: bool = False) -> "pa.ChunkedArray | None":
    """A list, array or series of texts or paths as one column; otherwise None.

    If such are `expected`, all may be missing.
    """
    if isinstance(data, str | dict) or is_frame(data) or getattr(data, "ndim", 1) != 1:
        return None
    if getattr(getattr(data, "dtype", None), "kind", "O") not in "OUT":
        return None
    cells = data.to_pylist() if hasattr(data, "to_pylist") else data
    if not isinstance(cells, Collection) or isinstance(next(iter(cells), None), list | tuple):
        return None
    from suffuse.graph import is_missing  # Rows of numbers need not wait for it to load.

    first = next(filterfalse(is_missing, cells), "" if expected else None)
    if not isinstance(first, str | os.PathLike):
        return None
    import pyarrow as pa

    return pa.chunked_array([[None if is_missing(c) else str(c) for c in cells]], pa.large_string())


def split_target(data: Any, name: Any, argument: str = "data") -> Any:
    """The column `name` of a frame, as its own library holds it."""
    if not is_frame(data):
        raise TypeError(
            f"{name!r} names a column, but {argument} is no data frame; give the labels themselves"
        )
    names = _names(data)
    place = find_column(names, str(name), argument)
    return data.iloc[:, place] if hasattr(data, "iloc") else data[names[place]]


def row_names(data: Any, n_rows: int) -> NDArray[Any]:
    """The index of a pandas frame, or else the numbers of the rows."""
    return np.array(data.index) if hasattr(data, "iloc") else np.arange(n_rows)


def _names(data: Any) -> list[str]:
    is_arrow = hasattr(type(data), "column_names")
    return [str(name) for name in (data.column_names if is_arrow else data.columns)]


def _from_pandas(series: Any) -> "pa.Array":
    import pyarrow as pa

    kind = series.dtype.name
    if kind == "category":
        codes = series.cat.codes.to_numpy()
        categories = _from_pandas(series.cat.categories.to_series())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if kind.startswith("period"):
        series = series.dt.to_timestamp()
    elif kind.startswith("Sparse"):
        series = series.sparse.to_dense()
    elif kind == "object" or kind.startswith(("interval", "complex")):
        return _from_objects(series.astype(object).where(series.notna(), None).tolist())
    return pa.array(series)


def _from_objects(cells: list[Any]) -> "pa.Array":
    """Cells of several types become text, which is then read as that of a file is."""
    import pyarrow as pa

    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())

"""Formats tables as CSV with minimal quoting, and escapes what a spreadsheet would run.

pyarrow's own writer quotes every string, which would change each cell of a CSV input.
"""

import datetime
import json
from collections.abc import Iterator
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.runtime import map_in_threads

# Threads share a slice only if each of them gets enough rows.
_CELLS_PER_SLICE = 2**22
_ROWS_PER_THREAD = 2**13
# A formula that already starts with an apostrophe gets another, so that escaping is reversible.
_FORMULA = r"^'*([\t\r]|\s*([=@]|[+-]\s*\S))"
_NUMBER = r"^'*\s*[+-]?\p{Sc}?[.,]?\d[\d.,\p{Zs}']*([eE][+-]?\d+)?[%\p{Sc}]?\s*$"


def _slices(data: pa.Table, step: int) -> Iterator[pa.Table]:
    for start in range(0, data.num_rows, step):
        yield data.slice(start, step)


def csv_bytes(data: pa.Table) -> Iterator[pa.Buffer]:
    """Yield the header and then the rows of `data` as pieces of UTF-8."""
    yield pa.py_buffer((",".join(_escape(pa.array(data.column_names)).to_pylist()) + "\n").encode())
    columns = map(format_periods, data.schema, data.columns)
    data = pa.Table.from_arrays(list(map(_escape_dictionary, columns)), data.column_names)
    for part in _slices(data, max(1, _CELLS_PER_SLICE // data.num_columns)):
        n_threads = min(part.num_rows // _ROWS_PER_THREAD, pa.cpu_count()) or 1
        slices = _slices(part, -(-part.num_rows // n_threads))
        yield from chain.from_iterable(map_in_threads(_lines, slices, n_threads))


def _lines(data: pa.Table) -> list[pa.Buffer]:
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    *columns, last = map(_as_text, data.columns)
    if not columns:  # A blank line would be no row.
        last = pc.if_else(pc.equal(last.fill_null(""), ""), '""', last)
    chunks = join(*columns, join(last, "\n", ""), ",").chunks
    lists = (pa.ListArray.from_arrays([0, len(lines)], lines) for lines in chunks)
    return [pc.binary_join(lines, "")[0].as_buffer() for lines in lists]


def csv_lines(rows: list[list[str]]) -> list[str]:
    """Format each of the equally long `rows` as `csv_bytes` would."""
    formatted = iter(
        _escape(pa.array([cell for row in rows for cell in row], pa.string())).to_pylist()
    )
    return [",".join(next(formatted) for _ in row) + "\n" for row in rows]


def format_periods(field: pa.Field, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Format a column of pandas periods, which Parquet stores as counts from 1970."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency = field.type.freq
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return column
    try:
        from pandas import Period
    except ModuleNotFoundError:
        message = f"the periods in {field.name!r} need pandas; install it, or write .parquet"
        raise ModuleNotFoundError(message, name="pandas") from None
    counts = column.cast(pa.int64()).to_pylist()
    formatted = [None if n is None else str(Period(ordinal=n, freq=frequency)) for n in counts]
    return pa.chunked_array([formatted], pa.string())


def _escape_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Escape the distinct cells of a dictionary column once, rather than in every slice."""
    if not pa.types.is_dictionary(column.type):
        return column
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(c.indices, _as_text(c.dictionary)) for c in column.chunks]
    )


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return cells.decoded(column)
    is_plain = pa.types.is_primitive(kind) and not pa.types.is_duration(kind)
    if is_plain or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column.cast(pa.string())
    if cells.is_text(kind):
        return _escape(column.cast(pa.string()))
    return _escape(pa.array([format_value(value) for value in column.to_pylist()], pa.string()))


def format_value(value: object) -> str | None:
    """Format a value that CSV has no form for: bytes in hexadecimal, and nested values as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, default=format_value, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.timedelta):  # This is pandas' format.
        time = datetime.datetime.min + datetime.timedelta(0, value.seconds, value.microseconds)
        return f"{value.days} days {'+' * (value.days < 0)}{time.time()}"
    return None if value is None else str(value)


def unescape_formulas(text: pa.Array) -> pa.Array:
    """Remove the apostrophe that `csv_bytes` puts before a formula."""
    if not may_contain(text, b"'"):
        return text
    escaped = pc.and_(pc.starts_with(text, "'"), _is_formula(text))
    return pc.if_else(escaped, pc.utf8_slice_codeunits(text, 1), text)


def may_contain(text: pa.Array, mark: bytes) -> bool:
    """Search the data buffer of the strings, which is far faster than searching each string."""
    chunks = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    return any(mark in bytes(chunk.buffers()[2] or b"") for chunk in chunks)


def _is_formula(text: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )


def _escape(text: pa.Array) -> pa.Array:
    if cells.try_cast(text, pa.float64()) is not None:
        return text
    text = pc.if_else(_is_formula(text), pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    # Where spreadsheets split at semicolons or tabs, an unquoted one would start a new cell.
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)

"""Parses Arrow columns of text into missing values and numbers."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?", "-")
# Repetitive columns of a text file have this type. Unlike other dictionary types, it only saves
# memory, and does not declare the column to be categorical.
PACKED_TEXT = pa.dictionary(pa.uint8(), pa.string())
# Full-width punctuation, and the Arabic percent sign, decimal mark and thousands mark.
_OTHER_MARKS = {ord(mark) + 0xFEE0: mark for mark in "%()+,-./:"} | dict(enumerate("%.,", 0x66A))


def is_text(dtype: pa.DataType) -> bool:
    """Whether cells of this type are strings."""
    if pa.types.is_dictionary(dtype):
        return is_text(dtype.value_type)
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `column` without dictionary encoding."""
    if not pa.types.is_dictionary(column.type):
        return column
    if column.type.value_type == pa.string_view():  # Arrow has no `take` for this type.
        column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
    return column.cast(column.type.value_type)


def distinct(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return every value of `column` at least once. Only a dictionary column loses its repeats."""
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([c.dictionary for c in column.chunks], column.type.value_type)
    return column


def per_cell(column: pa.ChunkedArray, function: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """Apply an element-wise `function`, to the dictionary alone if `column` has one."""
    if pa.types.is_dictionary(column.type) and column.num_chunks == 1:
        chunk = column.chunk(0)
        return pa.chunked_array([function(chunk.dictionary).take(chunk.indices)])
    return function(decoded(column))


def trimmed(cells: pa.Array) -> pa.Array:
    """Strip the cells of whitespace, and replace the markers of missing values by null."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)


def with_ascii_digits(cells: pa.Array) -> pa.Array:
    """Write the digits of any script, and the marks that go with them, as in ASCII."""
    if not pc.string_is_ascii(cells).false_count:
        return cells
    is_other = pc.match_substring_regex(cells, r"[^\P{Nd}0-9]").fill_null(False)
    texts = cells.filter(is_other).to_pylist()
    digits = {ord(c): str(int(c)) for c in set().union(*texts) if c.isdecimal()}
    table = _OTHER_MARKS | digits
    return pc.replace_with_mask(
        cells, is_other, pa.array([text.translate(table) for text in texts], cells.type)
    )


def try_cast(cells: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    """Cast the cells to `dtype`, or return None if any of them cannot be cast."""
    try:
        cells[:16].cast(dtype)  # A cast that fails is slow, so fail on a few cells.
        return cells.cast(dtype)
    except pa.ArrowInvalid:
        return None


def parse_numbers(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Parse the cells as floats or null, with the decimal mark that parses the most.

    `decimal` breaks a tie, as for 1,234 and 1.234.
    """
    if decimal != "," and (plain := try_cast(cells, pa.float64())) is not None:
        return plain
    readings = [read_numbers(trimmed(cells), mark) for mark in (",." if decimal == "," else ".,")]
    return min(readings, key=lambda reading: reading.null_count)


def read_numbers(cells: pa.Array, mark: str) -> pa.Array:
    """Parse trimmed cells as floats with this decimal mark. An unparsable cell becomes null."""
    if pc.any(pc.match_substring_regex(cells, r"[^\w.,+-]")).as_py():
        cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
        cells = pc.replace_substring_regex(cells, r"\s*[\p{Sc}%]\s*", "")
        cells = pc.replace_substring_regex(cells, r"(\d)[\p{Zs}'\x{2019}](\d{3})", r"\1\2")
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    group = "," if mark == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)"
    pattern = rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    numbers = pc.if_else(pc.match_substring_regex(cells, pattern), cells, None)
    numbers = pc.replace_substring(pc.replace_substring(numbers, group, ""), mark, ".")
    return numbers.cast(pa.float64())


def as_floats(numbers: pa.ChunkedArray) -> np.ndarray:
    """Convert numbers of any type to float64, with NaN for null."""
    return np.asarray(numbers.cast(pa.float64(), safe=False))

"""Writes a table as an .xlsx workbook in which text stays text."""

import datetime
import math
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse.io.csv_text import format_value
from suffuse.io.json_text import plain_cells

# This key of a column's metadata says that its numbers, now text, were numbers in a workbook.
HELD_NUMBERS = b"suffuse.numbers"
MAX_ROWS, _MAX_COLUMNS, _MAX_CELL_LENGTH = 2**20, 2**14, 2**15 - 1
# Excel keeps 15 digits, and its calendar is wrong before March 1900.
_MAX_INTEGER, _FIRST_YEAR = 10**15, 1901
_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_ROWS_PER_SLICE = 2**12
_REMEDY = "write .csv, .jsonl or .parquet instead"


def check_fits_sheet(n_rows: int, n_columns: int) -> None:
    """Refuse more rows or columns than Excel has."""
    for n, limit, what in ((n_rows, MAX_ROWS - 1, "rows"), (n_columns, _MAX_COLUMNS, "columns")):
        if n > limit:
            problem = f"the output has over {limit:,} {what}, which is the limit of a workbook"
            raise InputError(problem, _REMEDY, code="too_large")


def write_workbook(parts: Iterable[pa.Table], file: BinaryIO) -> None:
    """Write tables of one schema to one sheet, holding one row of it at a time in memory."""
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="suffuse-", ignore_cleanup_errors=True) as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        # Without a fixed date, the same result would give different bytes.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        write, n_rows = _cell_writer(book), 0
        for part in parts:
            check_fits_sheet(n_rows + len(part), part.num_columns)
            names = part.column_names
            for column, name in enumerate(names if n_rows == 0 else ()):
                write(0, column, name, name)
            for start in range(0, len(part), _ROWS_PER_SLICE):
                rows = part.slice(start, _ROWS_PER_SLICE)
                for row in zip(*map(_values, rows.schema, rows.columns), strict=True):
                    n_rows += 1
                    for column, value in enumerate(row):
                        write(n_rows, column, value, names[column])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _cell_writer(book: Any) -> Callable[[int, int, Any, str], None]:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    formats = {kind: book.add_format({"num_format": text}) for kind, text in _FORMATS.items()}

    def write(row: int, column: int, value: Any, name: str) -> None:
        kind = type(value)
        if value is None or value == "" or value != value:
            return
        if kind is bool:
            sheet.write_boolean(row, column, value)
        elif (kind is float and math.isfinite(value)) or (
            kind is int and abs(value) < _MAX_INTEGER
        ):
            sheet.write_number(row, column, value)
        elif kind in formats and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR:
            sheet.write_datetime(row, column, value, formats[kind])
        elif len((text := format_value(value) or "").encode("utf-16-le")) > 2 * _MAX_CELL_LENGTH:
            raise InputError(
                f"column {name!r} has a cell of over {_MAX_CELL_LENGTH:,} characters in data row "
                f"{row:,}, which is the limit of a workbook",
                _REMEDY,
                code="too_large",
                column=name,
                row=row - 1,
            )
        elif text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a text into the file as markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    return write


def _values(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(field.type) and field.type.tz is None:
        return list(column.cast(pa.timestamp("us"), safe=False).to_pylist())
    if pa.types.is_date(field.type):
        return list(column.to_pylist())
    values = plain_cells(field, column)
    is_numeric = HELD_NUMBERS in (field.metadata or {}) or pa.types.is_decimal(field.type)
    return list(map(_as_number, values)) if is_numeric else values


def _as_number(value: Any) -> Any:
    """`value` as a float, if that loses no digit."""
    with suppress(ValueError, TypeError, ArithmeticError):
        if math.isfinite(number := float(value)) and Decimal(repr(number)) == Decimal(value):
            return number
    return value

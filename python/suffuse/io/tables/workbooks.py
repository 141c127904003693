"""Reads a sheet of an .xlsx, .xls or .ods workbook as columns of text, as a CSV file has them."""

import datetime
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, compress, islice
from types import NoneType
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.checks import require
from suffuse._base.errors import InputError, warn
from suffuse._base.runtime import map_in_threads
from suffuse._base.wording import count, fold, listing
from suffuse.io.csv_text import csv_bytes
from suffuse.io.sources import format_suffix, open_zip
from suffuse.io.tables.formats import unknown_format_error
from suffuse.io.tables.sheet_markup import SheetMarkup, has_merged_rows, ods_extents
from suffuse.io.xlsx_writer import HELD_NUMBERS

# A zip file whose first member is one of a workbook's, or the container of the older .xls.
WORKBOOK_SIGNATURE = (
    rb"(?s)PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/|mimetype)|\xd0\xcf\x11\xe0"
)
_TEMPORAL = (datetime.date, datetime.time, datetime.timedelta)
_DIGITS = re.compile(r"[-+\s._eE]*\d[-+\d\s._eE]*")
_HEADER_ROWS = 32
_MAX_CELLS = 20_000_000
# Under a format such as h:mm, a day or more is a date after this one.
_DAY_ZERO = datetime.datetime(1899, 12, 31)


@dataclass(frozen=True)
class Sheet:
    """A sheet's name in messages, its cells from A1 as text, and notes on what was skipped.

    The text does not show which columns held `numbers`, or what the texts of `durations` stand for.
    """

    name: str
    cells: pa.Table
    notes: list[str]
    numbers: set[int]
    durations: dict[int, dict[str, datetime.timedelta]]

    def csv(self, n_rows: int | None = None) -> bytes:
        """The first rows, or all, in UTF-8."""
        return b"".join(islice(csv_bytes(self.cells.slice(0, n_rows)), 1, None))

    def with_types(self, data: pa.Table) -> pa.Table:
        """Restore those types in the rows below the header."""
        fields, columns = list(data.schema), data.columns
        for position in self.numbers:
            fields[position] = fields[position].with_metadata({HELD_NUMBERS: b""})
        for position, durations in self.durations.items():
            texts = cells.trimmed(columns[position]).to_pylist()
            if durations.keys() >= set(texts) - {None}:
                columns[position] = pa.array(map(durations.get, texts), pa.duration("us"))
                fields[position] = fields[position].with_type(pa.duration("us"))
        return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def is_workbook(path: str, start: bytes) -> bool:
    """Whether a file's name or first bytes are a workbook's. Many an .xls file is plain text."""
    is_named = format_suffix(path) in (".xlsx", ".xlsm", ".ods")
    return is_named or bool(re.match(WORKBOOK_SIGNATURE, start))


def read_sheet(name: str, content: bytes, sheet: str | None, decimal: str) -> Sheet:
    """Read the named sheet, or else the first visible one that has cells."""
    require("python_calamine", f"reading {name}", "python-calamine")
    import python_calamine as calamine

    with _workbook_errors(name):
        archive = open_zip(name, content) if content.startswith(b"PK") else None
        if archive and any(part.startswith(("word/", "ppt/")) for part in archive.namelist()):
            raise unknown_format_error(name, "a Word or PowerPoint file")
        if archive and "content.xml" in archive.namelist():
            _check_ods(name, archive.read("content.xml"))
        book = calamine.load_workbook(io.BytesIO(content))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        titles = [each.name for each in sheets]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        for title in visible if sheet is None else [_find_sheet(name, titles, sheet)]:
            rows, notes = _rows(name, book, archive, title)
            if any(map(_is_filled, rows)):
                if others := [repr(other) for other in titles if other != title]:
                    name = f"the sheet {title!r} (--sheet) of {name}"
                    notes.append(f"{count(len(others), 'other sheet')}: {listing(others)}")
                return _as_sheet(name, rows, notes, decimal)
    raise InputError(
        f"{name} has no rows" + (f" in the sheet {sheet!r}" if sheet else ""), code="no_rows"
    )


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A damaged file raises many kinds of error, and a panic in Rust is no Exception.
        is_damage = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_damage or isinstance(error, MemoryError | InputError | Warning):
            raise
        raise InputError(
            f"cannot read {name} as a workbook ({error})",
            "save it again as .xlsx without a password, or as CSV",
            code="malformed_file",
        ) from None


def _find_sheet(name: str, titles: list[str], sheet: str) -> str:
    if not (found := [title for title in titles if fold(title) == fold(sheet)]):
        remedy = f"it has {listing(map(repr, titles))}"
        raise InputError(f"{name} has no sheet {sheet!r}", remedy, code="unknown_sheet")
    return sheet if sheet in found else found[0]


def _rows(
    name: str, book: Any, archive: ZipFile | None, title: str
) -> tuple[list[list[Any]], list[str]]:
    """The values of the cells from A1, and notes."""
    is_ods = archive is not None and "content.xml" in archive.namelist()
    markup = None if archive is None or is_ods else SheetMarkup(archive, title)
    if markup is not None:  # calamine would abort the process if it could not allocate.
        _check_extent(name, *markup.extent())
    sheet = book.get_sheet_by_name(title, load_merged_cells=not is_ods)
    if sheet.end is None:
        return [], []
    _check_extent(name, sheet.end[0] + 1, sheet.end[1] + 1)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    n_uncomputed = 0
    for row, column in markup.uncomputed_cells() if markup else ():
        n_uncomputed += 1
        with suppress(IndexError):
            rows[row][column] = None
    for row, column, digits in markup.padded_cells() if markup else ():
        with suppress(IndexError):
            if type(value := rows[row][column]) in (int, float) and value == int(value):
                rows[row][column] = str(int(value)).zfill(digits)
    # A merge across columns is only a title, so a value is copied down alone.
    for (top, column), (bottom, _) in () if is_ods else sheet.merged_cell_ranges:
        for below in rows[top + 1 : bottom + 1] if column < len(rows[0]) else ():
            below[column] = rows[top][column]
    note = f"{count(n_uncomputed, 'formula')} that no spreadsheet program has computed"
    return rows, [note] if n_uncomputed else []


def _check_ods(name: str, xml: bytes) -> None:
    """calamine loads all sheets of such a file at once, and does not report its merged cells."""
    for extent in ods_extents(xml):
        _check_extent(name, *extent)
    if has_merged_rows(xml):
        problem = f"{name} has merged cells, of which only the first row gets the value"
        warn(problem, "save it as .xlsx to fill every row", code="merged_cells")


def _check_extent(name: str, n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > _MAX_CELLS or n_rows > 2**20:
        raise InputError(
            f"{name} spans over {_MAX_CELLS:,} cells or {2**20:,} rows, which is the limit",
            "delete any stray cells far to the right or below, or save the sheet as CSV",
            code="too_large",
        )


def _is_filled(cells: Sequence[Any]) -> bool:
    return any(cell not in (None, "") for cell in cells)


def _as_sheet(name: str, rows: list[list[Any]], notes: list[str], decimal: str) -> Sheet:
    while not _is_filled(rows[-1]):
        rows.pop()
    every, width = list(chain.from_iterable(rows)), len(rows[0])
    n_columns = next(n for n in range(width, 0, -1) if _is_filled(every[n - 1 :: width]))

    def convert(position: int) -> tuple[pa.Array, bool, dict[str, datetime.timedelta]]:
        return _column(every[position::width], decimal)

    # One thread can format numbers while another holds the GIL.
    columns, are_numbers, found = zip(
        *map_in_threads(convert, range(n_columns), min(pa.cpu_count(), 2)), strict=True
    )
    numbers = set(compress(range(n_columns), are_numbers))
    durations = {position: each for position, each in enumerate(found) if each}
    return Sheet(name, pa.Table.from_arrays(columns, [""] * n_columns), notes, numbers, durations)


def _column(
    values: list[Any], decimal: str
) -> tuple[pa.Array, bool, dict[str, datetime.timedelta]]:
    """The text of the cells, whether all that look like numbers are numbers, and any durations."""
    # Below the header, most columns have one type, and are converted at once.
    parts = [
        (part, set(map(type, part)) - {NoneType})
        for part in (values[:_HEADER_ROWS], values[_HEADER_ROWS:])
    ]
    text = pa.concat_arrays([_as_text(part, kinds, decimal) for part, kinds in parts]).fill_null("")
    kinds = parts[0][1] | parts[1][1]
    if kinds & {datetime.timedelta, datetime.time}:
        return text, False, _durations(values)
    words = (each for part, own in parts if str in own for each in part if type(each) is str)
    return text, bool(kinds & {int, float}) and not any(map(_DIGITS.fullmatch, words)), {}


def _as_text(values: list[Any], kinds: set[type], decimal: str) -> pa.Array:
    if kinds <= {str}:
        return pa.array(values, pa.string())
    if kinds == {int}:
        return pa.array(values, pa.int64()).cast(pa.string())
    if kinds <= {int, float}:
        with suppress(pa.ArrowInvalid):
            return _format_numbers(pa.array(values, pa.float64()), decimal)
    is_other = [type(each) not in (float, NoneType) for each in values]
    floats = pa.array([each if type(each) is float else None for each in values], pa.float64())
    words = pa.array(map(_format, compress(values, is_other)), pa.string())
    return pc.replace_with_mask(_format_numbers(floats, decimal), pa.array(is_other), words)


def _format_numbers(numbers: pa.Array, decimal: str) -> pa.Array:
    """Write all digits as Python does. Arrow differs in which numbers get an exponent."""
    text, sizes = numbers.cast(pa.string()), np.abs(numbers.to_numpy(zero_copy_only=False))
    if (differs := (sizes >= 1e9) | ((sizes < 1e-4) & (sizes > 0))).any():
        exact = [repr(each).removesuffix(".0") for each in numbers.filter(differs).to_pylist()]
        text = pc.replace_with_mask(text, pa.array(differs), pa.array(exact, pa.string()))
    return text if decimal == "." else pc.replace_substring(text, ".", ",")


def _format(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return str(value).upper()
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case datetime.timedelta():
            hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
            return f"{'-' * (value.days < 0)}{hours}{str(rest)[1:]}"
    return str(getattr(value, "value", value))  # An error such as #DIV/0! has its text there.


def _durations(values: Sequence[Any]) -> dict[str, datetime.timedelta]:
    """The duration that each cell's text stands for, unless the column has only times of day."""
    found, is_duration = {}, False
    for value in {each for each in values if isinstance(each, _TEMPORAL)}:
        is_duration |= not isinstance(value, datetime.time)
        duration: Any = value
        if isinstance(value, datetime.time):
            duration = datetime.datetime.combine(_DAY_ZERO, value) - _DAY_ZERO
        elif isinstance(value, datetime.date):
            if value.year > 1900:
                return {}
            duration = datetime.datetime.fromisoformat(str(value)) - _DAY_ZERO
        found[_format(value)] = duration
    return found if is_duration else {}

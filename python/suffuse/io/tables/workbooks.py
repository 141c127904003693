"""Converts a sheet of an .xlsx workbook to CSV, which is then read like any other CSV file."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffuse._base.checks import require
from suffuse._base.errors import InputError
from suffuse._base.wording import count, fold, listing

# A zip file whose first member is one of a workbook's.
WORKBOOK_SIGNATURE = rb"(?s)PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)"
_MAX_ROWS = 2**20
_MAX_CELLS = 20_000_000
_MAX_UNPACKED_BYTES = 2**29
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
_PADDED_NUMBER = re.compile("0{2,}")


@dataclass(frozen=True)
class Sheet:
    """A sheet's name in messages, its rows as UTF-8 CSV, and a note on the other sheets."""

    name: str
    csv: bytes
    notes: list[str]


def is_workbook(path: str, start: bytes) -> bool:
    """Whether the name or the first bytes of a file are those of a workbook."""
    return Path(path).suffix.lower() in (".xlsx", ".xlsm") or bool(
        re.match(WORKBOOK_SIGNATURE, start)
    )


def read_sheet(name: str, content: bytes, sheet: str | None, decimal: str) -> Sheet:
    """Read the named sheet, or else the first visible one that has cells."""
    require("openpyxl", f"reading {name}")
    import openpyxl

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They concern only styles.
        with _workbook_errors(name):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if size > _MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to {size // 2**20:,} MiB, and the limit for a workbook is "
                f"{_MAX_UNPACKED_BYTES // 2**20} MiB",
                "save the sheet as CSV",
                code="too_large",
            )
        with _workbook_errors(name):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for worksheet in _candidate_sheets(name, book.worksheets, sheet):
            rows = _rows(name, worksheet, decimal)
            with _workbook_errors(name):
                _fill_merged(worksheet, rows)
            if any(rows):
                others = [repr(other.title) for other in book.worksheets if other is not worksheet]
                if not others:
                    return Sheet(name, _as_csv(rows), [])
                title = f"the sheet {worksheet.title!r} (--sheet) of {name}"
                note = f"{count(len(others), 'other sheet')}: {listing(others)}"
                return Sheet(title, _as_csv(rows), [note])
    raise InputError(
        f"{name} has no rows" + (f" in the sheet {sheet!r}" if sheet else ""), code="no_rows"
    )


@contextmanager
def _workbook_errors(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise InputError(
            f"cannot read {name} as an .xlsx workbook ({error})",
            "save it again without a password, or as CSV",
            code="malformed_file",
        ) from None


def _candidate_sheets(name: str, worksheets: list[Any], sheet: str | None) -> list[Any]:
    if sheet is None:
        return [worksheet for worksheet in worksheets if worksheet.sheet_state == "visible"]
    if not (
        found := [worksheet for worksheet in worksheets if fold(worksheet.title) == fold(sheet)]
    ):
        titles = listing(repr(worksheet.title) for worksheet in worksheets)
        raise InputError(f"{name} has no sheet {sheet!r}", f"it has {titles}", code="unknown_sheet")
    return sorted(found, key=lambda worksheet: worksheet.title != sheet)[:1]


def _rows(name: str, worksheet: Any, decimal: str) -> list[list[str]]:
    worksheet.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
    rows: list[list[str]] = []
    width = n_seen = 0
    with _workbook_errors(name):
        for cells in worksheet.iter_rows():
            if len(rows) == _MAX_ROWS:
                raise ValueError(f"it goes past row {_MAX_ROWS:,}")
            row = [_format_cell(cell, decimal) for cell in cells]
            while row and not row[-1]:
                row.pop()
            rows.append(row)
            width, n_seen = max(width, len(row)), n_seen + len(cells)
            if n_seen > _MAX_CELLS or (row and len(rows) * width > _MAX_CELLS):
                break
        else:
            while rows and not rows[-1]:
                rows.pop()
            return rows
    raise InputError(
        f"{name} spans over {_MAX_CELLS:,} cells by row {len(rows):,}, which is the limit",
        "delete any stray cells far to the right or below, or save the sheet as CSV",
        code="too_large",
    )


def _fill_merged(worksheet: Any, rows: list[list[str]]) -> None:
    """Copy the value of a merged cell down its rows. A merge across columns is only a title."""
    from openpyxl.utils import column_index_from_string

    with worksheet._get_source() as xml:  # In read-only mode, openpyxl ignores merged cells.
        ranges = set(_MERGED.findall(xml.read()))
    for letters, top, bottom in sorted(ranges):
        column = column_index_from_string(letters.decode()) - 1
        merged = rows[int(top) - 1 : int(bottom)]
        if merged and len(merged[0]) > column:
            for row in merged[1:]:
                row.extend([""] * (column + 1 - len(row)))
                row[column] = merged[0][column]


def _format_cell(cell: Any, decimal: str) -> str:
    """Format the full value. Of the cell's number format, only leading zeros are applied."""
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() if _PADDED_NUMBER.fullmatch(cell.number_format):
            return str(value).zfill(len(cell.number_format))
        case float():
            return repr(value).removesuffix(".0").replace(".", decimal)
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)


def _as_csv(rows: list[list[str]]) -> bytes:
    width = max(map(len, rows))
    text = io.StringIO()
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue().encode()

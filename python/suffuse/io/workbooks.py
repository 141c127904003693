"""Turns a sheet of an .xlsx workbook into CSV, which is then read like any other."""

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
from suffuse._base.wording import count, fold, listing

# A zip file whose first member is one of a workbook's.
OPENING = rb"(?s)PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)"
_MAX_ROWS = 2**20
_MAX_CELLS = 20_000_000
_MAX_UNPACKED_BYTES = 2**29
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")
_PADDED_NUMBER = re.compile("0{2,}")


@dataclass(frozen=True)
class Sheet:
    """What messages call a sheet, its rows as CSV in UTF-8, and a note on the sheets not read."""

    name: str
    csv: bytes
    notes: list[str]


def is_workbook(path: str, start: bytes) -> bool:
    """Whether the name or the first bytes of a file are those of a workbook."""
    return Path(path).suffix.lower() in (".xlsx", ".xlsm") or bool(re.match(OPENING, start))


def read_sheet(name: str, content: bytes, sheet: str | None, decimal: str) -> Sheet:
    """The sheet so named, or else the first visible one that has cells."""
    require("openpyxl", f"reading {name}")
    import openpyxl

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and extensions.
        with _blaming(name):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if size > _MAX_UNPACKED_BYTES:
            raise ValueError(
                f"{name} unpacks to {size // 2**20:,} MiB, and the limit for a workbook is "
                f"{_MAX_UNPACKED_BYTES // 2**20} MiB; save the sheet as CSV"
            )
        with _blaming(name):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for page in _candidates(name, book.worksheets, sheet):
            rows = _rows(name, page, decimal)
            with _blaming(name):
                _fill_merged(page, rows)
            if any(rows):
                others = [repr(other.title) for other in book.worksheets if other is not page]
                if not others:
                    return Sheet(name, _as_csv(rows), [])
                title = f"the sheet {page.title!r} (--sheet) of {name}"
                note = f"{count(len(others), 'other sheet')}: {listing(others)}"
                return Sheet(title, _as_csv(rows), [note])
    raise ValueError(f"{name} has no rows" + (f" in the sheet {sheet!r}" if sheet else ""))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise ValueError(
            f"cannot read {name} as an .xlsx workbook ({error}); "
            "save it again without a password, or as CSV"
        ) from None


def _candidates(name: str, pages: list[Any], sheet: str | None) -> list[Any]:
    if sheet is None:
        return [page for page in pages if page.sheet_state == "visible"]
    if not (found := [page for page in pages if fold(page.title) == fold(sheet)]):
        titles = listing(repr(page.title) for page in pages)
        raise ValueError(f"{name} has no sheet {sheet!r}; it has {titles}")
    return sorted(found, key=lambda page: page.title != sheet)[:1]


def _rows(name: str, page: Any, decimal: str) -> list[list[str]]:
    page.reset_dimensions()  # Some programs state too small a size, which would cut rows off.
    rows: list[list[str]] = []
    width = n_seen = 0
    with _blaming(name):
        for cells in page.iter_rows():
            if len(rows) == _MAX_ROWS:
                raise ValueError(f"it goes past row {_MAX_ROWS:,}")
            row = [_spell(cell, decimal) for cell in cells]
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
    raise ValueError(
        f"{name} spans over {_MAX_CELLS:,} cells by row {len(rows):,}, which is the limit; "
        "delete any stray cells far to the right or below, or save the sheet as CSV"
    )


def _fill_merged(page: Any, rows: list[list[str]]) -> None:
    """Give a merged cell's value to each of its rows. Across columns it is a title, and stays."""
    from openpyxl.utils import column_index_from_string

    with page._get_source() as xml:  # In read-only mode, openpyxl passes over merged cells.
        ranges = set(_MERGED.findall(xml.read()))
    for letters, top, bottom in sorted(ranges):
        column = column_index_from_string(letters.decode()) - 1
        merged = rows[int(top) - 1 : int(bottom)]
        if merged and len(merged[0]) > column:
            for row in merged[1:]:
                row.extend([""] * (column + 1 - len(row)))
                row[column] = merged[0][column]


def _spell(cell: Any, decimal: str) -> str:
    """The whole value, not what a format rounds it to. Only leading zeros are kept."""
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

"""Finds the separator and the header in the first lines of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from suffuse._base.wording import fold
from suffuse.io.header import has_header, is_number
from suffuse.io.prose import NO_SEPARATOR, is_one_column

# In a tie the first wins: a comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_EXCELS_SEPARATOR = re.compile(r'"?sep=([^\w"\r\n\0\x80-\U0010ffff])"?[,;\s]*', re.IGNORECASE)
_ALIGNED_CELL = re.compile(r'(?:"[^"]*")+|\S+')
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|[\d.]+,(\d{1,2}|\d{4,})|\d+\.\d{3},\d+)")
_DECIMAL_POINT = re.compile(r"[+-]?(0\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d+,\d{3}\.\d+)")


@dataclass(frozen=True)
class TextFormat:
    """How a text table or a sheet is written. What is None is found from the file."""

    separator: str | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    header: bool | None = None
    quotes: bool | None = None


@dataclass(frozen=True)
class Layout:
    """Where the cells are. Without a header, the names are 1, 2 and so on.

    `decimal` is the mark that goes with the separator, if the numbers show it too.
    """

    separator: str
    decimal: str | None
    is_aligned: bool
    quotes: bool | None
    names: list[str]
    lines_above: int
    lines_above_data: int


@dataclass(frozen=True)
class Row:
    """The cells of the lines from `start` up to `end`, counted from 0."""

    cells: list[str]
    start: int
    end: int


def find_layout(name: str, lines: list[str], text: TextFormat, known_name: str | None) -> Layout:
    """The layout of the first `lines` of the file `name`. The header may hold `known_name`."""
    declared = _EXCELS_SEPARATOR.fullmatch(lines[0]) if lines else None
    skipped = max(text.skip_rows or 0, bool(declared))
    separator = text.separator or (
        declared[1] if declared else find_separator(lines, skipped, text.quotes)
    )
    rows = split_rows(lines, separator, skipped, text.quotes)
    if not (text.separator or declared) and is_one_column(
        [row.cells for row in rows], separator, text.header is not False, known_name
    ):
        separator, rows = NO_SEPARATOR, split_rows(lines, NO_SEPARATOR, skipped, text.quotes)
    is_aligned = False
    if separator == " ":
        # Two spaces may also stand around an empty cell, so take the more regular reading.
        aligned = split_rows(list(map(single_spaced, lines)), " ", skipped, text.quotes)
        is_aligned = aligned != rows and usual_width(aligned)[1] >= usual_width(rows)[1]
        rows = aligned if is_aligned else rows
    if not rows:
        raise ValueError(f"{name} has no rows")
    if text.skip_rows is None:
        rows = rows[_count_titles(rows, None if text.header is False else known_name) :]
    first, below = rows[0], [row.cells for row in rows[1:]]
    names, header = first.cells, text.header
    if header is not False:
        names = _with_unnamed_column(names, below)
        header = header or has_header(name, names, below, known_name)
    if not header:
        names = [str(i + 1) for i in range(len(first.cells))]
    start = first.end if header else first.start
    usual = "," if separator == ";" else "."
    decimal = usual if find_decimal(rows) == usual else None
    return Layout(separator, decimal, is_aligned, text.quotes, names, first.start, start)


def single_spaced(line: str) -> str:
    """A line of aligned columns, with one space between its cells."""
    return " ".join(_ALIGNED_CELL.findall(line)) + "\n"


def cell_reader(lines: Iterable[str], separator: str, quotes: bool | None) -> Any:
    """Python's reader of CSV, for cells of any length."""
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, quotechar=None if quotes is False else '"')


def split_rows(
    lines: list[str], separator: str, skipped: int, quotes: bool | None = None
) -> list[Row]:
    """The rows that are not blank, each with the lines that it spans."""
    reader = cell_reader(lines[skipped:], separator, quotes)
    rows, start = [], skipped
    for cells in reader:
        end = skipped + reader.line_num
        if any(cell.strip() for cell in cells):
            rows.append(Row(cells, start, end))
        start = end
    return rows


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def find_separator(lines: list[str], skipped: int, quotes: bool | None = None) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    votes = {mark: usual_width(split_rows(lines, mark, skipped, quotes))[1] for mark in _SEPARATORS}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else " "


def _count_titles(rows: list[Row], known_name: str | None) -> int:
    """How many rows stand above the table. Spreadsheets pad a title with empty cells."""
    width = usual_width(rows)[0]
    # A name that stands among numbers, or in many rows, may be a cell of data.
    if known_name is not None:
        wanted = fold(known_name)
        found = [i for i, row in enumerate(rows[:50]) if wanted in map(fold, row.cells)]
        found = [i for i in found if len(rows[i].cells) >= max(2, width - 1)]
        cells = rows[found[0]].cells if found else []
        if cells and all(rows[i].cells == cells for i in found) and not any(map(is_number, cells)):
            return found[0]
    for i, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell.strip()]
        has_index = not row.cells[0].strip()  # pandas and R give the rows' names no name.
        is_full = len(row.cells) == width and 2 * len(filled) + has_index > width
        # R's header is a cell short, and stands right above the data.
        is_short_or_long = len(filled) >= max(2, width - 1) and any(
            is_number(cell) for below in rows[i + 1 : i + 2] for cell in below.cells
        )
        if is_full or is_short_or_long or (len(row.cells) == width and is_number(filled[0])):
            return i
    return 0


def _with_unnamed_column(names: list[str], below: list[list[str]]) -> list[str]:
    """A header that is a cell short lacks R's row names, or the separator that ends each row."""
    if not below or any(len(row) != len(names) + 1 for row in below[:-1] or below):
        return names
    if not any(row[-1].strip() for row in below):
        return [*names, ""]
    return ["", *names] if len({row[0] for row in below}) == len(below) else names


def find_decimal(rows: list[Row]) -> str | None:
    """The decimal mark, if some number shows it: 1,5 does and 1,500 does not."""
    cells = {cell.strip() for row in rows for cell in row.cells}
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells)
    points = sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells)
    return None if commas == points else "," if commas > points else "."

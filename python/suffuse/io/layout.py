"""Finds the separator, the header and the decimal mark in the first lines of a text table."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from suffuse._wording import fold

# In a tie the first wins: a comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|[\d.]+,(\d{1,2}|\d{4,})|\d+\.\d{3},\d+)")
_DECIMAL_POINT = re.compile(r"[+-]?(0\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d+,\d{3}\.\d+)")


@dataclass(frozen=True)
class Layout:
    """Where the cells are. `first_row` is the header, if the table has one."""

    separator: str
    first_row: list[str]
    lines_above: int
    lines_through_first_row: int
    decimal: str | None


@dataclass(frozen=True)
class Row:
    """The cells of the lines from `start` up to `end`, counted from 0."""

    cells: list[str]
    start: int
    end: int


def find_layout(
    lines: list[str], separator: str | None, skip_rows: int | None, known_name: str | None
) -> Layout | None:
    """The layout of `lines`, or None if they are blank. The header may hold `known_name`."""
    skipped = skip_rows or 0
    separator = separator or find_separator(lines, skipped)
    rows = split_rows(lines, separator, skipped)
    if not rows:
        return None
    first = rows[0] if skip_rows is not None else _find_first_row(rows, known_name)
    return Layout(separator, first.cells, first.start, first.end, find_decimal(rows))


def split_rows(lines: list[str], separator: str, skipped: int) -> list[Row]:
    """The rows that are not blank, each with the lines that it spans."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines[skipped:], delimiter=separator)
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


def find_separator(lines: list[str], skipped: int) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    votes = {mark: usual_width(split_rows(lines, mark, skipped))[1] for mark in _SEPARATORS}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else " "


def _find_first_row(rows: list[Row], known_name: str | None) -> Row:
    """The first row that is no title. Spreadsheets pad a title with empty cells."""
    width = usual_width(rows)[0]
    full = [row for row in rows if len(row.cells) == width]
    if known_name is not None:
        for row in [*full, *rows]:
            if len(row.cells) > 1 and fold(known_name) in map(fold, row.cells):
                return row
    for row in full:
        if 2 * sum(bool(cell.strip()) for cell in row.cells) > width or row.cells[0].isdigit():
            return row
    return rows[0]


def find_decimal(rows: list[Row]) -> str | None:
    """The decimal mark, if some number shows it: 1,5 does and 1,500 does not."""
    cells = {cell.strip() for row in rows for cell in row.cells}
    commas = sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells)
    points = sum(bool(_DECIMAL_POINT.fullmatch(cell)) for cell in cells)
    return None if commas == points else "," if commas > points else "."

"""Detects the separator, the title rows and the header from the first lines of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from suffuse._base.cells import MISSING
from suffuse._base.errors import InputError
from suffuse._base.wording import fold
from suffuse.encoding import is_image_name
from suffuse.io.tables.header_rows import count_header_rows, is_survey_header, joined_names

# The first wins a tie, because a comma is the most likely to be part of a cell.
_SEPARATORS = "\t;|,"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\r\n\0\x80-\U0010ffff])"?[,;\s]*', re.IGNORECASE)
_ALIGNED_CELL = re.compile(r'(?:"[^"]*")+|\S+')
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|[\d.]+,(\d{1,2}|\d{4,})|\d+\.\d{3},\d+)")
_DECIMAL_POINT = re.compile(r"[+-]?(0\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d+,\d{3}\.\d+)")
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_SINGLE_QUOTED = re.compile(r"'[^']*'(?:[\t;|,]'[^']*')+\s*")
_MIN_SENTENCE_WORDS = 4
# No text holds this character, so it leaves each row whole.
_NO_SEPARATOR = "\x1f"

_WORD = re.compile(r'[^\s,;|"]+')
_MAX_TITLE_ROWS = 3


@dataclass(frozen=True)
class TextFormat:
    """How a text table or a sheet is written. A field that is None is detected from the file.

    `has_options` is False for a file that the command's format options do not apply to.
    """

    separator: str | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    has_options: bool = True
    quote_char: str | None = None
    header_rows: int | None = None


@dataclass(frozen=True)
class Layout:
    """The detected structure of a text table. Without a header, the names are 1, 2 and so on.

    `decimal` is the mark that is usual for the separator, if the numbers confirm it.
    """

    separator: str
    decimal: str | None
    is_aligned: bool
    quotes: bool | None
    names: list[str]
    lines_above: int
    lines_above_data: int
    quote_char: str
    header_rows: int
    first_row: list[str]


@dataclass(frozen=True)
class Row:
    """The cells of the lines from `start` up to `end`, counted from 0."""

    cells: list[str]
    start: int
    end: int


def find_layout(name: str, lines: list[str], text: TextFormat, known_name: str | None) -> Layout:
    """Detect the layout from the first `lines` of a file. The header may hold `known_name`."""
    declared = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    skipped = max(text.skip_rows or 0, bool(declared))
    quote = text.quote_char or _find_quote_char(lines[skipped:])
    separator = text.separator or (
        declared[1] if declared else find_separator(lines, skipped, text.quotes, quote)
    )
    split = partial(split_rows, skipped=skipped, quotes=text.quotes, quote_char=quote)
    rows = split(lines, separator)
    if not (text.separator or declared) and _is_one_column(
        [row.cells for row in rows], separator, text.header is not False, known_name
    ):
        separator, rows = _NO_SEPARATOR, split(lines, _NO_SEPARATOR)
    is_aligned = False
    if separator == " ":
        # Two spaces may also enclose an empty cell, so take the more regular reading.
        aligned = split(list(map(single_spaced, lines)), " ")
        is_aligned = aligned != rows and modal_width(aligned)[1] >= modal_width(rows)[1]
        rows = aligned if is_aligned else rows
    if not rows:
        raise InputError(f"{name} has no rows", code="no_rows")
    if text.skip_rows is None:
        rows = rows[_count_titles(rows, None if text.header is False else known_name) :]
    first, below = rows[0], [row.cells for row in rows[1:]]
    names, header = first.cells, text.header
    if header is not False:
        names = _with_unnamed_column(names, below)
        header = header or bool(text.header_rows) or _has_header(name, names, below, known_name)
    if not header:
        names = [str(i + 1) for i in range(len(first.cells))]
    n_headers = (text.header_rows or count_header_rows(name, names, below)) if header else 0
    if n_headers > 1 and below:
        names = joined_names(names, below[0])
    start = rows[:n_headers][-1].end if header else first.start
    usual = "," if separator == ";" else "."
    decimal = usual if find_decimal(rows) == usual else None
    return Layout(
        separator,
        decimal,
        is_aligned,
        text.quotes,
        names,
        first.start,
        start,
        quote,
        n_headers,
        first.cells,
    )


def _find_quote_char(lines: list[str]) -> str:
    """An apostrophe if it encloses every cell of a line at the top, and otherwise a quote."""
    top = lines[: _MAX_TITLE_ROWS + 1]
    is_single = any(map(_SINGLE_QUOTED.fullmatch, top)) and not any(t.startswith('"') for t in top)
    return "'" if is_single else '"'


def single_spaced(line: str) -> str:
    """Reduce the padding in a line of aligned columns to one space between cells."""
    return " ".join(_ALIGNED_CELL.findall(line)) + "\n"


def cell_reader(
    lines: Iterable[str], separator: str, quotes: bool | None, quote_char: str = '"'
) -> Any:
    """Python's CSV reader, with no limit on the length of a cell."""
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, quotechar=None if quotes is False else quote_char)


def split_rows(
    lines: list[str],
    separator: str,
    skipped: int,
    quotes: bool | None = None,
    quote_char: str = '"',
) -> list[Row]:
    """The rows that are not blank, each with the lines that it spans."""
    reader = cell_reader(lines[skipped:], separator, quotes, quote_char)
    rows, start = [], skipped
    for cells in reader:
        end = skipped + reader.line_num
        if any(cell.strip() for cell in cells):
            rows.append(Row(cells, start, end))
        start = end
    return rows


def modal_width(rows: list[Row]) -> tuple[int, int]:
    """The most common number of cells, ignoring single cells, and how many rows have it."""
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def find_separator(
    lines: list[str], skipped: int, quotes: bool | None = None, quote_char: str = '"'
) -> str:
    """The separator that splits the most rows into the same number of cells."""
    votes = {
        mark: modal_width(split_rows(lines, mark, skipped, quotes, quote_char))[1]
        for mark in _SEPARATORS
    }
    return max(votes, key=votes.__getitem__) if any(votes.values()) else " "


def _count_titles(rows: list[Row], known_name: str | None) -> int:
    """Count the title rows above the table. Spreadsheets pad a title with empty cells."""
    width = modal_width(rows)[0]
    for i, (first, second) in enumerate(pairwise(rows[: _MAX_TITLE_ROWS + 2])):
        if is_survey_header(first.cells, second.cells):
            return i
    # The known name may be a data cell if it appears beside numbers or in differing rows.
    if known_name is not None:
        wanted = fold(known_name)
        found = [i for i, row in enumerate(rows[:50]) if wanted in map(fold, row.cells)]
        found = [i for i in found if len(rows[i].cells) >= max(2, width - 1)]
        cells = rows[found[0]].cells if found else []
        if cells and all(rows[i].cells == cells for i in found) and not any(map(is_number, cells)):
            return found[0]
    for i, row in enumerate(rows):
        filled = [cell for cell in row.cells if cell.strip()]
        has_index = not row.cells[0].strip()  # pandas and R leave the index column unnamed.
        is_full = len(row.cells) == width and 2 * len(filled) + has_index > width
        # R's header is one cell short, and is directly above the data.
        is_short_or_long = len(filled) >= max(2, width - 1) and any(
            is_number(cell) for below in rows[i + 1 : i + 2] for cell in below.cells
        )
        if is_full or is_short_or_long or (len(row.cells) == width and is_number(filled[0])):
            return i
    return 0


def _with_unnamed_column(names: list[str], below: list[list[str]]) -> list[str]:
    """Pad a header that is one cell short, because of R's row names or a trailing separator."""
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


def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark."""
    return bool(NUMBER.fullmatch(cell.strip()))


def _has_header(
    name: str, first: list[str], below: list[list[str]], known_name: str | None
) -> bool:
    """Whether `first` names the columns of the rows `below`. An ambiguous row is an error."""
    below = [row for row in below if len(row) == len(first) and row != first]
    if not below:
        return not all(map(is_number, first))
    columns = [(top, cells) for top, *cells in zip(first, *below, strict=True) if _is_filled(top)]
    numbers = [(top, cells) for top, cells in columns if is_number(top)]
    # A word that is repeated in its column is a value, such as a class.
    names = [(top, cells) for top, cells in columns if not is_number(top) and top not in cells]
    if any(_holds_numbers(cells) or fold(top) == fold(known_name or "") for top, cells in names):
        return True
    if len(first) == 1 and _is_sentence_or_path(first[0]):
        raise _ambiguous_header(name, first)
    if not numbers:
        return bool(names) or len(columns) < len(first)
    if _is_sequence([top for top, _ in numbers]):  # Years, or pandas' default column names.
        if any(_is_filled(cell) and not cell.isdecimal() for _, cells in numbers for cell in cells):
            return True
    elif not names:
        return False
    raise _ambiguous_header(name, first)


def _is_sentence_or_path(cell: str) -> bool:
    return len(cell.split()) >= _MIN_SENTENCE_WORDS or is_image_name(cell)


def _ambiguous_header(name: str, first: list[str]) -> InputError:
    return InputError(
        f"the first row of {name}, {', '.join(first)[:60]!r}, may be names or data",
        "give --header, or --no-header to name the columns 1, 2 and so on",
        code="ambiguous_header",
        option="header",
    )


def _is_filled(cell: str) -> bool:
    return cell.strip().lower() not in MISSING


def _holds_numbers(cells: list[str]) -> bool:
    filled = list(filter(_is_filled, cells))
    return 2 * sum(map(is_number, filled)) > len(filled)


def _is_sequence(cells: list[str]) -> bool:
    """Whether these are consecutive integers, or three or more that rise by a constant step."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {after - before for before, after in pairwise(map(int, cells))}
    return steps == {1} or (len(cells) > 2 and len(steps) == 1 and min(steps) > 0)


def _is_one_column(
    rows: list[list[str]], separator: str, may_have_header: bool, known_name: str | None
) -> bool:
    """Whether the file is one column of sentences, whose commas and spaces separate no cells.

    `rows` are its lines, split at the most likely `separator`.
    """
    if not rows or (separator != " " and len(rows[0]) > 1) or _is_mostly_numbers(rows[1:]):
        return False
    if separator == " ":  # Columns may be aligned.
        rows = [list(filter(None, row)) for row in rows]
    split = [row for row in rows if len(row) > 1]
    if not split:
        return True
    width, n_modal = Counter(map(len, split)).most_common(1)[0]
    start = next(index for index, row in enumerate(rows) if len(row) == width)
    share = n_modal / (len(rows) - min(start, _MAX_TITLE_ROWS))
    if separator != " " and 2 * sum(row[1].startswith(" ") for row in split) <= len(split):
        return n_modal < 2 or share < 0.5
    # Sentences have such marks too, so a table must be regular, and have a header of its width.
    has_name_above = may_have_header and start == 1 and len(" ".join(rows[0]).split()) == 1
    is_header = known_name is not None and fold(known_name) in map(fold, rows[start])
    return share < 0.9 or (start > 0 and n_modal < 2) or (has_name_above and not is_header)


def _is_mostly_numbers(rows: list[list[str]]) -> bool:
    words = [word for row in rows[:100] for cell in row for word in _WORD.findall(cell)]
    return 2 * sum(map(is_number, words)) >= len(words)

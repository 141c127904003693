"""Slow passes over delimited text that know the line of each row. They run only on a suspicion."""

import csv
from collections.abc import Iterable, Iterator

from suffuse.io.layout import Layout, cell_reader


def check_quotes(name: str, lines: Iterable[str], layout: Layout) -> None:
    """Refuse a stray quote that joins rows."""
    for number, _, spanned in _rows(lines, layout):
        if len(spanned) == 1 and spanned[0].count('"') % 2 == 0:
            continue
        try:
            list(csv.reader(spanned, delimiter=layout.separator, strict=True))
        except csv.Error as error:
            if len(spanned) > 1 or "end of data" in str(error):
                raise ValueError(
                    f"line {number} of {name} has a quote that is not closed at the end of its "
                    "cell; mend it, or give --no-quotes if quotes are plain text"
                ) from None
        if layout.quotes is None and _look_like_rows(spanned, layout):
            raise ValueError(
                f"quotes join lines {number} to {number + len(spanned) - 1} of {name}, which look "
                "like rows; give --quotes if they are one row, or --no-quotes if they are several"
            )


def check_no_blank_line(name: str, lines: Iterable[str], layout: Layout) -> None:
    """Refuse a blank line above some row: spreadsheets count it, and pandas and R do not."""
    blank = None
    for number, cells, _ in _rows(lines, layout):
        if not "".join(cells).strip():
            blank = blank or (number if len(cells) != len(layout.names) else None)
        elif blank:
            raise ValueError(
                f"line {blank} of {name} is blank, so the rows below it can be numbered in two "
                "ways; delete it"
            )


def _rows(lines: Iterable[str], layout: Layout) -> Iterator[tuple[int, list[str], list[str]]]:
    """The first line's number, the cells and the lines of each row of data."""
    spanned: list[str] = []

    def remembered() -> Iterator[str]:
        for number, line in enumerate(lines):
            if number >= layout.lines_above_data:
                spanned.append(line)
                yield line

    number = layout.lines_above_data + 1
    for cells in cell_reader(remembered(), layout.separator, layout.quotes):
        yield number, cells, spanned
        number += len(spanned)
        spanned.clear()


def _look_like_rows(lines: list[str], layout: Layout) -> bool:
    """Whether each line has a row's separators. A letter that starts "Hi," has them by chance."""
    mark, n_marks = layout.separator, len(layout.names) - 1
    lines = [line for line in lines if line.strip()]
    if len(lines) < 2 or any(line.count(mark) != n_marks for line in lines):
        return False
    may_be_prose = n_marks < 2 or mark == " " or any(mark + " " in line for line in lines)
    return mark == "\t" or not may_be_prose

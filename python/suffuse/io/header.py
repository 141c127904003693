"""Tells whether the first row of a text table names the columns or is a row like the others."""

import re
from itertools import pairwise

from suffuse._base.cells import MISSING
from suffuse._base.wording import fold
from suffuse.encoding import is_image_name

_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_SENTENCE = 4


def is_number(cell: str) -> bool:
    """Whether `cell` is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def has_header(name: str, first: list[str], below: list[list[str]], known_name: str | None) -> bool:
    """Whether `first` names the columns of the rows `below`. If it may or may not, an error."""
    below = [row for row in below if len(row) == len(first) and row != first]
    if not below:
        return not all(map(is_number, first))
    columns = [(top, cells) for top, *cells in zip(first, *below, strict=True) if _is_filled(top)]
    numbers = [(top, cells) for top, cells in columns if is_number(top)]
    # A word that comes again in its column is a value, such as a class.
    names = [(top, cells) for top, cells in columns if not is_number(top) and top not in cells]
    if any(_holds_numbers(cells) or fold(top) == fold(known_name or "") for top, cells in names):
        return True
    if len(first) == 1 and _is_content(first[0]):
        raise _names_or_data(name, first)
    if not numbers:
        return bool(names) or len(columns) < len(first)
    if _count_up([top for top, _ in numbers]):  # Years, or the names that pandas gives by default.
        if any(_is_filled(cell) and not cell.isdecimal() for _, cells in numbers for cell in cells):
            return True
    elif not names:
        return False
    raise _names_or_data(name, first)


def _is_content(cell: str) -> bool:
    """Whether `cell` is a sentence or a path, rather than a name."""
    return len(cell.split()) >= _SENTENCE or is_image_name(cell)


def _names_or_data(name: str, first: list[str]) -> ValueError:
    return ValueError(
        f"the first row of {name}, {', '.join(first)[:60]!r}, may be names or data; "
        "give --header, or --no-header to name the columns 1, 2 and so on"
    )


def _is_filled(cell: str) -> bool:
    return cell.strip().lower() not in MISSING


def _holds_numbers(cells: list[str]) -> bool:
    filled = list(filter(_is_filled, cells))
    return 2 * sum(map(is_number, filled)) > len(filled)


def _count_up(cells: list[str]) -> bool:
    """Whether these are whole numbers that rise by ones, or three or more by any one step."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {after - before for before, after in pairwise(map(int, cells))}
    return steps == {1} or (len(cells) > 2 and len(steps) == 1 and min(steps) > 0)

"""Detects the further header rows that surveys and instruments put below the columns' names."""

import re
from collections.abc import Sequence

from suffuse._base.cells import MISSING
from suffuse._base.errors import InputError
from suffuse._base.wording import fold

# Qualtrics' last header row has such a cell in each column.
_IMPORT_ID = re.compile(r"""\{["']ImportId["']:""")
# SurveyMonkey puts these below a question that has one column.
_RESPONSE = ("response", "open-ended response")
# The start of a number, an amount, a date or a time.
_VALUE = re.compile(r"\W*([A-Z]{3} )?\d")
_MIN_ROWS, _SAMPLE_ROWS = 3, 200


def count_header_rows(name: str, names: list[str], below: list[list[str]]) -> int:
    """How many rows the header `names` has. A row that may be header or data is an error."""
    for n, row in enumerate(below[:2], 2):
        if all(_IMPORT_ID.match(cell) for cell in row if cell.strip()):
            return n
    if not below or len(below[0]) != len(names) or below[0] == names:
        return 1
    rest = [row for row in below[1:_SAMPLE_ROWS] if len(row) == len(names)]
    n_typed = n_words = n_names = n_responses = n_unseen = n_seen = 0
    for title, top, *cells in zip(names, below[0], *rest, strict=True):
        cells, word = [cell for cell in cells if cell.strip().lower() not in MISSING], fold(top)
        is_typed = _are_values(cells)
        if is_typed and _VALUE.match(top):
            return 1
        n_typed += is_typed
        if word in map(fold, cells):
            n_seen += 1
        elif word not in MISSING:
            n_words += is_typed
            n_names += (1 + is_typed) * (_letters(top) == _letters(title) != "")
            n_responses += word in _RESPONSE
            n_unseen += not is_typed and 0 < 3 * len(set(cells)) <= len(cells)
    has_no_respondent = n_typed or n_responses > 1 or not below[0][0].strip()
    if (n_responses and has_no_respondent) or n_names > 1:
        return 2
    if n_words and (n_words + n_unseen > 1 or (n_typed > 1 and not n_seen)):
        raise InputError(
            f"the second row of {name}, {', '.join(below[0])[:60]!r}, may be a header or data",
            "give --header-rows 2 (or more) to skip it, or --header-rows 1 if it is data",
            code="ambiguous_header",
            option="header_rows",
        )
    return 1


def is_survey_header(first: list[str], second: list[str]) -> bool:
    """Whether these are SurveyMonkey's two rows, of which the first has as many gaps as a title."""
    has_response = any(fold(cell) in _RESPONSE for cell in second)
    return has_response and not second[0].strip() and sum(map(bool, first)) > 1


def joined_names(names: list[str], second: Sequence[str]) -> list[str]:
    """Name each further column of a question after the question and its own second header."""
    joined, question = [], ""
    for name, part in zip(names, [*second, *[""] * len(names)], strict=False):
        question = name.strip() or question
        is_unnamed = not name.strip() and part.strip()
        joined.append(f"{question}: {part.strip()}".removeprefix(": ") if is_unnamed else name)
    return joined


def _are_values(cells: list[str]) -> bool:
    return len(cells) >= _MIN_ROWS and sum(bool(_VALUE.match(c)) for c in cells) > 0.9 * len(cells)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))

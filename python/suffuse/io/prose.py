"""Tells one column of texts from a table: a comma or a space in a sentence parts no cells."""

import re
from collections import Counter

from suffuse._base.wording import fold
from suffuse.io.header import is_number

# No text holds this character, so it leaves each row whole.
NO_SEPARATOR = "\x1f"

_WORD = re.compile(r'[^\s,;|"]+')
_MOST_TITLES = 3


def is_one_column(
    rows: list[list[str]], separator: str, may_have_header: bool, known_name: str | None
) -> bool:
    """Whether `rows`, which were cut at the likeliest `separator`, should have stayed whole."""
    if not rows or (separator != " " and len(rows[0]) > 1) or _is_mostly_numbers(rows[1:]):
        return False
    if separator == " ":  # Columns may be aligned.
        rows = [list(filter(None, row)) for row in rows]
    cut = [row for row in rows if len(row) > 1]
    if not cut:
        return True
    width, n_usual = Counter(map(len, cut)).most_common(1)[0]
    start = next(place for place, row in enumerate(rows) if len(row) == width)
    share = n_usual / (len(rows) - min(start, _MOST_TITLES))
    if separator != " " and 2 * sum(row[1].startswith(" ") for row in cut) <= len(cut):
        return n_usual < 2 or share < 0.5
    # Sentences have such marks too, so a table must be regular, and have a header of its width.
    has_name_above = may_have_header and start == 1 and len(" ".join(rows[0]).split()) == 1
    is_header = known_name is not None and fold(known_name) in map(fold, rows[start])
    return share < 0.9 or (start > 0 and n_usual < 2) or (has_name_above and not is_header)


def _is_mostly_numbers(rows: list[list[str]]) -> bool:
    words = [word for row in rows[:100] for cell in row for word in _WORD.findall(cell)]
    return 2 * sum(map(is_number, words)) >= len(words)

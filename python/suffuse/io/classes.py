"""Reads a list of class names, each of which may have a description.

Such a file is often typed by hand, so its lines need not have the same number of cells.
"""

import csv
import json
import re
from collections import Counter
from pathlib import Path

from suffuse._base.errors import InputError, SuffuseError
from suffuse._base.keys import texts
from suffuse._base.wording import fold
from suffuse.io.sources import reading_errors
from suffuse.io.tables import TextFormat, read_table
from suffuse.targets import read_classes

_NAME = re.compile(
    r"(class(es)?|labels?|categor(y|ies)|topics?|intents?|tags?|types?|kinds?)([ _]?names?)?|names?"
)
_DESCRIPTION = re.compile(
    r"((class|label|category|topic|intent|short)[ _])?"
    r"(descriptions?|desc|definitions?|meaning|explanation|details|keywords|examples?)"
)
_MAX_TITLE_ROWS = 3
_WHOLE_LINES = "\x1f"
# Unless a space follows one of these marks, it separates cells. The first wins a tie.
_SEPARATORS = ";|,"
# These occur in names too, so they separate only if most lines have them.
_PUNCTUATION = re.compile(r"[;|,:] | [-\u2013\u2014=] ")
_BULLET = re.compile(r"^[-*\u2022] +")
_MARKUP = ("# ", "```")


def read_class_file(
    path: str, encoding: str = "utf-8", target: str | None = None
) -> tuple[dict[str, str], list[str]]:
    """The description of each class, and notes on what was skipped. `target` may be its header."""
    is_json = Path(path).suffix.lower() == ".json"
    rows, notes = _json_rows(path, encoding) if is_json else _rows(path, encoding, target)
    classes: dict[str, str] = {}
    for name, *rest in rows:
        description = ", ".join(filter(None, rest))
        if not name or classes.setdefault(name, description) != description:
            what = f"two descriptions of {name!r}" if name else f"no name for {description!r:.60}"
            raise InputError(f"{path} has {what}", code="bad_class_file")
    try:
        return read_classes(classes), notes
    except SuffuseError as error:
        remedy = "give one name a line, or a table of names and descriptions"
        raise InputError(f"{path}: {error.problem}", remedy, code="bad_class_file") from None


def _json_rows(path: str, encoding: str) -> tuple[list[list[str]], list[str]]:
    with reading_errors(path, encoding):
        text = Path(path).read_text(encoding).removeprefix("\ufeff")
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not JSON: {error}", code="bad_class_file") from None
    found = [[name, ""] for name in found] if isinstance(found, list) else found
    pairs = list(found.items()) if isinstance(found, dict) else found
    if not isinstance(pairs, list) or not all(
        isinstance(name, str | int) and isinstance(text, str | None) for name, text in pairs
    ):
        problem = f"{path} must hold a list of names, or map names to descriptions"
        raise InputError(problem, code="bad_class_file")
    return [[str(name).strip(), text or ""] for name, text in pairs], []


def _rows(path: str, encoding: str, target: str | None) -> tuple[list[list[str]], list[str]]:
    """Each class's name, followed by the parts of its description."""
    text = TextFormat(_WHOLE_LINES, 0, encoding=encoding, quotes=False, has_options=False)
    data = read_table(path, text, header=False).data
    rows = [list(row) for row in zip(*map(texts, data.columns), strict=True)]
    is_declared = data.column_names[0] != "1"
    if is_declared:
        rows.insert(0, data.column_names)
    elif data.num_columns == 1 and Path(path).suffix.lower() not in (".xlsx", ".xls", ".ods"):
        rows = _split([_BULLET.sub("", line) for [line] in rows if not line.startswith(_MARKUP)])
    rows = [row for row in rows if any(row)]
    # A sheet may start in column B.
    while rows and not any(row[0] for row in rows):
        rows = [row[1:] for row in rows]
    if (start := 0 if is_declared else _find_header(rows, target)) is None:
        # All the names may be on one line.
        return ([[name] for name in rows[0] if name] if len(rows) == 1 else rows), []
    header = list(map(fold, rows[start]))
    described = [i for i, word in enumerate(header) if _DESCRIPTION.fullmatch(word)]
    others = [i for i, word in enumerate(header) if word and i not in described]
    name = ([i for i in others if _is_name(header[i], target)] or others or [0])[0]
    described = described or [i for i in others if i > name]
    padded = (row + [""] * (len(header) - len(row)) for row in rows[start + 1 :])
    found = [[row[name], *(row[i] for i in described), *row[len(header) :]] for row in padded]
    above = [f"the line {', '.join(filter(None, row))!r:.60}" for row in rows[: start + 1]]
    return found, [] if is_declared else above


def _is_name(word: str, target: str | None) -> bool:
    return bool(_NAME.fullmatch(word)) or (target is not None and word == fold(target))


def _find_header(rows: list[list[str]], target: str | None) -> int | None:
    """A header below a title must show itself by naming the descriptions too."""
    for number, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        words = [fold(cell) for cell in row if cell]
        has_name = any(_is_name(word, target) for word in words)
        has_text = any(_DESCRIPTION.fullmatch(word) for word in words[1:])
        if has_name and (has_text or _DESCRIPTION.fullmatch(words[0])) and len(words) > 1:
            return number
        starts_header = _is_name(words[0], target)
        is_numbered = has_name and words[0] in ("id", "index", "code", "number")
        if number == 0 and len(rows) > 1 and (has_text or starts_header or is_numbered):
            return 0
    return None


def _split(lines: list[str]) -> list[list[str]]:
    """The cells of each line."""
    bare = [re.sub(r'"[^"]*"', "x", line) for line in lines]
    counts = {"\t": sum("\t" in line for line in bare)}
    counts |= {m: sum(bool(re.search(rf"[{m}](?! )", line)) for line in bare) for m in _SEPARATORS}
    if any(counts.values()):
        return _cells(lines, max(counts, key=counts.__getitem__))
    marks = Counter(found[0] for line in bare if (found := _PUNCTUATION.search(line)))
    for mark, n_lines in marks.most_common(1):
        is_csv = mark[0] in _SEPARATORS
        rows = _cells(lines, mark[0]) if is_csv else [_unquoted(n.split(mark, 1)) for n in lines]
        # In "Billing: refund" and "Billing: invoice", the mark is part of the names.
        if 2 * n_lines > len(lines) and len({row[0] for row in rows}) == len(rows):
            return rows
    return _cells(lines, _WHOLE_LINES)


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    return [[" ".join(cell.split()) for cell in row] for row in reader]


def _unquoted(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in cells]

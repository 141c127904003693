"""Detects the comments, titles and header in the first lines of an edge list.

A line is skipped only on evidence that it is no edge. Any other line is parsed, and may be refused.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from suffuse._base.errors import InputError
from suffuse._base.wording import fold
from suffuse.graph import name_two_kinds
from suffuse.io.graphs.edge_columns import EdgeColumns, choose_columns, is_value, named_ends
from suffuse.io.graphs.source import GraphSource
from suffuse.io.tables.layout import (
    Row,
    find_decimal,
    find_separator,
    is_number,
    modal_width,
    split_rows,
)

SAMPLE_LINES = 1000
_MAX_TITLES = 20
_COMMENT = re.compile(rb"(?m)^[ \t]*[#%].*")
_NO_COMMENT = re.compile(rb"(?!)")
_QUOTED_OR_BLANKS = re.compile(rb'((?<!\S)"[^"\n]*")|[ \t]+')
# networkx ends each line with the edge's attributes, such as {'weight': 2}.
_ATTRIBUTES = re.compile(rb"(?m) \{(?:\}|(?=')(?:.*'weight': ([^,}\n]+))?.*\})$")
_TWO_NUMBERS = re.compile(r"\d+[\s,;|]+\d")
_SPACED_NUMBERS = re.compile(r"[ \t]*\d+[ \t]+\d[\d.eE+\- \t]*")
_DECIMAL_COMMA_LAST = re.compile(r"([^\s,]+ +){2,}\d+(,\d+)?\s*")


@dataclass(frozen=True)
class EdgeLayout:
    """The detected structure of an edge list. A space as the separator matches any whitespace."""

    separator: str
    comment: re.Pattern[bytes]
    names: list[str]
    used: list[int]
    has_header: bool
    n_titles: int
    lines_above: int
    decimal: str | None
    numbered: bool
    quotes: bool | None
    signed: bool = False

    @property
    def ambiguous_marks(self) -> str:
        """The marks that may separate either decimals or thousands in a weight such as 1.200."""
        return "" if self.decimal else {";": ".,", ",": ""}.get(self.separator, ",")


def normalise_block(
    block: bytes, separator: str | None, comment: re.Pattern[bytes], quotes: bool | None = None
) -> tuple[bytes, int]:
    """Blank the comments and remove padding. Return the lines and the number of comments."""
    block, n_comments = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), 0
    if b"#" in block or b"%" in block:
        block, n_comments = comment.subn(b"", block)
    has_quotes = quotes is not False and b'"' in block
    if separator == " ":
        if has_quotes:
            block = _QUOTED_OR_BLANKS.sub(lambda match: match[1] or b" ", block)
        else:
            block = block.replace(b"\t", b" ")
            while b"  " in block:
                block = block.replace(b"  ", b" ")
        block = block.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
        if b"{" in block:
            block = _ATTRIBUTES.sub(lambda match: b" " + (match[1] or b"1"), block)
    elif separator is not None and has_quotes and b' "' in block:
        mark = re.escape(separator.encode())
        quoted = rb'(?m)(^|%b) *("(?:[^"]|"")*")' % mark
        block = re.sub(quoted, rb"\1\2", block)
    return block, n_comments


def find_edge_layout(request: GraphSource, head: bytes) -> EdgeLayout:
    """The layout of the edge list that starts with `head`."""
    file, text, header, wanted = request.name, request.text, request.text.header, request.columns
    skipped = text.skip_rows or 0
    lines = head.split(b"\n")[skipped:]
    comment = _COMMENT if request.comments else _NO_COMMENT
    if request.comments is None:
        comment = _find_comment(lines, text.separator, text.quotes)
    lines = [b"" if comment.match(line) else line for line in lines]
    first = next((i for i, line in enumerate(lines) if line.strip()), 0)
    sample = b"\n".join(lines[first : first + SAMPLE_LINES])
    separator = text.separator or _find_separator(sample, text.quotes)
    skipped += first
    rows = [
        Row([cell.strip() for cell in row.cells], row.start + skipped, row.end + skipped)
        for row in _split(sample, separator, text.quotes)
    ]
    if not rows:
        raise InputError(f"{file} has no edges", code="no_edges")
    if all(len(row.cells) == 1 for row in rows):
        raise InputError(
            f"line {rows[0].start + 1} of {file} has 1 cell, {rows[0].cells[0][:80]!r}, but an "
            "edge has two ends",
            "give the separator (--separator)",
            code="ragged_row",
            line=rows[0].start + 1,
        )

    start, has_header = _find_start(rows, header, wanted, may_skip=text.skip_rows is None)
    top, body = rows[start], rows[start + has_header :]
    if not body:
        raise InputError(
            f"{file} has no edges under its header, line {top.start + 1}", code="no_edges"
        )
    width = _width(body)
    names = [str(i + 1) for i in range(width)]
    if has_header:
        # R quotes its header, and gives its column of row numbers no name.
        has_index = (
            sample.startswith(b'"') and len(top.cells) == width - 1 and _has_row_numbers(body)
        )
        names = [""] * has_index + top.cells
    cells = [(row.cells + [""] * len(names))[: len(names)] for row in body]
    used = choose_columns(file, names, cells, wanted, has_header)
    weights = [Row([row[i] for i in used[2:]], 0, 0) for row in cells]
    return EdgeLayout(
        separator,
        comment,
        names,
        used,
        has_header,
        n_titles=start,
        lines_above=top.end if has_header else top.start,
        decimal=text.decimal or find_decimal(weights),
        numbered=all(row[i].isdecimal() for row in cells for i in used[:2]),
        quotes=text.quotes,
    )


def _split(sample: bytes, separator: str, quotes: bool | None) -> list[Row]:
    lines = normalise_block(sample, separator, _NO_COMMENT, quotes)[0].decode().split("\n")
    return split_rows(lines, separator, 0, quotes)


def _find_comment(
    lines: list[bytes], separator: str | None, quotes: bool | None
) -> re.Pattern[bytes]:
    """The pattern of a comment. It spares a line that is shaped like an edge from #rust."""
    lines = [line for line in lines if line.strip() and not re.match(rb"\s*[#%][\s#%]", line)]
    plain = [line for line in lines if not _COMMENT.match(line)][:SAMPLE_LINES]
    if 2 * sum(bool(_TWO_NUMBERS.match(line.decode().strip())) for line in plain) > len(plain):
        return _COMMENT
    sample = b"\n".join(plain or lines[:SAMPLE_LINES])
    separator = separator or _find_separator(sample, quotes)
    if separator == " ":
        cell, n_more = rb'[ \t]++(?:"[^"\n]*+"|\S++)', _width(_split(sample, " ", quotes)) - 1
        rest = rb"\S*+(?:(?:%b){%d}|%b \{.*\})[ \t]*$" % (cell, n_more, cell)
    else:
        rest = rb".*" + re.escape(separator.encode())
    return re.compile(rb"(?m)^[ \t]*[#%%](?!(?![\s#%%])%b).*" % rest)


def _find_separator(sample: bytes, quotes: bool | None) -> str:
    lines = [line for line in sample.decode().split("\n") if line.strip()]
    separator = find_separator(lines, 0, quotes)
    marked = [line for line in lines if separator in line]
    spaced = _split(sample, " ", quotes)
    if separator == "\t":
        numbers = [line for line in lines if _SPACED_NUMBERS.fullmatch(line)]
        aligned = len({len(line.split()) for line in numbers}) == 1
        if aligned and any(line.split() != line.split("\t") for line in numbers):
            return " "
    if separator == "," and all(
        _DECIMAL_COMMA_LAST.fullmatch(line) or line.endswith("}") for line in marked
    ):
        return " "
    # A comma in a title or in a few names is no separator.
    return " " if 2 * len(marked) <= len(lines) < 2 * modal_width(spaced)[1] else separator


def _width(rows: list[Row]) -> int:
    """The most common number of cells. The earlier row wins a tie."""
    return max(2, modal_width(rows[::-1])[0])


def _has_row_numbers(rows: list[Row]) -> bool:
    return len({row.cells[0] for row in rows if row.cells[0].isdecimal()}) == len(rows)


def _find_start(
    rows: list[Row], header: bool | None, wanted: EdgeColumns, may_skip: bool
) -> tuple[int, bool]:
    """The first row that is no title, and whether it is a header."""
    width = _width(rows[len(rows) // 2 :])

    def may_be_title(row: Row) -> bool:
        first = next(filter(None, row.cells))
        return not (is_number(first) or _TWO_NUMBERS.match(first) or _names_a_node(row, rows))

    n_titles = len(list(takewhile(may_be_title, rows[:_MAX_TITLES]))) if may_skip else 0
    leading = rows[: n_titles + 1]
    if header is not False:
        given = {fold(name) for name in (wanted.source, wanted.target) if name is not None}
        given = {name for name in given if not name.isdecimal()}
        for start, row in enumerate(leading):
            is_named = given <= set(map(fold, row.cells)) if given else named_ends(row.cells)
            is_named = is_named or _names_two_sides(row, rows)
            fits = len(row.cells) >= width - 1
            is_first = not any(_is_full(above, width) for above in rows[:start])
            if is_named and fits and (is_first or _is_header_of_numbers(row, rows[start + 1 :])):
                return start, True
    start = next((i for i, row in enumerate(leading) if _is_full(row, width)), 0)
    if header is None:
        header = _is_header_of_numbers(rows[start], rows[start + 1 :])
    numbered = all(is_number(row.cells[0]) for row in rows[start:] if len(row.cells) == width)
    # Among names, a title cannot be told from a broken edge unless a header follows it.
    return (start if header or numbered else 0), header


def _names_two_sides(row: Row, rows: list[Row]) -> bool:
    """Whether `row` starts like user_id,item_id. With digits, those could be the names of nodes."""
    words = [cell for cell in row.cells[:2] if not re.search(r"\d", cell)]
    return (
        len(words) == 2 and name_two_kinds(*words, familiar=True) and not _names_a_node(row, rows)
    )


def _is_full(row: Row, width: int) -> bool:
    """Whether `row` has an edge's cells. Spreadsheets pad a title with empty ones."""
    return len(row.cells) == width and sum(map(bool, row.cells)) > 1


def _names_a_node(row: Row, rows: list[Row]) -> bool:
    """Whether one of the first two cells is a node elsewhere. A repeated header is not."""
    names = {cell for cell in row.cells[:2] if cell and not is_number(cell)}
    return any(names.intersection(other.cells[:2]) for other in rows if other.cells != row.cells)


def _is_header_of_numbers(top: Row, body: list[Row]) -> bool:
    """Whether `top` has words where the rows below have numbers."""
    if not body:
        return False
    if not top.cells[0] and len(top.cells) > 2 and all(top.cells[1:]) and _has_row_numbers(body):
        return True
    if any(map(is_value, top.cells[:2])) or _names_a_node(top, body):
        return False
    columns = zip(
        *(row.cells for row in [top, *body] if len(row.cells) == len(top.cells)), strict=True
    )
    return any(
        name and not is_value(name) and sum(map(is_value, below)) > 0.9 * len(body)
        for name, *below in columns
    )

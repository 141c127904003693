"""Chooses the source, target and weight columns of an edge list, and parses their cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError
from suffuse._base.wording import fold, listing
from suffuse.encoding import find_column
from suffuse.io.csv_text import unescape_formulas
from suffuse.io.tables.layout import NUMBER

_NODE = "(?:node|vertex|id|name|label)*"
_SOURCE = re.compile(f"{_NODE}(?:source|src|from|start|origin|sender){_NODE}")
_TARGET = re.compile(f"{_NODE}(?:target|tgt|dst|dest|destination|to|end|receiver){_NODE}")
_PAIR = re.compile(r"(node|vertex|id|user|person|protein|gene|item|author)(id)?[1a] \1(id)?[2b]")
_ROLES = {
    *("caller callee", "payer payee", "sender recipient", "follower followee", "citing cited"),
    *("follower followed", "parent child", "employer employee", "buyer seller"),
}
_WEIGHT = re.compile(r"(edge)?weight.*|w|value|count|strength")
_MEASURE = re.compile(r"(rating|star|score|amount|quantity|price|play|click|view)s?|timestamp")
_NO_WEIGHT = re.compile(r"time|date|year|dist|cost|length|index|unnamed|type|label|key|id$|^(ts)?$")
_AMOUNT = re.compile(rf"[$€£¥]?\s*{NUMBER.pattern}\s*[$€£¥%]?")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4})([T ].*)?|\d\d?:\d\d(:\d\d)?"
)
# A year, a date such as 20240131, or a Unix time from 1979 to 2039 in seconds to nanoseconds.
_TIME = re.compile(
    r"(19|20)\d\d((0[1-9]|1[0-2])[0-3]\d)?|([3-9]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?"
)
_ROW_ID = re.compile(r"(edge|row|record)?(id|no|number|index)|row|edge")


@dataclass(frozen=True)
class EdgeColumns:
    """The columns that the user named. A weight of "auto" is detected, and None ignores weights."""

    source: str | None = None
    target: str | None = None
    weight: str | None = "auto"
    signed: bool = False  # Whether weights may be negative.
    bipartite: bool | None = None  # Whether the source and the target are two kinds of node.


class Edges(NamedTuple):
    """The endpoints as integers or strings, and the weights if there are any."""

    source: pa.ChunkedArray
    target: pa.ChunkedArray
    weight: np.ndarray | None


class BadEdgeError(InputError):
    """A row or line is no valid edge. `row` counts from 0, and `problem` lacks its subject."""

    def __init__(
        self, row: int, problem: str, remedy: str | None = None, code: str = "malformed_file"
    ) -> None:
        super().__init__(problem, remedy, code=code, row=row)

    def located(self, file: str, unit: str = "line", first: int = 1) -> InputError:
        """The error for the user, where `first` is the number of row 0 in the file."""
        number = first + self.row
        fields = {"row": self.row} if unit == "row" else {"line": number}
        problem = f"{unit} {number} of {file} {self.problem}"
        return InputError(problem, self.remedy, code=self.code, **fields)


def is_value(cell: str) -> bool:
    """Whether `cell` is a number, an amount or a date, and therefore no column name."""
    return bool(_AMOUNT.fullmatch(cell) or _DATE.fullmatch(cell))


def named_ends(names: Sequence[str]) -> list[int]:
    """The positions of the source and the target if they have common names, or else nothing."""
    keys = [_normalised(name) for name in names]
    found = [[i for i, key in enumerate(keys) if end.fullmatch(key)] for end in (_SOURCE, _TARGET)]
    if all(found):
        return [found[0][0], found[1][0]]
    pairs = enumerate(map(" ".join, pairwise(keys)))
    return next(([i, i + 1] for i, pair in pairs if pair in _ROLES or _PAIR.fullmatch(pair)), [])


def choose_columns(
    file: str, names: list[str], sample: list[list[str]], wanted: EdgeColumns, has_header: bool
) -> list[int]:
    """The positions of the source, the target and any weight, given a `sample` of the rows."""
    position = partial(find_column, names, source=file)
    weight = [] if wanted.weight in ("auto", None) else [position(str(wanted.weight))]
    # A column without a name holds the row numbers that pandas and R write.
    filled = [i for i, name in enumerate(names) if name and any(row[i] for row in sample)]
    given = [None if name is None else position(name) for name in (wanted.source, wanted.target)]
    weight_like = (
        [i for i in filled if _WEIGHT.fullmatch(_normalised(names[i]))] if len(filled) > 2 else []
    )
    likely_ends = named_ends(names) or _without_measures(
        names, [i for i in filled if i not in weight_like[:1]]
    )
    unused = (i for i in [*likely_ends, *range(len(names))] if i not in given + weight)
    ends = [next(unused, -1) if end is None else end for end in given]
    takes_weight = any(end not in given and _normalised(names[end]) == "weight" for end in ends)
    if takes_weight or -1 in ends or len({*ends, *weight}) < 2 + len(weight):
        raise InputError(
            f"{file} needs a column each for the source, the target and any weight",
            code="missing_column",
        )
    columns = [[row[i] for row in sample] for i in range(len(names))]
    if given == [None, None] and len(choices := [i for i in likely_ends if i not in weight]) > 2:
        _check_ends(file, [names[i] for i in choices], [columns[i] for i in choices])
    if wanted.weight != "auto":
        return ends + weight
    others = [i for i in filled if i not in ends]
    if weight_like := [i for i in weight_like if i in others]:
        return [*ends, min(weight_like, key=lambda i: "weight" not in _normalised(names[i]))]
    if has_header:
        others = [i for i in others if not _NO_WEIGHT.search(_normalised(names[i]))]
        weight = [i for i in others if _fraction_matching(_AMOUNT, columns[i]) >= 0.5]
    else:
        weight = [i for i in others if i > max(ends)][:1]
    if len(weight) != 1:
        return ends
    if _fraction_matching(_TIME, columns[weight[0]]) >= 0.9:
        name = names[weight[0]]
        raise InputError(
            f"column {name!r} of {file} holds {columns[weight[0]][0]}, a time or a weight",
            f"give weight=None (--unweighted) or weight={name!r} (--weight)",
            code="ambiguous_columns",
            column=name,
        )
    return ends + weight


def _without_measures(names: list[str], columns: list[int]) -> list[int]:
    """A rating or an amount is no end of an edge, wherever it stands."""
    others = [i for i in columns if not _MEASURE.fullmatch(_normalised(names[i]))]
    return others if len(others) >= 2 else columns


def _check_ends(file: str, names: list[str], columns: list[list[str]]) -> None:
    """Refuse to take the first two columns as the endpoints if their cells suggest otherwise."""
    words = [{cell for cell in column if cell and not is_value(cell)} for column in columns]
    is_dated = any(_fraction_matching(_DATE, column) > 0.5 for column in columns[:2])
    counts_rows = _ROW_ID.fullmatch(_normalised(names[0])) and len(set(columns[0])) == len(
        columns[0]
    )
    others_overlap = any(one & other for one, other in pairwise(words[1:]))
    if is_dated or counts_rows or (others_overlap and set(columns[0]).isdisjoint(columns[1])):
        raise InputError(
            f"the ends of the edges in {file} may be {names[0]!r} and {names[1]!r}, or others of "
            f"{listing(map(repr, names))}",
            "give source and target (--source-column, --target-column)",
            code="ambiguous_columns",
        )


def _fraction_matching(pattern: re.Pattern[str], column: list[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in column) / len(column)


def describe_columns(names: list[str], used: list[int]) -> list[tuple[str, str]]:
    """The lines of the summary that say how each column was used."""
    roles = zip(("source", "target", "weight"), used, strict=False)
    notes = [("Columns", ", ".join(f"{names[i]!r} as {role}" for role, i in roles))]
    if others := [repr(name) for i, name in enumerate(names) if i not in used]:
        notes.append(("Left out", f"{', '.join(others)} (--weight)"))
    return notes


def to_edges(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, signed: bool, typed: bool = False
) -> Edges:
    """Parse a source, a target and an optional weight column. `typed` strings are not changed."""
    weight = _weights(cells.decoded(columns[2]), decimal, signed) if len(columns) > 2 else None
    return Edges(
        _node_names(columns[0], "source", typed), _node_names(columns[1], "target", typed), weight
    )


def plain_integers(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Convert `text` to integers if no spelling is lost, as that of 007 would be."""
    numbers = cells.try_cast(text, pa.int64())
    return numbers if numbers is not None and numbers.cast(text.type).equals(text) else text


def is_valid_weight(values: np.ndarray, signed: bool = False) -> np.ndarray:
    """Which of `values` are finite and, unless `signed`, not negative."""
    return np.isfinite(values) if signed else (values >= 0) & (values < np.inf)


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))


def _node_names(column: pa.ChunkedArray, role: str, typed: bool) -> pa.ChunkedArray:
    column = cells.decoded(column)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        column = cells.try_cast(column, pa.int64()) or column
    if pa.types.is_integer(column.type) and not column.null_count:
        return cells.try_cast(column, pa.int64()) or column.cast(pa.string())
    column = column.cast(pa.string()).fill_null("")
    column = column if typed else unescape_formulas(pc.utf8_trim_whitespace(column))
    if (row := pc.index(column, "").as_py()) >= 0:
        raise BadEdgeError(row, f"has no {role}", code="missing_node_name")
    return column if typed else plain_integers(column)


def _weights(column: pa.ChunkedArray, decimal: str | None, signed: bool) -> np.ndarray:
    is_text = cells.is_text(column.type)
    numbers = cells.parse_numbers(column.cast(pa.string()), decimal) if is_text else column
    values = cells.as_floats(numbers)
    if not (good := is_valid_weight(values, signed)).all():
        row = int(good.argmin())
        rule = "finite numbers" if signed else "finite numbers and not negative"
        advice = "To ignore them, give weight=None (--unweighted)"
        if -np.inf < values[row] < 0:
            advice += ". Only `suffuse communities --objective cpm` reads negative ones"
        raise BadEdgeError(
            row,
            f"has the weight {column[row].as_py()!r}",
            f"weights must be {rule}. {advice}",
            "bad_weight",
        )
    return values

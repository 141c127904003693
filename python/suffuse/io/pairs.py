"""Reads must-link and cannot-link constraints: two row numbers and the kind of link per line."""

import re

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.keys import ROW_NUMBER, row_numbers, texts
from suffuse._base.wording import count
from suffuse.io.tables import Table

_IS_MUST = {
    **dict.fromkeys(("must", "mustlink", "same", "1"), True),
    **dict.fromkeys(("cannot", "cannotlink", "different", "0", "-1"), False),
}


def row_pairs(table: Table, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the must-link and the cannot-link pairs of a table that was read with no header."""
    columns = [texts(column) for column in table.data.columns]
    columns = [column for column in columns if any(column)]
    if len(columns) != 3:
        raise InputError(
            f"{table.name} has {count(len(columns), 'column')}",
            "it must have three: two row numbers (from 0), then must or cannot",
            code="bad_constraints",
        )
    # The column of kinds may be in any position, so it is moved to the end.
    columns.sort(key=lambda column: column[-1][:1].isalpha() and _kind(column[-1]) is not None)
    lines = list(zip(*columns, strict=True))
    if not any(map(ROW_NUMBER.fullmatch, lines[0])) and _kind(lines[0][2]) is None:
        del lines[0]
    pairs: dict[bool, list[list[int]]] = {True: [], False: []}
    for *ends, word in lines:
        rows = [_row(text, n_rows, table.name) for text in ends]
        if (is_must := _kind(word)) is None:
            raise InputError(
                f"{table.name} calls the pair {tuple(rows)} {word!r}",
                "write must or cannot",
                code="bad_constraints",
            )
        pairs[is_must].append(rows)
    must, cannot = (np.array(pairs[kind], np.intp).reshape(-1, 2) for kind in (True, False))
    return must, cannot


def _kind(word: str) -> bool | None:
    return _IS_MUST.get(re.sub(r"[-_ ](?=link$)|\.0*$", "", word.casefold()))


def _row(text: str, n_rows: int, name: str) -> int:
    if (row := int(row_numbers([text], n_rows)[0])) < 0:
        raise InputError(
            f"{name} names row {text!r}",
            f"its first two columns must hold row numbers from 0 to {n_rows - 1}",
            code="unknown_row",
        )
    return row

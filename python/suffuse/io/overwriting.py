"""Decides whether writing over an existing table would lose anything."""

import csv
import gzip
import io
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa

from suffuse._base.cells import MISSING
from suffuse._base.files import descriptor_of
from suffuse._base.label_guard import Columns
from suffuse._base.wording import fold
from suffuse.io.csv_text import csv_bytes
from suffuse.io.h5ad import H5adFile, obs_table
from suffuse.io.json_text import JSON_SUFFIXES
from suffuse.io.output import PARQUET_SUFFIXES
from suffuse.io.sources import format_suffix, opener
from suffuse.io.tables import TextFormat, read_table


def survives_rewriting(path: str, output: str, text: TextFormat, known_name: str | None) -> bool:
    """Whether the table in `path`, written to `output`, keeps its format and every cell."""
    if descriptor_of(path) is not None or descriptor_of(output) is not None:
        return False
    if format_suffix(output) in (*JSON_SUFFIXES, ".xlsx"):
        return False
    suffix = Path(output).suffix.lower()
    with (gzip.open if suffix == ".gz" else open)(path, "rb") as file:
        try:
            if suffix in PARQUET_SUFFIXES:
                return file.read(4) == b"PAR1"
            original = file.read().decode()
        except (gzip.BadGzipFile, EOFError, UnicodeError):
            return False
    written = b"".join(csv_bytes(read_table(path, text, known_name=known_name).data)).decode()
    return all(old == new for old, new in zip_longest(_rows(original), _rows(written)))


def rows_of_output(path: str) -> Iterator[list[str]] | None:
    """The header and the cells, as text, of a workbook or of JSON that mentions a purpose."""
    if format_suffix(path) in JSON_SUFFIXES:
        if b'"purpose' not in opener(path)().read(2**24):
            return None
    elif format_suffix(path) != ".xlsx":
        return None
    data = read_table(path, TextFormat(), known_name="purpose").data
    return _rows(b"".join(csv_bytes(data)).decode())


class SuggestionSource:
    """The table in `path`, from which an earlier run of `suggest` may have copied rows.

    `target` names its column of labels, in which the `markers` stand for no label.
    """

    def __init__(
        self, path: str | None, text: TextFormat, target: str | None, markers: Sequence[str]
    ) -> None:
        self._path, self._text, self._target = path, text, target
        self._markers = {*MISSING, *map(fold, markers)}

    def is_copied(self, columns: Columns, name: str) -> bool:
        """Whether the column `name` of the suggestions has only cells that the table has too."""
        target = None if self._target is None else fold(self._target)
        if name == target and self._markers.issuperset(map(fold, columns[name])):
            return True
        # If the column of labels is known, the table's other columns may have changed since.
        is_feature = target in columns and name != target
        if self._data is None:
            # `suggest` writes the purpose last, so a column after it is the user's.
            earlier = list(columns)[: list(columns).index(name)]
            return is_feature and not any(other.startswith("purpose") for other in earlier)
        names = list(map(fold, self._data.column_names))
        if name not in names or is_feature:
            return name in names
        if (rows := self._rows_of(columns, self._data)) is None:
            return False
        found = iter(_csv_cells(self._data.take([row for row in rows if row is not None]), name))
        originals = ["" if row is None else next(found) for row in rows]
        return all(map(_is_unchanged, columns[name], originals))

    @cached_property
    def _data(self) -> pa.Table | None:
        """The table, unless it is in a pipe, which can be read only once."""
        if self._path and (os.path.isfile(self._path) or os.path.isdir(self._path)):
            with suppress(ValueError, OSError):
                if self._path.lower().endswith(".h5ad"):
                    return obs_table(H5adFile(self._path), self._path).data
                return read_table(self._path, self._text, known_name=self._target).data
        return None

    @staticmethod
    def _rows_of(columns: Columns, data: pa.Table) -> list[int | None] | None:
        """The row that each line copies: by its number, or by the first column of a node table."""
        names = list(map(fold, data.column_names))
        numbers = [n for n in columns if re.fullmatch(r"row(_\d+)?", n) and n not in names]
        if numbers:
            keys, known = columns[numbers[-1]], list(map(str, range(len(data))))
        elif names[0] in columns:
            keys, known = columns[names[0]], _csv_cells(data, names[0])
        else:
            return None
        rows = list(map({key: row for row, key in enumerate(known)}.get, keys))
        return rows if any(row is not None for row in rows) else None


def _csv_cells(data: pa.Table, name: str) -> list[str]:
    """The cells of a column as a CSV output has them."""
    column = data.select([list(map(fold, data.column_names)).index(name)])
    return ["".join(row).strip() for row in _rows(b"".join(csv_bytes(column)).decode())][1:]


def _is_unchanged(cell: str, original: str) -> bool:
    """A spreadsheet may reformat a number, and a Parquet output does not escape formulas."""
    with suppress(ValueError):
        new, old = (float(text.replace(",", ".")) for text in (cell, original))
        if math.isclose(new, old, rel_tol=1e-6):
            return True
    return not cell or fold(cell).lstrip("'") == fold(original).lstrip("'")


def _rows(text: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(io.StringIO(text, newline=""))

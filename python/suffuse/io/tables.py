"""Reads a CSV, Parquet or .xlsx table, whole or in batches. The cells of text stay text."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from suffuse._base.wording import count
from suffuse.encoding import find_column
from suffuse.io import parquet
from suffuse.io.layout import TextFormat as TextFormat
from suffuse.io.packing import pack_text
from suffuse.io.sources import check_size, opener
from suffuse.io.text_tables import TextRows
from suffuse.io.workbooks import is_workbook, read_sheet

# Each block costs some time for each column, so a wide table gets blocks of more bytes.
_BLOCK_BYTES_PER_COLUMN = 2**11
_BLOCK_BYTES = 2**22
OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".zip", ".npy", ".npz", ".json", ".jsonl", ".feather"}


@dataclass(frozen=True)
class Table:
    """A file's cells, its decimal mark if one was given, and notes on what was skipped.

    Call `check_row_numbers` before taking a user's row numbers for positions in `data`.
    """

    name: str
    data: pa.Table
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    check_row_numbers: Callable[[], None] = lambda: None

    def position(self, column: str) -> int:
        """Where `column` is. Letter case and spaces count only if they must."""
        return find_column(self.data.column_names, column, self.name)


@dataclass(frozen=True)
class OpenTable:
    """A table in one or more batches of one schema. `notes` is whole once they are all read.

    A batch may be too short to show its decimal mark, so `likely_decimal` gives the file's.
    """

    name: str
    schema: pa.Schema
    batches: Generator[pa.Table, None, None]
    is_text: bool
    decimal: str | None
    notes: list[str]
    read_again: Callable[[], Iterator[pa.Table]]
    check_row_numbers: Callable[[], None] = lambda: None
    likely_decimal: str | None = None


def read_table(
    path: str, text: TextFormat, *, header: bool = True, known_name: str | None = None
) -> Table:
    """All the rows that `open_table` gives. There must be some.

    With `header=False`, for a list of labels or pairs, the first row is data and no row is empty.
    """
    table = open_table(path, text, _BLOCK_BYTES, header=header, known_name=known_name, whole=True)
    with closing(table.batches) as batches:
        data = (
            pack_text(batches, table.schema.names) if table.is_text else pa.concat_tables(batches)
        )
    if data.num_rows == 0:
        raise ValueError(f"{table.name} has no rows")
    pa.default_memory_pool().release_unused()
    return Table(table.name, data, table.decimal, table.notes, table.check_row_numbers)


def open_table(
    path: str,
    text: TextFormat,
    block_bytes: int,
    *,
    header: bool = True,
    known_name: str | None = None,
    whole: bool = False,
) -> OpenTable:
    """Open `path`, or standard input for "-". `known_name` helps to find the header.

    If the `whole` of it is to be held, it must fit in memory.
    """
    name = "standard input" if path == "-" else path
    if Path(path).suffix.lower() in OTHER_FORMATS:
        raise ValueError(f"{name} is not CSV, Parquet or .xlsx; save it as one of them")
    if path != "-" and Path(path).is_dir():
        with _blaming(name, text):
            return _open_parquet(
                name, parquet.ParquetRows.of_folder(path), text, block_bytes, whole
            )
    open_source, notes = opener(path), list[str]()
    text = text if header else replace(text, header=False)
    with _blaming(name, text):
        start = open_source().read(64)
        if is_workbook(path, start):
            name, open_source, text, notes = open_sheet(name, open_source, text)
        elif text.sheet is not None:
            raise ValueError(f"--sheet is for .xlsx workbooks, and {name} is none")
        elif re.match(parquet.OPENING, start):
            file = parquet.ParquetRows.of_file(name, open_source(), open_source())
            return _open_parquet(name, file, text, block_bytes, whole)
        if whole:
            check_size(name, open_source())
        rows = TextRows.of(name, open_source, text, known_name)
    if rows.layout.lines_above:
        notes.append(f"{count(rows.layout.lines_above, 'line')} above the table (--skip-rows)")
    if whole:
        block_bytes = max(block_bytes, min(_BLOCK_BYTES_PER_COLUMN * len(rows.layout.names), 2**26))
    batches = _blamed(name, text, rows.batches(block_bytes, header, notes))
    return OpenTable(
        name,
        rows.schema,
        batches,
        True,
        text.decimal,
        notes,
        lambda: rows.batches(block_bytes, header, []),
        rows.check_row_numbers,
        rows.layout.decimal,
    )


@contextmanager
def _blaming(name: str, text: TextFormat) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, pa.ArrowException, OSError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise ValueError(
                f"{name} is not {text.encoding} text; give its encoding, "
                "such as --encoding cp1252 or --encoding utf-16"
            ) from None
        raise ValueError(f"cannot read {name}: {error}") from None


def _blamed(
    name: str, text: TextFormat, batches: Iterator[pa.Table]
) -> Generator[pa.Table, None, None]:
    with _blaming(name, text):
        yield from batches


def _open_parquet(
    name: str, rows: parquet.ParquetRows, text: TextFormat, block_bytes: int, whole: bool
) -> OpenTable:
    if whole:
        rows.check_size(name)
    batches = _blamed(name, text, rows.batches(block_bytes))
    return OpenTable(
        name, rows.schema, batches, False, text.decimal, [], lambda: rows.batches(block_bytes)
    )


def open_sheet(
    name: str, open_source: Callable[[], pa.NativeFile], text: TextFormat
) -> tuple[str, Callable[[], pa.NativeFile], TextFormat, list[str]]:
    """A sheet's name, its rows as a source of CSV, how that is written, and what was skipped."""
    decimal = text.decimal or "."
    sheet = read_sheet(name, open_source().read(), text.sheet, decimal)
    text = TextFormat(",", text.skip_rows, decimal, header=text.header, quotes=True)
    return sheet.name, lambda: pa.BufferReader(sheet.csv), text, sheet.notes

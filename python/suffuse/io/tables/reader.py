"""Reads a CSV, Parquet or .xlsx table, whole or in batches. Cells of text files stay strings."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.encoding import find_column
from suffuse.io.sources import check_size, opener, reading_errors, source_name
from suffuse.io.tables.delimited import DelimitedText
from suffuse.io.tables.layout import TextFormat
from suffuse.io.tables.parquet import PARQUET_SIGNATURE, ParquetRows
from suffuse.io.tables.workbooks import is_workbook, read_sheet

# Each block has a fixed cost per column, so a wide table is read in larger blocks.
_BLOCK_BYTES_PER_COLUMN = 2**11
_BLOCK_BYTES = 2**22
UNSUPPORTED_SUFFIXES = {
    ".xls",
    ".xlsb",
    ".ods",
    ".zip",
    ".npy",
    ".npz",
    ".json",
    ".jsonl",
    ".feather",
}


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
        """Find a column. Letter case and spaces matter only if the name is otherwise ambiguous."""
        return find_column(self.data.column_names, column, self.name)


@dataclass(frozen=True)
class OpenTable:
    """A table that is read in batches of one schema. `notes` is complete after the last batch.

    A batch may be too short to show its decimal mark, so `likely_decimal` gives that of the file.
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
    """Read a whole table, which must have at least one row.

    With `header=False`, which suits a list of labels or pairs, the first row is data and empty rows
    are dropped.
    """
    table = open_table(path, text, _BLOCK_BYTES, header=header, known_name=known_name, whole=True)
    with closing(table.batches) as batches:
        data = (
            _pack_text(batches, table.schema.names) if table.is_text else pa.concat_tables(batches)
        )
    if data.num_rows == 0:
        raise InputError(f"{table.name} has no rows", code="no_rows")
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
    """Open `path`, or standard input for "-".

    `known_name` is the name of some column, which helps to find the header. Pass `whole` if all
    batches will be kept, to check first that they fit in memory.
    """
    name = source_name(path)
    if Path(path).suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise InputError(
            f"{name} is not CSV, Parquet or .xlsx", "save it as one of them", code="unknown_format"
        )
    if path != "-" and Path(path).is_dir():
        with reading_errors(name, text.encoding):
            return _open_parquet(name, ParquetRows.of_folder(path), text, block_bytes, whole)
    open_source, notes = opener(path), list[str]()
    text = text if header else replace(text, header=False)
    with reading_errors(name, text.encoding):
        start = open_source().read(64)
        if is_workbook(path, start):
            name, open_source, text, notes = open_sheet(name, open_source, text)
        elif text.sheet is not None:
            raise InputError(
                f"--sheet is for .xlsx workbooks, and {name} is none",
                code="bad_argument",
                option="sheet",
            )
        elif re.match(PARQUET_SIGNATURE, start):
            file = ParquetRows.of_file(name, open_source(), open_source())
            return _open_parquet(name, file, text, block_bytes, whole)
        if whole:
            check_size(name, open_source())
        rows = DelimitedText.open(name, open_source, text, known_name)
    if rows.layout.lines_above:
        option = " (--skip-rows)" if text.has_options else ""
        notes.append(f"{count(rows.layout.lines_above, 'line')} above the table{option}")
    if whole:
        block_bytes = max(block_bytes, min(_BLOCK_BYTES_PER_COLUMN * len(rows.layout.names), 2**26))
    batches = _with_reading_errors(name, text, rows.batches(block_bytes, header, notes))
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


def _with_reading_errors(
    name: str, text: TextFormat, batches: Iterator[pa.Table]
) -> Generator[pa.Table, None, None]:
    with reading_errors(name, text.encoding):
        yield from batches


def _open_parquet(
    name: str, rows: ParquetRows, text: TextFormat, block_bytes: int, whole: bool
) -> OpenTable:
    if whole:
        rows.check_size(name)
    batches = _with_reading_errors(name, text, rows.batches(block_bytes))
    return OpenTable(
        name, rows.schema, batches, False, text.decimal, [], lambda: rows.batches(block_bytes)
    )


def open_sheet(
    name: str, open_source: Callable[[], pa.NativeFile], text: TextFormat
) -> tuple[str, Callable[[], pa.NativeFile], TextFormat, list[str]]:
    """Convert a sheet to CSV, and return its name, its opener, its format and any notes."""
    decimal = text.decimal or "."
    sheet = read_sheet(name, open_source().read(), text.sheet, decimal)
    text = replace(text, separator=",", decimal=decimal, encoding="utf-8", sheet=None, quotes=True)
    return sheet.name, lambda: pa.BufferReader(sheet.csv), text, sheet.notes


def _pack_text(batches: Iterable[pa.Table], names: list[str]) -> pa.Table:
    """Join batches of string columns into one table that takes little memory.

    Columns with few distinct cells, such as pixels, are dictionary-encoded. They take one byte per
    cell, and each distinct cell is parsed only once.
    """
    pieces: list[list[pa.Array]] = [[] for _ in names]
    for batch in (batch for table in batches for batch in table.to_batches()):
        for column, cells in zip(pieces, batch.columns, strict=True):
            repetitive = not column or pa.types.is_dictionary(column[-1].type)
            column.append(_narrow_indices(cells.dictionary_encode()) if repetitive else cells)
    return pa.Table.from_arrays([_join_chunks(pieces.pop(0)) for _ in names], names=names)


def _narrow_indices(encoded: pa.DictionaryArray) -> pa.Array:
    """Use one byte per cell if that is enough, and plain text otherwise."""
    if len(encoded.dictionary) > 256:
        return encoded.dictionary_decode()
    return pa.DictionaryArray.from_arrays(encoded.indices.cast(pa.uint8()), encoded.dictionary)


def _join_chunks(pieces: list[pa.Array]) -> pa.ChunkedArray:
    if len(pieces) == 1:
        return pa.chunked_array(pieces)
    if pieces and pa.types.is_dictionary(pieces[-1].type):
        wide = pa.chunked_array(pieces).cast(pa.dictionary(pa.int32(), pa.string()))
        return pa.chunked_array([_narrow_indices(wide.combine_chunks())])
    return pa.chunked_array([piece.cast(pa.string()) for piece in pieces], pa.string())

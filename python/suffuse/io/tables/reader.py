"""Reads a table of any format, whole or in batches. Cells of text files and sheets stay strings."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.encoding import find_column
from suffuse.io.json_text import JSON_SUFFIXES
from suffuse.io.sources import (
    check_size,
    format_suffix,
    opener,
    reading_errors,
    source_name,
    without_collections,
)
from suffuse.io.tables import annotations
from suffuse.io.tables.annotations import Annotations
from suffuse.io.tables.delimited import DelimitedText
from suffuse.io.tables.formats import refuse_by_content, refuse_by_suffix
from suffuse.io.tables.json_records import JSON_SIGNATURE, JsonLines, Record, records_to_table
from suffuse.io.tables.layout import Layout, TextFormat
from suffuse.io.tables.parquet import PARQUET_SIGNATURE, ParquetRows
from suffuse.io.tables.workbooks import Sheet, is_workbook, read_sheet

# Each block has a fixed cost per column, so a wide table is read in larger blocks.
_BLOCK_BYTES_PER_COLUMN = 2**11
_BLOCK_BYTES = 2**22
_LAYOUT_ROWS = 300
_SIGNATURE_BYTES = 2**12

Opener = Callable[[], pa.NativeFile]


@dataclass(frozen=True)
class Table:
    """A file's cells, its decimal mark if one was given, and notes on what was skipped.

    Call `check_row_numbers` before taking a user's row numbers for positions in `data`. The export
    of an annotation tool has `annotations`.
    """

    name: str
    data: pa.Table
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    check_row_numbers: Callable[[], None] = lambda: None
    annotations: Annotations | None = None

    def answers(self, column: str) -> list[tuple[str, np.ndarray, pa.Array]]:
        """Each annotator's name, rows and cells in `column`, if the file is such an export."""
        found = self.annotations.answers.get(column, []) if self.annotations else []
        return [(who or Path(self.name).stem, rows, cells) for who, rows, cells in found]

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
    annotations: Annotations | None = None

    def read(self) -> pa.Table:
        """All the rows."""
        with closing(self.batches) as batches:
            return (
                _pack_text(batches, self.schema.names)
                if self.is_text
                else pa.concat_tables(batches)
            )


def read_table(
    path: str, text: TextFormat, *, header: bool = True, known_name: str | None = None
) -> Table:
    """Read a whole table, which must have at least one row.

    With `header=False`, which suits a list of labels or pairs, the first row is data and empty rows
    are dropped.
    """
    table = open_table(path, text, _BLOCK_BYTES, header=header, known_name=known_name, whole=True)
    if (data := table.read()).num_rows == 0:
        raise InputError(f"{table.name} has no rows", code="no_rows")
    pa.default_memory_pool().release_unused()
    return Table(
        table.name, data, table.decimal, table.notes, table.check_row_numbers, table.annotations
    )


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
    name, is_delimited = source_name(path), text.separator is not None
    if path != "-" and Path(path).is_dir():
        with reading_errors(name, text.encoding):
            return _open_parquet(name, ParquetRows.of_folder(path), text, block_bytes, whole)
    open_source = opener(path)
    with reading_errors(name, text.encoding):
        start = open_source().read(_SIGNATURE_BYTES)
        if members := annotations.doccano_members(name, start, open_source):
            return _open_archive(name, members, text)
        refuse_by_suffix(name, is_delimited)
        if is_workbook(path, start):
            return _open_sheet(*_read_sheet(name, open_source, text), header, known_name)
        if text.sheet is not None:
            problem = f"--sheet is for workbooks, and {name} is none"
            raise InputError(problem, code="bad_argument", option="sheet")
        if re.match(PARQUET_SIGNATURE, start):
            file = ParquetRows.of_file(name, open_source(), open_source())
            return _open_parquet(name, file, text, block_bytes, whole)
        refuse_by_content(name, start, is_delimited)
        if format_suffix(path) in JSON_SUFFIXES or (
            re.match(JSON_SIGNATURE, start) and not is_delimited
        ):
            return _open_json(JsonLines(name, open_source, text.encoding), text, block_bytes, whole)
        return _open_text(name, open_source, text, block_bytes, header, known_name, whole)


def open_sheet(
    name: str, open_source: Opener, text: TextFormat
) -> tuple[str, Opener, TextFormat, list[str]]:
    """Convert a sheet to CSV, and return its name, its opener, its format and any notes."""
    sheet, text = _read_sheet(name, open_source, text)
    return sheet.name, partial(pa.BufferReader, sheet.csv()), text, sheet.notes


@without_collections()
def _read_sheet(name: str, open_source: Opener, text: TextFormat) -> tuple[Sheet, TextFormat]:
    """The sheet, and the format of its CSV."""
    decimal = text.decimal or "."
    sheet = read_sheet(name, open_source().read(), text.sheet, decimal)
    text = replace(text, separator=",", decimal=decimal, encoding="utf-8", sheet=None)
    return sheet, replace(text, quotes=True, quote_char='"')


def _open_sheet(sheet: Sheet, text: TextFormat, header: bool, known_name: str | None) -> OpenTable:
    """The layout is detected from the first rows, as that of a CSV file is."""
    top = partial(pa.BufferReader, sheet.csv((text.skip_rows or 0) + _LAYOUT_ROWS))
    rows = DelimitedText.open(
        sheet.name, top, text if header else replace(text, header=False), known_name
    )
    if annotations.find_tool(dict.fromkeys(rows.layout.first_row, "")):
        records = _text_records(sheet.name, partial(pa.BufferReader, sheet.csv()), text)
        return _open_export(sheet.name, {"": records}, text, sheet.notes)
    notes = sheet.notes + _layout_notes(rows.layout, text)
    below = sheet.cells.slice(rows.count_rows_above_data()).to_batches()
    data = pa.concat_tables(rows.without_empty_rows(filter(len, below), header, notes))
    return _of_table(sheet.name, sheet.with_types(data), text, notes)


def _layout_notes(layout: Layout, text: TextFormat) -> list[str]:
    notes = []
    if layout.lines_above:
        option = " (--skip-rows)" * text.has_options
        notes.append(f"{count(layout.lines_above, 'line')} above the table{option}")
    if layout.header_rows > 1:
        option = " (--header-rows)" * text.has_options
        notes.append(count(layout.header_rows - 1, "further header row") + option)
    return notes


def _open_text(
    name: str,
    open_source: Opener,
    text: TextFormat,
    block_bytes: int,
    header: bool,
    known_name: str | None,
    whole: bool,
) -> OpenTable:
    if whole:
        check_size(name, open_source())
    rows = DelimitedText.open(
        name, open_source, text if header else replace(text, header=False), known_name
    )
    if annotations.find_tool(dict.fromkeys(rows.layout.first_row, "")):
        check_size(name, open_source())
        return _open_export(name, {"": _text_records(name, open_source, text)}, text, [])
    notes, layout = _layout_notes(rows.layout, text), rows.layout
    if whole:
        block_bytes = max(block_bytes, min(_BLOCK_BYTES_PER_COLUMN * len(layout.names), 2**26))
    return OpenTable(
        name,
        rows.schema,
        _with_reading_errors(name, text, rows.batches(block_bytes, header, notes)),
        True,
        text.decimal,
        notes,
        lambda: rows.batches(block_bytes, header, []),
        rows.check_row_numbers,
        layout.decimal,
    )


def _text_records(name: str, open_source: Opener, text: TextFormat) -> list[Record]:
    rows = DelimitedText.open(name, open_source, replace(text, header=True), None)
    return list(pa.concat_tables(rows.batches(_BLOCK_BYTES, True, [])).to_pylist())


@without_collections()
def _open_json(file: JsonLines, text: TextFormat, block_bytes: int, whole: bool) -> OpenTable:
    name, first, notes = file.name, file.first_record(), list[str]()
    is_streamed = first is not None and not annotations.find_tool(first)
    if whole or not is_streamed:
        check_size(name, file.open_source())
    if not is_streamed:
        if not any(records := file.records(notes)):
            raise InputError(f"{name} has no rows", code="no_rows")
        if annotations.find_tool(records[0]):
            return _open_export(name, {"": records}, text, notes)
        return _of_table(name, records_to_table(name, records), text, notes)
    if whole:
        return _of_table(name, file.read(block_bytes), text, notes)
    read = partial(file.batches, block_bytes, file.find_type(block_bytes))
    top = next(rest := read())
    batches = _with_reading_errors(name, text, chain([top], rest))
    return OpenTable(name, top.schema, batches, False, text.decimal, notes, read)


def _open_archive(name: str, members: dict[str, bytes], text: TextFormat) -> OpenTable:
    """Open doccano's zip file, which has a file for each annotator."""
    files = {}
    for member, content in members.items():
        place, source = f"{member} in {name}", partial(pa.BufferReader, content)
        files[Path(member).stem] = (
            _text_records(place, source, TextFormat(","))
            if member.endswith(".csv")
            else JsonLines(place, source, "utf-8").records([])
        )
    return _open_export(name, files, text, [])


def _open_export(
    name: str, files: dict[str, list[Record]], text: TextFormat, notes: list[str]
) -> OpenTable:
    data, found = annotations.read_export(name, files, notes)
    return replace(_of_table(name, data, text, notes), annotations=found)


def _open_parquet(
    name: str, rows: ParquetRows, text: TextFormat, block_bytes: int, whole: bool
) -> OpenTable:
    if whole:
        rows.check_size(name)
    batches = _with_reading_errors(name, text, rows.batches(block_bytes))
    return OpenTable(
        name, rows.schema, batches, False, text.decimal, [], lambda: rows.batches(block_bytes)
    )


def _of_table(name: str, data: pa.Table, text: TextFormat, notes: list[str]) -> OpenTable:
    batches = (each for each in [data])
    return OpenTable(name, data.schema, batches, False, text.decimal, notes, lambda: iter([data]))


def _with_reading_errors(
    name: str, text: TextFormat, batches: Iterator[pa.Table]
) -> Generator[pa.Table, None, None]:
    with reading_errors(name, text.encoding):
        yield from batches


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

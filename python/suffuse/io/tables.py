"""Reads a CSV, Parquet or .xlsx table, whole or in batches. The cells of text stay text."""

import codecs
import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from suffuse._wording import count
from suffuse.encoding import find_column
from suffuse.io.csv_rows import read_rows, warn_of_open_quotes, without_blank_rows
from suffuse.io.csv_text import unescape_formulas
from suffuse.io.layout import find_layout
from suffuse.io.packing import pack_text
from suffuse.io.sources import opener
from suffuse.io.workbooks import is_workbook, read_sheet

_SAMPLE_CHARACTERS = 2**18
_BLOCK_BYTES = 2**22
OTHER_FORMATS = {".xls", ".xlsb", ".ods", ".zip", ".npy", ".npz", ".json", ".jsonl", ".feather"}


@dataclass(frozen=True)
class TextFormat:
    """How a text table or a sheet is written. What is None is found from the file."""

    separator: str | None = None
    skip_rows: int | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(frozen=True)
class Table:
    """A file's cells, its decimal mark if known, and notes on what was skipped."""

    name: str
    data: pa.Table
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def position(self, column: str) -> int:
        """Where `column` is. Letter case and spaces count only if they must."""
        return find_column(self.data.column_names, column, self.name)


@dataclass(frozen=True)
class OpenTable:
    """A table in one or more batches of one schema. `notes` is whole once they are all read."""

    name: str
    schema: pa.Schema
    batches: Generator[pa.Table, None, None]
    is_text: bool
    decimal: str | None
    notes: list[str]


def read_table(
    path: str, text: TextFormat, *, header: bool = True, known_name: str | None = None
) -> Table:
    """All the rows that `open_table` gives. There must be some."""
    table = open_table(path, text, _BLOCK_BYTES, header=header, known_name=known_name)
    with closing(table.batches) as batches:
        data = (
            pack_text(batches, table.schema.names) if table.is_text else pa.concat_tables(batches)
        )
    if data.num_rows == 0:
        raise ValueError(f"{table.name} has no rows")
    pa.default_memory_pool().release_unused()
    return Table(table.name, data, table.decimal, table.notes)


def open_table(
    path: str,
    text: TextFormat,
    block_bytes: int,
    *,
    header: bool = True,
    known_name: str | None = None,
) -> OpenTable:
    """Open `path`, or standard input for "-". `known_name` helps to find the header."""
    name = "standard input" if path == "-" else path
    if Path(path).suffix.lower() in OTHER_FORMATS:
        raise ValueError(f"{name} is not CSV, Parquet or .xlsx; save it as one of them")
    open_source, notes = opener(path), list[str]()
    with _blaming(name, text):
        start = open_source().read(64)
        if is_workbook(path, start):
            name, open_source, text, notes = open_sheet(name, open_source, text)
        elif text.sheet is not None:
            raise ValueError(f"--sheet is for .xlsx workbooks, and {name} is none")
        elif start.startswith(b"PAR1"):
            return _open_parquet(name, open_source, text, block_bytes)
        return _open_text(name, open_source, text, block_bytes, header, known_name, notes)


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


def _open_parquet(
    name: str, open_source: Callable[[], pa.NativeFile], text: TextFormat, block_bytes: int
) -> OpenTable:
    # Without a buffer of its own size, Arrow would load a whole row group.
    file = pyarrow.parquet.ParquetFile(open_source(), buffer_size=2**16, pre_buffer=False)

    def batches() -> Generator[pa.Table, None, None]:
        with _blaming(name, text):
            if file.metadata.num_rows == 0:
                yield file.schema_arrow.empty_table()
            for batch in file.iter_batches(max(1, block_bytes // _cells_per_row(file.metadata))):
                yield pa.Table.from_batches([batch])

    return OpenTable(name, file.schema_arrow, batches(), False, text.decimal, [])


def _cells_per_row(file: pyarrow.parquet.FileMetaData) -> int:
    """Each element of a list counts, and a narrow row as 64, since its cells may be long."""
    if file.num_row_groups == 0:
        return 64
    group = file.row_group(0)
    n_cells = sum(group.column(i).num_values for i in range(group.num_columns))
    return int(max(64, n_cells // max(group.num_rows, 1)))


def _open_text(
    name: str,
    open_source: Callable[[], pa.NativeFile],
    text: TextFormat,
    block_bytes: int,
    header: bool,
    known_name: str | None,
    notes: list[str],
) -> OpenTable:
    lines = _first_lines(open_source(), text)
    layout = find_layout(lines, text.separator, text.skip_rows, known_name)
    if layout is None:
        raise ValueError(f"{name} has no rows")
    if layout.lines_above:
        notes.append(f"{count(layout.lines_above, 'line')} above the table (--skip-rows)")
    numbers = [str(i + 1) for i in range(len(layout.first_row))]
    schema = pa.schema((each, pa.string()) for each in (layout.first_row if header else numbers))
    options = pyarrow.csv.ReadOptions(
        use_threads=False,
        block_size=max(block_bytes, 4 * max(map(len, lines))),  # A row must fit in a block.
        skip_rows=layout.lines_through_first_row if header else layout.lines_above,
        column_names=numbers,
        encoding=text.encoding,
    )
    has_rows = len(lines) > options.skip_rows

    def batches() -> Generator[pa.Table, None, None]:
        n_rows, n_blank, warned = 0, 0, False
        with _blaming(name, text), closing(read_rows(name, open_source(), layout, options)) as read:
            for rows in read if has_rows else ():
                filled = without_blank_rows(rows)
                filled = pa.table(list(map(unescape_formulas, filled.columns)), schema=schema)
                n_rows, n_blank = n_rows + len(rows), n_blank + len(rows) - len(filled)
                warned = warned or warn_of_open_quotes(filled, layout.separator)
                yield filled
        if n_rows == 0:
            yield pa.Table.from_batches([], schema)
        if n_blank:
            notes.append(count(n_blank, "empty row"))

    return OpenTable(name, schema, batches(), True, text.decimal or layout.decimal, notes)


def _first_lines(source: pa.NativeFile, text: TextFormat) -> list[str]:
    is_utf8 = codecs.lookup(text.encoding).name == "utf-8"
    with io.TextIOWrapper(source, "utf-8-sig" if is_utf8 else text.encoding, newline="") as f:
        lines = list(islice(iter(f.readline, ""), min((text.skip_rows or 0) + 20, sys.maxsize)))
        lines += f.readlines(_SAMPLE_CHARACTERS)
    if lines and "\0" in lines[0]:
        raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8.
    return lines


def open_sheet(
    name: str, open_source: Callable[[], pa.NativeFile], text: TextFormat
) -> tuple[str, Callable[[], pa.NativeFile], TextFormat, list[str]]:
    """A sheet's name, its rows as a source of CSV, how that is written, and what was skipped."""
    decimal = text.decimal or "."
    sheet = read_sheet(name, open_source().read(), text.sheet, decimal)
    text = TextFormat(",", text.skip_rows, decimal)
    return sheet.name, lambda: pa.BufferReader(sheet.csv), text, sheet.notes

"""Reads a CSV, Parquet or .xlsx table so that every cell can be written back as it was.

The cells of a CSV file stay text. Columns of few distinct cells, such as pixels, are kept
dictionary-encoded: a byte per cell, and each distinct cell is parsed once.
"""

import codecs
import io
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from suffuse._cells import distinct, per_cell
from suffuse._checks import warn
from suffuse._wording import count
from suffuse.encoding import find_column
from suffuse.io.layout import Layout, find_layout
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


def read_table(
    path: str, text: TextFormat, *, header: bool = True, known_name: str | None = None
) -> Table:
    """Read `path`, or standard input for "-". `known_name` helps to find the header."""
    name = "standard input" if path == "-" else path
    if Path(path).suffix.lower() in OTHER_FORMATS:
        raise ValueError(f"{name} is not CSV, Parquet or .xlsx; save it as one of them")
    open_source = opener(path)
    try:
        start = open_source().read(64)
        if is_workbook(path, start):
            name, open_source, text, notes = open_sheet(name, open_source, text)
            table = _read_text(name, open_source, text, header, known_name)
            table = replace(table, notes=notes + table.notes)
        elif text.sheet is not None:
            raise ValueError(f"--sheet is for .xlsx workbooks, and {name} is none")
        elif start.startswith(b"PAR1"):
            file = pyarrow.parquet.ParquetFile(open_source())
            table = Table(name, file.read(), text.decimal)
        else:
            table = _read_text(name, open_source, text, header, known_name)
    except (UnicodeError, pa.ArrowException, OSError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise ValueError(
                f"{name} is not {text.encoding} text; give its encoding, "
                "such as --encoding cp1252 or --encoding utf-16"
            ) from None
        raise ValueError(f"cannot read {name}: {error}") from None
    if table.data.num_rows == 0:
        raise ValueError(f"{name} has no rows")
    pa.default_memory_pool().release_unused()
    return table


def opener(path: str) -> Callable[[], pa.NativeFile]:
    """A function that opens the source at its start, decompressed. A pipe is read only once."""
    if path == "-" and sys.stdin is None:
        raise ValueError("standard input is closed; name a file")
    source: str | pa.Buffer = path
    if path == "-" or not Path(path).is_file():
        source = pa.py_buffer(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    # Standard input has no name to say that it is gzipped.
    is_gzip = pa.input_stream(source, None).read(2) == b"\x1f\x8b"
    return lambda: pa.input_stream(source, "gzip" if is_gzip else "detect")


def open_sheet(
    name: str, open_source: Callable[[], pa.NativeFile], text: TextFormat
) -> tuple[str, Callable[[], pa.NativeFile], TextFormat, list[str]]:
    """A sheet's name, its rows as a source of CSV, how that is written, and what was skipped."""
    decimal = text.decimal or "."
    sheet = read_sheet(name, open_source().read(), text.sheet, decimal)
    text = TextFormat(",", text.skip_rows, decimal)
    return sheet.name, lambda: pa.BufferReader(sheet.csv), text, sheet.notes


def _read_text(
    name: str,
    open_source: Callable[[], pa.NativeFile],
    text: TextFormat,
    header: bool,
    known_name: str | None,
) -> Table:
    is_utf8 = codecs.lookup(text.encoding).name == "utf-8"
    with io.TextIOWrapper(
        open_source(), "utf-8-sig" if is_utf8 else text.encoding, newline=""
    ) as f:
        lines = list(islice(iter(f.readline, ""), min((text.skip_rows or 0) + 20, sys.maxsize)))
        lines += f.readlines(_SAMPLE_CHARACTERS)
    if lines and "\0" in lines[0]:
        raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8.
    layout = find_layout(lines, text.separator, text.skip_rows, known_name)
    if layout is None or (header and not any(lines[layout.lines_through_first_row :])):
        raise ValueError(f"{name} has no rows")

    skipped = layout.lines_through_first_row if header else layout.lines_above
    columns = _read_cells(name, open_source(), layout, skipped, text.encoding)
    names = layout.first_row if header else [str(i + 1) for i in range(len(columns))]
    data = pa.Table.from_arrays(columns, names=names)
    _warn_of_open_quotes(data, layout.separator)

    notes = []
    if layout.lines_above:
        notes.append(f"{count(layout.lines_above, 'line')} above the table (--skip-rows)")
    if (blank := _blank_rows(data)).any():
        notes.append(count(int(blank.sum()), "empty row"))
        data = data.filter(~blank)
    return Table(name, data, text.decimal or layout.decimal, notes)


def _read_cells(
    name: str, source: pa.NativeFile, layout: Layout, skipped: int, encoding: str
) -> list[pa.ChunkedArray]:
    keys = [str(i) for i in range(len(layout.first_row))]
    ragged = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    released = threading.Event()
    weakref.finalize(skip_if_blank, released.set)
    pieces: list[list[pa.Array]] = [[] for _ in keys]
    try:
        for batch in pyarrow.csv.open_csv(
            source,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=skipped,
                column_names=keys,
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        ):
            for column, cells in zip(pieces, batch.columns, strict=True):
                repetitive = not column or pa.types.is_dictionary(column[-1].type)
                column.append(_narrow(cells.dictionary_encode()) if repetitive else cells)
    except pa.ArrowInvalid:
        # Arrow's own thread may still hold the handler. If it lets go while Python exits, the
        # process aborts.
        del skip_if_blank
        released.wait(timeout=1)
        if not ragged:
            raise
        row = ragged[0]
        raise ValueError(
            f"row {row.number} of {name} has {count(row.actual_columns, 'cell')}, not {len(keys)}: "
            f"{row.text[:80]!r}; check its separators and quotes, or give --separator or "
            "--skip-rows"
        ) from None
    return [_join(pieces.pop(0)) for _ in keys]


def _narrow(encoded: pa.DictionaryArray) -> pa.Array:
    """A byte for each cell if that is enough, otherwise plain text."""
    if len(encoded.dictionary) > 256:
        return encoded.dictionary_decode()
    return pa.DictionaryArray.from_arrays(encoded.indices.cast(pa.uint8()), encoded.dictionary)


def _join(pieces: list[pa.Array]) -> pa.ChunkedArray:
    if pieces and pa.types.is_dictionary(pieces[-1].type):
        wide = pa.chunked_array(pieces).cast(pa.dictionary(pa.int32(), pa.string()))
        return pa.chunked_array([_narrow(wide.combine_chunks())])
    return pa.chunked_array([piece.cast(pa.string()) for piece in pieces], pa.string())


def _blank_rows(data: pa.Table) -> np.ndarray:
    blank = np.ones(data.num_rows, bool)
    for column in data.columns:
        if not blank.any():
            break
        blank &= np.asarray(per_cell(column, lambda c: pc.equal(pc.utf8_trim_whitespace(c), "")))
    return blank


def _warn_of_open_quotes(data: pa.Table, separator: str) -> None:
    """A quote that is never closed is valid CSV, but swallows the rows after it."""
    for name, column in zip(data.column_names, data.columns, strict=True):
        cells = distinct(column)
        for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
            lines = cell.split("\n")[1:-1]
            if lines and all(line.count(separator) == data.num_columns - 1 for line in lines):
                warn(
                    f"a cell of column {name!r} holds what looks like {count(len(lines), 'row')}; "
                    f"is a quote left open before {cell[:40]!r}?"
                )
                return

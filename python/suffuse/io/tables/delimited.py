"""Reads delimited text in batches of strings, with every cell as it was written.

Arrow does the parsing. The slower checks with Python's csv module, which know the line of each row,
run only when something looks wrong.
"""

import codecs
import csv
import io
import sys
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.io.csv_text import may_contain, unescape_formulas
from suffuse.io.sources import check_size
from suffuse.io.tables.layout import (
    Layout,
    TextFormat,
    cell_reader,
    find_layout,
    is_number,
    single_spaced,
)

_SAMPLE_CHARACTERS = 2**18
_MAX_LINE_CHARACTERS = 2**26


@dataclass(frozen=True)
class DelimitedText:
    """A text table whose layout has been detected."""

    name: str
    open_source: Callable[[], pa.NativeFile]
    encoding: str
    layout: Layout
    longest_line: int
    has_rows: bool

    @classmethod
    def open(
        cls,
        name: str,
        open_source: Callable[[], pa.NativeFile],
        text: TextFormat,
        known_name: str | None,
    ) -> Self:
        """Find the layout from the first lines. The header may hold `known_name`."""
        encoding, lines = text.encoding, _first_lines(name, open_source(), text)
        layout = find_layout(name, lines, text, known_name)
        if layout.is_aligned:
            check_size(name, open_source())
            plain = "".join(map(single_spaced, _lines(name, open_source(), encoding))).encode()
            open_source, encoding = lambda: pa.BufferReader(plain), "utf-8"
        has_rows = len(lines) > layout.lines_above_data
        return cls(name, open_source, encoding, layout, max(map(len, lines)), has_rows)

    @property
    def schema(self) -> pa.Schema:
        """A string column for each name."""
        names = unescape_formulas(pa.array(self.layout.names, pa.string())).to_pylist()
        return pa.schema((name, pa.string()) for name in names)

    def batches(
        self, block_bytes: int, keep_empty: bool, notes: list[str]
    ) -> Generator[pa.Table, None, None]:
        """Yield at least one table. Trailing empty rows are dropped, and counted in `notes`."""
        with closing(self._checked_batches(max(block_bytes, 4 * self.longest_line))) as blocks:
            for rows in self.without_empty_rows(blocks if self.has_rows else (), keep_empty, notes):
                yield pa.table(list(map(unescape_formulas, rows.columns)), schema=rows.schema)

    def without_empty_rows(
        self, blocks: Iterable[pa.RecordBatch], keep_empty: bool, notes: list[str]
    ) -> Iterator[pa.Table]:
        """As `batches`, for rows that have been parsed. `keep_empty` keeps those above another."""
        schema, n_empty, is_first = self.schema, 0, True
        for rows in blocks:
            self._check_no_second_header(rows)
            filled = filled_rows(rows)
            if not filled.any():
                n_empty += len(rows)
                continue
            if keep_empty and n_empty:
                yield pa.table([pa.repeat("", n_empty)] * len(schema), schema=schema)
            kept = rows[: filled.nonzero()[0][-1] + 1] if keep_empty else rows.filter(filled)
            n_empty = len(rows) - len(kept) + (0 if keep_empty else n_empty)
            is_first = False
            yield pa.table(kept.columns, schema=schema)
        if is_first:
            yield pa.Table.from_batches([], schema)
        if n_empty:
            notes.append(count(n_empty, "empty row"))

    def count_rows_above_data(self) -> int:
        """The rows of the titles and the header, each of which may span several lines."""
        layout, lines = self.layout, islice(self._lines(), self.layout.lines_above_data)
        return len(list(cell_reader(lines, layout.separator, layout.quotes, layout.quote_char)))

    def check_row_numbers(self) -> None:
        """Refuse a table whose rows can be numbered in two ways."""
        padding = self.layout.separator + self.layout.quote_char + " \t\r\n"
        if not all(line.strip(padding) for line in self._lines()):
            _check_no_blank_line(self.name, self._lines(), self.layout)

    def _checked_batches(self, block_bytes: int) -> Generator[pa.RecordBatch, None, None]:
        """Arrow accepts an unclosed quote, so look for one if a cell spans lines or a row fails."""
        read = _read_batches(self.name, self.open_source(), self.layout, self.encoding, block_bytes)
        quotes_checked = self.layout.quotes is False
        with closing(read):
            try:
                for rows in read:
                    if not quotes_checked and any(map(_spans_lines, rows.columns)):
                        quotes_checked = True
                        _check_quotes(self.name, self._lines(), self.layout)
                    yield rows
            except ValueError:
                if not quotes_checked:
                    _check_quotes(self.name, self._lines(), self.layout)
                raise

    def _check_no_second_header(self, rows: pa.RecordBatch) -> None:
        """Concatenated files repeat the header, whose names would become values and a class."""
        names = self.layout.names
        if len(names) < 2 or all(map(is_number, names)):
            return
        for position, name in enumerate(names):
            same = pc.equal(rows.column(position), name)
            if not same.true_count:
                return
            rows = rows.filter(same)
        raise InputError(
            f"{self.name} repeats its header further down",
            "delete that row",
            code="repeated_header",
        )

    def _lines(self) -> Iterator[str]:
        return _lines(self.name, self.open_source(), self.encoding)


def _spans_lines(cells: pa.Array) -> bool:
    return may_contain(cells, b"\n") or may_contain(cells, b"\r")


def _lines(name: str, source: pa.NativeFile, encoding: str) -> Iterator[str]:
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    with io.TextIOWrapper(source, "utf-8-sig" if is_utf8 else encoding, newline="") as file:
        while line := file.readline(_MAX_LINE_CHARACTERS):
            if len(line) == _MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name} has a line of over 64 MiB", "is it a table?", code="too_large"
                )
            yield line


def _first_lines(name: str, source: pa.NativeFile, text: TextFormat) -> list[str]:
    rest = _lines(name, source, text.encoding)
    lines, size = list(islice(rest, min((text.skip_rows or 0) + 20, sys.maxsize))), 0
    while size < _SAMPLE_CHARACTERS and (line := next(rest, "")):
        lines.append(line)
        size += len(line)
    if lines and "\0" in lines[0]:
        raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8.
    return lines


def _read_batches(
    name: str, source: pa.NativeFile, layout: Layout, encoding: str, block_bytes: int
) -> Generator[pa.RecordBatch, None, None]:
    """Yield the rows of each block of `source` as strings, and skip blank lines."""
    keys, ragged = [str(i) for i in range(len(layout.names))], []
    options = pyarrow.csv.ReadOptions(
        use_threads=False,
        block_size=block_bytes,
        skip_rows=layout.lines_above_data,
        column_names=keys,
        encoding=encoding,
    )

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    released = threading.Event()
    weakref.finalize(skip_if_blank, released.set)
    try:
        yield from pyarrow.csv.open_csv(
            source,
            options,
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quotes is not False and layout.quote_char,
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except (pa.ArrowInvalid, GeneratorExit) as error:
        # Arrow's own thread may still hold the handler. If it releases it while Python exits,
        # the process aborts.
        del skip_if_blank
        released.wait(timeout=1)
        if "straddl" in str(error):
            raise InputError(
                f"{name} has a row of over {block_bytes // 2**20} MiB, which is the limit",
                "shorten its longest cell, or save the table as Parquet",
                code="too_large",
            ) from None
        if not ragged or isinstance(error, GeneratorExit):
            raise
        row = ragged[0]
        raise InputError(
            f"row {row.number} of {name} has {count(row.actual_columns, 'cell')}, not {len(keys)}: "
            f"{row.text[:80]!r}",
            "check its separators and quotes, or give --separator, --quote-char or --skip-rows",
            code="ragged_row",
            line=row.number,
            option="separator",
        ) from None


def filled_rows(data: pa.RecordBatch | pa.Table) -> np.ndarray:
    """Whether each row has a cell with more than spaces."""
    filled = np.zeros(data.num_rows, bool)
    for column in data.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column.cast(pa.string())), ""))
        if filled.all():
            break
    return filled


def _check_quotes(name: str, lines: Iterable[str], layout: Layout) -> None:
    """Refuse a stray quote that joins rows."""
    for number, _, spanned in _rows_with_lines(lines, layout):
        if len(spanned) == 1 and spanned[0].count(layout.quote_char) % 2 == 0:
            continue
        try:
            list(
                csv.reader(
                    spanned, delimiter=layout.separator, quotechar=layout.quote_char, strict=True
                )
            )
        except csv.Error as error:
            if len(spanned) > 1 or "end of data" in str(error):
                raise InputError(
                    f"line {number} of {name} has a quote that is not closed at the end of its "
                    "cell",
                    "correct it, or give --no-quotes if quotes are plain text",
                    code="unclosed_quote",
                    line=number,
                    option="quotes",
                ) from None
        if layout.quotes is None and _look_like_rows(spanned, layout):
            raise InputError(
                f"quotes join lines {number} to {number + len(spanned) - 1} of {name}, which look "
                "like rows",
                "give --quotes if they are one row, or --no-quotes if they are several",
                code="ambiguous_quotes",
                line=number,
                option="quotes",
            )


def _check_no_blank_line(name: str, lines: Iterable[str], layout: Layout) -> None:
    """Refuse a blank line above some row: spreadsheets count it, and pandas and R do not."""
    blank = None
    for number, cells, _ in _rows_with_lines(lines, layout):
        if not "".join(cells).strip():
            blank = blank or (number if len(cells) != len(layout.names) else None)
        elif blank:
            raise InputError(
                f"line {blank} of {name} is blank, so the rows below it can be numbered in two "
                "ways",
                "delete it",
                code="ambiguous_row_numbers",
                line=blank,
            )


def _rows_with_lines(
    lines: Iterable[str], layout: Layout
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield the first line number, the cells and the source lines of each data row."""
    spanned: list[str] = []

    def remembered() -> Iterator[str]:
        for number, line in enumerate(lines):
            if number >= layout.lines_above_data:
                spanned.append(line)
                yield line

    number = layout.lines_above_data + 1
    for cells in cell_reader(remembered(), layout.separator, layout.quotes, layout.quote_char):
        yield number, cells, spanned
        number += len(spanned)
        spanned.clear()


def _look_like_rows(lines: list[str], layout: Layout) -> bool:
    """Whether each line has as many separators as a row, and is unlikely to be prose."""
    mark, n_marks = layout.separator, len(layout.names) - 1
    lines = [line for line in lines if line.strip()]
    if len(lines) < 2 or any(line.count(mark) != n_marks for line in lines):
        return False
    may_be_prose = n_marks < 2 or mark == " " or any(mark + " " in line for line in lines)
    return mark == "\t" or not may_be_prose

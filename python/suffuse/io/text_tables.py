"""Opens delimited text as a table of strings."""

import codecs
import io
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.wording import count
from suffuse.io.csv_checks import check_no_blank_line, check_quotes
from suffuse.io.csv_rows import filled_rows, read_rows
from suffuse.io.csv_text import may_hold, unescape_formulas
from suffuse.io.header import is_number
from suffuse.io.layout import Layout, TextFormat, find_layout, single_spaced
from suffuse.io.sources import check_size

_SAMPLE_CHARACTERS = 2**18
_MAX_LINE_CHARACTERS = 2**26


@dataclass(frozen=True)
class TextRows:
    """Text whose layout is known."""

    name: str
    open_source: Callable[[], pa.NativeFile]
    encoding: str
    layout: Layout
    longest_line: int
    has_rows: bool

    @classmethod
    def of(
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
        """A string for each name."""
        names = unescape_formulas(pa.array(self.layout.names, pa.string())).to_pylist()
        return pa.schema((name, pa.string()) for name in names)

    def batches(
        self, block_bytes: int, keep_empty: bool, notes: list[str]
    ) -> Generator[pa.Table, None, None]:
        """One or more tables. Empty rows at the end are dropped, and counted in `notes`."""
        schema, n_empty, is_first = self.schema, 0, True
        with closing(self._checked(max(block_bytes, 4 * self.longest_line))) as blocks:
            for rows in blocks if self.has_rows else ():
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
                yield pa.table(list(map(unescape_formulas, kept.columns)), schema=schema)
        if is_first:
            yield pa.Table.from_batches([], schema)
        if n_empty:
            notes.append(count(n_empty, "empty row"))

    def check_row_numbers(self) -> None:
        """Refuse a table whose rows can be numbered in two ways."""
        padding = self.layout.separator + '" \t\r\n'
        if not all(line.strip(padding) for line in self._lines()):
            check_no_blank_line(self.name, self._lines(), self.layout)

    def _checked(self, block_bytes: int) -> Generator[pa.RecordBatch, None, None]:
        """Arrow lets a quote stay open, so look for one when a cell spans lines or a row fails."""
        read = read_rows(self.name, self.open_source(), self.layout, self.encoding, block_bytes)
        trusted = self.layout.quotes is False
        with closing(read):
            try:
                for rows in read:
                    if not trusted and any(map(_spans_lines, rows.columns)):
                        trusted = True
                        check_quotes(self.name, self._lines(), self.layout)
                    yield rows
            except ValueError:
                if not trusted:
                    check_quotes(self.name, self._lines(), self.layout)
                raise

    def _check_no_second_header(self, rows: pa.RecordBatch) -> None:
        """Files that were joined leave one, whose names would become values and a class."""
        names = self.layout.names
        if len(names) < 2 or all(map(is_number, names)):
            return
        for place, name in enumerate(names):
            same = pc.equal(rows.column(place), name)
            if not same.true_count:
                return
            rows = rows.filter(same)
        raise ValueError(f"{self.name} repeats its header further down; delete that row")

    def _lines(self) -> Iterator[str]:
        return _lines(self.name, self.open_source(), self.encoding)


def _spans_lines(cells: pa.Array) -> bool:
    return may_hold(cells, b"\n") or may_hold(cells, b"\r")


def _lines(name: str, source: pa.NativeFile, encoding: str) -> Iterator[str]:
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    with io.TextIOWrapper(source, "utf-8-sig" if is_utf8 else encoding, newline="") as file:
        while line := file.readline(_MAX_LINE_CHARACTERS):
            if len(line) == _MAX_LINE_CHARACTERS:
                raise ValueError(f"{name} has a line of over 64 MiB; is it a table?")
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

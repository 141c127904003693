"""Parses the text of an edge list in parallel, in blocks of whole lines.

Each block takes the fastest of three parsers that can read it: pyarrow to integers, pyarrow to
strings, or Python's csv module, which is slow but knows the line of each row.
"""

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from suffuse._base.cells import as_floats
from suffuse._base.wording import count
from suffuse.io.graphs.edge_columns import BadEdgeError, Edges, is_valid_weight, to_edges
from suffuse.io.graphs.edge_layout import EdgeLayout, normalise_block

_BLOCK_BYTES = 2**20
# A quoted cell may hold line breaks, but a stray quote must not make the file one block.
_MAX_CELL_LINES = 1000


class Block(NamedTuple):
    """The edges in some lines."""

    edges: Edges
    n_lines: int
    n_comments: int


def split_blocks(source: pa.NativeFile, encoding: str) -> Iterator[bytes]:
    """Yield the text in blocks of UTF-8 that end between rows."""
    if codecs.lookup(encoding).name != "utf-8":
        source = pa.transcoding_input_stream(source, encoding, "utf-8")
    with io.BufferedReader(source) as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            is_open = b'"' in block and block.count(b'"') % 2
            lines = [block]
            while is_open and len(lines) <= _MAX_CELL_LINES:
                lines.append(file.readline())
                is_open = not lines[-1].count(b'"') % 2
            yield b"".join(lines).removeprefix(codecs.BOM_UTF8)


def parse_blocks(blocks: Iterable[bytes], layout: EdgeLayout, n_threads: int) -> Iterator[Block]:
    """Yield the edges of each block in order. The row of a `BadEdgeError` is within its block."""
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[Block]] = deque()
        for block in blocks:
            pending.append(pool.submit(_parse, block, layout))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse(block: bytes, layout: EdgeLayout) -> Block:
    if layout.numbered and (edges := _parse_integers(block, layout)):
        return Block(edges, _count_lines(block), 0)
    block, n_comments = normalise_block(block, layout.separator, layout.comment, layout.quotes)
    return Block(
        _parse_strings(block, layout) or _parse_by_line(block, layout),
        _count_lines(block),
        n_comments,
    )


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _read(block: bytes, layout: EdgeLayout, separator: str, types: list[pa.DataType]) -> pa.Table:
    keys = [str(i) for i in range(len(layout.names))]
    used = {keys[i]: kind for i, kind in zip(layout.used, types, strict=False)}
    quote = '"' if layout.quotes is not False and b'"' in block else False
    return pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=keys),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote),
        pyarrow.csv.ConvertOptions(column_types=used, include_columns=list(used), null_values=[]),
    )


def _parse_integers(block: bytes, layout: EdgeLayout) -> Edges | None:
    separator = "\t" if layout.separator == " " and b"\t" in block else layout.separator
    unusual = '"#%' + layout.ambiguous_marks
    if layout.decimal == "," or any(mark in block for mark in unusual.encode()):
        return None
    if _has_leading_zero(block, separator):
        return None
    for kind in (pa.uint32(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            source, target, *rest = _read(block, layout, separator, [kind, kind, pa.float64()])
            if kind == pa.uint64():
                source, target = source.cast(pa.int64()), target.cast(pa.int64())
            weight = as_floats(rest[0]) if rest else None
            if weight is None or is_valid_weight(weight, layout.signed).all():
                return Edges(source, target, weight)
    return None


def _has_leading_zero(block: bytes, separator: str) -> bool:
    """Whether a cell starts like 007 or 0x7, which pyarrow would take for the node 7."""
    text = np.frombuffer(block, np.uint8)
    is_gap = text <= ord(" ")
    if separator > " ":
        is_gap |= text == ord(separator)
    found = text[:-1] == ord("0")
    found[1:] &= is_gap[:-2]
    found &= text[1:] >= ord("0")
    return bool((found > is_gap[1:]).any())


def _parse_strings(block: bytes, layout: EdgeLayout) -> Edges | None:
    with suppress(pa.ArrowInvalid, BadEdgeError):
        table = _read(block, layout, layout.separator, [pa.string()] * 3)
        # A quote that is never closed would swallow the lines after it.
        if b'"' not in block or len(table) == block.strip(b"\n").count(b"\n") + 1:
            return _to_edges(table.columns, layout)
    return None


def _parse_by_line(block: bytes, layout: EdgeLayout) -> Edges:
    lines, quote = io.StringIO(block.decode()), None if layout.quotes is False else '"'
    reader = csv.reader(lines, delimiter=layout.separator, quotechar=quote, strict=True)
    rows, starts, start = [], [], 0
    first_error = None
    try:
        for cells in reader:
            if "".join(cells).strip():
                _check_row(cells, start, layout)
                rows.append(cells)
                starts.append(start)
            start = reader.line_num
    except csv.Error:
        first_error = BadEdgeError(
            start,
            "has a quote that is not closed at the end of its cell",
            "correct it, or give quotes=False (--no-quotes) if quotes are plain text",
            "unclosed_quote",
        )
    except BadEdgeError as error:
        first_error = error
    columns = [pa.chunked_array([[row[i] for row in rows]], pa.string()) for i in layout.used]
    try:
        edges = _to_edges(columns, layout)
    except BadEdgeError as error:
        raise BadEdgeError(starts[error.row], error.problem, error.remedy, error.code) from None
    if first_error:
        raise first_error
    return edges


def _check_row(cells: list[str], line: int, layout: EdgeLayout) -> None:
    width = len(layout.names)
    for cell in (cells[i] for i in layout.used if i < len(cells)):
        if layout.quotes is None and "\n" in cell and cell.count(layout.separator) >= width - 1:
            raise BadEdgeError(
                line,
                "has a quote that joins lines which look like edges",
                "give quotes=True (--quotes) if they are one edge, or quotes=False (--no-quotes)",
                "ambiguous_quotes",
            )
    if len(cells) <= max(layout.used) or "".join(cells[width:]).strip():
        raise BadEdgeError(
            line,
            f"has {count(len(cells), 'cell')}, not {width}: {layout.separator.join(cells)[:80]!r}",
            "correct it, or give separator (--separator) or skip_rows (--skip-rows)",
            "ragged_row",
        )


def _to_edges(columns: list[pa.ChunkedArray], layout: EdgeLayout) -> Edges:
    if layout.has_header:
        ends = zip(columns[:2], layout.used, strict=False)
        same = pc.and_(*(pc.equal(column, layout.names[i]) for column, i in ends))
        is_words = not layout.names[layout.used[0]].isdecimal()
        if is_words and (row := pc.index(same, True).as_py()) >= 0:
            raise BadEdgeError(row, "repeats the header", "remove it", "repeated_header")
    if len(columns) > 2 and layout.ambiguous_marks:
        ambiguous = rf"^[^\d.,]*[1-9]\d{{0,2}}[{layout.ambiguous_marks}]\d{{3}}[^\d.,]*$"
        if (row := pc.index(pc.match_substring_regex(columns[2], ambiguous), True).as_py()) >= 0:
            raise BadEdgeError(
                row,
                f"has the weight {columns[2][row].as_py()!r}, whose mark may separate decimals or "
                "thousands",
                "give the decimal mark (--decimal)",
                "ambiguous_decimal",
            )
    return to_edges(columns, layout.decimal, layout.signed)

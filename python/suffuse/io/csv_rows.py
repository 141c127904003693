"""Reads the rows of delimited text in batches, with every cell as it was written."""

import threading
import weakref
from collections.abc import Generator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from suffuse._checks import warn
from suffuse._wording import count
from suffuse.io.layout import Layout


def read_rows(
    name: str, source: pa.NativeFile, layout: Layout, options: pyarrow.csv.ReadOptions
) -> Generator[pa.Table, None, None]:
    """The rows of each block of `source`, as strings."""
    keys, ragged = options.column_names, []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    released = threading.Event()
    weakref.finalize(skip_if_blank, released.set)
    try:
        for batch in pyarrow.csv.open_csv(
            source,
            options,
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        ):
            yield pa.Table.from_batches([batch])
    except (pa.ArrowInvalid, GeneratorExit) as error:
        # Arrow's own thread may still hold the handler. If it lets go while Python exits, the
        # process aborts.
        del skip_if_blank
        released.wait(timeout=1)
        if not ragged or isinstance(error, GeneratorExit):
            raise
        row = ragged[0]
        raise ValueError(
            f"row {row.number} of {name} has {count(row.actual_columns, 'cell')}, not {len(keys)}: "
            f"{row.text[:80]!r}; check its separators and quotes, or give --separator or "
            "--skip-rows"
        ) from None


def without_blank_rows(data: pa.Table) -> pa.Table:
    """The rows in which some cell has more than spaces."""
    blank = np.ones(data.num_rows, bool)
    for column in data.columns:
        blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not blank.any():
            return data
    return data.filter(~blank)


def warn_of_open_quotes(data: pa.Table, separator: str) -> bool:
    """Whether a quote seems never to be closed. That is valid CSV, but swallows the next rows."""
    for name, cells in zip(data.column_names, data.columns, strict=True):
        # One search through all the bytes is far quicker than one in each cell.
        if not any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks):
            continue
        for cell in cells.filter(pc.match_substring(cells, "\n")).to_pylist():
            lines = cell.split("\n")[1:-1]
            if lines and all(line.count(separator) == data.num_columns - 1 for line in lines):
                warn(
                    f"a cell of column {name!r} holds what looks like {count(len(lines), 'row')}; "
                    f"is a quote left open before {cell[:40]!r}?"
                )
                return True
    return False

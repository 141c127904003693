"""Reads the rows of delimited text in batches, with every cell as it was written."""

import threading
import weakref
from collections.abc import Generator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from suffuse._base.wording import count
from suffuse.io.layout import Layout


def read_rows(
    name: str, source: pa.NativeFile, layout: Layout, encoding: str, block_bytes: int
) -> Generator[pa.RecordBatch, None, None]:
    """The rows of each block of `source`, as strings. Blank lines are no rows."""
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
                quote_char=layout.quotes is not False and '"',
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except (pa.ArrowInvalid, GeneratorExit) as error:
        # Arrow's own thread may still hold the handler. If it lets go while Python exits, the
        # process aborts.
        del skip_if_blank
        released.wait(timeout=1)
        if "straddl" in str(error):
            raise ValueError(
                f"{name} has a row of over {block_bytes // 2**20} MiB, which is the limit; "
                "shorten its longest cell, or save the table as Parquet"
            ) from None
        if not ragged or isinstance(error, GeneratorExit):
            raise
        row = ragged[0]
        raise ValueError(
            f"row {row.number} of {name} has {count(row.actual_columns, 'cell')}, not {len(keys)}: "
            f"{row.text[:80]!r}; check its separators and quotes, or give --separator or "
            "--skip-rows"
        ) from None


def filled_rows(data: pa.RecordBatch | pa.Table) -> np.ndarray:
    """Whether each row has a cell with more than spaces."""
    filled = np.zeros(data.num_rows, bool)
    for column in data.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column.cast(pa.string())), ""))
        if filled.all():
            break
    return filled

"""Tells whether a table that is read and then written over its own file loses nothing."""

import csv
import gzip
import io
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from suffuse._base.files import descriptor_of
from suffuse.io.csv_text import csv_bytes
from suffuse.io.output import PARQUET_SUFFIXES
from suffuse.io.tables import TextFormat, read_table


def survives_rewriting(path: str, output: str, text: TextFormat, known_name: str | None) -> bool:
    """Whether the table in `path`, written to `output`, keeps its format and every cell."""
    if descriptor_of(path) is not None or descriptor_of(output) is not None:
        return False
    suffix = Path(output).suffix.lower()
    with (gzip.open if suffix == ".gz" else open)(path, "rb") as file:
        try:
            if suffix in PARQUET_SUFFIXES:
                return file.read(4) == b"PAR1"
            original = file.read().decode()
        except (gzip.BadGzipFile, EOFError, UnicodeError):
            return False
    written = b"".join(csv_bytes(read_table(path, text, known_name=known_name).data)).decode()
    return all(old == new for old, new in zip_longest(_rows(original), _rows(written)))


def _rows(text: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""))

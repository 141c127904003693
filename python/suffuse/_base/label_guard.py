"""Recognises the files in which people enter labels, so that no output replaces one.

These are the label file of `suffuse review`, and an output of `suffuse suggest` once it is filled
in. A spreadsheet may have saved either again, with another encoding, separator or column order.
"""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from suffuse._base.errors import InputError
from suffuse._base.wording import fold

# The cells of a file by case-folded column name.
Columns = dict[str, list[str]]

_REVIEW_COLUMNS = {"purpose", "via", "fingerprint"}
# A command adds a suffix such as _2 to its column if the input has a column of that name.
_PURPOSE = re.compile(r"purpose(_\d+)?")
_KEY = re.compile(r"row(_\d+)?|file|node")
_RESULT = re.compile(r"(predicted|suggested)(_\d+)?")
_SCORE = re.compile(r"(confidence|low|score)(_\d+)?")
_MAX_TITLE_LINES = 5
_MAX_LINE_LENGTH = 2**24
_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class Readers:
    """What a command adds to the check, because it can read every format and knows its input.

    `rows(path)` gives the header and the cells of a JSON file or a workbook, or else None.
    `is_copied(columns, name)` says whether `suggest` copied that column's cells from its input.
    Without it, any column but the key and the purpose may hold labels.
    """

    rows: Callable[[Path], Iterator[list[str]] | None] = lambda path: None
    is_copied: Callable[[Columns, str], bool] = lambda columns, name: False


def check_holds_no_labels(path: str, readers: Readers) -> None:
    """Raise an error if replacing `path` could lose labels that a person has entered."""
    target, remedy = Path(path).resolve(), "name another file, or move that one away"
    sample = _read_columns(target, _SAMPLE_ROWS, readers)
    if sample.keys() >= _REVIEW_COLUMNS or _is_under_review(target):
        problem = f"{path} holds the labels of `suffuse review`, which would be lost"
        raise InputError(problem, remedy, code="would_lose_labels")
    if (purpose := _purpose_column(sample)) is None:
        return
    columns = _read_columns(target, None, readers)
    for name, cells in columns.items():
        if name == purpose or _KEY.fullmatch(name) or not any(cells):
            continue
        if not readers.is_copied(columns, name):
            raise InputError(
                f"{path} is an output of `suffuse suggest` whose column {name!r} seems to have "
                "been filled in, and those labels would be lost",
                remedy,
                code="would_lose_labels",
                column=name,
            )


def _is_under_review(path: Path) -> bool:
    """Whether a running `review` holds the lock. It would write its file again if that is gone."""
    lock = path.parent / f".{path.name}.lock"
    with suppress(ImportError, OSError, NotImplementedError):
        if lock.exists():
            import filelock

            try:
                with filelock.FileLock(lock, blocking=False):
                    return False
            except filelock.Timeout:
                return True
    return False


def _purpose_column(columns: Columns) -> str | None:
    """The column that marks an output of `suggest`, unless another command has added results."""
    after: list[str] = []
    for name in reversed(columns):
        if _RESULT.fullmatch(name) and any(map(_SCORE.fullmatch, after)):
            return None
        words = [fold(cell) for cell in columns[name] if cell]
        n_known = words.count("learn") + words.count("check")
        if _PURPOSE.fullmatch(name) and 2 * n_known > len(words):
            return name
        after.append(name)
    return None


def _read_columns(path: Path, n_rows: int | None, readers: Readers) -> Columns:
    """The first rows of a table that has a column `purpose`. Any other file gives no columns."""
    with suppress(OSError, ValueError, EOFError, csv.Error, zlib.error):
        if path.is_file():
            rows = readers.rows(path) or _rows(path)
            header = next(rows, [])
            columns: Columns = {}
            for name, *cells in zip_longest(header, *islice(rows, n_rows), fillvalue=""):
                name = fold(name)
                while name in columns:
                    name += " "
                columns[name] = [cell.strip() for cell in cells]
            return columns
    return {}


def _rows(path: Path) -> Iterator[list[str]]:
    """The header and the rows of a CSV or Parquet file, if the header has a column `purpose`."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        yield from _parquet_rows(path)
        return
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    csv.field_size_limit(2**31 - 1)
    with (
        gzip.open(path) if start.startswith(b"\x1f\x8b") else path.open("rb") as source,
        io.TextIOWrapper(source, "utf-16" if is_utf16 else "utf-8-sig", "replace", "") as text,
    ):
        for _ in range(_MAX_TITLE_LINES):
            line = text.readline(_MAX_LINE_LENGTH)
            for separator in ",;\t|" if "purpose" in line.lower() else "":
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if _has_purpose(header):
                    yield header
                    yield from csv.reader(text, delimiter=separator)
                    return


def _parquet_rows(path: Path) -> Iterator[list[str]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        if _has_purpose(header := file.schema_arrow.names):
            yield header
            for batch in file.iter_batches(_SAMPLE_ROWS):
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    yield ["" if cell is None else str(cell) for cell in row]


def _has_purpose(header: list[str]) -> bool:
    return len(header) > 1 and any(_PURPOSE.fullmatch(fold(name)) for name in header)

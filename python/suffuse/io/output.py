"""Writes a table as CSV, JSON, Parquet or a workbook."""

import gzip
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from suffuse._base.cells import PACKED_TEXT
from suffuse._base.checks import require
from suffuse._base.errors import InputError
from suffuse._base.files import check_replaceable, replacing
from suffuse.io.csv_text import csv_bytes
from suffuse.io.json_text import JSON_SUFFIXES, json_bytes
from suffuse.io.sources import format_suffix
from suffuse.io.xlsx_writer import check_fits_sheet, write_workbook

PARQUET_SUFFIXES = (".parquet", ".pq")
_UNSUPPORTED_SUFFIXES = {
    *(".xlsm", ".xlsb", ".xls", ".xltx", ".xltm", ".xlt", ".ods", ".numbers"),
    *(".graphml", ".gml", ".gexf", ".net", ".paj", ".pajek", ".dot", ".gv", ".mtx", ".metis"),
    *(".tsv", ".tab", ".xml", ".yaml", ".yml", ".arff", ".md"),
    *(".npy", ".npz", ".feather", ".arrow", ".orc", ".avro", ".h5", ".hdf5", ".h5ad", ".mat"),
    *(".pkl", ".pickle", ".rds", ".rdata", ".dta", ".sav", ".db", ".sqlite", ".suffuse"),
    *(".html", ".htm", ".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg"),
    *(".zip", ".bz2", ".zst", ".xz", ".lz4", ".7z", ".tar", ".tgz"),
    *(".parquet.gz", ".pq.gz", ".xlsx.gz"),
}


def with_columns(data: pa.Table, added: Mapping[str, pa.Array]) -> pa.Table:
    """Append the columns `added`. If any of their names is taken, all get a suffix such as _2."""
    taken = {name.strip().casefold() for name in data.column_names}
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    suffix = next(s for s in suffixes if not any((n + s).casefold() in taken for n in added))
    for name, column in added.items():
        data = data.append_column(name + suffix, column)
    return data


def check_writable(path: str | None) -> None:
    """Raise now what writing to `path` would raise after the work."""
    if path is None:
        return
    name = Path(path.lower())
    suffix = name.with_suffix("").suffix + ".gz" if name.suffix == ".gz" else name.suffix
    if {suffix, suffix.removesuffix(".gz")} & _UNSUPPORTED_SUFFIXES:
        why = ""
        if suffix.startswith(".graphml"):
            why = " without a graph, as `label --graph`, `rank` and `communities` hold in memory"
        raise InputError(
            f"cannot write {suffix} files{why}",
            "name a .csv, .csv.gz, .jsonl, .json, .parquet or .xlsx file",
            code="unknown_format",
        )
    if suffix == ".xlsx":
        require("xlsxwriter", f"writing {path}", "XlsxWriter")
    check_replaceable(path)


def check_fits(data: pa.Table, path: str | None) -> None:
    """Raise now if an output with all of `data` would be too large for the format of `path`."""
    if format_suffix(path or "") == ".xlsx":
        check_fits_sheet(*data.shape)


def write_table(data: pa.Table, path: str | None) -> None:
    """Write the format that the suffix of `path` names, or else CSV. None is standard output."""
    write_tables([data], path)


def write_tables(parts: Iterable[pa.Table], path: str | None) -> None:
    """Write one or more tables of the same schema to one file, holding one at a time in memory."""
    parts = iter(parts)
    first = next(parts)
    suffix = format_suffix(path or "")
    with open_output(path) as file:
        if suffix == ".xlsx":
            write_workbook(chain([first], parts), file)
        elif suffix in JSON_SUFFIXES:
            file.writelines(json_bytes(chain([first], parts), as_array=suffix == ".json"))
        elif suffix in PARQUET_SUFFIXES:
            # Text that the CSV reader has dictionary-encoded should read back as plain strings.
            is_typed = PACKED_TEXT not in first.schema.types or bool(first.schema.metadata)
            with pyarrow.parquet.ParquetWriter(file, first.schema, store_schema=is_typed) as writer:
                for part in chain([first], parts):
                    writer.write_table(part)
        else:
            later_rows = (piece for part in parts for piece in islice(csv_bytes(part), 1, None))
            for piece in chain(csv_bytes(first), later_rows):
                file.write(piece)


@contextmanager
def open_output(path: str | None) -> Iterator[Any]:
    """Open a file that replaces `path`, and compress it if the name ends in .gz."""
    is_gzip = Path(path or "").suffix.lower() == ".gz"
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file, 0) if is_gzip else nullcontext(file) as sink,
    ):
        yield sink

"""Writes a table as CSV or Parquet."""

import gzip
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from itertools import chain, count, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from suffuse._base.files import check_replaceable, replacing
from suffuse.io.csv_text import csv_bytes

PARQUET_SUFFIXES = (".parquet", ".pq")
_NOT_WRITTEN = {
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".xltx", ".xltm", ".xlt", ".ods", ".numbers"),
    *(".graphml", ".gml", ".gexf", ".net", ".paj", ".pajek", ".dot", ".gv", ".mtx", ".metis"),
    *(".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml", ".arff", ".md"),
    *(".npy", ".npz", ".feather", ".arrow", ".orc", ".avro", ".h5", ".hdf5", ".h5ad", ".mat"),
    *(".pkl", ".pickle", ".rds", ".rdata", ".dta", ".sav", ".db", ".sqlite", ".suffuse"),
    *(".html", ".htm", ".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg"),
    *(".zip", ".bz2", ".zst", ".xz", ".lz4", ".7z", ".tar", ".tgz"),
    *(".parquet.gz", ".pq.gz"),
}


def with_columns(data: pa.Table, added: Mapping[str, pa.Array]) -> pa.Table:
    """`data`, then `added`. If one of their names is taken, they all get _2, or _3..."""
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
    if {suffix, suffix.removesuffix(".gz")} & _NOT_WRITTEN:
        why = ""
        if suffix.startswith(".graphml"):
            why = " without a graph, as `label --graph`, `rank` and `communities` hold in memory"
        raise ValueError(f"cannot write {suffix} files{why}; name a .csv, .csv.gz or .parquet file")
    check_replaceable(path)


def write_table(data: pa.Table, path: str | None) -> None:
    """Write Parquet or gzipped CSV if `path` ends so, otherwise CSV. None is standard output."""
    write_tables([data], path)


def write_tables(parts: Iterable[pa.Table], path: str | None) -> None:
    """`write_table`, for one or more parts of one schema, which need not be in memory together."""
    suffix, parts = Path(path or "").suffix.lower(), iter(parts)
    first = next(parts)
    with replacing(path) as file:
        if suffix in PARQUET_SUFFIXES:
            typed = not _is_packed_text(first)
            with pyarrow.parquet.ParquetWriter(file, first.schema, store_schema=typed) as writer:
                for part in chain([first], parts):
                    writer.write_table(part)
            return
        with gzip.GzipFile("", "wb", 6, file, 0) if suffix == ".gz" else nullcontext(file) as sink:
            later_rows = (piece for part in parts for piece in islice(csv_bytes(part), 1, None))
            for piece in chain(csv_bytes(first), later_rows):
                sink.write(piece)


def _is_packed_text(data: pa.Table) -> bool:
    """Whether `data` holds text as the CSV reader packs it, which should read back as strings."""
    return pa.dictionary(pa.uint8(), pa.string()) in data.schema.types and not data.schema.metadata

"""Writes a result to standard output, or to a file that is replaced whole or not at all."""

import errno
import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain, count, islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet

from suffuse.io.csv_text import csv_bytes

PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".xltx", ".xltm", ".xlt", ".ods", ".numbers"}
_NOT_WRITTEN = _WORKBOOKS | {".npy", ".npz", ".json", ".tsv", ".zip", ".bz2", ".zst", ".xz"}


def with_columns(data: pa.Table, added: Mapping[str, pa.Array]) -> pa.Table:
    """`data`, then `added`. If one of their names is taken, they all get _2, or _3..."""
    taken = {name.strip().casefold() for name in data.column_names}
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    suffix = next(s for s in suffixes if not any(name + s in taken for name in added))
    for name, column in added.items():
        data = data.append_column(name + suffix, column)
    return data


def check_writable(path: str | None) -> None:
    """Raise now what writing to `path` would raise after the work."""
    if path is None:
        return
    if (suffix := Path(path).suffix.lower()) in _NOT_WRITTEN:
        raise ValueError(f"cannot write {suffix} files; name a .csv, .csv.gz or .parquet file")
    with _named_errors(path):
        if (descriptor := descriptor_of(path)) is not None:
            os.fstat(descriptor)
            return
        if Path(path).is_dir() or path.endswith(os.sep):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(path):
            draft = _draft_beside(Path(path).resolve())
            draft.touch(exist_ok=False)
            draft.unlink()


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


@contextmanager
def replacing(path: str | None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. None is standard output."""
    with _named_errors(path or "standard output"), _open(path) as file:
        yield file


def descriptor_of(path: str) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
        return int(link.name)
    if link.is_symlink() and link.exists():
        return descriptor_of(str(link.parent / link.readlink()))
    return None


def _is_packed_text(data: pa.Table) -> bool:
    """Whether `data` holds text as the CSV reader packs it, which should read back as strings."""
    return pa.dictionary(pa.uint8(), pa.string()) in data.schema.types and not data.schema.metadata


def _open(path: str | None) -> AbstractContextManager[BinaryIO]:
    if path is None:
        if sys.stdout is None:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        # A buffer of our own: sys.stdout would try a failed write again as Python exits.
        return open(sys.stdout.fileno(), "wb", closefd=False)
    if (descriptor := descriptor_of(path)) is not None:
        # Opening it again by name would erase a file that the shell appends to.
        return open(descriptor, "wb", closefd=False)
    return open(path, "wb") if _is_stream(path) else _drafting(path)


@contextmanager
def _drafting(path: str) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: str) -> bool:
    """Whether `path` is a pipe or a device, which must be written to and never replaced."""
    return Path(path).exists() and not Path(path).is_file()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".suffuse-{secrets.token_hex(6)}.tmp")


@contextmanager
def _named_errors(name: str) -> Iterator[None]:
    """Name the user's file in an error, not the draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), name) from None

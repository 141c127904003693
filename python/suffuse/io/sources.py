"""Opens a file, standard input or a pipe so that a reader can read it several times."""

import gc
import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa

from suffuse._base.checks import free_memory
from suffuse._base.errors import InputError

# Parsed and encoded text takes about this many times its size in memory.
_MEMORY_PER_BYTE = 3
# Real tables compress about tenfold. A large file with a far higher ratio is a decompression bomb.
_MAX_RATIO = 200
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_SMALL_BYTES = 2**28
_MAX_UNPACKED_BYTES = 2**29


def opener(path: str) -> Callable[[], pa.NativeFile]:
    """Return a function that opens the source at its start and decompresses it."""
    if path != "-" and Path(path).is_file():
        return _file_opener(path)
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed", "name a file", code="unreadable_file")
    # A pipe can be read only once, and may hold more than memory does.
    folder = tempfile.mkdtemp(prefix="suffuse-")
    copy = Path(folder, "input")
    open_copy = _file_opener(str(copy))
    weakref.finalize(open_copy, shutil.rmtree, folder, ignore_errors=True)
    with (
        nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as pipe,
        copy.open("wb") as file,
    ):
        shutil.copyfileobj(pipe, file)
    return open_copy


def format_suffix(path: str) -> str:
    """The suffix that names a file's format, which comes before that of its compression."""
    name = Path(path.lower())
    return name.with_suffix("").suffix if name.suffix in _COMPRESSED else name.suffix


def source_name(path: str) -> str:
    """What messages call the file."""
    return "standard input" if path == "-" else path


@contextmanager
def reading_errors(name: str, encoding: str = "utf-8") -> Iterator[None]:
    """Turn the errors of decoding and of Arrow into errors that name the file."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except (UnicodeError, pa.ArrowException, OSError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise InputError(
                f"{name} is not {encoding} text",
                "give its encoding, such as --encoding cp1252 or --encoding utf-16",
                code="bad_encoding",
            ) from None
        raise InputError(f"cannot read {name}: {error}", code="unreadable_file") from None


@contextmanager
def without_collections() -> Iterator[None]:
    """Pause the garbage collector, which would scan a parser's millions of objects many times."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def check_size(name: str, source: pa.NativeFile) -> None:
    """Refuse a source that would not fit in memory once it is decompressed."""
    limit = max(free_memory() // _MEMORY_PER_BYTE, 2**24)
    size = source.size() if source.seekable() else 0
    while not source.seekable() and size <= limit and (block := source.read_buffer(2**20)):
        size += len(block)
        if (
            size > _SMALL_BYTES
            and os.path.isfile(name)
            and size > _MAX_RATIO * os.path.getsize(name)
        ):
            raise InputError(
                f"{name} unpacks to over {_MAX_RATIO} times its size, which is the limit",
                "if you trust it, unpack it first",
                code="too_large",
            )
    if size > limit:
        raise InputError(
            f"{name} holds over {limit / 2**30:,.2f} GiB, a third of the free memory",
            "use a part of it, or a machine with more memory",
            code="not_enough_memory",
        )


def open_zip(name: str, content: bytes) -> ZipFile:
    """Open a zip file, such as a workbook, unless it unpacks to too much."""
    archive = ZipFile(io.BytesIO(content))
    if (size := sum(part.file_size for part in archive.infolist())) > _MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size // 2**20:,} MiB, and the limit is "
            f"{_MAX_UNPACKED_BYTES // 2**20} MiB",
            "save it as CSV",
            code="too_large",
        )
    return archive


def _file_opener(path: str) -> Callable[[], pa.NativeFile]:
    def open_file() -> pa.NativeFile:
        # The suffix may mislead: a pipe has none, and pandas' t.parquet.gz is no gzip file.
        start = pa.input_stream(path, None).read(4)
        if start.startswith(b"\x1f\x8b"):
            return pa.input_stream(path, "gzip")
        return pa.input_stream(path, None if start == b"PAR1" else "detect")

    return open_file

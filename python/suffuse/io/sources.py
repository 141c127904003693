"""Opens a file, standard input or a pipe as often as a reader needs."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa

from suffuse._base.checks import free_memory

# Text takes about this many times its size, once it is parsed and put to use.
_MEMORY_PER_BYTE = 3
# Real tables shrink some tenfold. Small files are let through whatever their ratio.
_MAX_RATIO = 200
_SMALL_BYTES = 2**28


def opener(path: str) -> Callable[[], pa.NativeFile]:
    """A function that opens the source at its start, decompressed."""
    if path != "-" and Path(path).is_file():
        return _file_opener(path)
    if path == "-" and sys.stdin is None:
        raise ValueError("standard input is closed; name a file")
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


def check_size(name: str, source: pa.NativeFile) -> None:
    """Refuse a source that is too large for memory once it is unpacked, without holding it."""
    limit = max(free_memory() // _MEMORY_PER_BYTE, 2**24)
    size = source.size() if source.seekable() else 0
    while not source.seekable() and size <= limit and (block := source.read_buffer(2**20)):
        size += len(block)
        if (
            size > _SMALL_BYTES
            and os.path.isfile(name)
            and size > _MAX_RATIO * os.path.getsize(name)
        ):
            raise ValueError(
                f"{name} unpacks to over {_MAX_RATIO} times its size, which is the limit; "
                "if it is sound, unpack it first"
            )
    if size > limit:
        raise ValueError(
            f"{name} holds over {limit / 2**30:,.2f} GiB, a third of the free memory; "
            "use a part of it, or a machine with more memory"
        )


def _file_opener(path: str) -> Callable[[], pa.NativeFile]:
    def open_file() -> pa.NativeFile:
        # Standard input has no name, and pandas' t.parquet.gz is compressed only on the inside.
        start = pa.input_stream(path, None).read(4)
        if start.startswith(b"\x1f\x8b"):
            return pa.input_stream(path, "gzip")
        return pa.input_stream(path, None if start == b"PAR1" else "detect")

    return open_file

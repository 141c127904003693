"""Opens a file, standard input or a pipe as often as a reader needs."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa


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


def _file_opener(path: str) -> Callable[[], pa.NativeFile]:
    def open_file() -> pa.NativeFile:
        # Standard input has no name to say that it is gzipped.
        is_gzip = pa.input_stream(path, None).read(2) == b"\x1f\x8b"
        return pa.input_stream(path, "gzip" if is_gzip else "detect")

    return open_file

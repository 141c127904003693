"""Reads SciPy's .npz, whose arrays SciPy would otherwise trust."""

import io
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

from scipy import sparse

from suffuse._base.checks import check_compressed, check_memory

_DAMAGED = (
    *(ValueError, TypeError, KeyError, AttributeError, EOFError, OSError, OverflowError),
    *(RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error),
)


def read_sparse(name: str, content: bytes, advice: str) -> Any:
    """The matrix as it is stored, with every index in range."""
    check_memory(f"unpacking {name}", 2 * _unpacked_size(content), "save a smaller matrix")
    try:
        matrix = sparse.load_npz(io.BytesIO(content))
        if matrix.format in ("csr", "csc", "bsr"):
            check_compressed(matrix)
    except (*_DAMAGED, MemoryError):  # The size fits, so an array claims more than it holds.
        raise ValueError(f"{name} is no matrix of scipy.sparse.save_npz; {advice}") from None
    return matrix


def _unpacked_size(content: bytes) -> int:
    try:
        return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except _DAMAGED:
        return 0

"""Reads rows of numbers from NumPy's and SciPy's files."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.checks import check_compressed, check_memory
from suffuse._base.errors import InputError
from suffuse._base.wording import count

_DAMAGED_FILE_ERRORS = (
    *(ValueError, TypeError, KeyError, AttributeError, EOFError, OSError, OverflowError),
    *(RuntimeError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error),
)


def read_array(path: str) -> np.ndarray:
    """Memory-map a .npy file, and give the array at least two dimensions."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(
            f"cannot read {path} as a .npy array of numbers: {error}", code="malformed_file"
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise InputError(
            f"{path} holds {array.dtype} in shape {array.shape}",
            "it must hold rows of numbers",
            code="not_numeric",
        )
    return array[:, np.newaxis] if array.ndim == 1 else array


def read_matrix(path: str) -> np.ndarray | sparse.csr_array:
    """Read dense rows from a .npy file, or sparse ones from SciPy's .npz."""
    if not path.lower().endswith(".npz"):
        return read_array(path)
    matrix = read_sparse(path, Path(path).read_bytes(), "save a dense array as .npy")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"{path} has the shape {matrix.shape}", "it must hold rows of numbers", code="bad_shape"
        )
    check_memory(f"{path}, with {count(matrix.shape[0], 'row')},", 64 * matrix.shape[0], "split it")
    return sparse.csr_array(matrix)


def array_batches(path: str, block_bytes: int) -> Iterator[np.ndarray | sparse.csr_array]:
    """Yield the rows of `read_matrix` in batches. Sparse rows come in a single batch."""
    array = read_matrix(path)
    if sparse.issparse(array):
        yield array
        return
    step = max(1, block_bytes // array[0].nbytes)
    for start in range(0, len(array), step):
        # The file is mapped again for each batch, because a map keeps the pages it has read.
        yield np.array(read_array(path)[start : start + step])


def read_node_features(path: str, n_nodes: int) -> np.ndarray | sparse.csr_array:
    """Read a .npy or .npz file that has one row for each node."""
    matrix = read_matrix(path)
    if matrix.shape[0] != n_nodes:
        raise InputError(
            f"{path} has {count(matrix.shape[0], 'row')}, but the graph has "
            f"{count(n_nodes, 'node')}",
            "give a row for each, in the order of their sorted names",
            code="length_mismatch",
        )
    return matrix


def read_sparse(name: str, content: bytes, advice: str) -> Any:
    """Read SciPy's .npz, and check the indices, which SciPy itself would trust."""
    check_memory(f"unpacking {name}", 2 * _unpacked_size(content), "save a smaller matrix")
    try:
        matrix = sparse.load_npz(io.BytesIO(content))
        if matrix.format in ("csr", "csc", "bsr"):
            check_compressed(matrix)
    except (*_DAMAGED_FILE_ERRORS, MemoryError):
        # The file fits in memory, so a MemoryError means that an array overstates its size.
        raise InputError(
            f"{name} is no matrix of scipy.sparse.save_npz", advice, code="damaged_matrix"
        ) from None
    return matrix


def _unpacked_size(content: bytes) -> int:
    try:
        return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except _DAMAGED_FILE_ERRORS:
        return 0

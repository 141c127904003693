"""Reads rows of numbers from NumPy's and SciPy's files."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.wording import count
from suffuse.io.sparse_files import read_sparse


def read_array(path: str) -> np.ndarray:
    """The memory-mapped array in `path`, with at least two dimensions."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"cannot read {path} as a .npy array of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ValueError(
            f"{path} holds {array.dtype} in shape {array.shape}; it must hold rows of numbers"
        )
    return array[:, np.newaxis] if array.ndim == 1 else array


def read_matrix(path: str) -> np.ndarray | sparse.csr_array:
    """The rows of a .npy file, or the sparse ones of SciPy's .npz."""
    if not path.lower().endswith(".npz"):
        return read_array(path)
    matrix = read_sparse(path, Path(path).read_bytes(), "save a dense array as .npy")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{path} has the shape {matrix.shape}; it must hold rows of numbers")
    check_memory(f"{path}, with {count(matrix.shape[0], 'row')},", 64 * matrix.shape[0], "cut it")
    return sparse.csr_array(matrix)


def array_batches(path: str, block_bytes: int) -> Iterator[np.ndarray | sparse.csr_array]:
    """The rows of `read_matrix`, some at a time. Sparse ones come all at once."""
    array = read_matrix(path)
    if sparse.issparse(array):
        yield array
        return
    step = max(1, block_bytes // array[0].nbytes)
    for start in range(0, len(array), step):
        # Mapped anew each time, as a map keeps every page that was read through it.
        yield np.array(read_array(path)[start : start + step])


def read_node_features(path: str, n_nodes: int) -> np.ndarray | sparse.csr_array:
    """One row for each node, from a .npy file or from SciPy's .npz."""
    matrix = read_matrix(path)
    if matrix.shape[0] != n_nodes:
        raise ValueError(
            f"{path} has {count(matrix.shape[0], 'row')}, but the graph has "
            f"{count(n_nodes, 'node')}; give a row for each, in the order of their sorted names"
        )
    return matrix

"""Adjacency matrices, sparse or dense, as native graphs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_compressed, check_memory
from suffuse._base.runtime import Runtime
from suffuse.graph._names import as_array

MAX_SIZE = 2**31 - 1
# An entry of a dense matrix is held three times on its way: as arrays, as rows, and transposed.
_BYTES_PER_ENTRY = 48


def from_matrix(matrix: Any, nodes: NDArray[Any] | None, runtime: Runtime) -> _core.graph.Csr:
    """The entries of a square matrix. Repeated ones add up, as in SciPy."""
    if not sparse.issparse(matrix):
        matrix = _as_dense(matrix)
    check_square(matrix.shape)
    n_nodes = matrix.shape[0]
    if n_nodes > MAX_SIZE:
        raise ValueError(f"{n_nodes} nodes are more than the limit of {MAX_SIZE}")
    if nodes is not None and len(nodes) != n_nodes:
        raise ValueError(f"nodes has {len(nodes)} names, but adjacency has {n_nodes} rows")
    if not sparse.issparse(matrix):
        return _core.graph.from_rows(*_dense_rows(matrix), nodes, runtime)
    if matrix.format == "csr":
        return _core.graph.from_rows(*_sparse_rows(matrix), nodes, runtime)
    if matrix.format in ("csc", "bsr"):
        # SciPy's conversions trust the arrays, and its check may change them.
        matrix = matrix.copy()
        check_compressed(matrix)
    entries = matrix.tocoo()
    rows, columns = _as_indices("row", entries.row), _as_indices("col", entries.col)
    weights = as_weights("adjacency", entries.data)
    return _core.graph.from_edges(n_nodes, rows, columns, weights, True, nodes, runtime)


def check_square(shape: tuple[int, ...]) -> None:
    """Refuse what cannot be an adjacency matrix, and name the ways in for other tables."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"adjacency has shape {shape}; it must be square. "
            "For a list of edges use Graph.from_edges(), and for features knn_graph()"
        )


def as_weights(argument: str, values: Any) -> NDArray[np.float64]:
    """`values` as the floats that the kernels take. Those check their range."""
    array = as_array(values)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"{argument} must hold real numbers, not {array.dtype.name}")
    try:
        return np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{argument} must hold real numbers: {error}") from None


def _as_dense(matrix: Any) -> NDArray[Any]:
    # NumPy would walk through anything that can be indexed, perhaps without end.
    is_array = isinstance(matrix, list | tuple | memoryview) or hasattr(matrix, "__array__")
    if not is_array or (array := np.asarray(matrix)).ndim == 0:
        raise TypeError(
            "a graph must be a Graph, a square matrix, or a networkx or igraph graph, "
            f"not {type(matrix).__name__}"
        )
    return array if array.dtype.kind in "biuf" else as_weights("adjacency", array)


def _dense_rows(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    n_entries = int(np.count_nonzero(matrix))
    if n_entries > MAX_SIZE:
        raise ValueError(f"{n_entries} stored edges are more than the limit of {MAX_SIZE}")
    job = f"a graph of {n_entries:,} edges"
    check_memory(job, n_entries * _BYTES_PER_ENTRY, "knn_graph() makes a sparse one")
    present = matrix != 0
    indptr = np.zeros(len(matrix) + 1, np.uint32)
    np.cumsum(np.count_nonzero(present, axis=1), out=indptr[1:])
    columns = np.broadcast_to(np.arange(len(matrix), dtype=np.uint32), matrix.shape)
    return indptr, columns[present], as_weights("adjacency", matrix[present])


def _sparse_rows(matrix: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    indptr = _as_indices("indptr", matrix.indptr)
    if len(indptr) != matrix.shape[0] + 1:
        raise ValueError(f"indptr has {len(indptr)} values for {matrix.shape[0]} rows")
    # SciPy allows spare room after the last row.
    used = slice(indptr[-1])
    indices = _as_indices("indices", matrix.indices[used])
    return indptr, indices, as_weights("adjacency", matrix.data[used])


def _as_indices(name: str, values: NDArray[Any]) -> NDArray[np.uint32]:
    if values.dtype.kind not in "iu" or values.ndim != 1:
        raise TypeError(f"adjacency's {name} must be a flat array of integers")
    for extreme in (values.min(initial=0), values.max(initial=0)):
        if not 0 <= extreme <= MAX_SIZE:
            raise ValueError(f"adjacency's {name} holds {extreme}, outside 0 to {MAX_SIZE}")
    return np.require(values, np.int32, ["C", "A"]).view(np.uint32)

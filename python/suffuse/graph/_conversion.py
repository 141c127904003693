"""Converts matrices, data frames, and networkx and igraph graphs to the native CSR matrix."""

import sys
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_compressed, check_memory
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.runtime import Runtime
from suffuse.graph._names import as_array, as_names, counts_up, distinct_names, index_of, look_up

MAX_SIZE = 2**31 - 1
# The conversion holds each entry of a dense matrix three times: as arrays, as rows, and transposed.
_BYTES_PER_ENTRY = 48
Converted = tuple[_core.graph.Csr, NDArray[Any] | None]


def from_matrix(matrix: Any, nodes: NDArray[Any] | None, runtime: Runtime) -> _core.graph.Csr:
    """The entries of a square matrix. Repeated ones add up, as in SciPy."""
    if not sparse.issparse(matrix):
        matrix = _as_dense(matrix)
    check_square(matrix.shape)
    n_nodes = matrix.shape[0]
    if n_nodes > MAX_SIZE:
        raise InputError(f"{n_nodes} nodes are more than the limit of {MAX_SIZE}", code="too_large")
    if nodes is not None and len(nodes) != n_nodes:
        raise InputError(
            f"nodes has {len(nodes)} names, but adjacency has {n_nodes} rows",
            code="length_mismatch",
            argument="nodes",
        )
    if not sparse.issparse(matrix):
        return _core.graph.from_rows(*_dense_rows(matrix), nodes, runtime)
    if matrix.format == "csr":
        return _core.graph.from_rows(*_sparse_rows(matrix), nodes, runtime)
    if matrix.format in ("csc", "bsr"):
        # SciPy's conversions do not validate the arrays, and its check may modify them.
        matrix = matrix.copy()
        check_compressed(matrix)
    entries = matrix.tocoo()
    rows, columns = _as_indices("row", entries.row), _as_indices("col", entries.col)
    weights = as_weights("adjacency", entries.data)
    return _core.graph.from_edges(n_nodes, rows, columns, weights, True, nodes, runtime)


def check_square(shape: tuple[int, ...]) -> None:
    """Raise an error, with advice for other kinds of table, unless the shape is square."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"adjacency has shape {shape}",
            "it must be square. "
            "For a list of edges use Graph.from_edges(), and for features knn_graph()",
            code="bad_shape",
            argument="adjacency",
        )


def as_weights(argument: str, values: Any) -> NDArray[np.float64]:
    """Convert `values` to the float64 array that the kernels take. They check the range."""
    array = as_array(values)
    if array.dtype.kind not in "biufO":
        raise InputTypeError(
            f"{argument} must hold real numbers, not {array.dtype.name}",
            code="not_numeric",
            argument=argument,
        )
    try:
        return np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError, OverflowError) as error:
        raise InputTypeError(
            f"{argument} must hold real numbers: {error}", code="not_numeric", argument=argument
        ) from None


def _as_dense(matrix: Any) -> NDArray[Any]:
    # NumPy would iterate over anything that can be indexed, possibly for ever.
    is_array = isinstance(matrix, list | tuple | memoryview) or hasattr(matrix, "__array__")
    if not is_array or (array := np.asarray(matrix)).ndim == 0:
        raise InputTypeError(
            "a graph must be a Graph, a square matrix, or a networkx or igraph graph, "
            f"not {type(matrix).__name__}",
            code="bad_type",
        )
    return array if array.dtype.kind in "biuf" else as_weights("adjacency", array)


def _dense_rows(matrix: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    n_entries = int(np.count_nonzero(matrix))
    if n_entries > MAX_SIZE:
        raise InputError(
            f"{n_entries} stored edges are more than the limit of {MAX_SIZE}", code="too_large"
        )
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
        raise InputError(
            f"indptr has {len(indptr)} values for {matrix.shape[0]} rows", code="damaged_matrix"
        )
    # SciPy allows spare room after the last row.
    used = slice(indptr[-1])
    indices = _as_indices("indices", matrix.indices[used])
    return indptr, indices, as_weights("adjacency", matrix.data[used])


def _as_indices(name: str, values: NDArray[Any]) -> NDArray[np.uint32]:
    if values.dtype.kind not in "iu" or values.ndim != 1:
        raise InputTypeError(
            f"adjacency's {name} must be a flat array of integers", code="damaged_matrix"
        )
    for extreme in (values.min(initial=0), values.max(initial=0)):
        if not 0 <= extreme <= MAX_SIZE:
            raise InputError(
                f"adjacency's {name} holds {extreme}, outside 0 to {MAX_SIZE}",
                code="damaged_matrix",
            )
    return np.require(values, np.int32, ["C", "A"]).view(np.uint32)


def is_from(library: str, value: object) -> bool:
    """Whether `value` is a graph of the named library, without importing that library."""
    return isinstance(value, getattr(sys.modules.get(library), "Graph", ()))


def from_networkx(graph: Any, weight: str | None, runtime: Runtime) -> Converted:
    """The matrix and the names, in the graph's order. Parallel edges add up, as in networkx."""
    adjacency = dict(graph.adjacency())
    position = {name: place for place, name in enumerate(graph)}
    rows = [adjacency[name] for name in position]
    if graph.is_multigraph():
        listed = [[(to, edge) for to in row for edge in row[to].values()] for row in rows]
    else:
        listed = [row.items() for row in rows]
    indptr = np.array([0, *accumulate(map(len, listed))], np.uint32)
    indices = np.array([position[to] for row in listed for to, _ in row], np.uint32)
    values = [edge.get(weight, 1) for row in listed for _, edge in row]
    weights = _attribute_weights(weight, values)
    nodes = as_names("nodes", list(position))
    return _core.graph.from_rows(indptr, indices, weights, nodes, runtime), nodes


def from_igraph(graph: Any, weight: str | None, runtime: Runtime) -> Converted:
    """The matrix, and the vertices' `name` if they have one. Parallel edges add up."""
    ends, weights, nodes = igraph_edges(graph, weight)
    if not graph.is_directed():
        # Otherwise two parallel edges could be mistaken for one that is listed in both directions.
        ends.sort(axis=1)
    sources, targets = np.ascontiguousarray(ends.T)
    csr = _core.graph.from_edges(
        graph.vcount(), sources, targets, weights, graph.is_directed(), nodes, runtime
    )
    return csr, nodes


def igraph_edges(
    graph: Any, weight: str | None
) -> tuple[NDArray[np.uint32], NDArray[np.float64], NDArray[Any] | None]:
    """The two ends of each edge of an igraph graph, the weights, and any node names."""
    named = "name" in graph.vs.attributes()
    nodes = distinct_names("the vertex attribute 'name'", graph.vs["name"]) if named else None
    ends = np.array(graph.get_edgelist(), np.uint32).reshape(-1, 2)
    weights = np.ones(len(ends))
    if weight in graph.es.attributes():
        weights = _attribute_weights(weight, [1 if w is None else w for w in graph.es[weight]])
    return ends, weights, nodes


def from_frame(native: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The matrix of a square data frame, and the node names from its index or header.

    If the header lists the same names as the index, the columns are reordered to match.
    """
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    check_square(frame.shape)
    matrix, header = frame.to_numpy(), as_names("the header of adjacency", frame.columns)
    index = nw.maybe_get_index(frame)
    names = header if index is None else distinct_names("the index of adjacency", index)
    if set(names.tolist()) == set(header.tolist()):
        if not np.array_equal(names, header):
            matrix = matrix[:, look_up(index_of(header), names, "adjacency")]
    elif counts_up(names):
        names = header
    return matrix, None if counts_up(names) else names


def _attribute_weights(attribute: str | None, values: list[Any]) -> NDArray[np.float64]:
    return as_weights(f"the edge attribute {attribute!r}", np.fromiter(values, object, len(values)))

"""Graphs of networkx and igraph, and frames. Whoever holds one has imported its library."""

import sys
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.graph._matrices import as_weights, check_square
from suffuse.graph._names import as_names, counts_up, distinct_names, index_of, look_up

Converted = tuple[_core.graph.Csr, NDArray[Any] | None]


def is_from(library: str, value: object) -> bool:
    """Whether `value` is a graph of the library of that name."""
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
    named = "name" in graph.vs.attributes()
    nodes = distinct_names("the vertex attribute 'name'", graph.vs["name"]) if named else None
    ends = np.array(graph.get_edgelist(), np.uint32).reshape(-1, 2)
    if not graph.is_directed():
        # Two parallel edges must not pass for one that is listed both ways.
        ends.sort(axis=1)
    weights = np.ones(len(ends))
    if weight in graph.es.attributes():
        weights = _attribute_weights(weight, [1 if w is None else w for w in graph.es[weight]])
    sources, targets = np.ascontiguousarray(ends.T)
    csr = _core.graph.from_edges(
        graph.vcount(), sources, targets, weights, graph.is_directed(), nodes, runtime
    )
    return csr, nodes


def from_frame(native: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """A square frame's matrix, and its index or else its header. Columns follow their names."""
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

"""Calculus on a graph: degrees, the incidence matrix, gradient, divergence and the Laplacians.

A directed graph is taken as (W + W^T) / 2. A self-loop adds its weight to the degree, and cancels
in L = D - W.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse.graph._graph import Graph, GraphLike, as_graph
from suffuse.graph._names import is_indexed_by_name
from suffuse.graph._node_values import for_nodes_of

_POWERS = {"sqrt": 0.5, "weight": 1.0, "sign": 0.0}
_KINDS = ("combinatorial", "symmetric", "random_walk")


def degrees(graph: GraphLike, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """The sum of the weights at each node.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.degrees(sf.Graph.from_edges([0, 1], [1, 2])).tolist()
    [1.0, 2.0, 1.0]
    """
    return undirected(graph, n_jobs).to_scipy().sum(axis=1)


def incidence_matrix(
    graph: GraphLike, form: str = "sqrt", *, n_jobs: int | None = None
) -> sparse.csc_array:
    """The matrix K with a row for each node and a column for each edge, except self-loops.

    The edges (i, j), i < j, are in sorted order. Each is negative at i and positive at j.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
    form : {"sqrt", "weight", "sign"}
        The magnitude of each entry: the square root of the weight (so that L = K K^T), the weight
        itself, or 1.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.incidence_matrix([[0, 4], [4, 0]]).toarray().tolist()
    [[-2.0], [2.0]]
    """
    power = _POWERS[check_choice("form", form, _POWERS)]
    edges = sparse.triu(undirected(graph, n_jobs).to_scipy(), 1, format="coo")
    entries = np.outer(edges.data**power, [-1, 1]).ravel()
    ends = np.column_stack([edges.row, edges.col]).ravel()
    starts = 2 * np.arange(edges.nnz + 1)
    return sparse.csc_array((entries, ends, starts), shape=(edges.shape[0], edges.nnz))


def gradient(
    graph: GraphLike, values: Any, form: str = "sqrt", *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """The gradient K^T f along each edge. `values` has a number or row for each node.

    The edges and `form` are those of `incidence_matrix`.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.gradient(sf.Graph.from_edges([0, 1], [1, 2]), [0, 1, 5]).tolist()
    [1.0, 4.0]
    """
    graph = as_graph(graph, Runtime(n_jobs))
    incidence = incidence_matrix(graph, form, n_jobs=n_jobs)
    return incidence.T @ _read_node_signal(values, graph)


def divergence(
    graph: GraphLike, flow: Any, form: str = "sqrt", *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """The divergence K g at each node. `flow` has a number or row for each edge.

    The edges and `form` are those of `incidence_matrix`. The divergence of a gradient is L f.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.divergence(sf.Graph.from_edges([0, 1], [1, 2]), [1, 4]).tolist()
    [-1.0, -3.0, 4.0]
    """
    incidence = incidence_matrix(graph, form, n_jobs=n_jobs)
    return incidence @ _read_signal("flow", flow, incidence.shape[1], "edge")


def laplacian(
    graph: GraphLike, kind: str = "combinatorial", *, n_jobs: int | None = None
) -> sparse.csr_array:
    """One of the three Laplacians. A node without edges has a row of zeros in each.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
    kind : {"combinatorial", "symmetric", "random_walk"}
        L = D - W; I - D^-1/2 W D^-1/2; or I - D^-1 W.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.laplacian([[0, 4], [4, 0]]).toarray().tolist()
    [[4.0, -4.0], [-4.0, 4.0]]
    """
    check_choice("kind", kind, _KINDS)
    weights = undirected(graph, n_jobs).to_scipy()
    return laplacian_of(weights if kind == "combinatorial" else scale_by_max(weights)[0], kind)


def rayleigh_quotient(
    graph: GraphLike, values: Any, normalized: bool = False, *, n_jobs: int | None = None
) -> Any:
    """f^T L f / f^T f, or f^T L f / f^T D f if `normalized`; 0 where the divisor is 0.

    `values` has a number for each node, or a row, which gives a quotient for each column.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.rayleigh_quotient(sf.Graph.from_edges([0, 1], [1, 2]), [1, 1, 0])
    0.5
    """
    graph = as_graph(graph, Runtime(n_jobs))
    weights, unit = scale_by_max(undirected(graph, n_jobs).to_scipy())
    signal = _read_node_signal(values, graph)
    sizes = np.abs(signal).max(axis=0, initial=0)
    signal = signal / np.where(sizes > 0, sizes, 1)
    edges = sparse.triu(weights, 1, format="coo")
    energy = edges.data @ (signal[edges.row] - signal[edges.col]) ** 2
    norm = weights.sum(axis=1) @ signal**2 if normalized else (signal**2).sum(axis=0)
    quotients = energy / np.where(norm > 0, norm, 1) * (1 if normalized else unit)
    return float(quotients) if signal.ndim == 1 else quotients


def undirected(graph: GraphLike, n_jobs: int | None) -> Graph:
    """Convert `graph` to an undirected Graph with the weights (W + W^T) / 2."""
    return as_graph(graph, Runtime(n_jobs)).to_undirected(n_jobs=n_jobs)


def scale_by_max(weights: sparse.csr_array) -> tuple[sparse.csr_array, float]:
    """Divide the weights by the largest, so that sums cannot overflow. Also returns the divisor."""
    unit = float(weights.data.max(initial=0)) or 1.0
    parts = (weights.data / unit, weights.indices, weights.indptr)
    return sparse.csr_array(parts, shape=weights.shape), unit


def without_loops(weights: sparse.csr_array) -> sparse.csr_array:
    """The matrix with an empty diagonal."""
    loops = weights.diagonal()
    return weights - sparse.diags_array(loops) if loops.any() else weights


def laplacian_of(weights: sparse.csr_array, kind: str) -> sparse.csr_array:
    """The Laplacian of a symmetric sparse matrix, without validation."""
    # Remove self-loops first, because a heavy one would swamp the rest of its node's degree.
    links = without_loops(weights)
    matrix = sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - links)
    if kind != "combinatorial":
        totals = weights.sum(axis=1)
        divisors = totals if kind == "random_walk" else np.sqrt(totals)
        matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
        if kind == "symmetric":
            matrix.data /= divisors[matrix.indices]
    return matrix


def _read_node_signal(given: Any, graph: Graph) -> NDArray[np.float64]:
    signal = _read_signal("values", given, graph.n_nodes, "node")
    if is_indexed_by_name(for_nodes_of(graph, given), graph.nodes):
        return signal[np.argsort(graph.positions(given.index))]
    return signal


def _read_signal(argument: str, given: Any, length: int, unit_name: str) -> NDArray[np.float64]:
    signal = as_dense(as_features(given, argument).values, argument).astype(np.float64, copy=False)
    if len(signal) != length:
        raise InputError(
            f"{argument} has length {len(signal):,}",
            f"it needs {length:,}, one for each {unit_name}",
            code="length_mismatch",
            argument=argument,
        )
    return signal[:, 0] if np.ndim(given) == 1 else signal

"""Calculus on a graph: degrees, the incidence matrix, gradient, divergence and the Laplacians.

A directed graph is taken as (W + W^T) / 2. A self-loop adds its weight to the degree, and cancels
in L = D - W.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice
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
    """The matrix K with a row for each node and a column for each edge but the self-loops.

    The edges (i, j), i < j, are in sorted order. Each is negative at i and positive at j.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
    form : {"sqrt", "weight", "sign"}
        The entries' size: the root of the weight, so that L = K K^T; the weight; or 1.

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
    """K^T f: how much `values`, a number or row for each node, rise along each edge.

    The edges and `form` are those of `incidence_matrix`.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.gradient(sf.Graph.from_edges([0, 1], [1, 2]), [0, 1, 5]).tolist()
    [1.0, 4.0]
    """
    graph = as_graph(graph, Runtime(n_jobs))
    incidence = incidence_matrix(graph, form, n_jobs=n_jobs)
    return incidence.T @ _read_node_values(values, graph)


def divergence(
    graph: GraphLike, flow: Any, form: str = "sqrt", *, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """K g: how much of `flow`, a number or row for each edge, gathers at each node.

    The edges and `form` are those of `incidence_matrix`. The divergence of a gradient is L f.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.divergence(sf.Graph.from_edges([0, 1], [1, 2]), [1, 4]).tolist()
    [-1.0, -3.0, 4.0]
    """
    incidence = incidence_matrix(graph, form, n_jobs=n_jobs)
    return incidence @ _read_field("flow", flow, incidence.shape[1], "edge")


def laplacian(
    graph: GraphLike, kind: str = "combinatorial", *, n_jobs: int | None = None
) -> sparse.csr_array:
    """One of the three Laplacians. A node without edges has a row of zeros in each.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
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
    return laplacian_of(weights if kind == "combinatorial" else in_own_unit(weights)[0], kind)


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
    weights, unit = in_own_unit(undirected(graph, n_jobs).to_scipy())
    field = _read_node_values(values, graph)
    sizes = np.abs(field).max(axis=0, initial=0)
    field = field / np.where(sizes > 0, sizes, 1)
    edges = sparse.triu(weights, 1, format="coo")
    energy = edges.data @ (field[edges.row] - field[edges.col]) ** 2
    norm = weights.sum(axis=1) @ field**2 if normalized else (field**2).sum(axis=0)
    quotients = energy / np.where(norm > 0, norm, 1) * (1 if normalized else unit)
    return float(quotients) if field.ndim == 1 else quotients


def undirected(graph: GraphLike, n_jobs: int | None) -> Graph:
    """The graph (W + W^T) / 2 of whatever Graph() takes."""
    return as_graph(graph, Runtime(n_jobs)).to_undirected(n_jobs=n_jobs)


def in_own_unit(weights: sparse.csr_array) -> tuple[sparse.csr_array, float]:
    """The weights over the largest, whose sums cannot overflow, and that largest."""
    unit = float(weights.data.max(initial=0)) or 1.0
    parts = (weights.data / unit, weights.indices, weights.indptr)
    return sparse.csr_array(parts, shape=weights.shape), unit


def without_loops(weights: sparse.csr_array) -> sparse.csr_array:
    """The matrix with an empty diagonal."""
    loops = weights.diagonal()
    return weights - sparse.diags_array(loops) if loops.any() else weights


def laplacian_of(weights: sparse.csr_array, kind: str) -> sparse.csr_array:
    """`laplacian`, of a symmetric matrix."""
    # Loops go first, since a heavy one would round away the rest of its node's degree.
    links = without_loops(weights)
    matrix = sparse.csr_array(sparse.diags_array(links.sum(axis=1)) - links)
    if kind != "combinatorial":
        totals = weights.sum(axis=1)
        divisors = totals if kind == "random_walk" else np.sqrt(totals)
        matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
        if kind == "symmetric":
            matrix.data /= divisors[matrix.indices]
    return matrix


def _read_node_values(given: Any, graph: Graph) -> NDArray[np.float64]:
    field = _read_field("values", given, graph.n_nodes, "node")
    if is_indexed_by_name(for_nodes_of(graph, given), graph.nodes):
        return field[np.argsort(graph.positions(given.index))]
    return field


def _read_field(argument: str, given: Any, length: int, place: str) -> NDArray[np.float64]:
    field = as_dense(as_features(given, argument).values, argument).astype(np.float64, copy=False)
    if len(field) != length:
        raise ValueError(
            f"{argument} has length {len(field):,}; it needs {length:,}, one for each {place}"
        )
    return field[:, 0] if np.ndim(given) == 1 else field

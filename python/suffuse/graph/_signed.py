"""Graphs with negative weights, as two `Graph`s, so that no other method ever meets one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_compressed
from suffuse._base.runtime import Runtime
from suffuse.graph._graph import Graph, GraphLike, as_graph
from suffuse.graph._libraries import from_frame, is_from
from suffuse.graph._matrices import as_weights, check_square


@dataclass(frozen=True)
class SignedGraph:
    """The positive edges, and the sizes of any negative ones, alike in nodes and direction."""

    positive: Graph
    negative: Graph | None = None

    @classmethod
    def from_matrix(cls, matrix: Any, directed: bool | None, nodes: Any, n_jobs: int) -> Self:
        """As `Graph`. Repeated entries add up before their sign counts."""
        check_square(matrix.shape)
        if getattr(matrix, "format", None) in ("csr", "csc", "bsr"):
            check_compressed(matrix := matrix.copy())
        net = sparse.coo_array(matrix, dtype=np.float64).tocsr()

        def part(sizes: NDArray[np.float64]) -> Graph:
            rows = sparse.csr_array((sizes, net.indices, net.indptr), net.shape)
            return Graph(rows, directed, nodes=nodes, n_jobs=n_jobs)

        positive, negative = map(part, _sizes(net.data))
        if positive.directed != negative.directed:
            positive, negative = Graph(positive, True), Graph(negative, True)
        return cls(positive, negative if negative.csr.n_entries else None)

    @classmethod
    def from_edges(
        cls, source: Any, target: Any, weight: Any, directed: bool, nodes: Any, n_jobs: int
    ) -> Self:
        """As `Graph.from_edges`."""
        if weight is None or not (weight < 0).any():
            return cls(Graph.from_edges(source, target, weight, directed, nodes, n_jobs=n_jobs))
        positive, negative = (
            Graph.from_edges(source, target, sizes, True, nodes, n_jobs=n_jobs)
            for sizes in _sizes(weight)
        )
        net = positive.to_scipy() - negative.to_scipy()
        if not directed and (net != net.T).nnz:  # Otherwise each edge is listed both ways.
            net = _both_ways(net)
        return cls.from_matrix(net, directed, positive.nodes, n_jobs)

    @property
    def parts(self) -> list[tuple[int, Graph]]:
        """Each sign that there is, and its edges."""
        return [(1, self.positive)] + ([] if self.negative is None else [(-1, self.negative)])

    def with_direction(self, directed: bool | None) -> "SignedGraph":
        """Both parts as `Graph(part, directed)`."""
        negative = None if self.negative is None else Graph(self.negative, directed)
        return SignedGraph(Graph(self.positive, directed), negative)


def as_signed_graph(value: GraphLike, runtime: Runtime) -> SignedGraph:
    """Whatever `Graph` takes, or would take but for negative weights."""
    if isinstance(value, SignedGraph):
        return value
    try:
        return SignedGraph(as_graph(value, runtime))
    except ValueError:
        pass  # Any fault but a negative weight is met again below.
    return SignedGraph.from_matrix(*_as_matrix(value), runtime.n_threads)


def _as_matrix(value: GraphLike) -> tuple[Any, bool | None, Any]:
    """The weights, whether they are directed if `value` says, and any names."""
    if is_from("networkx", value):
        import networkx

        return networkx.to_scipy_sparse_array(value, dtype=float), value.is_directed(), list(value)
    if is_from("igraph", value):
        given = value.es["weight"] if "weight" in value.es.attributes() else [1] * value.ecount()
        weights = as_weights("weight", [1 if weight is None else weight for weight in given])
        sources, targets = np.array(value.get_edgelist(), np.intp).reshape(-1, 2).T
        matrix = sparse.coo_array((weights, (sources, targets)), shape=(value.vcount(),) * 2)
        names = value.vs["name"] if "name" in value.vs.attributes() else None
        return matrix if value.is_directed() else _both_ways(matrix), value.is_directed(), names
    if hasattr(value, "columns"):
        matrix, names = from_frame(value)
        return as_weights("adjacency", matrix), None, names
    return value if sparse.issparse(value) else as_weights("adjacency", value), None, None


def _sizes(weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Of the positive weights and of the negative. NaN stays, for `Graph` to refuse."""
    return np.maximum(weights, 0), np.maximum(-weights, 0)


def _both_ways(matrix: Any) -> Any:
    return matrix + sparse.triu(matrix, 1).T + sparse.tril(matrix, -1).T

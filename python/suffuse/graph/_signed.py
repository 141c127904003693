"""Signed graphs, stored as two `Graph`s so that no other code sees a negative weight."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_compressed
from suffuse._base.runtime import Runtime
from suffuse.graph._conversion import as_weights, check_square, from_frame, igraph_edges, is_from
from suffuse.graph._graph import Graph, GraphLike, as_graph


@dataclass(frozen=True)
class SignedGraph:
    """The positive edges, and the magnitudes of any negative ones, on the same nodes."""

    positive: Graph
    negative: Graph | None = None

    @classmethod
    def from_matrix(cls, matrix: Any, directed: bool | None, nodes: Any, n_jobs: int) -> Self:
        """Like `Graph`. Repeated entries are added up before they are split by sign."""
        check_square(matrix.shape)
        if getattr(matrix, "format", None) in ("csr", "csc", "bsr"):
            check_compressed(matrix := matrix.copy())
        net = sparse.coo_array(matrix, dtype=np.float64).tocsr()

        def part(magnitudes: NDArray[np.float64]) -> Graph:
            rows = sparse.csr_array((magnitudes, net.indices, net.indptr), net.shape)
            return Graph(rows, directed, nodes=nodes, n_jobs=n_jobs)

        positive, negative = map(part, _split_by_sign(net.data))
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
            Graph.from_edges(source, target, magnitudes, True, nodes, n_jobs=n_jobs)
            for magnitudes in _split_by_sign(weight)
        )
        net = positive.to_scipy() - negative.to_scipy()
        if not directed and (net != net.T).nnz:  # Otherwise each edge is listed both ways.
            net = _mirror(net)
        return cls.from_matrix(net, directed, positive.nodes, n_jobs)

    def with_names(self, nodes: NDArray[Any]) -> "SignedGraph":
        """The same edges between nodes of other names, which must be distinct."""
        parts = (Graph._from_csr(g.csr, directed=g.directed, nodes=nodes) for _, g in self.parts)
        return SignedGraph(*parts)

    @property
    def parts(self) -> list[tuple[int, Graph]]:
        """Pairs of a sign and the graph of the edges with that sign."""
        return [(1, self.positive)] + ([] if self.negative is None else [(-1, self.negative)])

    def with_direction(self, directed: bool | None) -> "SignedGraph":
        """Both parts as `Graph(part, directed)`."""
        negative = None if self.negative is None else Graph(self.negative, directed)
        return SignedGraph(Graph(self.positive, directed), negative)


def as_signed_graph(value: GraphLike, runtime: Runtime) -> SignedGraph:
    """Convert anything that `Graph` accepts, but allow negative weights."""
    if isinstance(value, SignedGraph):
        return value
    try:
        return SignedGraph(as_graph(value, runtime))
    except ValueError:
        pass  # Any error other than a negative weight is raised again below.
    return SignedGraph.from_matrix(*_as_matrix(value), runtime.n_threads)


def _as_matrix(value: GraphLike) -> tuple[Any, bool | None, Any]:
    """The weight matrix, whether it is directed (None if unknown), and any node names."""
    if is_from("networkx", value):
        import networkx

        return networkx.to_scipy_sparse_array(value, dtype=float), value.is_directed(), list(value)
    if is_from("igraph", value):
        ends, weights, names = igraph_edges(value, "weight")
        matrix = sparse.coo_array((weights, tuple(ends.T)), shape=(value.vcount(),) * 2)
        return matrix if value.is_directed() else _mirror(matrix), value.is_directed(), names
    if hasattr(value, "columns"):
        matrix, names = from_frame(value)
        return as_weights("adjacency", matrix), None, names
    return value if sparse.issparse(value) else as_weights("adjacency", value), None, None


def _split_by_sign(weights: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The magnitudes of the positive and negative weights. NaN is kept for `Graph` to reject."""
    return np.maximum(weights, 0), np.maximum(-weights, 0)


def _mirror(matrix: Any) -> Any:
    return matrix + sparse.triu(matrix, 1).T + sparse.tril(matrix, -1).T

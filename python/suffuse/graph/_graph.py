"""The graph that every task works on."""

from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import require
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.results import index_names
from suffuse._base.runtime import Runtime
from suffuse.graph._conversion import (
    as_weights,
    from_frame,
    from_igraph,
    from_matrix,
    from_networkx,
    is_from,
)
from suffuse.graph._names import as_names, distinct_names, index_of, look_up
from suffuse.graph._sides import factorize_sides, headers_of

# Anything that `Graph` accepts. Most of those libraries are optional or untyped.
GraphLike: TypeAlias = Any


class Graph:
    """A weighted graph with named nodes, validated once and never changed.

    Parameters
    ----------
    adjacency : SciPy sparse matrix, square array or frame, networkx or igraph graph, or Graph
        Entry ``[i, j]`` is the weight of the edge from i to j; 0 is no edge. Weights must be
        finite and not negative. Repeated entries and parallel edges add up. It is copied.
    directed : bool, optional
        By default a matrix is directed unless it is symmetric to a relative 1e-6, and another
        graph keeps its direction. ``False`` takes (W + W^T) / 2.
    nodes : sequence, optional
        Distinct names for the rows. By default a frame's index or header, else 0 to n - 1.
    weight : str or None, default "weight"
        The edge attribute of a networkx or igraph graph. Edges without it weigh 1.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.

    Examples
    --------
    >>> Graph([[0, 2], [2, 0]], nodes=["a", "b"])
    Graph(2 nodes, 1 edges, undirected)
    """

    _csr: _core.graph.Csr
    _directed: bool
    _names: NDArray[Any] | None
    # If the names are a pandas index, those of its levels, which results pass on to their frames.
    _index_names: tuple[Any, ...] = ()

    def __init__(
        self,
        adjacency: GraphLike,
        directed: bool | None = None,
        *,
        nodes: Any = None,
        weight: str | None = "weight",
        n_jobs: int | None = None,
    ) -> None:
        runtime = Runtime(n_jobs)
        if directed is not None:
            directed = check_directed(directed)
        csr, names, source_directed = _convert(adjacency, nodes, weight, runtime)
        if directed is None:
            directed = source_directed
        if not directed and source_directed is not False:
            undirected = _core.graph.undirected_form(csr, directed is None, runtime)
            csr, directed = undirected or csr, undirected is None
        self._csr, self._directed, self._names = csr, bool(directed), names
        self._index_names = index_names(adjacency) if nodes is None else ()

    @classmethod
    def from_edges(
        cls,
        source: Any,
        target: Any,
        weight: Any = None,
        directed: bool = False,
        nodes: Any = None,
        *,
        bipartite: bool | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Make a graph from columns of edges. The order of the edges does not matter.

        Parameters
        ----------
        source, target : sequence
            The names of each edge's ends: integers of any size, strings or other hashable values.
        weight : sequence of float, optional
            Without weights, a repeated edge counts once. With weights, repeated edges add up. If
            every undirected edge is listed in both directions with the same weight, each such pair
            counts once. A weight of 0 means no edge.
        directed : bool, default False
            Whether edges lead from source to target only.
        nodes : sequence, optional
            All nodes in the order wanted, with or without edges. By default they are the names
            that occur, sorted (as numbers if all are plain integers).
        bipartite : bool, optional
            Whether sources and targets are two kinds of node, with ids of their own. A node is then
            named by its column and its id, as in "user_id:1" or "source:1". It must be given if
            the columns' names are of two kinds, and their ids overlap.
        n_jobs : int, optional
            The number of threads; by default every core that the process may use.

        Examples
        --------
        >>> Graph.from_edges(["b", "a"], ["c", "b"]).nodes.tolist()
        ['a', 'b', 'c']
        """
        runtime, directed = Runtime(n_jobs), check_directed(directed)
        weights = None if weight is None else as_weights("weight", weight)
        if weights is not None and weights.ndim != 1:
            raise InputError(
                f"weight has shape {weights.shape}",
                "give one number for each edge",
                code="bad_shape",
                argument="weight",
            )
        names, sources, targets = factorize_sides(
            source, target, headers_of(source, target), bipartite, runtime.n_threads
        )
        if nodes is not None:
            nodes = distinct_names("nodes", nodes)
            places = look_up(index_of(nodes), names, "an edge").astype(np.uint32)
            names, sources, targets = nodes, places[sources], places[targets]
        csr = _core.graph.from_edges(
            len(names), sources, targets, weights, directed, names, runtime
        )
        return cls._from_csr(csr, directed=directed, nodes=names)

    @classmethod
    def _from_csr(
        cls, csr: _core.graph.Csr, *, directed: bool, nodes: NDArray[Any] | None = None
    ) -> Self:
        """Wrap a kernel's result, which is trusted to be symmetric unless `directed`."""
        graph = cls.__new__(cls)
        graph._csr, graph._directed, graph._names = csr, directed, nodes
        return graph

    @property
    def csr(self) -> _core.graph.Csr:
        """The native matrix that kernels take."""
        return self._csr

    @property
    def directed(self) -> bool:
        """Whether edges lead one way only."""
        return self._directed

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self._csr.n_nodes

    @property
    def n_edges(self) -> int:
        """The number of edges. An undirected edge counts once, and so does a self-loop."""
        entries = self._csr.n_entries
        return entries if self._directed else (entries + self._n_loops) // 2

    @property
    def nodes(self) -> NDArray[Any]:
        """The nodes' names, in the order of every result. Read-only."""
        names = np.arange(self.n_nodes) if self._names is None else self._names
        names.flags.writeable = False
        return names.view()

    def positions(self, names: Any, argument: str = "names") -> NDArray[np.intp]:
        """The position in `nodes` of each name. The error for an unknown one cites `argument`."""
        wanted = as_names(argument, names)
        numbered = self._names is None and wanted.dtype.kind in "iu"
        if numbered and ((wanted >= 0) & (wanted < self.n_nodes)).all():
            return wanted.astype(np.intp)
        return look_up(self._index, wanted, argument)

    def components(self) -> NDArray[np.int32]:
        """Each node's connected component, numbered by first node. Directions are ignored."""
        return _core.graph.components(self._csr)

    def to_undirected(self, *, n_jobs: int | None = None) -> "Graph":
        """The graph (W + W^T) / 2; this one, if it is undirected."""
        return Graph(self, directed=False, n_jobs=n_jobs) if self._directed else self

    def to_scipy(self) -> sparse.csr_array:
        """The adjacency matrix, on read-only views of the graph's arrays."""
        csr, data = self._csr, self._csr.data
        if data is None:
            data = np.ones(csr.n_entries)
            data.flags.writeable = False
        matrix = sparse.csr_array((data, csr.indices, csr.indptr), shape=(csr.n_nodes,) * 2)
        matrix.has_canonical_format = True
        return matrix

    def to_networkx(self) -> Any:
        """A networkx Graph or DiGraph with the same names, and a `weight` on each edge."""
        require("networkx", "to_networkx()")
        import networkx

        graph = networkx.DiGraph() if self._directed else networkx.Graph()
        graph.add_nodes_from(self.nodes.tolist())
        edges = self._edges()
        columns = (self.nodes[edges.row], self.nodes[edges.col], edges.data)
        graph.add_weighted_edges_from(zip(*(column.tolist() for column in columns), strict=True))
        return graph

    def to_igraph(self) -> Any:
        """An igraph Graph with each node's name as `name`, and a `weight` on each edge."""
        require("igraph", "to_igraph()")
        import igraph

        edges = self._edges()
        return igraph.Graph(
            self.n_nodes,
            list(zip(edges.row.tolist(), edges.col.tolist(), strict=True)),
            self._directed,
            vertex_attrs={"name": self.nodes.tolist()},
            edge_attrs={"weight": edges.data.tolist()},
        )

    def _edges(self) -> sparse.coo_array:
        """The edges, with each undirected one listed once."""
        return self.to_scipy().tocoo() if self._directed else sparse.triu(self.to_scipy())

    def __repr__(self) -> str:
        kind = "directed" if self._directed else "undirected"
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges, {kind})"

    def __getstate__(self) -> tuple[Any, ...]:
        return self.to_scipy(), self._directed, self._names, self._index_names

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        matrix, self._directed, self._names, self._index_names = state
        self._csr = from_matrix(matrix, self._names, Runtime())

    @cached_property
    def _n_loops(self) -> int:
        return self._csr.count_loops()

    @cached_property
    def _index(self) -> dict[Any, int]:
        return index_of(self.nodes)


def is_graph(value: object) -> bool:
    """Whether `value` is a Graph or a graph of networkx or igraph. A matrix is not."""
    return isinstance(value, Graph) or is_from("networkx", value) or is_from("igraph", value)


def as_graph(value: GraphLike, runtime: Runtime | None = None) -> Graph:
    """`value` itself if it is a Graph, else the Graph made from it on `runtime`'s threads."""
    if isinstance(value, Graph):
        return value
    return Graph(value, n_jobs=None if runtime is None else runtime.n_threads)


def with_isolated_nodes(graph: Graph, nodes: NDArray[Any]) -> Graph:
    """Extend `graph` with isolated nodes. `nodes` names the existing ones, then the new."""
    matrix = graph.to_scipy()
    indptr = np.pad(matrix.indptr, (0, len(nodes) - graph.n_nodes), "edge")
    padded = sparse.csr_array((matrix.data, matrix.indices, indptr), shape=(len(nodes),) * 2)
    csr = from_matrix(padded, nodes, Runtime(1))
    return Graph._from_csr(csr, directed=graph.directed, nodes=nodes)


def _convert(
    adjacency: GraphLike, nodes: Any, weight: str | None, runtime: Runtime
) -> tuple[_core.graph.Csr, NDArray[Any] | None, bool | None]:
    """The matrix, the node names, and whether the input is directed (None for a matrix)."""
    if not is_graph(adjacency):
        if nodes is None and hasattr(adjacency, "columns"):
            adjacency, nodes = from_frame(adjacency)
        names = None if nodes is None else distinct_names("nodes", nodes)
        return from_matrix(adjacency, names, runtime), names, None
    if nodes is not None:
        raise InputError(
            "nodes names the rows of a matrix",
            "a graph keeps the names that it has",
            code="conflicting_arguments",
            argument="nodes",
        )
    if isinstance(adjacency, Graph):
        return adjacency._csr, adjacency._names, adjacency._directed
    convert = from_networkx if is_from("networkx", adjacency) else from_igraph
    return *convert(adjacency, weight, runtime), adjacency.is_directed()


def check_directed(directed: object) -> bool:
    """Return `directed` if it is a boolean."""
    if not isinstance(directed, bool | np.bool_):
        raise InputTypeError(
            f"directed must be True or False, not {directed!r}",
            code="bad_type",
            argument="directed",
        )
    return bool(directed)

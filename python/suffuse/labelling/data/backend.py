"""The operations that labelling needs of a graph, and their implementation on one machine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.runtime import Runtime, map_in_threads, one_blas_thread
from suffuse.graph import Graph
from suffuse.propagate import Solution, Solver

Matrix = NDArray[np.float64]
Positions = NDArray[np.intp]
# A matrix with a row for each node, in this process or on a cluster. It has a `shape`, and
# `table[positions]` gives those rows as an array or a sparse matrix.
Table = Any
T = TypeVar("T")

# Blocks of this many numbers fit in the CPU cache. Input is read only once, so it may be larger.
_BLOCK, _INPUT_BLOCK = 2**17, 2**20
_SMALLEST_WIDTH = 32
_BLOCKS_FOR_THREADS = 16


class SeedStatistics(NamedTuple):
    """Where the seeds, which are the labelled nodes, lie in a graph."""

    # The connected component of every node.
    components: NDArray[np.int32]
    # The weighted degree of each seed, in any unit.
    degrees: Matrix
    # The median number of edges from a node to its nearest seed.
    hops: int


class Backend(Protocol):
    """An undirected graph, and operations on tables that have a row for each of its nodes."""

    @property
    def n_nodes(self) -> int: ...

    def with_runtime(self, runtime: Runtime) -> "Backend":
        """The same graph, with other threads and another progress bar."""

    def neighbors(self, nodes: Positions) -> sparse.csr_array:
        """For each of `nodes`, a mask of the nodes that it has an edge to."""

    def seed_statistics(self, nodes: Positions) -> SeedStatistics:
        """The statistics of these seeds. Components without a seed may share one number."""

    def solve(self, solver: Solver, nodes: Positions, targets: Matrix) -> Solution:
        """Spread `targets` from `nodes`. The `scores` are a table."""

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Matrix:
        """Approximate label spreading from `given`, read only at the nodes `probes`.

        Every `n_classes` columns of `given` are one problem. The result is indexed by node, alpha
        and column. It is divided by the root of the node's degree, as for a random walk.
        """

    def map(self, function: Callable[..., NDArray[Any]], *tables: Table) -> Table:
        """Apply `function` to blocks of rows. An array in memory also counts as a table."""


# Approximate spreading stops once a few more steps change the scores by less than this share.
PROBE_TOLERANCE = 0.15


@dataclass(frozen=True, eq=False)
class LocalBackend:
    """A graph in this process. Its tables are arrays or sparse matrices."""

    graph: Graph
    runtime: Runtime
    # Results that depend only on the graph. Copies with another runtime share them.
    _cache: dict[Any, Any] = field(default_factory=dict)

    def cached(self, key: Any, compute: Callable[[], T]) -> T:
        """The result of `compute()`, which is called only once for each key."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

    def with_runtime(self, runtime: Runtime) -> "LocalBackend":
        return replace(self, runtime=runtime)

    def neighbors(self, nodes: Positions) -> sparse.csr_array:
        return self.graph.to_scipy()[nodes] > 0

    def seed_statistics(self, nodes: Positions) -> SeedStatistics:
        hops = _core.graph.median_hops(self.graph.csr, nodes.astype(np.int32), Runtime(1))
        return SeedStatistics(self.components, self.degrees[nodes], hops)

    def solve(self, solver: Solver, nodes: Positions, targets: Matrix) -> Solution:
        return solver.solve(self.graph, nodes, targets, scores=True)

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Matrix:
        readings = _core.propagate.sample(
            self.graph.csr,
            given.row.astype(np.int32),
            given.col.astype(np.int32),
            np.ascontiguousarray(given.data),
            (given.shape[1] // n_classes, n_classes),
            probes.astype(np.int32),
            alphas,
            PROBE_TOLERANCE,
            self.runtime,
        )
        readings = readings.reshape(len(probes), len(alphas), given.shape[1])
        return np.divide(readings, np.sqrt(self.degrees[probes])[:, None, None], out=readings)

    def map(self, function: Callable[..., NDArray[Any]], *tables: Table) -> Table:
        return map_blocks(function, *tables, n_threads=self.runtime.n_threads)

    @property
    def components(self) -> NDArray[np.int32]:
        return self.cached("components", self.graph.components)

    @property
    def degrees(self) -> Matrix:
        """Each node's weighted degree, in units of the heaviest edge."""

        def compute() -> Matrix:
            degrees = _core.graph.relative_degrees(self.graph.csr, self.runtime)
            return np.maximum(degrees, np.finfo(float).tiny)

        return self.cached("degrees", compute)


def is_sparse(table: Table) -> bool:
    """Whether the rows of a table are sparse matrices."""
    return sparse.issparse(table) or getattr(table, "is_sparse", False)


def map_blocks(
    function: Callable[..., NDArray[Any]], *tables: Any, n_threads: int = 1, width: int = 0
) -> NDArray[Any]:
    """Apply `function` to the tables one block of rows at a time, which needs little memory.

    `width` is the number of columns of its temporary arrays, if they are wider than its result.
    """
    n_rows = tables[0].shape[0]
    first = function(*(table[:1] for table in tables))
    widths = [t.nnz // max(n_rows, 1) if sparse.issparse(t) else t[:1].size for t in tables]
    width = max(width, first.size, _SMALLEST_WIDTH)
    step = max(1, min(_BLOCK // width, _INPUT_BLOCK // max(*widths, 1)))
    result = np.empty((n_rows, *first.shape[1:]), first.dtype)

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        result[rows] = function(*(table[rows] for table in tables))

    starts = range(0, n_rows, step)
    if n_threads == 1 or len(starts) < _BLOCKS_FOR_THREADS:
        list(map(fill, starts))
    else:
        with one_blas_thread:
            list(map_in_threads(fill, starts, n_threads))
    return result

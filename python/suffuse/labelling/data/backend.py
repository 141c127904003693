"""What the main job asks of a graph, and how one machine answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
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
# A row for each node, kept wherever the back end likes. It has a `shape`, and `table[positions]`
# gives those rows as an array or a sparse matrix.
Table = Any
T = TypeVar("T")

# Blocks of this many numbers stay in the cache. Wide input is read once, so it may exceed that.
_BLOCK, _INPUT_BLOCK = 2**17, 2**20
_NARROWEST = 32
_BLOCKS_FOR_THREADS = 16


class SeedStatistics(NamedTuple):
    """How some labelled nodes lie in a graph."""

    components: NDArray[np.int32]  # of all nodes
    degrees: Matrix  # of the labelled nodes, in any unit
    hops: int  # from a typical node to the nearest of them


class Backend(Protocol):
    """An undirected graph, and operations on tables that have a row for each of its nodes."""

    @property
    def n_nodes(self) -> int: ...

    def seed_statistics(self, nodes: Positions) -> SeedStatistics:
        """The components that hold none of `nodes` may be given as one."""

    def solve(self, solver: Solver, nodes: Positions, targets: Matrix) -> Solution:
        """Spread `targets` from `nodes`. The `scores` are a table."""

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Matrix:
        """Rough spreadings of each `n_classes` columns of `given`, by probe, alpha and column.

        Each is divided by the root of its probe's degree, as a random walk would have it.
        """

    def map(self, function: Callable[..., NDArray[Any]], *tables: Table) -> Table:
        """The table that `function` gives for blocks of rows. An array counts as a table."""


# A probe is read once a few more steps move it by less than this share.
PROBE_TOLERANCE = 0.15


@dataclass(frozen=True, eq=False)
class LocalBackend:
    """A graph in this process. Its tables are arrays or sparse matrices."""

    graph: Graph
    runtime: Runtime
    # What was worked out from the graph alone. Copies with another runtime share it.
    _kept: dict[Any, Any] = field(default_factory=dict)

    def kept(self, key: Any, compute: Callable[[], T]) -> T:
        """`compute()`, which is called once for each key."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    @property
    def n_nodes(self) -> int:
        return self.graph.n_nodes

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
        return self.kept("components", self.graph.components)

    @property
    def degrees(self) -> Matrix:
        """Each node's weight, in units of the largest edge."""

        def compute() -> Matrix:
            degrees = _core.graph.relative_degrees(self.graph.csr, self.runtime)
            return np.maximum(degrees, np.finfo(float).tiny)

        return self.kept("degrees", compute)


def map_blocks(
    function: Callable[..., NDArray[Any]], *tables: Any, n_threads: int = 1
) -> NDArray[Any]:
    """`function` of the tables, a block of rows at a time, so that it needs little memory."""
    n_rows = tables[0].shape[0]
    first = function(*(table[:1] for table in tables))
    widths = [t.nnz // max(n_rows, 1) if sparse.issparse(t) else t[:1].size for t in tables]
    step = max(1, min(_BLOCK // max(first.size, _NARROWEST), _INPUT_BLOCK // max(*widths, 1)))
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

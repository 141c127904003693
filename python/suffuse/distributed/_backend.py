"""The operations that the main job asks of a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.distributed import _chebyshev
from suffuse.distributed._blocks import Floats
from suffuse.distributed._breadth_first import seed_statistics
from suffuse.distributed._graph import BlockGraph
from suffuse.distributed._solver import solve
from suffuse.labelling import SeedStatistics
from suffuse.propagate import Solution, Solver

Positions = NDArray[np.intp]


class Table:
    """A row for each node, in blocks on the workers.

    Rows that were fetched are kept, since every fold and candidate asks for much the same few,
    and a block may have to be read and encoded again to give one.
    """

    def __init__(self, array: da.Array) -> None:
        self.array = array
        self._nodes = np.empty(0, np.intp)
        self._rows = np.empty((0, array.shape[1]), array.dtype)

    @classmethod
    def of(cls, blocks: list[Any], starts: NDArray[Any], width: int, dtype: Any) -> "Table":
        """From futures or delayed arrays, of which block i has the rows from `starts[i]`."""
        sizes = np.diff(starts).tolist()
        parts = [
            da.from_delayed(b, (n, width), dtype) for b, n in zip(blocks, sizes, strict=True) if n
        ]
        return cls(da.concatenate(parts))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __getitem__(self, nodes: Positions) -> NDArray[Any]:
        if len(new := np.setdiff1d(nodes, self._nodes)):
            places = np.searchsorted(self._nodes, new)
            self._rows = np.insert(self._rows, places, self.array[new].compute(), axis=0)
            self._nodes = np.insert(self._nodes, places, new)
        return self._rows[np.searchsorted(self._nodes, nodes)]

    def blocks(self, starts: NDArray[Any]) -> list[Any]:
        """The delayed arrays of the rows between `starts`."""
        return list(self.array.rechunk({0: tuple(np.diff(starts).tolist())}).to_delayed().ravel())


@dataclass(eq=False)
class Cluster:
    """The back end of `suffuse.labelling` for a graph in blocks."""

    graph: BlockGraph
    runtime: Runtime
    components: NDArray[np.int32] | None = None

    @property
    def n_nodes(self) -> int:
        return len(self.graph.nodes)

    def seed_statistics(self, nodes: Positions) -> SeedStatistics:
        found = seed_statistics(self.graph, nodes, self.runtime)
        self.components = found.components
        return found

    def solve(self, solver: Solver, nodes: Positions, targets: Floats) -> Solution:
        solved = solve(self.graph, solver, nodes, targets)
        blocks = self.graph.map(getattr, solved.fields, ["scores"] * len(solved.fields))
        scores: Any = Table.of(blocks, self.graph.bounds, targets.shape[1], np.float64)
        reached = np.concatenate(self.graph.read(solved.fields, "reached"))
        return Solution(scores, reached, solved.n_iter, solved.converged)

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Floats:
        assert self.components is not None, "seeds are placed before they are tried"
        watched = np.isin(
            self.components[probes], self.components[given.row[given.col < n_classes]]
        )
        return _chebyshev.probe(self.graph, given, n_classes, probes, watched, alphas, self.runtime)

    def map(self, function: Callable[..., NDArray[Any]], *tables: Any) -> Table:
        """In the blocks of the widest table, so that it does not have to move."""
        widest = max((t for t in tables if isinstance(t, Table)), key=lambda table: table.shape[1])
        starts = np.cumsum([0, *widest.array.chunks[0]])
        parts = [
            t.blocks(starts) if isinstance(t, Table) else np.split(t, starts[1:-1]) for t in tables
        ]
        task = dask.delayed(function, traverse=False)
        blocks = self.graph.client.compute([task(*each) for each in zip(*parts, strict=True)])
        first = self.graph.client.submit(np.take, blocks[0], [0], axis=0).result()
        return Table.of(blocks, starts, first.shape[1], first.dtype)

"""The operations that `suffuse.labelling` needs of a graph, on a cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

import dask
import numpy as np
from distributed import Client
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._cluster import Sized
from suffuse.distributed._graph import BlockGraph, components_of
from suffuse.distributed._solver import solve
from suffuse.distributed._table import Table, aligned
from suffuse.labelling import PROBE_TOLERANCE, SeedStatistics
from suffuse.propagate import Solution, Solver

Positions = NDArray[np.intp]
Origins = NDArray[np.int32]

# The Chebyshev series stops by the rule of the local kernel, so that both weigh the candidates
# alike: after a window of steps in which all but this share of the nodes have converged.
_WINDOW, _MAX_WINDOWS = 8, 128
_UNCONVERGED_SHARE = 0.05
# Several folds share a pass over the graph while a block's term has at most this many numbers.
_CELLS_PER_BLOCK = 2**19


@dataclass(eq=False)
class ClusterBackend:
    """The back end for a graph in blocks on the workers."""

    graph: BlockGraph
    runtime: Runtime
    # As found by the last call of `seed_statistics`.
    components: NDArray[np.int32] | None = None

    @property
    def n_nodes(self) -> int:
        return len(self.graph.nodes)

    def with_runtime(self, runtime: Runtime) -> "ClusterBackend":
        return replace(self, runtime=runtime)

    def neighbors(self, nodes: Positions) -> sparse.csr_array:
        distinct, order = np.unique(nodes, return_inverse=True)
        parts = self.graph.map(_neighbors, self.graph.blocks, rows=distinct, n=self.n_nodes)
        return sparse.vstack(self.graph.client.gather(parts), "csr")[order]

    def seed_statistics(self, nodes: Positions) -> SeedStatistics:
        """One breadth-first search from all seeds. The nodes that it misses are one component."""
        graph, n_seeds = self.graph, len(nodes)
        origins = np.full(self.n_nodes, -1, np.int32)
        origins[nodes] = np.arange(n_seeds)
        states, n_reached = graph.map(_frontier_of, graph.split(origins)), [n_seeds]
        while n_reached[-1] < self.n_nodes:
            states = graph.checkpoint(states, len(n_reached))
            states = graph.map(_advance_frontier, graph.blocks, states, graph.exchange(states))
            if (total := sum(graph.read(states, "n_reached"))) == n_reached[-1]:
                break
            n_reached.append(total)
            if self.runtime.bar is not None:
                self.runtime.bar.show("reaching", total, self.n_nodes)

        links = graph.map(_connected_seeds, graph.blocks, states, graph.exchange(states), n=n_seeds)
        of_seed = components_of(np.hstack(graph.client.gather(links)), n_seeds)
        origins = np.concatenate(graph.read(states, "outgoing"))
        self.components = np.append(of_seed, np.int32(n_seeds))[origins]
        degrees = np.concatenate(graph.client.gather(graph.map(_degrees, graph.blocks, rows=nodes)))
        # As on one machine, the median is over all nodes, unless seeds reach at most half of them.
        among = self.n_nodes if 2 * n_reached[-1] > self.n_nodes else n_reached[-1]
        hops = int(np.searchsorted(n_reached, among / 2, side="right"))
        return SeedStatistics(self.components, np.maximum(degrees, np.finfo(float).tiny), hops)

    def solve(self, solver: Solver, nodes: Positions, targets: Floats) -> Solution:
        solved = solve(self.graph, solver, nodes, targets)
        blocks = self.graph.map(getattr, solved.blocks, ["scores"] * len(solved.blocks))
        scores: Any = Table(blocks, self.graph.bounds, np.empty((0, targets.shape[1])))
        reached = np.concatenate(self.graph.read(solved.blocks, "reached"))
        return Solution(scores, reached, solved.n_iter, solved.converged)

    def probe(
        self, given: sparse.coo_array, n_classes: int, probes: Positions, alphas: list[float]
    ) -> Floats:
        """The workers compute the terms of a Chebyshev series, and the client sums them."""
        assert self.components is not None, "seed_statistics comes first"
        seeds = given.row[given.col < n_classes]
        is_reached = np.isin(self.components[probes], self.components[seeds])
        largest_block = int(np.diff(self.graph.bounds).max())
        width = n_classes * max(1, _CELLS_PER_BLOCK // (largest_block * n_classes))
        n_windows, parts = None, []
        for first in range(0, given.shape[1], width):
            part, before = given.tocsc()[:, first : first + width].tocoo(), np.zeros(1)
            windows = _window_means(self.graph, part, probes, alphas)
            for number, means in enumerate(islice(windows, n_windows or _MAX_WINDOWS), 1):
                if self.runtime.bar is not None:
                    self.runtime.bar.show("cross-validating", number * _WINDOW, 0)
                # The first fold, at the largest alpha, sets the number of steps for all.
                now = means[is_reached, -1, :n_classes]
                moving = np.abs(now - before).sum(axis=1) >= PROBE_TOLERANCE * now.sum(axis=1)
                if n_windows is None and moving.sum() <= _UNCONVERGED_SHARE * len(moving):
                    break
                before = now
            n_windows = number
            parts.append(means)
        return np.concatenate(parts, axis=2)

    def map(self, function: Callable[..., NDArray[Any]], *tables: Any) -> Table:
        return map_tables(function, *tables)


def map_tables(function: Callable[..., NDArray[Any]], *tables: Any) -> Any:
    """Apply `function` in the blocks of the widest table, so that this table need not move.

    The result is a `Table`, or an array if all `tables` are in this process.
    """
    widest = max(
        (t for t in tables if isinstance(t, Table)), key=lambda t: t.shape[1], default=None
    )
    if widest is None:
        return function(*tables)
    starts, client = widest.starts, Client.current()
    parts = [t.split(starts) if isinstance(t, Table) else np.split(t, starts[1:-1]) for t in tables]
    task = dask.delayed(function, traverse=False)
    blocks = client.compute([dask.delayed(_call)(task, *each) for each in zip(*parts, strict=True)])
    return Table(blocks, starts, client.submit(_without_rows, blocks[0]).result())


def _call(function: Callable[..., Any], *blocks: Any) -> Any:
    return function(*map(aligned, blocks))


def _without_rows(block: Any) -> Any:
    return block[:0].copy()


@dataclass(frozen=True)
class _Frontier(Sized):
    """For each node of a block, the number of a seed that has reached it, or -1."""

    outgoing: Origins
    n_reached: int


def _frontier_of(origins: Origins) -> _Frontier:
    return _Frontier(origins, int(np.count_nonzero(origins >= 0)))


def _advance_frontier(block: Block, old: _Frontier, halo: list[Origins]) -> _Frontier:
    of_neighbors, new = block.assemble(old.outgoing, halo)[block.indices], old.outgoing.copy()
    linked = np.flatnonzero(np.diff(block.indptr))
    new[linked] = np.maximum.reduceat(of_neighbors, block.indptr[linked])
    return _frontier_of(np.where(old.outgoing < 0, new, old.outgoing))


def _connected_seeds(block: Block, state: _Frontier, halo: list[Origins], n: int) -> NDArray[Any]:
    """`n` pairs of seeds that connect the same seeds as the block's edges do."""
    own = np.repeat(state.outgoing, np.diff(block.indptr))
    of_neighbors = block.assemble(state.outgoing, halo)[block.indices]
    differs = own != of_neighbors
    components = components_of(np.array([own[differs], of_neighbors[differs]]), n)
    return np.array([np.arange(n), np.unique(components, return_index=True)[1][components]])


def _neighbors(block: Block, rows: Positions, n: int) -> sparse.csr_array:
    own, n_own = rows[block.has(rows)] - block.first, len(block.loops)
    parts = (np.ones(len(block.indices), bool), block.columns[block.indices], block.indptr)
    loops = sparse.csr_array(
        (block.loops > 0, block.first + np.arange(n_own), np.arange(n_own + 1)), (n_own, n)
    )
    return sparse.csr_array(parts, (n_own, n))[own] + loops[own]


def _degrees(block: Block, rows: Positions) -> Floats:
    return (block.row_sums() + block.loops)[rows[block.has(rows)] - block.first]


@dataclass(frozen=True)
class _Terms(Sized):
    """One block's last two Chebyshev terms, each row divided by the root of its degree.

    `readings` holds the last `_WINDOW` terms at the block's `nodes`.
    """

    outgoing: Floats
    older: Floats | None
    degrees: Floats
    nodes: Positions
    readings: tuple[Floats, ...]


def _window_means(
    graph: BlockGraph, given: sparse.coo_array, nodes: Positions, alphas: list[float]
) -> Iterator[Floats]:
    """The mean of the partial sums in each window, by node, alpha and column."""
    roots = np.sqrt(1 - np.square(alphas))
    ratios = alphas / (1 + roots)
    distinct, order = np.unique(nodes, return_inverse=True)
    series = graph.map(_first_term, graph.blocks, given=given, nodes=distinct)
    total = np.zeros((len(nodes), len(alphas), given.shape[1]))
    for first in count(0, _WINDOW):
        steps, mean = range(first, first + _WINDOW), np.zeros_like(total)
        for step in filter(None, steps):
            series = graph.checkpoint(series, step)
            series = graph.map(_next_term, graph.blocks, series, graph.exchange(series))
        terms = np.concatenate(graph.read(series, "readings"), axis=1)[:, order]
        for step, term in zip(steps, terms, strict=True):
            total += (ratios**step * (2 if step else 1) / roots)[:, None] * term[:, None]
            mean += total / _WINDOW
        yield mean


def _first_term(block: Block, given: sparse.coo_array, nodes: Positions) -> _Terms:
    degrees = block.row_sums() + block.loops
    degrees = np.where(degrees > 0, degrees, 1)[:, None]
    own, term = block.has(given.row), np.zeros((len(degrees), given.shape[1]))
    term[given.row[own] - block.first, given.col[own]] = given.data[own]
    term /= np.sqrt(degrees)
    nodes = nodes[block.has(nodes)] - block.first
    return _Terms(term, None, degrees, nodes, (term[nodes],))


def _next_term(block: Block, old: _Terms, halo: list[Floats]) -> _Terms:
    term = block.multiply(block.assemble(old.outgoing, halo))
    term += block.loops[:, None] * old.outgoing
    term /= old.degrees
    if old.older is not None:
        term *= 2
        term -= old.older
    readings = (*old.readings, term[old.nodes])[-_WINDOW:]
    return _Terms(term, old.outgoing, old.degrees, old.nodes, readings)

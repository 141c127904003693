"""The solver for label propagation and label spreading on blocks of rows.

Both methods solve t_i^2 x_i = gain * sum_j w_ij x_j + source_i. As on one machine, the unknown is
z = t x, which gives z = C z + b. One solve leaves about the same absolute error everywhere, so it
settles only the nodes whose scores are well above that error. Their scores, rescaled, are the
sources of another solve for the nodes that are still open.

Conjugate gradients take the form of Chronopoulos and Gear (1989), whose two inner products come
from one pass, so that the client waits once per iteration.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from suffuse._base.results import warn_unless_converged
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._cluster import Sized
from suffuse.distributed._graph import BlockGraph
from suffuse.propagate import Solver

# Rounding hides residuals below this share of the largest score.
_ROUNDING = 1e-14
_FINEST_RESIDUAL = 2e-13


@dataclass(frozen=True)
class BlockScores(Sized):
    """One block's solution: rows that sum to 1 or are 0, and their log sums before normalising."""

    scores: Floats
    levels: Floats
    reached: NDArray[np.bool_]


class Solved(NamedTuple):
    """The futures of each block's `BlockScores`, and how the iteration ended."""

    blocks: list[Future]
    n_iter: int
    converged: bool


class Statistics(NamedTuple):
    """What the client needs to know of a block after a product."""

    square: float  # r . r
    curvature: float  # r . (I - C) r
    largest_residual: float  # the largest residual
    least: float  # the least and the largest row sum, among the rows that the solve has touched
    largest: float


@dataclass(frozen=True)
class State(Sized):
    """One block's part of a solve. Settled rows are 0 in `solution` and `residual`."""

    settled: BlockScores
    scales: Floats  # 1 / t, as a column
    log_units: Floats  # from z to the method's own scores
    gain: float
    solution: Floats
    residual: Floats
    # Sent to the other blocks, divided by t: the residual, or between solves the rows just settled.
    outgoing: Floats
    sources: Floats | float = 0.0  # b
    product: Floats | float = 0.0  # C r
    direction: Floats | float = 0.0
    image: Floats | float = 0.0  # (I - C) direction
    statistics: Statistics | None = None


def solve(
    graph: BlockGraph,
    solver: Solver,
    rows: NDArray[np.intp],
    targets: Floats,
    mu: Floats | None = None,
) -> Solved:
    """Spread non-negative `targets` from the distinct `rows`. `mu` has an entry for each row."""
    scaled_mu = np.full(len(rows), np.inf) if mu is None else mu / graph.layout.unit
    parts = [(rows >= first) & (rows < end) for first, end in pairwise(graph.bounds)]
    states = graph.map(
        _begin,
        graph.blocks,
        *([values[part] for part in parts] for values in (rows, targets, scaled_mu)),
        alpha=solver.alpha if solver.method == "spreading" else None,
        isolated_degree=graph.largest_weight,
    )
    run = _Run(graph, solver, states)
    try:
        while run.open_next_solve():
            run.iterate_and_settle()
    finally:
        if solver.runtime.bar is not None:
            solver.runtime.bar.close()
    warn_unless_converged("propagation", run.converged, run.longest, solver.tol)
    return Solved(graph.map(_settled, run.states), run.longest, run.converged)


class _Run:
    """The client's side of the solver. It holds only futures and a few numbers."""

    def __init__(self, graph: BlockGraph, solver: Solver, states: list[Future]) -> None:
        self.graph, self.solver, self.states = graph, solver, states
        self.conjugate = not graph.layout.directed and solver.name != "iterate"
        self.level, self.n_steps, self.longest, self.converged = 0.0, 0, 0, True

    def open_next_solve(self) -> bool:
        """Turn the rows just settled into sources of size 1, if they have open neighbours."""
        graph = self.graph
        self.states = graph.map(_take_sources, graph.blocks, self.states, self._halos())
        size = self._statistics().largest_residual
        if size > 0:
            self.states = graph.map(_rescale, self.states, size=size)
            self.level += np.log(size)
        return size > 0

    def iterate_and_settle(self) -> None:
        graph, solver = self.graph, self.solver
        n_iter, step, square = 0, 1.0, np.inf
        threshold: float | None
        while True:
            self.states = graph.map(_multiply, graph.blocks, self.states, self._halos())
            now = self._statistics()
            # The error exceeds the residual by a factor that grows as the iterations do.
            goal = max(min(solver.tol, 0.1) / (1 + n_iter / 16), _FINEST_RESIDUAL)
            if now.largest_residual <= max(goal * now.least, _ROUNDING * now.largest):
                threshold = now.largest_residual / goal
                break
            keep = now.square / square
            curvature = now.curvature - keep * now.square / step
            if n_iter >= solver.max_iter or (self.conjugate and not curvature > 0):
                threshold, self.converged = None, False
                break
            if self.conjugate:
                step, square = now.square / curvature, now.square
                self.states = graph.map(_conjugate_step, self.states, step=step, keep=keep)
            else:
                self.states = graph.map(_plain_step, self.states)
            n_iter += 1
        self.longest = max(self.longest, n_iter)
        self.states = graph.map(_settle, self.states, threshold=threshold, level=self.level)

    def _halos(self) -> list[list[Future]]:
        self.states = self.graph.checkpoint(self.states, self.n_steps)
        self.n_steps += 1
        if self.solver.runtime.bar is not None:
            self.solver.runtime.bar.show("propagating", self.n_steps, 0)
        return self.graph.exchange(self.states)

    def _statistics(self) -> Statistics:
        square, curvature, largest_residual, least, largest = np.array(
            self.graph.read(self.states, "statistics")
        ).T
        return Statistics(
            square.sum(), curvature.sum(), largest_residual.max(), least.min(), largest.max()
        )


def _begin(
    block: Block,
    rows: NDArray[np.intp],
    targets: Floats,
    mu: Floats,
    alpha: float | None,
    isolated_degree: float,
) -> State:
    rows, links = rows - block.first, block.row_sums()
    given = np.zeros((len(links), targets.shape[1]))
    given[rows] = targets
    fixed = np.zeros(len(links), bool)
    if alpha is None:
        strengths = np.zeros(len(links))
        fixed[rows] = np.isinf(mu)
        strengths[rows] = np.where(np.isinf(mu), 0, mu)
        pivots, units = np.where(fixed, 1, links + strengths), np.ones(len(links))
    else:
        degrees = links + block.loops
        pivots = links + (1 - alpha) * block.loops
        strengths = units = np.sqrt(np.where(degrees > 0, degrees, isolated_degree))
    scales = 1 / np.sqrt(np.where(pivots > 0, pivots, isolated_degree))[:, None]
    held, zeros = given * fixed[:, None], np.zeros_like(given)
    settled = _with_rows(BlockScores(zeros, np.full(len(links), -np.inf), fixed), fixed, held, 0.0)
    sources = given * (strengths[:, None] * scales)
    log_units = np.log(units * scales[:, 0])
    return State(settled, scales, log_units, alpha or 1.0, zeros, sources, held)


def _product(block: Block, state: State, halo: list[Floats]) -> Floats:
    """The product of C and the outgoing values, on the open rows."""
    product = block.multiply(block.assemble(state.outgoing, halo))
    product *= state.gain * state.scales * ~state.settled.reached[:, None]
    return product


def _take_sources(block: Block, state: State, halo: list[Floats]) -> State:
    sources = state.residual + _product(block, state, halo)
    return replace(
        state, residual=sources, statistics=Statistics(0, 0, sources.max(initial=0), 0, 0)
    )


def _rescale(state: State, size: float) -> State:
    sources = state.residual / size
    return replace(state, sources=sources, residual=sources, outgoing=sources * state.scales)


def _multiply(block: Block, state: State, halo: list[Floats]) -> State:
    product = _product(block, state, halo)
    residual = state.residual
    totals = state.solution.sum(axis=1)
    touched = totals[(totals != 0) | residual.any(axis=1)]
    statistics = Statistics(
        np.einsum("ij,ij", residual, residual),
        np.einsum("ij,ij", residual, residual - product),
        np.abs(residual).max(initial=0),
        touched.min(initial=np.inf),
        touched.max(initial=0),
    )
    return replace(state, product=product, statistics=statistics)


def _conjugate_step(state: State, step: float, keep: float) -> State:
    direction = state.residual + keep * state.direction
    image = state.residual - state.product + keep * state.image
    moved = _moved(state, state.solution + step * direction, state.residual - step * image)
    return replace(moved, direction=direction, image=image)


def _plain_step(state: State) -> State:
    return _moved(state, state.solution + state.residual, np.asarray(state.product))


def _moved(state: State, solution: Floats, residual: Floats) -> State:
    outgoing = residual * state.scales
    return replace(state, solution=solution, residual=residual, outgoing=outgoing, product=0.0)


def _settle(state: State, threshold: float | None, level: float) -> State:
    """Settle the rows above `threshold`. After a failed solve, all that have a score or source."""
    solution = np.maximum(state.solution, 0)
    if threshold is None:
        solution = np.maximum(solution, state.sources)
    totals = solution.sum(axis=1)
    done = (totals > 0) & (totals >= (threshold or 0))
    solution *= done[:, None]
    return State(
        _with_rows(state.settled, done, solution, level + state.log_units[done]),
        state.scales,
        state.log_units,
        state.gain,
        solution=np.zeros_like(solution),
        residual=state.sources * ~done[:, None],
        outgoing=solution * state.scales,
    )


def _with_rows(
    settled: BlockScores, new: NDArray[np.bool_], rows: Floats, level: Floats | float
) -> BlockScores:
    scores, levels = settled.scores.copy(), settled.levels.copy()
    totals = rows[new].sum(axis=1)
    scores[new] = rows[new] / np.where(totals > 0, totals, 1)[:, None]
    with np.errstate(divide="ignore"):
        levels[new] = np.log(totals) + level
    return BlockScores(scores, levels, settled.reached | new)


def _settled(state: State) -> BlockScores:
    return state.settled

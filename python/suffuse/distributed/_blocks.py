"""Blocks of rows of an adjacency matrix, and the tasks that build them from partitions of edges.

A block's halo is the rows of other blocks that its own rows have edges to.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse.distributed._cluster import Sized, task_runtime
from suffuse.distributed._edges import Numbering, weights_of

Floats = NDArray[np.float64]
# Which edges of a directed graph a node's row holds.
Direction = Literal["out", "in", "both"]


@dataclass(frozen=True)
class Layout:
    """How edges become rows. Block i has the nodes from `bounds[i]` to `bounds[i + 1]`."""

    bounds: NDArray[np.intp]
    directed: bool
    direction: Direction
    unit: float  # Weights are divided by it, so that their sums cannot overflow.
    n_jobs: int | None


@dataclass(frozen=True)
class Piece(Sized):
    """The edges of one partition that one block needs."""

    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    weights: Floats | None
    # A checksum. Its sum over all pieces is 0 if every edge has a reverse edge of equal weight.
    imbalance: int


@dataclass(frozen=True)
class Block(Sized):
    """Consecutive rows in CSR form, with the self-loops apart.

    `indices` point into `columns`: the sorted positions of the block's own nodes and of those
    that they have edges to. `cuts` says where the columns of each block start.
    """

    number: int
    first: int
    indptr: NDArray[np.int32]
    indices: NDArray[np.int32]
    data: Floats | None
    loops: Floats
    columns: NDArray[np.uint32]
    cuts: NDArray[np.intp]
    n_jobs: int | None

    def has(self, rows: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of `rows` are in this block."""
        return (rows >= self.first) & (rows < self.first + len(self.loops))

    def assemble(self, own: NDArray[Any], halo: list[NDArray[Any]]) -> NDArray[Any]:
        """A value for each column, from the block's own values and those of its halo."""
        n_before = np.count_nonzero(np.diff(self.cuts[: self.number + 1]))
        return np.concatenate([*halo[:n_before], own, *halo[n_before:]])

    def multiply(self, dense: Floats) -> Floats:
        """Multiply a matrix that has a row for each column. Self-loops are left out."""
        runtime = task_runtime(self.n_jobs)
        return _core.distributed.multiply(self.indptr, self.indices, self.data, dense, runtime)

    def row_sums(self) -> Floats:
        """Each row's total weight, without its self-loop."""
        return self.multiply(np.ones((len(self.columns), 1)))[:, 0]


def split(partition: pd.DataFrame, numbering: Numbering, layout: Layout) -> list[Piece]:
    """Split a partition's edges by block. An edge between two blocks may go to both."""
    sources, targets = (numbering.positions(partition[end]) for end in ("source", "target"))
    weights = weights_of(partition)
    if layout.directed and layout.direction == "in":
        sources, targets = targets, sources
    pieces = []
    for first, end in pairwise(layout.bounds.tolist()):
        is_needed = (sources >= first) & (sources < end)
        if not layout.directed or layout.direction == "both":
            is_needed |= (targets >= first) & (targets < end)
        rows = np.flatnonzero(is_needed if weights is None else is_needed & (weights > 0))
        scaled = None if weights is None else _scale(weights[rows], layout.unit)
        imbalance = 0
        if weights is not None and not layout.directed:
            own = rows[(sources[rows] >= first) & (sources[rows] < end)]
            imbalance = _imbalance(sources[own], targets[own], weights[own])
        pieces.append(Piece(sources[rows], targets[rows], scaled, imbalance))
    return pieces


def build(number: int, pieces: list[Piece], layout: Layout, symmetric: bool) -> Block:
    """Build one block with the kernel for local graphs, so that repeated edges count the same.

    `symmetric` says whether every edge of the whole graph has a reverse edge of equal weight.
    """
    first, end = layout.bounds[number : number + 2].tolist()
    is_column = np.zeros(layout.bounds[-1], bool)
    is_column[first:end] = True
    for piece in pieces:
        is_column[piece.sources] = is_column[piece.targets] = True
    columns = np.flatnonzero(is_column).astype(np.uint32)
    places = np.cumsum(is_column, dtype=np.uint32) - np.uint32(1)
    weights = [piece.weights for piece in pieces if piece.weights is not None]
    sources = np.concatenate([places[piece.sources] for piece in pieces])
    targets = np.concatenate([places[piece.targets] for piece in pieces])
    if not (layout.directed or symmetric):
        # The kernel sees only this block's edges, which may be symmetric when others are not.
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    csr = _core.graph.from_edges(
        len(columns),
        sources,
        targets,
        np.concatenate(weights) if weights else None,
        layout.directed,
        None,
        task_runtime(layout.n_jobs),
    )
    indptr, indices, data = csr.indptr, csr.indices, csr.data
    if layout.directed and layout.direction == "both":
        values = np.ones(len(indices)) if data is None else data
        matrix = sparse.csr_array((values, indices, indptr), shape=(len(columns),) * 2)
        matrix = matrix + matrix.T
        indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    cuts = np.searchsorted(columns, layout.bounds)
    rows = _own_rows(indptr, indices, data, cuts[number], cuts[number + 1])
    return Block(number, first, *rows, columns, cuts, layout.n_jobs)


def _imbalance(sources: NDArray[np.uint32], targets: NDArray[np.uint32], weights: Floats) -> int:
    """A checksum of the edges, minus that of their reverses."""

    def checksum(starts: NDArray[np.uint32], ends: NDArray[np.uint32]) -> int:
        pairs = pd.util.hash_array(starts.astype(np.uint64) << np.uint64(32) | ends)
        return int(pd.util.hash_array(pairs ^ weights.view(np.uint64)).sum())

    return checksum(sources, targets) - checksum(targets, sources)


def _scale(weights: Floats, unit: float) -> Floats:
    # An edge must not underflow to 0, however light it is.
    return np.maximum(weights / unit, np.finfo(float).tiny)


def _own_rows(
    indptr: NDArray[Any], indices: NDArray[Any], data: Floats | None, first: int, end: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats | None, Floats]:
    """Copies of some rows of a square matrix without self-loops, and the weights of those."""
    span, lengths = slice(indptr[first], indptr[end]), np.diff(indptr[first : end + 1])
    is_link = indices[span] != np.repeat(np.arange(first, end, dtype=np.int32), lengths)
    loops = np.zeros(end - first)
    loops[indices[span][~is_link] - first] = 1 if data is None else data[span][~is_link]
    return (
        np.append(0, np.cumsum(lengths - (loops > 0))).astype(np.int32),
        indices[span][is_link].astype(np.int32, copy=False),
        None if data is None else data[span][is_link],
        loops,
    )

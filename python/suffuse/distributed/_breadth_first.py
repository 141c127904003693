"""One breadth-first search from all labels: whom they reach, how far, and in which components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._cluster import Sized
from suffuse.distributed._graph import BlockGraph, components_of
from suffuse.labelling import SeedStatistics

Tags = NDArray[np.int32]


@dataclass(frozen=True)
class Frontier(Sized):
    """For each node of a block, the number of a label that has reached it, or -1."""

    offer: Tags
    n_reached: int


def seed_statistics(graph: BlockGraph, seeds: NDArray[np.intp], runtime: Runtime) -> SeedStatistics:
    """How the rising `seeds` lie in the graph. All nodes that none reaches are one component."""
    n_labels = len(seeds)
    tags = np.full(len(graph.nodes), -1, np.int32)
    tags[seeds] = np.arange(n_labels)
    frontiers, reached = graph.map(_frontier_of, graph.split(tags)), [n_labels]
    while reached[-1] < len(tags):
        frontiers = graph.checkpoint(frontiers, len(reached))
        frontiers = graph.map(_advance, graph.blocks, frontiers, graph.exchange(frontiers))
        if (total := sum(graph.read(frontiers, "n_reached"))) == reached[-1]:
            break
        reached.append(total)
        if runtime.bar is not None:
            runtime.bar.show("reaching", total, len(tags))

    meetings = graph.map(_meetings, graph.blocks, frontiers, graph.exchange(frontiers), n=n_labels)
    pairs = np.hstack(graph.client.gather(meetings))
    of_label = np.append(components_of(pairs, n_labels), np.int32(n_labels))
    components = of_label[np.concatenate(graph.read(frontiers, "offer"))]
    degrees = np.concatenate(graph.client.gather(graph.map(_degrees, graph.blocks, rows=seeds)))
    # As locally: the median is over all nodes, unless labels reach at most half of them.
    among = len(tags) if 2 * reached[-1] > len(tags) else reached[-1]
    hops = int(np.searchsorted(reached, among / 2, side="right"))
    return SeedStatistics(components, np.maximum(degrees, np.finfo(float).tiny), hops)


def own_rows(block: Block, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which of `rows` the block has."""
    return (rows >= block.first) & (rows < block.first + len(block.loops))


def _frontier_of(tags: Tags) -> Frontier:
    return Frontier(tags, int(np.count_nonzero(tags >= 0)))


def _advance(block: Block, old: Frontier, halo: list[Tags]) -> Frontier:
    heard, new = block.assemble(old.offer, halo)[block.indices], old.offer.copy()
    linked = np.flatnonzero(np.diff(block.indptr))
    new[linked] = np.maximum.reduceat(heard, block.indptr[linked])
    return _frontier_of(np.where(old.offer < 0, new, old.offer))


def _meetings(block: Block, frontier: Frontier, halo: list[Tags], n: int) -> NDArray[Any]:
    """At most `n` pairs of labels that join the same labels as the block's edges do."""
    own = np.repeat(frontier.offer, np.diff(block.indptr))
    heard = block.assemble(frontier.offer, halo)[block.indices]
    meet = own != heard
    components = components_of(np.array([own[meet], heard[meet]]), n)
    return np.array([np.arange(n), np.unique(components, return_index=True)[1][components]])


def _degrees(block: Block, rows: NDArray[np.intp]) -> Floats:
    return (block.row_sums() + block.loops)[rows[own_rows(block, rows)] - block.first]

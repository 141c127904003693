"""One breadth-first search from all labels: whom they reach, how far, and in which components."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from suffuse._runtime import Runtime
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._cluster import Sized
from suffuse.distributed._graph import BlockGraph
from suffuse.propagate._blend.candidates import on_graph
from suffuse.propagate._blend.ground import Ground
from suffuse.propagate._blend.sources import Sources
from suffuse.propagate._labels import KnownLabels

Tags = NDArray[np.int32]


@dataclass(frozen=True)
class Flood(Sized):
    """For each node of a block, the number of a label that has reached it, or -1."""

    offer: Tags
    n_reached: int


class Placed(NamedTuple):
    """The sources on the client, whose ground has no edges, and each block's `Flood`."""

    sources: Sources
    floods: list[Future]


def place_labels(graph: BlockGraph, ground: Ground, known: KnownLabels, runtime: Runtime) -> Placed:
    """The sources of a graph in blocks. All nodes that no label reaches count as one component."""
    n_labels = len(known.rows)
    tags = np.full(len(graph.nodes), -1, np.int32)
    tags[known.rows] = np.arange(n_labels)
    floods, reached = graph.map(_flood_of, graph.split(tags)), [n_labels]
    while reached[-1] < len(tags):
        floods = graph.checkpoint(floods, len(reached))
        floods = graph.map(_advance, graph.blocks, floods, graph.exchange(floods))
        if (total := sum(graph.read(floods, "n_reached"))) == reached[-1]:
            break
        reached.append(total)
        if runtime.bar is not None:
            runtime.bar.show("reaching", total, len(tags))

    meetings = graph.map(_meetings, graph.blocks, floods, graph.exchange(floods), n=n_labels)
    pairs = np.hstack(graph.client.gather(meetings))
    of_label = np.append(_components(pairs, n_labels), np.int32(n_labels))
    components = of_label[np.concatenate(graph.read(floods, "offer"))]
    degrees = graph.map(_degrees, graph.blocks, rows=known.rows)
    roots = np.sqrt(np.maximum(np.concatenate(graph.client.gather(degrees)), np.finfo(float).tiny))
    # As locally: the median is over all nodes, unless labels reach at most half of them.
    among = len(tags) if 2 * reached[-1] > len(tags) else reached[-1]
    candidates = on_graph(int(np.searchsorted(reached, among / 2, side="right")))
    shares = sparse.csr_array(known.shares)
    return Placed(Sources(ground, components, candidates, known.rows, shares, roots), floods)


def own_rows(block: Block, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which of `rows` the block has."""
    return (rows >= block.first) & (rows < block.first + len(block.loops))


def _flood_of(tags: Tags) -> Flood:
    return Flood(tags, int(np.count_nonzero(tags >= 0)))


def _advance(block: Block, old: Flood, halo: list[Tags]) -> Flood:
    heard, new = block.assemble(old.offer, halo)[block.indices], old.offer.copy()
    linked = np.flatnonzero(np.diff(block.indptr))
    new[linked] = np.maximum.reduceat(heard, block.indptr[linked])
    return _flood_of(np.where(old.offer < 0, new, old.offer))


def _meetings(block: Block, flood: Flood, halo: list[Tags], n: int) -> NDArray[Any]:
    """At most `n` pairs of labels that join the same labels as the block's edges do."""
    own = np.repeat(flood.offer, np.diff(block.indptr))
    heard = block.assemble(flood.offer, halo)[block.indices]
    meet = own != heard
    components = _components(np.array([own[meet], heard[meet]]), n)
    return np.array([np.arange(n), np.unique(components, return_index=True)[1][components]])


def _components(pairs: NDArray[Any], n: int) -> Tags:
    links = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(n, n))
    return np.asarray(connected_components(links, directed=False)[1], np.int32)


def _degrees(block: Block, rows: NDArray[np.intp]) -> Floats:
    return (block.row_sums() + block.loops)[rows[own_rows(block, rows)] - block.first]

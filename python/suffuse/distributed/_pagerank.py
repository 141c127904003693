"""PageRank on a cluster, by the power iteration along in-edges."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.results import warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._cluster import Sized
from suffuse.distributed._edges import survey
from suffuse.distributed._graph import BlockGraph, check_layout, edgeless, partition
from suffuse.rank import default_max_iter, read_distribution


@dataclass(frozen=True)
class Walk(Sized):
    """What stays the same for one block. A single number stands for equal shares."""

    degrees: Floats
    jumps: Floats | float
    dangling: Floats | float


@dataclass(frozen=True)
class Scores(Sized):
    """One block's scores, and what each of its nodes offers a link of weight 1."""

    values: Floats
    offer: Floats
    sums: tuple[float, float]  # the change in the last step, and the score on dead ends


def pagerank(
    edges: Any,
    damping: float = 0.85,
    personalization: Any = None,
    tol: float = 1e-8,
    method: Literal["auto", "power"] = "auto",
    *,
    directed: bool = True,
    nodes: Any = None,
    dangling: Any = None,
    start: Any = None,
    max_iter: int | None = None,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """`suffuse.pagerank` on a Dask cluster.

    Parameters
    ----------
    edges : Dask data frame or Parquet path
        The columns `source`, `target` and perhaps `weight`, read as by `Graph.from_edges`.
    damping, personalization, tol, method, dangling, start, max_iter, progress
        As for the local function. Both methods take power steps here.
    directed : bool, default True
        Whether edges lead from source to target only.
    nodes : sequence, optional
        All nodes in the order wanted, with or without edges.
    n_blocks : int, optional
        The number of row blocks; by default one per worker, or as many as their memory needs.
    client : dask.distributed.Client, optional
        By default the current one.
    n_jobs : int, optional
        The threads of each task; by default as many as its worker has.

    Returns
    -------
    Dask data frame
        The columns `node` and `score`. Its `attrs` hold `n_nodes`, `n_blocks`, `n_iter`,
        `converged`, and `halo_bytes` per iteration.
    """
    damping = check_number("damping", damping, 0, 1, "[)")
    tol = check_number("tol", tol, 0)
    power = check_choice("method", method, ("auto", "power")) == "power"
    max_iter = (
        default_max_iter(damping, tol) if max_iter is None else check_integer("max_iter", max_iter)
    )
    check_layout(directed, n_blocks, n_jobs)
    bar = Runtime(n_jobs, progress).bar
    found = survey(edges, client, nodes)
    named = edgeless(found.nodes)
    jumps = read_distribution("personalization", personalization, named)
    dangling, start = (
        read_distribution("dangling", dangling, named),
        read_distribution("start", start, named),
    )
    if start is None and not power:
        start = jumps  # The nodes that jumps cannot reach then stay at exactly 0.

    graph = partition(found, directed=directed, hears="sources", n_blocks=n_blocks, n_jobs=n_jobs)
    equal = 1 / max(len(found.nodes), 1)
    walks = graph.map(
        _walk, _out_degrees(graph), graph.split(jumps), graph.split(dangling), equal=equal
    )
    states = graph.map(_begin, walks, graph.split(start), equal=equal)
    _, stranded = np.sum(graph.read(states, "sums"), axis=0)
    n_iter, converged = 0, len(found.nodes) == 0
    try:
        while n_iter < max_iter and not (converged and tol > 0):
            states = graph.checkpoint(states, n_iter)
            inputs = graph.blocks, walks, states, graph.exchange(states)
            states = graph.map(_step, *inputs, damping=damping, stranded=stranded)
            change, stranded = np.sum(graph.read(states, "sums"), axis=0)
            n_iter, converged = n_iter + 1, bool(damping * change / (1 - damping) <= tol)
            if bar is not None:
                bar.show("PageRank", n_iter, 0)
    finally:
        if bar is not None:
            bar.close()
    if tol > 0 or not power:
        warn_unless_converged("PageRank", converged, n_iter, tol)
    return graph.frame(
        _columns,
        states,
        meta={"score": np.empty(0)},
        n_iter=n_iter,
        converged=converged,
        halo_bytes=8 * graph.halo_rows,
    )


def _out_degrees(graph: BlockGraph) -> list[Future]:
    """The blocks' column sums, each sent to the block that owns the node."""
    sums = graph.map(_column_sums, graph.blocks)
    shares: list[list[tuple[Future, Future]]] = [[] for _ in graph.blocks]
    for own, route in zip(sums, graph.routes, strict=True):
        speakers = [speaker for speaker, _ in route]
        parts = graph.client.map(_share, [own] * len(route), speakers, pure=False)
        for (speaker, rows), share in zip(route, parts, strict=True):
            shares[speaker].append((rows, share))
    return graph.map(_add_up, graph.blocks, sums, shares)


def _column_sums(block: Block) -> list[Floats]:
    sums = np.bincount(block.indices, block.data, len(block.columns)).astype(np.float64)
    return np.split(sums, block.cuts[1:-1])


def _share(sums: list[Floats], number: int) -> Floats:
    return sums[number]


def _add_up(block: Block, sums: list[Floats], shares: list[tuple[NDArray[Any], Floats]]) -> Floats:
    degrees = sums[block.number] + block.loops
    for rows, share in shares:
        degrees[rows] += share
    return degrees


def _walk(degrees: Floats, jumps: Floats | None, dangling: Floats | None, equal: float) -> Walk:
    landing = equal if jumps is None else jumps
    return Walk(degrees, landing, landing if dangling is None else dangling)


def _begin(walk: Walk, start: Floats | None, equal: float) -> Scores:
    return _publish(walk, np.full(len(walk.degrees), equal) if start is None else start, np.inf)


def _step(
    block: Block, walk: Walk, old: Scores, halo: list[Floats], damping: float, stranded: float
) -> Scores:
    inflow = block.multiply(block.assemble(old.offer, halo)[:, None])[:, 0]
    inflow += block.loops * old.offer
    new = damping * inflow + ((1 - damping) * walk.jumps + damping * stranded * walk.dangling)
    return _publish(walk, new, np.abs(new - old.values).sum())


def _publish(walk: Walk, values: Floats, change: float) -> Scores:
    is_dead_end = walk.degrees == 0
    offer = values / np.where(is_dead_end, np.inf, walk.degrees)
    return Scores(values, offer, (change, (values * is_dead_end).sum()))


def _columns(scores: Scores) -> dict[str, Floats]:
    return {"score": scores.values}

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
from suffuse.distributed._edges import check_edges
from suffuse.distributed._graph import BlockGraph, check_layout, edgeless, partition
from suffuse.rank import default_max_iter, read_distribution


@dataclass(frozen=True)
class Transitions(Sized):
    """One block's out-degrees, and its shares of the restarts and of the dangling nodes' score.

    A single number stands for equal shares.
    """

    degrees: Floats
    restarts: Floats | float
    dangling: Floats | float


@dataclass(frozen=True)
class Scores(Sized):
    """One block's scores, and the same divided by the out-degrees."""

    values: Floats
    outgoing: Floats
    sums: tuple[float, float]  # The change in the last step, and the dangling nodes' score.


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
    found = check_edges(edges, client, nodes)
    named = edgeless(found.nodes)
    restarts = read_distribution("personalization", personalization, named)
    dangling = read_distribution("dangling", dangling, named)
    start = read_distribution("start", start, named)
    if start is None and not power:
        start = restarts  # The nodes that no restart reaches then stay at exactly 0.

    graph = partition(found, directed=directed, direction="in", n_blocks=n_blocks, n_jobs=n_jobs)
    equal = 1 / max(len(found.nodes), 1)
    transitions = graph.map(
        _transitions, _out_degrees(graph), graph.split(restarts), graph.split(dangling), equal=equal
    )
    states = graph.map(_begin, transitions, graph.split(start), equal=equal)
    _, dangling_score = np.sum(graph.read(states, "sums"), axis=0)
    n_iter, converged = 0, len(found.nodes) == 0
    try:
        while n_iter < max_iter and not (converged and tol > 0):
            states = graph.checkpoint(states, n_iter)
            inputs = graph.blocks, transitions, states, graph.exchange(states)
            states = graph.map(_step, *inputs, damping=damping, dangling_score=dangling_score)
            change, dangling_score = np.sum(graph.read(states, "sums"), axis=0)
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
        senders = [sender for sender, _ in route]
        parts = graph.client.map(_share, [own] * len(route), senders, pure=False)
        for (sender, rows), share in zip(route, parts, strict=True):
            shares[sender].append((rows, share))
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


def _transitions(
    degrees: Floats, restarts: Floats | None, dangling: Floats | None, equal: float
) -> Transitions:
    landing = equal if restarts is None else restarts
    return Transitions(degrees, landing, landing if dangling is None else dangling)


def _begin(transitions: Transitions, start: Floats | None, equal: float) -> Scores:
    return _scores(
        transitions, np.full(len(transitions.degrees), equal) if start is None else start, np.inf
    )


def _step(
    block: Block,
    transitions: Transitions,
    old: Scores,
    halo: list[Floats],
    damping: float,
    dangling_score: float,
) -> Scores:
    inflow = block.multiply(block.assemble(old.outgoing, halo)[:, None])[:, 0]
    inflow += block.loops * old.outgoing
    new = damping * inflow + (
        (1 - damping) * transitions.restarts + damping * dangling_score * transitions.dangling
    )
    return _scores(transitions, new, np.abs(new - old.values).sum())


def _scores(transitions: Transitions, values: Floats, change: float) -> Scores:
    is_dangling = transitions.degrees == 0
    outgoing = values / np.where(is_dangling, np.inf, transitions.degrees)
    return Scores(values, outgoing, (change, (values * is_dangling).sum()))


def _columns(scores: Scores) -> dict[str, Floats]:
    return {"score": scores.values}

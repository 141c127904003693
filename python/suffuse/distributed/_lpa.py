"""Communities by synchronous label propagation on a cluster."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_seed
from suffuse._base.errors import ConvergenceWarning, warn
from suffuse._base.runtime import Runtime
from suffuse.community import SYNCHRONOUS_ROUNDS, community_ids, read_assignment, with_sorted_ids
from suffuse.distributed._blocks import Block
from suffuse.distributed._cluster import Sized, no_distributed_form, task_runtime
from suffuse.distributed._edges import check_edges
from suffuse.distributed._graph import check_layout, edgeless, partition

Communities = NDArray[np.uint32]


@dataclass(frozen=True)
class Round(Sized):
    """A block's labels now and one round ago.

    `repeats` says whether they equal those of one round ago, and those of two rounds ago.
    """

    outgoing: Communities
    earlier: Communities | None
    fixed: NDArray[np.bool_]
    repeats: tuple[bool, bool] = (False, False)


def lpa(
    edges: Any,
    schedule: Literal["synchronous"] = "synchronous",
    ties: Literal["random", "smallest"] = "random",
    *,
    directed: bool = False,
    nodes: Any = None,
    initial: Any = None,
    fixed: Any = None,
    max_iter: int | None = None,
    seed: int = 0,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """`suffuse.lpa` with the synchronous schedule, on a Dask cluster.

    Parameters
    ----------
    edges : Dask data frame or Parquet path
        The columns `source`, `target` and perhaps `weight`, read as by `Graph.from_edges`.
    schedule : {"synchronous"}
        The asynchronous schedule has no distributed form.
    ties, initial, fixed, max_iter, seed, progress
        As for the local function, which finds and numbers the same communities.
    directed, nodes
        As for `Graph.from_edges`.
    n_blocks, client, n_jobs
        As for `suffuse.distributed.pagerank`.

    Returns
    -------
    Dask data frame
        The columns `node` and `community`. Its `attrs` hold `n_nodes`, `n_blocks`, `n_iter`,
        `converged`, `oscillating`, `n_communities`, and `halo_bytes` per round.
    """
    if check_choice("schedule", schedule, ("asynchronous", "synchronous")) != "synchronous":
        raise no_distributed_form('schedule="asynchronous"', 'use "synchronous", or suffuse.lpa')
    smallest = check_choice("ties", ties, ("random", "smallest")) == "smallest"
    max_iter = SYNCHRONOUS_ROUNDS if max_iter is None else check_integer("max_iter", max_iter, 1)
    check_layout(directed, n_blocks, n_jobs)
    seed, bar = check_seed(seed), Runtime(n_jobs, progress).bar
    found = check_edges(edges, client, nodes)
    start = with_sorted_ids(read_assignment(initial, fixed, edgeless(found.nodes)))
    own = len(start.ids) + np.arange(len(found.nodes))
    labels = np.where(start.codes < 0, own, start.codes).astype(np.uint32)

    graph = partition(found, directed=directed, direction="both", n_blocks=n_blocks, n_jobs=n_jobs)
    states = graph.map(Round, graph.split(labels), graph.split(None), graph.split(start.fixed))
    n_iter, converged, oscillating = 0, False, False
    try:
        while n_iter < max_iter and not (converged or oscillating):
            states = graph.checkpoint(states, n_iter)
            halos = graph.exchange(states)
            states = graph.map(_vote, graph.blocks, states, halos, smallest=smallest, seed=seed)
            converged, is_back = np.all(graph.read(states, "repeats"), axis=0).tolist()
            n_iter, oscillating = n_iter + 1, is_back and not converged
            if bar is not None:
                bar.show("propagating labels", n_iter, 0)
    finally:
        if bar is not None:
            bar.close()
    if oscillating:
        message = "the labels oscillate between two states, as the synchronous schedule may"
        warn(message, code="labels_oscillate", category=ConvergenceWarning)
    elif not converged:
        warn(
            f"the labels did not settle in {n_iter} rounds",
            "raise max_iter",
            code="not_converged",
            category=ConvergenceWarning,
        )

    # Stopping early must not change which of two alternating states comes out.
    last = "earlier" if oscillating and (max_iter - n_iter) % 2 else "outgoing"
    codes, origins = pd.factorize(np.concatenate(graph.read(states, last)))
    communities = community_ids(origins, start.ids)[codes] if len(start.ids) else codes
    return graph.frame(
        _columns,
        graph.split(communities),
        meta=_columns(communities[:0]),
        n_iter=n_iter,
        converged=converged,
        oscillating=oscillating,
        n_communities=len(origins),
        halo_bytes=4 * graph.halo_rows,
    )


def _vote(block: Block, old: Round, halo: list[Communities], smallest: bool, seed: int) -> Round:
    first, end = block.cuts[block.number : block.number + 2].tolist()
    runtime = task_runtime(block.n_jobs)
    # The kernel takes a square matrix, in which the other blocks' nodes get empty rows.
    indptr = np.pad(block.indptr, (first, len(block.columns) - end), "edge").view(np.uint32)
    data = np.ones(len(block.indices)) if block.data is None else block.data
    square = _core.graph.from_rows(indptr, block.indices.view(np.uint32), data, None, runtime)
    received = block.assemble(old.outgoing, halo)
    new = _core.distributed.vote(
        square, (first, end), block.first, received, smallest, seed, runtime
    )
    new[old.fixed] = old.outgoing[old.fixed]
    is_back = old.earlier is not None and np.array_equal(new, old.earlier)
    return Round(new, old.outgoing, old.fixed, (np.array_equal(new, old.outgoing), is_back))


def _columns(communities: NDArray[Any]) -> dict[str, Any]:
    return {"community": pd.Series(communities, dtype=communities.dtype).array}

"""A graph whose blocks of rows live on the workers, and the exchange of rows between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, Future
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from suffuse._base.checks import check_integer
from suffuse._base.runtime import Runtime
from suffuse.distributed._blocks import Block, Direction, Layout, build, split
from suffuse.distributed._cluster import workers_of
from suffuse.distributed._edges import CheckedEdges, Numbering
from suffuse.graph import Graph, Names, check_directed

# Dask remembers the tasks of at most this many iterations.
CHECKPOINT_EVERY = 50
_MOST_BLOCKS = 1024
_MOST_ENTRIES = 2**27
# While a block is built, an edge takes about 30 bytes, or 60 with a weight. That may fill a
# quarter of a worker's memory.
_BYTES_PER_EDGE = {False: 4 * 30, True: 4 * 60}


@dataclass(frozen=True)
class BlockGraph:
    """Handles to the blocks. Here and in every list of futures, entry i concerns block i."""

    client: Client
    nodes: Names
    layout: Layout
    # The address of each block's worker.
    addresses: list[str]
    blocks: list[Future]
    # For each block, the blocks that send it rows, each with the positions of those rows.
    routes: list[list[tuple[int, Future]]]
    halo_rows: int
    largest_weight: float

    @property
    def bounds(self) -> NDArray[np.intp]:
        return self.layout.bounds

    def map(self, task: Callable[..., Any], *arguments: Sequence[Any], **same: Any) -> list[Future]:
        """Run `task` for each block on the block's worker, with an entry of each argument."""
        return _submit_all(self.client, self.addresses, task, *arguments, **same)

    def split(self, values: NDArray[Any] | None) -> list[Any]:
        """Each block's part of an array that has a row for every node."""
        return [None if values is None else values[a:b] for a, b in pairwise(self.bounds)]

    def exchange(self, states: list[Future]) -> list[list[Future]]:
        """For each block, its halo: the rows that it needs of the other states' `outgoing`."""
        senders = [sender for route in self.routes for sender, _ in route]
        addresses, offers = [self.addresses[i] for i in senders], [states[i] for i in senders]
        wanted = [rows for route in self.routes for _, rows in route]
        cuts = iter(_submit_all(self.client, addresses, _cut, offers, wanted))
        return [list(islice(cuts, len(route))) for route in self.routes]

    def read(self, states: list[Future], name: str) -> list[Any]:
        """Bring one attribute of each state to the client."""
        return self.client.gather(self.map(_attribute, states, name=name))

    def checkpoint(self, states: list[Future], n_iter: int) -> list[Future]:
        """The same states, at intervals as new tasks, so that Dask can forget their history."""
        if n_iter == 0 or n_iter % CHECKPOINT_EVERY:
            return states
        pairs = zip(self.addresses, states, strict=True)
        return [
            _submit(self.client, address, _identity, state.result()) for address, state in pairs
        ]

    def frame(self, task: Callable[..., Any], *arguments: Any, meta: Any, **attrs: Any) -> Any:
        """The column `node`, then those that `task` gives for each block. `attrs` are added."""
        names = as_column(self.nodes)
        spans = list(pairwise(self.bounds))
        parts = self.map(_named, [names.iloc[a:b] for a, b in spans], self.map(task, *arguments))
        with dask.config.set({"dataframe.convert-string": False}):
            frame = dd.from_delayed(parts, meta=_named(names.iloc[:0], meta), verify_meta=False)
        frame.attrs = {"n_nodes": len(self.nodes), "n_blocks": len(self.blocks), **attrs}
        return frame


def as_column(values: NDArray[Any]) -> pd.Series:
    """A column whose type does not depend on which of its rows a partition has."""
    column = pd.Series(values)
    is_text = column.dtype == object and pd.api.types.infer_dtype(column) == "string"
    return column.astype("string") if is_text else column


def edgeless(nodes: Names) -> Graph:
    """A graph without edges, so that arguments that name nodes are read by the local code."""
    graph = Graph(sparse.csr_array((len(nodes),) * 2), directed=True)
    return Graph._from_csr(graph.csr, directed=True, nodes=nodes)


def components_of(pairs: NDArray[Any], n: int) -> NDArray[np.int32]:
    """The component of each of `n` nodes, given two rows of the ends of edges."""
    links = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(n, n))
    return np.asarray(connected_components(links, directed=False)[1], np.int32)


def check_layout(directed: Any, n_blocks: Any, n_jobs: Any) -> None:
    """Refuse bad options before any edge is read."""
    check_directed(directed)
    Runtime(n_jobs)
    if n_blocks is not None:
        check_integer("n_blocks", n_blocks, 1, _MOST_BLOCKS)


def partition(
    edges: CheckedEdges,
    *,
    directed: bool = False,
    direction: Direction = "out",
    n_blocks: int | None = None,
    n_jobs: int | None = None,
) -> BlockGraph:
    """Build the blocks on the workers. The graph serves any number of solves."""
    client, workers = edges.client, workers_of(edges.client)
    one_sided = directed and direction != "both"
    n_blocks = n_blocks or _enough_blocks(edges, one_sided, workers)
    addresses = [list(workers)[number % len(workers)] for number in range(n_blocks)]
    sides = [int(direction == "in")] if one_sided else [0, 1]
    # A power of two divides exactly, so weights that were equal or unequal stay so.
    largest = max(summary.largest_weight for summary in edges.summaries)
    unit = math.ldexp(1, math.frexp(largest)[1] - 1)
    layout = Layout(_balance(edges, sides, n_blocks), bool(directed), direction, unit, n_jobs)

    numbering = _submit(client, addresses[0], Numbering, edges.nodes)
    split_later = dask.delayed(split, nout=n_blocks)
    constant = dask.delayed(layout, traverse=False)
    by_partition = [split_later(part, numbering, constant) for part in edges.partitions]
    pieces = client.compute([piece for part in by_partition for piece in part])
    symmetric = True
    if edges.weighted and not directed:
        imbalances = client.gather(client.map(_attribute, pieces, name="imbalance"))
        symmetric = sum(imbalances) % 2**64 == 0
    waiting = {number: pieces[number::n_blocks] for number in range(n_blocks)}
    del pieces
    blocks: list[Future] = []
    outlines = []
    # One block per worker at a time, or workers would fetch the pieces of all their blocks at once.
    for first in range(0, n_blocks, len(workers)):
        wave = range(first, min(first + len(workers), n_blocks))
        blocks += [
            _submit(client, addresses[i], build, i, waiting.pop(i), layout, symmetric) for i in wave
        ]
        outlines += client.gather(
            [_submit(client, addresses[i], _outline, blocks[i]) for i in wave]
        )

    counts = np.array([counts for counts, _ in outlines])
    np.fill_diagonal(counts, 0)
    routes = _routes(client, addresses, blocks, counts, layout)
    heaviest = max(weight for _, weight in outlines) or 1.0
    return BlockGraph(
        client, edges.nodes, layout, addresses, blocks, routes, int(counts.sum()), heaviest
    )


def _routes(
    client: Client, addresses: list[str], blocks: list[Future], counts: NDArray[Any], layout: Layout
) -> list[list[tuple[int, Future]]]:
    """Tell each block, once, which of its rows each other block wants."""
    receivers, senders = (side.tolist() for side in np.nonzero(counts))
    asking = [blocks[i] for i in receivers], senders, layout.bounds[senders].tolist()
    wanted = _submit_all(client, [addresses[i] for i in receivers], _wanted, *asking)
    wanted = _submit_all(client, [addresses[i] for i in senders], _identity, wanted)
    routes: list[list[tuple[int, Future]]] = [[] for _ in blocks]
    for receiver, sender, rows in zip(receivers, senders, wanted, strict=True):
        routes[receiver].append((sender, rows))
    return routes


def _enough_blocks(edges: CheckedEdges, one_sided: bool, workers: dict[str, dict[str, Any]]) -> int:
    """The fewest blocks that fit in memory, with the same number on each worker."""
    n_entries = sum(summary.n_rows for summary in edges.summaries) * (1 if one_sided else 2)
    limits = [worker["memory_limit"] for worker in workers.values() if worker["memory_limit"]]
    most = min([_MOST_ENTRIES, *(limit // _BYTES_PER_EDGE[edges.weighted] for limit in limits)])
    return len(workers) * max(1, math.ceil(n_entries / most / len(workers)))


def _balance(edges: CheckedEdges, sides: list[int], n_blocks: int) -> NDArray[np.intp]:
    """Bounds that give each block about as many nodes and edges, judged by the samples."""
    costs, numbering = np.ones(len(edges.nodes)), Numbering(edges.nodes)
    for summary in edges.summaries:
        for names in [summary.sample[side] for side in sides] if summary.sample else []:
            np.add.at(costs, numbering.positions(names), summary.n_rows / len(names))
    inner = np.searchsorted(np.cumsum(costs), costs.sum() * np.arange(1, n_blocks) / n_blocks)
    return np.concatenate([[0], inner, [len(costs)]])


def _submit(client: Client, address: str, task: Any, *arguments: Any) -> Future:
    return _submit_all(client, [address], task, *([argument] for argument in arguments))[0]


def _submit_all(
    client: Client, addresses: list[str], task: Any, *arguments: Sequence[Any], **same: Any
) -> list[Future]:
    """Submit one task for each entry of `addresses`. If that worker is lost, any other will do."""
    futures: dict[int, Future] = {}
    # `Client.map` would store a large keyword argument under its bare name, which calls share.
    task = partial(task, **same)
    # Vectors over the nodes travel in tasks on purpose, so that Dask can send them again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        for address in dict.fromkeys(addresses):
            calls = [call for call, other in enumerate(addresses) if other == address]
            own = ([argument[call] for call in calls] for argument in arguments)
            # `pure=False` only avoids hashing the arguments for a key.
            sent = client.map(task, *own, workers=[address], allow_other_workers=True, pure=False)
            futures.update(zip(calls, sent, strict=True))
    return [futures[call] for call in range(len(addresses))]


def _identity(value: Any) -> Any:
    return value


def _attribute(state: Any, name: str) -> Any:
    return getattr(state, name)


def _outline(block: Block) -> tuple[NDArray[np.intp], float]:
    """How many columns the block has in each block, and its largest weight."""
    link = float(len(block.indices) > 0) if block.data is None else block.data.max(initial=0)
    return np.diff(block.cuts), float(block.loops.max(initial=link))


def _wanted(block: Block, sender: int, start: int) -> NDArray[np.uint32]:
    return block.columns[block.cuts[sender] : block.cuts[sender + 1]] - np.uint32(start)


def _cut(state: Any, rows: NDArray[np.uint32]) -> NDArray[Any]:
    return state.outgoing.take(rows, axis=0)


def _named(names: pd.Series, columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"node": names, **columns}, index=names.index)

"""Overlapping communities by speaker-listener label propagation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_memory, check_number, check_seed
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph

_MAX_ITERATIONS = 2**31 - 1
_BYTES_PER_LABEL = 4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Cover(Result):
    """Communities that may overlap. Every node is in at least one.

    `to_frame` gives one row for each membership: `node`, `community` and `strength`.

    Attributes
    ----------
    memberships : sparse array of shape (n, n_communities)
        The strength of each membership: the share of the node's memory that holds the
        community's label. Communities are numbered in the order of their first nodes.
    threshold : float
        The share below which labels were dropped.
    n_iter : int
        The number of rounds.
    """

    memberships: sparse.csr_array
    threshold: float
    n_iter: int
    _graph: Graph
    # The weight from i to j counts how often node j's initial label is in node i's memory.
    _memories: Graph

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: state[name] for name in self.__dataclass_fields__})
        for array in (self.memberships.data, self.memberships.indices, self.memberships.indptr):
            array.flags.writeable = False

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return int(self.memberships.shape[1])

    @property
    def communities(self) -> list[NDArray[np.int32]]:
        """The positions of each community's nodes, sorted. `nodes[positions]` gives the names."""
        return list(self._members)

    def with_threshold(self, threshold: float, *, n_jobs: int | None = None) -> "Cover":
        """The cover at another threshold, computed from the same run.

        Examples
        --------
        >>> import suffuse as sf
        >>> ring = sf.Graph.from_edges([0, 1, 2, 3, 4], [1, 2, 3, 4, 0])
        >>> sf.slpa(ring).with_threshold(0.5).memberships.nnz  # One for each node.
        5
        """
        threshold = check_number("threshold", threshold, 0, 1)
        return _cover(self._graph, self._memories, threshold, self.n_iter, Runtime(n_jobs))

    @cached_property
    def _members(self) -> tuple[NDArray[np.int32], ...]:
        columns = self.memberships.tocsc()
        columns.indices.flags.writeable = False
        return tuple(columns.indices[start:end] for start, end in pairwise(columns.indptr))

    def _columns(self) -> dict[str, NDArray[Any]]:
        rows = self.memberships
        nodes = np.repeat(self.nodes, np.diff(rows.indptr))
        return {"node": nodes, "community": rows.indices, "strength": rows.data}

    def _summary(self) -> dict[str, object]:
        n_overlapping = int(np.count_nonzero(np.diff(self.memberships.indptr) > 1))
        facts = {"n_communities": self.n_communities, "n_overlapping": n_overlapping}
        return super()._summary() | facts


def slpa(
    graph: GraphLike,
    iterations: int = 100,
    threshold: float = 0.1,
    speaker: Literal["frequency", "latest"] = "frequency",
    listener: Literal["popular", "proportional"] = "popular",
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Cover:
    """Find overlapping communities by speaker-listener label propagation.

    Every node has a memory of labels, which starts with its own. In each round the nodes take
    turns, in a random order, to receive one label from each neighbour and store one of them. Each
    connected set of nodes that hold a label often enough is a community, unless it lies within
    another.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
        In a directed graph a node listens to its out-neighbours. Self-loops are ignored.
    iterations : int, default 100
        The number of rounds. Each takes 4 bytes per node.
    threshold : float, default 0.1
        A node keeps the labels that fill at least this share of its memory, and always the
        most frequent. 0.5 or more gives a partition.
    speaker : {"frequency", "latest"}
        A node sends a random label from its memory, or the one that it stored last.
    listener : {"popular", "proportional"}
        A node stores the label that it received with the most weight, or samples one by weight.
    seed : int, default 0
        The same seed gives the same result for any `n_jobs`.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.
    progress : bool, default False
        Whether to draw a progress bar.

    Returns
    -------
    Cover

    Examples
    --------
    >>> import numpy as np, suffuse as sf
    >>> cliques = np.zeros((15, 15))
    >>> cliques[:8, :8] = cliques[7:, 7:] = 1  # Node 7 is in both.
    >>> [nodes.tolist() for nodes in sf.slpa(cliques).communities]
    [[0, 1, 2, 3, 4, 5, 6, 7], [7, 8, 9, 10, 11, 12, 13, 14]]
    """
    iterations = check_integer("iterations", iterations, 1, _MAX_ITERATIONS)
    threshold = check_number("threshold", threshold, 0, 1)
    latest = check_choice("speaker", speaker, ("frequency", "latest")) == "latest"
    proportional = check_choice("listener", listener, ("popular", "proportional")) != "popular"
    seed, runtime = check_seed(seed), Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    job = f"SLPA with {iterations:,} iterations on {graph.n_nodes:,} nodes"
    check_memory(job, _BYTES_PER_LABEL * graph.n_nodes * (iterations + 1), "lower iterations")
    counts = _core.lpa.memories(graph.csr, iterations, latest, proportional, seed, runtime)
    return _cover(graph, Graph._from_csr(counts, directed=True), threshold, iterations, runtime)


def _cover(graph: Graph, memories: Graph, threshold: float, n_iter: int, runtime: Runtime) -> Cover:
    strengths, communities, indptr = _core.lpa.cover(graph.csr, memories.csr, threshold, runtime)
    shape = (graph.n_nodes, int(communities.max(initial=-1)) + 1)
    return Cover(
        nodes=graph.nodes,
        memberships=sparse.csr_array((strengths, communities, indptr), shape=shape),
        threshold=threshold,
        n_iter=n_iter,
        _graph=graph,
        _memories=memories,
    )

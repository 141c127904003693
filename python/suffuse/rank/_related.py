"""Personalised PageRank for many sources at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_number
from suffuse._base.errors import InputTypeError
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph

_BYTES_PER_ENTRY = 44
# The share of a node's residual that is credited to its score. Of that residual, 1 - damping stops
# at the node at once, and some more returns to it later.
_RESIDUAL_SHARE = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Related(Result):
    """The nodes of highest personalised PageRank, with a row for each source.

    `to_frame` gives one row for each source and related node: `node`, `related` and `score`.

    Attributes
    ----------
    indices : ndarray of shape (n_sources, k)
        Positions in `nodes`, best first, without the source. If fewer than k nodes can be
        reached, -1 fills the row.
    scores : ndarray of shape (n_sources, k)
        Their personalised PageRanks, and 0 where the index is -1.
    errors : ndarray of shape (n_sources, k)
        A bound on the absolute error of each score, apart from rounding.
    sources : ndarray of shape (n_sources,)
        The position of each row's source.
    nodes : ndarray of shape (n,)
        The names of all nodes of the graph.
    """

    indices: NDArray[np.int32]
    scores: NDArray[np.float64]
    errors: NDArray[np.float64]
    sources: NDArray[np.int32]

    def _columns(self) -> dict[str, NDArray[Any]]:
        found = self.indices >= 0
        return {
            "node": self.nodes[self.sources.repeat(found.sum(axis=1))],
            "related": self.nodes[self.indices[found]],
            "score": self.scores[found],
        }

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_sources": len(self.sources), "k": self.indices.shape[1]}


def personalized_pagerank(
    graph: GraphLike,
    sources: Any = None,
    k: int = 10,
    *,
    damping: float = 0.85,
    tol: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Related:
    """Find the `k` nodes of highest personalised PageRank for each source, by local push.

    The scores approach those of ``pagerank(graph, personalization={source})``.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
        The walker follows an edge with probability proportional to its weight.
    sources : sequence, optional
        The names of nodes; by default all.
    k : int, default 10
        The number of nodes to find for each source. The source itself is left out.
    damping : float, default 0.85
        The probability of following an edge rather than returning to the source; below 1.
    tol : float, optional
        The residual that may remain at a node, per edge and relative to the k-th score. Lower
        values are slower and more accurate, and the result's `errors` bound the error. The default
        is 0.005, a tenth of that for a directed graph, and less for a small graph.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.
    progress : bool, default False
        Whether to count the sources on standard error.

    Returns
    -------
    Related

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges(["a", "b", "c"], ["b", "c", "d"])
    >>> near = sf.personalized_pagerank(path, ["a", "d"], k=2)
    >>> near.nodes[near.indices].tolist()
    [['b', 'c'], ['c', 'b']]
    """
    k = check_integer("k", k, 1)
    damping = check_number("damping", damping, 0, 1, "[)")
    runtime = Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    tol = _default_tol(graph) if tol is None else check_number("tol", tol, 0, 1, "(]")
    if sources is None:
        positions = np.arange(graph.n_nodes, dtype=np.int32)
    elif isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        raise InputTypeError(
            f"sources must be a list of nodes, such as [{sources!r}]",
            code="bad_type",
            argument="sources",
        )
    else:
        positions = graph.positions(sources, "sources").astype(np.int32)
    job = f"a result of {k:,} nodes for each of {len(positions):,} sources"
    check_memory(job, _BYTES_PER_ENTRY * k * len(positions), "lower k, or give fewer sources")
    indices, scores, errors = _core.rank.related_nodes(
        graph.csr,
        graph.directed,
        positions,
        k=k,
        damping=damping,
        tol=tol,
        # Young's optimal over-relaxation factor is only sure to converge on a symmetric system.
        relaxation=1.0 if graph.directed else 2 / (1 + math.sqrt(1 - damping**2)),
        incoming_share=_RESIDUAL_SHARE,
        runtime=runtime,
    )
    return Related(
        nodes=graph.nodes,
        indices=indices.reshape(-1, k),
        scores=scores.reshape(-1, k),
        errors=errors.reshape(-1, k),
        sources=positions,
    )


def _default_tol(graph: Graph) -> float:
    """A small graph gets a tighter tolerance, as each digit then costs only a few more sweeps."""
    # The kernel corrects the scores by the residuals only if the graph is undirected.
    usual = 0.0005 if graph.directed else 0.005
    return usual * min(1.0, max(graph.csr.n_entries, 1000) / 100_000) ** 2

"""Personalised PageRank for many sources at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_number
from suffuse._base.display import as_html
from suffuse._base.results import Backend, Result
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph, GraphLike, as_graph

_BYTES_PER_ENTRY = 44
# Of the walkers about to reach a node, 1 - damping stop there at once, and others come back.
_LINGERING = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Related(Result):
    """The nodes of highest personalised PageRank, with a row for each source.

    Attributes
    ----------
    indices : ndarray of shape (n_sources, k)
        Positions in `nodes`, best first, without the source. If fewer than k nodes can be
        reached, -1 fills the row.
    scores : ndarray of shape (n_sources, k)
        Their personalised PageRanks; 0 beside -1.
    errors : ndarray of shape (n_sources, k)
        No exact score is further than this from the one given, rounding aside.
    sources : ndarray of shape (n_sources,)
        The position of each row's source.
    nodes : ndarray of shape (n,)
        The names of all nodes of the graph.
    """

    indices: NDArray[np.int32]
    scores: NDArray[np.float64]
    errors: NDArray[np.float64]
    sources: NDArray[np.int32]

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """One row for each source and related node: `node`, `related` and `score`.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"}
            The library whose data frame is returned.
        """
        return self._pairs().to_frame(backend)

    def _repr_html_(self) -> str:
        pairs = self._pairs()
        columns = {"node": pairs.nodes, **pairs._columns()}
        return as_html(type(self).__name__, self._summary(), columns, slice(5))

    def _pairs(self) -> "_Pairs":
        found = self.indices >= 0
        return _Pairs(
            nodes=self.nodes[self.sources.repeat(found.sum(axis=1))],
            related=self.nodes[self.indices[found]],
            scores=self.scores[found],
        )

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_sources": len(self.sources), "k": self.indices.shape[1]}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Pairs(Result):
    related: NDArray[Any]
    scores: NDArray[np.float64]

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"related": self.related, "score": self.scores}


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
    """Find the `k` nodes that a walker from each source visits most, by local push.

    The scores approach those of ``pagerank(graph, personalization={source})``.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
        The walker follows an edge with a chance in proportion to its weight.
    sources : sequence, optional
        The names of nodes; by default all.
    k : int, default 10
        The nodes wanted for each source, which is itself left out.
    damping : float, default 0.85
        The chance of following an edge rather than returning to the source; below 1.
    tol : float, optional
        A node may leave `tol` times the k-th score unfollowed for each of its edges. Lower values
        are slower and more exact; the result's `errors` bound what is left. By default 0.005, a
        tenth of that if directed, and less in a small graph, where exactness costs little.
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
        places = np.arange(graph.n_nodes, dtype=np.int32)
    elif isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        raise TypeError(f"sources must be a list of nodes, such as [{sources!r}]")
    else:
        places = graph.positions(sources, "sources").astype(np.int32)
    job = f"a result of {k:,} nodes for each of {len(places):,} sources"
    check_memory(job, _BYTES_PER_ENTRY * k * len(places), "lower k, or give fewer sources")
    indices, scores, errors = _core.rank.related_nodes(
        graph.csr,
        graph.directed,
        places,
        k=k,
        damping=damping,
        tol=tol,
        # Young's best factor of over-relaxation, which only a symmetric system is sure to bear.
        relaxation=1.0 if graph.directed else 2 / (1 + math.sqrt(1 - damping**2)),
        lingering=_LINGERING,
        runtime=runtime,
    )
    return Related(
        nodes=graph.nodes,
        indices=indices.reshape(-1, k),
        scores=scores.reshape(-1, k),
        errors=errors.reshape(-1, k),
        sources=places,
    )


def _default_tol(graph: Graph) -> float:
    """Once a push covers the whole graph, each further digit costs only a few more sweeps."""
    # The kernel counts in what is about to reach a node only if the graph is undirected.
    usual = 0.0005 if graph.directed else 0.005
    return usual * min(1.0, max(graph.csr.n_entries, 1000) / 100_000) ** 2

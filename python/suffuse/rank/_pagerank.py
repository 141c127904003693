"""PageRank."""

import math
import sys
from typing import Any, Literal

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.results import warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.graph import GraphLike, as_graph
from suffuse.rank._ranking import Ranking
from suffuse.rank._shares import as_shares

_MOST_ITERATIONS = 100_000


def pagerank(
    graph: GraphLike,
    damping: float = 0.85,
    personalization: Any = None,
    tol: float = 1e-8,
    method: Literal["auto", "power"] = "auto",
    *,
    dangling: Any = None,
    start: Any = None,
    max_iter: int | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Ranking:
    """Score each node by the share of its time that a random walker spends there.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
        The walker follows an edge with a chance in proportion to its weight.
    damping : float, default 0.85
        The chance of following an edge rather than jumping; at least 0 and below 1.
    personalization : vector, mapping, list of nodes or Ranking, optional
        Where jumps land; by default on any node. Weights are divided by their sum. As many
        numbers as there are nodes are a vector; a set is always nodes.
    tol : float, default 1e-8
        A bound on the sum of the scores' absolute errors, rounding aside.
    method : {"auto", "power"}
        "power" is the plain iteration from equal scores. With ``tol=0`` it runs exactly
        `max_iter` steps, and does not warn.
    dangling : as `personalization`, optional
        Where the walker goes from a node without out-edges; by default where jumps land.
    start : as `personalization`, optional
        Scores to start from, such as the Ranking from before the graph changed.
    max_iter : int, optional
        By default as many as `tol` can need at this damping, up to 100,000.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.
    progress : bool, default False
        Whether to count the iterations on standard error.

    Returns
    -------
    Ranking

    Examples
    --------
    >>> import suffuse as sf
    >>> web = sf.Graph.from_edges(["a", "b", "c"], ["c", "c", "a"], directed=True)
    >>> [(node, round(score, 3)) for node, score in sf.pagerank(web).top(2)]
    [('c', 0.486), ('a', 0.464)]
    """
    damping = check_number("damping", damping, 0, 1, "[)")
    tol = check_number("tol", tol, 0)
    power = check_choice("method", method, ("auto", "power")) == "power"
    max_iter = (
        enough_iterations(damping, tol) if max_iter is None else check_integer("max_iter", max_iter)
    )
    runtime = Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    scores, n_iter, converged = _core.rank.pagerank(
        graph.csr,
        damping=damping,
        personalization=as_shares("personalization", personalization, graph),
        dangling=as_shares("dangling", dangling, graph),
        start=as_shares("start", start, graph),
        power=power,
        tol=tol,
        max_iter=max_iter,
        runtime=runtime,
    )
    if tol > 0 or not power:
        warn_unless_converged("PageRank", converged, n_iter, tol)
    return Ranking(nodes=graph.nodes, scores=scores, n_iter=n_iter, converged=converged)


def enough_iterations(damping: float, tol: float) -> int:
    """Each iteration shrinks the change by `damping`, so any more would only chase rounding."""
    shrinkage = min(max(tol, sys.float_info.epsilon), 1) * (1 - damping) ** 2 / 8
    return min(_MOST_ITERATIONS, 2 + math.ceil(math.log(shrinkage, max(damping, 0.01))))

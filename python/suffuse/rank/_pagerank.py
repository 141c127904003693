"""PageRank, its result, and the reading of its distributions over the nodes."""

import math
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_number
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.results import Result, warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.graph import (
    Graph,
    GraphLike,
    NodeValues,
    as_graph,
    as_names,
    as_numbers,
    for_nodes_of,
    index_of,
    is_indexed_by_name,
    read_node_values,
)

_MAX_ITERATIONS = 100_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """A score for every node.

    Attributes
    ----------
    scores : ndarray of shape (n,)
        The scores are not negative and sum to 1.
    n_iter : int
        The number of passes over the edges.
    converged : bool
        Whether the L1 error is known to be at most `tol`.
    nodes : ndarray of shape (n,)
        The names of the nodes.
    """

    scores: NDArray[np.float64]
    n_iter: int
    converged: bool

    def top(self, k: int = 10) -> list[tuple[Any, float]]:
        """The `k` best nodes as pairs of name and score, best first. Ties keep the nodes' order.

        Examples
        --------
        >>> import suffuse as sf
        >>> sf.pagerank(sf.Graph.from_edges(["a"], ["b"])).top(1)
        [('a', 0.5)]
        """
        best = self._shown_rows(check_integer("k", k))
        return list(zip(self.nodes[best].tolist(), self.scores[best].tolist(), strict=True))

    def _shown_rows(self, n: int) -> NDArray[np.intp]:
        """The positions of the n best nodes."""
        if (n := min(n, len(self.scores))) == 0:
            return np.empty(0, np.intp)
        candidates = np.flatnonzero(self.scores >= np.partition(self.scores, -n)[-n])
        return candidates[np.argsort(-self.scores[candidates], kind="stable")[:n]]

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_iter": self.n_iter, "converged": self.converged}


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
    graph : Graph, or anything that `Graph` accepts
        The walker follows an edge with probability proportional to its weight.
    damping : float, default 0.85
        The probability of following an edge rather than teleporting; at least 0 and below 1.
    personalization : vector, mapping, list of nodes or Ranking, optional
        The teleport distribution, which is uniform by default. Weights are divided by their sum. A
        list with one number per node is read as weights, and a set is always read as nodes.
    tol : float, default 1e-8
        A bound on the sum of the scores' absolute errors, apart from rounding.
    method : {"auto", "power"}
        "power" is the plain iteration from equal scores. With ``tol=0`` it runs exactly
        `max_iter` steps, and does not warn.
    dangling : as `personalization`, optional
        Where the walker goes from a node without out-edges; by default `personalization`.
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
        default_max_iter(damping, tol) if max_iter is None else check_integer("max_iter", max_iter)
    )
    runtime = Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    scores, n_iter, converged = _core.rank.pagerank(
        graph.csr,
        damping=damping,
        personalization=read_distribution("personalization", personalization, graph),
        dangling=read_distribution("dangling", dangling, graph),
        start=read_distribution("start", start, graph),
        power=power,
        tol=tol,
        max_iter=max_iter,
        runtime=runtime,
    )
    if tol > 0 or not power:
        warn_unless_converged("PageRank", converged, n_iter, tol)
    ranking = Ranking(nodes=graph.nodes, scores=scores, n_iter=n_iter, converged=converged)
    return ranking._named_as(graph)


def default_max_iter(damping: float, tol: float) -> int:
    """The iterations that guarantee `tol`, since each shrinks the change by `damping`."""
    shrinkage = min(max(tol, sys.float_info.epsilon), 1) * (1 - damping) ** 2 / 8
    return min(_MAX_ITERATIONS, 2 + math.ceil(math.log(shrinkage, max(damping, 0.01))))


def read_distribution(argument: str, given: Any, graph: Graph) -> NDArray[np.float64] | None:
    """Read a vector, mapping, list of nodes or ranking as a distribution over the nodes."""
    if given is None:
        return None
    weights = _read_weights(argument, given, graph)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise InputError(
            f"{argument} is {weights[bad[0]]} at node {graph.nodes.item(bad[0])!r}",
            "it must be finite and not negative",
            code="bad_weight",
            row=int(bad[0]),
            argument=argument,
        )
    if graph.n_nodes == 0:
        return None
    if not weights.any():
        raise InputError(
            f"{argument} is 0 at every node",
            "at least one needs a positive weight",
            code="bad_weight",
            argument=argument,
        )
    weights = weights / weights.max()  # The sum could overflow otherwise.
    return weights / weights.sum()


def _read_weights(argument: str, given: Any, graph: Graph) -> NDArray[np.float64]:
    if isinstance(given, Ranking):
        return _scores_by_name(given, graph)
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputTypeError(
            f"{argument} must be a weight for each node, a mapping from node to weight "
            f"or a list of nodes, not {given!r}",
            code="bad_type",
            argument=argument,
        )
    weights, given = np.zeros(graph.n_nodes), for_nodes_of(graph, given)
    if isinstance(given, Mapping):
        names, cells = as_names(argument, given.keys()), np.fromiter(given.values(), object)
        targets = NodeValues(cells, graph.positions(names, argument), names, None)
    elif is_indexed_by_name(given, graph.nodes) and np.asarray(given).dtype.kind in "biuf":
        targets = read_node_values(given, graph.nodes, argument)
    else:
        items = as_names(argument, given)
        if isinstance(given, Set) or not _is_vector(items, graph):
            weights[_listed_nodes(argument, items, graph)] = 1
            return weights
        targets = read_node_values(
            given if hasattr(given, "iloc") else items, graph.nodes, argument
        )
    weights[targets.rows] = as_numbers(targets, argument)
    return weights


def _is_vector(items: NDArray[Any], graph: Graph) -> bool:
    """Numbers are weights if there is one for each node, or if they cannot be the nodes' names."""
    kinds = set(map(type, items)) if items.dtype == object else {items.dtype.type}
    if not all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return False
    has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
    return len(items) == graph.n_nodes or (has_floats and graph.nodes.dtype.kind != "f")


def _listed_nodes(argument: str, names: NDArray[Any], graph: Graph) -> NDArray[np.intp]:
    positions = graph.positions(names, argument)
    # A vector of the wrong length could otherwise be mistaken for a list of the nodes 0 and 1.
    if len(repeated := np.flatnonzero(np.bincount(positions) > 1)):
        raise InputError(
            f"{argument} has {len(names)} entries and repeats {graph.nodes.item(repeated[0])!r}",
            f"give distinct nodes, or a weight for each of the {graph.n_nodes} nodes",
            code="duplicate_names",
            argument=argument,
        )
    return positions


def _scores_by_name(ranking: Ranking, graph: Graph) -> NDArray[np.float64]:
    """Match scores to nodes by name, since the graph may have changed. New nodes get 0."""
    if np.array_equal(ranking.nodes, graph.nodes):
        return ranking.scores
    index = index_of(ranking.nodes)
    positions = np.array([index.get(name, -1) for name in graph.nodes.tolist()], np.intp)
    return np.append(ranking.scores, 0)[positions]

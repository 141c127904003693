"""Louvain and Leiden, for modularity or the constant Potts model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_memory, check_number, check_seed
from suffuse._base.errors import InputError, warn
from suffuse._base.runtime import Runtime
from suffuse.community._assignment import Assignment, read_assignment
from suffuse.community._partition import Partition
from suffuse.graph import Graph, GraphLike, SignedGraph, as_graph, as_signed_graph

_MAX_SEARCH_STEPS = 60
_MAX_ENSEMBLE = 10_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Hierarchy(Partition):
    """A `Partition`, and the finer ones that it was merged from.

    Attributes
    ----------
    levels : tuple of ndarray
        Nested partitions, from the finest to `labels`.
    objective : {"modularity", "cpm"}
    quality : float
        The objective's value. With "cpm", `modularity` is that of the positive edges at
        resolution 1.
    resolution : float
        The resolution that was used, and at which `quality` is measured.
    stability : ndarray of shape (n,) or None
        With `ensemble`, the mean Jaccard index of each node's community with its communities in
        the independent runs: 1 if they all agree.
    """

    levels: tuple[NDArray[Any], ...]
    objective: str
    quality: float
    resolution: float
    stability: NDArray[np.float64] | None

    def _columns(self) -> dict[str, NDArray[Any]]:
        extra = {} if self.stability is None else {"stability": self.stability}
        return super()._columns() | extra

    def _summary(self) -> dict[str, object]:
        extra = {"quality": round(self.quality, 4)} if self.objective == "cpm" else {}
        return super()._summary() | extra


def louvain(
    graph: GraphLike,
    resolution: float | None = None,
    *,
    objective: Literal["modularity", "cpm"] = "modularity",
    n_communities: int | None = None,
    max_size: int | None = None,
    initial: Any = None,
    fixed: Any = None,
    move: Literal["best", "random"] = "best",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Find communities by the Louvain method (Blondel et al. 2008).

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
        A directed graph gets the directed modularity of Leicht and Newman. With "cpm", a matrix
        or a networkx or igraph graph may have negative weights.
    resolution : float, optional
        Larger values give more and smaller communities. By default 1 for modularity, and for
        "cpm" the graph's density: its mean positive weight per pair of nodes.
    objective : {"modularity", "cpm"}
        The constant Potts model counts the weight inside communities, less `resolution` for each
        pair of nodes inside one. It finds small communities however large the graph is.
    n_communities : int, optional
        Search for a resolution that gives this many communities, starting at `resolution`. If
        there is none, the nearest result is returned with a warning.
    max_size : int, optional
        The maximum number of nodes in a community.
    initial, fixed : sequence or mapping, optional
        The communities in which nodes start, and those in which they stay, with their ids kept.
        None, NaN and -1 mark a free node. `initial` may be an earlier result.
    move : {"best", "random"}
        Whether a node joins the community with the largest gain, or a random one with any gain.
    seed, n_jobs, progress
        The same seed gives the same result for any `n_jobs`.

    Examples
    --------
    >>> import suffuse as sf
    >>> triangles = sf.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> sf.louvain(triangles).labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    runtime = Runtime(n_jobs, progress)
    optimizer = _Optimizer(graph, objective, None, max_size, initial, fixed, move, seed, runtime)
    return optimizer.find(resolution, n_communities)


def leiden(
    graph: GraphLike,
    resolution: float | None = None,
    ensemble: int = 1,
    *,
    objective: Literal["modularity", "cpm"] = "modularity",
    n_passes: int | None = 2,
    theta: float = 0.0,
    n_communities: int | None = None,
    max_size: int | None = None,
    initial: Any = None,
    fixed: Any = None,
    move: Literal["best", "random"] = "best",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Find connected communities by the Leiden method (Traag, Waltman and van Eck 2019).

    Only `fixed` can force a community to be disconnected.

    Parameters
    ----------
    graph, resolution, objective, n_communities, max_size, initial, fixed, move
        As in `louvain`.
    seed, n_jobs, progress
        The same seed gives the same result for any `n_jobs`.
    ensemble : int
        The number of runs to combine. An ensemble takes far longer, reaches a higher quality, and
        gives each node's `stability`.
    n_passes : int or None
        The maximum number of passes in one run. With None, it continues while the quality improves.
        On a large graph, the first of several passes for modularity is a quick draft.
    theta : float
        The randomness of the refinement, in units of weight. A node joins a part with a probability
        in proportion to exp(gain / theta). With 0 it joins the best part.

    Examples
    --------
    >>> import suffuse as sf
    >>> triangles = sf.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> sf.leiden(triangles, fixed={0: "left", 5: "right"}).labels.tolist()
    ['left', 'left', 'left', 'right', 'right', 'right']
    """
    passes = 2**31 if n_passes is None else check_integer("n_passes", n_passes, 1)
    effort = (passes, check_integer("ensemble", ensemble, 1, _MAX_ENSEMBLE))
    runtime = Runtime(n_jobs, progress)
    optimizer = _Optimizer(graph, objective, effort, max_size, initial, fixed, move, seed, runtime)
    if check_number("theta", theta, 0):
        optimizer.options["theta"] = float(theta)
    return optimizer.find(resolution, n_communities)


class _Optimizer:
    """The validated graph and options, which can be run at any resolution."""

    def __init__(
        self,
        graph: GraphLike,
        objective: str,
        leiden: tuple[int, int] | None,
        max_size: int | None,
        initial: Any,
        fixed: Any,
        move: str,
        seed: int,
        runtime: Runtime,
    ) -> None:
        if max_size is not None:
            max_size = min(check_integer("max_size", max_size, 1), 2**31)
        self.options: dict[str, Any] = {
            "leiden": leiden,
            "at_random": check_choice("move", move, ("best", "random")) == "random",
            "max_size": max_size,
            "runtime": runtime,
        }
        self._seed = check_seed(seed)
        self._objective = check_choice("objective", objective, ("modularity", "cpm"))
        self._is_potts = objective == "cpm"
        if not self._is_potts:
            graph = SignedGraph(as_graph(graph, runtime))
        signed = as_signed_graph(graph, runtime)
        self._graph = signed.positive
        self._negative = None if signed.negative is None else signed.negative.csr
        if leiden is not None:
            job, n_bytes = f"an ensemble of {leiden[1]} runs", 8 * leiden[1] * self._graph.n_nodes
            check_memory(job, n_bytes, "lower ensemble")
        self._given = None
        if initial is not None or fixed is not None:
            self._given = read_assignment(initial, fixed, self._graph)
            _check_max_size(self._given, max_size)

    def find(self, resolution: float | None, n_communities: int | None) -> Hierarchy:
        if resolution is None:
            resolution = _density(self._graph) if self._is_potts else 1.0
        resolution = check_number("resolution", resolution, 0)
        if n_communities is None:
            return self._run(resolution)
        wanted = check_integer("n_communities", n_communities, 1, self._graph.n_nodes)
        nearest = _bisect(self._run, resolution or 1.0, wanted)
        if nearest.n_communities != wanted:
            warn(
                f"no resolution gave {wanted} communities",
                f"the nearest is {nearest.n_communities}, at resolution {nearest.resolution:.4g}",
                code="community_count_missed",
            )
        return nearest

    def _run(self, resolution: float, attempt: int = 0) -> Hierarchy:
        graph, given = self._graph, self._given
        start = None if given is None else (given.start(), given.fixed)
        levels, quality, stability = _core.community.maximize_modularity(
            graph.csr,
            graph.directed,
            start,
            resolution=resolution,
            seed=(self._seed + attempt) % 2**64,
            potts=self._is_potts,
            negative=self._negative,
            **self.options,
        )
        modularity, runtime = quality, self.options["runtime"]
        if self._is_potts:
            modularity = _core.community.modularity(graph.csr, graph.directed, levels[-1], runtime)
        labels = levels[-1] if given is None else given.with_ids(levels[-1])
        return Hierarchy(
            nodes=graph.nodes,
            labels=labels,
            n_communities=int(levels[-1].max(initial=-1)) + 1,
            modularity=modularity,
            n_iter=len(levels),
            converged=True,
            levels=(*levels[:-1], labels),
            objective=self._objective,
            quality=quality,
            resolution=resolution,
            stability=stability,
        )._named_as(graph)


def _density(graph: Graph) -> float:
    """The mean weight between two different nodes."""
    matrix, n_pairs = graph.to_scipy(), max(graph.n_nodes * (graph.n_nodes - 1), 1)
    return max(float((matrix.data / n_pairs).sum() - (matrix.diagonal() / n_pairs).sum()), 0.0)


def _bisect(run: Callable[[float, int], Hierarchy], resolution: float, wanted: int) -> Hierarchy:
    """The run nearest to `wanted` communities. Their number mostly grows with the resolution."""
    low, high, factor, attempt = 0.0, math.inf, 2.0, 0
    nearest = result = run(resolution, attempt)
    for _ in range(_MAX_SEARCH_STEPS):
        if result.n_communities == wanted or factor > 1e30:
            break
        low, high = (resolution, high) if result.n_communities < wanted else (low, resolution)
        if high < low * 1.001:
            # With this seed the count skips the wanted number, so try the next seed.
            low, high, factor, attempt = 0.0, math.inf, 1.05, attempt + 1
        elif low > 0 and high < math.inf:
            resolution = math.sqrt(low) * math.sqrt(high)
        else:
            resolution, factor = low * factor if low else high / factor, factor**2
        result = run(resolution, attempt)
        nearest = min(nearest, result, key=lambda found: abs(found.n_communities - wanted))
    return nearest


def _check_max_size(given: Assignment, max_size: int | None) -> None:
    sizes = np.bincount(given.codes[given.codes >= 0], minlength=1)
    if max_size is not None and sizes.max() > max_size:
        raise InputError(
            f"community {given.ids.tolist()[sizes.argmax()]!r} starts with {sizes.max()} nodes, "
            f"but max_size is {max_size}",
            code="conflicting_arguments",
            argument="max_size",
        )

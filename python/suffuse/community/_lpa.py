"""Communities by label propagation."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_seed
from suffuse._base.errors import ConvergenceWarning, warn
from suffuse._base.runtime import Runtime
from suffuse.community._assignment import Assignment, read_assignment
from suffuse.community._partition import Partition
from suffuse.graph import GraphLike, as_graph

_NO_LIMIT = 2**63 - 1
SYNCHRONOUS_ROUNDS = 100
_DIRECTED_ROUNDS = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LpaPartition(Partition):
    """A Partition by label propagation. It converged if every free node holds a heaviest label.

    Attributes
    ----------
    oscillating : bool
        Whether the synchronous schedule alternates between two states for ever. `labels` is then
        the one that round `max_iter` would give.
    """

    oscillating: bool


def lpa(
    graph: GraphLike,
    schedule: Literal["asynchronous", "synchronous"] = "asynchronous",
    ties: Literal["random", "smallest"] = "random",
    *,
    initial: Any = None,
    fixed: Any = None,
    max_iter: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LpaPartition:
    """Find communities by label propagation.

    Every node starts with a label of its own and takes the heaviest label among its neighbours,
    until all hold one. Weights within a relative 1e-12 are tied, and self-loops are ignored.

    Parameters
    ----------
    graph : Graph, or whatever Graph takes
    schedule : {"asynchronous", "synchronous"}
        Asynchronous nodes move in a random order; in a directed graph they hear those that they
        point to. Synchronous nodes move all at once, which may oscillate; edges then count in
        both directions, as in the Graphalytics benchmark.
    ties : {"random", "smallest"}
        Which of equally heavy labels wins. The smallest is the lowest id that was given, or else
        the label of the earliest node.
    initial : sequence, mapping or Partition, optional
        Ids to start from, which name the communities that they end in. None, NaN or -1 leaves a
        node a label of its own.
    fixed : sequence or mapping, optional
        Ids that nodes start with and never give up.
    max_iter : int, optional
        The most rounds. By default there is no limit, except where the end is not certain: 100
        for the synchronous schedule, and otherwise 1000 for a directed graph.
    seed : int, default 0
        One seed gives one result, whatever `n_jobs` is.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.
    progress : bool, default False
        Whether to draw a progress bar.

    Returns
    -------
    LpaPartition

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1, 2], [1, 2, 3], weight=[5, 1, 5])
    >>> sf.lpa(path).labels.tolist()
    [0, 0, 1, 1]
    >>> sf.lpa(path, fixed={0: "left", 3: "right"}).labels.tolist()
    ['left', 'left', 'right', 'right']
    """
    schedule_name = check_choice("schedule", schedule, ("asynchronous", "synchronous"))
    synchronous = schedule_name == "synchronous"
    smallest = check_choice("ties", ties, ("random", "smallest")) == "smallest"
    if max_iter is not None:
        max_iter = check_integer("max_iter", max_iter, 1)
    seed, runtime = check_seed(seed), Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    if max_iter is None:
        asynchronous_rounds = _DIRECTED_ROUNDS if graph.directed else _NO_LIMIT
        max_iter = SYNCHRONOUS_ROUNDS if synchronous else asynchronous_rounds
    start = in_order(read_assignment(initial, fixed, graph))
    labels, origins, modularity, n_iter, converged, oscillating = _core.lpa.propagate(
        graph.csr,
        start.codes,
        start.fixed,
        graph.directed,
        synchronous,
        smallest,
        max_iter,
        seed,
        runtime,
    )
    if oscillating:
        message = 'the labels oscillate between two states; use schedule="asynchronous"'
        warn(message, code="labels_oscillate", category=ConvergenceWarning)
    elif not converged:
        warn(
            f"the labels did not settle in {n_iter} rounds",
            "raise max_iter",
            code="not_converged",
            category=ConvergenceWarning,
        )
    return LpaPartition(
        nodes=graph.nodes,
        labels=community_ids(origins, start.ids)[labels] if len(start.ids) else labels,
        n_communities=len(origins),
        modularity=modularity,
        n_iter=n_iter,
        converged=converged,
        oscillating=oscillating,
    )


def in_order(start: Assignment) -> Assignment:
    """The same assignment, with codes that rise as the ids do, if those can be compared."""
    with suppress(TypeError):
        order = np.argsort(start.ids)
        ranks = np.append(np.argsort(order), -1).astype(np.int32)
        return Assignment(ranks[start.codes], start.fixed, start.ids[order])
    return start


def community_ids(origins: NDArray[np.uint32], ids: NDArray[Any]) -> NDArray[Any]:
    """The given id that each community holds, or else the lowest whole number that is no id."""
    is_given = origins < len(ids)
    taken = set(ids.tolist())
    n_new = int(np.count_nonzero(~is_given))
    names = np.empty(len(origins), ids.dtype)
    names[is_given] = ids[origins[is_given]]
    if n_new:
        names[~is_given] = [n for n in range(n_new + len(ids)) if n not in taken][:n_new]
    return names

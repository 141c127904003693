"""Communities by label propagation."""

from dataclasses import dataclass
from typing import Any, Literal

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_seed
from suffuse._base.errors import ConvergenceWarning, warn
from suffuse._base.runtime import Runtime
from suffuse.community._assignment import community_ids, read_assignment, with_sorted_ids
from suffuse.community._partition import Partition
from suffuse.graph import GraphLike, as_graph

_NO_LIMIT = 2**63 - 1
SYNCHRONOUS_ROUNDS = 100
_DIRECTED_ROUNDS = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LpaPartition(Partition):
    """A `Partition` by label propagation.

    It has converged if every node that is not fixed has a label of greatest weight among its
    neighbours.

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

    Every node starts with a label of its own and repeatedly takes the label of greatest weight
    among its neighbours, until no node needs to change. Weights within a relative 1e-12 are tied,
    and self-loops are ignored.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
    schedule : {"asynchronous", "synchronous"}
        The asynchronous schedule updates the nodes in a random order, and in a directed graph uses
        their out-neighbours. The synchronous schedule updates all nodes at once, which may
        oscillate. It counts edges in both directions, as the Graphalytics benchmark does.
    ties : {"random", "smallest"}
        How ties between labels are broken. The smallest is the lowest id that was given, or else
        the label of the earliest node.
    initial : sequence, mapping or Partition, optional
        The community ids to start from, which are kept in the result. A node with None, NaN or -1
        starts with a label of its own.
    fixed : sequence or mapping, optional
        The community ids of nodes that never change.
    max_iter : int, optional
        The maximum number of rounds. By default there is a limit only where convergence is not
        guaranteed: 100 for the synchronous schedule, and otherwise 1000 for a directed graph.
    seed : int, default 0
        The same seed gives the same result for any `n_jobs`.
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
    check_choice("schedule", schedule, ("asynchronous", "synchronous"))
    synchronous = schedule == "synchronous"
    smallest = check_choice("ties", ties, ("random", "smallest")) == "smallest"
    if max_iter is not None:
        max_iter = check_integer("max_iter", max_iter, 1)
    seed, runtime = check_seed(seed), Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    if max_iter is None:
        asynchronous_rounds = _DIRECTED_ROUNDS if graph.directed else _NO_LIMIT
        max_iter = SYNCHRONOUS_ROUNDS if synchronous else asynchronous_rounds
    start = with_sorted_ids(read_assignment(initial, fixed, graph))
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
        warn(
            "the labels oscillate between two states",
            'use schedule="asynchronous"',
            code="labels_oscillate",
            category=ConvergenceWarning,
        )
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
    )._named_as(graph)

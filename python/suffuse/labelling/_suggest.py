"""The rows that are best worth labelling next.

Some explore: they are typical of regions that have few labels or novel rows. The others are those
that the ensemble is least sure of, kept apart from one another.
"""

from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import warn
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph
from suffuse.labelling._explore import explore
from suffuse.labelling._learn import Learned, learn
from suffuse.labelling._regions import without_noise
from suffuse.labelling._result import earlier_of
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_checks, read_data
from suffuse.propagate import Solver
from suffuse.targets import Labels, NoLabelsError, as_labels

PURPOSES = ("learn", "check")
# All suggestions explore until there are this many labels for each class, and then ever fewer.
_LABELS_TO_EXPLORE = 2
_LEAST_EXPLORING = 0.1


def suggest(
    data: Any,
    y: Any,
    n: int,
    *,
    purpose: str = "learn",
    checks: Any = None,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[np.intp]:
    """Choose the `n` rows that are best worth labelling next.

    They are typical of parts of the data that no label describes, or are those that `label` is
    least sure of, and varied. A labelled row, or a copy of a labelled or chosen one, is not chosen.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        As in `label`. An earlier result spares the search for neighbours, and often the trials.
    y : str, sequence, mapping, matrix of shape (n_rows, n_classes), or None
        The labels so far, as in `label`. There need not be any.
    n : int
        How many rows to choose. If fewer are left, all of them come with a warning.
    purpose : {"learn", "check"}
        "check" draws unlabelled rows at random instead. Give them to `label` as `checks`, for an
        honest expected accuracy and for `accepted`.
    checks : sequence of int, optional
        As in `label`. Their labels are not looked at, so that they remain a fair test.
    features, scale, embed, metric, k, neighbors, unlabeled, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    ndarray of shape (n,)
        The positions of the rows or nodes, best first.

    Examples
    --------
    >>> import suffuse as sf
    >>> stars = sf.Graph.from_edges([0, 0, 0, 4, 4], [1, 2, 3, 5, 6])
    >>> sf.suggest(stars, None, 2).tolist()
    [0, 4]
    >>> sf.suggest(stars, {1: "a"}, 1).tolist()
    [4]
    """
    n, runtime = check_integer("n", n), Runtime(n_jobs, progress)
    check_choice("purpose", purpose, PURPOSES)
    options = GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    data, earlier = earlier_of(data, features)
    data, y = read_data(data, y, features, options)
    known = _read_labels(y, data.nodes, unlabeled)
    checks = read_checks(checks, known, len(data.nodes))
    if purpose == "check":
        # One order for all calls, so that each continues the sample and asks again for its gaps.
        order = np.random.default_rng(seed).permutation(data.filled)
        free = order[~np.isin(order, known.rows)]
        return free[: _at_most(n, len(free), "rows")]
    dataset = dataset_of(data.graph(), runtime)
    taken = np.setdiff1d(dataset.node_of_row[known.rows], [-1]).astype(np.intp)
    n = _at_most(n, dataset.backend.n_nodes - len(taken), "distinct rows")
    if n == 0:
        return np.empty(0, dtype=np.intp)
    # Otherwise the choice would avoid the checks, and each of them would lie in a hole.
    known = known if checks is None else known.without(checks)
    labelled = np.intersect1d(dataset.node_of_row[known.rows], taken)
    if len(known.classes) < 2 or len(labelled) == 0:
        needs = np.ones(dataset.backend.n_nodes)
        chosen = explore(dataset, labelled, taken, needs, n, seed, runtime)
    else:
        solver = Solver("spreading", runtime, tol=1e-3)
        learned = learn(dataset, known, solver, seed, quiet=True, earlier=earlier)
        chosen = choose_nodes(learned, taken, n)
    nodes, first_rows = np.unique(dataset.node_of_row, return_index=True)
    return first_rows[nodes >= 0][chosen]


def choose_nodes(learned: Learned, taken: Positions, n: int) -> Positions:
    """The `n` nodes from which the ensemble would learn most, of those not `taken`."""
    problem, novel, (proba, reached, *_) = learned.problem, learned.novel, learned.solution
    seeds, runtime = problem.seeds, problem.solver.runtime
    doubt = np.where(reached, _doubt(proba), 1)
    unknown = np.where(reached, novel.model.excess(novel.of_nodes), 1)
    share = (_LABELS_TO_EXPLORE * seeds.n_classes / len(seeds.nodes)) ** 2
    share = min(max(share, _LEAST_EXPLORING, unknown.mean()), 1)
    needs = np.where(reached, doubt + 2 * novel.of_nodes, 3)
    n_first = ceil(share * n)
    first = explore(problem.dataset, seeds.nodes, taken, needs, n_first, problem.seed, runtime)
    doubt[taken] = doubt[first] = -1
    return np.append(first, _most_doubtful(problem.dataset.graph, doubt, n - len(first)))


def _at_most(n: int, left: int, what: str) -> int:
    if n > left:
        warn(
            f"n is {n:,}, but only {left:,} {what} are without a label",
            "these are returned",
            code="too_few_rows_left",
        )
    return min(n, left)


def _doubt(proba: Matrix) -> Matrix:
    """1 where the two likeliest classes are level, and 0 if one is sure. Rare ones count more."""
    factors = (proba.sum(axis=0) + 1) ** -0.5

    def of_block(block: Matrix) -> Matrix:
        block = block * factors
        second, best = np.partition(block, -2, axis=1)[:, -2:].T
        return 1 - (best - second) / np.maximum(block.sum(axis=1), 1e-300)

    return map_blocks(of_block, proba)


def _most_doubtful(graph: Graph, doubt: Matrix, n: int) -> Positions:
    """Each choice puts its neighbours off until there is nothing else. Doubts below 0 are taken."""
    edges, ranked = graph.to_scipy(), np.argsort(-without_noise(doubt), kind="stable")
    ranked = ranked[doubt[ranked] >= 0]
    chosen: list[int] = []
    is_near = np.zeros(len(doubt), bool)
    for node in ranked[: 20 * n]:
        if len(chosen) < n and not is_near[node]:
            chosen.append(node)
            is_near[edges.indices[edges.indptr[node] : edges.indptr[node + 1]]] = True
    return np.append(chosen, ranked[~np.isin(ranked, chosen)])[:n].astype(np.intp)


def _read_labels(y: Any, nodes: NDArray[Any], unlabeled: Any) -> Labels:
    """As `as_labels`, but there may be none."""
    if y is not None:
        with suppress(NoLabelsError):
            return as_labels(y, nodes, unlabeled=unlabeled)
    return Labels.empty()

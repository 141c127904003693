"""Active learning: the rows that are best worth labelling next.

Some suggestions explore, and are typical of parts of the data that have few labels or novel rows.
The others are the rows that the ensemble is most uncertain of, spread apart from one another.
"""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError, warn
from suffuse._base.runtime import Runtime
from suffuse.labelling._pipeline import Fit, Settings
from suffuse.labelling.active.explore import explore, most_uncertain
from suffuse.labelling.active.find import class_to_find, scores_for_class
from suffuse.labelling.data.backend import Positions
from suffuse.labelling.data.dataset import Dataset, dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.result import split_result
from suffuse.labelling.weak.fit import fit_labels
from suffuse.targets import Labels

# All suggestions explore until there are this many labels for each class, and then ever fewer do.
_LABELS_TO_EXPLORE = 2
_MIN_EXPLORING_SHARE = 0.1


def suggest(
    data: Any,
    y: Any,
    n: int,
    *,
    purpose: str = "learn",
    find: Any = None,
    task: str = "auto",
    classes: Any = None,
    votes: Any = None,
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

    They are typical of parts of the data that no label describes, or are varied rows that the
    ensemble is uncertain of. A labelled row, or a duplicate of a labelled or chosen one, is never
    chosen.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        As in `label`. An earlier result saves the neighbour search, and often cross-validation.
    y : str, sequence, mapping, matrix of shape (n_rows, n_classes), or None
        The labels so far, as in `label`, `label_values` or `label_tags`. There need not be any.
    n : int
        How many rows to choose. If fewer are left, they are all returned, with a warning.
    purpose : {"learn", "check"}
        "check" draws unlabelled rows at random instead. Give them to `label` as `checks`, for an
        unbiased expected accuracy and for `accepted`.
    find : object, optional
        A class or tag, of which one example is enough. The rows that are likeliest to have it are
        then chosen, and `search_progress` says when to stop.
    task : {"auto", "classes", "values", "tags"}
        What `y` holds. By default it is inferred, and a few distinct whole numbers are classes.
    classes, votes : optional
        As in `label`. An earlier result brings its own.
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
    check_choice("purpose", purpose, ("learn", "check"))
    if find is not None and purpose == "check":
        raise InputError(
            "find chooses likely rows, but checks must be random", code="conflicting_arguments"
        )
    options = GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    data, previous = split_result(data, features)
    task = previous.labels.task if previous is not None and task == "auto" else task
    if previous is not None and classes is None and votes is None and previous.labels.is_weak:
        old = previous.labels
        classes = old.descriptions or None
        votes = old.votes and old.votes.by_source(data.nodes, old.classes)
    reading = {"task": task, "unlabeled": unlabeled, "checks": checks, "classes": classes}
    data, labels = read_data(data, y, features, options, votes=votes, allow_empty=True, **reading)
    position = None if find is None else class_to_find(labels, find)
    if purpose == "check":
        # All calls share one order, so each continues the sample and asks again for skipped rows.
        order = np.random.default_rng(seed).permutation(data.filled)
        free = order[~np.isin(order, labels.rows)]
        return free[: _at_most(n, len(free), "rows")]
    dataset = dataset_of(data.graph(), runtime)
    taken = dataset.nodes_of(labels.rows)
    n = _at_most(n, dataset.backend.n_nodes - len(taken), "distinct rows")
    if n == 0:
        return np.empty(0, dtype=np.intp)
    settings = Settings.quiet(seed, runtime)
    if position is None:
        chosen = _to_learn_from(dataset, labels, taken, n, settings, previous)
    else:
        scores = scores_for_class(dataset, labels, position, settings)
        ranked = np.argsort(-scores, kind="stable")
        chosen = ranked[~np.isin(ranked, taken)][:n]
    return dataset.first_rows()[chosen]


def _to_learn_from(
    dataset: Dataset,
    labels: Labels,
    taken: Positions,
    n: int,
    settings: Settings,
    previous: Fit | None,
) -> Positions:
    # Suggestions that avoided the checks would make those harder to predict than other rows.
    labels = labels.without(labels.rows_with("check"))
    labelled = np.intersect1d(dataset.node_of_row[labels.rows], taken)
    has_weak_labels = labels.votes is not None or (labels.is_weak and bool(dataset.cells))
    if (len(labelled) or has_weak_labels) and _has_variation(labels):
        return _choose(fit_labels(task_for(labels), dataset, labels, settings, previous), taken, n)
    needs = np.ones(dataset.backend.n_nodes)
    return explore(dataset, labelled, taken, needs, n, settings.seed, settings.solver.runtime)


def _choose(fit: Fit, taken: Positions, n: int) -> Positions:
    """The `n` nodes, not `taken`, from which the ensemble would learn most."""
    problem, novelty, reached = fit.problem, fit.novelty, fit.reached
    seeds, runtime = problem.seeds, problem.solver.runtime
    uncertainty = np.where(reached, fit.task.uncertainty(fit), 1)
    unseen = np.where(reached, novelty.model.unseen_probability(novelty.values), 1)
    # Noisy labels may be wrong anywhere, so only the trusted ones count as exploration.
    labelled = fit.by_node.nodes
    share = (_LABELS_TO_EXPLORE * seeds.n_classes / max(len(labelled), 1)) ** 2
    n_exploring = ceil(n * min(max(share, _MIN_EXPLORING_SHARE, unseen.mean()), 1))
    needs = np.where(reached, uncertainty + 2 * novelty.values, 3)
    first = explore(
        problem.dataset, labelled, taken, needs, n_exploring, problem.random_seed, runtime
    )
    uncertainty[taken] = uncertainty[first] = -1
    return np.append(first, most_uncertain(problem.dataset.graph, uncertainty, n - len(first)))


def _has_variation(labels: Labels) -> bool:
    if labels.task == "classes":
        return len(labels.classes) > 1
    return bool(np.ptp(labels.values, axis=0).any())


def _at_most(n: int, n_left: int, what: str) -> int:
    if n > n_left:
        warn(
            f"{n:,} were asked for, but only {n_left:,} {what} are without a label",
            "these are returned",
            code="too_few_rows_left",
        )
    return min(n, n_left)

"""Affinity propagation from start to finish."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.errors import ConvergenceWarning, warn
from suffuse.cluster._exemplars import search
from suffuse.cluster._exemplars.coarsen import coarsen
from suffuse.cluster._exemplars.constraints import Constraints
from suffuse.cluster._exemplars.messages import Run
from suffuse.cluster._exemplars.options import Options
from suffuse.cluster._exemplars.spaces import Euclidean, Rows, Space
from suffuse.cluster._exemplars.table import Table, quantile_of

_BYTES_PER_PAIR = 13
_DAMPING = 0.5
# Searches visit low preferences, where lightly damped messages swing.
_SEARCH_DAMPING = 0.8
_MAX_REFINEMENTS = 10


@dataclass(frozen=True)
class Exemplars:
    """Rising exemplar `rows`, each row's position among them, and how they were found.

    `by_distance` says whether every row simply has its nearest exemplar.
    """

    rows: Rows
    labels: Rows
    preference: Any
    damping: float
    n_iter: int
    converged: bool
    broken: NDArray[np.intp]
    by_distance: bool

    def extend(self, space: Euclidean, queries: Any) -> Rows:
        """The clusters of new rows: the nearest exemplar's, or else the nearest fitted row's."""
        rows = self.rows if self.by_distance else np.arange(space.n)
        return self.labels[rows[space.closest(rows, queries)]]


def find_exemplars(space: Space, constraints: Constraints, options: Options) -> Exemplars:
    """Cluster the rows of `space`, and warn of no convergence and of broken constraints."""
    _check_count(options.n_clusters, constraints)
    given, named = options.preferences(space.n), constraints.rows
    if options.n_clusters is not None:
        given = None
    preference = None if given is None else (given - space.top) / space.unit
    share = 0.5 if options.preference_quantile is None else options.preference_quantile
    is_free = given is None and options.n_clusters is None
    owner, final = np.arange(space.n), False
    runs: list[Run] = []
    if options.n_neighbors is not None:
        if is_free:
            preference = np.full(space.n, quantile_of(space.among(space.sample()), share))
        coarse = coarsen(space, preference, options)
        owner, runs, final = coarse.owner, coarse.runs, coarse.final and not len(named)
        owner[named] = named
    rows, position, weights = np.unique(owner, return_inverse=True, return_counts=True)
    n_iter = sum(run.n_iter for run in runs)
    if final:
        exemplars, labels, used = rows, position, preference
    else:
        _check_fits(len(rows), len(named), options)
        similarities = space.among(rows)
        used = None if preference is None else preference[rows]
        if is_free and used is None:
            used = np.full(len(rows), quantile_of(similarities, share))
        table = Table(similarities, weights, constraints.among(rows), options)
        run, used = _choose(table, used)
        exemplars, labels = _finish(table, run.exemplars, used)
        exemplars, labels = rows[exemplars], labels[position]
        runs, n_iter = [*runs, run], n_iter + table.n_iter
    by_distance = type(space) is Euclidean and not len(named)
    if by_distance and len(rows) < space.n:
        assert isinstance(space, Euclidean)
        labels = space.closest(exemplars, space.data)
        labels[exemplars] = np.arange(len(exemplars))
    if given is None:
        reported = space.top + space.unit * float(np.ravel(np.asarray(used))[0])
    found = Exemplars(
        rows=exemplars,
        labels=labels,
        preference=reported if given is None else options.preference,
        damping=runs[-1].damping,
        n_iter=max(n_iter, 1),
        converged=all(run.converged for run in runs),
        broken=constraints.broken_by(labels),
        by_distance=by_distance,
    )
    _warn_of_faults(found, options)
    return found


def _choose(table: Table, preference: Any) -> tuple[Run, Any]:
    options, constraints = table.options, table.constraints
    if options.n_clusters is not None:
        return search.bisect(table, options.n_clusters, options.damping or _SEARCH_DAMPING)
    is_default = options.preference is None and options.preference_quantile is None
    if is_default and len(constraints.must) and len(constraints.cannot):
        return search.suit_constraints(table, preference[0], options.damping or _SEARCH_DAMPING)
    return table.run(preference, options.damping or _DAMPING), preference


def _finish(table: Table, exemplars: Rows, preference: Any) -> tuple[Rows, Rows]:
    """Move the exemplars to their clusters' medoids, and label the rows."""
    constraints = table.constraints
    exemplars = table.one_per_group(exemplars)
    labels = table.assign(exemplars)
    # Constraints move rows after the messages have ended, so one step is not enough for them.
    for _ in range(_MAX_REFINEMENTS if table.is_constrained else 1):
        moved = np.sort(table.medoids(labels, preference))
        if np.array_equal(moved, exemplars):
            break
        exemplars, labels = moved, table.assign(moved)
    while table.options.n_clusters is None and len(broken := constraints.broken_by(labels)):
        # Two exemplars are never together, so one end of the pair is free to become one.
        is_taken = np.isin(constraints.group[broken[0]], constraints.group[exemplars])
        exemplars = np.sort(np.append(exemplars, broken[0, is_taken.argmin()]))
        labels = table.assign(exemplars)
    return exemplars, labels


def _check_count(n_clusters: int | None, constraints: Constraints) -> None:
    n_groups = int(constraints.group.max()) + 1
    if n_clusters is not None and n_clusters > n_groups:
        limit = "must-links leave" if len(constraints.must) else "X has"
        things = f"{n_groups} groups" if len(constraints.must) else f"n_samples={n_groups} rows"
        raise ValueError(f"n_clusters is {n_clusters}, but {limit} only {things}")


def _check_fits(n: int, n_named: int, options: Options) -> None:
    advice = "give n_neighbors, to pass messages only on the edges of knn_graph"
    if options.n_neighbors is not None:
        advice = "raise n_neighbors, or use fewer clusters or constrained rows"
    job = f"affinity propagation on all pairs of {n:,} rows"
    check_memory(job, _BYTES_PER_PAIR * n * n + 4 * n * n_named, advice)


def _warn_of_faults(found: Exemplars, options: Options) -> None:
    if not found.converged:
        warn(
            f"affinity propagation did not converge in {options.max_iter} iterations, so the "
            "clusters are those of the last one",
            "raise max_iter or damping",
            code="affinity_propagation_not_converged",
            category=ConvergenceWarning,
        )
    if len(found.broken):
        warn(
            f"{len(found.broken)} of the constraints are broken with {len(found.rows)} clusters, "
            f"such as the cannot-link {tuple(found.broken[0].tolist())}",
            "raise n_clusters",
            code="broken_constraints",
        )

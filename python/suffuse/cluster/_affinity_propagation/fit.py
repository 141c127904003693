"""The steps of affinity propagation: coarsen, pass messages, and refine the exemplars."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.errors import ConvergenceWarning, InputError, warn
from suffuse.cluster._affinity_propagation.coarsening import coarsen
from suffuse.cluster._affinity_propagation.constraints import Constraints
from suffuse.cluster._affinity_propagation.dense import DenseProblem, off_diagonal_quantile
from suffuse.cluster._affinity_propagation.messages import Run
from suffuse.cluster._affinity_propagation.options import Options
from suffuse.cluster._affinity_propagation.preference import (
    search_for_constraints,
    search_n_clusters,
)
from suffuse.cluster._affinity_propagation.similarities import Euclidean, Rows, Space

_BYTES_PER_PAIR = 13
_DAMPING = 0.5
# A search tries low preferences, at which lightly damped messages oscillate.
_SEARCH_DAMPING = 0.8
_MAX_REFINEMENTS = 10


@dataclass(frozen=True)
class Exemplars:
    """The result of affinity propagation.

    `rows` holds the exemplars in ascending order, and `labels` each row's position among them.
    `broken` lists the violated constraints. `assigned_to_nearest` is true if every row belongs to
    its nearest exemplar, which constraints and the manifold distance do not ensure.
    """

    rows: Rows
    labels: Rows
    preference: Any
    damping: float
    n_iter: int
    converged: bool
    broken: NDArray[np.intp]
    assigned_to_nearest: bool

    def extend(self, space: Euclidean, queries: Any) -> Rows:
        """Give each new row the cluster of its nearest exemplar, or of its nearest fitted row."""
        rows = self.rows if self.assigned_to_nearest else np.arange(space.n)
        return self.labels[rows[space.closest(rows, queries)]]


def find_exemplars(space: Space, constraints: Constraints, options: Options) -> Exemplars:
    """Cluster the rows of `space`. Warns if it does not converge or violates constraints."""
    _check_n_clusters(options.n_clusters, constraints)
    given, constrained = options.preferences(space.n), constraints.rows
    if options.n_clusters is not None:
        given = None
    preference = None if given is None else (given - space.offset) / space.unit
    quantile = 0.5 if options.preference_quantile is None else options.preference_quantile
    uses_quantile = given is None and options.n_clusters is None
    representative, final = np.arange(space.n), False
    runs: list[Run] = []
    if options.n_neighbors is not None:
        if uses_quantile:
            sample = space.among(space.sample())
            preference = np.full(space.n, off_diagonal_quantile(sample, quantile))
        coarse = coarsen(space, preference, options)
        representative, runs = coarse.representative, coarse.runs
        final = coarse.final and not len(constrained)
        # Constrained rows take part in the dense problem themselves.
        representative[constrained] = constrained
    rows, position, weights = np.unique(representative, return_inverse=True, return_counts=True)
    n_iter = sum(run.n_iter for run in runs)
    if final:
        exemplars, labels, used = rows, position, preference
    else:
        _check_memory(len(rows), len(constrained), options)
        similarities = space.among(rows)
        used = None if preference is None else preference[rows]
        if uses_quantile and used is None:
            used = np.full(len(rows), off_diagonal_quantile(similarities, quantile))
        problem = DenseProblem(similarities, weights, constraints.among(rows), options)
        run, used = _run_or_search(problem, used)
        exemplars, labels = _refine(problem, run.exemplars, used)
        exemplars, labels = rows[exemplars], labels[position]
        runs, n_iter = [*runs, run], n_iter + problem.n_iter
    assigned_to_nearest = type(space) is Euclidean and not len(constrained)
    if assigned_to_nearest and len(rows) < space.n:
        assert isinstance(space, Euclidean)
        labels = space.closest(exemplars, space.data)
        labels[exemplars] = np.arange(len(exemplars))
    if given is None:
        reported = space.offset + space.unit * float(np.ravel(np.asarray(used))[0])
    found = Exemplars(
        rows=exemplars,
        labels=labels,
        preference=reported if given is None else options.preference,
        damping=runs[-1].damping,
        n_iter=max(n_iter, 1),
        converged=all(run.converged for run in runs),
        broken=constraints.broken_by(labels),
        assigned_to_nearest=assigned_to_nearest,
    )
    _warn_if_unreliable(found, options)
    return found


def _run_or_search(problem: DenseProblem, preference: Any) -> tuple[Run, Any]:
    """Pass messages at the given preference, or search for one. Returns the run and preference."""
    options, constraints = problem.options, problem.constraints
    if options.n_clusters is not None:
        return search_n_clusters(problem, options.n_clusters, options.damping or _SEARCH_DAMPING)
    is_default = options.preference is None and options.preference_quantile is None
    if is_default and len(constraints.must) and len(constraints.cannot):
        return search_for_constraints(problem, preference[0], options.damping or _SEARCH_DAMPING)
    return problem.run(preference, options.damping or _DAMPING), preference


def _refine(problem: DenseProblem, exemplars: Rows, preference: Any) -> tuple[Rows, Rows]:
    """Move the exemplars to their clusters' medoids, and label the rows."""
    constraints = problem.constraints
    exemplars = problem.deduplicate(exemplars)
    labels = problem.assign(exemplars)
    # Constraints reassign rows after message passing, so they need several refinements.
    for _ in range(_MAX_REFINEMENTS if problem.is_constrained else 1):
        moved = np.sort(problem.medoids(labels, preference))
        if np.array_equal(moved, exemplars):
            break
        exemplars, labels = moved, problem.assign(moved)
    while problem.options.n_clusters is None and len(broken := constraints.broken_by(labels)):
        # Two exemplars never share a cluster, so at least one row of the pair can become one.
        is_taken = np.isin(constraints.group[broken[0]], constraints.group[exemplars])
        exemplars = np.sort(np.append(exemplars, broken[0, is_taken.argmin()]))
        labels = problem.assign(exemplars)
    return exemplars, labels


def _check_n_clusters(n_clusters: int | None, constraints: Constraints) -> None:
    n_groups = int(constraints.group.max()) + 1
    if n_clusters is not None and n_clusters > n_groups:
        limit = "must-links leave" if len(constraints.must) else "X has"
        things = f"{n_groups} groups" if len(constraints.must) else f"n_samples={n_groups} rows"
        raise InputError(
            f"n_clusters is {n_clusters}, but {limit} only {things}", code="too_many_clusters"
        )


def _check_memory(n: int, n_constrained: int, options: Options) -> None:
    advice = "give n_neighbors, to pass messages only on the edges of knn_graph"
    if options.n_neighbors is not None:
        advice = "raise n_neighbors, or use fewer clusters or constrained rows"
    job = f"affinity propagation on all pairs of {n:,} rows"
    check_memory(job, _BYTES_PER_PAIR * n * n + 4 * n * n_constrained, advice)


def _warn_if_unreliable(found: Exemplars, options: Options) -> None:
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

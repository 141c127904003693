"""Searches for the preference that gives a number of clusters, or that suits the constraints."""

from dataclasses import replace

import numpy as np

from suffuse._base.arrays import top_two
from suffuse.cluster._affinity_propagation.dense import FORBIDDEN, NOISE, DenseProblem, Rows
from suffuse.cluster._affinity_propagation.messages import Run

_MAX_RUNS = 10
_STEP = 2.0


def search_n_clusters(problem: DenseProblem, k: int, damping: float) -> tuple[Run, float]:
    """Bisect the preference. Returns a run with exactly `k` exemplars, and its preference."""
    penalty = _initial_penalty(problem, k)
    if k in (1, problem.constraints.group.max() + 1):
        return Run(_resize(problem, np.zeros(1, np.intp), k), 0, True, damping), -penalty
    low, high, tried = 0.0, np.inf, []
    for _ in range(_MAX_RUNS):
        run = problem.run(-penalty, damping)
        run = replace(run, exemplars=problem.deduplicate(run.exemplars))
        tried.append((run, -penalty))
        if len(run.exemplars) == k or problem.options.max_iter < problem.options.convergence_iter:
            break
        low, high = (penalty, high) if len(run.exemplars) > k else (low, penalty)
        if high < 1.05 * low:
            break
        penalty = low * _STEP if high == np.inf else (low * high) ** 0.5 or high / _STEP
    # On symmetric data, some numbers of clusters occur at no preference.
    run, preference = min(tried, key=lambda t: (not t[0].converged, abs(len(t[0].exemplars) - k)))
    return replace(run, exemplars=_resize(problem, run.exemplars, k)), preference


def search_for_constraints(
    problem: DenseProblem, preference: float, damping: float
) -> tuple[Run, float]:
    """Lower the preference if fewer clusters agree better with the constraints."""
    tried = []
    for _ in range(_MAX_RUNS):
        run = problem.run(preference, damping)
        labels = problem.assign(problem.deduplicate(run.exemplars))
        failures = not run.converged, len(problem.constraints.broken_by(labels))
        tried.append((failures, problem.disagreement(labels), run, preference))
        if labels.max() < 2 or tried[-1][:2] == ((False, 0), 0):
            break
        preference *= _STEP
    failures, least = min(trial[:2] for trial in tried)
    # Among the runs within one standard error of the best, prefer the fewest clusters.
    return [t[2:] for t in tried if t[0] == failures and t[1] <= least + least**0.5][-1]


def _initial_penalty(problem: DenseProblem, k: int) -> float:
    """Estimate minus the preference from the gains of greedy exemplars number k and k + 1."""
    first = problem.medoids(np.zeros(problem.n, np.intp))[0]
    best, gains = problem.values[:, first].copy(), [problem.median_dissimilarity]
    n_steps = min(k, 30)
    for _ in range(n_steps):
        gain = problem.gains(best)
        gains.append(float(gain.max()))
        np.maximum(best, problem.values[:, gain.argmax()], out=best)
    finite = [gain for gain in gains[-2:] if gain < -FORBIDDEN / 2]
    finite = finite or [problem.median_dissimilarity * problem.n]
    penalty = float(np.prod(finite)) ** (1 / len(finite)) * (n_steps / k) ** 2
    return max(penalty, NOISE * problem.median_dissimilarity)


def _resize(problem: DenseProblem, exemplars: Rows, k: int) -> Rows:
    """Drop the least useful exemplars, or add the most useful ones, until there are `k`."""
    group = problem.constraints.group
    while (excess := len(exemplars) - k) > 0:
        similarities = problem.values[:, exemplars]
        second, first = top_two(similarities)
        losses = np.bincount(similarities.argmax(axis=1), first - second, len(exemplars))
        exemplars = np.delete(exemplars, np.argsort(losses, kind="stable")[: 1 + excess // 10])
    if k == group.max() + 1:
        return problem.deduplicate(np.arange(problem.n))
    while len(exemplars) < k:
        gains = problem.gains(problem.values[:, exemplars].max(axis=1))
        gains[np.isin(group, group[exemplars])] = -1
        exemplars = np.append(exemplars, gains.argmax())
    return np.sort(exemplars)

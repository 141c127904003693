"""Choose the preference: for a wanted number of clusters, or to suit the constraints."""

from dataclasses import replace

import numpy as np

from suffuse.cluster._exemplars.messages import Run
from suffuse.cluster._exemplars.table import FORBIDDEN, NOISE, Rows, Table

_MAX_RUNS = 10
_STEP = 2.0


def bisect(table: Table, k: int, damping: float) -> tuple[Run, float]:
    """A run with exactly `k` exemplars, and its preference."""
    price = _first_price(table, k)
    if k in (1, table.constraints.group.max() + 1):
        return Run(_resize(table, np.zeros(1, np.intp), k), 0, True, damping), -price
    low, high, tried = 0.0, np.inf, []
    for _ in range(_MAX_RUNS):
        run = table.run(-price, damping)
        run = replace(run, exemplars=table.one_per_group(run.exemplars))
        tried.append((run, -price))
        if len(run.exemplars) == k or table.options.max_iter < table.options.convergence_iter:
            break
        low, high = (price, high) if len(run.exemplars) > k else (low, price)
        if high < 1.05 * low:
            break
        price = low * _STEP if high == np.inf else (low * high) ** 0.5 or high / _STEP
    # Symmetric data skips some counts at every preference.
    run, preference = min(tried, key=lambda t: (not t[0].converged, abs(len(t[0].exemplars) - k)))
    return replace(run, exemplars=_resize(table, run.exemplars, k)), preference


def suit_constraints(table: Table, preference: float, damping: float) -> tuple[Run, float]:
    """Lower the preference if fewer clusters agree better with the constraints."""
    tried = []
    for _ in range(_MAX_RUNS):
        run = table.run(preference, damping)
        labels = table.assign(table.one_per_group(run.exemplars))
        faults = not run.converged, len(table.constraints.broken_by(labels))
        tried.append((faults, table.disagreement(labels), run, preference))
        if labels.max() < 2 or tried[-1][:2] == ((False, 0), 0):
            break
        preference *= _STEP
    faults, least = min(trial[:2] for trial in tried)
    # Counts within a standard error of the least are as good, and fewer clusters are simpler.
    return [t[2:] for t in tried if t[0] == faults and t[1] <= least + least**0.5][-1]


def _first_price(table: Table, k: int) -> float:
    """A guess at minus the preference: what a greedy choice gains by exemplars k and k + 1."""
    first = table.medoids(np.zeros(table.n, np.intp))[0]
    best, gains = table.values[:, first].copy(), [table.typical]
    n_steps = min(k, 30)
    for _ in range(n_steps):
        gain = table.gains(best)
        gains.append(float(gain.max()))
        np.maximum(best, table.values[:, gain.argmax()], out=best)
    real = [gain for gain in gains[-2:] if gain < -FORBIDDEN / 2] or [table.typical * table.n]
    price = float(np.prod(real)) ** (1 / len(real)) * (n_steps / k) ** 2
    return max(price, NOISE * table.typical)


def _resize(table: Table, exemplars: Rows, k: int) -> Rows:
    """Drop the exemplars that are missed least, or add those that gain most, to have `k`."""
    group = table.constraints.group
    while (excess := len(exemplars) - k) > 0:
        similarities = table.values[:, exemplars]
        second, first = np.partition(similarities, -2, axis=1)[:, -2:].T
        losses = np.bincount(similarities.argmax(axis=1), first - second, len(exemplars))
        exemplars = np.delete(exemplars, np.argsort(losses, kind="stable")[: 1 + excess // 10])
    if k == group.max() + 1:
        return table.one_per_group(np.arange(table.n))
    while len(exemplars) < k:
        gains = table.gains(table.values[:, exemplars].max(axis=1))
        gains[np.isin(group, group[exemplars])] = -1
        exemplars = np.append(exemplars, gains.argmax())
    return np.sort(exemplars)

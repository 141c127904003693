"""What the latest labels changed, and whether more are likely to help.

Cross-validated accuracy cannot tell: suggested rows are hard, so it falls as they are added.
Instead the ensemble is learned again without them. Labelling can stop when predictions have
stabilised (Bloodgood and Vijay-Shanker 2009), and the suggested rows hold few surprises.
"""

from typing import NamedTuple

import numpy as np

from suffuse._base.runtime import Runtime
from suffuse.labelling._learn import learn
from suffuse.labelling._result import BlendedLabelling, name_result
from suffuse.labelling.data.backend import Positions
from suffuse.labelling.data.dataset import dataset_of
from suffuse.propagate import Solver
from suffuse.targets import Labels

# Cohen's kappa between the answers before and after, so that a rare class counts.
_STABLE = 0.99
# Suggested rows go where errors are likeliest. This many must show that few are left.
_FEWEST_SUGGESTED, _MOST_SURPRISES = 20, 0.1


class Gain(NamedTuple):
    """The difference that `n_labels` labels made."""

    n_labels: int
    # How many of them the ensemble had wrong before.
    n_surprises: int
    # The unlabelled rows that have an answer, and those whose answer was another or none.
    n_answers: int
    n_changed: int
    # On the same checks, before and after; and whether the first is outside the second's interval.
    accuracies: tuple[float, float] | None
    is_beyond_chance: bool
    is_settled: bool


def measure_gain(
    result: BlendedLabelling,
    latest: Positions,
    *,
    suggested: Positions,
    checks: Positions,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Gain | None:
    """Compare `result` with what it would be without the labels of the rows `latest`.

    `suggested` are the rows that `suggest` chose to learn from. `checks` and `seed` are those
    of the call of `label`, which had no `candidates`. None if no other label is of any use.
    """
    is_comparable = len(checks) > 0 and not np.isin(checks, latest).any()
    runtime = Runtime(n_jobs, progress)
    before = _without(result, latest, checks if is_comparable else None, seed, runtime)
    if before is None:
        return None
    codes = np.flatnonzero(np.isin(result.classes, before.classes))
    old = np.where(before.reached, codes[before.proba.argmax(axis=1)], len(result.classes))
    new = result.proba.argmax(axis=1)
    free = np.setdiff1d(np.flatnonzero(result.reached), result.labelled)

    asked = np.intersect1d(latest, suggested)
    is_settled = (
        len(asked) >= _FEWEST_SUGGESTED
        and (old[asked] != new[asked]).mean() <= _MOST_SURPRISES
        and _kappa(old[free], new[free]) >= _STABLE
        and all(len(group) == 1 for group in result.unlabelled_groups())
    )
    accuracies, is_beyond_chance = None, False
    first, second, interval = (
        before.expected_accuracy,
        result.expected_accuracy,
        result.accuracy_interval,
    )
    if is_comparable and first is not None and second is not None and interval is not None:
        accuracies, is_beyond_chance = (first, second), not interval[0] <= first <= interval[1]
    return Gain(
        len(latest),
        int((old[latest] != new[latest]).sum()),
        len(free),
        int((old[free] != new[free]).sum()),
        accuracies,
        is_beyond_chance,
        bool(is_settled),
    )


def _without(
    result: BlendedLabelling, rows: Positions, checks: Positions | None, seed: int, runtime: Runtime
) -> BlendedLabelling | None:
    """Learn from the other labels, on the same graph."""
    given = result.labelled
    known = Labels.of(
        "classes", given, result.proba[given], result.classes, marker=result.marker
    ).without(rows)
    dataset, present = dataset_of(result.graph, runtime), np.isin(result.classes, known.classes)
    if (dataset.node_of_row[known.rows] < 0).all():
        return None
    prior = None
    if result.model.log_odds is not None and result.prior[present].any():
        prior = result.prior[present] / result.prior[present].sum()
    solver = Solver("spreading", runtime, tol=1e-3)
    learned = learn(dataset, known, solver, seed, (), prior, checks, quiet=True)
    return name_result(learned, result.graph, known, prior)


def _kappa(old: Positions, new: Positions) -> float:
    """0 if there is no answer, or all are of one class: nothing shows that anything was learned."""
    size = max(old.max(initial=0), new.max(initial=0)) + 1
    by_chance = np.bincount(old, minlength=size) @ np.bincount(new, minlength=size)
    n = len(old)
    return 0.0 if by_chance == n**2 else float(1 - n * (old != new).sum() / (n**2 - by_chance))

"""What the latest labels changed, and whether more are likely to help.

Cross-validated accuracy cannot tell, because suggested rows are hard and it falls as they are
added. Instead the ensemble is fitted again without them. Labelling can stop when the predictions
have stabilised (Bloodgood and Vijay-Shanker 2009), and the suggested rows hold few surprises.
"""

from typing import NamedTuple

import numpy as np

from suffuse._base.runtime import Runtime
from suffuse.labelling._pipeline import Fit, Settings
from suffuse.labelling.data.backend import Positions
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.class_results import BlendedLabelling
from suffuse.labelling.weak.fit import fit_labels

# Stability is Cohen's kappa between the answers before and after, so that a rare class counts.
_STABLE = 0.99
# Suggested rows lie where errors are likeliest. This many must show that few errors are left.
_MIN_SUGGESTED, _MAX_SURPRISES = 20, 0.1


class Gain(NamedTuple):
    """The difference that `n_labels` labels made."""

    n_labels: int
    # How many of them the ensemble had wrong before.
    n_surprises: int
    # How many unlabelled rows have an answer, and how many of those had another or none before.
    n_answers: int
    n_changed: int
    # The accuracy on the same checks before and after, and whether the change is beyond chance.
    accuracies: tuple[float, float] | None
    is_beyond_chance: bool
    is_settled: bool


def measure_gain(
    result: BlendedLabelling,
    latest: Positions,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Gain | None:
    """Compare `result` with what it would be without the labels of the rows `latest`.

    The user's own candidates are not tried again. It is None if no other label is usable.
    """
    fit = result._fit
    if fit is None or (before := _without(result, fit, latest, Runtime(n_jobs, progress))) is None:
        return None
    checks = fit.labels.rows_with("check")
    is_comparable = len(checks) > 0 and not np.isin(checks, latest).any()
    codes = np.flatnonzero(np.isin(result.classes, before.classes))
    old = np.where(before.reached, codes[before.proba.argmax(axis=1)], len(result.classes))
    new = result.proba.argmax(axis=1)
    free = np.setdiff1d(np.flatnonzero(result.reached), result.labelled)

    asked = np.intersect1d(latest, fit.labels.rows_with("learn"))
    is_settled = (
        len(asked) >= _MIN_SUGGESTED
        and (old[asked] != new[asked]).mean() <= _MAX_SURPRISES
        and _kappa(old[free], new[free]) >= _STABLE
        and all(len(group) == 1 for group in result.unlabelled_groups())
    )
    accuracies, is_beyond_chance = None, False
    first = before.expected_accuracy
    second = result.expected_accuracy
    interval = result.accuracy_interval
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
    result: BlendedLabelling, fit: Fit, rows: Positions, runtime: Runtime
) -> BlendedLabelling | None:
    """Learn from the other labels, on the same graph."""
    labels, dataset = fit.labels.without(rows), dataset_of(result.graph, runtime)
    if (dataset.node_of_row[labels.rows] < 0).all():
        return None
    prior = result.prior[np.isin(result.classes, labels.classes)]
    task = task_for(labels, prior if result.model.log_odds is not None and prior.any() else None)
    settings = Settings.quiet(fit.settings.seed, runtime)
    return task.result(fit_labels(task, dataset, labels, settings), result.graph)


def _kappa(old: Positions, new: Positions) -> float:
    """Cohen's kappa. It is 0 if all answers are of one class, which shows no learning."""
    size = max(old.max(initial=0), new.max(initial=0)) + 1
    by_chance = np.bincount(old, minlength=size) @ np.bincount(new, minlength=size)
    n = len(old)
    return 0.0 if by_chance == n**2 else float(1 - n * (old != new).sum() / (n**2 - by_chance))

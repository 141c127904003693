"""Where the labelling stands: counts, accuracy, what can be accepted, and whether to stop."""

import os
from typing import Any

import numpy as np

from suffuse._base.wording import count
from suffuse.labelling import Gain, find_shortfall
from suffuse.review._learner import GAIN_STEP, Snapshot
from suffuse.review._session import Session
from suffuse.targets import Labels

_MAX_GROUPS = 5
_N_EXAMPLES = 3
_UNKNOWN = dict.fromkeys(("share", "share_interval", "precision", "recall"))


def status(session: Session, precision: float) -> dict[str, Any]:
    """The counts are current, and the rest comes from the last fit."""
    learner = session.learner
    # They are read in this order, so that a fit which ends meanwhile cannot pass for the latest.
    is_fitting, snapshot, labels = learner.is_fitting, learner.snapshot, session.progress().labels
    free = np.ones(len(session.items), bool)
    free[labels.rows] = False
    groups = [rows[free[rows]] for rows in snapshot.groups] if snapshot else []
    return {
        "source": os.path.basename(os.path.normpath(session.items.source)),
        "target": session.file.target,
        "output": os.path.basename(session.file.name),
        "n_rows": len(free),
        "n_labelled": len(labels),
        "n_checks": len(labels.rows_with("check")),
        "n_skipped": sum(entry.via == "skip" for entry in session.file.entries.values()),
        "fitting": is_fitting,
        "error": learner.error,
        "has_model": snapshot is not None,
        "has_votes": labels.votes is not None,
        "classes": _classes(labels, free, snapshot),
        "given_classes": sorted(session.weak_classes),
        "accuracy": snapshot and _accuracy(snapshot, len(labels.skipped_checks)),
        "sampling": snapshot and snapshot.result.sampling,
        "curve": session.curve.points if snapshot else [],
        "accepted": _accepted(snapshot, free, precision),
        "groups": [
            {"size": len(rows), "items": [session.items[row] for row in rows[:_N_EXAMPLES]]}
            for rows in list(filter(len, groups))[:_MAX_GROUPS]
        ],
        "stop": _stop(learner.gain, free, any(map(len, groups))),
    }


def _classes(labels: Labels, free: np.ndarray, snapshot: Snapshot | None) -> list[dict[str, Any]]:
    predicted, figures = {}, {}
    sizes = np.bincount(labels.codes, minlength=len(labels.classes))
    if snapshot is not None:
        result, fitted = snapshot.result, snapshot.labels.class_names
        counts = np.bincount(snapshot.codes[result.reached & free], minlength=len(fitted))
        predicted = dict(zip(fitted, counts.tolist(), strict=True))
        figures = dict(zip(fitted, result.per_class.to_dicts(), strict=True))
    return [
        {
            "name": name,
            "labels": n,
            "predicted": predicted.get(name, 0),
            **figures.get(name, _UNKNOWN),
        }
        for name, n in zip(labels.class_names, sizes.tolist(), strict=True)
    ]


def _accuracy(snapshot: Snapshot, n_skipped: int) -> dict[str, Any] | None:
    value, interval = snapshot.result.expected_accuracy, snapshot.result.accuracy_interval
    if value is None or interval is None:
        return None
    n_checks = len(snapshot.labels.rows_with("check"))
    basis = count(n_checks, "random check") if n_checks else "the labels that came with the data"
    if n_checks and n_skipped:
        basis += f" ({n_skipped:,} more skipped: if those were hard, the figure is too high)"
    return {"value": value, "low": interval[0], "high": interval[1], "basis": basis}


def _accepted(snapshot: Snapshot | None, free: np.ndarray, precision: float) -> dict[str, Any]:
    calibration = snapshot.result.model.assessment.calibration if snapshot else None
    n, advice = 0, None
    if snapshot and calibration and calibration.threshold(precision) < np.inf:
        n = int((snapshot.result.accepted(precision) & free).sum())
    elif more := find_shortfall(calibration, precision).n_more:
        advice = f"It takes about {count(more, 'more random check')} to show this precision."
    else:
        advice = "The checks cannot show this precision. Ask for less, or label more."
    return {"precision": precision, "n": n, "of": int(free.sum()), "advice": advice}


def _stop(gain: Gain | None, free: np.ndarray, has_groups: bool) -> dict[str, Any]:
    if not free.any():
        return {"settled": True, "text": "Every row has a label."}
    if gain is None:
        text = f"Too early to tell: that takes over {GAIN_STEP} suggested items, one at a time."
        return {"settled": False, "text": text}
    is_settled = gain.is_settled and not has_groups
    verdict = "More labels are unlikely to help much" if is_settled else "More labels should help"
    text = (
        f"{verdict}: {gain.n_labels} recent ones ({gain.n_surprises} unexpected) changed "
        f"{gain.n_changed:,} of {count(gain.n_answers, 'other answer')}."
    )
    return {"settled": is_settled, "text": text}

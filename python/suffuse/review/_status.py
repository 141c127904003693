"""Where the labelling stands: counts, accuracy, what can be accepted, and whether to stop."""

import os
from collections import Counter
from typing import Any

import numpy as np

from suffuse._base.wording import count
from suffuse.labelling import CalibrationSet, Gain
from suffuse.review._learner import GAIN_STEP, Fit
from suffuse.review._session import Session

_MOST_GROUPS = 5
_EXAMPLES = 3


def status(session: Session, precision: float) -> dict[str, Any]:
    """The counts are of this moment, and the rest is of the last fit."""
    learner = session.learner
    # In this order, so that a fit which ends meanwhile cannot pass for the latest.
    is_fitting, fit, known = learner.is_fitting, learner.fit, session.known()
    skipped = Counter(line.purpose for line in session.book.lines.values() if line.via == "skip")
    free = known.y < 0
    groups = [rows[free[rows]] for rows in fit.groups] if fit else []
    return {
        "source": os.path.basename(os.path.normpath(session.items.source)),
        "target": session.book.target,
        "output": os.path.basename(session.book.name),
        "n_rows": len(free),
        "n_labelled": int((~free).sum()),
        "n_checks": len(known.checks),
        "n_skipped": skipped.total(),
        "fitting": is_fitting,
        "error": learner.error,
        "has_model": fit is not None,
        "classes": _classes(known.classes, known.y, fit),
        "accuracy": fit and _accuracy(fit, skipped["check"] + session.origins.n_skipped_checks),
        "curve": session.curve.points if fit else [],
        "accepted": _accepted(fit, free, precision),
        "groups": [
            {"size": len(rows), "items": [session.items[row] for row in rows[:_EXAMPLES]]}
            for rows in list(filter(len, groups))[:_MOST_GROUPS]
        ],
        "stop": _stop(learner.gain, free, any(map(len, groups))),
    }


def _classes(names: list[str], y: np.ndarray, fit: Fit | None) -> list[dict[str, Any]]:
    predicted, recalls = {}, {}
    if fit is not None:
        result, fitted = fit.result, fit.known.classes
        counts = np.bincount(result.labels[result.reached & (y < 0)], minlength=len(fitted))
        predicted = dict(zip(fitted, counts.tolist(), strict=True))
        pairs = zip(fitted, result.expected_recall.tolist(), strict=True)
        recalls = {name: recall for name, recall in pairs if np.isfinite(recall)}
    return [
        {
            "name": name,
            "labels": n,
            "predicted": predicted.get(name, 0),
            "recall": recalls.get(name),
        }
        for name, n in zip(names, np.bincount(y[y >= 0]).tolist(), strict=True)
    ]


def _accuracy(fit: Fit, n_skipped: int) -> dict[str, Any] | None:
    value, interval = fit.result.expected_accuracy, fit.result.accuracy_interval
    if value is None or interval is None:
        return None
    n_checks = len(fit.known.checks)
    basis = count(n_checks, "random check") if n_checks else "the labels that came with the data"
    if n_checks and n_skipped:
        basis += f" ({n_skipped:,} more skipped: if those were hard, the figure is too high)"
    return {"value": value, "low": interval[0], "high": interval[1], "basis": basis}


def _accepted(fit: Fit | None, free: np.ndarray, precision: float) -> dict[str, Any]:
    record = (fit and fit.result.model.assessment.calibration) or CalibrationSet(
        np.zeros(0), np.zeros(0)
    )
    n, advice = 0, None
    if fit is not None and record.threshold(precision) < np.inf:
        n = int((fit.result.accepted(precision) & free).sum())
    elif (more := record.labels_needed(precision)) is not None:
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

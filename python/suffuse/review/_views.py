"""The content of the page's views and of its two downloads."""

import tempfile
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import fold
from suffuse.encoding import find_column
from suffuse.io import csv_bytes, with_columns
from suffuse.review._session import Question, Session
from suffuse.targets import Labels

_MAX_GUESSES = 9
_MAX_SUSPECTS = 50
# One key accepts the proposed class of a group, so a doubtful one has to be chosen first.
_MIN_TO_PROPOSE = 0.5
# The labels that people are asked for are the hard ones, so a suspect needs long odds against
# it. The more classes there are, the more often one of them beats a right label by chance.
_MIN_ODDS, _ODDS_PER_CLASS, _MAX_ODDS = 10, 2, 200
# Fewer answers for a class do not show what it can look like. A bulk action is one answer.
_MIN_ANSWERS = 5


def entry(session: Session, row: int) -> dict[str, Any]:
    """An item of a list, with its label and how that was given."""
    own = session.file.entries.get(row)
    return {"item": session.items[row], "label": session.label_of(row), "via": own and own.via}


def guesses(session: Session, rows: Any) -> list[dict[str, Any]]:
    """The likeliest classes of `rows` together, but for any that is gone since the last fit."""
    if (snapshot := session.learner.snapshot) is None or len(rows) == 0:
        return []
    proba, names = snapshot.result.proba[rows].mean(axis=0), snapshot.labels.classes
    best = np.argsort(-proba, kind="stable")[: min(_MAX_GUESSES, np.count_nonzero(proba))]
    current = session.classes()
    return [{"label": names[c], "p": float(proba[c])} for c in best if names[c] in current]


def question(session: Session, row: int | None) -> dict[str, Any]:
    """The next item, or that of `row`. A check comes without guesses."""
    if row is None:
        asked = session.question()
    else:
        asked = Question(row, "check" if session.is_pending_check(row) else "learn")
    if asked is None:
        return {"item": None, "purpose": "learn", "guesses": []}
    likely = [] if asked.purpose == "check" else guesses(session, [asked.row])
    return {"item": session.items[asked.row], "purpose": asked.purpose, "guesses": likely}


def evidence(session: Session, row: int) -> dict[str, Any]:
    """The labelled items behind the guess for `row`."""
    if (snapshot := session.learner.snapshot) is None or session.is_pending_check(row):
        return {"items": []}
    found = snapshot.result.explain(row)
    pairs = zip(found.rows.tolist(), found.contributions.tolist(), strict=True)
    return {
        "items": [
            {"item": session.items[other], "label": name, "share": share}
            for other, share in pairs
            if (name := session.label_of(other))
        ]
    }


def bulk(session: Session, n: int, offset: int) -> dict[str, Any]:
    """Similar items and their likeliest classes. There are none until there is a model."""
    session.learner.wants_similar_rows, snapshot = True, session.learner.snapshot
    groups = [] if snapshot is None else snapshot.similar_rows.groups(session.untouched(), n)
    rows = groups[offset].tolist() if offset < len(groups) else []
    likely = guesses(session, rows)
    return {
        "label": likely[0]["label"] if likely and likely[0]["p"] >= _MIN_TO_PROPOSE else None,
        "guesses": likely,
        "items": [session.items[row] for row in rows],
    }


def suspects(session: Session) -> dict[str, Any]:
    """The suspect labels, without those that the person has already looked at again.

    Checks are left out, because correcting only the disputed ones would inflate the accuracy.
    """
    learner = session.learner
    if learner.error is not None or (learner.snapshot is None and not learner.is_fitting):
        return {"ready": True, "items": []}
    if (latest := learner.suspects()) is None:
        return {"ready": False, "items": []}
    snapshot, found = latest
    if found is None:
        return {"ready": True, "items": []}
    fixed = [row for row, own in session.file.entries.items() if own.via == "fix"]
    odds = min(_MIN_ODDS + _ODDS_PER_CLASS * len(snapshot.labels.classes), _MAX_ODDS)
    is_known = _n_answers(snapshot.labels, found.rows) >= _MIN_ANSWERS
    is_strong = is_known & (found.score > odds / (odds + 1))
    is_open = is_strong & ~np.isin(found.rows, [*fixed, *snapshot.labels.rows_with("check")])
    return {
        "ready": True,
        "items": [
            {
                "item": session.items[found.rows[position]],
                "label": found.given[position],
                "suggested": found.suggested[position],
                "score": float(found.score[position]),
            }
            for position in np.flatnonzero(is_open)[:_MAX_SUSPECTS]
        ],
    }


def _n_answers(labels: Labels, rows: np.ndarray) -> np.ndarray:
    """For each of the labelled `rows`, the number of single labels and groups in its class."""
    codes, answers = labels.codes, np.where(labels.groups < 0, -1 - labels.rows, labels.groups)
    counts = np.bincount(np.unique([codes, answers], axis=1)[0])
    return counts[codes[np.searchsorted(labels.rows, rows)]]


def history(session: Session, offset: int, limit: int) -> dict[str, Any]:
    """The labels, the newest first, and then those that came with the data."""
    entries = session.file.entries
    labels = session.labels(entries)
    own = {row: each for row, each in reversed(entries.items()) if each.label}
    rows = chain(own, (row for row in labels if row not in own))
    return {
        "total": len(labels),
        "items": [
            {
                "item": session.items[row],
                "label": labels[row],
                "via": own[row].via if row in own else "given",
                "purpose": own[row].purpose if row in own else "",
            }
            for row in islice(rows, offset, offset + limit)
        ],
    }


def labelled_table(session: Session, precision: float | None) -> bytes:
    """The data with the person's labels as its target, then every row's label and who gave it."""
    snapshot, data, target = session.learner.latest(), session.items.table, session.file.target
    labels = session.progress().labels if snapshot is None else snapshot.labels
    codes, confidence = np.full(len(data), -1), np.ones(len(data))
    codes[labels.rows] = labels.codes
    classes, by_person = pa.array(labels.class_names, pa.string()), codes >= 0
    if snapshot is not None:
        result = snapshot.result
        by_model = result.reached & ~by_person if precision is None else result.accepted(precision)
        codes, confidence = np.where(by_model, snapshot.codes, codes), result.confidence.round(4)
    own = classes.take(pa.array(codes, mask=~by_person))
    if fold(target) in map(fold, data.column_names):
        position = find_column(data.column_names, target, session.items.source)
        data = data.set_column(position, data.column_names[position], own)
    else:
        data = data.append_column(target, own)
    added = {
        "predicted": classes.take(pa.array(codes, mask=codes < 0)),
        "confidence": pa.array(confidence, mask=codes < 0),
        "labelled_by": pa.array(np.where(by_person, "person", "model"), mask=codes < 0),
    }
    return b"".join(csv_bytes(with_columns(data, added)))


def saved_model(session: Session) -> bytes:
    """The file that `suffuse predict` reads."""
    if (snapshot := session.learner.latest()) is None:
        raise InputError(
            "there is no model yet", "label items of two classes first", code="no_model"
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.suffuse")
        snapshot.result.model.save(path)
        return path.read_bytes()

"""What the page's views show: a question, its evidence, a group, the suspects and the history."""

from itertools import chain, islice
from typing import Any

import numpy as np

from suffuse.review._session import Question, Session

_MOST_GUESSES = 9
_MOST_SUSPECTS = 50


def question(session: Session, row: int | None) -> dict[str, Any]:
    """The next item, or that of `row`. A check comes without guesses."""
    if row is None:
        asked = session.question()
    else:
        asked = Question(row, "check" if session.is_pending_check(row) else "learn")
    if asked is None:
        return {"item": None, "purpose": "learn", "guesses": []}
    guesses, fit = [], session.learner.fit
    if fit is not None and asked.purpose != "check":
        proba = fit.result.proba[asked.row]
        best = np.argsort(-proba, kind="stable")[: min(_MOST_GUESSES, np.count_nonzero(proba))]
        guesses = [{"label": fit.known.classes[code], "p": float(proba[code])} for code in best]
    return {"item": session.items[asked.row], "purpose": asked.purpose, "guesses": guesses}


def evidence(session: Session, row: int) -> dict[str, Any]:
    """The labelled items behind the guess for `row`."""
    if (fit := session.learner.fit) is None or session.is_pending_check(row):
        return {"items": []}
    found = fit.result.explain(row)
    pairs = zip(found.rows.tolist(), found.contributions.tolist(), strict=True)
    return {
        "items": [
            {"item": session.items[other], "label": name, "share": share}
            for other, share in pairs
            if (name := session.label_of(other))
        ]
    }


def bulk(session: Session, n: int, offset: int) -> dict[str, Any]:
    """Like items with one proposed class. While there is only one class, that says nothing."""
    if (fit := session.learner.fit) is None or len(fit.known.classes) < 2:
        return {"label": None, "items": []}
    code, rows = fit.like_rows.group(session.untouched(), n, offset)
    name = fit.known.classes[code] if len(rows) else None
    return {"label": name, "items": [session.items[row] for row in rows]}


def suspects(session: Session) -> dict[str, Any]:
    """The labels that the others speak against, less those that the person has looked at again.

    Checks are left out: mending only those that the model disputes would flatter it.
    """
    learner = session.learner
    if learner.error is not None or (learner.fit is None and not learner.is_fitting):
        return {"ready": True, "items": []}
    if (latest := learner.suspects()) is None:
        return {"ready": False, "items": []}
    fit, found = latest
    fixed = [row for row, line in session.book.lines.items() if line.via == "fix"]
    is_open = (found.score > 0.5) & ~np.isin(found.rows, [*fixed, *fit.known.checks])
    return {
        "ready": True,
        "items": [
            {
                "item": session.items[found.rows[place]],
                "label": fit.known.classes[found.given[place]],
                "suggested": fit.known.classes[found.suggested[place]],
                "score": float(found.score[place]),
            }
            for place in np.flatnonzero(is_open)[:_MOST_SUSPECTS]
        ],
    }


def history(session: Session, offset: int, limit: int) -> dict[str, Any]:
    """The labels, the newest first, and then those that came with the data."""
    lines = session.book.lines
    labels = session.labels(lines)
    own = {row: line for row, line in reversed(lines.items()) if line.label}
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

"""The search for one class: the likeliest row that is left, and whether to stop."""

import threading
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

import numpy as np

from suffuse.labelling import SearchProgress, search_progress, suggest
from suffuse.review._background import in_background
from suffuse.review._label_file import ConflictError
from suffuse.review._session import Session, search_for
from suffuse.targets import Labels

_QUEUE_LENGTH = 200
# On small data a new ranking is ready this soon, and the next item then reflects the last answer.
_PATIENCE_SECONDS = 0.02


class Ranking(NamedTuple):
    name: str
    labels: Labels | None
    rows: list[int]


class Finder:
    """The rows are ranked anew after each label. Meanwhile the last ranking is used."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._ranking = Ranking("", None, [])
        self._next: Future[Ranking] | None = None

    def question(self, name: str) -> dict[str, Any]:
        if name not in self._session.classes():
            raise ConflictError(f"there is no class {name!r} any more")
        with self._lock:
            row = self._likeliest(name)
        item = None if row is None else self._session.items[row]
        return {"item": item, "progress": self._progress(name)._asdict()}

    def _likeliest(self, name: str) -> int | None:
        labels = self._session.progress().labels
        self._collect(0)
        if self._ranking.name == name and self._ranking.labels is not labels and not self._next:
            self._next = in_background(lambda: self._rank(name))
            self._collect(_PATIENCE_SECONDS)
        if self._ranking.name != name or self._first_open() is None:
            self._ranking, self._next = self._rank(name), None
        return self._first_open()

    def _collect(self, seconds: float) -> None:
        if self._next and wait([self._next], seconds).done:
            done, self._next = self._next, None
            self._ranking = done.result()

    def _first_open(self) -> int | None:
        session, entries = self._session, self._session.file.entries
        rows = (row for row in self._ranking.rows if not session.label_of(row))
        return next((row for row in rows if row not in entries or entries[row].via != "skip"), None)

    def _rank(self, name: str) -> Ranking:
        learner, progress = self._session.learner, self._session.progress()
        n = _QUEUE_LENGTH + progress.n_declined
        rows = suggest(learner.graph, progress.labels, n, find=name, **learner.running)
        return Ranking(name, progress.labels, rows.tolist())

    def _progress(self, name: str) -> SearchProgress:
        """Only this search shows that finds have become rare, so other misses count as earlier."""
        session, via = self._session, search_for(name)
        entries = session.file.entries
        latest = [e.label == name for e in entries.values() if e.label == name or e.via == via]
        labels = list(session.labels(entries).values())
        n_found = labels.count(name) - sum(latest)
        earlier = np.repeat([False, True], [len(labels) - len(latest) - n_found, n_found])
        return search_progress(np.append(earlier, np.array(latest, bool)), len(session.items))

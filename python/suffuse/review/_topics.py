"""The topics of the data, as the person merges, splits and dismisses them, and their map."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import chain, count, zip_longest
from typing import Any

import numpy as np

from suffuse._base.errors import InputError
from suffuse.cluster import Search, cluster_encoded
from suffuse.community import members_of
from suffuse.labelling import by_typicality, need_for_labels
from suffuse.plot import contract_to_sample, force_layout
from suffuse.review._background import in_background
from suffuse.review._label_file import ConflictError
from suffuse.review._session import Session
from suffuse.review._views import entry, guesses

# Naming a topic labels only its most typical rows, since the others are far more often of another
# class. The model labels those.
_N_TYPICAL, _MAX_TYPICAL = 6, 24
_N_OTHERS, _N_TRAITS = 6, 5
_MAP_ROWS = 3000
# On the map, an edge within a topic pulls this many times as hard as one between two.
_PULL_WITHIN = 10
_MAX_SPLIT_ITEMS = 500


@dataclass(frozen=True, eq=False)
class Topic:
    """Its `rows` have the most typical first."""

    rows: np.ndarray
    traits: tuple[str, ...]
    n_typical: int = _N_TYPICAL
    is_dismissed: bool = False
    number: int = field(default_factory=count().__next__)


class Topics:
    """They are searched for when they are first asked for. Changes last as long as the process."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._topics: dict[int, Topic] = {}
        self._map: Future[tuple[np.ndarray, list[list[int]]]] | None = None

    def overview(self) -> dict[str, Any]:
        """All topics. Those without a label come first, in the order of their need for one."""
        with self._lock:
            self._map = self._map or in_background(self._find)
        if not self._map.done():
            return {"ready": False, "topics": [], "points": []}
        (shown, points), session = self._map.result(), self._session
        labels = session.progress().labels
        snapshot = session.learner.snapshot
        n_rows = len(session.items)
        needs = np.ones(n_rows) if snapshot is None else need_for_labels(snapshot.result)
        codes, numbers, names = np.full(n_rows, -1), np.full(n_rows, -1), labels.class_names
        codes[labels.rows] = labels.codes
        found: list[dict[str, Any]] = []
        for topic in sorted(self._topics.values(), key=lambda each: -needs[each.rows].sum()):
            numbers[topic.rows] = topic.number
            counts = np.bincount(codes[topic.rows] + 1)[1:]
            found.append(
                {
                    "id": topic.number,
                    "size": len(topic.rows),
                    "traits": topic.traits,
                    "label": names[counts.argmax()] if counts.any() else None,
                    "dismissed": topic.is_dismissed,
                }
            )
        found.sort(key=lambda each: (each["dismissed"], each["label"] is not None))
        placed = [[*point, n] for point, n in zip(points, numbers[shown].tolist(), strict=True)]
        return {"ready": True, "topics": found, "points": placed}

    def details(self, number: int) -> dict[str, Any]:
        """The typical items, which naming the topic labels, and a spread of the others."""
        topic, session = self[number], self._session
        rows = topic.rows[session.askable()[topic.rows]]
        typical, others = rows[: topic.n_typical], rows[topic.n_typical :]
        places = (np.arange(_N_OTHERS) + 0.5) * len(others) / _N_OTHERS
        others = others[np.unique(places.astype(int))[: len(others)]]
        return {
            "typical": [entry(session, row) for row in typical.tolist()],
            "others": [entry(session, row) for row in others.tolist()],
            "guesses": guesses(session, typical),
        }

    def __getitem__(self, number: int) -> Topic:
        if (topic := self._topics.get(number)) is None:
            raise ConflictError("this topic has been merged or split meanwhile")
        return topic

    def merge(self, first: int, second: int) -> dict[str, int]:
        if first == second:
            raise InputError("choose another topic to merge this one with", code="bad_argument")
        parts = self[first], self[second]
        ranks = np.concatenate([np.arange(len(part.rows)) for part in parts])
        rows = np.concatenate([part.rows for part in parts])[np.argsort(ranks, kind="stable")]
        traits = dict.fromkeys(filter(None, chain(*zip_longest(*(p.traits for p in parts)))))
        n_typical = min(sum(part.n_typical for part in parts), _MAX_TYPICAL)
        return self._exchange(list(parts), [Topic(rows, tuple(traits)[:_N_TRAITS], n_typical)])

    def split(self, number: int) -> dict[str, int]:
        topic = self[number]
        parts = self._cluster(topic.rows, 2)
        # Words that the halves share do not tell them apart, but still say what they are about.
        traits = [tuple(dict.fromkeys((*p.traits[:3], *topic.traits)))[:_N_TRAITS] for p in parts]
        new = [replace(part, traits=own) for part, own in zip(parts, traits, strict=True)]
        return self._exchange([topic], new)

    def dismiss(self, number: int) -> dict[str, int]:
        """Move a topic to the end of the list, or bring it back."""
        topic = self[number]
        return self._exchange([topic], [replace(topic, is_dismissed=not topic.is_dismissed)])

    def halves_of_class(self, name: str) -> dict[str, Any]:
        """The labelled items of a class. Those that `move` are the smaller of two clusters."""
        session = self._session
        rows = np.array([row for row, own in session.labels().items() if own == name], np.intp)
        moved = set()
        if len(filled := rows[~session.learner.encoded.rows.blank[rows]]) > 1:
            try:
                moved = set(min((part.rows for part in self._cluster(filled, 2)), key=len).tolist())
            except InputError as error:
                if error.code != "too_many_clusters":
                    raise
        ordered = sorted(rows.tolist(), key=lambda row: row not in moved)[:_MAX_SPLIT_ITEMS]
        items = [{"item": session.items[row], "move": row in moved} for row in ordered]
        return {"total": len(rows), "items": items}

    def _exchange(self, old: list[Topic], new: list[Topic]) -> dict[str, int]:
        self._replace(old, new)
        action = self._session.remember(lambda: self._replace(new, old))
        return {"action": action, "id": new[0].number}

    def _replace(self, old: list[Topic], new: list[Topic]) -> list[int]:
        """Returns the rows whose labels have changed, as an undo does. There are none."""
        with self._lock:
            if any(self._topics.get(topic.number) is not topic for topic in old):
                raise ConflictError("these topics have been changed since")
            kept = [topic for topic in self._topics.values() if topic not in old]
            self._topics = {topic.number: topic for topic in (*kept, *new)}
        return []

    def _cluster(self, rows: np.ndarray | None, n_clusters: int | None) -> list[Topic]:
        """The clusters of some rows, or of all."""
        learner, table = self._session.learner, self._session.items.table
        encoder, encoded = learner.encoded.encoder, learner.encoded.rows
        if rows is None:
            rows = np.arange(len(table))
        else:
            encoded, table = encoded.take(rows), table.take(rows)
        search = Search(
            n_clusters, neighbors=learner.keywords["neighbors"], fine=True, **learner.running
        )
        clusters = cluster_encoded(encoder, encoded, table, search)
        return [
            Topic(by_typicality(learner.graph, rows[own]), tuple(t.strip('"') for t in traits))
            for own, traits in zip(members_of(clusters.labels), clusters.traits, strict=True)
        ]

    def _find(self) -> tuple[np.ndarray, list[list[int]]]:
        """Find the topics. Returns a sample of the rows, and their places from 0 to 1,000."""
        learner = self._session.learner
        topics, numbers = self._cluster(None, None), np.full(len(self._session.items), -1)
        for topic in topics:
            numbers[topic.rows] = topic.number
        self._topics = {topic.number: topic for topic in topics}
        edges = learner.graph.to_scipy().tocoo(True)
        shown = np.sort(learner.random_order[:_MAP_ROWS])
        edges.data *= np.where(numbers[edges.row] == numbers[edges.col], _PULL_WITHIN, 1)
        points = force_layout(contract_to_sample(edges.tocsr(), shown), learner.running["seed"])
        places = np.column_stack([points.real, points.imag])
        places -= places.min(axis=0)
        return shown, (1000 * places / np.maximum(places.max(axis=0), 1e-9)).astype(int).tolist()

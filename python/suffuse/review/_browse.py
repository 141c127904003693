"""Lists the items by words, similarity, class, confidence and disagreement of the sources."""

from concurrent.futures import Future
from functools import cached_property
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from suffuse.labelling import similarity_to
from suffuse.review._background import in_background
from suffuse.review._session import Session
from suffuse.review._views import entry, guesses
from suffuse.review._word_index import WordIndex

SHOWN = ("all", "unlabelled", "labelled", "disputed")
ORDERS = ("match", "unsure", "sure")
_MAX_SOURCES, _MAX_VOTES = 30, 12


class Query(NamedTuple):
    """What the listed rows must all meet, and their order."""

    words: str = ""
    # A row to which the others should be similar.
    like: int | None = None
    # The class that a row has as its label, or else as its prediction.
    name: str = ""
    # The rows of a topic, the most typical first.
    among: np.ndarray | None = None
    show: str = "all"
    order: str = "match"


class Browser:
    def __init__(self, session: Session) -> None:
        self._session = session

    def page(self, query: Query, offset: int, limit: int) -> dict[str, Any]:
        session, index = self._session, self._index
        kept, scores = session.askable(), np.zeros(len(session.items))
        if query.among is not None:
            scores[query.among] = 1 / np.arange(1, len(query.among) + 1)
            kept &= scores > 0
        if query.words.strip():
            scores += (matches := index.result().scores(query.words))
            kept &= matches > 0
        if query.like is not None:
            scores = similarity_to(session.learner.graph, query.like)
            kept &= scores > -np.inf
        kept &= self._has_class(query.name) & self._is_shown(query.show)
        if query.order != "match" and (snapshot := session.learner.snapshot) is not None:
            scores = snapshot.result.confidence * (1 if query.order == "sure" else -1)
        rows = _best(np.flatnonzero(kept), scores, offset + limit)[offset:]
        return {"total": int(kept.sum()), "items": list(map(self._entry, rows.tolist()))}

    def sources(self) -> dict[str, Any]:
        """The coverage and estimated accuracy of the sources of votes, the widest first."""
        snapshot = self._session.learner.snapshot
        found = {} if snapshot is None else snapshot.result.sources
        widest = sorted(found.items(), key=lambda pair: -pair[1].coverage)[:_MAX_SOURCES]
        return {
            "total": len(found),
            "sources": [
                {"name": str(name), "coverage": share, "accuracy": None if isnan(right) else right}
                for name, (share, right) in widest
            ],
        }

    @cached_property
    def _index(self) -> Future[WordIndex]:
        """The first listing starts it, so that it is mostly ready before a word is typed."""
        items = self._session.items
        return in_background(lambda: WordIndex(items.searchable, len(items)))

    @cached_property
    def _votes_by_row(self) -> sparse.csr_array:
        """Each row's columns are the positions of its votes."""
        votes = self._session.progress().labels.votes
        rows = np.zeros(0, np.intp) if votes is None else votes.rows
        entries = np.ones(len(rows), bool), (rows, np.arange(len(rows)))
        return sparse.csr_array(entries, (len(self._session.items), len(rows)))

    def _has_class(self, name: str) -> np.ndarray | bool:
        if not name:
            return True
        labels, snapshot = self._session.progress().labels, self._session.learner.snapshot
        has_class = np.zeros(len(self._session.items), bool)
        if snapshot is not None and name in (fitted := snapshot.labels.class_names):
            has_class = snapshot.codes == fitted.index(name)
        has_class[labels.rows] = (labels.classes == name)[labels.codes]
        return has_class

    def _is_shown(self, show: str) -> np.ndarray | bool:
        if show == "all":
            return True
        has_label = np.zeros(len(self._session.items), bool)
        has_label[self._session.progress().labels.rows] = True
        if show == "disputed":
            return self._is_disputed() & ~has_label
        return has_label == (show == "labelled")

    def _is_disputed(self) -> np.ndarray:
        """Whether a row has a vote that differs from another vote, or from the model's answer."""
        snapshot = self._session.learner.snapshot
        votes = (snapshot or self._session.progress()).labels.votes
        is_disputed = np.zeros(len(self._session.items), bool)
        if votes is not None:
            answers = np.full(len(is_disputed), -1)
            answers[votes.rows] = votes.codes
            if snapshot is not None:
                answers = np.where(snapshot.codes >= 0, snapshot.codes, answers)
            is_disputed[votes.rows[votes.codes != answers[votes.rows]]] = True
        return is_disputed

    def _entry(self, row: int) -> dict[str, Any]:
        session, by_row = self._session, self._votes_by_row
        labels, cast = session.progress().labels, []
        if (votes := labels.votes) is not None:
            cast = [
                {
                    "source": str(votes.sources[votes.source_ids[vote]]),
                    "label": labels.classes[votes.codes[vote]],
                }
                for vote in by_row.indices[slice(*by_row.indptr[row : row + 2])][:_MAX_VOTES]
            ]
        guess = next(iter(guesses(session, [row])), None)
        return entry(session, row) | {"guess": guess, "votes": cast}


def _best(rows: np.ndarray, scores: np.ndarray, n: int) -> np.ndarray:
    """The `n` of `rows` with the highest scores. Ties keep their order, so pages do not overlap."""
    if 0 < n < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -n)[-n]]
    return rows[np.argsort(-scores[rows], kind="stable")[:n]]

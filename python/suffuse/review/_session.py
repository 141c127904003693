"""What the person is asked next, and what each answer does to the labels."""

import secrets
import threading
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from suffuse.review._items import Items
from suffuse.review._label_file import Changes, ConflictError, LabelFile
from suffuse.review._learner import Curve, Learner, Progress
from suffuse.targets import LabelOptions, Labels, ReviewEntry, resolve_class_name, with_review

_CHECK_EVERY = 5
_MAX_UNDOS = 1000


class Question(NamedTuple):
    row: int
    purpose: str


class Action(NamedTuple):
    before: Changes
    after: Changes


class Session:
    """The labels of `file` on top of those `given`. Its methods may be called from any thread."""

    def __init__(
        self,
        items: Items,
        given: Labels,
        options: LabelOptions,
        file: LabelFile,
        learner: Learner,
        groups: np.ndarray | None = None,
    ) -> None:
        self.items, self.file, self.learner, self._options = items, file, learner, options
        self.curve = Curve(file.sidecar("curve"))
        self._given_labels, self.given = given, given.texts()
        self._groups = groups
        self._latest: tuple[object, Progress] | None = None
        self._order = [row for row in learner.random_order if row not in self.given]
        self._lock = threading.Lock()
        self._question: Question | None = None
        self._actions: dict[int, Action] = {}

    def start(self) -> None:
        """Begin to learn."""
        self.learner.start(self.progress, self.curve.add)

    def labels(self, entries: dict[int, ReviewEntry] | None = None) -> dict[int, str]:
        """The label of each row that has one."""
        entries = self.file.entries if entries is None else entries
        labels = self.given | {
            row: entry.label for row, entry in entries.items() if entry.overrides
        }
        return {row: name for row, name in labels.items() if name}

    def label_of(self, row: int) -> str:
        """The label of `row`, or "" if it has none."""
        entry = self.file.entries.get(row)
        return entry.label if entry and entry.overrides else self.given.get(row, "")

    def progress(self) -> Progress:
        """The labels as the learner takes them. They are merged once for each change."""
        entries, latest = self.file.entries, self._latest
        if latest is None or latest[0] is not entries:
            labels = with_review(self._given_labels, entries, self.file.name, len(self.items))
            labels = labels if self._groups is None else labels.with_groups(self._groups)
            answered = [
                row
                for row, (name, purpose, via) in entries.items()
                if name and (purpose, via) == ("learn", "one")
            ]
            n_declined = sum(not entry.label for entry in entries.values())
            progress = Progress(labels, np.array(answered, np.intp), n_declined)
            latest = self._latest = entries, progress
        return latest[1]

    def question(self) -> Question | None:
        """The next question, which stays until it is answered or skipped. None if none is left."""
        with self._lock:
            self._question = self._question or self._choose()
            return self._question

    def is_pending_check(self, row: int) -> bool:
        return self._question == (row, "check")

    def untouched(self) -> np.ndarray:
        """A mask of the rows that may be proposed in bulk."""
        free = np.ones(len(self.items), bool)
        free[[*self.given, *self.file.entries]] = False
        if (question := self._question) and question.purpose == "check":
            free[question.row] = False
        return free

    def label(self, rows: list[int], text: str, via: str, rejected: list[int]) -> tuple[int, str]:
        """Label `rows`. Returns the number of the action, and the label as it is stored."""
        with self._lock:
            name = resolve_class_name(text, set(self.labels().values()), self._options)
            changes = {}
            for row in rows:
                old = self.label_of(row)
                if via == "one" and old not in ("", name):
                    raise ConflictError(f"this item has been labelled {old!r} meanwhile")
                if via == "fix" or not (old or (via == "bulk" and self.is_pending_check(row))):
                    changes[row] = ReviewEntry(
                        name, "learn" if via == "bulk" else self._purpose(row), via
                    )
            free = self.untouched()
            refused = {row: ReviewEntry("", "learn", "rejected") for row in rejected if free[row]}
            return self._act(refused | changes), name

    def unlabel(self, rows: list[int]) -> int:
        with self._lock:
            withdrawn = ReviewEntry("", "", "fix")
            return self._act({row: withdrawn if row in self.given else None for row in rows})

    def skip(self, row: int) -> int:
        with self._lock:
            is_open = row not in self.given and not self.label_of(row)
            return self._act({row: ReviewEntry("", self._purpose(row), "skip")} if is_open else {})

    def undo(self, number: int) -> list[int]:
        """Take an action back, and ask again about the row if it was a question."""
        with self._lock:
            action, entries = self._actions.get(number), self.file.entries
            if action is None:
                raise ConflictError("this can no longer be undone; change it in the history")
            if any(entries.get(row) is not entry for row, entry in action.after.items()):
                raise ConflictError("these labels have been changed since")
            self._write(action.before)
            del self._actions[number]
            for row, entry in action.after.items():
                if entry and entry.via in ("one", "skip") and row not in self.given:
                    self._question = Question(row, entry.purpose)
            return list(action.after)

    def _purpose(self, row: int) -> str:
        if row in self.given:
            return ""
        entry = self.file.entries.get(row)
        is_check = self.is_pending_check(row) or (entry is not None and entry.purpose == "check")
        return "check" if is_check else "learn"

    def _act(self, changes: Changes) -> int:
        before = {row: self.file.entries.get(row) for row in changes}
        self._write(changes)
        # A tab that outlives the process must not undo another's action by its number.
        self._actions[number := secrets.randbits(52) + 1] = Action(before, changes)
        if len(self._actions) > _MAX_UNDOS:
            del self._actions[next(iter(self._actions))]
        return number

    def _write(self, changes: Changes) -> None:
        before = list(map(self.label_of, changes))
        self.file.write(changes)
        if self._question and self._question.row in changes:
            self._question = None
        if before != list(map(self.label_of, changes)):
            self.learner.notify()

    def _choose(self) -> Question | None:
        entries = self.file.entries
        asked = [
            entry.purpose for entry in entries.values() if entry.via not in ("bulk", "rejected")
        ]
        n_checks = asked.count("check")
        if n_checks + asked.count("learn") + 1 >= _CHECK_EVERY * (n_checks + 1):
            # Rows that were skipped or unticked are drawn too, or the sample would be too easy.
            for row in self._order:
                if (entry := entries.get(row)) is None or not (
                    entry.label or entry.purpose == "check"
                ):
                    return Question(row, "check")
        rejected = (row for row, entry in entries.items() if entry.via == "rejected")
        # Rows are asked in random order whenever no suggestion is ready.
        others: Iterable[int] = chain(self.learner.queue, reversed(self._order))
        fresh = (row for row in others if row not in entries and row not in self.given)
        return next((Question(row, "learn") for row in chain(rejected, fresh)), None)

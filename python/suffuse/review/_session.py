"""What the person is asked next, and what each answer does to the labels."""

import secrets
import threading
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from suffuse.io import Labels, Line, Reading, class_named, texts
from suffuse.review._book import Book, Changes, Conflict
from suffuse.review._curve import Curve
from suffuse.review._items import Items
from suffuse.review._learner import Known, Learner

_CHECK_EVERY = 5
_MOST_UNDOS = 1000


class Question(NamedTuple):
    row: int
    purpose: str


class Action(NamedTuple):
    before: Changes
    after: Changes


class Session:
    """The labels of `book` on top of those `given`. Its methods may be called from any thread."""

    def __init__(
        self, items: Items, given: Labels, reading: Reading, book: Book, learner: Learner
    ) -> None:
        self.items, self.book, self.learner, self._reading = items, book, learner, reading
        self.origins, self.curve = given.origins, Curve(book.beside("curve"))
        rows, names = np.flatnonzero(given.codes >= 0), texts(given.classes)
        self.given = {row: names[given.codes[row]] for row in rows.tolist()}
        self._order = [row for row in learner.random_order if row not in self.given]
        self._lock = threading.Lock()
        self._question: Question | None = None
        self._actions: dict[int, Action] = {}

    def start(self) -> None:
        """Begin to learn."""
        self.learner.start(self.known, self.curve.add)

    def labels(self, lines: dict[int, Line] | None = None) -> dict[int, str]:
        """The label of each row that has one."""
        lines = self.book.lines if lines is None else lines
        labels = self.given | {row: line.label for row, line in lines.items() if line.decides}
        return {row: name for row, name in labels.items() if name}

    def label_of(self, row: int) -> str:
        """Empty if it has none."""
        line = self.book.lines.get(row)
        return line.label if line and line.decides else self.given.get(row, "")

    def known(self) -> Known:
        """The labels as the learner takes them."""
        labels = self.labels(lines := self.book.lines)
        codes = {name: code for code, name in enumerate(sorted(set(labels.values())))}
        y = np.full(len(self.items), -1)
        y[list(labels)] = [codes[name] for name in labels.values()]
        drawn = [row for row, line in lines.items() if line.purpose == "check"]
        checks = np.union1d(np.array(drawn, np.intp), self.origins.checks)
        checks = checks[y[checks] >= 0]
        learned = [row for row, line in lines.items() if line.label and line.purpose == "learn"]
        asked = np.array([row for row in learned if lines[row].via == "one"], np.intp)
        are_chosen = len(checks) == 0 and len(learned) + len(self.origins.suggested) > 0
        n_passed = sum(not line.label for line in lines.values())
        return Known(list(codes), y, checks, asked, n_passed, are_chosen)

    def question(self) -> Question | None:
        """The same one until it is answered or skipped. None if no row is left."""
        with self._lock:
            self._question = self._question or self._choose()
            return self._question

    def is_pending_check(self, row: int) -> bool:
        return self._question == (row, "check")

    def untouched(self) -> np.ndarray:
        """A mask of the rows that may be proposed in bulk."""
        free = np.ones(len(self.items), bool)
        free[[*self.given, *self.book.lines]] = False
        if (question := self._question) and question.purpose == "check":
            free[question.row] = False
        return free

    def label(self, rows: list[int], text: str, via: str, rejected: list[int]) -> tuple[int, str]:
        """Gives the number of the action, and the label as it is stored."""
        with self._lock:
            name = class_named(text, set(self.labels().values()), self._reading)
            changes = {}
            for row in rows:
                old = self.label_of(row)
                if via == "one" and old not in ("", name):
                    raise Conflict(f"this item has been labelled {old!r} meanwhile")
                if via == "fix" or not (old or (via == "bulk" and self.is_pending_check(row))):
                    changes[row] = Line(name, self._purpose(row), via)
            free = self.untouched()
            refused = {row: Line("", "learn", "rejected") for row in rejected if free[row]}
            return self._act(refused | changes), name

    def unlabel(self, rows: list[int]) -> int:
        with self._lock:
            withdrawn = Line("", "", "fix")
            return self._act({row: withdrawn if row in self.given else None for row in rows})

    def skip(self, row: int) -> int:
        with self._lock:
            is_open = row not in self.given and not self.label_of(row)
            return self._act({row: Line("", self._purpose(row), "skip")} if is_open else {})

    def undo(self, number: int) -> list[int]:
        """Take an action back, and ask again about the row if it was a question."""
        with self._lock:
            action, lines = self._actions.get(number), self.book.lines
            if action is None:
                raise Conflict("this can no longer be undone; change it in the history")
            if any(lines.get(row) is not line for row, line in action.after.items()):
                raise Conflict("these labels have been changed since")
            self._write(action.before)
            del self._actions[number]
            for row, line in action.after.items():
                if line and line.via in ("one", "skip") and row not in self.given:
                    self._question = Question(row, line.purpose)
            return list(action.after)

    def _purpose(self, row: int) -> str:
        if row in self.given:
            return ""
        line = self.book.lines.get(row)
        is_check = self.is_pending_check(row) or (line is not None and line.purpose == "check")
        return "check" if is_check else "learn"

    def _act(self, changes: Changes) -> int:
        before = {row: self.book.lines.get(row) for row in changes}
        self._write(changes)
        # A tab that outlives the process must not undo another's action by its number.
        self._actions[number := secrets.randbits(52) + 1] = Action(before, changes)
        if len(self._actions) > _MOST_UNDOS:
            del self._actions[next(iter(self._actions))]
        return number

    def _write(self, changes: Changes) -> None:
        before = list(map(self.label_of, changes))
        self.book.write(changes)
        if self._question and self._question.row in changes:
            self._question = None
        if before != list(map(self.label_of, changes)):
            self.learner.notify()

    def _choose(self) -> Question | None:
        lines = self.book.lines
        asked = [line.purpose for line in lines.values() if line.via not in ("bulk", "rejected")]
        n_checks = asked.count("check")
        if n_checks + asked.count("learn") + 1 >= _CHECK_EVERY * (n_checks + 1):
            # Rows that were skipped or unticked are drawn too, or the sample would be too easy.
            for row in self._order:
                if (line := lines.get(row)) is None or not (line.label or line.purpose == "check"):
                    return Question(row, "check")
        rejected = (row for row, line in lines.items() if line.via == "rejected")
        # Before the first suggestions, and if the person outruns them, any row will do.
        others: Iterable[int] = chain(self.learner.queue, reversed(self._order))
        fresh = (row for row in others if row not in lines and row not in self.given)
        return next((Question(row, "learn") for row in chain(rejected, fresh)), None)

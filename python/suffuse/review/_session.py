"""What the person is asked next, and what each answer does to the labels."""

import secrets
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.wording import fold
from suffuse.review._items import Items
from suffuse.review._label_file import Changes, ConflictError, LabelFile
from suffuse.review._learner import Curve, Learner, Progress
from suffuse.targets import (
    LabelOptions,
    Labels,
    ReviewEntry,
    resolve_class_name,
    weak_classes,
    with_review,
)

_CHECK_EVERY = 5
_MAX_UNDOS = 1000


class Question(NamedTuple):
    row: int
    purpose: str


def search_for(name: str) -> str:
    """The `via` of the labels that are given in a search for this class."""
    return fold(f"find {name}")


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
        # The classes of --classes and --votes.
        self.weak_classes = set(weak_classes(given))
        self._groups = groups
        self._latest: tuple[object, Progress] | None = None
        self._order = [row for row in learner.random_order if row not in self.given]
        self._lock = threading.Lock()
        self._question: Question | None = None
        self._undos: dict[int, Callable[[], list[int]]] = {}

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

    def classes(self) -> list[str]:
        return self.progress().labels.class_names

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

    def askable(self) -> np.ndarray:
        """A mask of the rows that may be shown with a guess, which all may but a pending check."""
        mask = np.ones(len(self.items), bool)
        if (question := self._question) and question.purpose == "check":
            mask[question.row] = False
        return mask

    def untouched(self) -> np.ndarray:
        """A mask of the rows that may be proposed in bulk."""
        free = self.askable()
        free[[*self.given, *self.file.entries]] = False
        return free

    def label(self, rows: list[int], text: str, via: str, rejected: list[int]) -> tuple[int, str]:
        """Label `rows`. Returns the number of the action, and the label as it is stored."""
        with self._lock:
            name = resolve_class_name(text, self.classes(), self._options)
            changes = {}
            for row in rows:
                old = self.label_of(row)
                if via not in ("bulk", "fix", "list") and old not in ("", name):
                    raise ConflictError(f"this item has been labelled {old!r} meanwhile")
                is_new = not (old or (via == "bulk" and self.is_pending_check(row)))
                if is_new or via == "fix" or (via == "list" and old != name):
                    how = self._via_list(row, len(rows)) if via == "list" else via
                    purpose = "learn" if how == "bulk" else self._purpose(row)
                    changes[row] = ReviewEntry(name, purpose, how)
            free = self.untouched()
            refused = {row: ReviewEntry("", "learn", "rejected") for row in rejected if free[row]}
            return self._act(refused | changes), name

    def unlabel(self, rows: list[int]) -> int:
        with self._lock:
            return self._act(self._removal(rows))

    def rename(self, old: str, text: str, merges: bool) -> tuple[int, str]:
        """Give a class a new name or, if it `merges`, that of another class."""
        with self._lock:
            rows, others = self._rows_to_change(old), set(self.classes()) - {old}
            name = resolve_class_name(text, others, self._options)
            if (name in others) != merges:
                problem = "is no other class" if merges else "is a class already; merge the two"
                raise InputError(f"{name!r} {problem}", code="bad_class_name")
            # A search for one of two merged classes says nothing of the other.
            ended = {search_for(old), search_for(name)}
            changes = self._with_via(ended, "list" if merges else search_for(name))
            return self._act(self._moved(rows, name, changes), keeps_order=True), name

    def split(self, old: str, rows: list[int], text: str) -> tuple[int, str]:
        """Move `rows` from their class `old` to another. Each keeps its purpose."""
        with self._lock:
            if any(self.label_of(row) != old for row in rows):
                raise ConflictError("these labels have been changed since")
            name = resolve_class_name(text, self.classes(), self._options)
            return self._act(self._moved(rows, name, {}), keeps_order=True), name

    def delete(self, name: str) -> int:
        """Remove all labels of a class."""
        with self._lock:
            removal = self._removal(self._rows_to_change(name))
            changes = {**self._with_via({search_for(name)}, "list"), **removal}
            return self._act(changes, keeps_order=True)

    def skip(self, row: int) -> int:
        with self._lock:
            is_open = row not in self.given and not self.label_of(row)
            return self._act({row: ReviewEntry("", self._purpose(row), "skip")} if is_open else {})

    def remember(self, undo: Callable[[], list[int]]) -> int:
        """The number of an action that `undo` takes back."""
        # A tab that outlives the process must not undo another's action by its number.
        self._undos[number := secrets.randbits(52) + 1] = undo
        if len(self._undos) > _MAX_UNDOS:
            self._undos.pop(next(iter(self._undos)), None)
        return number

    def undo(self, number: int) -> list[int]:
        """Take an action back. Returns the rows whose entries have changed."""
        with self._lock:
            if (undo := self._undos.get(number)) is None:
                raise ConflictError("this can no longer be undone; change it in the history")
            rows = undo()
            del self._undos[number]
            return rows

    def _restore(self, before: Changes, after: Changes, order: Sequence[int]) -> list[int]:
        """Write the old entries, and ask again about the row if it was a question."""
        if any(self.file.entries.get(row) is not entry for row, entry in after.items()):
            raise ConflictError("these labels have been changed since")
        self._write(before, order)
        for row, entry in after.items():
            is_open = row not in self.given and not self.label_of(row)
            if entry and entry.via in ("one", "skip") and is_open:
                self._question = Question(row, entry.purpose)
        return list(after)

    def _via_list(self, row: int, n_rows: int) -> str:
        """Several rows of a list are labelled in bulk, unless that corrects a trusted label."""
        entry, has_label = self.file.entries.get(row), bool(self.label_of(row))
        if n_rows > 1 and (not has_label or (entry and entry.via == "bulk")):
            return "bulk"
        return "fix" if has_label else "list"

    def _rows_to_change(self, name: str) -> list[int]:
        if name in self.weak_classes:
            raise InputError(
                f"the class {name!r} comes from --classes or --votes",
                "change it there",
                code="class_is_given",
            )
        if not (rows := [row for row, own in self.labels().items() if own == name]):
            raise ConflictError(f"there is no class {name!r} any more")
        return rows

    def _removal(self, rows: list[int]) -> Changes:
        withdrawn = ReviewEntry("", "", "fix")
        return {row: withdrawn if row in self.given else None for row in rows}

    def _with_via(self, old: set[str], new: str) -> dict[int, ReviewEntry]:
        entries = self.file.entries.items()
        return {row: entry._replace(via=new) for row, entry in entries if entry.via in old}

    def _moved(self, rows: list[int], name: str, changes: dict[int, ReviewEntry]) -> Changes:
        """`changes`, and the entries of `rows` with the label `name`."""
        entries, of_given = self.file.entries | changes, ReviewEntry("", "", "renamed")
        return changes | {row: entries.get(row, of_given)._replace(label=name) for row in rows}

    def _purpose(self, row: int) -> str:
        if row in self.given:
            return ""
        entry = self.file.entries.get(row)
        is_check = self.is_pending_check(row) or (entry is not None and entry.purpose == "check")
        return "check" if is_check else "learn"

    def _act(self, changes: Changes, keeps_order: bool = False) -> int:
        """The order of the entries tells the bulk actions apart, and is that of a search."""
        before = {row: self.file.entries.get(row) for row in changes}
        order = list(self.file.entries) if keeps_order else []
        self._write(changes, order)
        return self.remember(partial(self._restore, before, changes, order))

    def _write(self, changes: Changes, order: Sequence[int]) -> None:
        before = list(map(self.label_of, changes))
        self.file.write(changes, order)
        if self._question and self._question.row in changes:
            self._question = None
        if before != list(map(self.label_of, changes)):
            self.learner.notify()

    def _choose(self) -> Question | None:
        entries = self.file.entries
        asked = [
            entry.purpose
            for entry in entries.values()
            if entry.via in ("one", "skip", "fix") or entry.purpose == "check"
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

"""Refits the model in a background thread. Labels that arrive meanwhile go into the next fit."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.files import replacing
from suffuse.graph import Graph
from suffuse.labelling import (
    BlendedLabelling,
    Encoded,
    Gain,
    LabelErrors,
    SimilarRows,
    find_label_errors,
    graph_of,
    label,
    measure_gain,
    suggest,
)
from suffuse.targets import Labels, class_codes

_QUEUE_LENGTH = 50
# The gain is measured over this many suggested labels, to tell whether more would help.
GAIN_STEP = 30
_CURVE_FIELDS = ("n_labels", "value", "low", "high")
_MAX_POINTS = 400
# With these errors, the votes and class names do not yet suffice for a model.
_TOO_EARLY = ("no_labels", "one_class", "names_match_nothing")


class Progress(NamedTuple):
    """The state of the labelling at one moment."""

    labels: Labels
    # The suggested rows that were labelled one at a time, in the order of labelling.
    answered: np.ndarray
    # The number of rows that were skipped or rejected.
    n_declined: int


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A result, and the labels that it was fitted on."""

    labels: Labels
    answered: np.ndarray
    result: BlendedLabelling

    @cached_property
    def codes(self) -> np.ndarray:
        """The index of each row's predicted class, or -1."""
        return class_codes(self.result.labels, self.result.classes)

    @cached_property
    def similar_rows(self) -> SimilarRows:
        return SimilarRows(self.result)

    @cached_property
    def groups(self) -> list[np.ndarray]:
        groups = [] if self.result.reached.all() else self.result.unlabelled_groups()
        return [rows for rows in groups if len(rows) > 1]


class Learner:
    """Its `snapshot`, `queue`, `gain` and `error` are the latest, and reading them never blocks."""

    def __init__(self, encoded: Encoded, keywords: dict[str, Any]) -> None:
        self.encoded = encoded
        self.keywords: dict[str, Any] = keywords | {"progress": False}
        self.running = {"seed": keywords["seed"], "n_jobs": keywords["n_jobs"]}
        self.snapshot: Snapshot | None = None
        self.queue: list[int] = []
        self.gain: Gain | None = None
        self.error: str | None = None
        self._changed = threading.Condition()
        # The number of changes to the labels: in all, in `snapshot`, and in `queue`.
        self._version, self._fitted, self._queued = 1, 0, 0
        self._suspects: tuple[Snapshot, LabelErrors | None] | None = None
        self._wants_suspects = self._is_stopped = False
        self._n_at_gain = 0
        # Set this to have the next snapshot come with its `similar_rows`.
        self.wants_similar_rows = False
        self._graph: Graph | None = None
        self._building = threading.Lock()

    @property
    def graph(self) -> Graph:
        """The neighbour graph. The first call builds it."""
        with self._building:
            if self._graph is None:
                self._graph = graph_of(self.encoded, **self.keywords)
            return self._graph

    @property
    def is_fitting(self) -> bool:
        return self._queued < self._version

    @cached_property
    def random_order(self) -> list[int]:
        """The rows that have features, in the order in which checks are drawn."""
        n = np.count_nonzero(~self.encoded.rows.blank)
        return suggest(self.encoded, None, int(n), purpose="check", **self.running).tolist()

    def start(self, progress: Callable[[], Progress], on_fit: Callable[[Snapshot], None]) -> None:
        """Learn from `progress()`, now and after each `notify`."""
        threading.Thread(target=self._run, args=(progress, on_fit), daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def notify(self) -> None:
        """Tell the thread that the labels have changed."""
        with self._changed:
            self._version += 1
            self._changed.notify_all()

    def latest(self) -> Snapshot | None:
        """Wait until every label so far has been fitted."""
        with self._changed:
            version = self._version
            self._changed.wait_for(lambda: self._fitted >= version or self._is_stopped)
            if self.error is not None or self._fitted < version:
                raise InputError(
                    f"the model could not be fitted: {self.error or 'stopped'}", code="no_model"
                )
            return self.snapshot

    def suspects(self) -> tuple[Snapshot, LabelErrors | None] | None:
        """The suspects among all labels so far, or None while they are being worked out."""
        with self._changed:
            if (
                self._suspects
                and self._suspects[0] is self.snapshot
                and self._fitted == self._version
            ):
                return self._suspects
            self._wants_suspects = True
            self._changed.notify_all()
            return None

    def _run(self, progress: Callable[[], Progress], on_fit: Callable[[Snapshot], None]) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self.is_fitting or self._wants_suspects or self._is_stopped
                )
                if self._is_stopped:
                    return
                version = self._version
            try:
                if self._queued < version:
                    self.refit(progress, on_fit)
                self._find_suspects()
                self._measure_gain()
            except Exception as error:  # Labelling goes on without a model, and the page says why.
                self.error, self._wants_suspects = str(error) or type(error).__name__, False
                self._queued = version
                self._announce(version)

    def refit(self, current: Callable[[], Progress], on_fit: Callable[[Snapshot], None]) -> None:
        """Fit the labels so far and renew the queue, in the caller's thread."""
        version, progress = self._version, current()
        labels, has_features = progress.labels, ~self.encoded.rows.blank
        n_usable = int(has_features[labels.rows].sum())
        snapshot = self._fit(progress) if n_usable or labels.is_weak else None
        if snapshot is not None:
            on_fit(snapshot)
            if self.wants_similar_rows:
                self.wants_similar_rows, _ = False, snapshot.similar_rows
        self.snapshot, self.error = snapshot, None
        self._announce(version)
        # A result would bring its votes a second time.
        data = self.graph if snapshot is None or labels.is_weak else snapshot.result
        labels = _without_weak_labels(labels) if snapshot is None else labels
        n = min(_QUEUE_LENGTH + progress.n_declined, int(has_features.sum()) - n_usable)
        self.queue = suggest(data, labels, n, **self.running).tolist() if n else []
        self._queued = version

    def _fit(self, progress: Progress) -> Snapshot | None:
        if len(progress.labels.classes) < 2:
            return None
        data = self.graph if self.snapshot is None else self.snapshot.result
        try:
            result = label(data, progress.labels, **self.running)
        except InputError as error:
            if error.code in _TOO_EARLY:
                return None
            raise
        return Snapshot(progress.labels, progress.answered, result)

    def _announce(self, version: int) -> None:
        with self._changed:
            self._fitted = version
            self._changed.notify_all()

    def _find_suspects(self) -> None:
        if self._wants_suspects and (snapshot := self.snapshot) is not None:
            labels, found = _without_weak_labels(snapshot.labels), None
            if len(labels.classes) > 1:
                found = find_label_errors(self.graph, labels, **self.running)
            self._suspects = snapshot, found
        self._wants_suspects = False

    def _measure_gain(self) -> None:
        if (snapshot := self.snapshot) is None or len(snapshot.answered) < GAIN_STEP:
            self.gain, self._n_at_gain = None, 0
        elif abs(len(snapshot.answered) - self._n_at_gain) >= GAIN_STEP:
            self._n_at_gain = len(snapshot.answered)
            latest = np.sort(snapshot.answered[-GAIN_STEP:])
            self.gain = measure_gain(snapshot.result, latest, n_jobs=self.running["n_jobs"])


def _without_weak_labels(labels: Labels) -> Labels:
    return replace(labels, votes=None, descriptions={}).without(labels.rows[:0])


class Curve:
    """The learning curve, which is kept in a sidecar file. `points` ascend by number of labels."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.points: list[dict[str, float]] = []
        with suppress(OSError, ValueError, TypeError, KeyError):
            kept = json.loads(path.read_bytes())
            self.points = [{name: point[name] + 0 for name in _CURVE_FIELDS} for point in kept]

    def add(self, snapshot: Snapshot) -> None:
        """Add a point, which replaces any with as many labels or more."""
        result, n = snapshot.result, len(snapshot.result.labelled)
        points = [point for point in self.points if point["n_labels"] < n]
        points = points[:: 1 + (len(points) >= _MAX_POINTS)]
        if result.expected_accuracy is not None and result.accuracy_interval is not None:
            figures = (n, result.expected_accuracy, *result.accuracy_interval)
            points.append(dict(zip(_CURVE_FIELDS, figures, strict=True)))
        self.points = points
        with suppress(OSError), replacing(str(self._path)) as file:
            file.write(json.dumps(points).encode())

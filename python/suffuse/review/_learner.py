"""Refits in a thread of its own. Labels that come meanwhile wait for the next fit, all together."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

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

_QUEUE = 50
# So many suggested labels are judged together, to tell whether more would help.
GAIN_STEP = 30


@dataclass(frozen=True, eq=False)
class Known:
    """The labels at one moment. `y` indexes `classes`, and `asked` is in the order of labelling."""

    classes: list[str]
    y: np.ndarray
    checks: np.ndarray
    asked: np.ndarray
    n_passed: int
    are_chosen: bool


@dataclass(frozen=True, eq=False)
class Fit:
    """What was learned from `known`."""

    known: Known
    result: BlendedLabelling

    @cached_property
    def like_rows(self) -> SimilarRows:
        return SimilarRows(self.result)

    @cached_property
    def groups(self) -> list[np.ndarray]:
        groups = [] if self.result.reached.all() else self.result.unlabelled_groups()
        return [rows for rows in groups if len(rows) > 1]


class Learner:
    """Its `fit`, `queue`, `gain` and `error` are the latest, and reading them never waits."""

    def __init__(self, encoded: Encoded, keywords: dict[str, Any]) -> None:
        self._encoded = encoded
        self._keywords: dict[str, Any] = keywords | {"progress": False}
        self._running = {"seed": keywords["seed"], "n_jobs": keywords["n_jobs"]}
        self.fit: Fit | None = None
        self.queue: list[int] = []
        self.gain: Gain | None = None
        self.error: str | None = None
        self._changed = threading.Condition()
        # Each counts the changes of the labels: all, those in `fit`, and those in `queue`.
        self._version, self._fitted, self._queued = 1, 0, 0
        self._suspects: tuple[Fit, LabelErrors] | None = None
        self._wants_suspects = self._is_stopped = False
        self._n_judged = 0

    @property
    def is_fitting(self) -> bool:
        return self._queued < self._version

    @cached_property
    def random_order(self) -> list[int]:
        """The rows that have features, in the order in which checks are drawn."""
        n = np.count_nonzero(~self._encoded.rows.blank)
        return suggest(self._encoded, None, int(n), purpose="check", **self._running).tolist()

    def start(self, known: Callable[[], Known], on_fit: Callable[[Fit], None]) -> None:
        """Learn from `known()`, now and after each `notify`."""
        threading.Thread(target=self._run, args=(known, on_fit), daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()

    def notify(self) -> None:
        """The labels have changed."""
        with self._changed:
            self._version += 1
            self._changed.notify_all()

    def latest(self) -> Fit | None:
        """Wait for a fit of every label so far."""
        with self._changed:
            version = self._version
            self._changed.wait_for(lambda: self._fitted >= version or self._is_stopped)
            if self.error is not None or self._fitted < version:
                raise ValueError(f"the model could not be fitted: {self.error or 'stopped'}")
            return self.fit

    def suspects(self) -> tuple[Fit, LabelErrors] | None:
        """The suspects among all labels so far, or None while they are being worked out."""
        with self._changed:
            if self._suspects and self._suspects[0] is self.fit and self._fitted == self._version:
                return self._suspects
            self._wants_suspects = True
            self._changed.notify_all()
            return None

    def _run(self, known: Callable[[], Known], on_fit: Callable[[Fit], None]) -> None:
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
                    self._refit(known(), version, on_fit)
                self._audit()
                self._judge()
            except Exception as error:  # Labelling goes on without a model, and the page says why.
                self.error, self._wants_suspects = str(error) or type(error).__name__, False
                self._queued = version
                self._announce(version)

    @cached_property
    def _graph(self) -> Graph:
        return graph_of(self._encoded, **self._keywords)

    def _refit(self, known: Known, version: int, on_fit: Callable[[Fit], None]) -> None:
        options = {"checks": known.checks, "unlabeled": -1, **self._running}
        is_blank, fit = self._encoded.rows.blank, None
        data: Any = self._graph if self.fit is None else self.fit.result
        if (known.y[~is_blank] >= 0).any():
            data = result = label(data, known.y, **options)
            if known.are_chosen:  # They are no random sample, however much they look like one.
                unknown = {"accuracy": None, "interval": None, "calibration": None}
                assessment = replace(result.model.assessment, **unknown)  # type: ignore[arg-type]
                result = replace(result, model=replace(result.model, assessment=assessment))
            on_fit(fit := Fit(known, result))
        self.fit, self.error = fit, None
        self._announce(version)
        n = min(_QUEUE + known.n_passed, int(np.count_nonzero(known.y[~is_blank] < 0)))
        self.queue = suggest(data, known.y, n, **options).tolist() if n else []
        self._queued = version

    def _announce(self, version: int) -> None:
        with self._changed:
            self._fitted = version
            self._changed.notify_all()

    def _audit(self) -> None:
        if self._wants_suspects and (fit := self.fit) is not None:
            found = find_label_errors(self._graph, fit.known.y, unlabeled=-1, **self._running)
            self._suspects = fit, found
        self._wants_suspects = False

    def _judge(self) -> None:
        if (fit := self.fit) is None or len(fit.known.asked) < GAIN_STEP:
            self.gain, self._n_judged = None, 0
        elif abs(len(asked := fit.known.asked) - self._n_judged) >= GAIN_STEP:
            self._n_judged, last = len(asked), np.sort(asked[-GAIN_STEP:])
            self.gain = measure_gain(fit.result, last, n_jobs=self._running["n_jobs"])

"""Responsibilities and availabilities (Frey and Dueck 2007), on all pairs or on edges only.

Messages are float32 and change in place. A round visits each block of rows once, while it is in
cache: it brings the block's availabilities up to date from the last round's column sums, then
updates the responsibilities and adds them to the next sums.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK_CELLS = 2**16
# Availabilities that decayed towards 0 itself would become subnormal, which is many times slower.
_ALMOST_ZERO = -1e-25
_WINDOW = 25
_MAX_DAMPING = 0.95


class Messages:
    """The messages for a table of similarities, which holds the preferences too.

    The table is square, or `candidates` names the point in each cell, the row's own first.
    """

    def __init__(self, similarities: NDArray[Any], candidates: NDArray[Any] | None = None) -> None:
        n, width = similarities.shape
        self.similarities, self.candidates = similarities, candidates
        self.responsibilities = np.zeros_like(similarities)
        self._availabilities = np.zeros_like(similarities)
        self._own_column = np.arange(n) if candidates is None else np.zeros(n, np.intp)
        self._own_availability = np.zeros(n, similarities.dtype)
        # r(k, k) plus the positive responsibilities that k gets from others.
        self._support = np.zeros(n, similarities.dtype)
        self._damping = 0.0
        self._scratch = np.empty((min(n, max(1, _BLOCK_CELLS // width)), width), similarities.dtype)

    def update(self, damping: float) -> NDArray[Any]:
        """Do one round, and return a(k, k) + r(k, k), which is positive for exemplars."""
        n, step = len(self.similarities), len(self._scratch)
        ceiling, votes = np.minimum(self._support, _ALMOST_ZERO), np.zeros(n)
        for start in range(0, n, step):
            rows = slice(start, min(start + step, n))
            self._update_availabilities(rows, ceiling)
            self._update_responsibilities(rows, damping)
            votes += self._votes(rows)
        own = self.responsibilities[np.arange(n), self._own_column]
        self._support[:] = own + votes
        self._own_availability[:] = damping * self._own_availability + (1 - damping) * votes
        self._damping = damping
        return self._own_availability + own

    def is_overcrowded(self, chosen: NDArray[np.bool_]) -> bool:
        """Whether the exemplars cannot be a fixed point, though a slow swing may rest on them.

        An exemplar that likes another better than itself needs a follower to keep it.
        """
        if self.candidates is not None or 2 * chosen.sum() <= len(chosen):
            return False
        best = self.similarities.max(axis=1, where=chosen, initial=-np.inf)
        return bool((best > self.similarities.diagonal())[chosen].sum() > (~chosen).sum())

    def _update_availabilities(self, rows: slice, ceiling: NDArray[Any]) -> None:
        block = self._availabilities[rows]
        new = self._scratch[: len(block)]
        columns = slice(None) if self.candidates is None else self.candidates[rows]
        # min(0, support - max(0, r)) is min(support - r, min(0, support)), which is a pass less.
        np.subtract(self._support[columns], self.responsibilities[rows], out=new)
        np.minimum(new, ceiling[columns], out=new)
        _damp(block, new, self._damping)
        block[np.arange(len(block)), self._own_column[rows]] = self._own_availability[rows]

    def _update_responsibilities(self, rows: slice, damping: float) -> None:
        similarities = self.similarities[rows]
        new, each = self._scratch[: len(similarities)], np.arange(len(similarities))
        np.add(self._availabilities[rows], similarities, out=new)
        best = new.argmax(axis=1)
        first = new[each, best]
        new[each, best] = -np.inf
        second = new[each, new.argmax(axis=1)]
        np.subtract(similarities, first[:, None], out=new)
        new[each, best] = similarities[each, best] - second
        _damp(self.responsibilities[rows], new, damping)

    def _votes(self, rows: slice) -> NDArray[Any]:
        block = self.responsibilities[rows]
        positive = self._scratch[: len(block)]
        # NumPy's maximum is vectorised between two arrays, but not with a scalar.
        np.maximum(block, np.zeros(block.shape[1], block.dtype), out=positive)
        positive[np.arange(len(block)), self._own_column[rows]] = 0
        if self.candidates is None:
            return positive.sum(axis=0)
        return np.bincount(self.candidates[rows].ravel(), positive.ravel(), len(self._support))


def _damp(old: NDArray[Any], new: NDArray[Any], damping: float) -> None:
    old -= new
    old *= damping
    old += new


@dataclass(frozen=True)
class Run:
    """The exemplars, at least one, and how the messages got there."""

    exemplars: NDArray[np.intp]
    n_iter: int
    converged: bool
    damping: float


def settle(messages: Messages, damping: float, max_iter: int, patience: int, slack: int = 0) -> Run:
    """Pass messages until the exemplars, but for `slack` a round, hold for `patience` rounds."""
    damping = float(damping)
    chosen = np.zeros(len(messages.similarities), bool)
    n_iter = held = flips = 0
    earlier_flips = np.inf
    while n_iter < max_iter and held < patience:
        evidence = messages.update(damping)
        n_iter += 1
        changed = int(np.count_nonzero(chosen != (evidence > 0)))
        chosen = evidence > 0
        held = (held + 1 if changed <= slack else 1) if chosen.any() else 0
        if held == patience and messages.is_overcrowded(chosen):
            held = 0
        flips += changed
        if n_iter % _WINDOW == 0:
            # Messages on their way to a fixed point change ever fewer exemplars.
            if flips > max(earlier_flips / 2, 3) and damping < _MAX_DAMPING:
                damping, earlier_flips = min((1 + damping) / 2, _MAX_DAMPING), np.inf
            else:
                earlier_flips = flips or np.inf
            flips = 0
    exemplars = np.flatnonzero(chosen) if chosen.any() else np.array([evidence.argmax()])
    return Run(exemplars, n_iter, held >= patience, damping)

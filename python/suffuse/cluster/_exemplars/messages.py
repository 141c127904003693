"""Responsibilities and availabilities (Frey and Dueck 2007), on all pairs or on edges only.

Messages are float32 and change in place. A round visits each block of rows once, while it is in
cache: it brings the block's availabilities up to date from the last round's column sums, then
updates the responsibilities and hands the positive ones to the next sums. Blocks are independent,
and NumPy frees the GIL, so threads share them.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.cluster._exemplars.options import Options

_BLOCK_CELLS = 2**18
_BLOCKS_PER_THREAD = 2
# Between two operations a thread needs the GIL, for which more would mostly wait.
_MOST_THREADS = 4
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
        step = max(1, _BLOCK_CELLS // width)
        self.blocks = [slice(start, start + step) for start in range(0, n, step)]

    def update(self, damping: float, map_blocks: Callable[..., Any] = map) -> NDArray[Any]:
        """Do one round, and return a(k, k) + r(k, k), which is positive for exemplars."""
        n, ceiling = len(self.similarities), np.minimum(self._support, _ALMOST_ZERO)
        cast = map_blocks(partial(self._visit, ceiling, damping), self.blocks)
        points, strengths = map(np.concatenate, zip(*cast, strict=True))
        votes = np.bincount(points, strengths, n)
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

    def _visit(
        self, ceiling: NDArray[Any], damping: float, rows: slice
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Update a block. Returns the points that it votes for, which are few, and how strongly."""
        block, scratch = self.responsibilities[rows], np.empty_like(self.similarities[rows])
        self._update_availabilities(rows, ceiling, scratch)
        self._update_responsibilities(rows, damping, scratch)
        is_vote = block > 0
        is_vote[np.arange(len(block)), self._own_column[rows]] = False
        cells = np.divmod(np.flatnonzero(is_vote), block.shape[1])
        return cells[1] if self.candidates is None else self.candidates[rows][cells], block[cells]

    def _update_availabilities(self, rows: slice, ceiling: NDArray[Any], new: NDArray[Any]) -> None:
        block = self._availabilities[rows]
        columns = slice(None) if self.candidates is None else self.candidates[rows]
        # min(0, support - max(0, r)) is min(support - r, min(0, support)), which is a pass less.
        np.subtract(self._support[columns], self.responsibilities[rows], out=new)
        np.minimum(new, ceiling[columns], out=new)
        _damp(block, new, self._damping)
        block[np.arange(len(block)), self._own_column[rows]] = self._own_availability[rows]

    def _update_responsibilities(self, rows: slice, damping: float, new: NDArray[Any]) -> None:
        similarities = self.similarities[rows]
        each = np.arange(len(similarities))
        np.add(self._availabilities[rows], similarities, out=new)
        best = new.argmax(axis=1)
        first = new[each, best]
        new[each, best] = -np.inf
        second = new[each, new.argmax(axis=1)]
        np.subtract(similarities, first[:, None], out=new)
        new[each, best] = similarities[each, best] - second
        _damp(self.responsibilities[rows], new, damping)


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


def settle(messages: Messages, damping: float, options: Options, slack: int = 0) -> Run:
    """Pass messages until the exemplars hold, but for `slack` a round, for long enough."""
    n_threads = min(options.n_threads, _MOST_THREADS, len(messages.blocks) // _BLOCKS_PER_THREAD)
    with ThreadPoolExecutor(max(n_threads, 1)) as pool:
        map_blocks = pool.map if n_threads > 1 and _can_start(pool, n_threads) else map
        return _settle(messages, map_blocks, float(damping), options, slack)


def _can_start(pool: ThreadPoolExecutor, n_threads: int) -> bool:
    """Start all threads now: a failure in the middle of a round would leave it half done."""
    all_started = Event()
    try:
        for _ in range(n_threads):
            pool.submit(all_started.wait)
    except RuntimeError:
        return False
    finally:
        all_started.set()
    return True


def _settle(
    messages: Messages, map_blocks: Callable[..., Any], damping: float, options: Options, slack: int
) -> Run:
    max_iter, patience = options.max_iter, options.convergence_iter
    chosen = np.zeros(len(messages.similarities), bool)
    n_iter = held = flips = 0
    earlier_flips = np.inf
    while n_iter < max_iter and held < patience:
        evidence = messages.update(damping, map_blocks)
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

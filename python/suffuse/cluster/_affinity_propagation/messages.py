"""Message passing (Frey and Dueck 2007), on all pairs or only on the edges of a graph.

The responsibilities and availabilities are float32 and are updated in place. An iteration visits
each block of rows once, while it is in cache. It updates the block's availabilities from the
previous column sums, then its responsibilities, and adds the positive ones to the next sums. Blocks
are independent and NumPy releases the GIL, so threads can share the work.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.cluster._affinity_propagation.options import Options

_BLOCK_CELLS = 2**18
_BLOCKS_PER_THREAD = 2
# A thread needs the GIL between NumPy calls, so more threads would mostly wait.
_MAX_THREADS = 4
# Availabilities that decayed towards 0 would become subnormal, which is many times slower.
_ALMOST_ZERO = -1e-25
_OSCILLATION_WINDOW = 25
_MAX_DAMPING = 0.95


class Messages:
    """The messages for a matrix of similarities that also holds the preferences.

    The matrix is square, unless `candidates` gives the point that each entry refers to. Each row's
    first candidate is then the row itself.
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
        """Run one iteration, and return a(k, k) + r(k, k), which is positive for exemplars."""
        n, ceiling = len(self.similarities), np.minimum(self._support, _ALMOST_ZERO)
        block_votes = map_blocks(partial(self._update_block, ceiling, damping), self.blocks)
        points, strengths = map(np.concatenate, zip(*block_votes, strict=True))
        votes = np.bincount(points, strengths, n)
        own = self.responsibilities[np.arange(n), self._own_column]
        self._support[:] = own + votes
        self._own_availability[:] = damping * self._own_availability + (1 - damping) * votes
        self._damping = damping
        return self._own_availability + own

    def has_too_many_exemplars(self, is_exemplar: NDArray[np.bool_]) -> bool:
        """Whether the exemplars cannot be a fixed point, but only a pause in an oscillation.

        An exemplar that is more similar to another exemplar than its own preference needs at least
        one other point in its cluster.
        """
        if self.candidates is not None or 2 * is_exemplar.sum() <= len(is_exemplar):
            return False
        best = self.similarities.max(axis=1, where=is_exemplar, initial=-np.inf)
        return bool((best > self.similarities.diagonal())[is_exemplar].sum() > (~is_exemplar).sum())

    def _update_block(
        self, ceiling: NDArray[Any], damping: float, rows: slice
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Update a block, and return the targets and values of its positive responsibilities."""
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
        # min(0, support - max(0, r)) equals min(support - r, min(0, support)), which saves a pass.
        np.subtract(self._support[columns], self.responsibilities[rows], out=new)
        np.minimum(new, ceiling[columns], out=new)
        _damp(block, new, self._damping)
        block[np.arange(len(block)), self._own_column[rows]] = self._own_availability[rows]

    def _update_responsibilities(self, rows: slice, damping: float, new: NDArray[Any]) -> None:
        similarities = self.similarities[rows]
        positions = np.arange(len(similarities))
        np.add(self._availabilities[rows], similarities, out=new)
        best = new.argmax(axis=1)
        first = new[positions, best]
        new[positions, best] = -np.inf
        second = new[positions, new.argmax(axis=1)]
        np.subtract(similarities, first[:, None], out=new)
        new[positions, best] = similarities[positions, best] - second
        _damp(self.responsibilities[rows], new, damping)


def _damp(old: NDArray[Any], new: NDArray[Any], damping: float) -> None:
    old -= new
    old *= damping
    old += new


@dataclass(frozen=True)
class Run:
    """The outcome of message passing. There is always at least one exemplar."""

    exemplars: NDArray[np.intp]
    n_iter: int
    converged: bool
    damping: float


def pass_messages(messages: Messages, damping: float, options: Options, tolerance: int = 0) -> Run:
    """Iterate until the exemplars are stable. Up to `tolerance` may change per iteration."""
    n_threads = min(options.n_threads, _MAX_THREADS, len(messages.blocks) // _BLOCKS_PER_THREAD)
    with ThreadPoolExecutor(max(n_threads, 1)) as pool:
        map_blocks = pool.map if n_threads > 1 and _can_start(pool, n_threads) else map
        return _iterate(messages, map_blocks, float(damping), options, tolerance)


def _can_start(pool: ThreadPoolExecutor, n_threads: int) -> bool:
    """Start all threads now, because a failure during an iteration would leave it half done."""
    all_started = Event()
    try:
        for _ in range(n_threads):
            pool.submit(all_started.wait)
    except RuntimeError:
        return False
    finally:
        all_started.set()
    return True


def _iterate(
    messages: Messages,
    map_blocks: Callable[..., Any],
    damping: float,
    options: Options,
    tolerance: int,
) -> Run:
    max_iter, patience = options.max_iter, options.convergence_iter
    is_exemplar = np.zeros(len(messages.similarities), bool)
    n_iter = n_stable = flips = 0
    earlier_flips = np.inf
    while n_iter < max_iter and n_stable < patience:
        evidence = messages.update(damping, map_blocks)
        n_iter += 1
        changed = int(np.count_nonzero(is_exemplar != (evidence > 0)))
        is_exemplar = evidence > 0
        n_stable = (n_stable + 1 if changed <= tolerance else 1) if is_exemplar.any() else 0
        if n_stable == patience and messages.has_too_many_exemplars(is_exemplar):
            n_stable = 0
        flips += changed
        if n_iter % _OSCILLATION_WINDOW == 0:
            # If the number of changes does not fall, the messages oscillate and need more damping.
            if flips > max(earlier_flips / 2, 3) and damping < _MAX_DAMPING:
                damping, earlier_flips = min((1 + damping) / 2, _MAX_DAMPING), np.inf
            else:
                earlier_flips = flips or np.inf
            flips = 0
    exemplars = np.flatnonzero(is_exemplar) if is_exemplar.any() else np.array([evidence.argmax()])
    return Run(exemplars, n_iter, n_stable >= patience, damping)

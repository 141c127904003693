"""Message passing (Frey and Dueck 2007), on all pairs or only on the edges of a graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.cluster._affinity_propagation.options import Options

_OSCILLATION_WINDOW = 25
_MAX_DAMPING = 0.95


class Messages:
    """The messages for a matrix of similarities that also holds the preferences.

    The matrix is square, unless `candidates` gives the point that each entry refers to. Each row's
    first candidate is then the row itself.
    """

    def __init__(self, similarities: NDArray[Any], candidates: NDArray[Any] | None = None) -> None:
        self.similarities = np.ascontiguousarray(similarities, np.float32)
        self.candidates = None if candidates is None else np.ascontiguousarray(candidates, np.int32)
        pairs, points = similarities.shape, len(similarities)
        self.responsibilities = np.zeros(pairs, np.float32)
        self._state = (
            self.responsibilities,
            np.zeros(pairs, np.float32),
            np.zeros(points, np.float32),
            np.zeros(points, np.float32),
        )
        self._damping = 0.0

    def update(self, damping: float, runtime: Runtime) -> NDArray[Any]:
        """Run one iteration, and return a(k, k) + r(k, k), which is positive for exemplars."""
        dampings, self._damping = (self._damping, damping), damping
        return _core.cluster.update_messages(
            self.similarities, self.candidates, self._state, dampings, runtime
        )

    def has_too_many_exemplars(self, is_exemplar: NDArray[np.bool_]) -> bool:
        """Whether the exemplars cannot be a fixed point, but only a pause in an oscillation.

        An exemplar that is more similar to another exemplar than its own preference needs at least
        one other point in its cluster.
        """
        if self.candidates is not None or 2 * is_exemplar.sum() <= len(is_exemplar):
            return False
        best = self.similarities.max(axis=1, where=is_exemplar, initial=-np.inf)
        return bool((best > self.similarities.diagonal())[is_exemplar].sum() > (~is_exemplar).sum())


@dataclass(frozen=True)
class Run:
    """The outcome of message passing. There is always at least one exemplar."""

    exemplars: NDArray[np.intp]
    n_iter: int
    converged: bool
    damping: float


def pass_messages(messages: Messages, damping: float, options: Options, tolerance: int = 0) -> Run:
    """Iterate until the exemplars are stable. Up to `tolerance` may change per iteration."""
    damping, runtime = float(damping), Runtime(options.n_threads)
    max_iter, patience = options.max_iter, options.convergence_iter
    is_exemplar = np.zeros(len(messages.similarities), bool)
    n_iter = n_stable = flips = 0
    earlier_flips = np.inf
    while n_iter < max_iter and n_stable < patience:
        evidence = messages.update(damping, runtime)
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

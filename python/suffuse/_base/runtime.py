"""The number of threads and the progress bar that every kernel is given."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from pathlib import Path
from typing import Any

from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError

_MAX_THREADS = 1024
_QUOTA_FILES = (Path("/sys/fs/cgroup/cpu.max"), Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"))


class ProgressBar:
    """One bar on standard error for each stage that a kernel reports."""

    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, stage: str, done: int, total: int) -> None:
        """Draw the bar. A total of 0 means that the total is unknown."""
        from tqdm.auto import tqdm

        if self._bar is None or self._bar.desc != stage:
            self.close()
            self._bar = tqdm(desc=stage, total=total or None, leave=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class Runtime:
    """The last argument of every native kernel, made from `n_jobs` and `progress`.

    `n_jobs=None` takes every core that the process may use. Negative values count back from that
    number as in scikit-learn: -1 is all of them, -2 all but one.
    """

    __slots__ = ("bar", "n_threads")

    def __init__(self, n_jobs: int | None = None, progress: bool = False) -> None:
        wanted = -1 if n_jobs is None else check_integer("n_jobs", n_jobs, -(2**31), _MAX_THREADS)
        if wanted == 0:
            raise InputError(
                "n_jobs is 0",
                "give a number of threads, or None for every core",
                code="bad_argument",
                argument="n_jobs",
            )
        self.n_threads = wanted if wanted > 0 else max(1, _usable_cores() + 1 + wanted)
        self.bar = ProgressBar() if progress else None


def map_in_threads(
    function: Callable[[Any], Any], items: Iterable[Any], n_threads: int
) -> Iterator[Any]:
    """Map a function that releases the GIL over `items`, serially if no thread can be started."""
    items, pool = list(items), ThreadPoolExecutor(n_threads)
    try:
        try:
            results = pool.map(function, items) if n_threads > 1 else map(function, items)
        except RuntimeError:  # No thread could be started.
            results = map(function, items)
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)


class _OneBlasThread(ContextDecorator):
    """A context that limits BLAS to one thread, because more would compete with ours.

    BLAS threads also spin for a while after each call. The limit applies to the whole process, so
    it is lifted when the last user leaves the context.
    """

    def __init__(self) -> None:
        self._lock, self._n_inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._n_inside == 0:
                self._limit = _libraries().limit(limits=1, user_api="blas")
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if self._n_inside == 0:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@cache
def _libraries() -> Any:
    """The result is cached, because finding the loaded libraries is slower than many jobs."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _quota())


@cache
def _quota() -> int:
    """Return the number of cores that a container's CPU quota amounts to."""
    # Importing joblib takes longer than a small job, so it is imported only if a quota is set.
    if not any(path.exists() and path.read_text()[:1].isdigit() for path in _QUOTA_FILES):
        return _MAX_THREADS
    from joblib import cpu_count

    return int(cpu_count())

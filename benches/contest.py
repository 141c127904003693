"""The types that describe a benchmark job, and the measurement of time and memory."""

import ctypes
import gc
import re
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A run this long varies little, and repeating it would make the suite take an hour.
LONG_RUN = 20.0
M_ARENA_MAX = -8
CLEAR_REFS = Path("/proc/self/clear_refs")


@dataclass(frozen=True)
class Settings:
    """The fraction of the input to use, and the number of threads for each implementation."""

    scale: float
    threads: int


@dataclass(frozen=True)
class Implementation:
    """One way to do a job. `run` and `score` take the number of the draw; only `run` is timed.

    An implementation that is only a baseline for time has no `score`. `prepare` does what a user
    would have done beforehand, such as imports and building the input objects.
    """

    run: Callable[[int], Any]
    score: Callable[[Any, int], float] | None = None
    prepare: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Comparison:
    """Our implementation and the peer's, on one input. `package` is the peer's distribution."""

    ours: Implementation
    peer: Implementation | None
    package: str
    peer_name: str
    metric: str
    draws: int = 1


@dataclass
class Runs:
    """The time and the score of each run of one implementation."""

    seconds: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def add_run(self, side: Implementation, draw: int, scored: bool = True) -> None:
        gc.collect()
        start = time.perf_counter()
        result = side.run(draw)
        self.seconds.append(time.perf_counter() - start)
        if scored and side.score:
            self.scores.append(float(side.score(result, draw)))


def run_interleaved(comparison: Comparison, repeats: int, with_peer: bool) -> tuple[Runs, Runs]:
    """Run the implementations alternately `repeats` times, or once if a run is long.

    With a peer, ours then runs on the remaining draws to collect their scores.
    """
    ours, peer = Runs(), Runs()
    sides = [(comparison.ours, ours)] + ([(comparison.peer, peer)] if with_peer else [])
    for side, _ in sides:
        side.prepare()
    for turn in range(repeats):
        for side, runs in sides:
            if turn == 0 or runs.seconds[0] < LONG_RUN:
                runs.add_run(side, turn % comparison.draws)
    for draw in range(repeats, comparison.draws if with_peer else 0):
        ours.add_run(comparison.ours, draw)
    for _, runs in sides:
        del runs.seconds[repeats:], runs.scores[comparison.draws :]
    return ours, peer


def best_time(function: Callable[[], object], repeats: int = 1) -> float:
    """The shortest time of `repeats` calls, in seconds. The garbage collector stays on."""
    return min(timeit.repeat(function, gc.enable, repeat=repeats, number=1))


def peak_mib(job: Callable[[Settings], Comparison], settings: Settings) -> float | None:
    """The peak memory that our run adds to its input, result included. Call in a fresh process.

    Only Linux can reset the peak that loading the input caused, so elsewhere this is None.
    """
    if not CLEAR_REFS.exists():
        return None
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)  # Only the first arena can be trimmed in full.
    side = job(settings).ours
    side.prepare()
    gc.collect()
    libc.malloc_trim(0)  # Reusing what loading freed would look like using nothing.
    forget_peak()
    before = status_mib("VmRSS")
    side.run(0)
    return status_mib("VmHWM") - before


def forget_peak() -> None:
    CLEAR_REFS.write_text("5")


def status_mib(key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024

"""What a benchmark job is, and how it is measured."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A run this long varies little, and repeating it would make the suite take an hour.
LONG_RUN = 20.0
M_ARENA_MAX = -8
RESET = Path("/proc/self/clear_refs")


@dataclass(frozen=True)
class Settings:
    """The share of the input to take, and the threads that each side gets."""

    scale: float
    threads: int


@dataclass(frozen=True)
class Side:
    """One way to do a job. Both functions take the number of the draw; only `run` is timed.

    A side that is only a yardstick of time has no `score`.
    `prepare` does what a user would have done before: imports, and the side's own input objects.
    """

    run: Callable[[int], Any]
    score: Callable[[Any, int], float] | None = None
    prepare: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Contest:
    """Our side and the peer's, on one input. `package` is the peer's distribution."""

    ours: Side
    peer: Side | None
    package: str
    peer_name: str
    metric: str
    draws: int = 1


@dataclass
class Record:
    """The time and the score of each run of one side."""

    seconds: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def add_run(self, side: Side, draw: int, scored: bool = True) -> None:
        gc.collect()
        start = time.perf_counter()
        result = side.run(draw)
        self.seconds.append(time.perf_counter() - start)
        if scored and side.score:
            self.scores.append(float(side.score(result, draw)))


def take_turns(contest: Contest, repeats: int, with_peer: bool) -> tuple[Record, Record]:
    """Run each side `repeats` times in turn, or once if that is long.

    Beside a peer, ours then runs on any further draws for their scores.
    """
    ours, peer = Record(), Record()
    sides = [(contest.ours, ours)] + ([(contest.peer, peer)] if with_peer else [])
    for side, _ in sides:
        side.prepare()
    for turn in range(repeats):
        for side, record in sides:
            if turn == 0 or record.seconds[0] < LONG_RUN:
                record.add_run(side, turn % contest.draws)
    for draw in range(repeats, contest.draws if with_peer else 0):
        ours.add_run(contest.ours, draw)
    for _, record in sides:
        del record.seconds[repeats:], record.scores[contest.draws :]
    return ours, peer


def peak_mib(job: Callable[[Settings], Contest], settings: Settings) -> float | None:
    """The most memory that our run adds to its input, result included. Call in a fresh process.

    Only Linux can forget the peak that loading the input caused; elsewhere this is None.
    """
    if not RESET.exists():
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
    RESET.write_text("5")


def status_mib(key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+) kB", Path("/proc/self/status").read_text())[0]) / 1024

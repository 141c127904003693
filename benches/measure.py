"""One job's row of results."""

from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from typing import Any

from contest import Record, Settings, peak_mib, take_turns
from jobs import JOBS
from threadpoolctl import threadpool_limits


def measure(name: str, settings: Settings, repeats: int, with_peer: bool) -> dict[str, Any]:
    """Our time, scores and peak memory, and the peer's time and scores."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        memory = fresh.submit(peak_mib, JOBS[name], settings).result()
    contest = JOBS[name](settings)
    with_peer = with_peer and contest.peer is not None
    with threadpool_limits(settings.threads):
        ours, peer = take_turns(contest, repeats, with_peer)
    row = {
        "job": name,
        "scale": settings.scale,
        "threads": settings.threads,
        "metric": contest.metric,
        "seconds": min(ours.seconds),
        "scores": ours.scores,
        "peak_mib": memory,
    }
    if with_peer:
        row |= {
            "peer": f"{contest.package} {version(contest.package)} {contest.peer_name}",
            "peer_seconds": min(peer.seconds),
            "peer_scores": peer.scores,
        }
    return row


def slowdown_on_one_thread(name: str, threads: int, repeats: int) -> float:
    """Our best time on one thread over that on `threads`, taken in turns."""
    runs = [(count, JOBS[name](Settings(1, count)).ours, Record()) for count in (1, threads)]
    for _ in range(repeats):
        for count, side, record in runs:
            side.prepare()
            with threadpool_limits(count):
                record.add_run(side, 0, scored=False)
    alone, together = (min(record.seconds) for _, _, record in runs)
    return alone / together

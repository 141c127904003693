"""Measures one job, and returns its row of results."""

from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from typing import Any

from contest import Runs, Settings, peak_mib, run_interleaved
from jobs import JOBS
from threadpoolctl import threadpool_limits


def measure(name: str, settings: Settings, repeats: int, with_peer: bool) -> dict[str, Any]:
    """Our time, scores and peak memory, and the peer's time and scores."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        memory = fresh.submit(peak_mib, JOBS[name], settings).result()
    comparison = JOBS[name](settings)
    with_peer = with_peer and comparison.peer is not None
    with threadpool_limits(settings.threads):
        ours, peer = run_interleaved(comparison, repeats, with_peer)
    row = {
        "job": name,
        "scale": settings.scale,
        "threads": settings.threads,
        "metric": comparison.metric,
        "seconds": min(ours.seconds),
        "scores": ours.scores,
        "peak_mib": memory,
    }
    if with_peer:
        row |= {
            "peer": f"{comparison.package} {version(comparison.package)} {comparison.peer_name}",
            "peer_seconds": min(peer.seconds),
            "peer_scores": peer.scores,
        }
    return row


def slowdown_on_one_thread(name: str, threads: int, repeats: int) -> float:
    """Our best time on one thread divided by that on `threads`, from alternating runs."""
    cases = [(count, JOBS[name](Settings(1, count)).ours, Runs()) for count in (1, threads)]
    for _ in range(repeats):
        for count, side, runs in cases:
            side.prepare()
            with threadpool_limits(count):
                runs.add_run(side, 0, scored=False)
    serial, parallel = (min(runs.seconds) for _, _, runs in cases)
    return serial / parallel

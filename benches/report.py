"""Measure jobs into figures.json, from which the performance page and the README are written."""

import argparse
import json
from pathlib import Path
from statistics import fmean

import machine
from contest import LONG_RUN, Settings
from measure import measure, slowdown_on_one_thread
from page import Row, draw_chart, performance_page, with_figures
from targets import TARGETS

from suffuse._base.runtime import Runtime

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "benches" / "figures.json"
REPEATS = 3


def measure_fully(job: str, threads: int, fresh: dict[str, Row]) -> Row:
    """Measure a job against its peer, on a tenth of its input, and on one thread."""
    target = TARGETS[job]
    same_peer = fresh.get(target.same_peer_as)
    full = measure(job, Settings(1, threads), REPEATS, with_peer=same_peer is None)
    row = {"machine": machine.describe(), "score": fmean(full["scores"])}
    row |= {key: full[key] for key in ("threads", "seconds", "metric", "peak_mib")}
    if same_peer:
        row |= {key: value for key, value in same_peer.items() if key.startswith("peer")}
    elif "peer" in full:
        row |= {key: full[key] for key in ("peer", "peer_seconds")}
        row["peer_score"] = fmean(full["peer_scores"]) if full["peer_scores"] else None
    if target.is_command:
        row["peak_mib"] = None
    if target.is_cost:
        return row
    if target.scales:
        tenth = measure(job, Settings(0.1, threads), REPEATS, with_peer=False)
        row["growth"] = [full[key] / tenth[key] for key in ("seconds", "peak_mib") if tenth[key]]
    if row["seconds"] < LONG_RUN:
        repeats = 2 * REPEATS if row["seconds"] < 1 else 2
        row["slowdown"] = slowdown_on_one_thread(job, threads, repeats)
    return row


def jobs_named(name: str) -> list[str]:
    """The job with this name, or else all jobs whose names start with it."""
    if jobs := [name] if name in TARGETS else [job for job in TARGETS if job.startswith(name)]:
        return jobs
    raise argparse.ArgumentTypeError(f"there is no job {name!r}; choose from {', '.join(TARGETS)}")


def write_pages(rows: dict[str, Row]) -> None:
    readme = ROOT / "README.md"
    readme.write_text(with_figures(readme.read_text("utf-8"), rows), "utf-8")
    (ROOT / "docs/performance.md").write_text(performance_page(rows), "utf-8")
    draw_chart(rows, ROOT / "docs/images/speed.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "jobs",
        nargs="*",
        type=jobs_named,
        metavar="JOB",
        help="a job's name or a prefix such as label; other jobs keep their figures",
    )
    parser.add_argument("--page-only", action="store_true", help="measure nothing")
    args = parser.parse_args()
    chosen = [job for job in TARGETS if not args.jobs or any(job in jobs for jobs in args.jobs)]
    rows, fresh = json.loads(FIGURES.read_text()), {}
    for job in [] if args.page_only else chosen:
        rows[job] = fresh[job] = measure_fully(job, Runtime().n_threads, fresh)
        print(job, json.dumps(rows[job]), flush=True)
        FIGURES.write_text(json.dumps(rows, indent=2, sort_keys=True) + "\n")
    write_pages({job: rows[job] for job in TARGETS if job in rows})


if __name__ == "__main__":
    main()

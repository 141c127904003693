"""Measure every job, and write docs/performance.md with its chart."""

import argparse
import json
from pathlib import Path
from typing import Any

import inputs
import machine
from contest import LONG_RUN, Settings
from measure import measure, slowdown_on_one_thread
from page import write_page
from targets import TARGETS

from suffuse._runtime import Runtime

DOCS = Path(__file__).parents[1] / "docs"
SAVED = inputs.CACHE / "report.json"
REPEATS = 3


def measure_fully(job: str, threads: int, fresh: dict[str, Any]) -> dict[str, Any]:
    """A job beside its peer, on a tenth of its input, and on one thread."""
    target = TARGETS[job]
    twin = fresh.get(target.same_peer_as)
    row = measure(job, Settings(1, threads), REPEATS, with_peer=twin is None)
    if twin:
        row |= {key: value for key, value in twin.items() if key.startswith("peer")}
    if target.scales:
        row["tenth"] = measure(job, Settings(0.1, threads), REPEATS, with_peer=False)
    if row["seconds"] < LONG_RUN:
        repeats = 2 * REPEATS if row["seconds"] < 1 else 2
        row["slowdown"] = slowdown_on_one_thread(job, threads, repeats)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="renew these, and keep the rest")
    parser.add_argument("--page-only", action="store_true", help="write the last results again")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(TARGETS):
        parser.error(f"there is no job {unknown.pop()!r}; choose from {', '.join(TARGETS)}")
    threads, fresh = Runtime().n_threads, {}
    if SAVED.exists() and (args.jobs or args.page_only):
        saved = json.loads(SAVED.read_text())
    else:
        saved = {"machine": machine.describe(threads), "rows": {}}
    for job in [] if args.page_only else args.jobs or TARGETS:
        saved["rows"][job] = fresh[job] = measure_fully(job, threads, fresh)
        print(json.dumps(fresh[job]), flush=True)
        SAVED.parent.mkdir(parents=True, exist_ok=True)
        SAVED.write_text(json.dumps(saved))
    write_page(saved["machine"], saved["rows"], DOCS)


if __name__ == "__main__":
    main()

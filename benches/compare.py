"""Time Suffuse against the fastest peer: alternating runs, the same threads, best of several."""

import argparse
import json
import os
from pathlib import Path
from statistics import fmean
from typing import Any

from contest import Settings
from jobs import JOBS
from measure import measure

from suffuse._base.runtime import Runtime


def describe(row: dict[str, Any]) -> str:
    """Format a row of results as a few lines of text."""

    def side(seconds: float, scores: list[float]) -> str:
        draws = f" (mean of {len(scores)} draws)" if len(scores) > 1 else ""
        quality = f"   {row['metric']} {fmean(scores):.4g}{draws}" if scores else ""
        return f"{seconds:9.3f} s{quality}"

    memory = "" if row["peak_mib"] is None else f"   {row['peak_mib']:,.0f} MiB on top of the input"
    lines = [row["job"], f"  ours  {side(row['seconds'], row['scores'])}{memory}"]
    if "peer" in row:
        lines.append(f"  peer  {side(row['peer_seconds'], row['peer_scores'])}   {row['peer']}")
        lines.append(f"  ratio {row['peer_seconds'] / row['seconds']:9.2f} x")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"by default all: {', '.join(JOBS)}")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of each implementation (default: 3)"
    )
    parser.add_argument(
        "--threads", type=int, default=Runtime().n_threads, help="for each implementation"
    )
    parser.add_argument("--scale", type=float, default=1, help="the fraction of the rows to use")
    parser.add_argument("--ours-only", action="store_true", help="skip the peers")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the rows")
    args = parser.parse_args()
    if unknown := [name for name in args.jobs if name not in JOBS]:
        parser.error(f"there is no job {unknown[0]!r}; choose from {', '.join(JOBS)}")
    if args.repeats < 1 or args.threads < 1 or not 0 < args.scale <= 1:
        parser.error("--repeats and --threads must be at least 1, and --scale in (0, 1]")
    if "OPENBLAS_CORETYPE" in os.environ:
        print("OPENBLAS_CORETYPE is set, which may slow the peers down.")

    print(f"{args.threads} threads, best of {args.repeats}, scale {args.scale:g}")
    rows = []
    for name in args.jobs or JOBS:
        settings = Settings(args.scale, args.threads)
        rows.append(measure(name, settings, args.repeats, not args.ours_only))
        print(describe(rows[-1]), flush=True)
        if args.json:
            args.json.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()

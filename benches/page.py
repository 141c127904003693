"""The performance page and its chart, from rows of results."""

from pathlib import Path
from statistics import fmean
from typing import Any

from contest import LONG_RUN
from targets import TARGETS

Row = dict[str, Any]

PAGE = """\
# Performance

`python benches/report.py` measures everything here and writes this page. It needs the packages of
the `bench` group in `pyproject.toml`, and the data that `benches/inputs.py` names.

The machine: {processor} with {vectors}, {threads} threads, {gflops:.0f} GFLOP/s in float32 and
{gbytes:.0f} GB/s from memory.

![Each job's speed as a multiple of the fastest peer's](images/speed.png)

## Beside the fastest peer

Both sides run in turns with the same threads, each from its own graph object. A time is the best of
three, or of one if that takes over {long_run:.0f} s. Times vary by about a third between runs.
Quality is the mean over the seeds or draws that a side ran; a slow peer ran only the first.
No library has sparse affinity propagation; k-means stands in, on data that suits it.

{speed}

## Limits, memory and growth

The limit is the time that the least work takes at the rates above. It leaves out cache misses, for
which jobs on graphs mostly wait. A share above 100% means that work is pruned.
Memory is the peak on top of the input, result included. Growth is from a tenth of the input to all
of it; dense and exact methods are quadratic. The serial share follows from one thread against
{threads} by Amdahl's law; it includes waits for shared memory.

{limits}

## Inputs

| Name | What |
|---|---|
| Fashion | Fashion-MNIST (Xiao et al.): 70,000 rows of 784 float32 pixels, 100 of them labelled |
| Fashion-50 | Their first 50 principal components |
| R-MAT | A directed graph of 2^20 shuffled nodes and 16M edges |
| LFR | 500,000 nodes, 5M edges, mixing 0.3 |
| DBLP | SNAP's graph of co-authors: 317,080 nodes, 1M edges |
| Scene | Boutell et al.'s images with six labels, the training split |

`python benches/compare.py JOB` measures one job; `SUFFUSE_SIMD=avx2` before it gives that path's
ratio on a machine with AVX-512. `cargo bench` times the kernels alone, and
`python benches/shapes.py` tries awkward shapes and tiny graphs.
"""


def write_page(machine: Row, rows: dict[str, Row], docs: Path) -> None:
    """Write performance.md and its chart into `docs`."""
    ordered = [rows[job] for job in TARGETS if job in rows]
    compared = [row for row in ordered if "peer" in row]
    text = PAGE.format(
        **machine,
        gflops=machine["flops"] / 1e9,
        gbytes=machine["bandwidth"] / 1e9,
        long_run=LONG_RUN,
        speed=_table([_speed_cells(row) for row in compared]),
        limits=_table([_limit_cells(row, machine) for row in ordered]),
    )
    (docs / "performance.md").write_text(text, encoding="utf-8")
    _draw_chart(compared, docs / "images" / "speed.png")


def _ratio(row: Row) -> float:
    return row["peer_seconds"] / row["seconds"]


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def _speed_cells(row: Row) -> dict[str, str]:
    target, ratio = TARGETS[row["job"]], _ratio(row)
    return {
        "Job": target.title,
        "Peer": row["peer"],
        "Ours": f"{row['seconds']:.3g} s",
        "Theirs": f"{row['peer_seconds']:.3g} s",
        "Ratio": f"**{_times(ratio)}**" + (", the peer wins" if ratio < 1 else ""),
        "Aim": f"{target.aim:g}x" if target.aim else "",
        "Quality, ours / theirs": (
            f"{row['metric']} {fmean(row['scores']):.4g} / {fmean(row['peer_scores']):.4g}"
        ),
    }


def _limit_cells(row: Row, machine: Row) -> dict[str, str]:
    target, tenth, threads = TARGETS[row["job"]], row.get("tenth"), machine["threads"]
    limit = max(target.flops / machine["flops"], target.bytes / machine["bandwidth"])
    cells = {
        "Job": target.title,
        "Least work": target.least_work,
        "Time": f"{row['seconds']:.3g} s",
        "Share of the limit": f"{100 * limit / row['seconds']:.3g}%",
        "Memory": "" if row["peak_mib"] is None else f"{row['peak_mib']:,.0f} MiB",
        "Growth in time, memory": "",
        "One thread, serial share": "",
    }
    if tenth:
        growth = [row[key] / tenth[key] for key in ("seconds", "peak_mib") if tenth[key]]
        cells["Growth in time, memory"] = ", ".join(map(_times, growth))
    if "slowdown" in row and threads > 1:
        slowdown = row["slowdown"]
        serial = min(max((threads / slowdown - 1) / (threads - 1), 0), 1)
        cells["One thread, serial share"] = f"{slowdown:.2f}x the time, {serial:.0%}"
    return cells


def _table(rows: list[dict[str, str]]) -> str:
    if not rows:
        return ""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _draw_chart(rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = sorted(rows, key=_ratio)
    ratios = [_ratio(row) for row in rows]
    titles = [TARGETS[row["job"]].title.replace("`", "") for row in rows]
    peers = [row["peer"].split()[0] for row in rows]
    figure = Figure(figsize=(8.5, 0.8 + 0.26 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6f97" if ratio >= 1 else "#c8553d" for ratio in ratios]
    axes.barh(titles, [ratio - 1 for ratio in ratios], 0.7, left=1, color=colours)
    for place, (ratio, peer) in enumerate(zip(ratios, peers, strict=True)):
        axes.text(max(ratio, 1) * 1.08, place, f"{_times(ratio)} {peer}", va="center", fontsize=9)
    axes.set_xscale("log")
    axes.set_xlim(min([1, *ratios]) * 0.95, max([1, *ratios]) * 12)
    axes.set_xlabel("Speed as a multiple of the fastest peer's (log scale)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)

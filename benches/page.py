"""Writes the performance page, its chart and the README's figures from the measurements."""

import textwrap
from pathlib import Path
from typing import Any

from contest import LONG_RUN
from targets import TARGETS

Row = dict[str, Any]

PAGE = """\
# Performance

`python benches/report.py` measures every job, stores the results in `benches/figures.json`, and
writes this page and the README's figures. `report.py label` measures only the jobs whose names
start with `label`. It needs the dependency group `bench` of `pyproject.toml`, and the data that
`benches/inputs.py` names.

{machines}

![Each job's speed as a multiple of the fastest peer's](images/speed.png)

## Compared with the fastest peer

Suffuse and the peer run alternately with the same threads, each from its own graph object. A time
is the best of three runs, or a single run if that takes over {long_run:.0f} s. Times vary by about
a third between runs. Short ones vary more where allocating memory is slow, as on a virtual machine.
Quality is the mean over the seeds or draws that were run, and a slow peer ran only the first.

No other library has sparse affinity propagation, so k-means stands in, on data that suits it. None
labels a million rows in useful time, so there the whole job is compared with a neighbour search.

{speed}

## The cost of more classes, more labels and start-up

{costs}

## Memory and growth

Memory is the peak in addition to the input, and includes the result. Growth is the factor from a
tenth of the input to all of it, and dense and exact methods are quadratic. The serial share follows
by Amdahl's law from the time on one thread, and includes waiting for shared memory.

{memory}

[Large data](guides/large-data.md#ten-million-rows) gives the stages of labelling ten million rows.

## Every interface

`python benches/everything.py` times each function, command and view of the page on a small and a
large table, set of texts, set of images and graph, and prints the worst ratio first. Its peers are
the few lines of scikit-learn, SciPy, igraph or NetworKit that a user would write instead, and it
does not compare the answers. Suffuse is the slower one in these cases:

- `find_clusters` on small inputs and on graphs, because it tests whether there are clusters at all.
- `suggest`, `predict`, values and tags against a single linear model or forest, and `label`,
  `suggest` and `find_label_errors` on a graph against a single solve. Suffuse also searches for
  neighbours, or cross-validates several candidates.
- Auditing and votes on a table of 1,000 rows, where the trees take most of a second.
- `sigmoid_affinity`, `metrics.modularity`, `spectral_embedding` on a large graph, and some calls
  that take a few milliseconds.

## Inputs

| Name | Data |
|---|---|
| Fashion | Fashion-MNIST (Xiao et al.): 70,000 rows of 784 float32 pixels, 100 of them labelled |
| Fashion-50 | Their first 50 principal components |
| Mixture | 64 columns: a Gaussian for each of 10 classes, in 12 latent dimensions. 100 labels |
| 1,000 and 5,000 classes | 100,000 rows of such a mixture, with three labels for each class |
| Mixed groups | Ten overlapping groups in 12 numeric and 3 categorical columns |
| Their labels | A tenth are wrong for the audit. The model for `predict` has 2,000 of 20,000 rows |
| Short documents | A StackOverflow title of one of 20 classes, and a random text. 500 labels |
| Long documents | 8 such titles among 80 random texts. 200 labels |
| Clouds | 64 float32 columns: 80 overlapping clouds with heavy tails, in 10 classes. 100 labels |
| Mixed table | 300,000 rows of CSV: 8 normal columns, categories of 2, 5, 12 and 40; 500 labels |
| Titanic | 891 passengers, 100 of them labelled |
| Facebook | Rozemberczki et al.'s mutual likes of 22,470 pages |
| R-MAT | A directed graph of 2^20 shuffled nodes and 16M edges |
| LFR | 500,000 nodes, 5M edges, mixing 0.3 |
| DBLP | SNAP's graph of co-authors: 317,080 nodes, 1M edges |
| Scene | Boutell et al.'s images with six labels, the training split |

`python benches/compare.py JOB` measures one job. Set `SUFFUSE_SIMD=avx2` to measure the AVX2 code
on a machine that has AVX-512.
"""

HEADLINE = """\
On {threads} threads, Suffuse labels the 70,000 images of Fashion-MNIST from 100 labels in
{seconds:.3g} s and gets {score:.0f}% right. scikit-learn's `LabelSpreading` takes
{peer_seconds:.3g} s and gets {peer_score:.0f}%. A million rows of 64 features take {million:.3g} s.
"""
START, END = "<!-- Written by benches/report.py -->\n", "\n<!-- End of the figures -->"


def performance_page(rows: dict[str, Row]) -> str:
    """The text of docs/performance.md."""
    return PAGE.format(
        machines=_machines(rows),
        long_run=LONG_RUN,
        speed=_table([_speed_cells(job, rows[job]) for job in _compared_jobs(rows)]),
        costs=_table([_cost_cells(job, rows[job]) for job in rows if TARGETS[job].is_cost]),
        memory=_table([_memory_cells(job, rows[job]) for job in rows if not TARGETS[job].is_cost]),
    )


def with_figures(readme: str, rows: dict[str, Row]) -> str:
    """The README, with the headline figures between its markers."""
    text = HEADLINE.format(**rows["label-fashion"], million=rows["label-million"]["seconds"])
    before, after = readme[: readme.index(START)], readme[readme.index(END) :]
    return before + START + textwrap.fill(text, 100, break_on_hyphens=False) + after


def _machines(rows: dict[str, Row]) -> str:
    """Name the machine that ran most jobs, then each other machine with its jobs."""
    titles: dict[str, list[str]] = {}
    for job, row in rows.items():
        machine = f"{row['machine']}, {row['threads']} threads"
        titles.setdefault(machine, []).append(TARGETS[job].title)
    usual, *others = sorted(titles, key=lambda machine: -len(titles[machine]))
    exceptions = [f"Measured on {machine}: {'; '.join(titles[machine])}." for machine in others]
    return "\n".join([f"The figures were measured on {usual}.", *exceptions])


def _compared_jobs(rows: dict[str, Row]) -> list[str]:
    return [job for job, row in rows.items() if "peer" in row and not TARGETS[job].is_cost]


def _ratio(row: Row) -> float:
    return row["peer_seconds"] / row["seconds"]


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def _speed_cells(job: str, row: Row) -> dict[str, str]:
    target, ratio = TARGETS[job], _ratio(row)
    return {
        "Job": target.title,
        "Peer": row["peer"],
        "Suffuse's time": f"{row['seconds']:.3g} s",
        "Peer's time": f"{row['peer_seconds']:.3g} s",
        "Speed-up": f"**{_times(ratio)}**" + (", the peer wins" if ratio < 1 else ""),
        "Target": f"{target.aim:g}x" if target.aim else "",
        "Quality, Suffuse / peer": _qualities(row),
    }


def _cost_cells(job: str, row: Row) -> dict[str, str]:
    return {
        "Job": TARGETS[job].title,
        "Baseline": row["peer"],
        "Time": f"{row['seconds']:.3g} s",
        "Baseline's time": f"{row['peer_seconds']:.3g} s",
        "Cost": f"**{1 / _ratio(row):.2g}x**",
        "Target": f"{TARGETS[job].aim:g}x",
        "Quality, job / baseline": _qualities(row),
    }


def _qualities(row: Row) -> str:
    scores = (f"{row[key]:.4g}" for key in ("score", "peer_score") if row[key] is not None)
    return f"{row['metric']} {' / '.join(scores)}"


def _memory_cells(job: str, row: Row) -> dict[str, str]:
    return {
        "Job": TARGETS[job].title,
        "Time": f"{row['seconds']:.3g} s",
        "Memory": "" if row["peak_mib"] is None else f"{row['peak_mib']:,.0f} MiB",
        "Growth in time, memory": ", ".join(map(_times, row.get("growth", []))),
        "One thread, serial share": _on_one_thread(row),
    }


def _on_one_thread(row: Row) -> str:
    slowdown, threads = row.get("slowdown"), row["threads"]
    if slowdown is None or threads == 1:
        return ""
    serial = min(max((threads / slowdown - 1) / (threads - 1), 0), 1)
    return f"{slowdown:.2f}x the time, {serial:.0%}"


def _table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw_chart(rows: dict[str, Row], path: Path) -> None:
    """Draw each job's speed relative to its peer's."""
    from matplotlib.figure import Figure

    jobs = sorted(_compared_jobs(rows), key=lambda job: _ratio(rows[job]))
    ratios = [_ratio(rows[job]) for job in jobs]
    titles = [TARGETS[job].title.replace("`", "") for job in jobs]
    peers = [rows[job]["peer"].split()[0] for job in jobs]
    figure = Figure(figsize=(8.5, 0.8 + 0.26 * len(jobs)), layout="constrained")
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
    figure.savefig(path, dpi=110)

"""The graph methods on a LocalCluster of two worker processes with one thread each.

python benches/distributed_graphs.py speed     R-MAT PageRank beside joins and the local path
python benches/distributed_graphs.py memory    inputs of twice one worker's memory limit
"""

import argparse
import importlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait

import suffuse as sf
from suffuse import distributed as sfd

DAMPING = 0.85
# Joins are too slow to run to the end, so only this many of their iterations are timed.
JOIN_STEPS = 2
# Our iteration is timed as the difference that this many more make.
EXTRA_STEPS = 40
MIB = 2**20
N_CLASSES = 4


@contextmanager
def two_workers(memory_limit: int = 0) -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=memory_limit,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def speed(folder: Path, scale: float, repeats: int) -> None:
    import inputs  # It loads scikit-learn, which the workers need not pay for.

    table = pd.DataFrame(dict(zip(("source", "target"), inputs.rmat(scale), strict=True)))
    table.to_parquet(path := folder / "edges.parquet", row_group_size=2**20)

    def read() -> sf.Graph:
        edges = pd.read_parquet(path)
        return sf.Graph.from_edges(edges.source, edges.target, directed=True, n_jobs=2)

    def best(job: Callable[[], Any]) -> tuple[float, Any]:
        return min((timed(job) for _ in range(repeats)), key=lambda run: run[0])

    def ours(**options: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
        frame = sfd.pagerank(path, DAMPING, **options)
        return frame.compute(), frame.attrs

    def power(n_steps: int) -> dict[str, Any]:
        return {"method": "power", "tol": 0, "max_iter": n_steps}

    reading, graph = best(read)
    solving, exact = best(lambda: sf.pagerank(graph, DAMPING, n_jobs=2))
    print(f"{len(table):,} edges, {graph.n_nodes:,} nodes")
    print(f"local: {reading + solving:.2f} s, of which {solving:.2f} s to solve")
    with two_workers() as client:
        client.run(warm_up)
        whole, (found, facts) = best(ours)
        print(f"cluster: {whole:.2f} s, {whole / (reading + solving):.1f}x the local time, {facts}")
        print(f"  L1 distance from local scores: {np.abs(found.score - exact.scores).sum():.1e}")
        few, (early, _) = best(lambda: ours(**power(JOIN_STEPS)))
        many, _ = best(lambda: ours(**power(JOIN_STEPS + EXTRA_STEPS)))
        step = (many - few) / EXTRA_STEPS
        print(f"  {step:.3f} s per iteration")
        preparing, join_step, joined = pagerank_by_joins(path)
    joins = preparing + facts["n_iter"] * join_step
    print(f"joins: {preparing:.2f} s to prepare, {join_step:.2f} s for the best of {JOIN_STEPS}")
    print(f"  L1 distance from ours: {np.abs(early.score - joined.to_numpy()).sum():.1e}")
    print(f"  {join_step / step:.1f}x our iteration; extrapolated, {joins / whole:.1f}x our run")


def warm_up() -> None:
    importlib.import_module("suffuse.distributed")


def pagerank_by_joins(path: Path) -> tuple[float, float, pd.Series]:
    """The seconds to prepare and for the fastest iteration, and the scores after the last.

    The scores are broadcast to the persisted edges, which spares a shuffle of those.
    """
    start = time.perf_counter()
    edges = dd.read_parquet(path, split_row_groups=4).drop_duplicates(split_out=4).persist()
    names = dd.concat([edges.source, edges.target]).drop_duplicates(split_out=1).to_frame("node")
    degrees = edges.groupby("source").size(split_out=1).to_frame("degree")
    nodes = names.merge(degrees, how="left", left_on="node", right_index=True)
    n_nodes = len(nodes := nodes.persist())
    wait(nodes := nodes.assign(score=1 / n_nodes).persist())
    preparing, steps = time.perf_counter() - start, []
    for _ in range(JOIN_STEPS):
        start = time.perf_counter()
        offers = nodes.assign(offer=nodes.score / nodes.degree)[["node", "offer"]]
        flows = edges.merge(offers, left_on="source", right_on="node", broadcast=True)
        inflow = flows.groupby("target").offer.sum(split_out=1).to_frame("inflow")
        stranded = nodes.score[nodes.degree.isna()].sum().compute()
        nodes = nodes.merge(inflow, how="left", left_on="node", right_index=True)
        landing = (1 - DAMPING + DAMPING * stranded) / n_nodes
        nodes = nodes.assign(score=DAMPING * nodes.inflow.fillna(0) + landing)
        wait(nodes := nodes[["node", "degree", "score"]].persist())
        steps.append(time.perf_counter() - start)
    return preparing, min(steps), nodes.compute().set_index("node").score.sort_index()


def memory(folder: Path, limit: int) -> None:
    n_nodes = write_planted_classes(folder, 2 * limit)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(f"{size / MIB:,.0f} MiB of edges, {n_nodes:,} nodes, {limit / MIB:.0f} MiB per worker")
    y = {node: node % N_CLASSES for node in range(n_nodes // 100)}
    jobs = {"pagerank": sfd.pagerank, "label_spreading": lambda at: sfd.label_spreading(at, y)}
    for name, job in jobs.items():
        with two_workers(limit) as client:
            processes = set(client.run(os.getpid).values())
            seconds, frame = timed(lambda job=job: job(folder))
            found = frame.compute()
            peak = max(client.run(peak_memory).values())
            lost = processes - set(client.run(os.getpid).values())
        print(f"{name}: {seconds:.0f} s, {frame.attrs}")
        print(f"  peak MiB: worker {peak:.0f}, client {peak_memory():.0f}; {len(lost)} restarts")
        if "score" in found:
            print(f"  the scores sum to {found.score.sum():.12f}")
        else:
            print(f"  {(found.label == found.node % N_CLASSES).mean():.2%} in the planted class")


def write_planted_classes(folder: Path, n_bytes: int) -> int:
    """Uncompressed edges of 16 bytes, of which four in five stay within a class by design."""
    n_edges, per_file = n_bytes // 16, 2**20
    n_nodes = n_edges // 256 // N_CLASSES * N_CLASSES
    rng = np.random.default_rng(0)
    for part in range(-(-n_edges // per_file)):
        source, target = rng.integers(n_nodes, size=(2, per_file))
        target += (source % N_CLASSES - target % N_CLASSES) * (rng.random(per_file) < 0.8)
        pd.DataFrame({"source": source, "target": target}).to_parquet(
            folder / f"{part}.parquet", compression=None, use_dictionary=False
        )
    return n_nodes


def peak_memory() -> float:
    """The most MiB that this process has had resident."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["speed", "memory"])
    parser.add_argument("--scale", type=float, default=1, help="speed: the share of R-MAT to take")
    parser.add_argument("--repeats", type=int, default=3, help="speed: the runs of each side")
    parser.add_argument("--limit", type=int, default=512, help="memory: the MiB of one worker")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.job == "speed":
            speed(Path(folder), options.scale, options.repeats)
        else:
            memory(Path(folder), options.limit * MIB)


if __name__ == "__main__":
    main()

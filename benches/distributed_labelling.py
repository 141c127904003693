"""`suffuse.distributed.label` on features of twice one worker's memory limit, on two workers."""

import argparse
import os
import tempfile
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed_graphs import MIB, peak_memory, timed, two_workers

from suffuse import distributed as sfd

N_CLASSES = 4
N_COLUMNS = 1024
N_FACTORS = 6
ROWS_PER_BLOCK = 1024


def planted_rows(first: int) -> np.ndarray:
    """Rows near a subspace, in which the class, the row's number modulo 4, moves the centre."""
    axes = np.random.default_rng(0).normal(size=(N_FACTORS, N_COLUMNS))
    rng = np.random.default_rng([1, first])
    factors = rng.normal(size=(ROWS_PER_BLOCK, N_FACTORS))
    factors += 4 * np.eye(N_FACTORS)[np.arange(ROWS_PER_BLOCK) % N_CLASSES]
    return factors @ axes + 0.1 * rng.random((ROWS_PER_BLOCK, N_COLUMNS))


def write_features(folder: Path, n_bytes: int) -> da.Array:
    """Blocks of float64 on disk, as an array that reads each when a task needs it."""
    blocks, shape = [], (ROWS_PER_BLOCK, N_COLUMNS)
    for first in range(0, -(-n_bytes // (8 * N_COLUMNS)), ROWS_PER_BLOCK):
        np.save(path := folder / f"{first}.npy", planted_rows(first))
        blocks.append(da.from_delayed(dask.delayed(np.load)(path), shape, float))
    return da.concatenate(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=640, help="the MiB of one worker")
    limit = parser.parse_args().limit
    with tempfile.TemporaryDirectory() as folder, two_workers(limit * MIB) as client:
        X = write_features(Path(folder), 2 * limit * MIB)
        print(f"{X.nbytes / MIB:,.0f} MiB in {len(X):,} rows, {limit} MiB per worker", flush=True)
        y = {row: row % N_CLASSES for row in range(400)}
        processes = set(client.run(os.getpid).values())
        seconds, frame = timed(lambda: sfd.label(X, y, cell_rows=2048))
        found, peak = frame.compute(), max(client.run(peak_memory).values())
        lost = processes - set(client.run(os.getpid).values())
    print(f"label: {seconds:.0f} s, {frame.attrs}")
    print(f"  peak MiB: worker {peak:.0f}, client {peak_memory():.0f}; {len(lost)} restarts")
    print(f"  {(found.label == found.node % N_CLASSES).mean():.2%} in the planted class")


if __name__ == "__main__":
    main()

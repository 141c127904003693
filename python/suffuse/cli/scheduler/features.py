"""A .npy file as a Dask array."""

import argparse
import os

import dask
import dask.array as da
import numpy as np

from suffuse._base.wording import count
from suffuse.cli.summary import Summary
from suffuse.io import read_array

_BLOCK_BYTES = 2**24


def load_array(args: argparse.Namespace, summary: Summary) -> da.Array:
    """The rows of a .npy file, of which each task maps its own."""
    array, path = read_array(args.data), os.path.realpath(args.data)
    step, width = max(1, _BLOCK_BYTES // array[0].nbytes), array[0].size
    summary.add("Read", f"{count(len(array), 'row')} of {count(width, 'number')} of {args.data}")
    blocks = []
    for rows in (slice(start, start + step) for start in range(0, len(array), step)):
        block = dask.delayed(_read_rows)(path, rows)
        blocks.append(da.from_delayed(block, array[rows].shape, array.dtype))
    return da.concatenate(blocks)


def _read_rows(path: str, rows: slice) -> np.ndarray:
    return np.array(read_array(path)[rows])

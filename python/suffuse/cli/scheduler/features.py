"""The features of a Parquet table or a .npy file, as Dask collections."""

import argparse
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np

from suffuse._wording import count, listing
from suffuse.cli.inputs import column_names
from suffuse.cli.scheduler.session import header_of
from suffuse.cli.summary import Summary
from suffuse.encoding import Encoder, is_earlier_result
from suffuse.io import read_array

_BLOCK_BYTES = 2**24
_SAMPLE_ROWS = 10_000


def load_array(args: argparse.Namespace, summary: Summary) -> da.Array:
    """The rows of a .npy file, of which each task maps its own."""
    if args.scale == "standard":
        args.usage_error("--scale on a .npy file has no distributed form; scale the file first")
    array, path = read_array(args.data), os.path.realpath(args.data)
    step, width = max(1, _BLOCK_BYTES // array[0].nbytes), array[0].size
    summary.add("Read", f"{count(len(array), 'row')} of {count(width, 'number')} of {args.data}")
    blocks = []
    for rows in (slice(start, start + step) for start in range(0, len(array), step)):
        block = dask.delayed(_read_rows)(path, rows)
        blocks.append(da.from_delayed(block, array[rows].shape, array.dtype))
    return da.concatenate(blocks)


def choose_features(
    table: dd.DataFrame, target: str | None, args: argparse.Namespace, summary: Summary
) -> dd.DataFrame:
    """The columns that the options leave, on one scale if they need it."""
    header, every = header_of(table, args.data), list(table.columns)
    wanted, excluded = (
        [every[header.position(name)] for name in column_names(given, header)]
        for given in (args.columns, args.exclude)
    )
    if target in wanted:
        raise ValueError("--columns names the target, which cannot also be a feature")
    usual = [name for name in every if name != target and not is_earlier_result(name, every)]
    names = [name for name in dict.fromkeys(wanted or usual) if name not in excluded]
    if others := [name for name in names if table[name].dtype.kind not in "biuf"]:
        raise ValueError(
            f"with --scheduler, features must be columns of numbers, unlike "
            f"{listing(map(repr, others))}; leave those out with --exclude"
        )
    if not names:
        raise ValueError(f"{args.data} has no column to use as a feature (see --columns)")
    summary.add("Used", f"{listing(names)} (--exclude any that is an id)")
    features = table[names].astype(np.float64)
    if args.scale != "none":
        # An infinite cell would spoil its column, and the search names it soon.
        finite = features.where(features.abs() < np.inf)
        share = min(1, _SAMPLE_ROWS / max(len(finite), 1))
        sample, deviations = dask.compute(
            finite.sample(frac=share, random_state=0), finite.std(ddof=0)
        )
        if Encoder(args.scale).fit(sample.dropna().to_numpy()).standardised:
            summary.add("Scale", "columns standardised (--scale)")
            return features.map_partitions(np.divide, np.where(deviations > 0, deviations, 1))
    summary.add("Scale", "columns left as they are (--scale)")
    return features


def _read_rows(path: str, rows: slice) -> np.ndarray:
    return np.array(read_array(path)[rows])

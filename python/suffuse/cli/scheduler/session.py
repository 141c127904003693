"""The connection to a cluster, and the way of tables to and from it."""

import argparse
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask.dataframe as dd
import pyarrow as pa
from distributed import Client, KilledWorker

from suffuse import distributed
from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.cli.summary import Summary
from suffuse.io import Table, check_writable


@contextmanager
def connected(args: argparse.Namespace, summary: Summary) -> Iterator[None]:
    """Make the cluster of --scheduler the one that computes."""
    check_writable(args.output)
    if not args.scheduler.strip():
        args.usage_error("--scheduler is empty; give an address such as tcp://HOST:8786")
    with Client(args.scheduler) as client:
        if not (n_workers := len(client.nthreads())):
            raise InputError(
                f"the scheduler at {args.scheduler} has no workers",
                "start some first",
                code="no_workers",
            )
        summary.add("Cluster", f"{count(n_workers, 'worker')} at {args.scheduler}")
        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "workers died repeatedly", f"they may lack memory: {error}", code="workers_died"
            ) from None


def read_parquet(path: str, **keywords: Any) -> dd.DataFrame:
    """A Parquet file or a folder of them, in a place that the workers can read too."""
    if path == "-":
        raise InputError(
            "workers cannot read standard input",
            "with --scheduler, name Parquet files",
            code="bad_argument",
        )
    try:
        frame = distributed.read_parquet(path, **keywords)
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
    except (pa.ArrowException, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"--scheduler needs Parquet, and cannot read {path}: {error}", code="unreadable_file"
        ) from None
    if frame.columns.empty:
        raise InputError(
            f"--scheduler needs Parquet, and {path} holds none", code="unreadable_file"
        )
    return frame


def header_of(frame: dd.DataFrame, path: str) -> Table:
    """The columns' names, in a table that finds them as users spell them."""
    return Table(path, pa.table([pa.nulls(0)] * len(frame.columns), names=list(frame.columns)))


def tables_of(frame: dd.DataFrame) -> Iterator[pa.Table]:
    """The partitions in order, fetched one at a time. A named index is a column."""
    for part in frame.to_delayed():
        rows = part.compute()
        table = pa.Table.from_pandas(rows, preserve_index=any(rows.index.names))
        yield table.replace_schema_metadata()

"""Sends NumPy records to numbered partitions through Dask's shuffle.

A record travels as one binary cell, so a row of a thousand features needs no thousand columns.
"""

from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray


def pack(records: NDArray[Any], destinations: NDArray[Any]) -> pd.DataFrame:
    """A partition for `shuffle`, in which each record has the number of its destination."""
    offsets = np.arange(len(records) + 1, dtype=np.int64) * records.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(records.view(np.uint8))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
    columns = {"to": destinations.astype(np.int64), "record": pd.arrays.ArrowExtensionArray(cells)}
    return pd.DataFrame(columns)


def no_records() -> pd.DataFrame:
    """An empty frame of the type that `pack` returns."""
    return pack(np.zeros(0), np.zeros(0))


def shuffle(packed: dd.DataFrame, n_partitions: int) -> dd.DataFrame:
    """Partition i gets the records whose destination is i, in no fixed order."""
    return packed.set_index("to", divisions=[*range(n_partitions), n_partitions - 1])


def unpack(packed: pd.DataFrame, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The records of one partition."""
    if packed.empty:
        return np.zeros(0, dtype)
    cells = pa.chunked_array(pa.array(packed["record"])).combine_chunks()
    _, offsets, data = cells.buffers()
    start = int(np.frombuffer(offsets, np.int64)[cells.offset])
    return np.frombuffer(data, dtype, len(cells), start)

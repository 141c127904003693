"""Sends NumPy records to numbered partitions by Dask's shuffle.

A record is one binary cell, so that a row of a thousand features costs no thousand columns.
"""

from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray


def pack(records: NDArray[Any], destinations: NDArray[Any]) -> pd.DataFrame:
    """A frame that `deliver` takes."""
    offsets = np.arange(len(records) + 1, dtype=np.int64) * records.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(records.view(np.uint8))]
    cells = pa.Array.from_buffers(pa.large_binary(), len(records), buffers)
    columns = {"to": destinations.astype(np.int64), "record": pd.arrays.ArrowExtensionArray(cells)}
    return pd.DataFrame(columns)


def no_parcels() -> pd.DataFrame:
    """An empty frame of the type that `pack` gives."""
    return pack(np.zeros(0), np.zeros(0))


def deliver(parcels: dd.DataFrame, n_partitions: int) -> dd.DataFrame:
    """Partition i gets the records that are for i, in no fixed order."""
    return parcels.set_index("to", divisions=[*range(n_partitions), n_partitions - 1])


def unpack(parcels: pd.DataFrame, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The records of one partition."""
    if parcels.empty:
        return np.zeros(0, dtype)
    cells = pa.chunked_array(pa.array(parcels["record"])).combine_chunks()
    _, offsets, data = cells.buffers()
    start = int(np.frombuffer(offsets, np.int64)[cells.offset])
    return np.frombuffer(data, dtype, len(cells), start)

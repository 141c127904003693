"""Identical rows are one node, or each would have nothing but its copies for neighbours."""

from hashlib import blake2b
from typing import Any, NamedTuple

import dask
import numpy as np
from numpy.typing import NDArray

from suffuse import encoding
from suffuse.distributed._search.rows import Rows, prepared

# Among 2^31 rows, two different ones share a digest of this length with odds below 1e-20.
_DIGEST_BYTES = 16


class _Look(NamedTuple):
    blank: NDArray[np.bool_]
    digests: NDArray[np.void]  # of the rows that are not blank
    has_zero_rows: bool
    dtype: np.dtype[Any]
    n_columns: int


def distinct_rows(blocks: list[Any], metric: str) -> tuple[Rows, NDArray[np.int32]]:
    """The first copies in lazy blocks of encoded rows, and each row's place there; -1 if blank."""
    looks = dask.compute(*(dask.delayed(_look_at)(block, metric) for block in blocks))
    blank = np.concatenate([look.blank for look in looks])
    digests = np.concatenate([look.digests for look in looks])
    _, firsts, kinds = np.unique(digests, return_index=True, return_inverse=True)
    filled, is_first = np.flatnonzero(~blank), np.zeros(len(blank), bool)
    is_first[filled[firsts]] = True
    node_of_row = np.full(len(blank), -1, np.int32)
    node_of_row[filled] = (np.cumsum(is_first) - 1)[filled[firsts]][kinds]

    masks = np.split(is_first, np.cumsum([len(look.blank) for look in looks])[:-1])
    kept = [(block, mask) for block, mask in zip(blocks, masks, strict=True) if mask.any()]
    dtype = np.result_type(*{look.dtype for look in looks})
    marked = metric == "cosine" and any(look.has_zero_rows for look in looks)
    ready = [dask.delayed(_kept)(block, mask, metric, dtype, marked) for block, mask in kept]
    starts = np.cumsum([0, *(mask.sum() for _, mask in kept)])
    return Rows(ready, starts, dtype, looks[0].n_columns + marked), node_of_row


def _look_at(rows: encoding.Rows, metric: str) -> _Look:
    values = rows.values[~rows.blank]
    # Adding 0 turns -0 into 0.
    compared = prepared(values, metric, values.dtype, marked=True) + 0
    digests = b"".join(blake2b(row, digest_size=_DIGEST_BYTES).digest() for row in compared)
    return _Look(
        rows.blank,
        np.frombuffer(digests, f"V{_DIGEST_BYTES}"),
        not values.any(axis=1).all(),
        values.dtype,
        values.shape[1],
    )


def _kept(
    rows: encoding.Rows, mask: NDArray[np.bool_], metric: str, dtype: np.dtype[Any], marked: bool
) -> NDArray[Any]:
    return prepared(rows.values[mask], metric, dtype, marked)

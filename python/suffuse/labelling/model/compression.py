"""Lossless encodings of the arrays that make text models large."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_LEVELS = 255
_MIN_SIZE = 2**14


def split_bytes(array: NDArray[Any]) -> NDArray[np.uint8] | None:
    """The bytes of 4-byte numbers, by significance, if half of them are zero. They deflate well."""
    if array.size < _MIN_SIZE or array.dtype not in ("<f4", "<i4"):
        return None
    bits = np.ascontiguousarray(array).view("<u4").ravel()
    unused = 0xFFFF if array.dtype.kind == "f" else 0xFFFF0000
    is_short = np.count_nonzero(bits[:: len(bits) // 1000] & unused) < 50
    return bits.view(np.uint8).reshape(-1, 4).T.copy() if is_short else None


def join_bytes(planes: NDArray[np.uint8], dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    return planes.T.copy().view({"f": "<f4", "i": "<i4"}[dtype]).reshape(shape)


def to_levels(rows: sparse.csr_array) -> dict[str, Any] | None:
    """The gaps between the columns and the integer weights, if these are rows of TF-IDF."""
    if rows.nnz < _MIN_SIZE or rows.dtype != np.float32 or rows.data.min() <= 0:
        return None
    lengths = np.diff(rows.indptr)
    levels = (rows.data / np.repeat(rows.max(axis=1).toarray().ravel(), lengths) * _LEVELS).round()
    gaps = np.diff(rows.indices, prepend=0) % rows.shape[1]
    state = {"levels": levels.astype(np.int32), "gaps": gaps.astype(np.int32)}
    state |= {"indptr": rows.indptr, "shape": rows.shape}
    return state if np.array_equal(from_levels(state).data, rows.data) else None


def from_levels(state: dict[str, Any]) -> sparse.csr_array:
    offsets, shape, levels = state["indptr"], state["shape"], state["levels"].astype(np.int64)
    norms = np.sqrt(np.diff(np.append(0, np.cumsum(levels**2))[offsets]))
    values = (levels / np.repeat(np.maximum(norms, 1), np.diff(offsets))).astype(np.float32)
    columns = np.cumsum(state["gaps"], dtype=np.int64) % shape[1]
    return sparse.csr_array((values, columns.astype(offsets.dtype), offsets), shape)

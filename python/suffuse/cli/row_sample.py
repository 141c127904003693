"""A random sample of rows that arrive in batches, in constant memory."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from suffuse._base.cells import decoded


class RowSample:
    """Gives each row a random key and keeps the `size` smallest, whatever the batches' sizes.

    `rows` is a table, an array or a sparse matrix. `numbers` has their positions, which ascend.
    """

    def __init__(self, size: int) -> None:
        self.rows: Any = None
        self.numbers = np.zeros(0, np.intp)
        self._size, self._n_seen = size, 0
        self._keys, self._rng = np.zeros(0), np.random.default_rng(0)

    def add(self, batch: Any) -> None:
        n_new, n_old = batch.shape[0], len(self._keys)
        keys = np.append(self._keys, self._rng.random(n_new))
        kept = np.sort(np.argsort(keys)[: self._size])
        old, new = kept[kept < n_old], kept[kept >= n_old] - n_old
        parts = [] if self.rows is None else [_take(self.rows, old)]
        self.rows, self._keys = _stack([*parts, _take(batch, new)]), keys[kept]
        self.numbers = np.append(self.numbers[old], self._n_seen + new)
        self._n_seen += n_new


def _take(rows: Any, positions: np.ndarray) -> Any:
    if not isinstance(rows, pa.Table):
        return rows[positions]
    # An encoded column would keep the dictionary of every batch, and Arrow cannot take from views.
    columns = (c.cast(pa.large_string()) if c.type == pa.string_view() else c for c in rows.columns)
    return pa.table([decoded(cells).take(positions) for cells in columns], rows.column_names)


def _stack(parts: list[Any]) -> Any:
    if isinstance(parts[0], pa.Table):
        return pa.concat_tables(parts)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

"""A matrix whose blocks of rows are on the workers, and how Dask collections are read into one."""

import os
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputTypeError
from suffuse._base.features import as_features
from suffuse.affinity import Metric, make_metric
from suffuse.distributed._edges import read_frame

Positions = NDArray[np.integer[Any]]

# The client fetches samples of about this many numbers, within these limits on the rows.
_SAMPLE_CELLS = 2**22
_SAMPLE_ROWS = (4096, 100_000)


class Table:
    """Blocks of consecutive rows, each a future or a delayed array or sparse matrix.

    Block i starts at row `starts[i]`, and `empty` is a block without rows. Indexing brings rows
    to the client and caches them, because all folds and candidates ask for much the same rows, and
    a block may have to be read and encoded again to give one.
    """

    def __init__(self, blocks: Sequence[Any], starts: Any, empty: Any) -> None:
        self.blocks = [block for block, size in zip(blocks, np.diff(starts), strict=True) if size]
        self.starts, self.empty = np.unique(starts), empty
        self._cached_rows, self._cache = np.empty(0, np.intp), empty

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.empty.shape[1:]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.empty)

    def __getitem__(self, rows: Any) -> Any:
        if len(new := np.setdiff1d(rows, self._cached_rows).astype(np.intp)):
            both = np.append(self._cached_rows, new)
            order = np.argsort(both)
            self._cache = stack([self._cache, self.fetch(new)])[order]
            self._cached_rows = both[order]
        return self._cache[np.searchsorted(self._cached_rows, rows)]

    def fetch(self, rows: Positions) -> Any:
        """Bring these rows to the client, without caching them."""
        return aligned(self.gather(rows).compute())

    def gather(self, rows: Positions) -> Any:
        """One delayed block of these rows, which may be in any order."""
        owners = np.searchsorted(self.starts, rows, side="right") - 1
        order = np.argsort(owners, kind="stable")
        numbers, firsts = np.unique(owners[order], return_index=True)
        parts = [
            dask.delayed(_rows_of)(self.blocks[number], own - self.starts[number])
            for number, own in zip(numbers, np.split(rows[order], firsts[1:]), strict=False)
        ]
        is_sorted = (np.diff(owners) >= 0).all()
        return dask.delayed(_joined)(
            parts or [self.empty], None if is_sorted else np.argsort(order)
        )

    def take(self, rows: Positions) -> "Table":
        """The table of these distinct rows, which are in increasing order."""
        if len(rows) == len(self):
            return self
        starts = np.searchsorted(rows, self.starts)
        blocks = [
            dask.delayed(_rows_of)(block, rows[first:end] - start)
            for block, start, (first, end) in zip(
                self.blocks, self.starts, pairwise(starts), strict=False
            )
        ]
        return Table(blocks, starts, self.empty)

    def split(self, starts: Positions) -> list[Any]:
        """The blocks that begin at other `starts`."""
        if np.array_equal(starts, self.starts):
            return self.blocks
        return [self.gather(np.arange(first, end)) for first, end in pairwise(starts)]

    def each(self, task: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The delayed `task(block, first_row, *arguments)` of each block."""
        pairs = zip(self.blocks, self.starts.tolist(), strict=False)
        return [dask.delayed(task)(block, start, *arguments) for block, start in pairs]


def stack(blocks: Sequence[Any]) -> Any:
    """Dense or sparse blocks as one."""
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def aligned(block: Any) -> Any:
    """An array from the network may lie at any address, but the kernels need it aligned."""
    return np.require(block, requirements=["C", "A"]) if isinstance(block, np.ndarray) else block


def sample_size(n_rows: int, n_columns: int) -> int:
    """How many of the rows the client may fetch."""
    return min(n_rows, int(np.clip(_SAMPLE_CELLS // max(n_columns, 1), *_SAMPLE_ROWS)))


def read_blocks(X: Any, argument: str) -> list[Any]:
    """The delayed blocks of whole rows of a Dask array, a Dask data frame or Parquet files."""
    if isinstance(X, str | os.PathLike):
        X = read_frame(argument, X)
    if isinstance(X, dd.DataFrame):
        return list(X.to_delayed())
    if isinstance(X, da.Array) and X.ndim:
        whole_rows = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if X.ndim > 1 else X
        return list(whole_rows.to_delayed().ravel())
    raise InputTypeError(
        f"{argument} must be a Dask array of rows, a Dask data frame or the path of Parquet files, "
        f"not {type(X).__name__}",
        "for data in memory, use the function of this name in suffuse",
        code="bad_type",
    )


def read_numbers(X: Any) -> Table:
    """The table of numeric features `X`, after checking all of them."""
    blocks = read_blocks(X, "X")
    found = dask.compute(*map(dask.delayed(_check_numbers), blocks))
    starts = np.cumsum([0, *(n_rows for n_rows, _ in found)])
    for block, start, (n_rows, empty) in zip(blocks, starts.tolist(), found, strict=False):
        if n_rows and empty is None:  # Only now can the error give the row's number in the whole.
            dask.delayed(as_features)(block, "X", start).compute()
    empty = stack([empty for _, empty in found if empty is not None] or [np.empty((0, 1))])
    return Table([dask.delayed(_as_numbers)(b, empty.dtype) for b in blocks], starts, empty)


def apply_metric(table: Table, name: str) -> tuple[Table, Metric]:
    """Rows among which Euclidean distance ranks neighbours as the metric does, and that metric."""
    metric = make_metric(name)
    # The cosine metric adds a column to all rows if any row is zero. It learns that from one row.
    has_zero_row = metric.unit_rows and any(dask.compute(*table.each(_has_zero_row)))
    example = np.full((1, table.shape[1]), not has_zero_row, table.empty.dtype)
    empty = metric.read(sparse.csr_array(example) if table.is_sparse else example).values[:0]
    blocks = table.each(_apply_metric, dask.delayed(metric, traverse=False))
    return Table(blocks, table.starts, empty), metric


def _rows_of(block: Any, rows: Positions) -> Any:
    return block[rows]


def _joined(parts: list[Any], order: Positions | None) -> Any:
    return stack(parts) if order is None else stack(parts)[order]


def _check_numbers(block: Any) -> tuple[int, NDArray[Any] | None]:
    """The number of rows and, if there are any and all are valid, an empty block of their type."""
    try:
        return len(block), as_features(block).values[:0].copy() if len(block) else None
    except ValueError:
        return len(block), None


def _as_numbers(block: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    return as_features(block).values.astype(dtype, copy=False)


def _has_zero_row(block: Any, start: int) -> bool:
    return not (block != 0).sum(axis=1).all()


def _apply_metric(block: Any, start: int, metric: Metric) -> Any:
    return metric.read_queries(block, "X").values

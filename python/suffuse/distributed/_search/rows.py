"""Features as blocks of rows that tasks read when they need them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from numpy.typing import NDArray

from suffuse._base.features import as_features
from suffuse._base.runtime import Runtime
from suffuse.affinity import Lists, make_metric, make_search
from suffuse.distributed._edges import read_frame

_SAMPLE_CELLS = 2**22
_SAMPLE_ROWS = (4096, 100_000)


@dataclass(frozen=True, eq=False)
class Rows:
    """Validated blocks, none empty, of rows among which Euclidean distance ranks as the metric."""

    blocks: list[Any]
    starts: NDArray[np.int64]  # of each block, and then the number of rows
    dtype: np.dtype[Any]
    n_columns: int

    def __len__(self) -> int:
        return int(self.starts[-1])

    def each(self, task: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The lazy `task(values, first_row, *arguments)` of each block."""
        pairs = zip(self.blocks, self.starts.tolist(), strict=False)
        return [dask.delayed(task)(block, start, *arguments) for block, start in pairs]

    def take(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        """The features of a few rising `rows`."""
        return np.concatenate(dask.compute(*self.each(_take, dask.delayed(rows))))


class _Survey(NamedTuple):
    n_rows: int
    is_valid: bool
    dtype: Any = np.float32
    n_columns: int = 0
    has_zero_rows: bool = False


def read_rows(X: Any, metric: str) -> Rows:
    """Count and check the rows of a Dask array, a Dask frame or a Parquet path."""
    blocks = read_blocks(X, "X")
    surveys = dask.compute(*(dask.delayed(_survey)(block) for block in blocks))
    filled = [(b, survey) for b, survey in zip(blocks, surveys, strict=True) if survey.n_rows]
    starts = np.cumsum([0, *(survey.n_rows for _, survey in filled)])
    for (block, survey), start in zip(filled, starts.tolist(), strict=False):
        if not survey.is_valid:  # Only now can the error give the row's number in the whole.
            dask.delayed(as_features)(block, "X", start).compute()
    dtype = np.result_type(*{np.dtype(survey.dtype) for survey in surveys})
    marked = metric == "cosine" and any(survey.has_zero_rows for survey in surveys)
    ready = [dask.delayed(prepared)(block, metric, dtype, marked) for block, _ in filled]
    return Rows(ready, starts, dtype, max(survey.n_columns for survey in surveys) + marked)


def sample_size(n_rows: int, n_columns: int) -> int:
    """How many of the rows the client may fetch."""
    return min(n_rows, int(np.clip(_SAMPLE_CELLS // max(n_columns, 1), *_SAMPLE_ROWS)))


def nearest(values: NDArray[Any], queries: NDArray[Any], k: int, runtime: Runtime) -> Lists:
    """The exact search, for arrays that may have come off the network at any address."""
    values, queries = (np.require(part, requirements=["C", "A"]) for part in (values, queries))
    return make_search(values).neighbors(queries, k, runtime)


def read_blocks(X: Any, argument: str) -> list[Any]:
    """The lazy blocks of whole rows."""
    if isinstance(X, str | os.PathLike):
        X = read_frame(argument, X)
    if isinstance(X, dd.DataFrame):
        return list(X.to_delayed())
    if isinstance(X, da.Array) and X.ndim:
        whole_rows = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if X.ndim > 1 else X
        return list(whole_rows.to_delayed().ravel())
    raise TypeError(
        f"{argument} must be a Dask array of rows, a Dask data frame or the path of Parquet files, "
        f"not {type(X).__name__}; for data in memory, use the function of this name in suffuse"
    )


def _survey(block: Any) -> _Survey:
    if len(block) == 0:
        return _Survey(0, True)
    try:
        values = as_features(block).values
    except ValueError:
        return _Survey(len(block), False)
    return _Survey(len(values), True, values.dtype, values.shape[1], not values.any(axis=1).all())


def prepared(block: Any, metric: str, dtype: np.dtype[Any], marked: bool) -> NDArray[Any]:
    """The rows as the search compares them."""
    values = as_features(block).values.astype(dtype, copy=False)
    # With a row of zeros in one block, all need the column by which the metric marks such rows.
    padded = np.pad(values, [(0, 1), (0, 0)]) if marked else values
    return np.asarray(make_metric(metric).read(padded).values[: len(values)])


def _take(values: NDArray[Any], start: int, rows: NDArray[np.int64]) -> NDArray[Any]:
    return values[rows[(rows >= start) & (rows < start + len(values))] - start]

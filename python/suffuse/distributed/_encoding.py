"""The encoder on a cluster: fitted here on a sample, and applied to each block of rows."""

import math
import os
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from dask.dataframe.dispatch import concat
from distributed import Client
from numpy.typing import NDArray

from suffuse._base.features import as_features
from suffuse.distributed._search.rows import read_blocks, sample_size
from suffuse.encoding import (
    Encoder,
    Rows,
    as_table,
    ends_in_totals,
    is_frame,
    is_row_counter,
    with_last_row_empty,
)


@dataclass(frozen=True, eq=False)
class EncodedBlocks:
    """Lazy blocks of encoded `Rows`. Callers that set more of the encoder's options pass this."""

    encoder: Encoder
    blocks: list[Any]
    n_rows: int


def encode_blocks(encoder: Encoder, data: Any, argument: str = "data") -> EncodedBlocks:
    """Fit `encoder` to a Dask array or frame: to all its rows, if they are few."""
    blocks = read_blocks(data, argument)
    starts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), blocks))]).tolist()
    if (n_rows := starts[-1]) == 0:
        raise ValueError(f"{argument} has no rows")
    spans = [
        (b, *span) for b, span in zip(blocks, pairwise(starts), strict=True) if span[0] < span[1]
    ]
    blocks = [block for block, _, _ in spans]
    has_totals = isinstance(data, dd.DataFrame) and _ends_in_totals(blocks, argument)
    n_fitted = n_rows - has_totals
    size = sample_size(n_fitted, math.prod(data.shape[1:]))
    sample = np.sort(np.random.default_rng(0).choice(n_fitted, size, replace=False))
    parts = dask.compute(
        *(
            dask.delayed(_take)(block, start, sample[(sample >= start) & (sample < end)], argument)
            for block, start, end in spans
        )
    )
    if isinstance(data, dd.DataFrame):
        _fit_to_frame(encoder, concat(list(parts)), data if size < n_fitted else None, argument)
        # The workers may have other working folders.
        encoder = encoder.with_folder(os.path.abspath(encoder.settings.folder))
        _check_content(encoder, concat(list(parts)), argument)
    else:
        encoder.fit(np.concatenate(parts), argument)
    fitted = dask.delayed(encoder, traverse=False)
    if has_totals:
        blocks[-1] = dask.delayed(with_last_row_empty)(dask.delayed(as_table)(blocks[-1]))
    encoded = [dask.delayed(_encoded)(block, fitted, argument) for block in blocks]
    return EncodedBlocks(encoder, encoded, n_rows)


def _ends_in_totals(blocks: list[Any], argument: str) -> bool:
    parts = (as_table(block.compute()) for block in blocks)
    return bool(ends_in_totals(as_table(blocks[-1].tail(1).compute()), parts, argument))


def _fit_to_frame(encoder: Encoder, sample: Any, whole: Any, argument: str) -> None:
    """A sample of a column that counts the rows has gaps, so it is numbered anew to be known."""
    counters = [] if whole is None else [n for n in sample if _is_counter(sample[n], whole[n])]
    renumbered = sample.copy()
    for name in counters:
        renumbered[name] = np.arange(len(sample))
    encoder.fit(renumbered, argument)
    if any(encoder.columns[str(name)].n_features for name in counters):
        encoder.fit(sample, argument)


def _check_content(encoder: Encoder, sample: Any, argument: str) -> None:
    """Refuse texts or images alone, and images that a worker would take for empty cells."""
    if encoder.has_only_content:
        raise ValueError(
            f"{argument} has only texts or images, which have no distributed form; label them on "
            "one machine, or give their embeddings as numbers"
        )
    for name in (name for name in sample if encoder.columns[str(name)].kind == "images"):
        paths = (os.path.join(encoder.settings.folder, cell) for cell in sample[name].dropna())
        for path in islice(filter(os.path.isfile, paths), 1):
            if not all(Client.current().run(os.path.isfile, path).values()):
                raise ValueError(
                    f"a worker cannot see the image {path}; put the files of column {name!r} "
                    "where all workers find them, or leave it out"
                )


def _is_counter(sample: Any, whole: dd.Series) -> bool:
    if sample.dtype.kind not in "iuf":
        return False
    numbers = sample.dropna().to_numpy(np.float64)
    is_likely = np.array_equal(np.unique(numbers.round()), np.sort(numbers))
    return is_likely and is_row_counter(
        whole.compute().to_numpy(np.float64, na_value=np.nan), str(sample.name)
    )


def _take(block: Any, start: int, rows: NDArray[np.int64], argument: str) -> Any:
    if is_frame(block):
        return block.iloc[rows - start]
    return as_features(block, argument, start).values[rows - start]


def _encoded(block: Any, encoder: Encoder, argument: str) -> Rows:
    """On a cluster, texts and images count only through their summaries among the features."""
    return replace(encoder.transform(block, argument), others={}, cells={})

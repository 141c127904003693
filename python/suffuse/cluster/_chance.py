"""Data like the given, but without clusters, to tell what chance alone would show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

_MOST_FOR_SPREADS = 1000


def rows_without_clusters(values: Any, seed: int) -> Iterator[Any]:
    """By turns a Gaussian and a box with the rows' principal spreads, as in SigClust and the gap
    statistic. Of sparse rows, each column is shuffled instead."""
    rng, n = np.random.default_rng(seed), values.shape[0]
    if sparse.issparse(values):
        entries = values.tocoo()
        while True:
            places = (rng.integers(n, size=entries.nnz), entries.col)
            yield sparse.csr_array((entries.data, places), values.shape)
    sample = values[rng.permutation(n)[:_MOST_FOR_SPREADS]].astype(float)
    sample -= np.median(sample, axis=0)
    # A few far rows must not set the spreads.
    lengths = np.linalg.norm(sample, axis=1)
    sample = sample[lengths <= 3 * np.quantile(lengths, 0.9)]
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False)
    spreads = (spreads / (spreads[0] or 1)).astype(np.float32)
    while True:
        yield rng.standard_normal((n, len(spreads)), np.float32) * spreads
        yield (rng.random((n, len(spreads)), np.float32) - 0.5) * spreads


def rewired(weights: sparse.csr_array, seed: int) -> sparse.csr_array:
    """The same edges between random ends; each node keeps its number of them."""
    edges = sparse.triu(weights, format="coo")
    ends = np.random.default_rng(seed).permutation(np.concatenate([edges.row, edges.col]))
    half = sparse.csr_array((edges.data, tuple(ends.reshape(2, -1))), weights.shape)
    return half + half.T

"""Bridges between the islands of a neighbour graph, found by the local search in a sample."""

from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.affinity import make_search
from suffuse.distributed._graph import components_of, edgeless
from suffuse.distributed._search.rows import Rows, sample_size

Pairs = NDArray[np.int64]

_FAN_IN = 4
# The search among them compares all pairs.
_MOST_SAMPLED = 8192


def bridges(rows: Rows, edges: dd.DataFrame, far: float, seed: int) -> Pairs:
    """Pairs of rows that join the islands of `edges`, unless those are more than `far` apart."""
    islands = _islands(edges, len(rows))
    if not islands.any():
        return np.empty((0, 2), np.int64)
    size = min(sample_size(len(rows), rows.n_columns), _MOST_SAMPLED)
    drawn = np.random.default_rng([seed, 2]).choice(len(rows), size, replace=False)
    sample = np.union1d(drawn, np.unique(islands, return_index=True)[1])
    search = make_search(rows.take(sample))
    return sample[search.bridges(edgeless(sample), islands[sample], far, Runtime())].reshape(-1, 2)


def _islands(edges: dd.DataFrame, n_rows: int) -> NDArray[np.int32]:
    """Each row's component. Spanning forests are merged, so no task holds many edges."""
    forests: list[Any] = [dask.delayed(_forest_of)(part) for part in edges.to_delayed()]
    while len(forests) > 1:
        groups = (forests[start : start + _FAN_IN] for start in range(0, len(forests), _FAN_IN))
        forests = [dask.delayed(_forest)(*group) for group in groups]
    return components_of(forests[0].compute(), n_rows)


def _forest_of(edges: pd.DataFrame) -> Pairs:
    return _forest(edges[["source", "target"]].to_numpy().T)


def _forest(*parts: Pairs) -> Pairs:
    """Each node that the pairs name, with the first node of its component."""
    nodes, places = np.unique(np.hstack(parts), return_inverse=True)
    found = components_of(places.reshape(2, -1), len(nodes))
    return np.array([nodes, nodes[np.unique(found, return_index=True)[1][found]]])

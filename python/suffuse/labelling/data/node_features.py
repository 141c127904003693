"""The features of a given graph's nodes, together with those of the nodes around them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.projection import Coordinates
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.data.coordinates import CoordinateTransform, Standardizer
from suffuse.labelling.data.views import NewRows, Transform, View, Zeros

_SAMPLE = 3000
_SMOOTHING_STEPS = 6
_RESTART_SHARE = 0.15


def smoothed(coordinates: View, graph: Graph) -> View:
    """Each node's coordinates averaged with those around it, as in personalised PageRank."""
    is_alone = np.diff(graph.to_scipy().indptr) == 0
    step = _mean_of_neighbors(graph) + sparse.diags_array(is_alone, dtype=np.float32)
    own = result = coordinates.table[:]
    for _ in range(_SMOOTHING_STEPS):
        result = step @ result
        result += _RESTART_SHARE * (own - result)
    standardize = Standardizer.fit(result[:: max(1, len(result) // _SAMPLE)])
    before = coordinates.transform
    assert isinstance(before, CoordinateTransform)
    # A new node has no edges, so smoothing leaves it as it is.
    transform = CoordinateTransform(before.projection, (*before.standardizers, standardize))
    return View(map_blocks(standardize, result), transform)


def beside_neighbors(features: Any, coordinates: View, graph: Graph) -> View:
    """Each node's features, then the mean of its neighbours' coordinates, and their number."""
    counts = np.diff(graph.to_scipy().indptr).astype(np.float32)
    around = np.column_stack([_mean_of_neighbors(graph) @ coordinates.table[:], counts])
    return View(_Concatenated(features, around), WithoutNeighbors(around.shape[1]))


def degrees_of(graph: Graph) -> View:
    """The `degree_view` of a directed graph."""
    weights = graph.to_scipy()
    weights.data = weights.data / weights.data.max(initial=0)  # Sums could overflow.
    counts = [np.diff(weights.indptr), np.bincount(weights.indices, minlength=graph.n_nodes)]
    return degree_view(np.column_stack(counts), np.column_stack([weights.sum(1), weights.sum(0)]))


def degree_view(counts: Matrix, strengths: Matrix) -> View:
    """The logarithms of the edges and weights out of and into each node, and of their ratios."""
    mean_weight = strengths.sum() / max(counts.sum(), 1) or 1
    logs = np.log1p(np.hstack([counts, strengths / mean_weight]))
    table = np.hstack([logs, logs[:, ::2] - logs[:, 1::2]], dtype=np.float32)
    return View(table, Zeros(table.shape[1]))


@dataclass(frozen=True)
class WithoutNeighbors(Transform, kind="without_neighbors", keys="n_columns"):
    """A new node has no edges, so zeros take the place of its neighbours' columns."""

    n_columns: int

    def apply(self, new: NewRows) -> Any:
        return _Concatenated(
            new.values, np.zeros((new.values.shape[0], self.n_columns), np.float32)
        )


@dataclass(frozen=True, eq=False)
class _Concatenated:
    """Two tables side by side, without a copy of either."""

    left: Any
    right: Coordinates

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.right), self.left.shape[1] + self.right.shape[1]

    def __getitem__(self, rows: Positions | slice) -> Any:
        parts = [self.left[rows], self.right[rows]]
        return sparse.hstack(parts, "csr") if sparse.issparse(self.left) else np.hstack(parts)


def _mean_of_neighbors(graph: Graph) -> sparse.csr_array:
    weights = graph.to_scipy()
    weights.data = weights.data / weights.data.max(initial=0)  # Sums could overflow.
    degrees = weights.sum(axis=1)
    step = sparse.diags_array(1 / np.where(degrees > 1e-300, degrees, 1)) @ weights
    return step.astype(np.float32)

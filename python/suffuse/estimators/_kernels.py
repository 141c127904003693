"""scikit-learn's dense `kernel` choices. Each gives a graph, and the weights of new rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from suffuse._base.errors import InputError
from suffuse._base.features import as_dense
from suffuse.affinity import (
    NeighborIndex,
    bandwidth,
    gaussian_affinity,
    squared_distances,
    stays_sparse,
)
from suffuse.graph import Graph

# The weights of new rows are computed in batches of at most this many entries.
_BATCH_ENTRIES = 2**23


class GaussianKernel:
    """The kernel exp(-gamma d^2) between all pairs of rows."""

    def __init__(self, features: Any, gamma: float | None, n_jobs: int | None) -> None:
        self.features, self.n_jobs = features, n_jobs
        if gamma is None:
            self.sigma = bandwidth(features, n_jobs=n_jobs)
        else:
            self.sigma = (2 * max(gamma, np.finfo(float).tiny)) ** -0.5

    def graph(self) -> Graph:
        affinity = gaussian_affinity(self.features, self.sigma, n_jobs=self.n_jobs)
        graph = Graph(affinity, directed=False, n_jobs=self.n_jobs)
        # The index is built last, so that a job too large for memory fails before the search.
        self.index = NeighborIndex(self.features, n_jobs=self.n_jobs)
        return graph

    def weights_to(self, rows: Any) -> Iterator[NDArray[np.float64]]:
        near = np.diff(self.index.weights_to(rows).indptr) > 0
        for batch in gen_batches(len(near), max(1, _BATCH_ENTRIES // self.features.shape[0])):
            squares = self._squares(rows[batch])
            # Only ratios within a row matter, so its largest weight is set to 1 to avoid underflow.
            weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
            weights[~near[batch]] = 0
            yield weights

    def _squares(self, rows: Any) -> NDArray[np.float64]:
        """The squared distances from `rows` to the training rows, in units of sigma."""
        if stays_sparse(self.features):
            return squared_distances(sparse.csr_array(rows), self.features, self.sigma)
        fitted, rows = as_dense(self.features), as_dense(rows)
        # Distances computed from norms lose precision far from the origin.
        origin = fitted[0].astype(np.float64)
        rows, fitted = (rows - origin) / self.sigma, (fitted - origin) / self.sigma
        return euclidean_distances(rows, fitted, squared=True)


class CallableKernel:
    """The kernel that `function(training_rows, other_rows)` computes."""

    def __init__(self, features: Any, function: Callable[..., Any], n_jobs: int | None) -> None:
        self.features, self.function, self.n_jobs = features, function, n_jobs

    def graph(self) -> Graph:
        matrix = Graph(self._call(self.features), directed=True, n_jobs=self.n_jobs).to_scipy()
        # As in scikit-learn, a row's affinity to itself takes no part in spreading.
        return Graph(matrix - sparse.diags_array(matrix.diagonal()), n_jobs=self.n_jobs)

    def weights_to(self, rows: Any) -> Iterator[Any]:
        # There is a single batch, because a kernel may depend on all the rows that it is given.
        yield self._call(rows).T

    def _call(self, rows: Any) -> Any:
        weights = self.function(self.features, rows)
        weights = weights if sparse.issparse(weights) else np.asarray(weights)
        expected = (self.features.shape[0], rows.shape[0])
        if weights.shape != expected:
            raise InputError(
                f"kernel returned shape {weights.shape}", f"it must be {expected}", code="bad_shape"
            )
        return weights

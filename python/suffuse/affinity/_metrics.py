"""The distance metrics.

Each metric transforms the features so that Euclidean distance ranks neighbours as the metric does.
The searches therefore only compute Euclidean distances, which this package calls "lengths", to
distinguish them from "distances" in the user's metric.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice, check_memory
from suffuse._base.errors import InputError
from suffuse._base.features import Features, as_features, blocks_of_rows
from suffuse._base.stored import Stored

METRICS = ("euclidean", "cosine")
# A cosine up to this is a right angle within the rounding of float32.
_COSINE_TOLERANCE = 1e-6


@dataclass(eq=False)
class Euclidean(Stored, kind="euclidean_metric", keys="n_columns"):
    """The Euclidean metric, which needs no transform."""

    n_columns: int = 0

    name = "euclidean"
    unit_rows = False
    # Rows that are further apart have nothing in common, and get no edge.
    longest_edge = np.inf

    def read(self, X: Any) -> Features:
        """Validate and transform the rows to be searched. Call this before `read_queries`."""
        features = as_features(X)
        self.n_columns = features.values.shape[1]
        return features

    def read_queries(self, X: Any, argument: str) -> Features:
        """Validate and transform the query rows."""
        features = as_features(X, argument)
        if (n_columns := features.values.shape[1]) != self.n_columns:
            raise InputError(
                f"the new rows have {n_columns} columns, but X has {self.n_columns}",
                code="bad_shape",
                argument=argument,
            )
        return features

    def distances(self, lengths: NDArray[np.float64], queries: Any = None) -> NDArray[np.float64]:
        """Convert neighbour `lengths` to distances in this metric."""
        return lengths

    def lengths(self, distances: Any) -> Any:
        """Convert distances in this metric to lengths."""
        return distances

    def edge_lengths(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the lengths that determine edge weights, with infinity for no edge."""
        return distances


@dataclass(eq=False)
class Cosine(Euclidean, kind="cosine_metric", keys="n_columns has_zero_indicator"):
    """The distance 1 - cos, which is half the squared length between unit rows.

    A row of zeros would be nearer to all rows than most are to each other. If there is such a row,
    an indicator column is appended, which makes it orthogonal to all other rows.
    """

    has_zero_indicator: bool = False

    name = "cosine"
    unit_rows = True
    longest_edge = (2 - 2 * _COSINE_TOLERANCE) ** 0.5

    def read(self, X: Any) -> Features:
        features = super().read(X)
        self.has_zero_indicator = bool(_zero_rows(features.values).any())
        return self._normalized(features, X)

    def read_queries(self, X: Any, argument: str) -> Features:
        return self._normalized(super().read_queries(X, argument), X)

    def distances(self, lengths: NDArray[np.float64], queries: Any = None) -> NDArray[np.float64]:
        distances = np.minimum(lengths**2 / 2, 2)
        distances[lengths == 2**0.5] = 1
        if queries is not None:
            distances[_zero_rows(queries)] = 1  # They have no indicator if X has no such row.
        return distances

    def lengths(self, distances: Any) -> Any:
        return np.sqrt(2 * distances)

    def edge_lengths(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        lengths = self.lengths(distances)
        lengths[lengths > self.longest_edge] = np.inf
        return lengths

    def _normalized(self, features: Features, X: Any) -> Features:
        values = features.values
        indicator = _zero_rows(values)[:, None] if self.has_zero_indicator else None
        if sparse.issparse(values):
            return Features(_sparse_unit_rows(values, indicator), features.nodes)
        is_own_copy = isinstance(X, np.ndarray) and not np.may_share_memory(X, values)
        return Features(_dense_unit_rows(values, indicator, is_own_copy), features.nodes)


Metric = Euclidean | Cosine


def make_metric(name: str) -> Metric:
    """Create the metric of this name. An instance serves one set of rows."""
    return Cosine() if check_choice("metric", name, METRICS) == "cosine" else Euclidean()


def _zero_rows(values: Any) -> NDArray[np.bool_]:
    return np.diff(values.indptr) == 0 if sparse.issparse(values) else ~values.any(axis=1)


def _dense_unit_rows(
    values: NDArray[Any], indicator: NDArray[np.bool_] | None, overwrite: bool
) -> NDArray[Any]:
    n_rows, n_columns = values.shape
    result = values
    if indicator is not None or not overwrite:
        check_memory("a copy of X in rows of length 1", values.nbytes, "use fewer rows")
        result = np.empty((n_rows, n_columns + (indicator is not None)), values.dtype)
    if indicator is not None:
        result[:, n_columns:] = indicator
    for rows in blocks_of_rows(values):
        # Dividing by the peak first keeps squares in range, and makes multiples of a row equal.
        peaks = np.abs(values[rows]).max(axis=1, keepdims=True)
        block = np.divide(values[rows], np.where(peaks > 0, peaks, 1), dtype=np.float64)
        norms = np.sqrt(np.einsum("ij,ij->i", block, block))
        np.divide(block, np.maximum(norms, 1)[:, None], out=result[rows, :n_columns])
    return result


def _have_unit_length(values: sparse.csr_array) -> bool:
    starts = values.indptr[:-1][np.diff(values.indptr) > 0]
    squares = np.add.reduceat(np.square(values.data, dtype=np.float64), starts)
    return bool((np.abs(squares - 1) < 1e-7).all())


def _sparse_unit_rows(values: sparse.csr_array, indicator: NDArray[np.bool_] | None) -> Any:
    # Rows of TF-IDF stay as they are, which lets a model file store them in few bytes.
    if indicator is None and values.dtype == np.float32 and _have_unit_length(values):
        return values.copy()
    result = values.astype(np.float64)
    if indicator is not None:
        result = sparse.hstack(
            [result, sparse.csr_array(indicator, dtype=np.float64)], format="csr"
        )
    sizes = np.diff(result.indptr)
    starts, sizes = result.indptr[:-1][sizes > 0], sizes[sizes > 0]
    result.data /= np.repeat(np.maximum.reduceat(np.abs(result.data), starts), sizes)
    result.data /= np.repeat(np.sqrt(np.add.reduceat(result.data**2, starts)), sizes)
    result.eliminate_zeros()  # Some entries may have underflowed.
    return result

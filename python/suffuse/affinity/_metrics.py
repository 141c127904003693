"""The metrics. Each turns features into rows among which Euclidean distance ranks as it does.

Every search therefore knows one distance, called a length here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice, check_memory
from suffuse._base.features import Features, as_features, blocks_of_rows
from suffuse._base.stored import Stored

METRICS = ("euclidean", "cosine")
# A cosine up to this is a right angle within the rounding of float32.
_NO_COSINE = 1e-6


@dataclass(eq=False)
class Euclidean(Stored, kind="euclidean_metric", keys="n_columns"):
    """The straight line, for which rows stay as they are."""

    n_columns: int = 0

    name = "euclidean"
    unit_rows = False
    # Rows that are further apart have nothing in common, and get no edge.
    longest_edge = np.inf

    def read(self, X: Any) -> Features:
        """The rows to search among. Comes before `read_queries`."""
        features = as_features(X)
        self.n_columns = features.values.shape[1]
        return features

    def read_queries(self, X: Any, argument: str) -> Features:
        """Rows to search from."""
        features = as_features(X, argument)
        if (n_columns := features.values.shape[1]) != self.n_columns:
            raise ValueError(f"the new rows have {n_columns} columns, but X has {self.n_columns}")
        return features

    def distances(self, lengths: NDArray[np.float64], queries: Any = None) -> NDArray[np.float64]:
        """The distances that lists of `lengths` stand for."""
        return lengths

    def lengths(self, distances: Any) -> Any:
        """The inverse of `distances`."""
        return distances

    def edge_lengths(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        """The lengths by which edges are weighed; infinite where there is to be no edge."""
        return distances


@dataclass(eq=False)
class Cosine(Euclidean, kind="cosine_metric", keys="n_columns has_zero_indicator"):
    """1 - cos, which is half the squared length between rows of length 1.

    A row of zeros would lie nearer to all rows than most do to each other. If there is one, a
    last column is added, in which only such rows have a 1: a right angle to all other rows.
    """

    marks_zeros: bool = False

    name = "cosine"
    unit_rows = True
    longest_edge = (2 - 2 * _NO_COSINE) ** 0.5

    def read(self, X: Any) -> Features:
        features = super().read(X)
        self.marks_zeros = bool(_zero_rows(features.values).any())
        return self._normalized(features, X)

    def read_queries(self, X: Any, argument: str) -> Features:
        return self._normalized(super().read_queries(X, argument), X)

    def distances(self, lengths: NDArray[np.float64], queries: Any = None) -> NDArray[np.float64]:
        distances = np.minimum(lengths**2 / 2, 2)
        distances[lengths == 2**0.5] = 1
        if queries is not None:
            distances[_zero_rows(queries)] = 1  # X has no such row, so they are not marked.
        return distances

    def lengths(self, distances: Any) -> Any:
        return np.sqrt(2 * distances)

    def edge_lengths(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        lengths = self.lengths(distances)
        lengths[lengths > self.longest_edge] = np.inf
        return lengths

    def _normalized(self, features: Features, X: Any) -> Features:
        values = features.values
        marks = _zero_rows(values)[:, None] if self.marks_zeros else None
        if sparse.issparse(values):
            return Features(_sparse_unit_rows(values, marks), features.nodes)
        is_ours = isinstance(X, np.ndarray) and not np.may_share_memory(X, values)
        return Features(_dense_unit_rows(values, marks, is_ours), features.nodes)


Metric = Euclidean | Cosine


def make_metric(name: str) -> Metric:
    """A new metric of that name, for one set of rows."""
    return Cosine() if check_choice("metric", name, METRICS) == "cosine" else Euclidean()


def _zero_rows(values: Any) -> NDArray[np.bool_]:
    return np.diff(values.indptr) == 0 if sparse.issparse(values) else ~values.any(axis=1)


def _dense_unit_rows(
    values: NDArray[Any], marks: NDArray[np.bool_] | None, overwrite: bool
) -> NDArray[Any]:
    n_rows, n_columns = values.shape
    result = values
    if marks is not None or not overwrite:
        check_memory("a copy of X in rows of length 1", values.nbytes, "use fewer rows")
        result = np.empty((n_rows, n_columns + (marks is not None)), values.dtype)
    if marks is not None:
        result[:, n_columns:] = marks
    for rows in blocks_of_rows(values):
        # Dividing by the peak first keeps squares in range, and makes multiples of a row equal.
        peaks = np.abs(values[rows]).max(axis=1, keepdims=True)
        block = np.divide(values[rows], np.where(peaks > 0, peaks, 1), dtype=np.float64)
        norms = np.sqrt(np.einsum("ij,ij->i", block, block))
        np.divide(block, np.maximum(norms, 1)[:, None], out=result[rows, :n_columns])
    return result


def _sparse_unit_rows(values: sparse.csr_array, marks: NDArray[np.bool_] | None) -> Any:
    result = values.astype(np.float64)
    if marks is not None:
        result = sparse.hstack([result, sparse.csr_array(marks, dtype=np.float64)], format="csr")
    sizes = np.diff(result.indptr)
    starts, sizes = result.indptr[:-1][sizes > 0], sizes[sizes > 0]
    result.data /= np.repeat(np.maximum.reduceat(np.abs(result.data), starts), sizes)
    result.data /= np.repeat(np.sqrt(np.add.reduceat(result.data**2, starts)), sizes)
    result.eliminate_zeros()  # what underflowed
    return result

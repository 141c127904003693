"""Dense n x n affinity matrices, and the default bandwidth of the Gaussian kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_number
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse.affinity._graphs import check_sigma
from suffuse.affinity._neighbors import choose_k
from suffuse.affinity._searches import distinct_rows, make_search

# At this share the 10th neighbour typically weighs exp(-4), as it does in `knn_graph`.
_SHARE_OF_DISTANCE = 8**-0.5
_BANDWIDTH_SAMPLE = 2000
_BATCH_ENTRIES = 2**22


def bandwidth(X: Any, *, n_jobs: int | None = None) -> float:
    """The default `sigma`: the median distance to the 10th neighbour, divided by sqrt(8).

    Identical rows count once. The median is taken over at most 2000 evenly spaced rows.

    Examples
    --------
    >>> import suffuse as sf
    >>> round(sf.bandwidth([0, 8**0.5]), 6)
    1.0
    """
    runtime, values = Runtime(n_jobs), as_features(X).values
    rows, _ = distinct_rows(values, runtime)
    k = choose_k(None, len(rows) - 1)
    if k == 0:
        return 1.0  # All distances are 0, so every bandwidth gives the same weights.
    sample = values[rows[:: -(-len(rows) // _BANDWIDTH_SAMPLE)]]
    _, distances = make_search(values, rows).neighbors(sample, k + 1, runtime)
    return float(np.median(distances[:, k])) * _SHARE_OF_DISTANCE


def gaussian_affinity(
    X: Any, sigma: float | None = None, *, n_jobs: int | None = None, progress: bool = False
) -> NDArray[Any]:
    """The matrix of ``exp(-|x - y|**2 / (2 * sigma**2))``, with a zero diagonal.

    Parameters
    ----------
    X : array of any rank, data frame or sparse matrix
    sigma : float, optional
        By default `bandwidth(X)`. scikit-learn's gamma is ``1 / (2 * sigma**2)``.

    Returns
    -------
    ndarray of shape (n, n), in the float type of `X`

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.gaussian_affinity([0.0, 1.0], sigma=1).round(3).tolist()
    [[0.0, 0.607], [0.607, 0.0]]
    """
    runtime, sigma = Runtime(n_jobs, progress), check_sigma(sigma)
    values = _checked_features(X)
    sigma = sigma or bandwidth(values, n_jobs=n_jobs)
    if stays_sparse(values):
        return _sparse_gaussian(values, sigma)
    return _kernel_matrix(values, "gaussian", [sigma], runtime)


def polynomial_affinity(
    X: Any,
    degree: int = 3,
    gamma: float | None = None,
    coef0: float = 1.0,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[Any]:
    """The matrix of ``(gamma * x @ y + coef0) ** degree``, with a zero diagonal.

    `gamma` is by default one over the number of columns. A negative affinity is an error.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.polynomial_affinity([1.0, 2.0], degree=2).tolist()
    [[0.0, 9.0], [9.0, 0.0]]
    """
    runtime, degree = Runtime(n_jobs, progress), check_integer("degree", degree, 1, 1000)
    values = _checked_features(X)
    return _kernel_matrix(
        values, "polynomial", [*_linear_coefficients(values, gamma, coef0), degree], runtime
    )


def sigmoid_affinity(
    X: Any,
    gamma: float | None = None,
    coef0: float = 1.0,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[Any]:
    """The matrix of ``tanh(gamma * x @ y + coef0)``, with a zero diagonal.

    `gamma` is by default one over the number of columns. A negative affinity is an error.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.sigmoid_affinity([0.0, 2.0]).round(3).tolist()
    [[0.0, 0.762], [0.762, 0.0]]
    """
    runtime, values = Runtime(n_jobs, progress), _checked_features(X)
    return _kernel_matrix(values, "sigmoid", _linear_coefficients(values, gamma, coef0), runtime)


def stays_sparse(values: Any) -> bool:
    """Whether the rows are sparse, and would as an array be larger than their affinity matrix."""
    return sparse.issparse(values) and values.shape[1] > values.shape[0]


def squared_distances(
    first: sparse.csr_array, second: sparse.csr_array, unit: float
) -> NDArray[Any]:
    """Return the squared distances between the rows of two matrices, in units of `unit`."""
    first, second = first.astype(np.float64) / unit, second.astype(np.float64) / unit
    squares = (first @ second.T).toarray()
    squares *= -2
    squares += first.power(2).sum(axis=1)[:, None] + second.power(2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def _sparse_gaussian(values: sparse.csr_array, sigma: float) -> NDArray[Any]:
    n = values.shape[0]
    result, step = np.empty((n, n), values.dtype), max(1, _BATCH_ENTRIES // max(n, 1))
    for start in range(0, n, step):
        rows = slice(start, start + step)
        result[rows] = np.exp(squared_distances(values[rows], values, sigma) / -2)
    np.fill_diagonal(result, 0)
    return result


def _checked_features(X: Any) -> Any:
    """Validate `X`, and check that its affinity matrix fits in memory."""
    values = as_features(X).values
    n = values.shape[0]
    check_memory(
        f"the dense {n:,} x {n:,} affinity of X",
        (n * n + values.size) * values.dtype.itemsize,
        "use the sparse knn_graph instead",
    )
    return values


def _linear_coefficients(values: NDArray[Any], gamma: float | None, coef0: float) -> list[float]:
    slope = 1 / values.shape[1] if gamma is None else check_number("gamma", gamma)
    return [slope, check_number("coef0", coef0)]


def _kernel_matrix(
    values: Any, kernel: str, parameters: list[float], runtime: Runtime
) -> NDArray[Any]:
    flat = _core.affinity.dense_affinity(as_dense(values), kernel, parameters, runtime)
    return flat.reshape(values.shape[0], values.shape[0])

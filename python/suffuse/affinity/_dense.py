"""Full n x n affinity matrices, and the bandwidth that suits some data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse import _core
from suffuse._checks import check_integer, check_memory, check_number
from suffuse._features import as_features
from suffuse._runtime import Runtime
from suffuse.affinity._graphs import check_sigma
from suffuse.affinity._index import distinct_rows
from suffuse.affinity._neighbors import choose_k, search

# At this share the 10th neighbour typically weighs exp(-4), as it does in `knn_graph`.
_SHARE_OF_DISTANCE = 8**-0.5
_BANDWIDTH_SAMPLE = 2000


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
    _, distances = search(values, rows, sample, k + 1, runtime)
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
    values = _features_that_fit(X)
    return _dense(values, "gaussian", [sigma or bandwidth(values, n_jobs=n_jobs)], runtime)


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
    values = _features_that_fit(X)
    return _dense(values, "polynomial", [*_line(values, gamma, coef0), degree], runtime)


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
    runtime, values = Runtime(n_jobs, progress), _features_that_fit(X)
    return _dense(values, "sigmoid", _line(values, gamma, coef0), runtime)


def _features_that_fit(X: Any) -> NDArray[Any]:
    values = as_features(X).values
    n = len(values)
    check_memory(
        f"the dense {n:,} x {n:,} affinity of X",
        n * n * values.itemsize + values.nbytes,
        "use the sparse knn_graph instead",
    )
    return values


def _line(values: NDArray[Any], gamma: float | None, coef0: float) -> list[float]:
    slope = 1 / values.shape[1] if gamma is None else check_number("gamma", gamma)
    return [slope, check_number("coef0", coef0)]


def _dense(
    values: NDArray[Any], kernel: str, parameters: list[float], runtime: Runtime
) -> NDArray[Any]:
    flat = _core.affinity.dense_affinity(values, kernel, parameters, runtime)
    return flat.reshape(len(values), len(values))

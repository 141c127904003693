"""Turn whatever holds rows of features into one matrix that the kernels can read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._checks import check_memory


@dataclass(frozen=True, eq=False)
class Features:
    """Finite rows in C order, float32 or float64, and their names. May be the caller's memory."""

    values: NDArray[Any]
    nodes: NDArray[Any]


def as_features(X: Any, argument: str = "X") -> Features:
    """Validate an array of any rank, a data frame or a sparse matrix.

    A flat list is one column, and images are flattened. Types of up to 16 bits become float32.
    """
    if isinstance(X, Features):
        return X
    nodes, columns = None, None
    if sparse.issparse(X):
        check_memory(
            f"{argument} as a dense array",
            8.0 * np.prod(X.shape, dtype=float),
            "reduce its columns first",
        )
        X = X.toarray()
    elif hasattr(X, "columns"):
        X, nodes, columns = _from_frame(X, argument)
    values = _as_floats(_as_matrix(X, argument), argument)
    _check_finite(values, argument, columns)
    return Features(values, np.arange(len(values)) if nodes is None else nodes)


def _from_frame(native: Any, argument: str) -> tuple[NDArray[Any], NDArray[Any] | None, list[Any]]:
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    for name, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object)):
            raise TypeError(
                f"{argument} has the column {name!r} of type {dtype}; features must be numbers, "
                "so encode it or leave it out"
            )
    index = nw.maybe_get_index(frame)
    return frame.to_numpy(), None if index is None else np.array(index), frame.columns


def _as_matrix(X: Any, argument: str) -> NDArray[Any]:
    if np.ma.is_masked(X):
        raise ValueError(f"{argument} has masked entries; fill them or drop their rows")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"{argument} must have rows of one length: {error}") from None
    if array.ndim == 0:
        raise TypeError(f"{argument} must hold rows of features, not {X!r:.60}")
    n_columns = int(np.prod(array.shape[1:]))
    if n_columns == 0:
        raise ValueError(f"{argument} has shape {array.shape}; it needs at least one column")
    return array.reshape(len(array), n_columns)


def _as_floats(matrix: NDArray[Any], argument: str) -> NDArray[Any]:
    kind, size = matrix.dtype.kind, matrix.dtype.itemsize
    if kind not in "biufO":
        raise TypeError(f"{argument} has the type {matrix.dtype}; features must be real numbers")
    single = size <= 2 or (kind == "f" and size == 4)
    dtype = np.dtype(np.float32 if single else np.float64)
    if matrix.dtype != dtype or not matrix.flags.c_contiguous:
        check_memory(
            f"a copy of {argument} as {dtype}", matrix.size * dtype.itemsize, "use fewer rows"
        )
    try:
        return np.require(matrix, dtype, ["C", "A", "E"])
    except (TypeError, ValueError):
        place = next(place for place, cell in np.ndenumerate(matrix) if not _is_number(cell))
        raise TypeError(
            f"{argument} has {matrix[place]!r:.60} at row {place[0]}, column {place[1]}; "
            "features must be numbers"
        ) from None


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _check_finite(values: NDArray[Any], argument: str, columns: list[Any] | None) -> None:
    step = max(1, 2**18 // values.shape[1])  # rows that stay in cache, and need no large mask
    for start in range(0, len(values), step):
        finite = np.isfinite(values[start : start + step])
        if not finite.all():
            row, column = np.argwhere(~finite)[0].tolist()
            value = values[start + row, column]
            raise ValueError(
                f"{argument} has {'NaN' if np.isnan(value) else value} at row {start + row}, "
                f"column {columns[column] if columns else column!r}; features must be finite, "
                "so fill it in or drop the row"
            )

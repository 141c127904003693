"""Converts any input that holds rows of features to a matrix that the kernels can read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_compressed, check_memory
from suffuse._base.errors import InputError, InputTypeError

# One column is reserved for the cosine metric's indicator of zero rows.
_MAX_SPARSE_SIZE = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Features:
    """Finite rows of float32 or float64, with their names. They may share the caller's memory.

    `values` is an array in C order, or a `csr_array` with sorted indices and no stored zeros. All
    values lie within `bounds`.
    """

    values: Any
    nodes: NDArray[Any]
    bounds: tuple[float, float] = field(default=(-math.inf, math.inf), kw_only=True)


def as_features(X: Any, argument: str = "X", first_row: int = 0) -> Features:
    """Validate an array of any rank, a data frame or a sparse matrix.

    A flat list is one column, and images are flattened. Types of up to 16 bits become float32.
    A sparse matrix stays sparse. `first_row` is where a dense block starts in the whole input.
    """
    if isinstance(X, Features):
        return X
    nodes, columns = None, None
    if sparse.issparse(X):
        matrix = _from_sparse(X, argument)
        return Features(matrix, np.arange(matrix.shape[0]))
    if hasattr(X, "columns"):
        X, nodes, columns = _from_frame(X, argument)
    values = _as_floats(_as_matrix(X, argument), argument)
    bounds = _finite_bounds(values, argument, columns, first_row)
    return Features(values, np.arange(len(values)) if nodes is None else nodes, bounds=bounds)


def as_dense(values: Any, argument: str = "X") -> NDArray[Any]:
    """Return the values of `Features` as an array, after checking that it fits in memory."""
    if not sparse.issparse(values):
        return values
    n_bytes = math.prod(values.shape) * values.dtype.itemsize
    check_memory(f"a dense copy of {argument}", n_bytes, "reduce the columns first")
    return values.toarray()


def row_maxima(values: NDArray[Any]) -> NDArray[Any]:
    """Return each row's maximum as a column, or 0 if it is empty. `max` is slow on short rows."""
    if values.shape[1] == 0:
        return np.zeros((len(values), 1), values.dtype)
    return np.take_along_axis(values, values.argmax(axis=1)[:, None], 1)


def blocks_of_rows(values: NDArray[Any]) -> Iterator[slice]:
    """Yield slices of rows that fit in the CPU cache, which avoids large temporary arrays."""
    step = max(1, 2**17 // max(values.shape[1], 1))
    return (slice(start, start + step) for start in range(0, len(values), step))


def _from_sparse(X: Any, argument: str) -> sparse.csr_array:
    dtype, shape = _float_type(X.dtype, argument), _matrix_shape(X.shape, argument)
    if max(*shape, X.nnz) > _MAX_SPARSE_SIZE:
        raise InputError(
            f"{argument} has shape {X.shape} and {X.nnz:,} stored entries",
            f"the limit for each is {_MAX_SPARSE_SIZE:,}",
            code="too_large",
        )
    if X.format in ("csr", "csc", "bsr"):
        # SciPy's conversions trust the arrays. Its check may rebind them, hence the shallow copy.
        X = type(X)(X)
        check_compressed(X)
    matrix = sparse.csr_array(X.reshape(shape), dtype=dtype)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if not (finite := np.isfinite(matrix.data)).all():
        position = finite.argmin()
        row = int(np.searchsorted(matrix.indptr, position, side="right")) - 1
        raise _not_finite(argument, matrix.data[position], row, int(matrix.indices[position]))
    return matrix


def _from_frame(native: Any, argument: str) -> tuple[NDArray[Any], NDArray[Any] | None, list[Any]]:
    import narwhals as nw

    frame = nw.from_native(native, eager_only=True)
    for name, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype in (nw.Boolean, nw.Object)):
            raise InputTypeError(
                f"{argument} has the column {name!r} of type {dtype}",
                "features must be numbers, so encode it or leave it out",
                code="not_numeric",
                column=name,
            )
    index = nw.maybe_get_index(frame)
    return frame.to_numpy(), None if index is None else np.array(index), frame.columns


def _as_matrix(X: Any, argument: str) -> NDArray[Any]:
    if np.ma.is_masked(X):
        raise InputError(
            f"{argument} has masked entries", "fill them or drop their rows", code="missing_values"
        )
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError(
            f"{argument} must have rows of one length: {error}", code="bad_shape"
        ) from None
    if array.ndim == 0:
        raise InputTypeError(
            f"{argument} must hold rows of features, not {X!r:.60}", code="bad_type"
        )
    return array.reshape(_matrix_shape(array.shape, argument))


def _matrix_shape(shape: tuple[int, ...], argument: str) -> tuple[int, int]:
    if 0 in shape[1:]:
        raise InputError(
            f"{argument} has shape {shape}", "it needs at least one column", code="bad_shape"
        )
    return shape[0], math.prod(shape[1:])


def _float_type(given: np.dtype[Any], argument: str) -> np.dtype[Any]:
    if given.kind not in "biufO":
        raise InputTypeError(
            f"{argument} has the type {given}", "features must be real numbers", code="not_numeric"
        )
    single = given.itemsize <= 2 or (given.kind == "f" and given.itemsize == 4)
    return np.dtype(np.float32 if single else np.float64)


def _as_floats(matrix: NDArray[Any], argument: str) -> NDArray[Any]:
    dtype = _float_type(matrix.dtype, argument)
    if matrix.dtype != dtype or not matrix.flags.c_contiguous:
        check_memory(
            f"a copy of {argument} as {dtype}", matrix.size * dtype.itemsize, "use fewer rows"
        )
    try:
        return np.require(matrix, dtype, ["C", "A", "E"])
    except (TypeError, ValueError):
        position = next(
            position for position, cell in np.ndenumerate(matrix) if not _is_number(cell)
        )
        raise InputTypeError(
            f"{argument} has {matrix[position]!r:.60} at row {position[0]}, column {position[1]}",
            "features must be numbers",
            code="not_numeric",
            row=position[0],
            column=position[1],
        ) from None


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _finite_bounds(
    values: NDArray[Any], argument: str, columns: list[Any] | None, first_row: int
) -> tuple[float, float]:
    minimum, maximum = math.inf, -math.inf
    for rows in blocks_of_rows(values):
        low, high = float(values[rows].min()), float(values[rows].max())
        if not (math.isfinite(low) and math.isfinite(high)):
            row, column = (np.argwhere(~np.isfinite(values[rows]))[0] + (rows.start, 0)).tolist()
            name = columns[column] if columns else column
            raise _not_finite(argument, values[row, column], first_row + row, name)
        minimum, maximum = min(minimum, low), max(maximum, high)
    return minimum, maximum


def _not_finite(argument: str, value: float, row: int, column: Any) -> InputError:
    return InputError(
        f"{argument} has {'NaN' if np.isnan(value) else value} at row {row}, column {column!r}",
        "features must be finite, so fill it in or drop the row",
        code="not_finite",
        row=row,
        column=column,
    )

"""The smallest eigenpairs of a connected graph's Laplacian, other than the trivial one.

The default is subspace iteration with a Chebyshev filter. A block of vectors finds repeated
eigenvalues, which Lanczos can miss, and the filter needs only sparse products between two
orthogonalisations, where LOBPCG needs dense work at every step.
"""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, eigsh, lobpcg, splu

from suffuse import _core
from suffuse._base.checks import check_choice, check_integer, check_memory, check_number, check_seed
from suffuse._base.errors import InputError
from suffuse._base.features import blocks_of_rows
from suffuse._base.runtime import Runtime, map_in_threads, one_blas_thread

Array = NDArray[Any]

_SOLVERS = ("auto", "arpack", "lobpcg", "amg")
_DENSE_NODES = 300
_EXTRA_VECTORS = 4
# The filter processes this many columns at once, so rounding up to a multiple costs nothing.
_SIMD_WIDTH = 8
# One iteration may amplify a vector over another only as far as float32 can resolve both.
_MAX_GAIN = 1e4
_MAX_DEGREE = 200
# Relative to the largest eigenvalue: the smallest residuals that float32 and float64 reach, and a
# shift that makes the matrix positive definite.
_SINGLE_FLOOR, _DOUBLE_FLOOR, _SHIFT = 1e-6, 1e-13, 1e-10
# If the Gram matrix of unit columns has a smaller eigenvalue, it has lost half of its digits.
_MIN_INDEPENDENCE = 1e-8
# For fewer blocks of rows, starting a thread costs more than it saves.
_PARTS_PER_THREAD = 8


@dataclass(frozen=True)
class Solver:
    """The validated options of the eigensolver."""

    name: str
    tol: float
    max_iter: int
    seed: int
    runtime: Runtime

    def __post_init__(self) -> None:
        check_choice("solver", self.name, _SOLVERS)
        check_number("tol", self.tol, 0)
        check_integer("max_iter", self.max_iter, 1)
        check_seed(self.seed)
        if self.name == "amg" and find_spec("pyamg") is None:
            raise InputError(
                "the solver 'amg' needs pyamg", "run `pip install pyamg`", code="missing_package"
            )


class Eigenpairs(NamedTuple):
    """Eigenvalues in ascending order, and orthonormal eigenvectors as columns."""

    values: Array
    vectors: Array
    n_iter: int = 0
    converged: bool = True


def smallest_eigenpairs(
    matrix: sparse.csr_array, null: Array, n_wanted: int, solver: Solver
) -> Eigenpairs:
    """The `n_wanted` smallest eigenpairs that are orthogonal to the unit vector `null`."""
    n = len(null)
    width = -(-(n_wanted + max(_EXTRA_VECTORS, n_wanted // 4)) // _SIMD_WIDTH) * _SIMD_WIDTH
    is_dense = n <= max(_DENSE_NODES, 6 * width)
    n_bytes = 8 * n * (3 * n if is_dense else 6 * width)
    check_memory(f"finding {n_wanted:,} eigenvectors of {n:,} nodes", n_bytes, "ask for fewer")
    # Gershgorin's bound on the eigenvalues. For the normalised Laplacian it is taken from the
    # random-walk Laplacian, which has the same spectrum.
    bound = 2 * float(matrix.diagonal().max()) or 1.0
    if is_dense:
        deflated = matrix.toarray() + 2 * bound * np.outer(null, null)
        values, vectors = linalg.eigh(deflated, driver="evd")
        return Eigenpairs(values[:n_wanted], vectors[:, :n_wanted])
    start = np.random.default_rng(solver.seed).random((n, width)) - 0.5
    if solver.name == "auto":
        # Reordering puts neighbours close together in memory, so the products stay in cache.
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        rows, position = matrix[order], np.empty_like(order)
        position[order] = np.arange(n)
        banded = sparse.csr_array((rows.data, position.take(rows.indices), rows.indptr), (n, n))
        found = _subspace_iteration(banded, null[order], start, n_wanted, bound, solver)
        return found._replace(vectors=found.vectors[position])
    return _solve_with_scipy(matrix, null, start, n_wanted, bound, solver)


@one_blas_thread
def _subspace_iteration(
    matrix: sparse.csr_array, null: Array, block: Array, n_wanted: int, bound: float, solver: Solver
) -> Eigenpairs:
    cutoff, target_residual, factors, may_factor = bound / 8, bound, None, True
    n_iter, converged, needed_degree = 0, False, _MAX_DEGREE
    while not converged and n_iter < solver.max_iter:
        growth = math.acosh((bound + cutoff) / (bound - cutoff))
        degree = max(2, math.ceil(math.acosh(_MAX_GAIN) / growth))
        if degree > _MAX_DEGREE and may_factor:
            factors, may_factor = _factorize_if_banded(matrix, bound), False
        if factors is None:
            degree = min(degree, needed_degree, _MAX_DEGREE)
            single = target_residual > _SINGLE_FLOOR * bound
            block = _core.cluster.chebyshev_filter(
                *_csr_arrays(matrix), block, (degree, cutoff, bound), single, solver.runtime
            )
        else:
            block = _orthonormalize(factors.solve(block), null)
        values, block, residuals = _ritz_pairs(matrix, null, block, solver.runtime)
        target_residual = max(solver.tol * values[-1], _DOUBLE_FLOOR * bound)
        n_iter, converged = n_iter + 1, bool(residuals[:n_wanted].max() <= target_residual)
        # The margin keeps the filter working where one eigenvalue fills the rest of the block.
        cutoff = max(values[-1], 1.1 * values[n_wanted - 1], _SHIFT * bound)
        cutoff = min(cutoff, 0.99 * bound)
        # Estimate the degree that takes every residual to half the target in one more iteration.
        heights = (bound + cutoff - 2 * values[:n_wanted]) / (bound - cutoff)
        gains = np.maximum(2 * residuals[:n_wanted] / target_residual, 1)
        needed_degree = 2 + int(
            (np.arccosh(gains) / np.arccosh(np.maximum(heights, 1 + 1e-9))).max()
        )
    return Eigenpairs(values[:n_wanted], block[:, :n_wanted], n_iter, converged)


def _csr_arrays(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    return np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32), matrix.data


def _ritz_pairs(
    matrix: sparse.csr_array, null: Array, block: Array, runtime: Runtime
) -> tuple[Array, Array, Array]:
    """The Rayleigh-Ritz values, vectors and residual norms in the span of `block`, without `null`.

    A Gram matrix takes the place of a QR decomposition, which is far slower and needs all rows at
    once.
    """
    block, vectors = np.ascontiguousarray(block), np.empty(block.shape)
    image = _core.distributed.multiply(*_csr_arrays(matrix), block, runtime)

    def sum_over_rows(function: Callable[[slice], Array]) -> Array:
        parts = list(blocks_of_rows(block))
        n_threads = min(runtime.n_threads, 1 + len(parts) // _PARTS_PER_THREAD)
        return reduce(np.add, map_in_threads(function, parts, n_threads))

    def products(rows: slice) -> Array:
        own = block[rows]
        return np.vstack([null[rows] @ own, own.T @ own, own.T @ image[rows]])

    overlaps, gram, projected = np.split(sum_over_rows(products), [1, 1 + block.shape[1]])
    lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    squares, axes = np.linalg.eigh((gram - overlaps.T @ overlaps) / np.outer(lengths, lengths))
    if squares[0] < _MIN_INDEPENDENCE:
        return _ritz_pairs(matrix, null, _orthonormalize(block, null), runtime)
    whitening = axes / np.sqrt(squares) / lengths[:, None]
    values, rotation = np.linalg.eigh(whitening.T @ projected @ whitening)
    rotation = whitening @ rotation

    def rotate(rows: slice) -> Array:
        own = np.matmul(block[rows], rotation, out=vectors[rows])
        own -= null[rows, None] * (overlaps @ rotation)
        residuals = image[rows] @ rotation
        residuals -= own * values
        return np.einsum("ij,ij->j", residuals, residuals)

    return values, vectors, np.sqrt(sum_over_rows(rotate))


def _orthonormalize(block: Array, null: Array) -> Array:
    """Orthonormal columns that are orthogonal to `null`, even if those of `block` are dependent."""
    columns = np.empty((len(null), block.shape[1] + 1), order="F")
    columns[:, 0], columns[:, 1:] = null, block
    return linalg.qr(columns, mode="economic", overwrite_a=True, check_finite=False)[0][:, 1:]


def _factorize_if_banded(matrix: sparse.csr_array, bound: float) -> Any:
    """The LU factors of the shifted matrix, or None if its bandwidth is too large.

    The eigenvalues of paths and grids are too close for a polynomial filter, but their factors are
    sparse.
    """
    n = matrix.shape[0]
    bandwidth = np.abs(np.repeat(np.arange(n), np.diff(matrix.indptr)) - matrix.indices).max()
    if bandwidth > max(2000, 10 * math.sqrt(n)):
        return None
    shifted = sparse.csc_array(matrix + _SHIFT * bound * sparse.eye_array(n))
    return splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _solve_with_scipy(
    matrix: sparse.csr_array, null: Array, start: Array, n_wanted: int, bound: float, solver: Solver
) -> Eigenpairs:
    """The solvers that scikit-learn offers. `tol` is passed on to ARPACK or LOBPCG."""
    if solver.name == "arpack":
        options = {"tol": solver.tol, "maxiter": solver.max_iter, "v0": start[:, 0]}
        try:
            _, block = eigsh(matrix, n_wanted + 1, sigma=-1e-6 * bound, **options)
        except ArpackNoConvergence as error:
            block = np.hstack([error.eigenvectors, start])
            n_iter, converged = solver.max_iter, False
        else:
            n_iter, converged = 0, True
        # The null vector is in the span, so its direction is dropped before the rest is refined.
        block = linalg.svd(block - np.outer(null, null @ block), full_matrices=False)[0]
        block = block[:, :n_wanted] if converged else block
        values, vectors, _ = _ritz_pairs(matrix, null, block, solver.runtime)
        return Eigenpairs(values[:n_wanted], vectors[:, :n_wanted], n_iter, converged)
    preconditioner = None
    if solver.name == "amg":
        shifted = sparse.csr_array(matrix + 1e-5 * bound * sparse.eye_array(len(null)))
        levels = import_module("pyamg").smoothed_aggregation_solver(shifted, B=null[:, None])
        preconditioner = levels.aspreconditioner()
    target_residual = max(solver.tol, 1e-8) * bound / 2
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The caller warns, from the residuals.
        _, block, history = lobpcg(
            matrix,
            start,
            M=preconditioner,
            Y=null[:, None],
            tol=target_residual / 2,
            maxiter=solver.max_iter,
            largest=False,
            retResidualNormsHistory=True,
        )
    values, vectors, residuals = _ritz_pairs(matrix, null, block, solver.runtime)
    converged = bool(residuals[:n_wanted].max() <= target_residual)
    return Eigenpairs(values[:n_wanted], vectors[:, :n_wanted], len(history), converged)

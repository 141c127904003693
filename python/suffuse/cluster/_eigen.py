"""The lowest eigenpairs of a connected graph's Laplacian, besides the known one of eigenvalue 0.

The default is subspace iteration with a Chebyshev filter. A block of vectors finds repeated
eigenvalues, which Lanczos can miss, and the filter needs only sparse products between two
orthogonalisations, where LOBPCG needs dense work at every step.
"""

import math
import warnings
from dataclasses import dataclass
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
from suffuse._base.runtime import Runtime

Array = NDArray[Any]

_SOLVERS = ("auto", "arpack", "lobpcg", "amg")
_DENSE_NODES = 300
_SPARE_VECTORS = 4
# The filter takes whole vectors of columns, so a few more cost nothing.
_PANEL = 8
# A round may lift one vector over another by no more than float32 can keep apart.
_MAX_GAIN = 1e4
_MAX_DEGREE = 200
# Shares of the largest eigenvalue: the residuals that each float type reaches, and a shift that
# makes the matrix definite.
_SINGLE_FLOOR, _DOUBLE_FLOOR, _SHIFT = 1e-6, 1e-13, 1e-10


@dataclass(frozen=True)
class Solver:
    """The validated options of the search for eigenvectors."""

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
            raise ValueError("the solver 'amg' needs pyamg; run `pip install pyamg`")


class Eigenpairs(NamedTuple):
    """Rising eigenvalues, and orthonormal vectors in columns."""

    values: Array
    vectors: Array
    n_iter: int = 0
    converged: bool = True


def lowest_pairs(matrix: sparse.csr_array, null: Array, wanted: int, solver: Solver) -> Eigenpairs:
    """The `wanted` lowest pairs that are orthogonal to the unit vector `null`."""
    n = len(null)
    width = -(-(wanted + max(_SPARE_VECTORS, wanted // 4)) // _PANEL) * _PANEL
    is_dense = n <= max(_DENSE_NODES, 6 * width)
    n_bytes = 8 * n * (3 * n if is_dense else 6 * width)
    check_memory(f"finding {wanted:,} eigenvectors of {n:,} nodes", n_bytes, "ask for fewer")
    # By Gershgorin's circles; for I - S they are those of the similar I - P.
    bound = 2 * float(matrix.diagonal().max()) or 1.0
    if is_dense:
        lifted = matrix.toarray() + 2 * bound * np.outer(null, null)
        values, vectors = linalg.eigh(lifted, driver="evd")
        return Eigenpairs(values[:wanted], vectors[:, :wanted])
    start = np.random.default_rng(solver.seed).random((n, width)) - 0.5
    if solver.name == "auto":
        # With neighbours side by side, the products stay in cache.
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        banded = matrix[order][:, order]
        found = _subspace_iteration(banded, null[order], start, wanted, bound, solver)
        return found._replace(vectors=found.vectors[np.argsort(order)])
    return _by_scipy(matrix, null, start, wanted, bound, solver)


def _subspace_iteration(
    matrix: sparse.csr_array, null: Array, block: Array, wanted: int, bound: float, solver: Solver
) -> Eigenpairs:
    cutoff, goal, factors, may_factor = bound / 8, bound, None, True
    n_iter, converged, enough = 0, False, _MAX_DEGREE
    while not converged and n_iter < solver.max_iter:
        growth = math.acosh((bound + cutoff) / (bound - cutoff))
        degree = max(2, math.ceil(math.acosh(_MAX_GAIN) / growth))
        if degree > _MAX_DEGREE and may_factor:
            factors, may_factor = _factors_if_thin(matrix, bound), False
        if factors is None:
            degree, single = min(degree, enough, _MAX_DEGREE), goal > _SINGLE_FLOOR * bound
            rows, block = _mapped(matrix, cutoff, bound), np.ascontiguousarray(block)
            block = _core.cluster.chebyshev_filter(*rows, block, degree, single, solver.runtime)
        else:
            block = factors.solve(block)
        values, block, residuals = _ritz_pairs(matrix, null, block)
        goal = max(solver.tol * values[-1], _DOUBLE_FLOOR * bound)
        n_iter, converged = n_iter + 1, bool(residuals[:wanted].max() <= goal)
        # The margin keeps the filter working where one eigenvalue fills the rest of the block.
        cutoff = max(values[-1], 1.1 * values[wanted - 1], _SHIFT * bound)
        cutoff = min(cutoff, 0.99 * bound)
        # The degree that should take every residual to half the goal, and so end the search.
        heights = (bound + cutoff - 2 * values[:wanted]) / (bound - cutoff)
        gains = np.maximum(2 * residuals[:wanted] / goal, 1)
        enough = 2 + int((np.arccosh(gains) / np.arccosh(np.maximum(heights, 1 + 1e-9))).max())
    return Eigenpairs(values[:wanted], block[:, :wanted], n_iter, converged)


def _mapped(matrix: sparse.csr_array, low: float, high: float) -> tuple[Array, Array, Array]:
    """The rows of the matrix whose eigenvalues from `low` to `high` are moved to within 1."""
    centred = matrix - (high + low) / 2 * sparse.eye_array(matrix.shape[0], format="csr")
    indptr, indices = (part.astype(np.int32) for part in (centred.indptr, centred.indices))
    return indptr, indices, centred.data * (2 / (high - low))


def _ritz_pairs(matrix: sparse.csr_array, null: Array, block: Array) -> tuple[Array, Array, Array]:
    """The best eigenvalues and vectors in the span of `block`, and their residuals' lengths."""
    columns = np.empty((len(null), block.shape[1] + 1), order="F")
    columns[:, 0], columns[:, 1:] = null, block
    basis = linalg.qr(columns, mode="economic", overwrite_a=True, check_finite=False)[0][:, 1:]
    image = matrix @ basis
    values, rotation = np.linalg.eigh(basis.T @ image)
    vectors = basis @ rotation
    residuals = image @ rotation - vectors * values
    return values, vectors, np.sqrt(np.einsum("ij,ij->j", residuals, residuals))


def _factors_if_thin(matrix: sparse.csr_array, bound: float) -> Any:
    """Chains and sheets have eigenvalues too close for a polynomial, but also sparse factors."""
    n = matrix.shape[0]
    bandwidth = np.abs(np.repeat(np.arange(n), np.diff(matrix.indptr)) - matrix.indices).max()
    if bandwidth > max(2000, 10 * math.sqrt(n)):
        return None
    shifted = sparse.csc_array(matrix + _SHIFT * bound * sparse.eye_array(n))
    return splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _by_scipy(
    matrix: sparse.csr_array, null: Array, start: Array, wanted: int, bound: float, solver: Solver
) -> Eigenpairs:
    """The solvers that scikit-learn names. `tol` is what ARPACK or LOBPCG means by it."""
    if solver.name == "arpack":
        options = {"tol": solver.tol, "maxiter": solver.max_iter, "v0": start[:, 0]}
        try:
            _, block = eigsh(matrix, wanted + 1, sigma=-1e-6 * bound, **options)
        except ArpackNoConvergence as error:
            block = np.hstack([error.eigenvectors, start])
            n_iter, converged = solver.max_iter, False
        else:
            n_iter, converged = 0, True
        # The null vector is in the span, so its direction is dropped before the rest is refined.
        block = linalg.svd(block - np.outer(null, null @ block), full_matrices=False)[0]
        block = block[:, :wanted] if converged else block
        values, vectors, _ = _ritz_pairs(matrix, null, block)
        return Eigenpairs(values[:wanted], vectors[:, :wanted], n_iter, converged)
    preconditioner = None
    if solver.name == "amg":
        shifted = sparse.csr_array(matrix + 1e-5 * bound * sparse.eye_array(len(null)))
        levels = import_module("pyamg").smoothed_aggregation_solver(shifted, B=null[:, None])
        preconditioner = levels.aspreconditioner()
    goal = max(solver.tol, 1e-8) * bound / 2
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The caller warns, from the residuals.
        _, block, history = lobpcg(
            matrix,
            start,
            M=preconditioner,
            Y=null[:, None],
            tol=goal / 2,
            maxiter=solver.max_iter,
            largest=False,
            retResidualNormsHistory=True,
        )
    values, vectors, residuals = _ritz_pairs(matrix, null, block)
    converged = bool(residuals[:wanted].max() <= goal)
    return Eigenpairs(values[:wanted], vectors[:, :wanted], len(history), converged)

"""The spectral embedding, found one connected component at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice, check_integer, check_memory
from suffuse._base.results import Result, warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.cluster._spectral.eigensolvers import Eigenpairs, Solver, smallest_eigenpairs
from suffuse.graph import Graph, GraphLike, laplacian_of, scale_by_max, undirected

OBJECTIVES = ("ncut", "ratiocut")
TOL, MAX_ITER = 1e-3, 500


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Embedding(Result):
    """The lowest eigenvectors of a graph's Laplacian, as coordinates of its nodes.

    Attributes
    ----------
    vectors : ndarray of shape (n, n_components)
        Each vector is 0 outside one connected component, and its largest entry is positive. The
        vectors are orthonormal. For "ncut", that holds in the inner product weighted by the degrees
        divided by their mean.
    eigenvalues : ndarray of shape (n_components,)
        In ascending order, with an exact 0 for each connected component.
    n_iter : int
    converged : bool
    """

    vectors: NDArray[np.float64]
    eigenvalues: NDArray[np.float64]
    n_iter: int
    converged: bool

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {f"vector_{rank}": column for rank, column in enumerate(self.vectors.T)}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_components": len(self.eigenvalues)}


@dataclass(frozen=True)
class Spectrum:
    """The smallest eigenpairs of a Laplacian.

    `components` holds each node's connected component, numbered from the largest. Each eigenvector
    is nonzero only on the component that `component_of_vector` gives.
    """

    values: NDArray[np.float64]
    vectors: NDArray[np.float64]
    component_of_vector: NDArray[np.intp]
    components: NDArray[np.intp]
    n_iter: int
    converged: bool


def spectral_embedding(
    graph: GraphLike,
    n_components: int = 2,
    objective: str = "ncut",
    *,
    drop_first: bool = False,
    solver: str = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Embedding:
    """Embed the nodes with the Laplacian's eigenvectors of smallest eigenvalue.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
        A directed graph is taken as (W + W^T) / 2.
    n_components : int
        The number of eigenvectors.
    objective : {"ncut", "ratiocut"}
        Solve L v = lambda D v, or L v = lambda v.
    drop_first : bool
        Skip the first eigenvector, which is constant on a connected graph.
    solver : {"auto", "arpack", "lobpcg", "amg"}
        "auto" is Chebyshev-filtered subspace iteration. "amg" needs pyamg.
    tol : float
        For "auto", the largest residual allowed, relative to an eigenvalue slightly beyond those
        requested.

    Examples
    --------
    >>> import suffuse as sf
    >>> path = sf.Graph.from_edges([0, 1], [1, 2])
    >>> sf.spectral_embedding(path, 3, "ratiocut").eigenvalues.round(6).tolist()
    [0.0, 1.0, 3.0]
    """
    options = Solver(solver, tol, max_iter, seed, Runtime(n_jobs))
    check_choice("objective", objective, OBJECTIVES)
    graph, first = undirected(graph, n_jobs), int(bool(drop_first))
    n_wanted = check_integer("n_components", n_components, 1, max(graph.n_nodes - first, 0))
    found = laplacian_spectrum(graph, n_wanted + first, objective, options)
    return Embedding(
        nodes=graph.nodes,
        vectors=found.vectors[:, first:],
        eigenvalues=found.values[first:],
        n_iter=found.n_iter,
        converged=found.converged,
    )._named_as(graph)


def laplacian_spectrum(graph: Graph, n_wanted: int, objective: str, solver: Solver) -> Spectrum:
    """The `n_wanted` smallest eigenpairs of an undirected graph, from those of its components."""
    n = graph.n_nodes
    check_memory(f"{n_wanted:,} eigenvectors of {n:,} nodes", 16 * n * n_wanted, "ask for fewer")
    weights, unit = scale_by_max(graph.to_scipy())
    masses = np.ones(n)
    if objective == "ncut" and weights.nnz:
        totals = weights.sum(axis=1)
        masses, unit = np.where(totals > 0, np.maximum(totals / totals.mean(), 1e-300), 1), 1.0
    found = graph.components()
    sizes = np.bincount(found)
    components = np.argsort(np.argsort(-sizes, kind="stable"))[found]
    n_nonzero = max(n_wanted - len(sizes), 0)
    members = [np.flatnonzero(components == c) for c in range(min(n_wanted, len(sizes)))]
    parts = [
        _component_eigenpairs(weights, rows, masses[rows], n_nonzero, objective, solver)
        for rows in members
    ]
    values = np.concatenate([part.values for part in parts])
    component_of_vector = np.repeat(np.arange(len(parts)), [len(part.values) for part in parts])
    ranks = np.concatenate([np.arange(len(part.values)) for part in parts])
    lowest = np.lexsort((ranks, values))[:n_wanted]
    vectors = np.zeros((n, n_wanted))
    for column, (component, rank) in enumerate(
        zip(component_of_vector[lowest], ranks[lowest], strict=True)
    ):
        vector = parts[component].vectors[:, rank]
        vectors[members[component], column] = vector * np.sign(vector[np.abs(vector).argmax()])
    n_iter, converged = max(p.n_iter for p in parts), all(p.converged for p in parts)
    warn_unless_converged("the search for eigenvectors", converged, n_iter, solver.tol)
    return Spectrum(
        values[lowest] * unit, vectors, component_of_vector[lowest], components, n_iter, converged
    )


def _component_eigenpairs(
    weights: sparse.csr_array,
    rows: NDArray[np.intp],
    masses: NDArray[np.float64],
    n_nonzero: int,
    objective: str,
    solver: Solver,
) -> Eigenpairs:
    """The trivial eigenpair of one component, in closed form, and up to `n_nonzero` more."""
    roots = np.sqrt(masses)
    # np.linalg.norm would wake BLAS threads, which then spin and compete with the solver's.
    null = roots / np.sqrt(masses.sum())
    constant = (null / roots)[:, None]
    if (n_wanted := min(n_nonzero, len(rows) - 1)) == 0:
        return Eigenpairs(np.zeros(1), constant)
    inside = weights if len(rows) == weights.shape[0] else weights[rows][:, rows]
    matrix = laplacian_of(inside, "symmetric" if objective == "ncut" else "combinatorial")
    found = smallest_eigenpairs(matrix, null, n_wanted, solver)
    return found._replace(
        values=np.append(0, np.maximum(found.values, 0)),
        vectors=np.hstack([constant, found.vectors / roots[:, None]]),
    )

"""The spectral embedding, found one connected component at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice, check_integer, check_memory
from suffuse._base.results import Result, warn_unless_converged
from suffuse._base.runtime import Runtime
from suffuse.cluster._eigen import Eigenpairs, Solver, lowest_pairs
from suffuse.graph import Graph, GraphLike, in_own_unit, laplacian_of, undirected

OBJECTIVES = ("ncut", "ratiocut")
TOL, MAX_ITER = 1e-3, 500


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Embedding(Result):
    """The lowest eigenvectors of a graph's Laplacian, as coordinates of its nodes.

    Attributes
    ----------
    vectors : ndarray of shape (n, n_components)
        Each is 0 outside one connected component, and its largest entry is positive. They are
        orthonormal; for "ncut", under the degrees divided by their mean.
    eigenvalues : ndarray of shape (n_components,)
        Rising, with an exact 0 for each connected component.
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
    """The lowest eigenpairs. Components are numbered from the largest; `owners` has each pair's."""

    values: NDArray[np.float64]
    vectors: NDArray[np.float64]
    owners: NDArray[np.intp]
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
    """Place the nodes by the lowest eigenvectors of the Laplacian.

    Parameters
    ----------
    graph : Graph, or whatever Graph() takes
        A directed one is taken as (W + W^T) / 2.
    n_components : int
        The number of eigenvectors.
    objective : {"ncut", "ratiocut"}
        Solve L v = lambda D v, or L v = lambda v.
    drop_first : bool
        Skip the first eigenvector, which is constant on a connected graph.
    solver : {"auto", "arpack", "lobpcg", "amg"}
        "auto" is Chebyshev-filtered subspace iteration. "amg" needs pyamg.
    tol : float
        For "auto", the largest residual as a share of an eigenvalue a few past those wanted.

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
    wanted = check_integer("n_components", n_components, 1, max(graph.n_nodes - first, 0))
    found = lowest_spectrum(graph, wanted + first, objective, options)
    return Embedding(
        nodes=graph.nodes,
        vectors=found.vectors[:, first:],
        eigenvalues=found.values[first:],
        n_iter=found.n_iter,
        converged=found.converged,
    )


def lowest_spectrum(graph: Graph, wanted: int, objective: str, solver: Solver) -> Spectrum:
    """The `wanted` lowest pairs of an undirected graph, which are those of its components."""
    n = graph.n_nodes
    check_memory(f"{wanted:,} eigenvectors of {n:,} nodes", 16 * n * wanted, "ask for fewer")
    weights, unit = in_own_unit(graph.to_scipy())
    masses = np.ones(n)
    if objective == "ncut" and weights.nnz:
        totals = weights.sum(axis=1)
        masses, unit = np.where(totals > 0, np.maximum(totals / totals.mean(), 1e-300), 1), 1.0
    found = graph.components()
    sizes = np.bincount(found)
    components = np.argsort(np.argsort(-sizes, kind="stable"))[found]
    n_nonzero = max(wanted - len(sizes), 0)
    members = [np.flatnonzero(components == c) for c in range(min(wanted, len(sizes)))]
    parts = [
        _of_component(weights, rows, masses[rows], n_nonzero, objective, solver) for rows in members
    ]
    values = np.concatenate([part.values for part in parts])
    owners = np.repeat(np.arange(len(parts)), [len(part.values) for part in parts])
    ranks = np.concatenate([np.arange(len(part.values)) for part in parts])
    lowest = np.lexsort((ranks, values))[:wanted]
    vectors = np.zeros((n, wanted))
    for column, (owner, rank) in enumerate(zip(owners[lowest], ranks[lowest], strict=True)):
        vector = parts[owner].vectors[:, rank]
        vectors[members[owner], column] = vector * np.sign(vector[np.abs(vector).argmax()])
    n_iter, converged = max(p.n_iter for p in parts), all(p.converged for p in parts)
    warn_unless_converged("the search for eigenvectors", converged, n_iter, solver.tol)
    return Spectrum(values[lowest] * unit, vectors, owners[lowest], components, n_iter, converged)


def _of_component(
    weights: sparse.csr_array,
    rows: NDArray[np.intp],
    masses: NDArray[np.float64],
    n_nonzero: int,
    objective: str,
    solver: Solver,
) -> Eigenpairs:
    """The pair of eigenvalue 0, in closed form, and up to `n_nonzero` more."""
    roots = np.sqrt(masses)
    null = roots / np.linalg.norm(roots)
    constant = (null / roots)[:, None]
    if (wanted := min(n_nonzero, len(rows) - 1)) == 0:
        return Eigenpairs(np.zeros(1), constant)
    inside = weights if len(rows) == weights.shape[0] else weights[rows][:, rows]
    matrix = laplacian_of(inside, "symmetric" if objective == "ncut" else "combinatorial")
    found = lowest_pairs(matrix, null, wanted, solver)
    return found._replace(
        values=np.append(0, np.maximum(found.values, 0)),
        vectors=np.hstack([constant, found.vectors / roots[:, None]]),
    )

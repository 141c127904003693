"""Spectral clustering by the relaxed normalised cut or ratio cut.

Each connected component gets as many clusters as it has of the k smallest eigenvalues, and is
clustered separately. So no cluster spans two components, unless there are more components than
clusters.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import number_by_appearance
from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError, warn
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.cluster._find_clusters.search import Search
from suffuse.cluster._spectral.assignment import ASSIGNMENT_METHODS, assign_clusters
from suffuse.cluster._spectral.eigensolvers import Solver
from suffuse.cluster._spectral.embedding import (
    MAX_ITER,
    OBJECTIVES,
    TOL,
    Spectrum,
    laplacian_spectrum,
)
from suffuse.graph import GraphLike, undirected

MAX_CLUSTERS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SpectralPartition(Result):
    """Clusters, and the spectrum that they came from.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        From 0 to `n_clusters` - 1, in order of first appearance. No cluster is empty.
    n_clusters : int
    eigenvalues : ndarray
        The smallest eigenvalues in ascending order, at least `n_clusters` + 1 if the graph has that
        many. The eigengap for k clusters is ``eigenvalues[k] - eigenvalues[k - 1]``.
    embedding : ndarray of shape (n, n_components)
        The eigenvectors that were clustered, as in `spectral_embedding`.
    n_connected_components : int
    objective : str
    n_iter : int
    converged : bool
    """

    labels: NDArray[np.intp]
    n_clusters: int
    eigenvalues: NDArray[np.float64]
    embedding: NDArray[np.float64]
    n_connected_components: int
    objective: str
    n_iter: int
    converged: bool

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"cluster": self.labels}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_clusters": self.n_clusters, "objective": self.objective}


def spectral_clustering(
    graph: GraphLike,
    n_clusters: int | str = 8,
    objective: str = "ncut",
    *,
    max_clusters: int | None = None,
    n_components: int | None = None,
    assign_labels: str = "kmeans",
    n_init: int = 10,
    solver: str = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_jobs: int | None = None,
) -> SpectralPartition:
    """Split a graph into `n_clusters` parts with a small Ncut or RatioCut.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` accepts
        A directed graph is taken as (W + W^T) / 2. For features, see `SpectralClustering`.
    n_clusters : int or "auto"
        "auto" takes as many as `find_clusters` finds, up to `max_clusters`.
    objective : {"ncut", "ratiocut"}
        Balance the clusters' sums of degrees, or their sizes.
    max_clusters : int, optional
        The result holds enough eigenvalues to show the eigengap for this many clusters. For "auto"
        the default is 20.
    n_components : int, optional
        The number of eigenvectors that k-means uses; by default `n_clusters`.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}
        The last two are deterministic, and use `n_clusters` eigenvectors.
    n_init : int
        The number of random initialisations of k-means.
    solver, tol, max_iter
        As in `spectral_embedding`.

    Examples
    --------
    >>> import suffuse as sf
    >>> triangles = sf.Graph.from_edges([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
    >>> sf.spectral_clustering(triangles, "auto").labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    options = Solver(solver, tol, max_iter, seed, Runtime(n_jobs))
    check_choice("objective", objective, OBJECTIVES)
    check_choice("assign_labels", assign_labels, ASSIGNMENT_METHODS)
    check_integer("n_init", n_init, 1)
    graph = undirected(graph, n_jobs)
    n = graph.n_nodes
    k = check_clusters(n_clusters, n)
    limit = k or MAX_CLUSTERS
    if max_clusters is not None:
        limit = max(check_integer("max_clusters", max_clusters, 2), k or 0)
    width = 0 if n_components is None else check_integer("n_components", n_components, 1, n)

    spectrum = laplacian_spectrum(graph, min(max(limit + 1, width), n), objective, options)
    n_connected = int(spectrum.components.max()) + 1
    k = k or min(int(Search(seed=seed, n_jobs=n_jobs).in_graph(graph).max()) + 1, limit)
    width = width if width and assign_labels == "kmeans" else k
    if n_connected > k > 1:
        warn(
            f"the graph has {n_connected:,} connected components, more than the {k} clusters, so "
            "the smallest share one",
            "ask for more clusters, or link more neighbours",
            code="too_many_components",
        )
    return SpectralPartition(
        nodes=graph.nodes,
        labels=_assign(spectrum, k, width, assign_labels, n_init, seed, options.runtime),
        n_clusters=k,
        eigenvalues=spectrum.values,
        embedding=spectrum.vectors[:, :width],
        n_connected_components=n_connected,
        objective=objective,
        n_iter=spectrum.n_iter,
        converged=spectrum.converged,
    )._named_as(graph)


def check_clusters(n_clusters: object, n_nodes: int) -> int | None:
    """The number of clusters, or None for "auto"."""
    if isinstance(n_clusters, str):
        check_choice("n_clusters", n_clusters, ("auto",))
        k = None
    else:
        k = check_integer("n_clusters", n_clusters, 1)
    if (k or 1) > n_nodes:
        raise InputError(
            f"n_clusters is {n_clusters!r}, but there are only {n_nodes:,} points",
            code="too_many_clusters",
        )
    return k


def _assign(
    spectrum: Spectrum, k: int, width: int, method: str, n_init: int, seed: int, runtime: Runtime
) -> NDArray[np.intp]:
    labels, n_used = np.full(len(spectrum.components), k - 1), 0
    for component, n_own in enumerate(np.bincount(spectrum.component_of_vector[:k]).tolist()):
        rows = np.flatnonzero(spectrum.components == component)
        own = np.flatnonzero(spectrum.component_of_vector == component)
        points = spectrum.vectors[np.ix_(rows, own[: max((own < width).sum(), 1)])]
        labels[rows] = n_used + assign_clusters(points, n_own, method, n_init, seed, runtime)
        n_used += n_own
    return number_by_appearance(labels)

"""The main job: from features or a graph, and a few labels, to a label for every row."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._checks import check_choice, check_seed, warn
from suffuse._features import as_features
from suffuse._runtime import Runtime
from suffuse.affinity import NeighborIndex
from suffuse.affinity._neighbors import METHODS
from suffuse.graph import as_graph, is_graph
from suffuse.propagate._labelling import Labelling, make_labelling
from suffuse.propagate._labels import KnownLabels, encode_labels
from suffuse.propagate._methods import NAMES, solve_shares
from suffuse.propagate._probabilities import read_prior
from suffuse.propagate._solver import MAX_ITER, TOL, Solution, Solver

# Up to this many labels per class, spreading lets the best connected label flood the graph.
_FEW_LABELS = 2


def label(
    data: Any,
    y: Any,
    class_prior: Any = None,
    *,
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Labelling:
    """Label every row or node from a few labels.

    Features become a graph of nearest neighbours, in which identical rows are one node. Label
    spreading, or with very few labels Poisson learning, then labels the graph, taken as undirected.
    A labelled row keeps its label.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        Features with one row or image per entry of `y`, or a `Graph`, networkx or igraph graph.
        A matrix always counts as features: wrap an adjacency matrix in `Graph`.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each row, a mapping from row or node to label, or rows of class shares.
    class_prior : sequence or mapping, optional
        The share of the rows that each class should get.
    k : int, optional
        The number of neighbours of each row of features; 10 by default.
    neighbors : {"auto", "exact"}
        How they are searched for; see `nearest_neighbors`.
    unlabeled : value or list of values
        What marks an unlabelled row besides None, NaN and NA. By default -1, "-1" and "".
    tol, max_iter
        The relative residual at which the solver stops, and its most iterations.
    seed : int
        Fixes any random choice.
    n_jobs, progress
        The number of threads (by default one per core), and whether to show progress bars.

    Returns
    -------
    Labelling

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None]).labels.tolist()
    ['cat', 'cat', 'dog', 'dog']
    """
    check_seed(seed)
    check_choice("neighbors", neighbors, METHODS)
    solver = Solver("poisson", Runtime(n_jobs, progress), tol=tol, max_iter=max_iter)
    data = _read_data(data, k, solver.runtime)
    nodes = np.asarray(data.nodes)
    known = encode_labels(y, nodes, unlabeled)
    prior = read_prior(class_prior, known)
    if len(known.rows) > _FEW_LABELS * len(known.classes):
        solver = replace(solver, method="spreading", alpha=0.99)
    if is_graph(data):
        data = data.to_undirected(n_jobs=n_jobs)
        solution = solve_shares(solver, data, known.rows, known.shares)
    else:
        if not isinstance(data, NeighborIndex):
            data = NeighborIndex(
                data, k, method=neighbors, merge=True, seed=seed, n_jobs=n_jobs, progress=progress
            )
        solution = _solve_for_rows(solver, data, known)
    return make_labelling(
        solution,
        known,
        nodes,
        NAMES[solver.method],
        prior=prior,
        match_prior=class_prior is not None,
        held=True,
    )


def _read_data(data: Any, k: int | None, runtime: Runtime) -> Any:
    """A graph, an index or features: whichever it is, it has `nodes`."""
    if is_graph(data) or isinstance(data, NeighborIndex):
        if k is not None:
            raise ValueError(f"k is {k}, but data has its neighbours already; k is for features")
        return data if isinstance(data, NeighborIndex) else as_graph(data, runtime)
    if sparse.issparse(data):
        # First, because a large adjacency matrix is refused as features.
        _warn_if_adjacency(sparse.csr_array(data, copy=True))
        return as_features(data, "data")
    features = as_features(data, "data")
    _warn_if_adjacency(features.values)
    return features


def _warn_if_adjacency(matrix: Any) -> None:
    if _looks_like_adjacency(matrix):
        warn(
            "data is square, symmetric and not negative, and is read as one row of features per "
            "point; if it is an adjacency matrix, pass Graph(data)"
        )


def _looks_like_adjacency(matrix: Any) -> bool:
    n_rows = matrix.shape[0]
    if matrix.shape != (n_rows, n_rows) or n_rows < 2 or matrix.min() < 0:
        return False
    slack = 1e-6 * matrix.max()
    if sparse.issparse(matrix):
        matrix = matrix.astype(np.result_type(matrix.dtype, np.float32))
        return bool(abs(matrix - matrix.T).max() <= slack)
    return all(np.abs(matrix[i, i:] - matrix[i:, i]).max() <= slack for i in range(n_rows))


def _solve_for_rows(solver: Solver, index: NeighborIndex, known: KnownLabels) -> Solution:
    node_of_row = index.node_of_row
    labelled, shares = _mean_by_node(node_of_row[known.rows], known.shares)
    solution = solve_shares(solver, index.graph(), labelled, shares)
    return solution._replace(
        scores=solution.scores[node_of_row], reached=solution.reached[node_of_row]
    )


def _mean_by_node(
    nodes: NDArray[np.int32], shares: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    distinct, group, counts = np.unique(nodes, return_inverse=True, return_counts=True)
    sums = np.zeros((len(distinct), shares.shape[1]))
    np.add.at(sums, group, shares)
    return distinct.astype(np.intp), sums / counts[:, None]

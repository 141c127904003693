"""The main job: from features or a graph, and a few labels, to a label for every row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._runtime import Runtime
from suffuse.labelling._cross_validation import draw_folds, out_of_fold, sample_unlabelled
from suffuse.labelling._dataset import Dataset, dataset_of
from suffuse.labelling._ensemble import Ensemble, fit_ensemble
from suffuse.labelling._inputs import read_data
from suffuse.labelling._result import BlendedLabelling
from suffuse.labelling._scoring import score_nodes
from suffuse.labelling._seeds import place_labels, sum_by_node
from suffuse.labelling._stacking import Stack
from suffuse.propagate import (
    MAX_ITER,
    KnownLabels,
    Solution,
    Solver,
    encode_labels,
    make_labelling,
    read_prior,
)

# For a copy of labelled rows, the blend counts as this share of one of their labels.
_BLEND_VOTE = 0.5


def label(
    data: Any,
    y: Any,
    class_prior: Any = None,
    *,
    features: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    tol: float = 1e-3,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> BlendedLabelling:
    """Label every row or node from a few labels.

    Features become a graph of nearest neighbours, in which identical rows are one node. Label
    spreading at three ranges, and two linear classifiers if there are features, are tried on
    held-out labels and blended by how they did. A labelled row keeps its label.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        Features with one row or image per entry of `y`, or a `Graph`, networkx or igraph graph.
        A matrix always counts as features: wrap an adjacency matrix in `Graph`.
    y : sequence, mapping, or matrix of shape (n, n_classes)
        A label for each row, a mapping from row or node to label, or rows of class shares.
    class_prior : sequence or mapping, optional
        The share of the rows that each class should get. By default it is estimated.
    features : array, data frame or sparse matrix, optional
        If `data` is a graph: one row for each node, used together with the edges.
    metric : {"euclidean", "cosine"}
        The distance between rows. Cosine suits texts and most embeddings.
    k : int, optional
        The number of neighbours of each row of features; 10 by default.
    neighbors : {"auto", "exact", "approximate"}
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
    BlendedLabelling

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None]).labels.tolist()
    ['cat', 'cat', 'dog', 'dog']
    """
    solver = Solver("spreading", Runtime(n_jobs, progress), tol=tol, max_iter=max_iter)
    data = read_data(data, features, k, metric, neighbors, seed, solver.runtime)
    known = encode_labels(y, data.nodes, unlabeled)
    prior, has_prior = read_prior(class_prior, known), class_prior is not None
    graph = data.graph()
    dataset = dataset_of(graph)
    ensemble, solution = _solve(dataset, known, prior if has_prior else None, seed, solver)
    ensemble.warn_if_useless()
    blend = ensemble.blend()
    labelling = make_labelling(
        solution,
        known,
        data.nodes,
        " + ".join(blend),
        prior=prior,
        match_prior=has_prior,
        held=True,
    )
    return BlendedLabelling(
        **vars(labelling),
        graph=graph,
        labelled=known.rows,
        blend=blend,
        expected_accuracy=ensemble.expected_accuracy(),
        accuracy_interval=ensemble.accuracy_interval(),
    )


def _solve(
    dataset: Dataset,
    known: KnownLabels,
    prior: NDArray[np.float64] | None,
    seed: int,
    solver: Solver,
) -> tuple[Ensemble, Solution]:
    """The blend, and its probabilities for every row."""
    if dataset.graph.n_nodes == 0:
        nothing = Solution(known.shares, np.zeros(0, dtype=bool), 0, True)
        return Ensemble((), Stack(np.zeros(0), np.zeros(0))), nothing
    seeds, rng = place_labels(dataset, known.rows, known.shares), np.random.default_rng(seed)
    unlabelled = sample_unlabelled(seeds, rng)
    folds = draw_folds(seeds, rng, every=False) if seeds.n_classes > 1 else []
    ensemble = fit_ensemble(
        seeds, out_of_fold(seeds, folds, unlabelled, solver.runtime) if folds else None
    )
    solution = score_nodes(seeds, ensemble, unlabelled, prior, solver)
    if dataset.graph.n_nodes == len(dataset.node_of_row):
        return ensemble, solution
    nodes, group, sums = sum_by_node(dataset.node_of_row, known.rows, known.shares)
    votes = _BLEND_VOTE * solution.scores[nodes] + sums
    solution.scores[nodes] = votes / (np.bincount(group) + _BLEND_VOTE)[:, None]
    scores, reached = solution.scores[dataset.node_of_row], solution.reached[dataset.node_of_row]
    return ensemble, solution._replace(scores=scores, reached=reached)

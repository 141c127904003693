"""The main job: from features or a graph, and a few labels, to a label for every row."""

from typing import Any

from suffuse._base.runtime import Runtime
from suffuse.labelling._learn import learn
from suffuse.labelling._result import BlendedLabelling, earlier_of, name_result, nothing_learned
from suffuse.labelling._sampling import standing_checks
from suffuse.labelling.candidates import check_classifiers
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_checks, read_data
from suffuse.propagate import MAX_ITER, Solver, read_prior
from suffuse.targets import as_labels


def label(
    data: Any,
    y: Any,
    class_prior: Any = None,
    *,
    features: Any = None,
    checks: Any = None,
    abstain: bool = True,
    scale: str = "auto",
    embed: Any = None,
    candidates: Any = None,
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

    The columns are encoded, and the rows become a graph of nearest neighbours. Several classifiers
    are tried on held-out labels and stacked by how they did. A labelled row keeps its label, and
    the result's `model` labels new rows.

    Parameters
    ----------
    data : array, data frame, sparse matrix, list of texts or of paths of images, or graph
        Features with one row or image per entry of `y`, or a `Graph`, networkx or igraph graph.
        A matrix always counts as features: wrap an adjacency matrix in `Graph`. Or an earlier
        result: its weights and estimates are kept while `y` only adds a quarter to its labels.
    y : str, sequence, mapping, or matrix of shape (n, n_classes)
        The name of a frame's column, a label for each row, a mapping from row or node to label,
        or rows of class shares.
    class_prior : sequence or mapping, optional
        The share of the rows that each class should get. By default it is estimated.
    features : array, data frame or sparse matrix, optional
        If `data` is a graph: one row for each node, used together with the edges. A pandas index
        joins them by name: rows that name no node become nodes without edges.
    checks : sequence of int, optional
        The positions, or a mask, of the labelled rows that were drawn at random, such as those of
        `suggest(purpose="check")`. The expected accuracy and `accepted` then rest on these alone.
    abstain : bool
        Whether rows that no label describes are left without one. If not, they get the likeliest
        class, with a novelty of 1 and little confidence.
    scale : {"auto", "standard", "none"}
        Whether to standardise the columns; "auto" does so if they are in unlike units.
    embed : str, path or function, optional
        A pretrained model for texts or images: its name on the Hugging Face hub, its folder, or a
        function from a list of texts or paths to a matrix. Nothing is downloaded without it.
    candidates : list, optional
        scikit-learn classifiers with `predict_proba`, to try beside the built-in ones. Clones of
        them are fitted on the encoded rows.
    metric : {"euclidean", "cosine"}
        The distance between rows. Cosine suits texts and most embeddings.
    k : int, optional
        The number of neighbours of each row of features; 10 by default.
    neighbors : {"auto", "exact", "approximate"}
        How they are searched for, as in `nearest_neighbors`. On many rows "auto" is rougher here.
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
    runtime, classifiers = Runtime(n_jobs, progress), check_classifiers(candidates)
    solver = Solver("spreading", runtime, tol=tol, max_iter=max_iter)
    data, earlier = earlier_of(data, features)
    data, y = read_data(
        data, y, features, GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    )
    known = as_labels(y, data.nodes, unlabeled=unlabeled)
    prior, checks = read_prior(class_prior, known), read_checks(checks, known, len(data.nodes))
    graph = data.graph()
    if graph.n_nodes == 0:
        return nothing_learned(graph, known)
    dataset = dataset_of(graph, runtime)
    checks = None if checks is None else standing_checks(graph, known.rows, checks)
    learned = learn(
        dataset,
        known,
        solver,
        seed,
        classifiers,
        prior,
        checks,
        abstain=bool(abstain),
        earlier=earlier,
    )
    return name_result(learned, graph, known, prior)

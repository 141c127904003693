"""The main job: from features or a graph, and a few labels, to an answer for every row."""

from functools import partial
from typing import Any

from suffuse._base.runtime import Runtime
from suffuse.encoding import is_image_list
from suffuse.labelling._pipeline import Settings
from suffuse.labelling.active.ask import Ask, ask_on_budget, check_ask
from suffuse.labelling.candidates import check_estimators
from suffuse.labelling.data.dataset import dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.class_results import BlendedLabelling
from suffuse.labelling.tasks.classes import check_two_classes, empty_result
from suffuse.labelling.tasks.result import split_result
from suffuse.labelling.tasks.tags import LabelledTags
from suffuse.labelling.tasks.values import LabelledValues
from suffuse.labelling.trust.sampling import drop_atypical_checks
from suffuse.labelling.weak.fit import fit_labels
from suffuse.propagate import MAX_ITER, Solver
from suffuse.targets import TaskName


def label(
    data: Any,
    y: Any = None,
    class_prior: Any = None,
    *,
    classes: Any = None,
    votes: Any = None,
    ask: Any = None,
    budget: int | None = None,
    features: Any = None,
    groups: Any = None,
    checks: Any = None,
    suggested: Any = None,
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
    are cross-validated and stacked into an ensemble. A labelled row keeps its label, and
    the result's `model` labels new rows.

    Parameters
    ----------
    data : array, data frame, sparse matrix, list of texts or of paths of images, or graph
        Features with one row or image per entry of `y`, or a `Graph`, networkx or igraph graph.
        A matrix always counts as features: wrap an adjacency matrix in `Graph`. Or an `AnnData`,
        whose `obs` has the columns that other arguments name. Or an earlier
        result: its weights and estimates are kept while `y` only adds a quarter to its labels.
    y : str, sequence, mapping, matrix of shape (n, n_classes), or Labels
        The name of a frame's column, a label for each row, a mapping from row or node to label,
        rows of class probabilities, or labels that were read from files. These are trusted. They
        may be left out if there are `classes`, `votes` or `ask`.
    class_prior : sequence or mapping, optional
        The share of the rows that each class should get. By default it is estimated.
    classes : sequence or mapping, optional
        The names of all classes, or a mapping from each to its description. They label texts
        without any example, best with `embed`.
    votes : data frame, mapping, matrix, or names of columns, optional
        Noisy labels from rules, models or people: a column for each source, with a missing value
        where it abstains. A frame may also have the three columns `item`, `source` and `label`.
    ask : function, optional
        A costly noisy source, such as a `ChatModel`. It maps a list of items to a label or None for
        each. An item is a text or path, a dictionary of a frame's cells, an array's row or a node.
    budget : int, optional
        The most rows that `ask` is given, over several calls.
    features : array, data frame or sparse matrix, optional
        If `data` is a graph: one row for each node, used together with the edges. A pandas index
        joins them by name: rows that name no node become nodes without edges. If `data` is an
        `AnnData`: a key of `obsm` or `obsp`, or "X"; by default "X_pca" or "connectivities".
    groups : str or sequence, optional
        The name of a column, or a value for each row, that is the same for rows which belong
        together, such as those of one customer. Estimates and promises then hold for new groups.
    checks : sequence of int, optional
        The positions, or a mask, of the labelled rows that were drawn at random, such as those of
        `suggest(purpose="check")`. The expected accuracy and `accepted` then rest on these alone.
    suggested : sequence of int, optional
        The positions, or a mask, of the labelled rows that `suggest` chose to learn from. They are
        no random sample, so without `checks` there is then no expected accuracy.
    abstain : bool
        Whether rows that no label describes are left without one. If not, they get the most
        probable class, with a novelty of 1 and a low confidence.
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
    options = GraphOptions(scale, metric, k, neighbors, seed, Runtime(n_jobs, progress), embed)
    reading = {"groups": groups, "checks": checks, "suggested": suggested, "unlabeled": unlabeled}
    reading |= {"votes": votes, "classes": classes, "allow_empty": ask is not None}
    check_ask(ask, budget)
    return _label(
        "classes",
        data,
        y,
        features,
        options,
        reading,
        candidates,
        abstain,
        class_prior=class_prior,
        asking=None if ask is None else (ask, budget),
        tol=tol,
        max_iter=max_iter,
    )


def label_values(
    data: Any,
    y: Any,
    *,
    features: Any = None,
    groups: Any = None,
    checks: Any = None,
    suggested: Any = None,
    abstain: bool = True,
    scale: str = "auto",
    embed: Any = None,
    candidates: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelledValues:
    """Fill in a numeric target from a few known values, as `label` does for classes.

    Parameters
    ----------
    data : array, data frame, sparse matrix, graph or earlier result
        As in `label`.
    y : str, sequence or mapping
        A column's name, or a number for each row. NaN, None and NA are unknown; -1 is a value.
    checks, suggested : sequence of int, optional
        As in `label`. The expected R^2 and the intervals rest on the checks, if there are any.
    candidates : list, optional
        scikit-learn regressors, to try beside the built-in ones.
    features, groups, abstain, scale, embed, metric, k, neighbors, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    LabelledValues

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label_values([[0.0], [1.0], [2.0]], [10, None, 30]).values.round(2).tolist()
    [10.0, 20.0, 30.0]
    """
    options = GraphOptions(scale, metric, k, neighbors, seed, Runtime(n_jobs, progress), embed)
    reading = {"groups": groups, "checks": checks, "suggested": suggested}
    return _label("values", data, y, features, options, reading, candidates, abstain)


def label_tags(
    data: Any,
    y: Any,
    *,
    features: Any = None,
    groups: Any = None,
    checks: Any = None,
    suggested: Any = None,
    abstain: bool = True,
    scale: str = "auto",
    embed: Any = None,
    candidates: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelledTags:
    """Give every row its tags, from a few rows whose tags are known.

    Parameters
    ----------
    data : array, data frame, sparse matrix, graph or earlier result
        As in `label`.
    y : str, sequence, mapping, or matrix of shape (n, n_tags)
        A column's name, or for each row a list of tags, a text such as "beach;sunset", or None if
        it is unlabelled. An empty list says that the row has no tag. In an array or frame of 0 and
        1, a row of NaN is unlabelled.
    checks, suggested : sequence of int, optional
        As in `label`. The expected F1 rests on the checks, if there are any.
    candidates : list, optional
        scikit-learn classifiers with `predict_proba`, or regressors, to try beside the built-in
        ones. A clone is fitted for each tag.
    features, groups, abstain, scale, embed, metric, k, neighbors, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    LabelledTags

    Examples
    --------
    >>> import suffuse as sf
    >>> y = [["sea", "sun"], None, ["town"], None]
    >>> sf.label_tags([[0.0], [0.1], [1.0], [1.1]], y).tags.tolist()
    [['sea', 'sun'], ['sea', 'sun'], ['town'], ['town']]
    """
    options = GraphOptions(scale, metric, k, neighbors, seed, Runtime(n_jobs, progress), embed)
    reading = {"groups": groups, "checks": checks, "suggested": suggested}
    return _label("tags", data, y, features, options, reading, candidates, abstain)


def _label(
    task_name: TaskName,
    data: Any,
    y: Any,
    features: Any,
    options: GraphOptions,
    reading: dict[str, Any],
    candidates: Any,
    abstain: bool,
    *,
    class_prior: Any = None,
    asking: tuple[Ask, Any] | None = None,
    tol: float = 1e-4,
    max_iter: int = MAX_ITER,
) -> Any:
    """Validate all arguments, then build the graph and run the pipeline."""
    solver = Solver("spreading", options.runtime, tol=tol, max_iter=max_iter)
    estimators = check_estimators(candidates, task_name)
    settings = Settings(solver, options.seed, estimators, bool(abstain))
    named = data if features is None or isinstance(features, str) else features
    data, previous = split_result(data, features)
    data, labels = read_data(data, y, features, options, task=task_name, **reading)
    if asking is None:
        task_for(labels, class_prior)  # This refuses a bad prior before the search.
    graph = data.graph()
    if graph.n_nodes == 0:
        return empty_result(graph, labels)
    dataset = dataset_of(graph, options.runtime)
    if asking is not None:
        labels = ask_on_budget(*asking, partial(data.items, dataset), dataset, labels, settings)
    check_two_classes(labels, dataset)
    task = task_for(labels, class_prior)
    labels = drop_atypical_checks(labels, dataset)
    settings = settings._replace(lazily=class_prior is None and not labels.is_weak)
    result = task.result(fit_labels(task, dataset, labels, settings, previous), graph)
    return result._named_as(named, features is None and is_image_list(named, result.columns))

"""The main job on a cluster: from features or edges, and a few labels, to every row's answer."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.affinity import METHODS
from suffuse.distributed._cluster import find_client, no_distributed_form
from suffuse.distributed._engine import ClusterEngine
from suffuse.distributed._graph import check_layout
from suffuse.distributed._inputs import read_data
from suffuse.distributed._result import ResultBlocks
from suffuse.distributed._search import OVERLAP, Search
from suffuse.labelling import (
    SearchOptions,
    Settings,
    check_estimators,
    check_two_classes,
    drop_atypical_checks,
    run_pipeline,
    task_for,
)
from suffuse.propagate import MAX_ITER, Solver
from suffuse.targets import Labels, TaskName, as_labels

_TOL = 1e-5
_WEAK_REMEDY = "run suffuse.label on a sample, and apply its model to the other rows"


def label(
    data: Any,
    y: Any = None,
    class_prior: None = None,
    *,
    classes: None = None,
    votes: None = None,
    ask: None = None,
    budget: None = None,
    kind: str = "auto",
    features: None = None,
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
    overlap: int = OVERLAP,
    cell_rows: int | None = None,
    directed: bool = False,
    nodes: Any = None,
    proba: bool = False,
    unlabeled: Any = "auto",
    tol: float = _TOL,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """`suffuse.label` on a Dask cluster.

    It takes the steps of the local function. The workers hold the graph and the rows, and the
    encoder and the classifiers are fitted here, on the labelled rows and a sample.

    Parameters
    ----------
    data : Dask array, Dask data frame or Parquet path
        Features, or edges as for `label_spreading`. A frame's index names its rows, unless it
        repeats; other rows are numbered from 0.
    y : str, mapping, sequence, Dask array, series or data frame, or Parquet path
        As for the local function, or a table with the columns `node` and `label`. Text names a
        column of the features, if they have one of that name.
    class_prior, classes, votes, ask, budget, features
        Have no distributed form.
    groups : str or sequence, optional
        As for the local function.
    checks, suggested : sequence, optional
        As for the local function, but the rows are named as in the result's column `node`.
    kind : {"auto", "features", "edges"}
        What `data` holds; by default edges, if it has the columns `source` and `target`.
    scale, embed, candidates
        For features, as in the local function. Every worker must be able to load `embed`.
    metric, k, neighbors, overlap, cell_rows
        For features, as in `suffuse.distributed.knn_graph`, where `neighbors` is `method`.
    directed, nodes
        For edges, as in `Graph.from_edges`.
    abstain, unlabeled, tol, max_iter, seed, progress
        As for the local function, whose solver ends nearer the solution at the same `tol`.
    proba, n_blocks, client, n_jobs
        As for `suffuse.distributed.label_spreading`.

    Returns
    -------
    Dask data frame
        The columns `node`, `label`, `confidence`, `reached` and `novelty`. Its `attrs` hold those
        of `label_spreading`, the local result's `method`, `blend`, `columns`, `expected_accuracy`,
        `accuracy_interval`, `per_class` and `sampling`, and the search's `recall`, which is None
        for edges.
    """
    if class_prior is not None:
        raise no_distributed_form("class_prior", "pass proba=True and weigh the classes' columns")
    for name, given in {"classes": classes, "votes": votes, "ask": ask, "budget": budget}.items():
        if given is not None:
            raise no_distributed_form(name, _WEAK_REMEDY)
    return label_blocks(
        "classes",
        data,
        y,
        kind=kind,
        features=features,
        groups=groups,
        checks=checks,
        suggested=suggested,
        abstain=abstain,
        scale=scale,
        embed=embed,
        candidates=candidates,
        metric=metric,
        k=k,
        neighbors=neighbors,
        overlap=overlap,
        cell_rows=cell_rows,
        directed=directed,
        nodes=nodes,
        unlabeled=unlabeled,
        tol=tol,
        max_iter=max_iter,
        seed=seed,
        n_blocks=n_blocks,
        client=client,
        n_jobs=n_jobs,
        progress=progress,
    ).to_frame(proba)


def label_values(data: Any, y: Any, **options: Any) -> Any:
    """`suffuse.label_values` on a Dask cluster.

    Parameters
    ----------
    data, y
        As for `suffuse.distributed.label`, but the labels are numbers.
    **options
        Those of `suffuse.distributed.label`, except `class_prior`, `unlabeled` and `proba`.

    Returns
    -------
    Dask data frame
        The columns `node`, `value`, `low`, `high`, `reached` and `novelty`. Its `attrs` are those
        of `label`, with `expected_r2` in place of the classes and the accuracy.
    """
    _refuse_options("values", options, "class_prior", "unlabeled", "proba")
    return label_blocks("values", data, y, **options).to_frame(proba=False)


def label_tags(data: Any, y: Any, *, proba: bool = False, **options: Any) -> Any:
    """`suffuse.label_tags` on a Dask cluster.

    Parameters
    ----------
    data, y
        As for `suffuse.distributed.label`, but a label is a list of tags or a text such as "a;b".
    proba : bool
        Whether to add a column `proba_<tag>` for each tag.
    **options
        Those of `suffuse.distributed.label`, except `class_prior` and `unlabeled`.

    Returns
    -------
    Dask data frame
        The columns `node`, `tags`, `reached` and `novelty`. Its `attrs` are those of `label`, with
        `expected_f1` in place of the accuracy.
    """
    _refuse_options("tags", options, "class_prior", "unlabeled")
    return label_blocks("tags", data, y, **options).to_frame(proba)


def label_blocks(
    task: TaskName,
    data: Any,
    y: Any,
    *,
    kind: str = "auto",
    features: None = None,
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
    overlap: int = OVERLAP,
    cell_rows: int | None = None,
    directed: bool = False,
    nodes: Any = None,
    unlabeled: Any = "auto",
    tol: float = _TOL,
    max_iter: int = MAX_ITER,
    seed: int = 0,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> ResultBlocks:
    """Validate all arguments, then build the dataset and run the pipeline."""
    if features is not None:
        raise no_distributed_form("features", "label by the edges or by the features alone")
    if isinstance(y, Labels) and y.is_weak:
        raise no_distributed_form("classes" if y.votes is None else "votes", _WEAK_REMEDY)
    check_choice("neighbors", neighbors, METHODS)
    check_layout(directed, n_blocks, n_jobs)
    runtime = Runtime(n_jobs, progress)
    solver = Solver("spreading", runtime, tol=tol, max_iter=max_iter)
    settings = Settings(solver, seed, check_estimators(candidates, task), bool(abstain))
    search = Search(metric, neighbors, overlap, cell_rows, seed, n_jobs, progress)
    options = SearchOptions(metric, seed, k, neighbors, progress=progress)
    with find_client(client).as_current():
        data, y, groups = read_data(
            data,
            y,
            groups,
            kind=kind,
            directed=directed,
            nodes=nodes,
            scale=scale,
            embed=embed,
            options=options,
        )
        labels = as_labels(y, data.nodes, task, unlabeled=unlabeled, groups=groups)
        labels = labels.with_purpose(_rows_of("suggested", suggested, data.nodes, labels), "learn")
        labels = labels.with_purpose(_rows_of("checks", checks, data.nodes, labels), "check")
        dataset = data.dataset(labels, options, ClusterEngine(search, n_blocks, runtime))
        check_two_classes(labels, dataset)
        labels = drop_atypical_checks(labels, dataset)
        fit = run_pipeline(task_for(labels), dataset, labels, settings)
        return ResultBlocks.of(fit, data.nodes)


def _refuse_options(task: TaskName, options: dict[str, Any], *names: str) -> None:
    for name in (name for name in names if name in options):
        raise InputError(
            f"{name} does not apply to {task}", "leave it out", code="bad_argument", argument=name
        )


def _rows_of(argument: str, names: Any, nodes: NDArray[Any], labels: Labels) -> NDArray[np.intp]:
    """The positions of the labelled rows that are called `names`."""
    names = [] if names is None else list(names)
    places = pd.Index(nodes[labels.rows]).get_indexer(names)
    for place in np.flatnonzero(places < 0)[:1]:
        raise InputError(
            f"{argument} names {names[place]}, which has no label",
            "label every one of them",
            code="row_without_label",
        )
    return labels.rows[places]

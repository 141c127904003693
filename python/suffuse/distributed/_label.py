"""The main job on a cluster: from features or edges, and a few labels, to a label for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.runtime import Runtime
from suffuse.affinity import METHODS
from suffuse.distributed._cluster import find_client, no_distributed_form
from suffuse.distributed._dataset import Options
from suffuse.distributed._graph import check_layout
from suffuse.distributed._inputs import read_data
from suffuse.distributed._knn_graph import OVERLAP, Search
from suffuse.distributed._result import name_result
from suffuse.labelling import Settings, check_estimators, run_pipeline, task_for
from suffuse.propagate import MAX_ITER, Solver
from suffuse.targets import Labels, as_labels


def label(
    data: Any,
    y: Any,
    class_prior: None = None,
    *,
    kind: str = "auto",
    features: None = None,
    checks: Any = None,
    scale: str = "auto",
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
    tol: float = 1e-5,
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
    class_prior, features
        Have no distributed form.
    checks : sequence, optional
        The labelled rows that were drawn at random, named as in the result's column `node`.
    kind : {"auto", "features", "edges"}
        What `data` holds; by default edges, if it has the columns `source` and `target`.
    scale, candidates
        For features, as in the local function.
    metric, k, neighbors, overlap, cell_rows
        For features, as in `suffuse.distributed.knn_graph`, where `neighbors` is `method`.
    directed, nodes
        For edges, as in `Graph.from_edges`.
    unlabeled, tol, max_iter, seed, progress
        As for the local function, whose solver ends nearer the solution at the same `tol`.
    proba, n_blocks, client, n_jobs
        As for `suffuse.distributed.label_spreading`.

    Returns
    -------
    Dask data frame
        The columns `node`, `label`, `confidence`, `reached` and `novelty`. Its `attrs` hold those
        of `label_spreading`, the local result's `method`, `blend`, `columns`, `expected_accuracy`,
        `accuracy_interval` and `sampling`, and the search's `recall`, which is None for edges.
    """
    if class_prior is not None:
        raise no_distributed_form("class_prior", "pass proba=True and weigh the classes' columns")
    if features is not None:
        raise no_distributed_form("features", "label by the edges or by the features alone")
    check_choice("neighbors", neighbors, METHODS)
    check_layout(directed, n_blocks, n_jobs)
    runtime, classifiers = Runtime(n_jobs, progress), check_estimators(candidates, "classes")
    solver = Solver("spreading", runtime, tol=tol, max_iter=max_iter)
    search = Search(metric, neighbors, overlap, cell_rows, seed, n_jobs, progress)
    options = Options(search, k, directed, n_blocks, runtime)
    with find_client(client).as_current():
        data, y = read_data(data, y, kind, nodes, scale, options)
        known = as_labels(y, data.nodes, unlabeled=unlabeled)
        drawn = _rows_of_checks(checks, data.nodes, known)
        dataset, facts = data.dataset()
        known = known if drawn is None else known.with_purpose(drawn, "check")
        fit = run_pipeline(task_for(known), dataset, known, Settings(solver, seed, classifiers))
        return name_result(fit, data.nodes, known, proba, facts)


def _rows_of_checks(checks: Any, nodes: NDArray[Any], known: Labels) -> NDArray[np.intp] | None:
    if checks is None or len(checks) == 0:
        return None
    rows = dict(zip(nodes[known.rows].tolist(), known.rows.tolist(), strict=True))
    for node in checks:
        if node not in rows:
            raise ValueError(f"checks names {node}, which has no label; label every one of them")
    return np.unique([rows[node] for node in checks])

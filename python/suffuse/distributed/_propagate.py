"""Label propagation and label spreading on a cluster."""

import os
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.distributed._cluster import no_distributed_form
from suffuse.distributed._edges import Survey, read_frame, survey
from suffuse.distributed._graph import BlockGraph, as_column, check_layout, partition
from suffuse.distributed._solver import Field, Solved, solve
from suffuse.propagate import MAX_ITER, TOL, Solver, SolverName, level_ties, read_mu
from suffuse.targets import Labels, as_labels, decode_labels


def label_propagation(
    edges: Any,
    y: Any,
    mu: Any = None,
    *,
    directed: bool = False,
    nodes: Any = None,
    proba: bool = False,
    class_prior: None = None,
    unlabeled: Any = "auto",
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """`suffuse.label_propagation` on a Dask cluster.

    `mu` is that of the local function. The other parameters and the result are those of
    `suffuse.distributed.label_spreading`.
    """
    method = Solver("clamp", Runtime(n_jobs, progress), solver, tol, max_iter)
    _check_options(method, directed, class_prior, n_blocks, n_jobs)
    found = survey(edges, client, nodes)
    return _classify(method, found, y, unlabeled, mu, proba, directed, n_blocks, n_jobs)


def label_spreading(
    edges: Any,
    y: Any,
    alpha: float = 0.9,
    *,
    directed: bool = False,
    nodes: Any = None,
    proba: bool = False,
    class_prior: None = None,
    unlabeled: Any = "auto",
    solver: SolverName = "auto",
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    n_blocks: int | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """`suffuse.label_spreading` on a Dask cluster.

    Parameters
    ----------
    edges : Dask data frame or Parquet path
        The columns `source`, `target` and perhaps `weight`, read as by `Graph.from_edges`.
    y : mapping, sequence, Dask data frame or Parquet path
        As for the local function, or a table with the columns `node` and `label`.
    alpha, unlabeled, solver, tol, max_iter, progress
        As for the local function. `class_prior` has no distributed form.
    directed, nodes
        As for `Graph.from_edges`.
    proba : bool, default False
        Whether to add a column `proba_CLASS` for each class.
    n_blocks : int, optional
        The number of row blocks; by default one per worker, or as many as their memory needs.
    client : dask.distributed.Client, optional
        By default the current one.
    n_jobs : int, optional
        The threads of each task; by default as many as its worker has.

    Returns
    -------
    Dask data frame
        The columns `node`, `label`, `confidence` and `reached`. Its `attrs` hold `n_nodes`,
        `n_blocks`, `n_iter`, `converged`, `classes`, and `halo_bytes` per iteration.
    """
    method = Solver("spreading", Runtime(n_jobs, progress), solver, tol, max_iter, alpha)
    _check_options(method, directed, class_prior, n_blocks, n_jobs)
    found = survey(edges, client, nodes)
    return _classify(method, found, y, unlabeled, None, proba, directed, n_blocks, n_jobs)


def labelling_frame(
    graph: BlockGraph,
    solved: Solved,
    known: Labels,
    proba: bool,
    novelty: NDArray[np.float64] | None = None,
) -> Any:
    """The table of a solution whose columns are the classes of `known`."""
    n_classes = len(known.classes)
    # The marker follows the classes, and may widen their type, only if some node needs it.
    needs_marker = not all(graph.client.gather(graph.map(_reaches_all, solved.fields)))
    codes = np.arange(n_classes + needs_marker)
    labels = decode_labels(
        codes % max(n_classes, 1), codes < n_classes, known.classes, known.marker
    )
    if labels.dtype == object:
        labels[n_classes:] = None
    columns = partial(
        _columns,
        labels=as_column(labels).array,
        prior=known.class_shares,
        headers=[f"proba_{name}" for name in known.classes.tolist()] if proba else [],
    )
    nothing = Field(np.empty((0, n_classes)), np.empty(0), np.empty(0, bool))
    return graph.frame(
        columns,
        solved.fields,
        graph.split(novelty),
        meta=columns(nothing, None if novelty is None else novelty[:0]),
        n_iter=solved.n_iter,
        converged=solved.converged,
        classes=known.classes,
        halo_bytes=8 * n_classes * graph.halo_rows,
    )


def _check_options(
    solver: Solver, directed: bool, class_prior: Any, n_blocks: int | None, n_jobs: int | None
) -> None:
    check_layout(directed, n_blocks, n_jobs)
    if class_prior is not None:
        raise no_distributed_form("class_prior", "pass proba=True and weigh the classes' columns")
    if directed and solver.name == "cg":
        raise ValueError("solver is 'cg', which needs an undirected graph; use 'auto'")


def _classify(
    solver: Solver,
    edges: Survey,
    y: Any,
    unlabeled: Any,
    mu: Any,
    proba: bool,
    directed: bool,
    n_blocks: int | None,
    n_jobs: int | None,
) -> Any:
    known = as_labels(read_labels(y, edges.client), edges.nodes, unlabeled=unlabeled)
    rows, shares, firmness = known.rows, known.values, read_mu(mu, edges.nodes)
    if firmness is not None:
        held = firmness[rows] > 0
        if len(rows) and not held.any():
            raise ValueError("mu is 0 on every labelled node; one must be above 0")
        rows, shares, firmness = rows[held], shares[held], firmness[rows[held]]
    graph = partition(edges, directed=directed, n_blocks=n_blocks, n_jobs=n_jobs)
    return labelling_frame(graph, solve(graph, solver, rows, shares, firmness), known, proba)


def read_labels(y: Any, client: Any) -> Any:
    """A table of labels as a mapping, a Dask sequence in memory, and anything else as it is."""
    if isinstance(y, da.Array | dd.Series):
        return client.compute(y, sync=True)
    if not isinstance(y, str | os.PathLike | dd.DataFrame):
        return y
    frame = read_frame("y", y)
    if not {"node", "label"} <= set(frame.columns):
        raise ValueError(f"y has the columns {list(frame.columns)}; it needs node and label")
    labelled = frame[["node", "label"]].dropna(subset=["label"])
    table = client.compute(labelled, sync=True).drop_duplicates()
    for node in table["node"][table["node"].duplicated()].tolist()[:1]:
        raise ValueError(f"y gives node {node!r} more than one label")
    return dict(zip(table["node"].tolist(), table["label"].tolist(), strict=True))


def _reaches_all(field: Field) -> bool:
    return bool(field.reached.all())


def _columns(
    field: Field,
    novelty: NDArray[np.float64] | None,
    labels: Any,
    prior: NDArray[np.float64],
    headers: list[str],
) -> dict[str, Any]:
    proba = np.where(field.reached[:, None], field.scores, prior)
    level_ties(proba)
    best = proba.argmax(axis=1) if proba.size else np.zeros(len(proba), np.intp)
    return {
        "label": labels.take(np.where(field.reached, best, len(prior))),
        "confidence": proba.max(axis=1, initial=0),
        "reached": field.reached,
        **{header: proba[:, column] for column, header in enumerate(headers)},
        **({} if novelty is None else {"novelty": novelty}),
    }

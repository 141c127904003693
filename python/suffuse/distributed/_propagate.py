"""Label propagation and label spreading on a cluster."""

import os
from functools import partial
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.distributed._cluster import no_distributed_form
from suffuse.distributed._edges import CheckedEdges, check_edges, read_frame
from suffuse.distributed._graph import BlockGraph, as_column, check_layout, partition
from suffuse.distributed._solver import BlockScores, Solved, solve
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
    found = check_edges(edges, client, nodes)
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
    found = check_edges(edges, client, nodes)
    return _classify(method, found, y, unlabeled, None, proba, directed, n_blocks, n_jobs)


def label_column(known: Labels, needs_marker: bool) -> Any:
    """The classes and then the marker for no label, which is added only if it is needed.

    All partitions take their labels from this, because the marker may widen the type.
    """
    n_classes = len(known.classes)
    codes = np.arange(n_classes + needs_marker)
    labels = decode_labels(
        codes % max(n_classes, 1), codes < n_classes, known.classes, known.marker
    )
    if labels.dtype == object:
        labels[n_classes:] = None
    return as_column(labels).array


def proba_headers(known: Labels) -> list[str]:
    return [f"proba_{name}" for name in known.classes.tolist()]


def solver_attrs(graph: BlockGraph, known: Labels, n_iter: int, converged: bool) -> dict[str, Any]:
    """The `attrs` that every labelling has."""
    halo_bytes = 8 * (known.values.shape[1] + (known.task != "classes")) * graph.halo_rows
    attrs = {"n_iter": n_iter, "converged": converged, "halo_bytes": halo_bytes}
    return attrs if known.task == "values" else attrs | {"classes": known.classes}


def _frame(graph: BlockGraph, solved: Solved, known: Labels, proba: bool) -> Any:
    """The result frame of a solution that has a column for each class of `known`."""
    needs_marker = not all(graph.client.gather(graph.map(_reaches_all, solved.blocks)))
    columns = partial(
        _columns,
        labels=label_column(known, needs_marker),
        prior=known.class_shares,
        headers=proba_headers(known) if proba else [],
    )
    nothing = BlockScores(np.empty((0, len(known.classes))), np.empty(0), np.empty(0, bool))
    attrs = solver_attrs(graph, known, solved.n_iter, solved.converged)
    return graph.frame(columns, solved.blocks, meta=columns(nothing), **attrs)


def _check_options(
    solver: Solver, directed: bool, class_prior: Any, n_blocks: int | None, n_jobs: int | None
) -> None:
    check_layout(directed, n_blocks, n_jobs)
    if class_prior is not None:
        raise no_distributed_form("class_prior", "pass proba=True and weigh the classes' columns")
    if directed and solver.name == "cg":
        raise InputError(
            "solver is 'cg', which needs an undirected graph", "use 'auto'", code="bad_argument"
        )


def _classify(
    solver: Solver,
    edges: CheckedEdges,
    y: Any,
    unlabeled: Any,
    mu: Any,
    proba: bool,
    directed: bool,
    n_blocks: int | None,
    n_jobs: int | None,
) -> Any:
    known = as_labels(read_labels(y, edges.client), edges.nodes, unlabeled=unlabeled)
    rows, shares, strengths = known.rows, known.values, read_mu(mu, edges.nodes)
    if strengths is not None:
        held = strengths[rows] > 0
        if len(rows) and not held.any():
            raise InputError(
                "mu is 0 on every labelled node", "one must be above 0", code="bad_argument"
            )
        rows, shares, strengths = rows[held], shares[held], strengths[rows[held]]
    graph = partition(edges, directed=directed, n_blocks=n_blocks, n_jobs=n_jobs)
    return _frame(graph, solve(graph, solver, rows, shares, strengths), known, proba)


def read_labels(y: Any, client: Any) -> Any:
    """A table of labels as a mapping, a Dask sequence in memory, and anything else as it is."""
    if isinstance(y, da.Array | dd.Series):
        return client.compute(y, sync=True)
    if not isinstance(y, str | os.PathLike | dd.DataFrame):
        return y
    frame = read_frame("y", y)
    if not {"node", "label"} <= set(frame.columns):
        raise InputError(
            f"y has the columns {list(frame.columns)}",
            "it needs node and label",
            code="missing_column",
        )
    labelled = frame[["node", "label"]].dropna(subset=["label"])
    table = client.compute(labelled, sync=True)
    table = table[~table.astype({"label": str}).duplicated()]  # Lists of tags cannot be hashed.
    for node in table["node"][table["node"].duplicated()].tolist()[:1]:
        raise InputError(f"y gives node {node!r} more than one label", code="conflicting_labels")
    return dict(zip(table["node"].tolist(), table["label"].tolist(), strict=True))


def _reaches_all(solved: BlockScores) -> bool:
    return bool(solved.reached.all())


def _columns(
    solved: BlockScores, labels: Any, prior: NDArray[np.float64], headers: list[str]
) -> dict[str, Any]:
    proba = np.where(solved.reached[:, None], solved.scores, prior)
    level_ties(proba)
    best = proba.argmax(axis=1) if proba.size else np.zeros(len(proba), np.intp)
    return {
        "label": labels.take(np.where(solved.reached, best, len(prior))),
        "confidence": proba.max(axis=1, initial=0),
        "reached": solved.reached,
        **{header: proba[:, column] for column, header in enumerate(headers)},
    }

"""The main job on a cluster: from features or edges, and a few labels, to a label for each row."""

import os
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import numpy as np

from suffuse._checks import check_choice
from suffuse._runtime import Runtime
from suffuse.affinity import METHODS, ONE_SIDED, choose_k
from suffuse.distributed._backend import Cluster, Table
from suffuse.distributed._cluster import find_client, no_distributed_form
from suffuse.distributed._edges import read_frame, survey
from suffuse.distributed._graph import BlockGraph, check_layout, partition
from suffuse.distributed._knn_graph import OVERLAP, Search
from suffuse.distributed._propagate import labelling_frame, read_labels
from suffuse.distributed._search.rows import read_rows
from suffuse.distributed._solver import Field, Solved
from suffuse.io import named_ends
from suffuse.labelling import Dataset, check_classifiers, learn
from suffuse.propagate import MAX_ITER, KnownLabels, Solution, Solver, encode_labels


def label(
    data: Any,
    y: Any,
    class_prior: None = None,
    *,
    kind: str = "auto",
    features: None = None,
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

    Edges get the local answer. Features become a graph with the local weights, and are labelled
    by that graph alone: identical rows are not merged, islands are not joined, and no linear
    classifier is tried.

    Parameters
    ----------
    data : Dask array, Dask data frame or Parquet path
        Features, whose rows are numbered from 0, or edges as for `label_spreading`.
    y : mapping, sequence, Dask array, series or data frame, or Parquet path
        As for the local function, or a table with the columns `node` and `label`.
    class_prior, features
        Have no distributed form.
    kind : {"auto", "features", "edges"}
        What `data` holds; by default edges, if it has the columns `source` and `target`.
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
        The columns `node`, `label`, `confidence` and `reached`. Its `attrs` hold those of
        `label_spreading`, the local result's `method`, `blend`, `expected_accuracy` and
        `accuracy_interval`, and the search's `recall`, which is None for edges.
    """
    solver = Solver("spreading", Runtime(n_jobs, progress), tol=tol, max_iter=max_iter)
    check_choice("neighbors", neighbors, METHODS)
    search = Search(metric, neighbors, overlap, cell_rows, seed, n_jobs, progress)
    check_layout(directed, n_blocks, n_jobs)
    if class_prior is not None:
        raise no_distributed_form("class_prior", "pass proba=True and weigh the classes' columns")
    if features is not None:
        raise no_distributed_form("features", "label by the edges or by the features alone")
    data = read_frame("data", data) if isinstance(data, str | os.PathLike) else data
    client, recall, rows = find_client(client), None, None
    classifiers = check_classifiers(candidates)
    y = read_labels(y, client)
    if _holds_edges(data, kind):
        if k is not None:
            raise ValueError(f"k is {k}, but data has its neighbours already; k is for features")
        edges = survey(data, client, nodes)
        known = encode_labels(y, edges.nodes, unlabeled)
    elif directed or nodes is not None:
        raise ValueError("directed and nodes are for edges, but data holds features")
    else:
        with client.as_current():
            rows = read_rows(data, metric, "data")
            known = encode_labels(y, np.arange(len(rows)), unlabeled)
            # The mutual graph plus a share of the whole one, in which an end gives half an edge.
            links = search.edges(rows, k, None, ONE_SIDED / 2, (1 + ONE_SIDED) / 2)
        edges, recall = survey(links, client, np.arange(len(rows))), links.attrs["recall"]
        # Two entries of the lists make one edge if they are mutual, and otherwise two.
        n_listed = max(len(rows) * choose_k(k, len(rows) - 1), 1)
        reciprocity = 2 - 2 * sum(summary.n_rows for summary in edges.summaries) / n_listed
    if len(edges.nodes) == 0:
        raise ValueError("data has no rows")
    graph = partition(edges, directed=directed, hears="both", n_blocks=n_blocks, n_jobs=n_jobs)
    # The blocks hold W + W^T, for which the solver may take conjugate gradients.
    graph = replace(graph, layout=replace(graph.layout, directed=False))
    dataset = Dataset.of_edges(Cluster(graph, solver.runtime))
    with client.as_current():
        if rows is not None:
            table = Table.of(rows.blocks, rows.starts, rows.n_columns, rows.dtype)
            dataset = dataset.with_features(table, seed, reciprocity=min(reciprocity, 1))
        learned = learn(dataset, known, solver, seed, classifiers)
        frame = labelling_frame(graph, _held(graph, learned.solution, known), known, proba)
    blend = learned.ensemble.blend()
    frame.attrs.update(
        method=" + ".join(blend),
        blend=blend,
        expected_accuracy=learned.estimate.expected_accuracy(),
        accuracy_interval=learned.estimate.accuracy_interval(),
        recall=recall,
    )
    return frame


def _holds_edges(data: Any, kind: str) -> bool:
    if check_choice("kind", kind, ("auto", "features", "edges")) != "auto":
        return kind == "edges"
    columns = list(map(str, data.columns)) if isinstance(data, dd.DataFrame) else []
    if {"source", "target"} <= set(columns):
        return True
    if ends := [columns[end] for end in named_ends(columns)]:
        raise ValueError(
            f"data has the columns {ends}, like edges; rename them to source and target, "
            'or pass kind="features"'
        )
    return False


def _held(graph: BlockGraph, solution: Solution, known: KnownLabels) -> Solved:
    """The solution by block, in which a labelled node has its own shares."""
    scores: Any = solution.scores
    blocks = graph.client.compute(scores.blocks(graph.bounds))
    starts, reached = graph.bounds[:-1].tolist(), graph.split(solution.reached)
    fields = graph.map(_field, blocks, starts, reached, known=known)
    return Solved(fields, solution.n_iter, solution.converged)


def _field(scores: Any, first: int, reached: Any, known: KnownLabels) -> Field:
    scores, own = scores.copy(), (known.rows >= first) & (known.rows < first + len(scores))
    scores[known.rows[own] - first] = known.shares[own]
    return Field(scores, np.zeros(len(scores)), reached)

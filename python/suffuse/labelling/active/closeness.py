"""How close rows are to one row, and to the centre of a set of rows."""

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import dataset_of


def similarity_to(graph: Graph, row: int) -> Matrix:
    """A score for each row of a graph of features: higher if it is more like `row`.

    A row without features is like no other, and scores minus infinity.
    """
    dataset = dataset_of(graph, Runtime(1))
    if (node := dataset.node_of_row[row]) < 0:
        return np.full(graph.n_nodes, -np.inf)
    assert dataset.features is not None
    assert dataset.coordinates is not None
    if dataset.is_embedding:
        table = dataset.features.table
        scores = table @ (table[[node]].toarray()[0] if sparse.issparse(table) else table[node])
    else:
        table = dataset.coordinates.table[:]
        scores = 2 * (table @ table[node]) - np.einsum("ij,ij->i", table, table)
    return np.append(scores, -np.inf)[dataset.node_of_row]


def by_typicality(graph: Graph, rows: Positions) -> Positions:
    """The `rows`, which have features, with the most typical first and duplicates last.

    A row is typical if it is near their centre, and its neighbours are among them.
    """
    dataset = dataset_of(graph, Runtime(1))
    assert dataset.coordinates is not None
    nodes, firsts = np.unique(dataset.node_of_row[rows], return_index=True)
    points, edges = dataset.coordinates.table[nodes], dataset.graph.to_scipy()[nodes]
    inside = edges[:, nodes].sum(axis=1) / np.maximum(edges.sum(axis=1), 1e-30)
    if dataset.others and dataset.encoder is not None and not dataset.encoder.has_only_content:
        # By all columns, the typical rows would share a category, which the model would then learn.
        points, inside = np.hstack([view.coordinates.table[nodes] for view in dataset.others]), 1
    squares = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    scores = np.full(len(rows), -1.0)
    scores[firsts] = inside * np.exp(-squares / (squares.mean() + 1e-30))
    return rows[np.argsort(-scores, kind="stable")]

"""How smooth a function on the nodes of a graph is."""

from typing import Any

import numpy as np

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.graph import GraphLike, as_graph, for_nodes_of
from suffuse.propagate._labelling import Labelling
from suffuse.propagate._values import Values, as_columns
from suffuse.targets import read_values


def energy(
    graph: GraphLike, values: Any, *, n_jobs: int | None = None, progress: bool = False
) -> float:
    """How rough `values` are on the graph: half the sum of ``w[i, j] * |f[i] - f[j]| ** 2``.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        The sum is over ordered pairs, so an undirected edge counts in full.
    values : sequence, mapping, matrix of shape (n, n_columns), Labelling or Values
        One number or row of numbers for every node. A `Labelling` stands for its `proba`.
    n_jobs, progress
        As in `label_propagation`.

    Returns
    -------
    float

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.energy(sf.Graph.from_edges([0, 1], [1, 2]), [0, 1, 3])
    5.0
    """
    runtime = Runtime(n_jobs, progress)
    graph = as_graph(graph, runtime)
    if isinstance(values, Labelling | Values):
        values = values.proba if isinstance(values, Labelling) else values.values
    columns = as_columns(read_values(for_nodes_of(graph, values), graph.nodes))
    for row in np.flatnonzero(np.isnan(columns).any(axis=1))[:1]:
        name = graph.nodes.item(row)
        raise ValueError(f"values[{name!r}] is nan; the energy needs a value for every node")
    return _core.propagate.energy(graph.csr, columns, runtime)

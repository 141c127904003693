"""The rows that are best worth labelling next.

The graph is cut into about one region for each label, given or asked for. Regions get suggestions
by how much doubt they hold and how few labels, and answer with their most typical rows.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._checks import check_integer, warn
from suffuse._runtime import Runtime
from suffuse.graph import Graph
from suffuse.labelling._dataset import dataset_of
from suffuse.labelling._inputs import Options, read_data
from suffuse.labelling._seeds import sum_by_node
from suffuse.labelling._suggest_regions import (
    find_regions,
    turns_within,
    typical_nodes,
    without_noise,
)
from suffuse.propagate import KnownLabels, NoLabelsError, Solver, encode_labels

_ALPHA, _TOL = 0.95, 1e-2
# No row is beyond doubt: it may be of a class that has no label yet.
_LEAST_DOUBT = 0.02
# Counted as if equal. Real ones are not, so this gives about one each.
_REGIONS_PER_LABEL = 0.8
# With more regions than this for each suggestion, neighbouring ones would be chosen together.
_MAX_REGIONS_EACH = 8


def suggest(
    data: Any,
    y: Any,
    n: int,
    *,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> NDArray[np.intp]:
    """Choose the `n` rows that are best worth labelling next.

    They are typical of parts of the data that have few labels or doubtful ones, and varied rather
    than near one another. A labelled row, or a copy of a labelled or chosen one, is never chosen.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        As in `label`. The `graph` of an earlier result spares the search for neighbours.
    y : str, sequence, mapping, matrix of shape (n_rows, n_classes), or None
        The labels so far, as in `label`. There need not be any.
    n : int
        How many rows to choose. If fewer are left, all of them come with a warning.
    scale, embed, metric, k, neighbors, unlabeled, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    ndarray of shape (n,)
        The positions of the rows or nodes, best first.

    Examples
    --------
    >>> import suffuse as sf
    >>> stars = sf.Graph.from_edges([0, 0, 0, 4, 4], [1, 2, 3, 5, 6])
    >>> sf.suggest(stars, None, 2).tolist()
    [0, 4]
    >>> sf.suggest(stars, {1: "a"}, 1).tolist()
    [4]
    """
    n, runtime = check_integer("n", n), Runtime(n_jobs, progress)
    data, y = read_data(data, y, None, Options(scale, metric, k, neighbors, seed, runtime, embed))
    known = _read_labels(y, data.nodes, unlabeled)
    dataset = dataset_of(data.graph(), runtime)
    graph, node_of_row = dataset.graph, dataset.node_of_row
    labels = sum_by_node(node_of_row, known.rows, known.shares)
    labelled, shares = labels.nodes, labels.means.toarray()
    nodes, first_rows, copies = np.unique(node_of_row, return_index=True, return_counts=True)
    first_rows, copies = first_rows[nodes >= 0], copies[nodes >= 0]
    if n > (left := graph.n_nodes - len(labelled)):
        warn(f"n is {n:,}, but only {left:,} distinct rows are without a label; these are returned")
    if min(n, left) == 0:
        return np.empty(0, dtype=np.intp)
    sizes = copies.astype(np.float64)
    return first_rows[_choose(graph, sizes, labelled, shares, min(n, left), seed, runtime)]


def _read_labels(y: Any, nodes: NDArray[Any], unlabeled: Any) -> KnownLabels:
    """As `encode_labels`, but there may be none."""
    if y is not None:
        with suppress(NoLabelsError):
            return encode_labels(y, nodes, unlabeled)
    return KnownLabels(np.empty(0, dtype=np.intp), np.empty((0, 0)), np.empty(0), None)


def _choose(
    graph: Graph,
    sizes: NDArray[np.float64],
    labelled: NDArray[np.intp],
    shares: NDArray[np.float64],
    n: int,
    seed: int,
    runtime: Runtime,
) -> NDArray[np.intp]:
    """The best `n` nodes, each of which stands for `sizes` rows."""
    has_label = np.zeros(graph.n_nodes, dtype=bool)
    has_label[labelled] = True
    wanted = min(_REGIONS_PER_LABEL * (n + len(labelled)), _MAX_REGIONS_EACH * n)
    regions = find_regions(graph, sizes, wanted, seed, runtime)
    doubt = np.bincount(regions, sizes * ~has_label * _doubt(graph, labelled, shares, runtime))

    # Each unlabelled node is one turn of its region. A region's error is taken to fall as
    # 1 / (labels + 1/2), and a turn gains the step from one label to the next.
    free = np.flatnonzero(~has_label)
    offers = regions[free]
    held = np.bincount(regions, has_label)[offers] + turns_within(offers)
    gains = doubt[offers] / ((held + 0.5) * (held + 1.5))
    ranked = free[np.argsort(-without_noise(gains), kind="stable")]
    ranked = _unreached_first(ranked, graph.components(), sizes, labelled, n)
    return typical_nodes(graph, regions, has_label, regions[ranked[:n]])


def _doubt(
    graph: Graph, labelled: NDArray[np.intp], shares: NDArray[np.float64], runtime: Runtime
) -> NDArray[np.float64]:
    """About 1 where the two likeliest classes are level or no label reaches, and little if sure."""
    if shares.shape[1] < 2:
        return np.ones(graph.n_nodes)
    solver = Solver("spreading", runtime, tol=_TOL, alpha=_ALPHA)
    solution = solver.solve(graph, labelled, shares, scores=True)
    scores = solution.scores
    scores.partition(-2, axis=1)
    return _LEAST_DOUBT + np.where(solution.reached, 1 - scores[:, -1] + scores[:, -2], 1)


def _unreached_first(
    ranked: NDArray[np.intp],
    components: NDArray[np.int32],
    sizes: NDArray[np.float64],
    labelled: NDArray[np.intp],
    n: int,
) -> NDArray[np.intp]:
    """Move up the best entry of each component with no label and at least 1 / n of the rows."""
    rows = np.bincount(components, sizes)
    rows[components[labelled]] = 0
    rows[rows * n < sizes.sum()] = 0
    present, best = np.unique(components[ranked], return_index=True)
    urgency = np.zeros(len(ranked))
    urgency[best] = rows[present]
    return ranked[np.argsort(-urgency, kind="stable")]

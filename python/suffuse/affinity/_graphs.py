"""Sparse graphs from features: nearest neighbours, a radius, or an image's grid."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_number, free_memory
from suffuse._base.errors import InputError
from suffuse._base.features import as_features
from suffuse._base.results import index_names
from suffuse._base.runtime import Runtime
from suffuse.affinity._metrics import make_metric
from suffuse.affinity._neighbors import Neighbors, check_search, choose_k, list_neighbors
from suffuse.affinity._searches import make_search
from suffuse.graph import Graph, counts_up

_BYTES_PER_EPSILON_ENTRY = 16
_BYTES_PER_GRID_ENTRY = 28
# An edge that is not mutual keeps this share of its weight, because it often leads to a hub.
ONE_SIDED = 0.1
# A bridge between components is so weak that it only affects a component without labels.
BRIDGE = 1e-7


class EdgeFactors(NamedTuple):
    """Factors on the weight that a row gives a neighbour, before both directions are averaged."""

    mutual: float = 1
    one_sided: float = 1
    bridge: float = 1


UNIT_FACTORS, MUTUAL_FACTORS = EdgeFactors(), EdgeFactors(1 + ONE_SIDED, ONE_SIDED, BRIDGE)


def knn_graph(
    X: Any,
    k: int | None = None,
    mutual: bool = False,
    sigma: float | None = None,
    *,
    metric: str = "euclidean",
    method: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Graph:
    """Join each row to its `k` nearest rows, in an undirected graph.

    Parameters
    ----------
    X : features, or the result of `nearest_neighbors`
    k : int, optional
        The default is 10, or fewer if X is small. For a `Neighbors`, it is all that were found.
    mutual : bool
        Keep an edge only if both ends list each other, rather than either.
    sigma : float, optional
        Give each edge the weight ``exp(-d**2 / (2 * sigma**2))``. By default each row weighs its
        neighbours by ``exp(-4 * d**2 / d_k**2)``, with `d_k` the distance to the last of them,
        and an edge has the mean of what its two ends give it.
    metric, method
        As in `nearest_neighbors`. For "cosine", `d` is measured between rows scaled to length 1,
        and rows whose cosine is not positive get no edge.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.knn_graph([0, 1, 3, 7], k=1).n_edges
    3
    """
    runtime, sigma = Runtime(n_jobs, progress), check_sigma(sigma)
    check_search(metric, method, seed)
    given = X
    if not isinstance(X, Neighbors):
        distance = make_metric(metric)
        features = distance.read(X)
        k = choose_k(k, len(features.nodes) - 1)
        X = list_neighbors(distance, features, None, k, method, seed, runtime)
    elif X.of_queries:
        raise InputError(
            "X lists the neighbours of queries",
            "a graph needs those of X's own rows",
            code="bad_argument",
            argument="X",
        )
    elif k is not None:
        k = choose_k(k, X.indices.shape[1])
    # A one-sided weight is doubled, so that averaging it with the absent reverse leaves it whole.
    factors = EdgeFactors(one_sided=0 if mutual else 1 if sigma is None else 2)
    return _with_names_of(given, graph_from_neighbors(X, runtime, k, factors, sigma))


def epsilon_graph(
    X: Any,
    epsilon: float,
    *,
    metric: str = "euclidean",
    n_jobs: int | None = None,
    progress: bool = False,
) -> Graph:
    """Join the rows that are at most `epsilon` apart, by edges of weight 1.

    `metric` is as in `nearest_neighbors`: for "cosine", `epsilon` is the largest 1 - cos.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.epsilon_graph([0, 1, 3, 7], 2).n_edges
    2
    """
    runtime, epsilon = Runtime(n_jobs, progress), check_number("epsilon", epsilon, 0)
    distance = make_metric(metric)
    features = distance.read(X)
    search = make_search(features.values, None, distance.unit_rows)
    max_entries = free_memory() // _BYTES_PER_EPSILON_ENTRY
    csr = search.radius_graph(float(distance.lengths(epsilon)), max_entries, runtime)
    return _with_names_of(X, Graph._from_csr(csr, directed=False, nodes=features.nodes))


def grid_graph(
    image: Any, connectivity: int = 4, sigma: float | None = None, *, n_jobs: int | None = None
) -> Graph:
    """Join each pixel to the 4 or 8 around it. Nodes are the pixels, row by row.

    Parameters
    ----------
    image : array of shape (height, width) or (height, width, channels), or a tuple (height, width)
        A tuple gives every edge the weight 1.
    connectivity : {4, 8}
    sigma : float, optional
        Pixels whose values are `d` apart get the weight ``exp(-d**2 / (2 * sigma**2))``. The
        default is the root mean square of `d` over all edges.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.grid_graph((2, 3)).n_edges, sf.grid_graph((2, 3), connectivity=8).n_edges
    (7, 11)
    """
    runtime, sigma = Runtime(n_jobs), check_sigma(sigma)
    if connectivity not in (4, 8):
        raise InputError(
            f"connectivity is {connectivity!r}",
            "it must be 4 or 8",
            code="bad_argument",
            argument="connectivity",
        )
    if isinstance(image, tuple) and len(image) == 2 and np.ndim(image[0]) == 0:
        sides = [check_integer("a side of image", side, 0, 2**31 - 1) for side in image]
        image = np.broadcast_to(np.float32(0), sides)
    image = np.asarray(image)
    if image.ndim not in (2, 3):
        raise InputError(
            f"image has shape {image.shape}",
            "it must be (height, width[, channels])",
            code="bad_shape",
            argument="image",
        )
    height, width, n_channels = np.atleast_3d(image).shape
    n_bytes = height * width * connectivity * _BYTES_PER_GRID_ENTRY
    check_memory(f"a grid of {height:,} x {width:,} pixels", n_bytes, "use a smaller image")
    if image.size:
        # This validation comes first, so that an error names a pixel by its row and column.
        image = as_features(image, "image").values
    pixels = as_features(image.reshape(height * width, n_channels), "image").values
    csr = _core.affinity.grid_graph(pixels, (height, width), connectivity == 8, sigma, runtime)
    return Graph._from_csr(csr, directed=False)


def check_sigma(sigma: float | None) -> float | None:
    """Return `sigma`, if it is None or positive."""
    return None if sigma is None else check_number("sigma", sigma, 0, ends="(]")


def graph_from_neighbors(
    found: Neighbors,
    runtime: Runtime,
    k: int | None = None,
    factors: EdgeFactors = UNIT_FACTORS,
    sigma: float | None = None,
    bridges: NDArray[np.int32] | None = None,
) -> Graph:
    """Build the graph of the first `k` neighbours. `bridges` holds the ends of extra edges."""
    indices, nodes = found.indices[:, :k], found.nodes
    if indices.size == 0:
        return _without_edges(nodes)
    ends = np.empty(0, np.int32) if bridges is None else bridges
    lengths = make_metric(found.metric).edge_lengths(np.ascontiguousarray(found.distances[:, :k]))
    csr = _core.affinity.knn_graph(indices.ravel(), lengths, factors, sigma, ends, runtime)
    return Graph._from_csr(csr, directed=False, nodes=nodes)


def _with_names_of(X: Any, graph: Graph) -> Graph:
    """Drop the node names if `X` has none, so that a pandas index is not matched against them."""
    graph._index_names = index_names(X)
    has_names = hasattr(X, "iloc") or not counts_up(graph.nodes)
    return graph if has_names else Graph._from_csr(graph.csr, directed=False)


def _without_edges(nodes: NDArray[Any]) -> Graph:
    empty = Graph(sparse.csr_array((len(nodes), len(nodes))))
    return Graph._from_csr(empty.csr, directed=False, nodes=nodes)

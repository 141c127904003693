"""Sparse graphs from features: nearest neighbours, a radius, or an image's grid."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_number, free_memory
from suffuse._base.features import as_features
from suffuse._base.runtime import Runtime
from suffuse.affinity._metrics import make_metric
from suffuse.affinity._neighbors import Neighbors, check_search, choose_k, list_neighbors
from suffuse.affinity._searches import make_search
from suffuse.graph import Graph, counts_up

_BYTES_PER_EPSILON_ENTRY = 16
_BYTES_PER_GRID_ENTRY = 28
# What an edge that only one end lists keeps of its weight. Such edges often lead to a hub.
ONE_SIDED = 0.1
# A bridge leads labels to an island that has none, and hardly touches one that has.
BRIDGE = 1e-7


class Factors(NamedTuple):
    """On the weight that a row gives a neighbour, before the two ends' weights are averaged."""

    mutual: float = 1
    one_sided: float = 1
    bridge: float = 1


PLAIN, MOSTLY_MUTUAL = Factors(), Factors(1 + ONE_SIDED, ONE_SIDED, BRIDGE)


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
        By default 10, or as many as there are; for a result of `nearest_neighbors`, all of it.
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
        measure = make_metric(metric)
        features = measure.read(X)
        k = choose_k(k, len(features.nodes) - 1)
        X = list_neighbors(measure, features, None, k, method, seed, runtime)
    elif X.of_queries:
        raise ValueError("X lists the neighbours of queries; a graph needs those of X's own rows")
    elif k is not None:
        k = choose_k(k, X.indices.shape[1])
    # Doubled, a weight survives the averaging with its absent reverse in full.
    factors = Factors(one_sided=0 if mutual else 1 if sigma is None else 2)
    return _named_as(given, graph_of_lists(X, runtime, k, factors, sigma))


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
    measure = make_metric(metric)
    features = measure.read(X)
    search = make_search(features.values, None, measure.unit_rows)
    room = free_memory() // _BYTES_PER_EPSILON_ENTRY
    csr = search.close_pairs(float(measure.lengths(epsilon)), room, runtime)
    return _named_as(X, Graph._from_csr(csr, directed=False, nodes=features.nodes))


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
        raise ValueError(f"connectivity is {connectivity!r}; it must be 4 or 8")
    if isinstance(image, tuple) and len(image) == 2 and np.ndim(image[0]) == 0:
        sides = [check_integer("a side of image", side, 0, 2**31 - 1) for side in image]
        image = np.broadcast_to(np.float32(0), sides)
    image = np.asarray(image)
    if image.ndim not in (2, 3):
        raise ValueError(f"image has shape {image.shape}; it must be (height, width[, channels])")
    height, width, n_channels = np.atleast_3d(image).shape
    n_bytes = height * width * connectivity * _BYTES_PER_GRID_ENTRY
    check_memory(f"a grid of {height:,} x {width:,} pixels", n_bytes, "use a smaller image")
    if image.size:
        image = as_features(image, "image").values  # names a bad pixel by its row and column
    pixels = as_features(image.reshape(height * width, n_channels), "image").values
    csr = _core.affinity.grid_graph(pixels, (height, width), connectivity == 8, sigma, runtime)
    return Graph._from_csr(csr, directed=False)


def check_sigma(sigma: float | None) -> float | None:
    """Return a bandwidth that is absent or positive."""
    return None if sigma is None else check_number("sigma", sigma, 0, ends="(]")


def graph_of_lists(
    found: Neighbors,
    runtime: Runtime,
    k: int | None = None,
    factors: Factors = PLAIN,
    sigma: float | None = None,
    bridges: NDArray[np.int32] | None = None,
) -> Graph:
    """The graph of the first `k` neighbours; `bridges` holds more edges' ends, pair after pair."""
    indices, nodes = found.indices[:, :k], found.nodes
    if indices.size == 0:
        return _without_edges(nodes)
    ends = np.empty(0, np.int32) if bridges is None else bridges
    lengths = make_metric(found.metric).edge_lengths(np.ascontiguousarray(found.distances[:, :k]))
    csr = _core.affinity.knn_graph(indices.ravel(), lengths, factors, sigma, ends, runtime)
    return Graph._from_csr(csr, directed=False, nodes=nodes)


def _named_as(X: Any, graph: Graph) -> Graph:
    """The rows of an array have no names, so that a pandas index must not be matched to them."""
    has_names = hasattr(X, "iloc") or not counts_up(graph.nodes)
    return graph if has_names else Graph._from_csr(graph.csr, directed=False)


def _without_edges(nodes: NDArray[Any]) -> Graph:
    empty = Graph(sparse.csr_array((len(nodes), len(nodes))))
    return Graph._from_csr(empty.csr, directed=False, nodes=nodes)

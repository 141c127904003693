"""The similarities of affinity propagation: Euclidean, manifold or precomputed.

A `Space` returns float32 similarities that are at most 0 and of moderate size, whatever the units
of the data. In the user's units, a similarity `s` is `offset + unit * s`.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from suffuse._base.checks import check_choice, check_number
from suffuse._base.errors import InputError
from suffuse._base.features import blocks_of_rows
from suffuse._base.runtime import Runtime
from suffuse.affinity import nearest_neighbors

Rows = NDArray[np.intp]
_SAMPLE_SIZE = 2000
_N_DETOUR_NEIGHBORS = 8
_SOURCES_AT_ONCE = 32
# A sparse matrix cannot hold an edge of length 0.
_MIN_EDGE_LENGTH = 1e-30


class Space(ABC):
    """Similarities between the rows of `data`."""

    offset, unit = 0.0, 1.0

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        self.data, self.n, self.seed, self.n_jobs = data, int(data.shape[0]), seed, n_jobs

    @abstractmethod
    def among(self, rows: Rows) -> NDArray[Any]:
        """A new square matrix of the similarities among the sorted `rows`, with a zero diagonal."""

    @abstractmethod
    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The positions and similarities of each row's `k` nearest among `rows`, best first."""

    def sample(self) -> Rows:
        """A random sample that is large enough to estimate a statistic of all pairs."""
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(self.n, min(self.n, _SAMPLE_SIZE), replace=False))

    def matrix(self) -> NDArray[Any]:
        """All similarities in the user's units."""
        return self.offset + self.unit * self.among(np.arange(self.n)).astype(np.float64)


class Euclidean(Space):
    """Minus the squared distance."""

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        super().__init__(data, seed, n_jobs)
        spans = data.max(axis=0).astype(np.float64) - data.min(axis=0)
        # Dividing by a power of two is exact.
        self.scale = float(np.ldexp(1.0, np.frexp(spans.max())[1]))
        self.unit = self.scale * self.scale

    def among(self, rows: Rows) -> NDArray[Any]:
        matrix = self.squared_distances(rows)
        return np.negative(matrix, out=matrix)

    def squared_distances(self, rows: Rows) -> NDArray[Any]:
        """Squared distances, in units of `scale`."""
        points = self.data[rows].astype(np.float64) / self.scale
        if not sparse.issparse(points):
            points -= np.quantile(points, 0.5, axis=0, method="lower")
        norms, columns = (points * points).sum(axis=1), points.T
        matrix = np.empty((len(rows),) * 2, np.float32)
        for block in blocks_of_rows(matrix):
            products, both = points[block] @ columns, norms[block, None] + norms
            squared_distances = both - 2 * (
                products.toarray() if sparse.issparse(products) else products
            )
            # Rounding errors must not separate duplicate rows.
            squared_distances[squared_distances < 1e-14 * both] = 0
            matrix[block] = squared_distances
        np.fill_diagonal(matrix, 0)
        return matrix

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        points = self.data if len(rows) == self.n else self.data[rows]
        found = nearest_neighbors(points, k, seed=self.seed, n_jobs=self.n_jobs)
        return found.indices, -((found.distances / self.scale) ** 2)

    def closest(self, rows: Rows, queries: Any) -> Rows:
        """The position in `rows` of the nearest row to each query."""
        points = self.data[rows]
        found = nearest_neighbors(points, 1, method="exact", queries=queries, n_jobs=self.n_jobs)
        return found.indices[:, 0].astype(np.intp)


class Manifold(Euclidean):
    """Minus the manifold distance (Feng and Yu 2011), a shortest path that avoids long edges.

    The paths run on the epsilon graph, or on the k-nearest-neighbour graph if `n_neighbors` is set.
    """

    def __init__(
        self,
        data: Any,
        seed: int,
        n_jobs: int | None,
        epsilon: float | None,
        beta: float | None,
        n_neighbors: int | None,
    ) -> None:
        super().__init__(data, seed, n_jobs)
        self.unit, self.epsilon, self.n_neighbors = 1.0, epsilon, n_neighbors
        self.beta = 1.0 if beta is None else beta

    @cached_property
    def _scaled_beta(self) -> float:
        """`beta` converted from units of the mean distance to units of `scale`."""
        rows = self.sample()
        mean = np.sqrt(self.squared_distances(rows)).sum(dtype=float) / max(
            len(rows) * (len(rows) - 1), 1
        )
        return self.beta / (float(mean) or 1) ** 2

    @cached_property
    def _graph(self) -> sparse.csr_array:
        assert self.n_neighbors is not None
        k = min(self.n_neighbors, self.n - 1)
        heads, similarities = super().nearest(np.arange(self.n), k)
        lengths = _edge_lengths(-similarities, self._scaled_beta)
        if self.epsilon is not None:
            lengths[-similarities > (self.epsilon / self.scale) ** 2] = 0
        ends = np.repeat(np.arange(self.n), k), heads.ravel()
        graph = sparse.csr_array((lengths.ravel(), ends), shape=(self.n, self.n))
        return graph.maximum(graph.T)

    def among(self, rows: Rows) -> NDArray[Any]:
        if self.n_neighbors is not None and self.n > 1:
            matrix = np.empty((len(rows),) * 2, np.float32)
            return _path_similarities(_contract(self._graph, rows), matrix)
        matrix = self.squared_distances(rows)
        if self.epsilon is None:
            self.epsilon = _longest_tree_edge(matrix) ** 0.5 * self.scale
        max_squared = (self.epsilon / self.scale) ** 2 * (1 + 1e-6)
        return _path_similarities(_epsilon_edges(matrix, max_squared, self._scaled_beta), matrix)

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        graph = (self._graph if len(rows) == self.n else _contract(self._graph, rows)).tocoo()
        order = np.lexsort((graph.data, graph.row))
        tails, heads, lengths = graph.row[order], graph.col[order], graph.data[order]
        rank = np.arange(len(tails)) - np.searchsorted(tails, tails)
        positions, matrix = np.zeros((len(rows), k), np.intp), np.full((len(rows), k), -np.inf)
        cells = tails[rank < k], rank[rank < k]
        positions[cells], matrix[cells] = heads[rank < k], -lengths[rank < k]
        return positions, matrix


class Precomputed(Space):
    """A square matrix from the user. Its diagonal is ignored, and -inf forbids an assignment."""

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        super().__init__(data, seed, n_jobs)
        if data.shape[0] != data.shape[1]:
            raise InputError(
                f"X has shape {data.shape}",
                "precomputed similarities must be square",
                code="bad_shape",
                argument="X",
            )
        low, high = np.inf, -np.inf
        for block in blocks_of_rows(data):
            values = data[block].astype(np.float64)
            for row, column in np.argwhere(~(values < np.inf))[:1]:
                value = "NaN" if np.isnan(values[row, column]) else "inf"
                raise InputError(
                    f"X has {value} at row {row + block.start}, column {column}",
                    "a similarity must be finite or -inf",
                    code="not_finite",
                    row=int(row + block.start),
                    column=int(column),
                )
            np.fill_diagonal(values[:, block], -np.inf)
            low, high = values[values > -np.inf].min(initial=low), values.max(initial=high)
        if low <= high:
            # Must-links need a maximum similarity: 0 for negated distances, else the largest.
            self.offset = 0.0 if low - high <= high <= 0 else float(high)
            self.unit = float(np.ldexp(1.0, np.frexp(self.offset - low)[1]))

    def _scaled_block(self, rows: Rows, block: slice) -> NDArray[Any]:
        return (self.data[np.ix_(rows[block], rows)].astype(np.float64) - self.offset) / self.unit

    def among(self, rows: Rows) -> NDArray[Any]:
        matrix = np.empty((len(rows),) * 2, np.float32)
        for block in blocks_of_rows(matrix):
            values = self._scaled_block(rows, block)
            np.fill_diagonal(values[:, block], 0)
            matrix[block] = values
        return matrix

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        positions, matrix = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))
        for block in blocks_of_rows(self.data[: len(rows)]):
            values = self._scaled_block(rows, block)
            np.fill_diagonal(values[:, block], -np.inf)
            positions[block] = np.argsort(-values, axis=1, kind="stable")[:, :k]
            matrix[block] = np.take_along_axis(values, positions[block], axis=1)
        return positions, matrix

    def matrix(self) -> NDArray[Any]:
        return np.asarray(self.data)


def make_space(
    data: Any,
    affinity: str,
    *,
    epsilon: float | None,
    beta: float | None,
    n_neighbors: int | None,
    seed: int,
    n_jobs: int | None,
) -> Space:
    """Validate the options of the similarities, and return the space that they describe."""
    check_choice("affinity", affinity, ("euclidean", "manifold", "precomputed"))
    Runtime(n_jobs)
    for name, value in (("epsilon", epsilon), ("beta", beta)):
        if value is not None:
            check_number(name, value, 0, ends="(]")
            if affinity != "manifold":
                raise InputError(
                    f"{name} is {value}, but only affinity='manifold' uses it",
                    code="conflicting_arguments",
                    argument=name,
                )
    if affinity == "manifold":
        return Manifold(data, seed, n_jobs, epsilon, beta, n_neighbors)
    return (Euclidean if affinity == "euclidean" else Precomputed)(data, seed, n_jobs)


def _edge_lengths(squared_distances: NDArray[Any], beta: float) -> NDArray[Any]:
    """The length 1 - exp(-beta d^2) of an edge between rows at distance d."""
    return np.maximum(-np.expm1(-beta * squared_distances), _MIN_EDGE_LENGTH)


def _longest_tree_edge(squared_distances: NDArray[Any]) -> float:
    """The longest edge of the minimum spanning tree, by Prim's algorithm."""
    gaps, outside = np.full(len(squared_distances), np.inf), np.ones(len(squared_distances), bool)
    row, longest = 0, 0.0
    for _ in range(len(squared_distances) - 1):
        outside[row], gaps[row] = False, np.inf
        np.minimum(gaps, squared_distances[row], out=gaps, where=outside)
        row = int(gaps.argmin())
        longest = max(longest, float(gaps[row]))
    return longest


def _epsilon_edges(
    squared_distances: NDArray[Any], max_squared: float, beta: float
) -> sparse.csr_array:
    """The graph of all pairs up to the squared distance `max_squared`, less redundant edges.

    One outlier makes the graph nearly complete. Dropping each edge that is longer than a detour
    through a near row changes no distance and keeps the search fast. `squared_distances` is
    overwritten.
    """
    lengths, n_near = squared_distances, min(_N_DETOUR_NEIGHBORS, len(squared_distances) - 1)
    for rows in blocks_of_rows(squared_distances):
        lengths[rows] = np.where(
            squared_distances[rows] <= max_squared,
            _edge_lengths(squared_distances[rows], beta),
            np.inf,
        )
    blocks = []
    for rows in blocks_of_rows(lengths):
        block = lengths[rows]
        keep = np.isfinite(block)
        for near in np.argpartition(block, n_near, axis=1)[:, : n_near + 1].T:
            keep &= block[np.arange(len(block)), near][:, None] + lengths[near] >= block
        blocks.append(sparse.csr_array(np.where(keep, block, 0), dtype=np.float64))
    return sparse.vstack(blocks, format="csr")


def _path_similarities(graph: sparse.csr_array, out: NDArray[Any]) -> NDArray[Any]:
    """Fill `out` with minus the length of each shortest path."""
    for start in range(0, len(out), _SOURCES_AT_ONCE):
        sources = np.arange(start, min(start + _SOURCES_AT_ONCE, len(out)))
        paths = dijkstra(graph, indices=sources)
        # Duplicate rows stay at distance 0.
        out[sources] = np.where(paths <= _MIN_EDGE_LENGTH * len(out), 0, -paths)
    return out


def _contract(graph: sparse.csr_array, rows: NDArray[np.intp]) -> sparse.csr_array:
    """A graph on `rows` alone, which links two by a shortest path if their Voronoi cells touch."""
    depth, _, source = dijkstra(graph, indices=rows, min_only=True, return_predecessors=True)
    edges = graph.tocoo()
    crossing = source[edges.row] != source[edges.col]
    tails, heads = edges.row[crossing], edges.col[crossing]
    lengths = depth[tails] + edges.data[crossing] + depth[heads]
    keys = np.searchsorted(rows, source[tails]) * len(rows) + np.searchsorted(rows, source[heads])
    order = np.argsort(lengths, kind="stable")
    keys, shortest = np.unique(keys[order], return_index=True)
    ends = np.divmod(keys, len(rows))
    return sparse.csr_array((lengths[order[shortest]], ends), shape=(len(rows),) * 2)

"""Where similarities come from: squared distances, manifold distances or a given matrix.

A space hands out float32 similarities of at most 0 and of moderate size, whatever the data's units.
The user's similarity is `top + unit * ours`.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_choice, check_number
from suffuse._base.features import blocks_of_rows
from suffuse._base.runtime import Runtime
from suffuse.affinity import nearest_neighbors
from suffuse.cluster._exemplars import manifold

Rows = NDArray[np.intp]
_SAMPLE = 2000


class Space(ABC):
    """Similarities between the rows of `data`."""

    top, unit = 0.0, 1.0

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        self.data, self.n, self.seed, self.n_jobs = data, int(data.shape[0]), seed, n_jobs

    @abstractmethod
    def among(self, rows: Rows) -> NDArray[Any]:
        """A new square table for rising `rows`, with a diagonal of 0."""

    @abstractmethod
    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The `k` most similar others among `rows`, best first: positions and similarities."""

    def sample(self) -> Rows:
        """Enough rows to estimate a statistic of all pairs."""
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(self.n, min(self.n, _SAMPLE), replace=False))

    def matrix(self) -> NDArray[Any]:
        """All similarities in the user's units."""
        return self.top + self.unit * self.among(np.arange(self.n)).astype(np.float64)


class Euclidean(Space):
    """Minus the squared distance."""

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        super().__init__(data, seed, n_jobs)
        spans = data.max(axis=0).astype(np.float64) - data.min(axis=0)
        # Dividing by a power of two is exact.
        self.length = float(np.ldexp(1.0, np.frexp(spans.max())[1]))
        self.unit = self.length * self.length

    def among(self, rows: Rows) -> NDArray[Any]:
        table = self.squares(rows)
        return np.negative(table, out=table)

    def squares(self, rows: Rows) -> NDArray[Any]:
        """Squared distances, in units of `length`."""
        points = self.data[rows].astype(np.float64) / self.length
        if not sparse.issparse(points):
            points -= np.quantile(points, 0.5, axis=0, method="lower")
        norms, columns = (points * points).sum(axis=1), points.T
        table = np.empty((len(rows),) * 2, np.float32)
        for block in blocks_of_rows(table):
            products, both = points[block] @ columns, norms[block, None] + norms
            squares = both - 2 * (products.toarray() if sparse.issparse(products) else products)
            squares[squares < 1e-14 * both] = 0  # all that rounding leaves between copies
            table[block] = squares
        np.fill_diagonal(table, 0)
        return table

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        points = self.data if len(rows) == self.n else self.data[rows]
        found = nearest_neighbors(points, k, seed=self.seed, n_jobs=self.n_jobs)
        return found.indices, -((found.distances / self.length) ** 2)

    def closest(self, rows: Rows, queries: Any) -> Rows:
        """The position in `rows` of the one nearest to each query."""
        points = self.data[rows]
        found = nearest_neighbors(points, 1, method="exact", queries=queries, n_jobs=self.n_jobs)
        return found.indices[:, 0].astype(np.intp)


class Manifold(Euclidean):
    """Minus the shortest path on the epsilon graph, or on the graph of `n_neighbors`."""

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
    def _rate(self) -> float:
        """Beta for squares in units of `length`, rather than of the mean distance."""
        rows = self.sample()
        mean = np.sqrt(self.squares(rows)).sum(dtype=float) / max(len(rows) * (len(rows) - 1), 1)
        return self.beta / (float(mean) or 1) ** 2

    @cached_property
    def _graph(self) -> sparse.csr_array:
        assert self.n_neighbors is not None
        k = min(self.n_neighbors, self.n - 1)
        heads, similarities = super().nearest(np.arange(self.n), k)
        lengths = manifold.edge_lengths(-similarities, self._rate)
        if self.epsilon is not None:
            lengths[-similarities > (self.epsilon / self.length) ** 2] = 0
        ends = np.repeat(np.arange(self.n), k), heads.ravel()
        graph = sparse.csr_array((lengths.ravel(), ends), shape=(self.n, self.n))
        return graph.maximum(graph.T)

    def among(self, rows: Rows) -> NDArray[Any]:
        if self.n_neighbors is not None and self.n > 1:
            table = np.empty((len(rows),) * 2, np.float32)
            return manifold.path_similarities(manifold.contract(self._graph, rows), table)
        table = self.squares(rows)
        if self.epsilon is None:
            self.epsilon = manifold.longest_tree_edge(table) ** 0.5 * self.length
        reach = (self.epsilon / self.length) ** 2 * (1 + 1e-6)
        return manifold.path_similarities(manifold.epsilon_edges(table, reach, self._rate), table)

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        graph = (
            self._graph if len(rows) == self.n else manifold.contract(self._graph, rows)
        ).tocoo()
        order = np.lexsort((graph.data, graph.row))
        tails, heads, lengths = graph.row[order], graph.col[order], graph.data[order]
        rank = np.arange(len(tails)) - np.searchsorted(tails, tails)
        positions, table = np.zeros((len(rows), k), np.intp), np.full((len(rows), k), -np.inf)
        cells = tails[rank < k], rank[rank < k]
        positions[cells], table[cells] = heads[rank < k], -lengths[rank < k]
        return positions, table


class Precomputed(Space):
    """Any square matrix. Its diagonal is not read, and -inf forbids a choice."""

    def __init__(self, data: Any, seed: int, n_jobs: int | None) -> None:
        super().__init__(data, seed, n_jobs)
        if data.shape[0] != data.shape[1]:
            raise ValueError(f"X has shape {data.shape}; precomputed similarities must be square")
        low, high = np.inf, -np.inf
        for block in blocks_of_rows(data):
            values = data[block].astype(np.float64)
            for row, column in np.argwhere(~(values < np.inf))[:1]:
                value = "NaN" if np.isnan(values[row, column]) else "inf"
                raise ValueError(
                    f"X has {value} at row {row + block.start}, column {column}; "
                    "a similarity must be finite or -inf"
                )
            np.fill_diagonal(values[:, block], -np.inf)
            low, high = values[values > -np.inf].min(initial=low), values.max(initial=high)
        if low <= high:
            # Must-links need a best similarity: 0 for negated distances, else the largest.
            self.top = 0.0 if low - high <= high <= 0 else float(high)
            self.unit = float(np.ldexp(1.0, np.frexp(self.top - low)[1]))

    def _rows(self, rows: Rows, block: slice) -> NDArray[Any]:
        return (self.data[np.ix_(rows[block], rows)].astype(np.float64) - self.top) / self.unit

    def among(self, rows: Rows) -> NDArray[Any]:
        table = np.empty((len(rows),) * 2, np.float32)
        for block in blocks_of_rows(table):
            values = self._rows(rows, block)
            np.fill_diagonal(values[:, block], 0)
            table[block] = values
        return table

    def nearest(self, rows: Rows, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        positions, table = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))
        for block in blocks_of_rows(self.data[: len(rows)]):
            values = self._rows(rows, block)
            np.fill_diagonal(values[:, block], -np.inf)
            positions[block] = np.argsort(-values, axis=1, kind="stable")[:, :k]
            table[block] = np.take_along_axis(values, positions[block], axis=1)
        return positions, table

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
    """Validate the options that shape the similarities."""
    check_choice("affinity", affinity, ("euclidean", "manifold", "precomputed"))
    Runtime(n_jobs)
    for name, value in (("epsilon", epsilon), ("beta", beta)):
        if value is not None:
            check_number(name, value, 0, ends="(]")
            if affinity != "manifold":
                raise ValueError(f"{name} is {value}, but only affinity='manifold' uses it")
    if affinity == "manifold":
        return Manifold(data, seed, n_jobs, epsilon, beta, n_neighbors)
    return (Euclidean if affinity == "euclidean" else Precomputed)(data, seed, n_jobs)

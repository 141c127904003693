"""Views, which candidates read: a table over the nodes, and its out-of-sample transform."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.affinity import Edges, Lookup
from suffuse.encoding import Representation
from suffuse.labelling.data.backend import Table

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class NewRows:
    """Encoded rows that the model has not seen. What several transforms need is cached."""

    values: Any
    runtime: Runtime
    others: dict[str, Representation] = field(default_factory=dict)
    _found: dict[Any, Any] = field(default_factory=dict, init=False)

    def cached(self, key: Any, compute: Callable[[], T]) -> T:
        """The result of `compute()`, which is called only once for each key."""
        if key not in self._found:
            self._found[key] = compute()
        return self._found[key]

    def edges(self, lookup: Lookup) -> Edges:
        return self.cached(lookup, lambda: lookup.edges(self.values, self.runtime))


class Transform(Stored, ABC):
    """Computes for new rows what a view's table holds for the nodes."""

    @abstractmethod
    def apply(self, new: NewRows) -> Any:
        """One row for each new row. It must not depend on the other new rows."""


class View(NamedTuple):
    """A table over the nodes, and its transform to new rows."""

    table: Table
    transform: Transform


@dataclass(frozen=True)
class Identity(Transform, kind="identity"):
    """The features themselves."""

    def apply(self, new: NewRows) -> Any:
        return new.values


@dataclass(frozen=True)
class Zeros(Transform, kind="zeros", keys="n_columns"):
    """All zeros, because a given graph has no edges to a new node."""

    n_columns: int

    def apply(self, new: NewRows) -> NDArray[np.float32]:
        return np.zeros((new.values.shape[0], self.n_columns), np.float32)


@dataclass(frozen=True, eq=False)
class NeighborMean(Transform, kind="neighbor_mean", keys="lookup table log_masses"):
    """The mean of a table over a row's neighbours, weighted by their edges and their masses."""

    lookup: Lookup
    # An array of float32, or a sparse matrix.
    table: Any
    log_masses: NDArray[np.float32]

    def apply(self, new: NewRows) -> Any:
        nodes, weights, is_copy, _ = new.edges(self.lookup)
        logs = np.where(weights > 0, self.log_masses[nodes], -np.inf)
        weights = weights * np.exp(logs - logs.max(axis=1, keepdims=True, initial=-1e30))
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        weights[is_copy] = np.eye(1, weights.shape[1])
        offsets = np.arange(0, weights.size + 1, weights.shape[1])
        shape = (len(nodes), self.table.shape[0])
        mix = sparse.csr_array((weights.ravel().astype(np.float32), nodes.ravel(), offsets), shape)
        return mix @ self.table

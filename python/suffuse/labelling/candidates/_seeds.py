"""The labelled nodes, and which classes can reach each of the others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.labelling.data.backend import Backend, Matrix, Positions

# The regions of the nodes that no class reaches, and that all do.
NOWHERE, EVERYWHERE = np.int32(-2), np.int32(-1)
_USUAL_HOPS = 5


class NodeLabels(NamedTuple):
    """The labelled nodes in rising order, with the sum and the number of their rows' labels."""

    nodes: Positions
    sums: sparse.csr_array
    counts: NDArray[np.int64]

    @property
    def means(self) -> sparse.csr_array:
        return sparse.diags_array(1 / self.counts) @ self.sums


def sum_by_node(node_of_row: NDArray[np.int32], rows: Positions, shares: Any) -> NodeLabels:
    """The class `shares` of labelled `rows`, gathered on their nodes."""
    placed = np.flatnonzero(node_of_row[rows] >= 0)
    nodes, group, counts = np.unique(node_of_row[rows[placed]], False, True, True)
    members = sparse.csr_array((np.ones(len(placed)), (group, placed)), (len(nodes), len(rows)))
    return NodeLabels(nodes.astype(np.intp), members @ sparse.csr_array(shares), counts)


@dataclass(frozen=True, eq=False)
class Seeds:
    """Labelled nodes of one graph, each with a row of class shares, of tags or of one value."""

    nodes: Positions
    shares: sparse.csr_array
    degrees: Matrix
    components: NDArray[np.int32]
    hops: int
    # The nodes that every class reaches through their features, whatever their component.
    has_features: NDArray[np.bool_] | None

    @classmethod
    def place(
        cls,
        backend: Backend,
        nodes: Positions,
        shares: sparse.csr_array,
        has_features: NDArray[np.bool_] | None = None,
    ) -> "Seeds":
        """The seeds on the graph of `backend`."""
        components, degrees, hops = backend.seed_statistics(nodes)
        return cls(nodes, shares, degrees, components, hops, has_features)

    @property
    def n_classes(self) -> int:
        return int(self.shares.shape[1])

    @cached_property
    def counts(self) -> Matrix:
        """How many labels each class has."""
        return self.shares.sum(axis=0)

    @cached_property
    def classes(self) -> Positions:
        """Each seed's likeliest class."""
        return np.asarray(self.shares.argmax(axis=1)).ravel()

    @property
    def fading(self) -> float:
        """The share that a far spreading loses at each step: less if the seeds are far apart."""
        return max(0.005 * (_USUAL_HOPS / max(self.hops, _USUAL_HOPS)) ** 3, 1e-4)

    def without(self, held: Positions) -> "Seeds":
        """All but the seeds at these positions."""
        kept = np.delete(np.arange(len(self.nodes)), held)
        return replace(
            self, nodes=self.nodes[kept], shares=self.shares[kept], degrees=self.degrees[kept]
        )

    def regions(self, nodes: Any) -> NDArray[np.int32]:
        """For each of `nodes`, its row of `classes_by_region`."""
        regions = self._region_of_component[self.components[nodes]]
        if self.has_features is not None:
            regions[self.has_features[nodes]] = EVERYWHERE
        return regions

    @cached_property
    def classes_by_region(self) -> NDArray[np.bool_]:
        """The classes in each labelled component; then none, and last all that have a label."""
        entries, regions = self.shares.tocoo(), self._region_of_component
        present = np.zeros((len(self._labelled_components) + 2, self.n_classes), dtype=bool)
        present[regions[self.components[self.nodes[entries.row]]], entries.col] = True
        present[-1] = self.counts > 0
        return present

    def allowed(self, nodes: Any) -> NDArray[np.bool_]:
        """The classes that reach each of `nodes`."""
        return self.classes_by_region[self.regions(nodes)]

    def reached(self) -> NDArray[np.bool_]:
        """Whether any label reaches each node."""
        return self.regions(slice(None)) != NOWHERE

    @cached_property
    def _labelled_components(self) -> NDArray[np.int32]:
        return np.unique(self.components[self.nodes])

    @cached_property
    def _region_of_component(self) -> NDArray[np.int32]:
        labelled = self._labelled_components
        regions = np.full(self.components.max(initial=0) + 1, NOWHERE)
        regions[labelled] = np.arange(len(labelled))
        return regions

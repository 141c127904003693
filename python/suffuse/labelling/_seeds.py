"""Labels as the nodes of a dataset hold them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._runtime import Runtime
from suffuse.labelling._candidates import OnFeatures, Spreading, on_graph
from suffuse.labelling._coordinates import relative_weights
from suffuse.labelling._dataset import Dataset


@dataclass(frozen=True, eq=False)
class Seeds:
    """Labelled nodes, each with the mean of its rows' class shares."""

    dataset: Dataset
    components: NDArray[np.int32]
    on_graph: tuple[Spreading, ...]
    nodes: NDArray[np.intp]
    shares: sparse.csr_array
    degree_roots: NDArray[np.float64]

    @property
    def n_classes(self) -> int:
        return int(self.shares.shape[1])

    @property
    def candidates(self) -> tuple[Spreading | OnFeatures, ...]:
        return self.on_graph + self.dataset.on_features

    @cached_property
    def counts(self) -> NDArray[np.float64]:
        """How many labels each class has."""
        return self.shares.sum(axis=0)

    def without(self, held: NDArray[np.intp]) -> "Seeds":
        """All but the seeds at these positions."""
        kept = np.delete(np.arange(len(self.nodes)), held)
        parts = (self.nodes[kept], self.shares[kept], self.degree_roots[kept])
        return Seeds(self.dataset, self.components, self.on_graph, *parts)

    def balanced(self) -> sparse.coo_array:
        """The shares, scaled so that in each component every class spreads the same mass.

        Otherwise the class with the most or the best connected labels floods all far nodes.
        """
        entries = self.shares.tocoo()
        place = self._places[1][entries.row]
        largest = np.zeros(len(self._places[0]))
        np.maximum.at(largest, place, self.degree_roots[entries.row])
        roots = np.maximum(self.degree_roots[entries.row] / largest[place], 1e-6)
        group = np.unique(place * self.n_classes + entries.col, return_inverse=True)[1]
        values = entries.data / np.bincount(group, entries.data * roots)[group]
        return sparse.coo_array((values, (entries.row, entries.col)), entries.shape)

    def reach(self, nodes: Any) -> NDArray[np.bool_]:
        """Whether any label reaches each of `nodes`."""
        reached = self._place_of_component[self.components[nodes]] < len(self._places[0])
        described = self.dataset.described
        return reached if described is None else reached | described[nodes]

    def allowed(self, nodes: Any) -> NDArray[np.bool_]:
        """The classes that reach each of `nodes`."""
        allowed = self._present[self._place_of_component[self.components[nodes]]]
        if self.dataset.described is not None:
            allowed[self.dataset.described[nodes]] = self.counts > 0
        return allowed

    @cached_property
    def _places(self) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """The components that have labels, and each seed's position among them."""
        return np.unique(self.components[self.nodes], return_inverse=True)

    @cached_property
    def _place_of_component(self) -> NDArray[np.intp]:
        labelled = self._places[0]
        places = np.full(self.components.max(initial=0) + 1, len(labelled))
        places[labelled] = np.arange(len(labelled))
        return places

    @cached_property
    def _present(self) -> NDArray[np.bool_]:
        """The classes in each labelled component, and a last row for the other components."""
        present = np.zeros((len(self._places[0]) + 1, self.n_classes), dtype=bool)
        entries = self.shares.tocoo()
        present[self._places[1][entries.row], entries.col] = True
        return present


def sum_by_node(
    node_of_row: NDArray[np.int32], rows: NDArray[np.intp], shares: Any
) -> tuple[NDArray[np.intp], NDArray[np.intp], sparse.csr_array]:
    """The labelled nodes, each row's position among them, and the sums of their rows' shares."""
    nodes, group = np.unique(node_of_row[rows], return_inverse=True)
    members = (np.ones(len(rows)), (group, np.arange(len(rows))))
    sums = sparse.csr_array(members, (len(nodes), len(rows))) @ sparse.csr_array(shares)
    return nodes.astype(np.intp), group, sums


def place_labels(dataset: Dataset, rows: NDArray[np.intp], shares: Any) -> Seeds:
    """The seeds for class shares that are given on `rows`."""
    nodes, group, sums = sum_by_node(dataset.node_of_row, rows, shares)
    means = sparse.diags_array(1 / np.bincount(group)) @ sums
    degrees = relative_weights(dataset.graph, nodes).sum(axis=1)
    roots = np.sqrt(np.maximum(degrees, np.finfo(float).tiny))
    hops = _core.graph.median_hops(dataset.graph.csr, nodes.astype(np.int32), Runtime(1))
    return Seeds(dataset, dataset.graph.components(), on_graph(hops), nodes, means, roots)

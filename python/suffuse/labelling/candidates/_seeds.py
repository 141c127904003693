"""The seeds, which are the labelled nodes, and the classes that can reach each other node."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored
from suffuse.labelling.data.backend import Backend, Matrix, Positions

# The regions of the nodes that no class reaches, and of those that all classes reach.
NOWHERE, EVERYWHERE = np.int32(-2), np.int32(-1)
# For a duplicate of labelled rows, the ensemble's prediction weighs as much as half a label.
ENSEMBLE_VOTE = 0.5
_TYPICAL_HOPS = 5


@dataclass(frozen=True, eq=False)
class NodeLabels(Stored, kind="node_labels", keys="nodes sums counts"):
    """The labelled nodes in ascending order, with the sum and number of their rows' targets."""

    nodes: Positions
    sums: sparse.csr_array
    counts: NDArray[np.int64]

    @property
    def means(self) -> sparse.csr_array:
        return sparse.diags_array(1 / self.counts) @ self.sums

    def vote(self, predictions: Matrix, node_of_row: NDArray[np.int32]) -> None:
        """Mix these labels into the predictions of duplicate rows, in place. -1 is no node."""
        rows = np.flatnonzero(np.isin(node_of_row, self.nodes))
        own = np.searchsorted(self.nodes, node_of_row[rows])
        total = ENSEMBLE_VOTE * predictions[rows] + self.sums[own]
        predictions[rows] = total / (self.counts[own] + ENSEMBLE_VOTE)[:, None]


def sum_by_node(node_of_row: NDArray[np.int32], rows: Positions, targets: Any) -> NodeLabels:
    """Gather the `targets` of labelled `rows` on their nodes."""
    placed = np.flatnonzero(node_of_row[rows] >= 0)
    of_rows = node_of_row[rows[placed]]
    nodes, group, counts = np.unique(of_rows, return_inverse=True, return_counts=True)
    members = sparse.csr_array((np.ones(len(placed)), (group, placed)), (len(nodes), len(rows)))
    return NodeLabels(nodes.astype(np.intp), members @ sparse.csr_array(targets), counts)


@dataclass(frozen=True, eq=False)
class Seeds:
    """The labelled nodes of one graph.

    A region is a connected component with a label. Only its own classes can be predicted in it.
    """

    nodes: Positions
    # For each seed: class probabilities, tag indicators, or one value from 0 to 1.
    targets: sparse.csr_array
    # Seeds with the same number stay in one fold.
    groups: NDArray[Any]
    degrees: Matrix
    # The connected component of every node, and the hops from a typical node to the nearest seed.
    components: NDArray[np.int32]
    hops: int
    # The nodes that every class reaches through their features, whatever their component.
    has_features: NDArray[np.bool_] | None
    # Which classes that includes even if no seed has them: all, none, or those of a mask.
    other_classes: bool | NDArray[np.bool_] = False
    # If some labels were given in bulk: for each node, the size of its action, or 1.
    action_sizes: NDArray[np.intp] | None = None

    @classmethod
    def on_graph(
        cls,
        backend: Backend,
        nodes: Positions,
        targets: sparse.csr_array,
        groups: NDArray[Any] | None = None,
        has_features: NDArray[np.bool_] | None = None,
    ) -> "Seeds":
        components, degrees, hops = backend.seed_statistics(nodes)
        groups = nodes if groups is None else groups
        return cls(nodes, targets, groups, degrees, components, hops, has_features)

    @property
    def n_classes(self) -> int:
        """The number of classes or tags; 1 for values."""
        return int(self.targets.shape[1])

    @cached_property
    def counts(self) -> Matrix:
        """How many labels each class has."""
        return self.targets.sum(axis=0)

    @cached_property
    def decisions(self) -> Matrix:
        """As `counts`, with each bulk action counted once, as it says little of a class's size."""
        sizes = self.action_sizes
        return self.counts if sizes is None else self.targets.T @ (1 / sizes[self.nodes])

    @cached_property
    def classes(self) -> Positions:
        """Each seed's most probable class."""
        # SciPy's argmax loops over the rows in Python.
        entries, classes = self.targets.tocoo(), np.zeros(len(self.nodes), np.intp)
        order = np.lexsort((entries.col, -entries.data, entries.row))
        rows, firsts = np.unique(entries.row[order], return_index=True)
        classes[rows] = entries.col[order[firsts]]
        return classes

    @property
    def restart_probability(self) -> float:
        """1 - alpha for long-range spreading. It is smaller if the seeds are far apart."""
        return max(0.005 * (_TYPICAL_HOPS / max(self.hops, _TYPICAL_HOPS)) ** 3, 1e-4)

    def without(self, held: Positions) -> "Seeds":
        """All but the seeds at these positions."""
        kept = np.delete(np.arange(len(self.nodes)), held)
        fields = ("nodes", "targets", "groups", "degrees")
        return replace(self, **{name: getattr(self, name)[kept] for name in fields})

    def regions(self, nodes: Any = slice(None)) -> NDArray[np.int32]:
        """For each of `nodes`, its row of `classes_by_region`."""
        regions = self._region_of_component[self.components[nodes]]
        if self.has_features is not None:
            regions[self.has_features[nodes]] = EVERYWHERE
        return regions

    @cached_property
    def classes_by_region(self) -> NDArray[np.bool_]:
        """The classes of each region. The last two rows are for `NOWHERE` and `EVERYWHERE`."""
        entries, regions = self.targets.tocoo(), self._region_of_component
        present = np.zeros((len(self._labelled_components) + 2, self.n_classes), dtype=bool)
        present[regions[self.components[self.nodes[entries.row]]], entries.col] = True
        present[-1] = (self.counts > 0) | self.other_classes
        return present

    def allowed(self, nodes: Any) -> NDArray[np.bool_]:
        """The classes that reach each of `nodes`."""
        return self.classes_by_region[self.regions(nodes)]

    def reached(self, nodes: Any = slice(None)) -> NDArray[np.bool_]:
        """Whether any label reaches each of `nodes`."""
        return self.regions(nodes) != NOWHERE

    @cached_property
    def _labelled_components(self) -> NDArray[np.int32]:
        return np.unique(self.components[self.nodes])

    @cached_property
    def _region_of_component(self) -> NDArray[np.int32]:
        labelled = self._labelled_components
        regions = np.full(self.components.max(initial=0) + 1, NOWHERE)
        regions[labelled] = np.arange(len(labelled))
        return regions

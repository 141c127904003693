"""All that labelling needs from the data, whatever the labels are."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime, map_in_threads
from suffuse.affinity import Lookup, Metric, NeighborIndex, graph_of_rows, mutual_graph
from suffuse.encoding import Encoder, Rows
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Backend, LocalBackend, Table
from suffuse.labelling.data.coarsening import coarsen
from suffuse.labelling.data.coordinates import N_COORDINATES, principal_coordinates
from suffuse.labelling.data.node_features import beside_neighbors, smoothed
from suffuse.labelling.data.other_views import ExtraView, other_views
from suffuse.labelling.data.views import Identity, View

_LARGE = 2**23
_UNMEASURED = ("categories", "text", "images")


@dataclass(frozen=True, eq=False)
class Dataset:
    """An undirected graph in which identical rows are one node, and views of the nodes' features.

    A bare graph has only the first two fields.
    """

    backend: Backend
    # -1 for a row whose cells are all empty. It is like no other row, so it has no node.
    node_of_row: NDArray[np.int32]
    features: View | None = None
    coordinates: View | None = None
    # How new rows are read.
    encoder: Encoder | None = None
    metric: Metric | None = None
    # Of a graph that was built from the features: the share of mutual neighbours, its search, and
    # for each node the first of its near copies.
    reciprocity: float = 0.0
    lookup: Lookup | None = None
    copy_groups: NDArray[np.int32] | None = None
    # The components of that graph without the bridges between them.
    islands: NDArray[np.int32] | None = None
    # Of a given graph with features: the coordinates smoothed over it, the features beside the
    # neighbours' mean, and the nodes whose own features can give them a label without any edge.
    smoothed: View | None = None
    beside_neighbors: View | None = None
    has_features: NDArray[np.bool_] | None = None
    # The representations of texts and images that are not the features themselves.
    others: tuple[ExtraView, ...] = ()
    # Each row's texts and paths, by column. They are for `explain`, and no model keeps them.
    cells: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of_edges(cls, backend: Backend) -> "Dataset":
        """The dataset of a bare graph."""
        return cls(backend, np.arange(backend.n_nodes, dtype=np.int32))

    def with_features(self, features: Table, seed: int, **fields: Any) -> "Dataset":
        """The same nodes, each with a row of `features`."""
        if self.backend.n_nodes == 0:
            return self
        dataset = replace(self, features=View(features, Identity()), **fields)
        coordinates = principal_coordinates(self.backend.map, features, seed, dataset.is_embedding)
        return replace(dataset, coordinates=coordinates)

    @property
    def is_embedding(self) -> bool:
        """Whether the features are like words or embeddings: many, and compared by cosines."""
        is_wide = self.features is not None and self.features.table.shape[1] > N_COORDINATES
        return is_wide and self.metric is not None and self.metric.unit_rows

    @property
    def has_given_edges(self) -> bool:
        """Whether the graph is the user's, so that an edge need not join like nodes."""
        return self.features is None or self.smoothed is not None

    @property
    def is_local_knn_graph(self) -> bool:
        """Whether the graph is one of nearest neighbours, and in this process."""
        return self.lookup is not None and isinstance(self.backend, LocalBackend)

    @property
    def is_large(self) -> bool:
        """Whether reading the features of all nodes costs more than the trials on a few."""
        return self.features is not None and math.prod(self.features.table.shape) >= _LARGE

    @property
    def columns(self) -> View:
        """What the candidates that look at single columns read."""
        assert self.features is not None
        return self.beside_neighbors or self.features

    @property
    def sources(self) -> NDArray[np.intp]:
        """For each of `columns`, the column of the input that it came from."""
        known = np.zeros(0, np.intp) if self.encoder is None else self.encoder.sources
        n_others = self.columns.table.shape[1] - len(known)
        return np.append(known, known.max(initial=0) + 1 + np.arange(n_others))

    @property
    def has_mixed_columns(self) -> bool:
        """Whether the features are a table of several units or kinds of column."""
        encoder = self.encoder
        if encoder is None:
            return False
        return encoder.standardised or any(
            use.kind in _UNMEASURED and use.n_features for use in encoder.columns.values()
        )

    @property
    def n_rows(self) -> NDArray[np.int64]:
        """How many rows each node stands for."""
        return np.bincount(self.node_of_row + 1, minlength=self.backend.n_nodes + 1)[1:]

    def groups(self, nodes: NDArray[Any]) -> NDArray[np.int32]:
        """A number for each of `nodes`, which near copies share."""
        return nodes if self.copy_groups is None else self.copy_groups[nodes]

    @property
    def local(self) -> LocalBackend:
        """The back end, if the graph is in this process."""
        assert isinstance(self.backend, LocalBackend)
        return self.backend

    @property
    def graph(self) -> Graph:
        return self.local.graph

    def for_labels(self, count: int) -> "Dataset":
        """The same data, with the back end that suits so many labelled nodes."""
        if not self.is_local_knn_graph:
            return self
        return replace(self, backend=coarsen(self.local, count))


class FeatureGraph(Graph):
    """A graph with one node per row that also keeps the rows' features.

    `label` gives the same answer from it as from the features, without another search. To every
    other function it is a plain `Graph`, in which a repeated row hangs on its first copy.
    """

    dataset: Dataset

    def __getstate__(self) -> Any:
        return super().__getstate__(), self.dataset

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[0])
        self.dataset = state[1]


def dataset_of(graph: Graph, runtime: Runtime) -> Dataset:
    """The dataset that an undirected graph carries, or else that of its edges alone."""
    if isinstance(graph, FeatureGraph):
        return replace(graph.dataset, backend=replace(graph.dataset.local, runtime=runtime))
    return Dataset.of_edges(LocalBackend(graph, runtime))


def with_node_features(
    graph: Graph,
    rows: Rows,
    encoder: Encoder,
    metric: Metric,
    seed: int,
    runtime: Runtime,
) -> FeatureGraph:
    """An undirected graph together with a row of features for each node."""
    dataset = Dataset.of_edges(LocalBackend(graph, Runtime(runtime.n_threads))).with_features(
        rows.values,
        seed,
        encoder=encoder,
        metric=metric,
        cells=rows.cells,
        has_features=~rows.blank & has_nonzero_feature(rows.values),
        others=other_views(rows, slice(None), seed, runtime.n_threads),
    )
    if dataset.coordinates is not None:
        dataset = replace(
            dataset,
            smoothed=smoothed(dataset.coordinates, graph),
            beside_neighbors=beside_neighbors(rows.values, dataset.coordinates, graph),
        )
    return _carrying(graph, graph.nodes, dataset)


def neighbor_graph(
    index: NeighborIndex,
    rows: Rows,
    filled: NDArray[np.intp],
    encoder: Encoder,
    borrowed: bool,
    seed: int,
    runtime: Runtime,
) -> FeatureGraph:
    """The graph of the `rows`, of which `index` has searched the `filled` ones.

    `borrowed` rows are the caller's, who may change them, so the model gets a copy.
    """
    graph, reciprocity = mutual_graph(index, runtime)
    node_of_row = np.full(len(rows.nodes), -1, np.int32)
    node_of_row[filled] = index.node_of_row
    values = index.features
    if borrowed or graph.n_nodes < len(filled):
        values = _taken(values, index.row_of_node, runtime)
    dataset = Dataset(LocalBackend(graph, Runtime(runtime.n_threads)), node_of_row).with_features(
        values,
        seed,
        encoder=encoder,
        metric=index.metric_space,
        cells=rows.cells,
        reciprocity=reciprocity,
        copy_groups=index.copy_groups,
        islands=index.islands,
        lookup=Lookup.of(index, values, graph),
        others=other_views(rows, filled[index.row_of_node], seed, runtime.n_threads),
    )
    by_row = graph_of_rows(graph, filled[index.row_of_node], node_of_row, runtime)
    return _carrying(by_row, rows.nodes, dataset)


def has_nonzero_feature(values: Any) -> NDArray[np.bool_]:
    """Whether each node has a feature that is not 0."""
    return np.diff(values.indptr) > 0 if sparse.issparse(values) else values.any(axis=1)


def _taken(values: Any, rows: NDArray[np.int32], runtime: Runtime) -> Any:
    """A copy of those rows. Threads share the faults of its fresh pages."""
    if sparse.issparse(values):
        return values[rows]
    taken = np.empty((len(rows), values.shape[1]), values.dtype)
    n_parts = runtime.n_threads
    sources, goals = np.array_split(rows, n_parts), np.array_split(taken, n_parts)

    def copy(part: int) -> None:
        values.take(sources[part], axis=0, out=goals[part], mode="clip")  # "raise" would buffer.

    list(map_in_threads(copy, range(n_parts), n_parts))
    return taken


def _carrying(graph: Graph, nodes: NDArray[Any], dataset: Dataset) -> FeatureGraph:
    result = FeatureGraph._from_csr(graph.csr, directed=False, nodes=nodes)
    result.dataset = dataset
    return result

"""The `Dataset`, which holds all that labelling needs of the data, and how it is built."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.features import Features
from suffuse._base.runtime import Runtime
from suffuse.affinity import Lookup, Metric, graph_of_rows
from suffuse.encoding import Encoder, Rows
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Backend, LocalBackend, Table
from suffuse.labelling.data.coarsening import coarsen
from suffuse.labelling.data.coordinates import N_COORDINATES, principal_coordinates
from suffuse.labelling.data.engine import Engine, LocalEngine, NeighborGraph, SearchOptions
from suffuse.labelling.data.extra_views import ExtraView
from suffuse.labelling.data.node_features import beside_neighbors, degrees_of, smoothed
from suffuse.labelling.data.views import Identity, View

_LARGE, _MANY_COLUMNS = 2**23, 64
_NOT_NUMERIC = ("categories", "text", "images")
# With categories, which of many nearly tied rows is the nearest depends on the arbitrary weight of
# a category, so a low recall is enough.
_RECALL_WITH_CATEGORIES = 0.4
# Among this many rows, one that is a little further than a true neighbour does almost as well.
_MANY_ROWS, _RECALL_OF_MANY_ROWS = 750_000, 0.5


class Encoded(NamedTuple):
    """Encoded rows and their encoder. Pass this as the data to set more options of the encoder."""

    encoder: Encoder
    rows: Rows
    # Whether the rows are in the caller's memory, which the caller may change later.
    borrowed: bool = False
    # Fits another encoder to the same data.
    encode_again: "Callable[[Encoder], Encoded] | None" = None
    # The data as it was given, if its rows are these.
    data: Any = None

    def for_nodes(self, rows: NDArray[np.intp], nodes: NDArray[Any]) -> "Encoded":
        """The `rows` under the names `nodes`. A position of -1 gives a blank row."""
        again = self.encode_again
        return Encoded(
            self.encoder,
            self.rows.for_nodes(rows, nodes),
            encode_again=again and (lambda encoder: again(encoder).for_nodes(rows, nodes)),
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """An undirected graph in which duplicate rows are one node, and views of the nodes' features.

    A graph without features has only the first two fields, and perhaps `degrees`.
    """

    backend: Backend
    # A row whose cells are all empty is similar to no other row. It has no node, but -1.
    node_of_row: NDArray[np.int32]
    features: View | None = None
    coordinates: View | None = None
    # These encode and compare new rows.
    encoder: Encoder | None = None
    metric: Metric | None = None

    # The next fields describe a nearest-neighbour graph. This is the share of mutual neighbours.
    reciprocity: float = 0.0
    # Finds the neighbours of new rows. A cluster has none.
    lookup: Lookup | None = None
    # For each node, the first of its near duplicates.
    copy_groups: NDArray[np.int32] | None = None
    # The connected components, before the nearby ones were joined by weak edges.
    islands: NDArray[np.int32] | None = None
    # Each node's first row.
    row_of_node: NDArray[np.intp] | None = None
    # The share of the true neighbours that the search found, if it was measured.
    recall: float | None = None
    # For words: the share of each node's text that is in words which other texts have.
    known: NDArray[Any] | None = None

    # The next fields describe a given graph with features. These are the coordinates, smoothed.
    smoothed: View | None = None
    # The features next to the mean of the neighbours' coordinates.
    beside_neighbors: View | None = None
    # The nodes whose own features can give them a label, even without an edge.
    has_features: NDArray[np.bool_] | None = None

    # The degrees and strengths of a given graph that was directed, with or without features.
    degrees: View | None = None

    # The representations of texts and images that are not the features themselves.
    others: tuple[ExtraView, ...] = ()
    # Each row's texts and paths, by column. They are for `explain`, and no model keeps them.
    cells: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of_edges(cls, backend: Backend, degrees: View | None = None) -> "Dataset":
        """The dataset of a graph without features."""
        return cls(backend, np.arange(backend.n_nodes, dtype=np.int32), degrees=degrees)

    def with_features(self, features: Table, seed: int, **fields: Any) -> "Dataset":
        """The same nodes, each with a row of `features`."""
        if self.backend.n_nodes == 0:
            return self
        dataset = replace(self, features=View(features, Identity()), **fields)
        coordinates = principal_coordinates(self.backend.map, features, seed, dataset.is_embedding)
        return replace(dataset, coordinates=coordinates)

    @property
    def is_embedding(self) -> bool:
        """Whether the features are like words or embeddings: wide, with the cosine metric."""
        is_wide = self.features is not None and self.features.table.shape[1] > N_COORDINATES
        return is_wide and self.metric is not None and self.metric.unit_rows

    @property
    def has_given_edges(self) -> bool:
        """Whether the graph is the user's, so that an edge need not join similar nodes."""
        return self.features is None or self.smoothed is not None

    @property
    def is_local_knn_graph(self) -> bool:
        """Whether the graph is one of nearest neighbours, and in this process."""
        return self.lookup is not None and isinstance(self.backend, LocalBackend)

    @property
    def is_large(self) -> bool:
        """Whether reading the features of all nodes costs more than cross-validation does."""
        return self.features is not None and math.prod(self.features.table.shape) >= _LARGE

    @property
    def columns(self) -> View:
        """The view for candidates that look at single columns, such as trees."""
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
            use.kind in _NOT_NUMERIC and use.n_features for use in encoder.columns.values()
        )

    @property
    def is_content(self) -> bool:
        """Whether the features are nothing but texts, images or an embedding."""
        return self.encoder is not None and (self.encoder.has_only_content or self.is_embedding)

    @property
    def has_pixels(self) -> bool:
        """Whether the features are like pixels: many columns of one unit."""
        is_wide = self.features is not None and self.columns.table.shape[1] >= _MANY_COLUMNS
        return is_wide and not self.has_mixed_columns

    @property
    def n_rows(self) -> NDArray[np.int64]:
        """How many rows each node stands for."""
        return np.bincount(self.node_of_row + 1, minlength=self.backend.n_nodes + 1)[1:]

    def first_rows(self) -> NDArray[np.intp]:
        """The first row of each node."""
        return np.arange(self.backend.n_nodes) if self.row_of_node is None else self.row_of_node

    def nodes_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """The distinct nodes of these rows, in ascending order."""
        return np.setdiff1d(self.node_of_row[rows], [-1]).astype(np.intp)

    def sample_of_nodes(self, size: int) -> NDArray[np.intp]:
        """The nodes of at most `size` random rows, in ascending order."""
        nodes = self.node_of_row[self.node_of_row >= 0].astype(np.intp)
        return np.sort(np.random.default_rng(0).choice(nodes, min(size, len(nodes)), replace=False))

    def empty_shares(self, nodes: NDArray[Any]) -> NDArray[np.float64]:
        """For each of `nodes`, the share of a table's columns that are empty."""
        encoder = self.encoder
        columns = {} if encoder is None else encoder.columns
        if sum(use.n_empty > 0 for use in columns.values()) < 2 or len(nodes) == 0:
            return np.zeros(len(nodes))
        assert encoder is not None
        assert self.features is not None
        rows, empty = self.features.table[nodes], encoder.empty_row()
        assert empty is not None
        is_empty = rows[:, : empty.shape[1]] == empty.astype(rows.dtype)
        return np.mean([is_empty[:, f].all(axis=1) for f in encoder.features_by_column.values()], 0)

    def groups(self, nodes: NDArray[Any]) -> NDArray[np.int32]:
        """A number for each of `nodes`, which near duplicates share."""
        return nodes if self.copy_groups is None else self.copy_groups[nodes]

    def neighbors_of_rows(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        """For each of the distinct `rows`, a mask of the rows that it has an edge to.

        A node's edges belong to its first row, and its other rows are joined to that one.
        """
        nodes, firsts = self.node_of_row, self.first_rows()
        first_of_row = np.append(firsts, -1)[nodes]
        own = rows[first_of_row[rows] == rows]
        edges = self.backend.neighbors(nodes[own].astype(np.intp)).tocoo()
        copies = np.flatnonzero((nodes >= 0) & (first_of_row != np.arange(len(nodes))))
        sources = np.concatenate([own[edges.row], copies, first_of_row[copies]])
        targets = np.concatenate([firsts[edges.col], first_of_row[copies], copies])
        mask = sparse.csr_array(
            (np.ones(len(sources), bool), (sources, targets)), (len(nodes),) * 2
        )
        return mask[rows]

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
    other function it is a plain `Graph`, in which a duplicate has one edge, to its first row.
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
        return replace(graph.dataset, backend=graph.dataset.backend.with_runtime(runtime))
    return Dataset.of_edges(LocalBackend(graph, runtime))


def as_undirected(graph: Graph, runtime: Runtime) -> Graph:
    """The graph with its edges leading both ways. If they did not, it keeps the degrees."""
    if not graph.directed:
        return graph
    undirected = graph.to_undirected(n_jobs=runtime.n_threads)
    backend = LocalBackend(undirected, Runtime(runtime.n_threads))
    return _with_dataset(undirected, graph.nodes, Dataset.of_edges(backend, degrees_of(graph)))


def with_node_features(
    graph: Graph,
    rows: Rows,
    encoder: Encoder,
    metric: Metric,
    seed: int,
    runtime: Runtime,
) -> FeatureGraph:
    """An undirected graph together with a row of features for each node."""
    degrees = graph.dataset.degrees if isinstance(graph, FeatureGraph) else None
    backend = LocalBackend(graph, Runtime(runtime.n_threads))
    dataset = Dataset.of_edges(backend, degrees).with_features(
        rows.values,
        seed,
        encoder=encoder,
        metric=metric,
        cells=rows.cells,
        has_features=~rows.blank & has_nonzero_feature(rows.values),
        others=tuple(
            ExtraView(name, values, SearchOptions(distance, seed), LocalEngine(runtime.n_threads))
            for name, (values, distance) in rows.others.items()
        ),
    )
    if dataset.coordinates is not None:
        dataset = replace(
            dataset,
            smoothed=smoothed(dataset.coordinates, graph),
            beside_neighbors=beside_neighbors(rows.values, dataset.coordinates, graph),
        )
    return _with_dataset(graph, graph.nodes, dataset)


def build_dataset(
    encoded: Encoded, options: SearchOptions, engine: Engine, graph: NeighborGraph | None = None
) -> Dataset:
    """The dataset of encoded rows, on one machine or on a cluster.

    `graph` is the neighbour graph of the rows, if the caller has one.
    """
    encoder, rows, borrowed, *_ = encoded
    filled = np.flatnonzero(~rows.blank)
    if graph is None:
        has_categories = any(use.kind == "categories" for use in encoder.columns.values())
        rough = _RECALL_OF_MANY_ROWS if len(filled) >= _MANY_ROWS else True
        options = options._replace(
            metric=metric_for(encoder, options.metric),
            rough=_RECALL_WITH_CATEGORIES if has_categories else rough,
        )
        searched = Features(engine.take(rows.values, filled), filled) if rows.blank.any() else rows
        graph = engine.search(searched, options, copy=borrowed)
    node_of_row = np.full(len(rows.blank), -1, np.int32)
    node_of_row[filled] = graph.node_of_row
    first_rows = filled[graph.row_of_node]
    others = tuple(
        ExtraView(
            name, engine.take(values, first_rows), SearchOptions(metric, options.seed), engine
        )
        for name, (values, metric) in rows.others.items()
    )
    return Dataset(graph.backend, node_of_row).with_features(
        graph.features,
        options.seed,
        encoder=encoder,
        metric=graph.metric,
        cells=rows.cells,
        reciprocity=graph.reciprocity,
        copy_groups=graph.copy_groups,
        islands=graph.islands,
        lookup=graph.lookup,
        row_of_node=first_rows,
        recall=graph.recall,
        known=None if rows.known is None else rows.known[first_rows],
        others=others,
    )


def metric_for(encoder: Encoder, metric: str) -> str:
    """The distance between rows. Texts or images without other columns have their own."""
    return encoder.distance if encoder.has_only_content else metric


def has_nonzero_feature(values: Any) -> NDArray[np.bool_]:
    """Whether each node has a feature that is not 0."""
    return np.diff(values.indptr) > 0 if sparse.issparse(values) else values.any(axis=1)


def graph_by_row(dataset: Dataset, names: NDArray[Any], runtime: Runtime) -> FeatureGraph:
    """The graph of a local dataset that was built from rows, with a node for every row."""
    firsts = np.zeros(0, np.intp) if dataset.row_of_node is None else dataset.row_of_node
    graph = graph_of_rows(dataset.graph, firsts, dataset.node_of_row, runtime)
    return _with_dataset(graph, names, dataset)


def _with_dataset(graph: Graph, nodes: NDArray[Any], dataset: Dataset) -> FeatureGraph:
    result = FeatureGraph._from_csr(graph.csr, directed=False, nodes=nodes)
    result.dataset = dataset
    return result

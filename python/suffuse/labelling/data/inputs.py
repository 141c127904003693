"""What `label` and its siblings take as data: features, a graph, or a graph with features."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.annotations import is_anndata
from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.results import index_names
from suffuse._base.runtime import Runtime
from suffuse.affinity import METHODS, NeighborIndex, check_search, make_metric
from suffuse.encoding import (
    Encoder,
    Rows,
    column_name,
    column_names,
    is_frame,
    names_in_use,
    records,
    representation,
    scale_for,
    split_target,
)
from suffuse.graph import Graph, as_graph, counts_up, for_nodes_of, is_graph, without_index
from suffuse.labelling.data.dataset import (
    Dataset,
    FeatureGraph,
    as_undirected,
    build_dataset,
    graph_by_row,
    metric_for,
    with_node_features,
)
from suffuse.labelling.data.dataset import Encoded as Encoded
from suffuse.labelling.data.engine import LocalEngine, SearchOptions
from suffuse.labelling.data.join import column_by_node, join_rows
from suffuse.labelling.data.screening import screen_columns
from suffuse.targets import Labels, as_labels, long_columns, vote_columns


@dataclass(frozen=True)
class GraphOptions:
    """How data becomes a graph."""

    scale: str
    metric: str
    k: int | None
    neighbors: str
    seed: int
    runtime: Runtime
    embed: Any = None
    # If there are any, only these columns are used, and none of them is left out.
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_choice("neighbors", self.neighbors, METHODS)
        check_search(self.metric, self.neighbors, self.seed)
        Encoder(self.scale)

    def encoder(self, target: str | None) -> Encoder:
        return Encoder(
            self.scale, metric=self.metric, columns=self.columns, target=target, embed=self.embed
        )


@dataclass(frozen=True, eq=False)
class ValidatedInput:
    """Validated data. The graph is built later, so that bad labels are refused before that."""

    source: Graph | NeighborIndex | Encoded
    node_features: Encoded | None
    options: GraphOptions

    @property
    def nodes(self) -> NDArray[Any]:
        source = self.source
        return np.asarray((source.rows if isinstance(source, Encoded) else source).nodes)

    @property
    def filled(self) -> NDArray[np.intp]:
        """The rows that have any feature, or all nodes."""
        if isinstance(self.source, Encoded):
            return np.flatnonzero(~self.source.rows.blank)
        if isinstance(self.source, FeatureGraph):
            return np.flatnonzero(self.source.dataset.node_of_row >= 0)
        return np.arange(len(self.nodes))

    def for_labels(self, labels: Labels) -> "ValidatedInput":
        """The same data, without the columns that cannot help the rows which `labels` leave."""
        if isinstance(self.source, Encoded):
            return replace(self, source=screen_columns(self.source, labels))
        if self.node_features is None:
            return self
        return replace(self, node_features=screen_columns(self.node_features, labels))

    def items(self, dataset: Dataset, rows: NDArray[np.intp]) -> list[Any]:
        """The `rows` as `ask` sees them: texts or paths, dictionaries, vectors or node names."""
        data = self.source.data if isinstance(self.source, Encoded) else None
        columns = {} if dataset.encoder is None else dataset.encoder.columns
        used = names_in_use(columns)
        if len(used) == 1 and dataset.cells and not dataset.has_given_edges:
            return list(dataset.cells[used[0]][rows])
        if is_frame(data):
            return records(data, rows, used)
        if data is None:
            return list(self.nodes[rows].tolist())
        return list(
            sparse.csr_array(data)[rows] if sparse.issparse(data) else np.asarray(data)[rows]
        )

    def graph(self) -> Graph:
        """The undirected graph with one node per row. `dataset_of` gives its dataset."""
        source, options = self.source, self.options
        seed, runtime = options.seed, options.runtime
        engine = LocalEngine(runtime.n_threads)
        search = SearchOptions(
            options.metric, seed, options.k, options.neighbors, progress=runtime.bar is not None
        )
        if isinstance(source, Encoded):
            built = graph_by_row(build_dataset(source, search, engine), source.rows.nodes, runtime)
            built._index_names = index_names(source.data)
            return built
        if isinstance(source, NeighborIndex):
            encoder = Encoder("none").fit(source.features[:1, : source.metric_space.n_columns])
            rows = Rows(source.features, source.nodes, np.zeros(len(source.nodes), bool))
            found = engine.graph_of(source, copy=True)
            dataset = build_dataset(Encoded(encoder, rows), search, engine, found)
            return graph_by_row(dataset, source.nodes, runtime)
        graph = as_undirected(source, runtime)
        if self.node_features is None:
            return graph
        encoder, rows, borrowed, *_ = self.node_features
        metric = replace(
            make_metric(metric_for(encoder, options.metric)), n_columns=rows.values.shape[1]
        )
        values = metric.read_queries(rows, "features").values
        rows = replace(rows, values=values.copy() if borrowed else values)
        return with_node_features(graph, rows, encoder, metric, seed, runtime)


def read_data(
    data: Any,
    y: Any,
    features: Any,
    options: GraphOptions,
    groups: Any = None,
    votes: Any = None,
    **reading: Any,
) -> tuple[ValidatedInput, Labels]:
    """The validated data and its labels. `reading` has the other arguments of `as_labels`."""
    if is_anndata(data):
        return _read_cells(data, y, features, options, groups, votes, reading)
    has_neighbors = is_graph(data) or isinstance(data, NeighborIndex)
    if options.k is not None and has_neighbors:
        raise InputError(
            f"k is {options.k}, but data has its neighbours already",
            "k is for features",
            code="bad_argument",
        )
    if features is not None and not is_graph(data):
        raise InputError(
            "features describes the nodes of a graph, but data is no graph", code="bad_argument"
        )
    if options.embed is not None and has_neighbors and features is None:
        raise InputError(
            "embed is for texts and images, but data is a graph without features",
            code="bad_argument",
        )
    frame = features if has_neighbors else data
    # Both `y` and `groups` may name a column, which is then no feature.
    given: dict[Any, Any] = {"y": y, "groups": groups}
    names = {argument: name for argument, name in given.items() if isinstance(name, str)}
    given |= {argument: _column(frame, argument, name) for argument, name in names.items()}
    is_read_from_data = isinstance(y, Labels) and _is_column(data, y.column)
    encoder = options.encoder(y.column if is_read_from_data else names.get("y"))
    if "groups" in names:
        encoder = encoder.without({column_name(frame, groups): "groups"})
    sources: dict[Any, Any] = {}
    if (listed := _as_column_names(votes, frame)) is not None:
        sources = {column_name(frame, name): _column(frame, "votes", name) for name in listed}
        names |= {("votes", source): source for source in sources}
    elif votes is not None:
        sources = vote_columns(votes)
    is_long = long_columns(sources) is not None
    given |= {} if is_long else {("votes", source): each for source, each in sources.items()}
    # Columns of votes are no features, however they were passed, since new rows will lack them.
    voters = [*sources, *(y.votes.sources if isinstance(y, Labels) and y.votes else ())]
    encoder = encoder.without({s: "votes" for s in voters if not is_long and _is_column(frame, s)})
    if is_graph(data):
        data = as_graph(data, options.runtime)
        # If the features have an index, the labels are aligned by it.
        if not _has_index(features):
            given = {argument: for_nodes_of(data, each) for argument, each in given.items()}
    elif not _has_index(data):
        given = {argument: without_index(each) for argument, each in given.items()}
    if features is not None:
        index = features.index if hasattr(features, "iloc") else None
        features = encode(features, "features", encoder, options.runtime)
        data, order = join_rows(data, features.rows.nodes, index)
        if order is not None:
            features = features.for_nodes(order, data.nodes)
            given |= {argument: column_by_node(given[argument], order) for argument in names}
    if not has_neighbors:
        data = encode(data, "data", encoder, options.runtime)
    validated = ValidatedInput(data, features, options)
    if sources and not is_long:
        votes = {source: given["votes", source] for source in sources}
    labels = as_labels(given["y"], validated.nodes, groups=given["groups"], votes=votes, **reading)
    return validated.for_labels(labels), labels


def _read_cells(
    adata: Any, y: Any, features: Any, options: GraphOptions, groups: Any, votes: Any, reading: Any
) -> tuple[ValidatedInput, Labels]:
    """`read_data` for an `AnnData`. Names are those of columns of `obs`, which are no features."""
    obs, target = adata.obs, y if isinstance(y, str) else None
    y, groups = (split_target(obs, x, "obs") if isinstance(x, str) else x for x in (y, groups))
    if (listed := _as_column_names(votes, obs)) is not None:
        votes = {name: split_target(obs, name, "obs") for name in listed}
    if is_frame(data := representation(adata, features)):
        scale = scale_for(data, options.scale)
        options = replace(options, scale=scale, columns=tuple(column_names(data)))
    validated, labels = read_data(data, y, None, options, groups, votes, **reading)
    return validated, replace(labels, column=target or labels.column)


def graph_of(
    data: Any,
    *,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Graph:
    """The `graph` that a result of `label` would have, for callers that have no labels yet."""
    options = GraphOptions(scale, metric, k, neighbors, seed, Runtime(n_jobs, progress), embed)
    return read_data(data, None, features, options, allow_empty=True)[0].graph()


def encode(data: Any, argument: str, encoder: Encoder, runtime: Runtime | None = None) -> Encoded:
    """Fit `encoder` to `data` and encode it, unless it is encoded already."""
    if isinstance(data, Encoded):
        return data
    rows = encoder.fit_transform(data, argument, runtime)
    again = partial(encode, data, argument, runtime=runtime)
    if encoder.columns:
        return Encoded(encoder, rows, encode_again=again, data=data)
    if argument == "data":
        _warn_if_adjacency(data if sparse.issparse(data) else np.asarray(data))
    return Encoded(encoder, rows, _is_borrowed(rows.values, data), again, data)


def _as_column_names(votes: Any, frame: Any) -> list[str] | None:
    """A list of texts is one source's votes only if it has one for each row."""
    if isinstance(votes, str):
        return [votes]
    is_list = isinstance(votes, list | tuple) or type(votes).__name__ == "Index"
    if not (is_list and len(votes) and all(isinstance(name, str) for name in votes)):
        return None
    are_votes = not is_frame(frame) or len(votes) == len(frame)
    return None if are_votes and not all(_is_column(frame, n) for n in votes) else list(votes)


def _is_column(frame: Any, name: Any) -> bool:
    return is_frame(frame) and isinstance(name, str) and name in column_names(frame)


def _has_index(data: Any) -> bool:
    if isinstance(data, NeighborIndex):
        return not counts_up(data.nodes)
    return hasattr(data, "iloc")


def _column(data: Any, argument: str, name: str) -> Any:
    if not is_frame(data):
        raise InputTypeError(
            f"{argument} is {name!r:.60}, which would name a column, but there is no data frame",
            f"give a {'label' if argument == 'y' else 'group'} for each row",
            code="bad_type",
        )
    return split_target(data, name)


def _is_borrowed(values: Any, data: Any) -> bool:
    if sparse.issparse(values):
        return True
    return _can_change(values) and np.may_share_memory(values, data)


def _can_change(array: Any) -> bool:
    """A read-only array can change if it is a view of a writable one, as those of pandas are."""
    return isinstance(array, np.ndarray) and (array.flags.writeable or _can_change(array.base))


def _warn_if_adjacency(matrix: Any) -> None:
    if _looks_like_adjacency(matrix):
        warn(
            "data is square, symmetric and not negative, and is read as one row of features per "
            "point",
            "if it is an adjacency matrix, pass Graph(data)",
            code="looks_like_adjacency",
        )


def _looks_like_adjacency(matrix: Any) -> bool:
    if matrix.ndim != 2 or not 2 <= matrix.shape[0] == matrix.shape[1]:
        return False
    matrix = sparse.csr_array(matrix, dtype=float) if sparse.issparse(matrix) else matrix
    if matrix.min() < 0:
        return False
    slack = 1e-6 * matrix.max()
    if sparse.issparse(matrix):
        return bool(abs(matrix - matrix.T).max() <= slack)
    return all(
        np.abs(1.0 * matrix[i, i:] - matrix[i:, i]).max() <= slack for i in range(len(matrix))
    )

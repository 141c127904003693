"""`find_clusters`: encode the data, search for clusters, and describe them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.annotations import is_anndata
from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError
from suffuse._base.results import Result, read_only
from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse._base.wording import count
from suffuse.affinity import METHODS, check_search
from suffuse.cluster._find_clusters.describe import (
    best_connected_nodes,
    describe_clusters,
    nearest_to_means,
)
from suffuse.cluster._find_clusters.search import Search
from suffuse.cluster._find_clusters.topics import joined
from suffuse.encoding import (
    Encoder,
    Representation,
    Rows,
    as_table,
    is_image_list,
    plain_texts,
    representation,
    scale_for,
    split_words,
)
from suffuse.graph import is_graph, undirected

_SHOWN = 60
_FEW_COLUMNS, _PROSE_WORDS = 2, 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clusters(Result):
    """The clusters of rows or nodes. Printing the result describes each cluster.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Numbered from 0 in order of first appearance. The label is -1 for a row of empty cells, a
        node without edges, and a node in a minor component of fewer than 5 nodes.
    n_clusters : int
        1 if the data has no clusters.
    typical : tuple of ndarray
        For each cluster, the positions of up to three rows nearest its centre, or of the nodes
        with the most weight inside it.
    typical_texts : tuple of tuple of str
        The texts of those rows, if the data has a column of text.
    traits : tuple of tuple of str
        For each cluster, up to five columns, categories or words that distinguish it, the
        strongest first.
    """

    labels: NDArray[np.intp]
    n_clusters: int
    typical: tuple[NDArray[np.intp], ...]
    typical_texts: tuple[tuple[str, ...], ...]
    traits: tuple[tuple[str, ...], ...]

    @property
    def has_clusters(self) -> bool:
        """Whether there is more than one cluster."""
        return self.n_clusters > 1

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of rows in each cluster."""
        return np.bincount(self.labels[self.labels >= 0])

    def describe(self, cluster: int) -> str:
        """Describe one cluster in a line: its size, its traits and its typical rows."""
        texts = (" ".join(text[: 4 * _SHOWN].split()) for text in self.typical_texts[cluster])
        shown = [repr(text if len(text) <= _SHOWN else f"{text[:_SHOWN]}...") for text in texts]
        typical = ", ".join(shown or map(str, self.nodes[self.typical[cluster]].tolist()))
        parts = (count(self.sizes[cluster], "row"), ", ".join(self.traits[cluster]))
        return "; ".join([*filter(None, parts), f"typical: {typical}"])

    def __str__(self) -> str:
        if not self.has_clusters:
            return "No clusters: the data is one group"
        return "\n".join(f"{c}: {self.describe(c)}" for c in range(self.n_clusters))

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"cluster": self.labels}

    def _summary(self) -> dict[str, object]:
        facts = {"n_clusters": self.n_clusters, "has_clusters": self.has_clusters}
        return super()._summary() | facts


def find_clusters(
    data: Any,
    n_clusters: int | None = None,
    *,
    features: str | None = None,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
) -> Clusters:
    """Cluster rows or nodes, choose the number of clusters, and describe each one.

    A cluster is a part of the neighbour graph, of any shape, that is cheaper to separate from the
    rest than to split in two. In many dimensions, as for texts, groups overlap too much for that,
    and are found as communities. Data without either gives one cluster.

    Parameters
    ----------
    data : array, data frame, sparse matrix, list of texts or of paths of images, or graph
        A matrix always counts as features: wrap an adjacency matrix in `Graph`.
    n_clusters : int, optional
        The exact number of clusters. By default it is chosen from the data.
    features : str, optional
        If `data` is an `AnnData`, its representation or graph, as in `label`.
    scale, embed, metric, neighbors
        As in `label`.
    k : int, optional
        The number of neighbours of each row; by default 15, and fewer for under 90 rows.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.find_clusters([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]).labels.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    runtime = Runtime(n_jobs)
    check_search(metric, check_choice("neighbors", neighbors, METHODS), seed)
    for name, value in (("n_clusters", n_clusters), ("k", k)):
        if value is not None:
            check_integer(name, value, 1)
    search = Search(n_clusters, metric, k, neighbors, seed, n_jobs)
    columns: list[str] = []
    if is_anndata(data):
        if not is_graph(data := representation(data, features)):
            scale, columns = scale_for(data, scale), list(data.columns)
    elif features is not None:
        raise InputError(
            "features names a part of an AnnData, but data is none", code="bad_argument"
        )
    encoder = Encoder(scale, metric=metric, columns=columns, embed=embed)
    if not is_graph(data):
        rows = encoder.fit_transform(data, "data", runtime)
        clusters = cluster_encoded(encoder, rows, data, search)
        return clusters._named_as(data, is_image_list(data, encoder.columns))
    if k is not None or embed is not None:
        raise InputError(
            "k and embed are for features, but data is a graph", code="conflicting_arguments"
        )
    graph = undirected(data, n_jobs)
    labels = search.in_graph(graph)
    typical = best_connected_nodes(graph.to_scipy(), labels)
    return _result(graph.nodes, labels, typical, ((),) * len(typical), [()] * len(typical))


@one_blas_thread
def cluster_encoded(encoder: Encoder, rows: Rows, data: Any, search: Search) -> Clusters:
    """Cluster the `rows` into which `encoder` has already encoded `data`."""
    filled, labels = np.flatnonzero(~rows.blank), np.full(len(rows.blank), -1)
    own = rows.take(filled) if rows.blank.any() else rows
    texts = [name for name in own.cells if encoder.columns[name].kind == "text"]
    for values, metric in _features(encoder, own, texts, Runtime(search.n_jobs)):
        labels[filled] = found = replace(search, metric=metric).in_rows(values)
        if found.any():
            break
    cells: dict[str, Any] = dict(own.cells)
    cells |= {name: plain_texts([cell or "" for cell in cells[name]]) for name in texts}
    if names := [name for name, use in encoder.columns.items() if use.kind == "categories"]:
        table = as_table(data)
        for name in names:
            column = data if table is None else table[name].to_pylist()
            cells[name] = np.asarray(column, object)[filled]
    typical = nearest_to_means(values, found)
    traits = describe_clusters(encoder, own.values, cells, found)
    shown = cells[max(texts, key=lambda name: sum(map(len, cells[name])))] if texts else None
    examples = [() if shown is None else tuple(shown[row] for row in each) for each in typical]
    return _result(rows.nodes, labels, [filled[each] for each in typical], traits, examples)


def _features(
    encoder: Encoder, rows: Rows, texts: list[str], runtime: Runtime
) -> Iterator[Representation]:
    """What to cluster, in the order in which to try it.

    Beside prose, or a few other columns, texts are tried alone first. Otherwise any category,
    such as the agent who answered, would be the clearest structure. So would the customers' names,
    which is why prose goes without the shorter texts.
    """
    features, others = Representation(rows.values, encoder.distance), rows.others
    if len(encoder.features_by_column) == 1:
        # Beside LSA topics, the words themselves add nothing.
        has_embedding = encoder.settings.embed is not None
        yield joined([features, *others.values()], runtime) if has_embedding else features
        return
    n_others = len(encoder.features_by_column) - len(texts)
    prose = [name for name in texts if _is_prose(rows.cells[name])]
    if prose or (texts and n_others <= _FEW_COLUMNS):
        own = [each for key, each in others.items() if key.partition(" of ")[2] in (prose or texts)]
        yield joined(own, runtime)
    yield features


def _is_prose(cells: NDArray[Any]) -> bool:
    sample = [cell[:200] for cell in cells[:: len(cells) // 200 + 1] if cell]
    return sum(map(len, split_words(sample))) >= _PROSE_WORDS * max(len(sample), 1)


def _result(
    nodes: NDArray[Any],
    labels: NDArray[np.intp],
    typical: list[NDArray[np.intp]],
    traits: tuple[tuple[str, ...], ...],
    examples: Sequence[tuple[str, ...]],
) -> Clusters:
    return Clusters(
        nodes=nodes,
        labels=labels,
        n_clusters=len(typical),
        typical=tuple(map(read_only, typical)),
        typical_texts=tuple(examples),
        traits=traits,
    )

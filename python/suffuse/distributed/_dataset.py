"""The dataset of the main job, from edges or encoded rows on a cluster."""

from dataclasses import dataclass, replace
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.affinity import BRIDGE, ONE_SIDED, choose_k, make_metric, max_edge_length
from suffuse.distributed._backend import Cluster, Table
from suffuse.distributed._edges import Survey, survey
from suffuse.distributed._encoding import EncodedBlocks
from suffuse.distributed._graph import partition
from suffuse.distributed._knn_graph import Search
from suffuse.distributed._search.distinct import distinct_rows
from suffuse.distributed._search.islands import bridges
from suffuse.graph import Names
from suffuse.labelling import Dataset


@dataclass(frozen=True)
class Options:
    """How data becomes a graph in blocks."""

    search: Search
    k: int | None
    directed: bool
    n_blocks: int | None
    runtime: Runtime


@dataclass(frozen=True, eq=False)
class Data:
    """Validated data. Its graph is built apart, so that bad labels are refused before that."""

    source: Survey | EncodedBlocks
    options: Options
    index: Names | None = None  # a frame's, if it tells the rows apart

    @property
    def nodes(self) -> Names:
        source = self.source
        if self.index is not None:
            return self.index
        return source.nodes if isinstance(source, Survey) else np.arange(source.n_rows)

    def dataset(self) -> tuple[Dataset, dict[str, Any]]:
        """The dataset, and the `recall` and `columns` of its features."""
        if isinstance(self.source, Survey):
            return Dataset.of_edges(self._backend(self.source)), {"recall": None, "columns": {}}
        search = self.options.search
        rows, node_of_row = distinct_rows(self.source.blocks, search.metric)
        # The mutual graph plus a share of the whole one, in which an end gives half an edge.
        found = search.edges(rows, self._k(len(rows)), None, ONE_SIDED / 2, (1 + ONE_SIDED) / 2)
        far = max_edge_length(found.longest, make_metric(search.metric))
        edges = _with_bridges(found.edges, bridges(rows, found.edges, far, search.seed))
        backend = self._backend(survey(edges, Client.current(), np.arange(len(rows))))
        table = Table.of(rows.blocks, rows.starts, rows.n_columns, rows.dtype)
        dataset = Dataset(backend, node_of_row).with_features(
            table, search.seed, encoder=self.source.encoder, reciprocity=found.reciprocity
        )
        return dataset, {"recall": found.recall, "columns": self.source.encoder.columns}

    def _k(self, n_distinct: int) -> int | None:
        """A `k` that suits the rows also suits the fewer distinct ones."""
        return min(choose_k(self.options.k, len(self.nodes) - 1), n_distinct - 1) or None

    def _backend(self, edges: Survey) -> Cluster:
        options = self.options
        graph = partition(
            edges,
            directed=options.directed,
            hears="both",
            n_blocks=options.n_blocks,
            n_jobs=options.search.n_jobs,
        )
        # The blocks hold W + W^T, for which the solver may take conjugate gradients.
        graph = replace(graph, layout=replace(graph.layout, directed=False))
        return Cluster(graph, options.runtime)


def _with_bridges(edges: dd.DataFrame, pairs: Any) -> dd.DataFrame:
    """A bridge counts as the last neighbour of one of its ends, and much less."""
    last = _core.affinity.neighbor_weights(np.ones((1, 1)), None, Runtime(1)).item()
    added = pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=BRIDGE * last / 2)
    return dd.concat([edges, dd.from_pandas(added, npartitions=1)])

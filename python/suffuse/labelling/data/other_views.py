"""The representations of texts and images that stand beside a dataset's features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffuse._base.runtime import Runtime
from suffuse.affinity import Lookup, Metric, NeighborIndex, graph_of_rows, mutual_graph
from suffuse.encoding import Rows
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Positions, map_blocks
from suffuse.labelling.data.coordinates import principal_coordinates
from suffuse.labelling.data.views import Identity, NewRows, Transform, View


@dataclass(frozen=True, eq=False)
class ViewTransform(Transform, kind="of other", keys="name extension metric"):
    """An transform that reads the representation `name` in place of the features."""

    name: str
    transform: Transform
    # What prepares the rows for a search.
    metric: Metric | None = None

    def apply(self, new: NewRows) -> Any:
        values = new.others[self.name].values
        if self.metric is not None:
            values = self.metric.read_queries(values, "data").values
        return self.transform.apply(NewRows(values, new.runtime))


@dataclass(frozen=True, eq=False)
class ExtraView:
    """A representation of the nodes. Its graph is built only if a candidate asks for it."""

    name: str
    table: Any
    metric: str
    seed: int
    n_threads: int

    @property
    def view(self) -> View:
        return View(self.table, ViewTransform(self.name, Identity()))

    @cached_property
    def coordinates(self) -> View:
        table, transform = principal_coordinates(
            map_blocks, self.table, self.seed, self.metric == "cosine"
        )
        return View(table, ViewTransform(self.name, transform))

    @cached_property
    def neighbors(self) -> tuple[Graph, Lookup, Positions]:
        """The graph of all nodes; the lookup of the distinct ones, and which nodes those are."""
        index = NeighborIndex(
            self.table,
            metric=self.metric,
            merge=True,
            expect_new_rows=False,
            seed=self.seed,
            n_jobs=self.n_threads,
        )
        runtime = Runtime(self.n_threads)
        graph, firsts = mutual_graph(index, runtime)[0], index.row_of_node
        lookup = Lookup.of(index, index.features[firsts], graph)
        return (
            graph_of_rows(graph, firsts, index.node_of_row, runtime),
            lookup,
            firsts.astype(np.intp),
        )


def other_views(
    rows: Rows, nodes: Positions | slice, seed: int, n_threads: int
) -> tuple[ExtraView, ...]:
    """The other representations of `rows`, of which these are the `nodes`."""
    return tuple(
        ExtraView(name, values[nodes], metric, seed, n_threads)
        for name, (values, metric) in rows.others.items()
    )

"""The representations of texts and images that a dataset has in addition to its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffuse._base.features import Features
from suffuse.affinity import Metric
from suffuse.labelling.data.backend import Backend, Table
from suffuse.labelling.data.coordinates import principal_coordinates
from suffuse.labelling.data.engine import Engine, NeighborGraph, SearchOptions
from suffuse.labelling.data.views import Identity, NewRows, Transform, View


@dataclass(frozen=True, eq=False)
class ViewTransform(Transform, kind="view_transform", keys="name transform metric"):
    """A transform that reads the representation `name` in place of the features."""

    name: str
    transform: Transform
    # If the transform searches for neighbours, this prepares the rows for the search.
    metric: Metric | None = None

    def apply(self, new: NewRows) -> Any:
        values = new.others[self.name].values
        if self.metric is not None:
            values = self.metric.read_queries(values, "data").values
        return self.transform.apply(NewRows(values, new.runtime))


@dataclass(frozen=True, eq=False)
class ExtraView:
    """One representation of a text or image column. Its graph is built only on demand."""

    name: str
    table: Table
    options: SearchOptions
    engine: Engine

    @property
    def view(self) -> View:
        return View(self.table, ViewTransform(self.name, Identity()))

    @cached_property
    def coordinates(self) -> View:
        table, transform = principal_coordinates(
            self.engine.map, self.table, self.options.seed, self.options.metric == "cosine"
        )
        return View(table, ViewTransform(self.name, transform))

    @cached_property
    def neighbors(self) -> NeighborGraph:
        """The graph of the nodes that are distinct in this representation."""
        rows = Features(self.table, np.arange(self.table.shape[0]))
        return self.engine.search(rows, self.options, copy=False)

    @cached_property
    def backend(self) -> Backend:
        """The same graph on all nodes of the dataset."""
        return self.engine.with_duplicates(self.neighbors)

"""Class probabilities that are too many to store, and are computed when they are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffuse.labelling.data.backend import Matrix, Table, map_blocks

_MAX_WIDTH = 1024


@dataclass(frozen=True, eq=False)
class LazyPredictions:
    """The table that `predict` gives for the rows of `tables`."""

    predict: Callable[..., Matrix]
    tables: tuple[Table, ...]
    n_threads: int

    def __getitem__(self, nodes: Any) -> Matrix:
        tables = (table[nodes] for table in self.tables)
        return map_blocks(self.predict, *tables, n_threads=self.n_threads)

    @cached_property
    def best(self) -> Matrix:
        """For each node: its most probable class, that probability, and its possible classes."""

        def of_block(*rows: Any) -> Matrix:
            proba = self.predict(*rows)
            codes, n_possible = proba.argmax(axis=1), np.full(len(proba), proba.shape[1])
            if proba.min() == 0:
                n_possible = np.count_nonzero(proba, axis=1)
            return np.column_stack([codes, proba[np.arange(len(codes)), codes], n_possible])

        # The products with so many columns are slow on very few rows.
        width = min(self[:1].size, _MAX_WIDTH)
        return map_blocks(of_block, *self.tables, n_threads=self.n_threads, width=width)

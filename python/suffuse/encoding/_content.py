"""What texts and images share: a cell is too rich for a few features, so it has representations."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base.projection import Projection, fit_projection
from suffuse.encoding._embedder import Embedder, Medium
from suffuse.encoding._kind import Block, Column, Kind
from suffuse.encoding._report import Representation

_SUMMARY_LENGTH = 24
_SAMPLE = 3000


class Distinct(NamedTuple):
    """A column's distinct cells, sorted, and each row's place among them, or -1."""

    items: list[str]
    places: NDArray[np.intp]

    @classmethod
    def of(cls, column: Column) -> "Distinct":
        spellings = column.text.dictionary
        items = spellings.unique().drop_null().sort()
        places = column.for_each_row(np.asarray(pc.index_in(spellings, items).fill_null(-1)), -1)
        return cls(items.to_pylist(), places).in_rows(column.filled)

    def in_rows(self, rows: NDArray[np.bool_]) -> "Distinct":
        """Only the cells of these rows. The others count as empty."""
        places = np.full(len(rows), -1)
        used, places[rows] = np.unique(self.places[rows], return_inverse=True)
        return Distinct([self.items[place] for place in used], places)

    def cells(self) -> NDArray[Any]:
        """Each row's cell, or None."""
        return np.array([*self.items, None], object)[self.places]


@dataclass(frozen=True, kw_only=True)
class Content(Kind):
    """A column with one or more representations, the best first: any embedding, then its own.

    Beside other columns its features are a `summary`: the principal components of the best, which
    count as one column. On its own it needs none.
    """

    medium: ClassVar[Medium]
    measured = False
    embedder: Embedder | None = None
    embedding_length: int = 0
    summary: Projection | None = None

    @abstractmethod
    def represent(self, column: Column) -> Block:
        """The representations that need no pretrained model."""

    def for_embedder(self, cells: list[str], column: Column) -> list[str]:
        """What the embedder is given for these cells."""
        return cells

    def transform(self, column: Column) -> Block:
        return self._with_summary(self._with_embedding(column, self.represent(column)))

    def embedded(self, embedder: Embedder, column: Column, block: Block) -> tuple[Self, Block]:
        """This kind and its `block`, with an embedding."""
        kind = replace(self, embedder=embedder)
        block = kind._with_embedding(column, block)
        return replace(kind, embedding_length=_best(block).values.shape[1]), block

    def summarised(self, block: Block) -> tuple[Self, Block]:
        """This kind and its `block`, with a summary."""
        best, rng = _best(block), np.random.default_rng(0)
        assert block.cells is not None
        # Sorted by their cells, so that the order of the rows changes nothing.
        rows = np.flatnonzero(~block.empty)
        rows = rows[np.argsort(block.cells[rows])]
        sample = best.values[rng.permutation(rows)[:_SAMPLE]]
        summary = fit_projection(sample, _SUMMARY_LENGTH, rng)
        # Names and ticket numbers share little, so their summary is short beside their length.
        length = 1.0 if best.metric == "cosine" else np.linalg.norm(sample.std(axis=0)) or 1.0
        kind = replace(self, summary=replace(summary, unit=float(length)))
        return kind, kind._with_summary(block)

    def _with_embedding(self, column: Column, block: Block) -> Block:
        if self.embedder is None:
            return block
        cells, places = Distinct.of(column).in_rows(~block.empty)
        vectors = np.zeros((0, self.embedding_length), np.float32)
        if cells:
            items = self.for_embedder(cells, column)
            vectors = self.embedder.embed(self.medium, items, column.runtime)
        embedding = Representation.of(vectors, places, "cosine")
        return replace(block, representations={"embedding": embedding, **block.representations})

    def _with_summary(self, block: Block) -> Block:
        if self.summary is None:
            return block
        values = self.summary(_best(block).values, np.float64)
        values[block.empty] = 0
        return replace(block, values=values)


def _best(block: Block) -> Representation:
    return next(iter(block.representations.values()))

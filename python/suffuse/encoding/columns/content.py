"""The base of the encoders for texts and images, whose cells need more than a few features."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse._base.projection import Projection, fit_projection
from suffuse.encoding._rows import Representation
from suffuse.encoding.columns.base import Column, ColumnEncoder, EncodedColumn, FitResult
from suffuse.encoding.pretrained.embedder import Embedder, Modality

_SUMMARY_WIDTH = 24
_SAMPLE_SIZE = 3000
# Entries of unit vectors that differ by less than this differ only by rounding.
_ROUNDING_ERROR = 1e-6


class UniqueCells(NamedTuple):
    """The sorted unique cells of a column, and each row's position among them, or -1."""

    items: list[str]
    positions: NDArray[np.intp]

    @classmethod
    def of(cls, column: Column) -> "UniqueCells":
        unique = column.text.dictionary
        items = unique.unique().drop_null().sort()
        positions = column.positions_in(items, unique)
        return cls(items.to_pylist(), positions).restrict_to(column.filled)

    def restrict_to(self, rows: NDArray[np.bool_]) -> "UniqueCells":
        """Keep only the cells of these rows, and treat the other rows as empty."""
        positions = np.full(len(rows), -1)
        used, positions[rows] = np.unique(self.positions[rows], return_inverse=True)
        return UniqueCells([self.items[position] for position in used], positions)

    def cells(self) -> NDArray[Any]:
        """Return each row's cell, or None where it is empty."""
        return np.array([*self.items, None], object)[self.positions]


@dataclass(frozen=True, kw_only=True)
class ContentEncoder(ColumnEncoder):
    """Gives a column one or more representations, of which the first is the primary one.

    A pretrained embedding, if there is one, comes first. In a table with other columns, the
    features are a `summary`: the principal components of the primary representation, which together
    weigh as much as one column.
    """

    modality: ClassVar[Modality]
    # The name of the column when the input is a plain list.
    default_name: ClassVar[str]
    is_scaled = False
    embedder: Embedder | None = None
    embedding_width: int = 0
    summary: Projection | None = None

    @classmethod
    @abstractmethod
    def matches_list(cls, column: Column) -> bool:
        """Whether a plain list of strings holds this kind of content."""

    @classmethod
    @abstractmethod
    def fit_content(cls, column: Column) -> FitResult:
        """Fit an encoder without first testing whether the column is of this kind."""

    @abstractmethod
    def represent(self, column: Column) -> EncodedColumn:
        """Compute the representations that need no pretrained model."""

    def embedder_inputs(self, cells: list[str], column: Column) -> list[str]:
        """Return what the embedder is given for these cells."""
        return cells

    def transform(self, column: Column) -> EncodedColumn:
        return self._with_summary(self._with_embedding(column, self.represent(column)))

    def fit_embedding(
        self, embedder: Embedder, column: Column, encoded: EncodedColumn
    ) -> tuple[Self, EncodedColumn]:
        """Return copies of this encoder and of `encoded` that include an embedding."""
        encoder = replace(self, embedder=embedder)
        encoded = encoder._with_embedding(column, encoded)
        vectors = encoded.representations["embedding"].values
        self._check_distinct(vectors, column, encoded)
        return replace(encoder, embedding_width=vectors.shape[1]), encoded

    def fit_summary(self, encoded: EncodedColumn) -> tuple[Self, EncodedColumn]:
        """Return copies of this encoder and of `encoded` that include a summary."""
        primary, rng = _primary(encoded), np.random.default_rng(0)
        assert encoded.cells is not None
        # The rows are sorted by content, so that their order does not affect the sample.
        rows = np.flatnonzero(~encoded.empty)
        rows = rows[np.argsort(encoded.cells[rows])]
        sample = primary.values[rng.permutation(rows)[:_SAMPLE_SIZE]]
        summary = fit_projection(sample, _SUMMARY_WIDTH, rng)
        # The summary is relative to the norm of a row, so that it is small for texts that share
        # few terms, such as names and ticket numbers.
        norm = 1.0 if primary.metric == "cosine" else np.linalg.norm(sample.std(axis=0)) or 1.0
        encoder = replace(self, summary=replace(summary, unit=float(norm)))
        return encoder, encoder._with_summary(encoded)

    def _check_distinct(
        self, vectors: NDArray[Any], column: Column, encoded: EncodedColumn
    ) -> None:
        """Refuse an embedding that makes all the cells copies of one another."""
        assert encoded.cells is not None
        filled = ~encoded.empty[:, None]
        highest = vectors.max(axis=0, initial=-np.inf, where=filled)
        if (highest - vectors.min(axis=0, initial=np.inf, where=filled) > _ROUNDING_ERROR).any():
            return
        if (n_cells := len(set(encoded.cells[~encoded.empty]))) > 1:
            raise InputError(
                f"embed gives the same vector for all {n_cells:,} different {self.modality} of "
                f"column {column.name!r}",
                "choose a model that can tell them apart, or leave embed out",
                code="constant_embedding",
                column=column.name,
                argument="embed",
            )

    def _with_embedding(self, column: Column, encoded: EncodedColumn) -> EncodedColumn:
        if self.embedder is None:
            return encoded
        cells, positions = UniqueCells.of(column).restrict_to(~encoded.empty)
        vectors = np.zeros((0, self.embedding_width), np.float32)
        if cells:
            items = self.embedder_inputs(cells, column)
            vectors = self.embedder.embed(self.modality, items, column.runtime)
        embedding = Representation.of(vectors, positions, "cosine")
        representations = {"embedding": embedding, **encoded.representations}
        return replace(encoded, representations=representations, known=None)

    def _with_summary(self, encoded: EncodedColumn) -> EncodedColumn:
        if self.summary is None:
            return encoded
        values = self.summary(_primary(encoded).values, np.float64)
        values[encoded.empty] = 0
        return replace(encoded, values=values)


def _primary(encoded: EncodedColumn) -> Representation:
    return next(iter(encoded.representations.values()))

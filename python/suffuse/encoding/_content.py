"""What texts and images share: a cell is too rich for a few features, so it has representations."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._projection import Projection, fit_projection
from suffuse.encoding._kind import Block, Column, Kind
from suffuse.encoding._report import Representation

Representations = dict[str, Representation]

_SUMMARY_LENGTH = 24
_SAMPLE = 3000


@dataclass(frozen=True, kw_only=True)
class Content(Kind):
    """A column with one or more representations, the best first.

    Beside other columns its features are a `summary`: the principal components of the best, which
    count as one column. On its own it needs none.
    """

    measured = False
    summary: Projection | None = None

    @abstractmethod
    def represent(self, column: Column) -> tuple[Representations, NDArray[np.bool_]]:
        """Each representation by name, and which cells are empty."""

    def transform(self, column: Column) -> Block:
        return self.block_of(*self.represent(column))

    def block_of(self, representations: Representations, empty: NDArray[np.bool_]) -> Block:
        """The summary, if there is one, beside the `representations`."""
        values = np.zeros((len(empty), 0), np.float32)
        if self.summary is not None:
            values = self.summary(next(iter(representations.values())).values, np.float64)
            values[empty] = 0
        return Block(values, empty, representations)

    def summarised(self, block: Block) -> tuple[Self, Block]:
        """This kind and its `block`, with a summary."""
        best, rng = next(iter(block.representations.values())), np.random.default_rng(0)
        sample: Any = best.values[np.sort(rng.permutation(np.flatnonzero(~block.empty))[:_SAMPLE])]
        summary = fit_projection(sample, _SUMMARY_LENGTH, rng)
        # Names and ticket numbers share little, so their summary is short beside their length.
        length = 1.0 if best.metric == "cosine" else np.linalg.norm(sample.std(axis=0)) or 1.0
        kind = replace(self, summary=replace(summary, unit=float(length)))
        return kind, kind.block_of(block.representations, block.empty)

"""What every kind of column has in common.

A kind is a frozen dataclass of plain values in a file of its own, named in `KINDS` of `_choice`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import warn
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, listing
from suffuse.encoding._report import Representation
from suffuse.encoding._settings import DEFAULTS, Settings


class Column:
    """A named column in a plain Arrow type. If it is `wanted`, it is never taken for an id."""

    def __init__(
        self, name: str, cells: pa.ChunkedArray, settings: Settings = DEFAULTS, wanted: bool = False
    ) -> None:
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = pa.chunked_array([c.storage for c in cells.chunks], cells.type.storage_type)
        packed = cells.type == _cells.PACKED_TEXT
        self.is_categorical = pa.types.is_dictionary(cells.type) and not packed
        self.cells = cells if packed else _cells.decoded(cells)
        self.name, self.settings, self.wanted = name, settings, wanted
        self.type = self.cells.type
        self.is_text = _cells.is_text(self.type)

    @property
    def runtime(self) -> Runtime:
        """The threads and the progress bar for long work."""
        return self.settings.runtime or Runtime()

    @cached_property
    def text(self) -> pa.DictionaryArray:
        """The cells as trimmed text, each spelling once. The dictionary is null for empty ones."""
        cells = self.cells
        if self.type != _cells.PACKED_TEXT:
            try:
                cells = cells.cast(pa.large_string()).dictionary_encode()
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                raise self.wrong_type() from None
        # pyarrow 18 cannot combine no chunks of a dictionary.
        text = cells.combine_chunks() if cells.num_chunks else pa.nulls(0, cells.type)
        spellings = _cells.trimmed(text.dictionary)
        # pandas reads None, though not none, as an empty cell, and one file must give one answer.
        spellings = pc.if_else(pc.equal(spellings, "None"), None, spellings)
        return pa.DictionaryArray.from_arrays(text.indices, spellings)

    @cached_property
    def filled(self) -> NDArray[Any]:
        """Whether each cell has any text."""
        return self.for_each_row(np.asarray(self.text.dictionary.is_valid()), False)

    @cached_property
    def has_digits(self) -> bool:
        """Whether any cell could be a number or a date."""
        return bool(pc.match_substring_regex(self.text.dictionary, r"\d").true_count)

    @cached_property
    def _places(self) -> NDArray[Any]:
        places = self.text.indices
        return np.asarray(places.cast(pa.int32()).fill_null(-1) if places.null_count else places)

    def for_each_row(self, values: NDArray[Any], empty: Any) -> NDArray[Any]:
        """From a value for each spelling of `text`, that of each row."""
        return np.append(values, empty)[self._places]

    def warn_of_strays(self, values: NDArray[Any], kind: str) -> None:
        """Point out the cells that have text but got no value."""
        if (stray := self.filled & np.isnan(values)).any():
            words = dict.fromkeys(self.text.filter(stray).to_pylist())
            warn(
                f"column {self.name!r} holds {kind}, but also {listing(map(repr, words), 3)} "
                f"(first in data row {stray.argmax() + 1})",
                f"{count(int(stray.sum()), 'such cell')} counted as empty",
                code="unparsable_cells",
                column=self.name,
                row=int(stray.argmax()),
                count=int(stray.sum()),
                kind=kind,
                cells=list(words),
            )

    def wrong_type(self) -> TypeError:
        """The error for a column that cannot be read as what it was when it was fitted."""
        return TypeError(
            f"column {self.name!r} has the type {self.type}, which cannot be read as the column "
            "that was fitted; convert it"
        )


@dataclass(frozen=True)
class Block:
    """A column's features, with a row for each cell, and which cells were empty.

    Texts and images also have `representations`, and keep their `cells` to be shown.
    """

    values: NDArray[Any]
    empty: NDArray[Any]
    representations: dict[str, Representation] = field(default_factory=dict)
    cells: NDArray[Any] | None = None

    @classmethod
    def of_content(
        cls, representations: dict[str, Representation], empty: NDArray[Any], cells: NDArray[Any]
    ) -> "Block":
        """Texts or images, which have no features yet."""
        return cls(np.zeros((len(empty), 0), np.float32), empty, representations, cells)

    @classmethod
    def of_numbers(cls, values: NDArray[Any]) -> "Block":
        """NaN marks an empty cell. Numbers are kept as float32 if that rounds none of them."""
        values = values[:, np.newaxis] if values.ndim == 1 else values
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        gaps = np.isnan(values)
        return cls(single if ((single == values) | gaps).all() else values, gaps.all(axis=1))


@dataclass(frozen=True)
class LeftOut:
    """The verdict on a column that says nothing about which rows are alike."""

    reason: str


class Kind(ABC):
    """How one column becomes features.

    `measured` features have a unit and follow the rule for scale, with NaN for an empty cell.
    The others are at most 1 long in each row, and are weighted like a typical measured one.
    """

    name: ClassVar[str]
    measured: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit(cls, column: Column) -> "Verdict | None":
        """What to make of `column`, or None if it is of another kind."""

    @abstractmethod
    def transform(self, column: Column) -> Block:
        """The features of each cell, whatever the cells beside it."""

    def state(self) -> dict[str, Any]:
        """The arguments that make this object again."""
        return dict(vars(self))


Verdict = tuple[Kind, Block] | LeftOut


def few_strays(n_read: int, n_strays: int) -> bool:
    """Whether the cells that cannot be read are too few to decide a column's kind."""
    return n_strays <= max(1, n_read // 20) and n_strays < n_read

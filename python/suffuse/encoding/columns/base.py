"""The interface of a column encoder, with its input and its output."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse._base.wording import count, listing
from suffuse.encoding._rows import Representation
from suffuse.encoding._scaling import MAX_MAGNITUDE
from suffuse.encoding._settings import DEFAULT_SETTINGS, Settings


class Column:
    """A named column of a plain Arrow type. A `requested` column is never left out as an id."""

    def __init__(
        self,
        name: str,
        cells: pa.ChunkedArray,
        settings: Settings = DEFAULT_SETTINGS,
        requested: bool = False,
    ) -> None:
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = pa.chunked_array([c.storage for c in cells.chunks], cells.type.storage_type)
        packed = cells.type == _cells.PACKED_TEXT
        self.is_categorical = pa.types.is_dictionary(cells.type) and not packed
        self.cells = cells if packed else _cells.decoded(cells)
        self.name, self.settings, self.requested = name, settings, requested
        self.type = self.cells.type
        self.is_text = _cells.is_text(self.type)

    @property
    def runtime(self) -> Runtime:
        """The threads and the progress bar for long work."""
        return self.settings.runtime or Runtime()

    @property
    def variant(self) -> tuple[str, ...]:
        """What `choose_variant` found for this column, or nothing."""
        return self.settings.variants.get(self.name, ())

    @cached_property
    def words(self) -> pa.DictionaryArray:
        """The cells as trimmed, dictionary-encoded text. An empty cell has a null entry."""
        cells = self.cells
        if self.type != _cells.PACKED_TEXT:
            try:
                cells = cells.cast(pa.large_string()).dictionary_encode()
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                raise self.type_error() from None
        # pyarrow 18 cannot combine a dictionary column that has no chunks.
        text = cells.combine_chunks() if cells.num_chunks else pa.nulls(0, cells.type)
        return pa.DictionaryArray.from_arrays(text.indices, _cells.trimmed(text.dictionary))

    @cached_property
    def text(self) -> pa.DictionaryArray:
        """`words`, in which "None" is empty too, as it is anywhere but among categories."""
        unique = self.words.dictionary
        unique = pc.if_else(pc.equal(unique, "None"), None, unique)
        return pa.DictionaryArray.from_arrays(self.words.indices, unique)

    @cached_property
    def filled(self) -> NDArray[Any]:
        """Whether each cell has any text."""
        return self.expand_to_rows(np.asarray(self.text.dictionary.is_valid()), False)

    @cached_property
    def has_digits(self) -> bool:
        """Whether any cell could be a number or a date."""
        return self.has_match(r"\p{Nd}")

    @cached_property
    def numerals(self) -> pa.Array:
        """The unique entries of `text` with ASCII digits, to be parsed as numbers or dates."""
        return _cells.with_ascii_digits(self.text.dictionary)

    @cached_property
    def _positions(self) -> NDArray[Any]:
        positions = self.text.indices
        return np.asarray(
            positions.cast(pa.int32()).fill_null(-1) if positions.null_count else positions
        )

    def expand_to_rows(self, values: NDArray[Any], empty: Any) -> NDArray[Any]:
        """Turn a value per unique entry of `text` into a value per row."""
        return np.append(values, empty)[self._positions]

    def positions_in(self, values: pa.Array, keys: pa.Array) -> NDArray[Any]:
        """Return each row's position in `values`, or -1. `keys` has an entry per unique text."""
        return self.expand_to_rows(np.asarray(pc.index_in(keys, values).fill_null(-1)), -1)

    def has_match(self, pattern: str) -> bool:
        """Whether any cell matches a regular expression."""
        return bool(pc.match_substring_regex(self.text.dictionary, pattern).true_count)

    def warn_of_unparsable(self, values: NDArray[Any], type_name: str) -> None:
        """Warn about the cells that are filled, but whose parsed value is NaN."""
        if (unparsable := self.filled & np.isnan(values)).any():
            examples = dict.fromkeys(self.text.filter(unparsable).to_pylist())
            warn(
                f"column {self.name!r} holds {type_name}, but also "
                f"{listing(map(repr, examples), 3)} (first in data row {unparsable.argmax() + 1})",
                f"{count(int(unparsable.sum()), 'such cell')} counted as empty",
                code="unparsable_cells",
                column=self.name,
                row=int(unparsable.argmax()),
                count=int(unparsable.sum()),
                kind=type_name,
                cells=list(examples),
            )

    def type_error(self) -> InputTypeError:
        """Return the error for a column whose type differs too much from the fitted one."""
        return InputTypeError(
            f"column {self.name!r} has the type {self.type}, which cannot be read as the column "
            "that was fitted",
            "convert it",
            code="bad_type",
            column=self.name,
        )


@dataclass(frozen=True)
class EncodedColumn:
    """The features of a column, with a row per cell, and a mask of the empty cells.

    Texts and images also have `representations`, and keep their `cells` for display.
    """

    values: NDArray[Any]
    empty: NDArray[Any]
    representations: dict[str, Representation] = field(default_factory=dict)
    cells: NDArray[Any] | None = None
    # The share of each cell that the first representation can express, if that may be below 1.
    known: NDArray[Any] | None = None

    @classmethod
    def of_content(
        cls, representations: dict[str, Representation], empty: NDArray[Any], cells: NDArray[Any]
    ) -> "EncodedColumn":
        """Wrap texts or images, which have representations but no features yet."""
        return cls(np.zeros((len(empty), 0), np.float32), empty, representations, cells)

    @classmethod
    def of_numbers(cls, values: NDArray[Any]) -> "EncodedColumn":
        """Wrap numbers, as float32 if that rounds none of them. NaN marks an empty cell."""
        values = values[:, np.newaxis] if values.ndim == 1 else values
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        missing = np.isnan(values)
        return cls(single if ((single == values) | missing).all() else values, missing.all(axis=1))


@dataclass(frozen=True)
class LeftOut:
    """The reason why a column is not used as a feature."""

    reason: str


EMPTY, CONSTANT = LeftOut("empty"), LeftOut("constant")
ID, ROW_COUNTER, TARGET = LeftOut("id"), LeftOut("row counter"), LeftOut("target")


class ColumnEncoder(Stored, ABC):
    """Turns one kind of column into features. Each subclass is a frozen dataclass.

    If `is_scaled`, the features have a unit, NaN marks an empty cell, and the table scales them.
    Otherwise each row has a norm of at most 1, and is weighted like a typical scaled feature.
    """

    # What reports and messages call this kind of column.
    name: ClassVar[str]
    is_scaled: ClassVar[bool] = True
    # Whether an empty cell says something, as an empty tick box does.
    empty_is_answer: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(cls, column: Column) -> "FitResult | None":
        """Fit an encoder or leave the column out. Return None for a column of another kind."""

    @classmethod
    def fit_last_resort(cls, column: Column, left_out: LeftOut) -> "FitResult | None":
        """Reconsider a column that was left out, because the table has no other to use."""
        return None

    @abstractmethod
    def transform(self, column: Column) -> EncodedColumn:
        """Encode each cell, independently of the other rows."""

    def choose_variant(
        self, own: NDArray[Any], others: NDArray[Any], targets: NDArray[Any]
    ) -> tuple[str, ...]:
        """Name another encoding of the column if the labels favour it, for `fit` to use.

        `own` is the first feature of the labelled rows, before scaling, and `others` is that of
        some unlabelled rows.
        """
        return ()

    @property
    def is_timeline(self) -> bool:
        """Whether the first feature is a time, which is expected to grow in new rows."""
        return False

    @property
    def accepts_numbers(self) -> bool:
        """Whether new cells may come from an array of numbers."""
        return False

    def with_decimal(self, decimal: str) -> Self:
        """Return an encoder for text that is known to use this decimal mark."""
        return self


Fitted = tuple[ColumnEncoder, EncodedColumn]
FitResult = Fitted | LeftOut


def few_are_unparsable(n_parsed: int, n_unparsable: int) -> bool:
    """Whether the unparsable cells are too few to change the kind of a column."""
    return n_unparsable <= max(1, n_parsed // 20) and n_unparsable < n_parsed


def is_numeric(dtype: pa.DataType) -> bool:
    """Whether an Arrow type holds numbers or durations."""
    types = pa.types
    tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
    return any(test(dtype) for test in tests)


def encode_numbers(column: Column, values: NDArray[Any]) -> EncodedColumn:
    """Wrap the numbers of `column`, and refuse any that is infinite or would overflow."""
    if (huge := np.abs(values) > np.float64(MAX_MAGNITUDE)).any():
        row, value = int(np.nonzero(huge)[0][0]), float(values[huge][0])
        raise InputError(
            f"column {column.name!r} holds {value} in data row {row + 1}",
            "empty that cell, or leave the column out",
            code="not_finite",
            column=column.name,
            row=row,
            value=value,
        )
    return EncodedColumn.of_numbers(values)

"""Combines the columns of a table into one matrix: scaled features first, then the others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse._base.wording import count, listing
from suffuse.encoding._frames import as_strings, as_table, row_names
from suffuse.encoding._inference import fit_columns, fit_list, used_columns
from suffuse.encoding._names import deduplicate_names, find_columns
from suffuse.encoding._rows import ColumnUse, Representation, Rows
from suffuse.encoding._scaling import Scaling, choose_scaling, column_stats
from suffuse.encoding._settings import Settings
from suffuse.encoding._totals import ends_in_totals
from suffuse.encoding.columns import ARRAY_COLUMN_ENCODER
from suffuse.encoding.columns.base import (
    TARGET,
    Column,
    ColumnEncoder,
    FitResult,
    Fitted,
    LeftOut,
    is_numeric,
)
from suffuse.encoding.columns.content import ContentEncoder

# Columns are written to a matrix this many at a time, which fills whole cache lines.
_COLUMNS_PER_BATCH = 32


@dataclass(frozen=True, eq=False)
class TableEncoder(Stored, kind="table_encoder", keys="columns encoders weight metric"):
    """The use of every column, and the encoder of each used column in the order of the features.

    `weight` multiplies the unscaled features, such as those of categories. `metric` is set if a
    column of texts or images is the only one, and needs its own distance.
    """

    uses: dict[str, ColumnUse]
    encoders: dict[str, ColumnEncoder]
    weight: float = 1.0
    metric: str | None = None

    @classmethod
    def for_array(cls, table: pa.Table, argument: str) -> Self:
        """Return an encoder that treats `table` as an array of numbers."""
        for name, cells in zip(table.column_names, table.columns, strict=True):
            if not _may_hold_numbers(Column(name, cells)):
                raise InputTypeError(
                    f"{argument} has the column {name!r} of type {cells.type}, "
                    "but the rows that were fitted were an array of numbers",
                    code="not_numeric",
                    column=name,
                    argument=argument,
                )
        return cls({}, dict.fromkeys(deduplicate_names(table.column_names), ARRAY_COLUMN_ENCODER))

    @cached_property
    def content_columns(self) -> set[str]:
        """The columns that hold texts or images."""
        return {name for name, each in self.encoders.items() if isinstance(each, ContentEncoder)}

    @property
    def has_only_content(self) -> bool:
        """Whether all the columns that are used hold texts or images."""
        return len(self.content_columns) == len(self.encoders)

    def transform(
        self, table: pa.Table, scaling: Scaling, argument: str, settings: Settings
    ) -> Rows:
        """Encode the rows of `table`, whose columns are matched by name."""
        positions = find_columns(deduplicate_names(table.column_names), self.encoders, argument)
        fitted = {
            name: (encoder, encoder.transform(Column(name, table.column(position), settings)))
            for (name, encoder), position in zip(self.encoders.items(), positions, strict=True)
        }
        return _collect(fitted).rows(scaling, self.weight, settings.n_threads)

    def represent_texts(self, texts: list[str], runtime: Runtime) -> dict[str, Any]:
        """Return the rows of each representation of `texts`, under the names that `Rows` uses."""
        column = Column("", pa.chunked_array([texts], pa.large_string()), Settings(runtime=runtime))
        fitted = {
            name: (encoder, encoder.transform(column))
            for name, encoder in self.encoders.items()
            if isinstance(encoder, ContentEncoder) and encoder.modality == "texts"
        }
        found = _collect(dict(fitted)).representations if fitted else {}
        return {name: representation.values for name, representation in found.items()}

    def with_decimal(self, decimal: str | None) -> Self:
        """Return a copy for text that is known to use this decimal mark."""
        encoders = {name: each.with_decimal(decimal or ".") for name, each in self.encoders.items()}
        return replace(self, encoders=encoders)

    def to_table(self, data: Any, argument: str) -> tuple[pa.Table, NDArray[Any]]:
        """Convert new rows of any form to a table, and return it with the names of the rows."""
        if (table := as_table(data)) is not None:
            return table, row_names(data, table.num_rows)
        if (cells := as_strings(data, expected=self.metric is not None)) is not None:
            return self._table_from_list(cells, argument), row_names(data, len(cells))
        features = as_features(data, argument)
        return self._table_from_array(features.values, argument), features.nodes

    def _table_from_array(self, values: Any, argument: str) -> pa.Table:
        """Give the columns of an array the names that were fitted, except for the target."""
        names = [name for name, use in self.uses.items() if use.reason != TARGET.reason]
        if others := [name for name, each in self.encoders.items() if not each.accepts_numbers]:
            raise InputTypeError(
                f"{argument} is an array, but the fitted columns {listing(map(repr, others))} "
                "do not hold numbers",
                "give a data frame",
                code="not_a_frame",
                argument=argument,
            )
        if values.shape[1] != len(names):
            raise InputError(
                f"{argument} has {count(values.shape[1], 'column')}, but the rows that were "
                f"fitted had {len(names):,}: {listing(map(repr, names))}",
                code="bad_shape",
                argument=argument,
            )
        return pa.Table.from_arrays(list(as_dense(values, argument).T), names=names)

    def _table_from_list(self, cells: pa.ChunkedArray, argument: str) -> pa.Table:
        """Give a list of strings the name of the one column that was used."""
        if len(self.encoders) > 1:
            raise InputTypeError(
                f"{argument} is one list, but the fitted columns are "
                f"{listing(map(repr, self.encoders))}",
                "give a data frame",
                code="not_a_frame",
                argument=argument,
            )
        return pa.table(dict.fromkeys(self.encoders, cells))

    @cached_property
    def features_by_column(self) -> dict[str, NDArray[np.intp]]:
        """The positions of the features of each column that is used."""
        widths = [self.uses[name].n_features for name in self.encoders]
        parts = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
        return dict(zip(self.encoders, parts, strict=True))

    def sources(self) -> NDArray[Any]:
        """Return the position of the column that each feature came from."""
        positions = {name: position for position, name in enumerate(self.uses)}
        widths = [len(features) for features in self.features_by_column.values()]
        return np.repeat([positions[name] for name in self.encoders], widths)

    def empty_row(self, scaling: Scaling) -> NDArray[Any]:
        """Return the features of a row whose cells are all empty."""
        widths = [(each.is_scaled, self.uses[n].n_features) for n, each in self.encoders.items()]
        numbers = np.full((1, sum(width for is_scaled, width in widths if is_scaled)), np.nan)
        others = [np.zeros((1, width)) for is_scaled, width in widths if not is_scaled]
        return _stack(numbers, others, scaling, self.weight)

    def state(self) -> dict[str, Any]:
        # The columns are stored as lists, because a JSON object need not keep their order.
        return super().state() | {
            "columns": [
                [name, u.kind, u.reason, u.n_features, u.n_empty] for name, u in self.uses.items()
            ],
            "encoders": [[name, each.kind, each.state()] for name, each in self.encoders.items()],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        uses = {name: ColumnUse(*use) for name, *use in state["columns"]}
        encoders = {
            name: Stored.kinds[kind].from_state(own) for name, kind, own in state["encoders"]
        }
        return super().from_state(state | {"columns": uses, "encoders": encoders})


def fit_table(data: Any, argument: str, settings: Settings) -> tuple[TableEncoder, Scaling, Rows]:
    """Fit a frame, or a list of texts or paths. A last row of totals is encoded as a blank row."""
    if (table := as_table(data)) is None:
        return _combine_columns(fit_list(as_strings(data), argument, settings), settings)
    if has_totals := ends_in_totals(table, [table], argument):
        table = table.slice(0, table.num_rows - 1)
    encoder, scaling, rows = _combine_columns(fit_columns(table, argument, settings), settings)
    if has_totals:
        rows = rows.take(np.append(np.arange(table.num_rows), 0))
        rows.blank[-1] = True
    return encoder, scaling, rows


class _Features(NamedTuple):
    """The output of all column encoders, with the features to be scaled in one matrix."""

    numbers: NDArray[Any]
    unscaled: list[NDArray[Any]]
    blank: NDArray[Any]
    representations: dict[str, Representation]
    cells: dict[str, NDArray[Any]]
    known: NDArray[Any] | None

    @property
    def sole_representation(self) -> str | None:
        """The name of the representation that stands in for a table without features."""
        has_features = self.numbers.shape[1] or _width(self.unscaled)
        return None if has_features else next(iter(self.representations))

    def rows(self, scaling: Scaling, weight: float, n_threads: int = 1) -> Rows:
        rest, blank = dict(self.representations), self.blank
        if self.sole_representation is None:
            values = _stack(self.numbers, self.unscaled, scaling, weight, n_threads)
        else:
            primary = rest.pop(self.sole_representation)
            values, blank = primary.values, blank | primary.has_no_direction()
        return Rows(values, np.arange(len(blank)), blank, rest, self.cells, self.known)


def _combine_columns(
    results: dict[str, FitResult], settings: Settings
) -> tuple[TableEncoder, Scaling, Rows]:
    """Fit the scaling and build the rows. This empties `results`, to save memory."""
    used = used_columns(results)
    scale, metric = settings.scale, settings.metric
    for name, (encoder, encoded) in used.items():
        if isinstance(encoder, ContentEncoder) and len(used) > 1:
            used[name] = encoder.fit_summary(encoded)
    uses = {name: _describe_use(result) for name, result in (results | used).items()}
    encoders = {
        name: used[name][0] for name in sorted(used, key=lambda n: not used[n][0].is_scaled)
    }
    features = _collect(used)
    results.clear()
    used.clear()
    if (sole := features.sole_representation) is not None:
        own_metric = metric if metric == "cosine" else features.representations[sole].metric
        scaling = Scaling("float32")
        return TableEncoder(uses, encoders, metric=own_metric), scaling, features.rows(scaling, 1.0)

    stats = column_stats(features.numbers)
    mixed = bool(features.unscaled)
    scaling = choose_scaling(stats, features.numbers.dtype.name, scale, metric, mixed)
    # Two categories are as far apart as two values of a typical numeric column.
    deviations = (stats.std / scaling.unit)[stats.std > 0]
    weight = float(np.median(deviations)) if len(deviations) else 1.0
    return (
        TableEncoder(uses, encoders, weight),
        scaling,
        features.rows(scaling, weight, settings.n_threads),
    )


def _describe_use(result: FitResult) -> ColumnUse:
    if isinstance(result, LeftOut):
        return ColumnUse("left out", result.reason)
    encoder, encoded = result
    return ColumnUse(encoder.name, "", encoded.values.shape[1], int(encoded.empty.sum()))


def _collect(columns: dict[str, Fitted]) -> _Features:
    fitted = columns.values()
    blank = np.logical_and.reduce([encoded.empty for _, encoded in fitted])
    blank &= not all(encoder.empty_is_answer for encoder, _ in fitted)
    scaled = [encoded.values for encoder, encoded in fitted if encoder.is_scaled]
    dtype = np.result_type(np.float32, *{values.dtype for values in scaled})
    numbers, start = _zeros(len(blank), _width(scaled), dtype), 0
    for i in range(0, len(scaled), _COLUMNS_PER_BATCH):
        part = np.vstack([values.T for values in scaled[i : i + _COLUMNS_PER_BATCH]])
        numbers[:, start : start + len(part)] = part.T
        start += len(part)
    representations = {
        f"{name} of {column}": representation
        for column, (_, encoded) in columns.items()
        for name, representation in encoded.representations.items()
    }
    unscaled = [encoded.values for encoder, encoded in fitted if not encoder.is_scaled]
    cells = {
        name: encoded.cells for name, (_, encoded) in columns.items() if encoded.cells is not None
    }
    known = next(iter(fitted))[1].known if len(fitted) == 1 else None
    return _Features(numbers, unscaled, blank, representations, cells, known)


def _stack(
    numbers: NDArray[Any],
    unscaled: list[NDArray[Any]],
    scaling: Scaling,
    weight: float,
    n_threads: int = 1,
) -> NDArray[Any]:
    n_rows, start = numbers.shape
    in_place = not unscaled and numbers.dtype == scaling.dtype
    matrix = numbers if in_place else _zeros(n_rows, start + _width(unscaled), scaling.dtype)
    scaling.transform_into(numbers, matrix[:, :start], n_threads)
    for values in unscaled:
        np.multiply(
            values,
            matrix.dtype.type(weight) if values.dtype == bool else weight,
            out=matrix[:, start : start + values.shape[1]],
        )
        start += values.shape[1]
    return matrix


def _width(parts: list[NDArray[Any]]) -> int:
    return sum(part.shape[1] for part in parts)


def _zeros(n_rows: int, width: int, dtype: Any) -> NDArray[Any]:
    job = f"a matrix of {count(n_rows, 'row')} and {count(width, 'feature')}"
    check_memory(job, np.dtype(dtype).itemsize * n_rows * width, "use fewer columns")
    return np.zeros((n_rows, width), dtype)


def _may_hold_numbers(column: Column) -> bool:
    if is_numeric(column.type) or pa.types.is_boolean(column.type):
        return True
    return (column.is_text and column.has_digits) or not column.filled.any()

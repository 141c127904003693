"""Puts the features of a table's columns side by side: measured ones first, then the others."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.features import as_dense, as_features
from suffuse._base.wording import count, listing
from suffuse.encoding._categories import Categories
from suffuse.encoding._choice import KINDS, TARGET
from suffuse.encoding._content import Content
from suffuse.encoding._frames import as_strings, as_table, row_names
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict
from suffuse.encoding._names import find_columns, numbered
from suffuse.encoding._numbers import Numbers, is_number
from suffuse.encoding._report import ColumnUse, Representation, Rows
from suffuse.encoding._scaling import Scaling, choose_scaling
from suffuse.encoding._settings import Settings
from suffuse.encoding._spread import measure
from suffuse.encoding._totals import ends_in_totals, with_last_row_empty

# Columns are written to a matrix this many at a time, which fills whole cache lines.
_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class TableEncoding:
    """The use of every column, and the kind of each used one in the order of their features.

    `weight` is the length of a feature that is not measured, such as a category's. `metric` is
    the distance that the rows need, if they are texts or images alone.
    """

    uses: dict[str, ColumnUse]
    kinds: dict[str, Kind]
    weight: float = 1.0
    metric: str | None = None

    @classmethod
    def of_numbers(cls, table: pa.Table, argument: str) -> Self:
        """The encoding that takes `table` for an array."""
        for name, cells in zip(table.column_names, table.columns, strict=True):
            if not _may_hold_numbers(Column(name, cells)):
                raise TypeError(
                    f"{argument} has the column {name!r} of type {cells.type}, "
                    "but the rows that were fitted were an array of numbers"
                )
        return cls({}, dict.fromkeys(numbered(table.column_names), Numbers()))

    def transform(
        self, table: pa.Table, scaling: Scaling, argument: str, settings: Settings
    ) -> Rows:
        """The rows of `table`, whose columns go by name."""
        places = find_columns(numbered(table.column_names), self.kinds, argument)
        blocks = {
            name: (kind, kind.transform(Column(name, table.column(place), settings)))
            for (name, kind), place in zip(self.kinds.items(), places, strict=True)
        }
        return _gather(blocks).rows(scaling, self.weight)

    def with_decimal(self, decimal: str | None) -> Self:
        """The same, but all numbers that come as text have this decimal mark."""
        kinds = {
            name: replace(kind, decimal=decimal or ".") if isinstance(kind, Numbers) else kind
            for name, kind in self.kinds.items()
        }
        return replace(self, kinds=kinds)

    def table_of(self, data: Any, argument: str) -> tuple[pa.Table, NDArray[Any]]:
        """New rows in any form as a table, and their names."""
        if (table := as_table(data)) is not None:
            if ends_in_totals(table, [table], argument):
                table = with_last_row_empty(table)
            return table, row_names(data, table.num_rows)
        if (cells := as_strings(data, expected=self.metric is not None)) is not None:
            return self._of_one_column(cells, argument), row_names(data, len(cells))
        features = as_features(data, argument)
        return self._with_names(features.values, argument), features.nodes

    def _with_names(self, values: Any, argument: str) -> pa.Table:
        """An array as a table with the columns that were fitted, less the target."""
        names = [name for name, use in self.uses.items() if use.reason != TARGET.reason]
        if others := [name for name in self.kinds if not _takes_a_number(self.kinds[name])]:
            raise TypeError(
                f"{argument} is an array, but the fitted columns {listing(map(repr, others))} "
                "do not hold numbers; give a data frame"
            )
        if values.shape[1] != len(names):
            raise ValueError(
                f"{argument} has {count(values.shape[1], 'column')}, but the rows that were "
                f"fitted had {len(names):,}: {listing(map(repr, names))}"
            )
        return pa.Table.from_arrays(list(as_dense(values, argument).T), names=names)

    def _of_one_column(self, cells: pa.ChunkedArray, argument: str) -> pa.Table:
        """A list of strings as a table with the one column that was used."""
        if len(self.kinds) > 1:
            raise TypeError(
                f"{argument} is one list, but the fitted columns are "
                f"{listing(map(repr, self.kinds))}; give a data frame"
            )
        return pa.table(dict.fromkeys(self.kinds, cells))

    def sources(self) -> NDArray[Any]:
        """For each feature, the number of its column."""
        places = {name: place for place, name in enumerate(self.uses)}
        widths = [self.uses[name].n_features for name in self.kinds]
        return np.repeat([places[name] for name in self.kinds], widths)

    def state(self) -> dict[str, Any]:
        """Only what a model's file holds. The columns are in lists, since their order matters."""
        uses = [[name, dict(vars(use))] for name, use in self.uses.items()]
        kinds = [[name, type(kind).__name__, kind.state()] for name, kind in self.kinds.items()]
        return {"uses": uses, "kinds": kinds, "weight": self.weight, "metric": self.metric}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The encoding that gave `state`."""
        classes = {kind.__name__: kind for kind in KINDS}
        uses = {name: ColumnUse(**use) for name, use in state["uses"]}
        kinds = {name: classes[kind](**fields) for name, kind, fields in state["kinds"]}
        return cls(uses, kinds, state["weight"], state["metric"])


class _Gathered(NamedTuple):
    """The measured features as one matrix, and all else that the columns gave."""

    numbers: NDArray[Any]
    others: list[NDArray[Any]]
    blank: NDArray[Any]
    representations: dict[str, Representation]
    cells: dict[str, NDArray[Any]]

    @property
    def alone(self) -> str | None:
        """The name of the representation that stands for the table, if it has no features."""
        has_features = self.numbers.shape[1] or _width(self.others)
        return None if has_features else next(iter(self.representations))

    def rows(self, scaling: Scaling, weight: float) -> Rows:
        rest, blank = dict(self.representations), self.blank
        if self.alone is None:
            values = _matrix(self.numbers, self.others, scaling, weight)
        else:
            best = rest.pop(self.alone)
            values, blank = best.values, blank | best.is_like_nothing()
        return Rows(values, np.arange(len(blank)), blank, rest, self.cells)


def fit_table(
    found: dict[str, Verdict], scale: str, metric: str
) -> tuple[TableEncoding, Scaling, Rows]:
    """The encoding, the scaling and the rows. Empties `found`, to save memory."""
    used = {name: verdict for name, verdict in found.items() if not isinstance(verdict, LeftOut)}
    for name, (kind, block) in used.items():
        if isinstance(kind, Content) and len(used) > 1:
            used[name] = kind.summarised(block)
    uses = {name: _use(verdict) for name, verdict in (found | used).items()}
    kinds = {name: used[name][0] for name in sorted(used, key=lambda n: not used[n][0].measured)}
    parts = _gather(used)
    found.clear()
    used.clear()
    if parts.alone is not None:
        own = metric if metric == "cosine" else parts.representations[parts.alone].metric
        scaling = Scaling("float32")
        return TableEncoding(uses, kinds, metric=own), scaling, parts.rows(scaling, 1.0)

    spread = measure(parts.numbers)
    scaling = choose_scaling(spread, parts.numbers.dtype.name, scale, metric, bool(parts.others))
    # Another category is as far away as another value of a typical column of numbers.
    deviations = (spread.deviation / scaling.unit)[spread.deviation > 0]
    weight = float(np.median(deviations)) if len(deviations) else 1.0
    return TableEncoding(uses, kinds, weight), scaling, parts.rows(scaling, weight)


def _use(verdict: Verdict) -> ColumnUse:
    if isinstance(verdict, LeftOut):
        return ColumnUse("left out", verdict.reason)
    kind, block = verdict
    return ColumnUse(kind.name, "", block.values.shape[1], int(block.empty.sum()))


def _gather(columns: dict[str, tuple[Kind, Block]]) -> _Gathered:
    blocks = columns.values()
    blank = np.logical_and.reduce([block.empty for _, block in blocks])
    measured = [block.values for kind, block in blocks if kind.measured]
    dtype = np.result_type(np.float32, *{values.dtype for values in measured})
    numbers, start = _zeros(len(blank), _width(measured), dtype), 0
    for i in range(0, len(measured), _AT_ONCE):
        part = np.vstack([values.T for values in measured[i : i + _AT_ONCE]])
        numbers[:, start : start + len(part)] = part.T
        start += len(part)
    representations = {
        f"{name} of {column}": each
        for column, (_, block) in columns.items()
        for name, each in block.representations.items()
    }
    others = [block.values for kind, block in blocks if not kind.measured]
    cells = {name: block.cells for name, (_, block) in columns.items() if block.cells is not None}
    return _Gathered(numbers, others, blank, representations, cells)


def _matrix(
    numbers: NDArray[Any], others: list[NDArray[Any]], scaling: Scaling, weight: float
) -> NDArray[Any]:
    n_rows, start = numbers.shape
    in_place = not others and numbers.dtype == scaling.dtype
    matrix = numbers if in_place else _zeros(n_rows, start + _width(others), scaling.dtype)
    scaling.write(numbers, matrix[:, :start])
    for values in others:
        np.multiply(values, weight, out=matrix[:, start : start + values.shape[1]])
        start += values.shape[1]
    return matrix


def _width(parts: list[NDArray[Any]]) -> int:
    return sum(part.shape[1] for part in parts)


def _zeros(n_rows: int, width: int, dtype: Any) -> NDArray[Any]:
    job = f"a matrix of {count(n_rows, 'row')} and {count(width, 'feature')}"
    check_memory(job, np.dtype(dtype).itemsize * n_rows * width, "use fewer columns")
    return np.zeros((n_rows, width), dtype)


def _may_hold_numbers(column: Column) -> bool:
    if is_number(column.type) or pa.types.is_boolean(column.type):
        return True
    return (column.is_text and column.has_digits) or not column.filled.any()


def _takes_a_number(kind: Kind) -> bool:
    """Booleans and codes are categories that an array can hold too."""
    codes = isinstance(kind, Categories) and all(value.isdigit() for value in kind.values)
    return codes or isinstance(kind, Numbers)

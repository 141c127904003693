"""The encoder: learns from one set of rows how to turn any row into a vector."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.features import Features, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse._base.wording import count
from suffuse.encoding._embedder import embedder_for
from suffuse.encoding._frames import as_strings, as_table, is_frame, row_names
from suffuse.encoding._report import ColumnUse, Rows
from suffuse.encoding._scaling import Scaling, scaling_of_array
from suffuse.encoding._settings import Settings, nothing_to_embed

if TYPE_CHECKING:
    from suffuse.encoding._table import TableEncoding


class Encoder(Stored, kind="encoder"):
    """Turns a frame, an array or a sparse matrix into rows of finite numbers.

    Parameters
    ----------
    scale : {"auto", "standard", "none"}
        Whether to standardise the columns; "auto" does so if they are in unlike units.
    metric : str
        The distance that the rows are for. For "cosine" no column is shifted.
    columns, exclude : sequence of str
        The only columns of a frame to use, even if they look like ids; and those to leave out.
    target : str, optional
        The column of labels, which is no feature.
    decimal : {".", ","}, optional
        The decimal mark, for columns of text that do not show their own.
    day_first : bool, optional
        Whether 01/02/2024 is in February, for columns of dates that do not show it.
    embed : str, path or function, optional
        A pretrained model for texts or images.
    folder : str or path
        Where relative paths of images start; by default the working folder. It is not saved.

    Examples
    --------
    >>> import pyarrow as pa
    >>> from suffuse.encoding import Encoder
    >>> encoder = Encoder().fit(pa.table({"kg": ["1.5", "", "2.5"], "pet": ["cat", "dog", "cat"]}))
    >>> print(encoder.columns["kg"])
    numbers (1 empty cell)
    >>> encoder.transform(pa.table({"pet": ["Dog"], "kg": [3]})).values.tolist()
    [[1.0, 0.0, 0.5]]
    """

    def __init__(
        self,
        scale: str = "auto",
        *,
        metric: str = "euclidean",
        columns: Sequence[Any] = (),
        exclude: Sequence[Any] = (),
        target: Any = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        embed: Any = None,
        folder: str | os.PathLike[str] = "",
    ) -> None:
        self.settings = Settings(
            check_choice("scale", scale, ("auto", "standard", "none")),
            metric,
            _as_names(columns),
            _as_names(exclude),
            None if target is None else str(target),
            None if decimal is None else check_choice("decimal", decimal, (".", ",")),
            day_first,
            embedder_for(embed),
            os.fspath(folder),
        )
        self._table: TableEncoding | None = None
        self._scaling: Scaling | None = None
        self._width = 0

    @property
    def columns(self) -> dict[str, ColumnUse]:
        """What each column of a frame became. Empty for an array."""
        return {} if self._table is None else self._table.uses

    @property
    def distance(self) -> str:
        """The metric for the rows. Texts or images on their own bring theirs."""
        return (self._table and self._table.metric) or self.settings.metric

    @property
    def has_only_content(self) -> bool:
        """Whether texts or images are all that is used."""
        kinds = {use.kind for use in self.columns.values()} - {"left out"}
        return bool(kinds) and kinds <= {"text", "images"}

    @property
    def standardised(self) -> bool:
        """Whether each column of numbers is divided by its own deviation."""
        return self._fitted().standardised

    @property
    def sources(self) -> NDArray[Any]:
        """For each feature, the number of the column that it came from."""
        return np.arange(self._width) if self._table is None else self._table.sources()

    def fit(self, data: Any, argument: str = "data") -> Self:
        """Learn the kinds and scales of the columns. Messages call the data `argument`."""
        self.fit_transform(data, argument)
        return self

    def fit_transform(
        self, data: Any, argument: str = "data", runtime: Runtime | None = None
    ) -> Rows:
        """`fit`, and the rows that `transform` would give for the same data."""
        settings = replace(self.settings, runtime=runtime)
        if not is_frame(data):
            if settings.columns or settings.exclude or settings.target is not None:
                raise ValueError(
                    f"{argument} is no data frame, so it has no named columns to choose"
                )
            if as_strings(data) is None:
                return self._fit_array(as_features(data, argument), argument)
        from suffuse.encoding._fitting import fit_columns

        self._table, self._scaling, rows = fit_columns(data, argument, settings)
        return _named(rows, data)

    def transform(self, data: Any, argument: str = "data", runtime: Runtime | None = None) -> Rows:
        """Encode each row on its own. Frames go by name, unless the encoder learned an array."""
        scaling, encoding = self._fitted(), self._table
        settings = Settings(folder=self.settings.folder, runtime=runtime)
        if encoding is not None:
            table, nodes = encoding.table_of(data, argument)
            return replace(encoding.transform(table, scaling, argument, settings), nodes=nodes)
        if (table := as_table(data)) is None:
            features = as_features(data, argument)
            _check_width(features.values.shape[1], self._width, argument)
            return self._scaled(features, argument)
        from suffuse.encoding._table import TableEncoding

        _check_width(table.num_columns, self._width, argument)
        encoding = TableEncoding.of_numbers(table, argument).with_decimal(self.settings.decimal)
        return _named(encoding.transform(table, scaling, argument, settings), data)

    def with_decimal(self, decimal: str) -> Self:
        """This encoder, for text that is known to have this decimal mark."""
        other = copy(self)
        if self._table is not None and decimal != self.settings.decimal:
            other._table = self._table.with_decimal(decimal)
        other.settings = replace(self.settings, decimal=decimal)
        return other

    def with_folder(self, folder: str) -> Self:
        """This encoder, for relative paths that start from `folder`."""
        other = copy(self)
        other.settings = replace(self.settings, folder=folder)
        return other

    def state(self) -> dict[str, Any]:
        """All that was learned: JSON values, arrays of numbers and other `Stored` objects."""
        settings = dict(vars(self.settings))
        del settings["folder"], settings["runtime"]
        table = None if self._table is None else self._table.state()
        scaling = asdict(self._fitted())
        return {"settings": settings, "width": self._width, "scaling": scaling, "table": table}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The encoder that gave `state`."""
        encoder = cls(**state["settings"])
        encoder._width, encoder._scaling = state["width"], Scaling(**state["scaling"])
        if state["table"] is not None:
            from suffuse.encoding._table import TableEncoding

            encoder._table = TableEncoding.from_state(state["table"])
        return encoder

    def _fit_array(self, features: Features, argument: str) -> Rows:
        if self.settings.embed is not None:
            raise nothing_to_embed(argument)
        self._table, self._width = None, features.values.shape[1]
        self._scaling = scaling_of_array(features, self.settings.scale, self.settings.metric)
        return self._scaled(features, argument)

    def _fitted(self) -> Scaling:
        if self._scaling is None:
            raise ValueError("this encoder has learned nothing yet; call fit first")
        return self._scaling

    def _scaled(self, features: Features, argument: str) -> Rows:
        values = self._fitted().transform(features.values, argument)
        blank = features.blank if isinstance(features, Rows) else np.zeros(values.shape[0], bool)
        return Rows(values, features.nodes, blank)


def _named(rows: Rows, data: Any) -> Rows:
    return replace(rows, nodes=row_names(data, len(rows.blank)))


def _as_names(names: Sequence[Any]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _check_width(width: int, fitted: int, argument: str) -> None:
    if width != fitted:
        raise ValueError(
            f"{argument} has {count(width, 'column')}, but the rows that were fitted had {fitted:,}"
        )

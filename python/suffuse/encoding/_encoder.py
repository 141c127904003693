"""The public encoder, which is fitted on some rows and then turns any row into a vector."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.features import Features, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse._base.wording import count
from suffuse.encoding._frames import as_strings, as_table, is_frame, row_names
from suffuse.encoding._rows import ColumnUse, Rows
from suffuse.encoding._scaling import Scaling, fit_array_scaling
from suffuse.encoding._settings import Settings, nothing_to_embed_error
from suffuse.encoding.pretrained.embedder import make_embedder

if TYPE_CHECKING:
    from suffuse.encoding._table import TableEncoder


class Encoder(Stored, kind="encoder", keys="settings n_columns scaling table"):
    """Turns a frame, an array or a sparse matrix into rows of finite numbers.

    Parameters
    ----------
    scale : {"auto", "standard", "none"}
        Whether to standardise the columns; "auto" does so if they are in different units.
    metric : str
        The distance by which the rows will be compared. For "cosine" no column is shifted.
    columns, exclude : sequence of str
        The only columns of a frame to use, even if they look like ids; and those to leave out.
    target : str, optional
        The column of labels, which is not used as a feature.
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
            make_embedder(embed),
            os.fspath(folder),
        )
        self._table: TableEncoder | None = None
        self._scaling: Scaling | None = None
        self._n_columns = 0

    @property
    def columns(self) -> dict[str, ColumnUse]:
        """How each column of a frame was used. It is empty for an array."""
        return {} if self._table is None else self._table.uses

    @property
    def distance(self) -> str:
        """The metric for the rows. Texts or images that are the only column choose their own."""
        return (self._table and self._table.metric) or self.settings.metric

    @property
    def has_only_content(self) -> bool:
        """Whether all the columns that are used hold texts or images."""
        return self._table is not None and self._table.has_only_content

    @property
    def standardised(self) -> bool:
        """Whether each numeric column is divided by its own standard deviation."""
        return self._fitted_scaling().standardised

    @property
    def sources(self) -> NDArray[Any]:
        """For each feature, the position of the column that it came from."""
        return np.arange(self._n_columns) if self._table is None else self._table.sources()

    @property
    def features_by_column(self) -> Mapping[Any, NDArray[np.intp]]:
        """The positions of the features of each used column. An array's columns are numbered."""
        if self._table is None:
            return dict(enumerate(np.arange(self._n_columns)[:, None]))
        return self._table.features_by_column

    @property
    def timeline(self) -> NDArray[np.intp]:
        """The positions of the features that are times, which are expected to grow in new rows."""
        encoders = {} if self._table is None else self._table.encoders
        names = [name for name, each in encoders.items() if each.is_timeline]
        return np.array([self.features_by_column[name][0] for name in names], np.intp)

    def has_content(self, columns: set[Any]) -> bool:
        """Whether any of these columns holds texts or images."""
        return self._table is not None and not self._table.content_columns.isdisjoint(columns)

    def value_range(self, column: str) -> tuple[float, float] | None:
        """The values that stand for black and white in a column of images with over 8 bits."""
        return getattr(self._table and self._table.encoders.get(column), "value_range", None)

    def empty_row(self) -> NDArray[Any] | None:
        """The features of a row whose cells are all empty. An array has no such cells."""
        return None if self._table is None else self._table.empty_row(self._fitted_scaling())

    def without(self, reasons: Mapping[Any, str]) -> Self:
        """Return a copy that leaves these columns out when it is fitted."""
        return self._with_settings(left_out={**self.settings.left_out, **reasons})

    def unscaled(self, rows: NDArray[Any], feature: int) -> NDArray[Any]:
        """A numeric feature of encoded rows, in the unit of its column."""
        return self._fitted_scaling().invert(rows, feature)

    def choose_variants(
        self, own: NDArray[Any], others: NDArray[Any], targets: NDArray[Any]
    ) -> dict[str, tuple[str, ...]]:
        """The other encodings that the `targets` of the encoded rows `own` favour, by column."""
        variants = {}
        for name, each in ({} if self._table is None else self._table.encoders).items():
            if each.is_scaled and name not in self.settings.variants:
                first = self.features_by_column[name][0]
                values, other_values = (self.unscaled(rows, first) for rows in (own, others))
                variants[name] = each.choose_variant(values, other_values, targets)
        return {name: variant for name, variant in variants.items() if variant}

    def with_variants(self, variants: Mapping[str, tuple[str, ...]]) -> Self:
        """Return a copy that uses these encodings when it is fitted."""
        return self._with_settings(variants={**self.settings.variants, **variants})

    def fit(self, data: Any, argument: str = "data") -> Self:
        """Learn the kinds and scales of the columns. Messages call the data `argument`."""
        self.fit_transform(data, argument)
        return self

    def fit_transform(
        self, data: Any, argument: str = "data", runtime: Runtime | None = None
    ) -> Rows:
        """Fit the encoder, and return the rows that `transform` would give for the same data."""
        settings = replace(self.settings, runtime=runtime)
        if not is_frame(data):
            if settings.columns or settings.exclude or settings.target is not None:
                raise InputError(
                    f"{argument} is no data frame, so it has no named columns to choose",
                    code="not_a_frame",
                    argument=argument,
                )
            if as_strings(data) is None:
                return self._fit_array(as_features(data, argument), argument, settings.n_threads)
        from suffuse.encoding._table import fit_table

        self._table, self._scaling, rows = fit_table(data, argument, settings)
        return _with_row_names(rows, data)

    def transform(self, data: Any, argument: str = "data", runtime: Runtime | None = None) -> Rows:
        """Encode each row independently. Columns are matched by name if a frame was fitted."""
        scaling, table_encoder = self._fitted_scaling(), self._table
        settings = Settings(folder=self.settings.folder, runtime=runtime)
        if table_encoder is not None:
            table, nodes = table_encoder.to_table(data, argument)
            return replace(table_encoder.transform(table, scaling, argument, settings), nodes=nodes)
        if (table := as_table(data)) is None:
            features = as_features(data, argument)
            _check_width(features.values.shape[1], self._n_columns, argument)
            return self._scaled(features, argument, settings.n_threads)
        from suffuse.encoding._table import TableEncoder

        _check_width(table.num_columns, self._n_columns, argument)
        table_encoder = TableEncoder.for_array(table, argument).with_decimal(self.settings.decimal)
        return _with_row_names(table_encoder.transform(table, scaling, argument, settings), data)

    def represent_texts(self, texts: list[str], runtime: Runtime) -> dict[str, Any]:
        """Every representation of `texts`, as if they stood in each of the columns of text."""
        return {} if self._table is None else self._table.represent_texts(texts, runtime)

    def with_decimal(self, decimal: str) -> Self:
        """Return a copy for text that is known to use this decimal mark."""
        other = self._with_settings(decimal=decimal)
        if self._table is not None and decimal != self.settings.decimal:
            other._table = self._table.with_decimal(decimal)
        return other

    def with_folder(self, folder: str) -> Self:
        """Return a copy that resolves relative paths against `folder`."""
        return self._with_settings(folder=folder)

    def state(self) -> dict[str, Any]:
        # The table's encoder is stored inline, because its classes are not registered until
        # pyarrow is imported, and a model of an array must load without that.
        table = None if self._table is None else self._table.state()
        values = (self.settings, self._n_columns, self._fitted_scaling(), table)
        return dict(zip(self.keys, values, strict=True))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        encoder = cls()
        encoder.settings, encoder._scaling = state["settings"], state["scaling"]
        encoder._n_columns = state["n_columns"]
        if (table := state["table"]) is not None:
            from suffuse.encoding._table import TableEncoder

            encoder._table = TableEncoder.from_state(table)
        return encoder

    def _with_settings(self, **changes: Any) -> Self:
        other = copy(self)
        other.settings = replace(self.settings, **changes)
        return other

    def _fit_array(self, features: Features, argument: str, n_threads: int) -> Rows:
        if self.settings.embed is not None:
            raise nothing_to_embed_error(argument)
        self._table, self._n_columns = None, features.values.shape[1]
        self._scaling = fit_array_scaling(features, self.settings.scale, self.settings.metric)
        if left_out := list(self.settings.left_out):
            # An array keeps its width, so these columns become zeros.
            is_left_out = np.isin(np.arange(self._n_columns), left_out)
            units = np.where(is_left_out, np.inf, self._scaling.unit)
            self._scaling = replace(self._scaling, unit=units)
        return self._scaled(features, argument, n_threads)

    def _fitted_scaling(self) -> Scaling:
        if self._scaling is None:
            raise InputError(
                "this encoder has learned nothing yet", "call fit first", code="not_fitted"
            )
        return self._scaling

    def _scaled(self, features: Features, argument: str, n_threads: int) -> Rows:
        values = self._fitted_scaling().transform(features.values, argument, n_threads)
        blank = features.blank if isinstance(features, Rows) else np.zeros(values.shape[0], bool)
        return Rows(values, features.nodes, blank)


def _with_row_names(rows: Rows, data: Any) -> Rows:
    return replace(rows, nodes=row_names(data, len(rows.blank)))


def _as_names(names: Sequence[Any]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _check_width(width: int, fitted: int, argument: str) -> None:
    if width != fitted:
        raise InputError(
            f"{argument} has {count(width, 'column')}, "
            f"but the rows that were fitted had {fitted:,}",
            code="bad_shape",
            argument=argument,
        )

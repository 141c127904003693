"""Infers the kind of each column and fits its encoder, or finds a reason to leave it out."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.encoding._names import (
    deduplicate_names,
    find_columns,
    is_counter_name,
    is_earlier_result,
)
from suffuse.encoding._rows import NoFeaturesError
from suffuse.encoding._settings import Settings, nothing_to_embed_error
from suffuse.encoding.columns import COLUMN_ENCODERS
from suffuse.encoding.columns.base import (
    CONSTANT,
    EMPTY,
    TARGET,
    Column,
    EncodedColumn,
    FitResult,
    Fitted,
    LeftOut,
)
from suffuse.encoding.columns.content import ContentEncoder
from suffuse.encoding.pretrained.embedder import FunctionEmbedder


def fit_columns(table: pa.Table, argument: str, settings: Settings) -> dict[str, FitResult]:
    """Return the result for each column, in the table's order. At least one column is used."""
    if table.num_rows == 0:
        raise InputError(f"{argument} has no rows", code="no_rows", argument=argument)
    original_names = table.column_names
    excluded = _excluded_columns(original_names, argument, settings)
    positions = {name: i for i, name in enumerate(deduplicate_names(original_names))}

    excluded = {positions[name]: LeftOut(why) for name, why in settings.left_out.items()} | excluded

    def column(name: str, requested: bool = True) -> Column:
        return Column(name, table.column(positions[name]), settings, requested)

    results = {
        name: excluded.get(i) or _fit_column(column(name, requested=bool(settings.columns)))
        for name, i in positions.items()
    }
    for encoder in COLUMN_ENCODERS:
        if used_columns(results):
            break
        for name, result in results.items():
            if isinstance(result, LeftOut) and not is_counter_name(original_names[positions[name]]):
                results[name] = encoder.fit_last_resort(column(name), result) or result
    if not used_columns(results):
        raise NoFeaturesError(
            f"{argument} has no column to use as a feature{_reasons(results)}",
            code="no_features",
            argument=argument,
        )
    return _add_embeddings(results, column, argument, settings)


def fit_list(cells: pa.ChunkedArray, argument: str, settings: Settings) -> dict[str, FitResult]:
    """Fit a plain list of strings, which holds paths or texts even if it looks like numbers."""
    column = Column("", cells, settings)
    if not column.filled.any():
        raise InputError(
            f"every text of {argument} is empty", code="no_features", argument=argument
        )
    encoder = next(
        encoder
        for encoder in COLUMN_ENCODERS
        if issubclass(encoder, ContentEncoder) and encoder.matches_list(column)
    )
    column.name = encoder.default_name
    result = encoder.fit_content(column)
    if isinstance(result, LeftOut):
        raise InputError(
            f"{argument} lists files, but has {result.reason}",
            code="no_features",
            argument=argument,
        )
    return _add_embeddings({column.name: result}, lambda _: column, argument, settings)


def used_columns(results: dict[str, FitResult]) -> dict[str, Fitted]:
    """Select the columns that were not left out."""
    return {name: result for name, result in results.items() if not isinstance(result, LeftOut)}


def _excluded_columns(names: list[str], argument: str, settings: Settings) -> dict[int, LeftOut]:
    """Return the positions of the columns that are left out regardless of their content."""
    requested = set(find_columns(names, settings.columns, argument))
    targets = find_columns(names, [] if settings.target is None else [settings.target], argument)
    if requested.intersection(targets):
        raise InputError(
            "the choice of columns names the target, which cannot also be a feature",
            code="bad_argument",
            column=settings.target,
            argument="columns",
        )
    others = [i for i in range(len(names)) if i not in requested]
    earlier_results = [i for i in others if is_earlier_result(names[i], names)]
    unwanted = find_columns(names, settings.exclude, argument) + (others if requested else [])
    return {
        **dict.fromkeys(earlier_results, LeftOut("earlier result")),
        **dict.fromkeys(unwanted, LeftOut("as asked")),
        **dict.fromkeys(targets, TARGET),
    }


def _fit_column(column: Column) -> FitResult:
    if column.cells.null_count == len(column.cells):
        return EMPTY
    result = next(filter(None, (encoder.fit(column) for encoder in COLUMN_ENCODERS)), None)
    if result is None or isinstance(result, LeftOut):
        return result or LeftOut(f"type {column.type}")
    encoder, encoded = result
    if encoded.empty.all():
        return EMPTY
    # A constant adds nothing to a distance, but it does affect an angle.
    if encoder.is_scaled and column.settings.metric != "cosine" and _is_constant(encoded):
        return CONSTANT
    return result


def _is_constant(encoded: EncodedColumn) -> bool:
    return not (np.fmin.reduce(encoded.values) < np.fmax.reduce(encoded.values)).any()


def _add_embeddings(
    results: dict[str, FitResult],
    column: Callable[[str], Column],
    argument: str,
    settings: Settings,
) -> dict[str, FitResult]:
    """Add an embedding to each column whose modality the embedder supports."""
    if (embedder := settings.embed) is None:
        return results
    supported = {
        name: (encoder, encoded)
        for name, (encoder, encoded) in used_columns(results).items()
        if isinstance(encoder, ContentEncoder) and embedder.supports(encoder.modality)
    }
    if not supported:
        raise nothing_to_embed_error(argument)
    modalities = {encoder.modality for encoder, _ in supported.values()}
    if isinstance(embedder, FunctionEmbedder) and len(modalities) > 1:
        raise InputError(
            f"a function for embed takes either texts or images, but {argument} has both, in "
            f"{listing(map(repr, supported))}",
            "leave one out, or embed it yourself as a column of lists",
            code="bad_argument",
            argument="embed",
        )
    return results | {
        name: encoder.fit_embedding(embedder, column(name), encoded)
        for name, (encoder, encoded) in supported.items()
    }


def _reasons(results: dict[str, FitResult]) -> str:
    by_reason = defaultdict(list)
    for name, result in results.items():
        if isinstance(result, LeftOut) and result is not TARGET:
            by_reason[result.reason].append(name)
    return "".join(f"; {reason}: {listing(names)}" for reason, names in by_reason.items())

"""Formats tables as JSON Lines, or as a JSON array of objects."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from suffuse._base import cells
from suffuse.encoding import deduplicate_names
from suffuse.io.csv_text import format_periods, format_value

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# This key of a column's metadata gives the nested field that it was read from.
FIELD_PATH = b"suffuse.path"
_CELLS_PER_SLICE = 2**16
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=format_value)


def json_bytes(parts: Iterable[pa.Table], as_array: bool) -> Iterator[bytes]:
    """Yield pieces of UTF-8 with one object a line."""
    before, between, after = ("[\n", ",\n", "\n]\n") if as_array else ("", "\n", "\n")
    is_empty = True
    for part in parts:
        step = max(1, _CELLS_PER_SLICE // part.num_columns)
        for start in range(0, len(part), step):
            lines = map(json_text, _records(part.slice(start, step)))
            yield ((before if is_empty else between) + between.join(lines)).encode()
            is_empty = False
    yield b"[]\n" * as_array if is_empty else after.encode()


def json_text(value: Any) -> str:
    """Format `value`. JSON has no NaN, which becomes null, and no infinity, which becomes text."""
    try:
        return _ENCODER.encode(value)
    except ValueError:
        return _ENCODER.encode(_finite(value))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _records(data: pa.Table) -> list[dict[str, Any]]:
    """The rows, with the fields nested as they were read."""
    records: list[dict[str, Any]] = [{} for _ in range(len(data))]
    names = deduplicate_names(data.column_names)
    for name, field, column in zip(names, data.schema, data.columns, strict=True):
        path = json.loads((field.metadata or {}).get(FIELD_PATH, b"[]"))
        *parents, key = path if ".".join(path) == field.name and path[1:] else [name]
        objects = records
        # A result such as `confidence` may have the name of an object.
        if parents and parents[0] in names:
            parents, key = [], name
        for parent in parents:
            objects = [each.setdefault(parent, {}) for each in objects]
        for each, value in zip(objects, plain_cells(field, column), strict=True):
            each[key] = value
    return records


def plain_cells(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
    """The cells as Python objects. Dates are ISO text, and short floats keep their few digits."""
    column = cells.decoded(format_periods(field, column))
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    return list(column.to_pylist())

"""Reads JSON Lines, or a JSON array of objects, as a table with a column for each nested field.

Arrow parses each block of lines with the schema of the blocks before it. A block that does not fit
goes through Python's json module, which widens the schema. Left to infer types, Arrow would refuse
a field of mixed types, turn text into timestamps, and allocate without limit for ever new keys.
"""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.io.json_text import FIELD_PATH, json_text
from suffuse.io.sources import format_suffix

JSON_SIGNATURE = rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:'
_MAX_DEPTH = 32
_MAX_FIELDS = 20_000
# Records that share few fields make a table that is far larger than the file.
_MAX_CELLS_PER_VALUE, _FEW_CELLS = 100, 2**22
_MAX_LINE_BYTES = 2**26
_FIRST_BLOCK_BYTES = 2**16
_SPACE = re.compile(r"[\s\ufeff\x1e]*")
# Python writes NaN for a missing value, also in a field of text.
_DECODER = json.JSONDecoder(parse_constant=lambda text: None if text == "NaN" else float(text))
_SCALARS = {pa.string(): str, pa.float64(): float, pa.int64(): int, pa.bool_(): bool}
_RECORD_LISTS = ("data", "records", "rows", "items", "results", "examples", "tasks", "value")
_NO_FIELDS = pa.struct([])

Record = dict[str, Any]


@dataclass(frozen=True)
class JsonLines:
    """A file in which each line that is not blank holds an object."""

    name: str
    open_source: Callable[[], pa.NativeFile]
    encoding: str

    def first_record(self) -> Record | None:
        """The first object, or None if the file is one JSON document, or several indented ones."""
        with io.BufferedReader(self._open()) as file:
            lines = iter(lambda: file.readline(_MAX_LINE_BYTES), b"")
            filled = (line for line in lines if line.removeprefix(codecs.BOM_UTF8).strip())
            first, is_alone = next(filled, b"").removeprefix(codecs.BOM_UTF8), not any(filled)
        if first.lstrip().startswith(b"{") and not is_alone:
            with suppress(InputError):
                return _decode(self.name, first)[0]
        return None

    def records(self, notes: list[str]) -> list[Record]:
        """All objects of the file, whichever way it holds them."""
        values = _decode(self.name, self._open().read())
        if len(values) == 1 and isinstance(values[0], dict):
            values = _unwrapped(self.name, values[0], notes)
        elif all(isinstance(value, list) for value in values):
            values = list(chain.from_iterable(values))
        return _checked(self.name, values, 0)

    def read(self, block_bytes: int) -> pa.Table:
        """The whole table."""
        parts, n_bytes = [], 0
        for part in self._parts(block_bytes, _NO_FIELDS):
            parts.append(part)
            n_bytes += part.get_total_buffer_size()
            check_memory(f"reading {self.name}", n_bytes, "use a part of it")
        n_cells = sum(map(len, parts)) * _n_fields(pa.struct(parts[-1].schema))
        check_memory(
            f"{self.name}, with {n_cells:,} cells,", 8 * n_cells - n_bytes, "use a part of it"
        )
        with suppress(pa.ArrowException):
            data = pa.concat_tables(parts, promote_options="permissive")
            if data.schema == parts[-1].schema:
                return _flattened(data)
        return pa.concat_tables(self.batches(block_bytes, pa.struct(parts[-1].schema)))

    def find_type(self, block_bytes: int) -> pa.StructType:
        """The type that fits all records, which takes a pass over the file."""
        schema = pa.schema([])
        for part in self._parts(block_bytes, _NO_FIELDS):
            schema = part.schema
        return pa.struct(schema)

    def batches(self, block_bytes: int, kind: pa.StructType) -> Iterator[pa.Table]:
        """The rows, in tables of one schema. `kind` comes from `find_type`."""
        return map(_flattened, self._parts(block_bytes, kind))

    def _open(self) -> pa.NativeFile:
        return pa.transcoding_input_stream(self.open_source(), self.encoding, "utf-8")

    def _parts(self, block_bytes: int, kind: pa.StructType) -> Iterator[pa.Table]:
        n_lines = n_records = 0
        for block in self._blocks(block_bytes):
            if (part := _parse_with_arrow(block, kind)) is None:
                values = _checked(self.name, _decode(self.name, block, n_lines), n_records)
                part = _to_table(self.name, values, kind)
                kind = pa.struct(part.schema)
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            n_records += len(part)
            yield part

    def _blocks(self, block_bytes: int) -> Iterator[bytes]:
        """Whole lines. The first block is small, because Python parses it."""
        size = min(_FIRST_BLOCK_BYTES, block_bytes)
        with io.BufferedReader(self._open()) as file:
            while block := file.read(size):
                if len(rest := file.readline(_MAX_LINE_BYTES)) == _MAX_LINE_BYTES:
                    raise _too_large(self.name, f"a line of over {_MAX_LINE_BYTES // 2**20} MiB")
                yield block + rest
                size = block_bytes


def records_to_table(name: str, records: list[Record]) -> pa.Table:
    """The table of these objects."""
    return _flattened(_to_table(name, records, _NO_FIELDS))


def values_to_array(name: str, values: list[Any]) -> pa.Array:
    """The column of these values of one field."""
    return _to_array(_Budget(name), values, pa.null(), 1)


def _parse_with_arrow(block: bytes, kind: pa.StructType) -> pa.Table | None:
    """The rows of `block`, or None unless all of them have the type `kind`."""
    options = pyarrow.json.ParseOptions(pa.schema(kind), unexpected_field_behavior="error")
    # Short lines of an older, wide schema would fill the memory with nulls.
    is_sparse = (n := _n_fields(kind)) > 16 and n * block.count(b"{") > 2 * len(block)
    if kind.num_fields and not is_sparse:
        with suppress(pa.ArrowException):
            reading = pyarrow.json.ReadOptions(block_size=2**19)
            part = pyarrow.json.read_json(pa.BufferReader(block), reading, options)
            part.validate(full=True)
            return part
    return None


def _n_fields(kind: pa.DataType) -> int:
    return sum(1 + _n_fields(kind.field(i).type) for i in range(kind.num_fields))


def _decode(name: str, content: bytes, lines_above: int = 0) -> list[Any]:
    """The JSON values that follow one another in `content`."""
    if len(content) > _MAX_LINE_BYTES // 16:
        n_objects = 2 * content.count(b"{") + content.count(b"[") + content.count(b",")
        check_memory(f"parsing {name}", 4 * len(content) + 80 * n_objects, "save it as JSON Lines")
    text, values, end = content.decode(), [], 0
    try:
        while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = _DECODER.raw_decode(text, start)
            values.append(value)
    except RecursionError:
        raise _too_large(name, f"over {_MAX_DEPTH} levels of nesting") from None
    except ValueError as error:
        line = lines_above + text.count("\n", 0, getattr(error, "pos", start)) + 1
        raise InputError(
            f"line {line} of {name} is not JSON: {error}".partition(": line ")[0],
            "correct it; a file must hold one object a line, or one array of objects",
            code="malformed_file",
            line=line,
        ) from None
    return values


def _unwrapped(name: str, top: Record, notes: list[str]) -> list[Any]:
    """The records of a file that is one object, as in the answer of a web service."""
    lists = [k for k, v in top.items() if isinstance(v, list) and set(map(type, v)) == {dict}]
    if format_suffix(name) in (".jsonl", ".ndjson"):
        return [top]
    # A single record, too, may have a list of objects.
    has_text = any(isinstance(value, str | dict) for value in top.values())
    if len(lists) == 1 and (lists[0] in _RECORD_LISTS or not has_text):
        if others := [repr(key) for key in top if key != lists[0]]:
            notes.append(f"{listing(others)}, beside the records in {lists[0]!r}")
        return list(top[lists[0]])
    if top and all(isinstance(value, list | dict) for value in top.values()):
        raise InputError(
            f"{name} is one JSON object with the fields {listing(map(repr, top), 4)}",
            'write an object for each row, as pandas does with orient="records"',
            code="malformed_file",
        )
    return [top]


def _checked(name: str, values: list[Any], n_above: int) -> list[Record]:
    if set(map(type, values)) - {dict}:
        row, value = next((i, v) for i, v in enumerate(values, n_above) if type(v) is not dict)
        raise InputError(
            f"record {row + 1:,} of {name} is {json.dumps(value):.40}, which is no JSON object",
            'write each row with the names of its fields, such as {"text": "..."}',
            code="malformed_file",
            row=row,
        )
    return values


@dataclass
class _Budget:
    """How many more empty cells the records of the file `name` may give."""

    name: str
    n_cells: int = _FEW_CELLS


def _to_table(name: str, records: list[Record], least: pa.StructType) -> pa.Table:
    rows = _to_array(_Budget(name), records, least, 0)
    if _n_fields(rows.type) > _MAX_FIELDS:
        raise _too_large(name, f"over {_MAX_FIELDS:,} different fields")
    return pa.Table.from_batches([pa.RecordBatch.from_struct_array(rows)])


def _to_array(budget: _Budget, values: list[Any], least: pa.DataType, depth: int) -> pa.Array:
    """Convert `values` to the narrowest type that holds both them and the type `least`.

    A single value among lists is a list of one. Any other mixture of types is text.
    """
    if depth > _MAX_DEPTH:
        raise _too_large(budget.name, f"over {_MAX_DEPTH} levels of nesting")
    nested = {pa.StructType: dict, pa.ListType: list}.get(type(least))
    kinds = {*map(type, values), nested or _SCALARS.get(least, NoneType)} - {NoneType}
    if kinds & {list, dict} and str in kinds and "" in values:
        return _to_array(budget, [None if v == "" else v for v in values], least, depth)
    if kinds == {dict}:
        return _to_struct(budget, values, least if nested else _NO_FIELDS, depth)
    if list in kinds:
        lists = [v if type(v) is list else [] if v is None else [v] for v in values]
        item_type = least.value_type if nested is list else least
        items = _to_array(budget, list(chain.from_iterable(lists)), item_type, depth + 1)
        offsets = pa.array(np.cumsum([0, *map(len, lists)]), pa.int32())
        return pa.ListArray.from_arrays(offsets, items, mask=_is_null(values))
    with suppress(OverflowError, UnicodeError):
        if kinds == {int, float}:
            return pa.array([v if v is None else float(v) for v in values], pa.float64())
        if len(kinds) <= 1:
            kind = next((arrow for arrow, own in _SCALARS.items() if own in kinds), pa.null())
            return pa.array(values, kind)
    return pa.array(map(_as_text, values), pa.string())


def _to_struct(budget: _Budget, values: list[Any], least: pa.StructType, depth: int) -> pa.Array:
    objects = [value or {} for value in values]
    types = {field.name: field.type for field in least}
    keys = list(dict.fromkeys(chain(types, chain.from_iterable(objects))))
    if len(keys) > _MAX_FIELDS:
        raise _too_large(budget.name, f"over {_MAX_FIELDS:,} different fields")
    budget.n_cells += _MAX_CELLS_PER_VALUE * sum(map(len, objects)) - len(keys) * len(objects)
    if budget.n_cells < 0:
        raise _too_large(
            budget.name, f"records that use under 1 in {_MAX_CELLS_PER_VALUE} of the fields"
        )
    if not keys:
        return pa.array(values, _NO_FIELDS)
    columns = [
        _to_array(budget, [each.get(key) for each in objects], types.get(key, pa.null()), depth + 1)
        for key in keys
    ]
    return pa.StructArray.from_arrays(columns, keys, mask=_is_null(values))


def _is_null(values: list[Any]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def _as_text(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json_text(value).removesuffix(".0")
    # Half of a surrogate pair, from a text that was cut inside an emoji, is not Unicode.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _flattened(data: pa.Table) -> pa.Table:
    """Give each nested field a column with a dotted name, and remember its path for the writer."""

    def leaves(path: list[str], column: pa.ChunkedArray) -> Iterator[tuple[list[str], Any]]:
        if pa.types.is_struct(column.type) and column.type.num_fields:
            for field, child in zip(column.type, column.flatten(), strict=True):
                yield from leaves([*path, field.name], child)
        else:
            yield path, pa.nulls(len(column)) if pa.types.is_struct(column.type) else column

    named = zip(data.column_names, data.columns, strict=True)
    found = [leaf for name, column in named for leaf in leaves([name], column)]
    schema = pa.schema(
        pa.field(
            ".".join(path), c.type, metadata={FIELD_PATH: json.dumps(path)} if path[1:] else None
        )
        for path, c in found
    )
    return pa.Table.from_arrays([column for _, column in found], schema=schema)


def _too_large(name: str, what: str) -> InputError:
    return InputError(
        f"{name} has {what}, which is the limit",
        "keep only the fields that describe the rows",
        code="too_large",
    )

"""Converts node names to arrays, and the ends of edges to node positions."""

import re
import sys
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError

Names = NDArray[Any]
Positions = NDArray[np.uint32]

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
# A table over the range of integer ids is used while it has at most this many slots per id.
_SLOTS_PER_ID = 8
# Shorter columns are sorted in less time than Arrow takes to import.
_MIN_LENGTH_FOR_ARROW = 100_000
# NumPy widens indices before it uses them, and a chunk of this size stays in cache.
_CHUNK = 2**16


def as_array(values: Any) -> NDArray[Any]:
    """Like `np.asarray`, but missing entries of masked and Arrow arrays become None."""
    if getattr(values, "null_count", 0) and hasattr(values, "to_pylist"):
        return np.fromiter(values.to_pylist(), object)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    return np.asarray(values)


def as_names(argument: str, values: Any) -> Names:
    """Convert to a flat array, which is numeric if possible and otherwise holds the objects."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputTypeError(
            f"{argument} must be a sequence of node names, not {values!r}",
            code="bad_type",
            argument=argument,
        )
    if hasattr(values, "__array__"):
        array = as_array(values)
        if array.ndim != 1:
            raise InputError(
                f"{argument} has shape {array.shape}",
                "it must be flat",
                code="bad_shape",
                argument=argument,
            )
        if array.dtype.kind in "iuf":
            return array
        values = list(array) if array.dtype.kind in "mM" else array.tolist()
    items = list(values)
    if all(kind is int or issubclass(kind, np.integer) for kind in set(map(type, items))):
        with suppress(OverflowError):
            return np.fromiter(map(int, items), np.int64, len(items))
    return np.fromiter(items, object, len(items))


def distinct_names(argument: str, values: Any) -> Names:
    """Copy `values` to an array of names, and raise an error if any is repeated."""
    names = as_names(argument, values).copy()
    if len(set(names.tolist())) < len(names):
        [(name, count)] = Counter(names.tolist()).most_common(1)
        raise InputError(
            f"{argument} holds {name!r} {count} times",
            "names must be distinct",
            code="duplicate_names",
            argument=argument,
            node=name,
        )
    return names


def look_up(index: dict[Any, int], names: Names, argument: str) -> NDArray[np.intp]:
    """The position that `index` gives each name."""
    try:
        return np.fromiter(map(index.__getitem__, names.tolist()), np.intp, len(names))
    except KeyError as error:
        raise InputError(
            f"{argument} names {error.args[0]!r}, which is not a node",
            code="unknown_node",
            argument=argument,
            node=error.args[0],
        ) from None


def index_of(names: Names) -> dict[Any, int]:
    """Each name's position."""
    return {name: position for position, name in enumerate(names.tolist())}


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


def counts_up(names: Names) -> bool:
    """Whether the names are exactly 0, 1, ..., n - 1."""
    return names.dtype.kind in "iu" and np.array_equal(names, np.arange(len(names)))


def is_indexed_by_name(given: Any, nodes: Names) -> bool:
    """Whether `given` has a pandas index of node names, and so must be matched by name."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.Series | pandas.DataFrame):
        return False
    index = given.index
    # The numbers 0, 1, ... may be only positions, so they count as names only if all are present.
    may_be_positions = counts_up(index.to_numpy()) or counts_up(nodes)
    if not index.is_unique or (may_be_positions and len(index) != len(nodes)):
        return False
    names = set(nodes.tolist())
    return len(names) == len(nodes) and names.issuperset(index.tolist())


def factorize_edges(
    source: Any, target: Any, n_threads: int = 1
) -> tuple[Names, Positions, Positions]:
    """The sorted node names of an edge list, and its two columns as positions among them."""
    source, target = _as_column("source", source), _as_column("target", target)
    if len(source) != len(target):
        raise InputError(
            f"target has {len(target)} values, but source has {len(source)}",
            code="length_mismatch",
            argument="target",
        )
    if sizes := _table_sizes(source, target):
        return _factorize_by_table(source, target, max(sizes), n_threads)
    source_names, source_codes = _factorize_ends("source", source)
    target_names, target_codes = _factorize_ends("target", target)
    if source_names.dtype == target_names.dtype == np.int64:
        both = np.sort(np.concatenate([source_names, target_names]))
        names = np.delete(both, np.flatnonzero(both[1:] == both[:-1]))
        places = [np.searchsorted(names, part) for part in (source_names, target_names)]
    else:
        names = as_names("nodes", _sorted({*source_names.tolist(), *target_names.tolist()}))
        index = index_of(names)
        places = [look_up(index, part, "edges") for part in (source_names, target_names)]
    sources, targets = (part.astype(np.uint32) for part in places)
    return names, sources[source_codes], targets[target_codes]


def _as_column(argument: str, values: Any) -> Any:
    return values if _holds_arrow_text(values) else as_names(argument, values)


def _table_sizes(*columns: Any) -> list[int]:
    """The size of a lookup table for each column's ids, or [] unless all are small integers."""
    sizes = []
    for column in columns:
        if not (isinstance(column, np.ndarray) and column.dtype.kind in "iu" and len(column)):
            return []
        # One pass gives a bound within a factor of 2, which is negative if any id is.
        bound = int(np.bitwise_or.reduce(column))
        if not 0 <= bound < min(_SLOTS_PER_ID * len(column), 2**32):
            return []
        sizes.append(bound + 1)
    return sizes


def _factorize_by_table(
    source: Names, target: Names, size: int, n_threads: int
) -> tuple[Names, Positions, Positions]:
    present = np.zeros(size, bool)
    chunks = [slice(start, start + _CHUNK) for start in range(0, len(source), _CHUNK)]

    def mark(ids: Names) -> None:
        for chunk in chunks:
            present[ids[chunk].astype(np.intp)] = True

    def renumber(ids: Names) -> Positions:
        positions = np.empty(len(ids), np.uint32)
        for chunk in chunks:
            places.take(ids[chunk].astype(np.intp), out=positions[chunk], mode="clip")
        return positions

    # One thread marks both columns, because two would contend for the table's cache lines.
    mark(source)
    mark(target)
    names = np.flatnonzero(present)
    if names[-1] == len(names) - 1:
        return names, source.astype(np.uint32), target.astype(np.uint32)
    places = np.cumsum(present, dtype=np.uint32) - np.uint32(1)
    if n_threads == 1 or len(chunks) == 1:
        return names, renumber(source), renumber(target)
    with ThreadPoolExecutor(1) as pool:
        sources, targets = pool.submit(renumber, source), renumber(target)
    return names, sources.result(), targets


def factorize(argument: str, values: Any, sort: bool = False) -> tuple[Names, NDArray[Any]]:
    """The distinct values, and each value's position among them.

    With `sort`, the distinct values of a NumPy array are sorted if they can be compared.
    """
    if _holds_arrow_text(values):
        return _factorize_by_arrow(values)
    if values.dtype != object:
        return np.unique(values, return_inverse=True) if sort else _factorize_numbers(values)
    try:
        found = list(dict.fromkeys(values.tolist()))
    except TypeError as error:
        raise InputTypeError(
            f"{argument} holds a value that is not hashable: {error}",
            code="bad_type",
            argument=argument,
        ) from None
    if sort:
        with suppress(TypeError):
            found = sorted(found)
    distinct = np.fromiter(found, object, len(found))
    return distinct, look_up(index_of(distinct), values, argument)


def first_missing(distinct: Names, codes: NDArray[Any]) -> tuple[int, Any] | None:
    """The position and value of a missing entry in the result of `factorize`, if there is one."""
    if distinct.dtype.kind not in "iu":
        for code, value in enumerate(distinct.tolist()):
            if is_missing(value):
                return int(np.argmax(codes == code)), value
    return None


def _factorize_ends(argument: str, column: Any) -> tuple[Names, NDArray[Any]]:
    names, codes = factorize(argument, column)
    if missing := first_missing(names, codes):
        edge, name = missing
        raise InputError(
            f"{argument}[{edge}] is {name!r}",
            "an edge needs both its ends",
            code="missing_node_name",
            row=edge,
            argument=argument,
        )
    return names, codes


def _holds_arrow_text(column: Any) -> bool:
    """Whether this is a text column of pandas, Polars or Arrow, which needs no Python objects."""
    kind = str(getattr(column, "dtype", None) or getattr(column, "type", "")).lower()
    return not isinstance(column, np.ndarray) and kind.startswith(("str", "large_str"))


def _factorize_by_arrow(column: Any) -> tuple[Names, NDArray[Any]]:
    import pyarrow as pa

    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column)
    encoded = column.dictionary_encode(null_encoding="encode")
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary.to_numpy(zero_copy_only=False), encoded.indices.to_numpy()


def _factorize_numbers(values: Names) -> tuple[Names, NDArray[Any]]:
    if values.dtype.kind == "f" or len(values) < _MIN_LENGTH_FOR_ARROW:
        names, codes = np.unique(values, return_inverse=True)
    else:
        names, codes = _factorize_by_arrow(
            values.astype(values.dtype.newbyteorder("="), copy=False)
        )
    fits = names.dtype.kind in "iu" and names.max(initial=0) < 2**63
    return (names.astype(np.int64) if fits else names), codes


def _sorted(names: set[Any]) -> list[Any]:
    if all(isinstance(name, str) and _PLAIN_INTEGER.fullmatch(name) for name in names):
        return sorted(names, key=int)
    try:
        return sorted(names)
    except TypeError:
        numbers = {name for name in names if isinstance(name, Real)}
        return sorted(numbers) + sorted(names - numbers, key=repr)

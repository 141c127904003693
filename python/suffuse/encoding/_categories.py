"""Columns of values that repeat and have no order: words, booleans and codes."""

from dataclasses import dataclass
from hashlib import blake2s
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict

ID = LeftOut("id")

_MOST = 100
_CODE_LENGTH = 32
# Longer codes stay text, since a float would round them.
_NUMBER = r"^[+-]?\d{1,15}(\.\d+)?$"


@dataclass(frozen=True)
class Categories(Kind):
    """A feature for each of the first hundred `values`, and a short code for each of the others.

    Any two codes are about as far apart as two features. An empty or new cell is all zeros.
    """

    name = "categories"
    measured = False
    values: list[str]

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            return None
        keys = _keys(column.text.dictionary)
        values = keys.unique().drop_null().sort()
        codes = _codes(column, keys, values)
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        values, counts = values.filter(counts > 0), counts[counts > 0]
        if len(values) == 0 or counts[0] == len(codes):
            return LeftOut("constant" if len(values) else "empty")
        rarely_repeats = len(values) > max(2, counts.sum() / 2)
        declared = column.is_categorical and counts.max() > 1
        if rarely_repeats and not (column.wanted or declared):
            return ID
        commonest, rarer = np.split(np.argsort(-counts, kind="stable"), [_MOST])
        kind = cls(values.take(np.append(np.sort(commonest), rarer[counts[rarer] > 1])).to_pylist())
        return kind, kind._features(column, keys)

    def transform(self, column: Column) -> Block:
        return self._features(column, _keys(column.text.dictionary))

    def _features(self, column: Column, keys: pa.Array) -> Block:
        codes = _codes(column, keys, pa.array(self.values, pa.string()))
        n_own = min(len(self.values), _MOST)
        check_memory(f"column {column.name!r}", 5 * len(codes) * n_own, "leave it out")
        features = codes[:, np.newaxis] == np.arange(n_own)
        if rarer := self.values[_MOST:]:
            short = np.zeros((len(self.values) + 1, _CODE_LENGTH), np.float32)
            short[_MOST:-1] = _hashed(rarer)
            features = np.hstack([features, short[codes]])
        return Block(features, ~column.filled)


def _hashed(values: list[str]) -> NDArray[Any]:
    """For each value a vector of length 1, with the signs of its hash's bits."""
    digests = b"".join(blake2s(v.encode(), digest_size=_CODE_LENGTH // 8).digest() for v in values)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(values), _CODE_LENGTH)
    return (2.0 * bits - 1) / _CODE_LENGTH**0.5


def _keys(text: pa.Array) -> pa.Array:
    """One spelling for what people and programs vary: Café. and café, 3.0 and 3, True and 1."""
    text = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(text, "NFKD")), ".")
    truth = pc.index_in(text, pa.array(["false", "true"])).cast(pa.string())
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    return pc.coalesce(truth, numbers.cast(pa.float64()).cast(pa.string()), text)


def _codes(column: Column, keys: pa.Array, values: pa.Array) -> NDArray[Any]:
    """Each row's place in `values`, or -1."""
    return column.for_each_row(np.asarray(pc.index_in(keys, values).fill_null(-1)), -1)

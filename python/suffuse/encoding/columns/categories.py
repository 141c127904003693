"""Categorical columns: words, booleans and codes that repeat and have no order."""

from dataclasses import dataclass
from hashlib import blake2s
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse.encoding.columns.base import (
    CONSTANT,
    EMPTY,
    ID,
    Column,
    ColumnEncoder,
    EncodedColumn,
    FitResult,
)

_MAX_ONE_HOT = 100
_HASH_WIDTH = 32
# Longer runs of digits stay text, because a float would round them.
_NUMBER = r"^[+-]?\d{1,15}(\.\d+)?$"


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder, kind="category_encoder", keys="categories"):
    """One-hot encodes the first 100 `values`, and hashes the others to short vectors.

    Two hashed values are about as far apart as two one-hot values. An empty cell or an unknown
    category is all zeros.
    """

    name = "categories"
    is_scaled = False
    values: list[str]

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        if pa.types.is_nested(column.type) or "binary" in str(column.type):
            return None
        keys = _normalize(column.words.dictionary)
        values = keys.unique().drop_null().sort()
        codes = column.positions_in(values, keys)
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        values, counts = values.filter(counts > 0), counts[counts > 0]
        if not column.filled.any():
            return EMPTY
        if counts[0] == len(codes):
            return CONSTANT
        rarely_repeats = len(values) > max(2, counts.sum() / 2)
        declared = column.is_categorical and counts.max() > 1
        if rarely_repeats and not (column.requested or declared):
            return ID
        frequent, rare = np.split(np.argsort(-counts, kind="stable"), [_MAX_ONE_HOT])
        kept = values.take(np.append(np.sort(frequent), rare[counts[rare] > 1])).to_pylist()
        encoder = (TickEncoder if len(values) == 1 else CategoryEncoder)(kept)
        return encoder, encoder._encode(column, keys)

    def transform(self, column: Column) -> EncodedColumn:
        return self._encode(column, _normalize(column.words.dictionary))

    @property
    def accepts_numbers(self) -> bool:
        """Booleans and integer codes are categories that an array can hold too."""
        return all(value.isdigit() for value in self.values)

    def _encode(self, column: Column, keys: pa.Array) -> EncodedColumn:
        codes = column.positions_in(pa.array(self.values, pa.string()), keys)
        n_one_hot = min(len(self.values), _MAX_ONE_HOT)
        check_memory(f"column {column.name!r}", 5 * len(codes) * n_one_hot, "leave it out")
        features = codes[:, np.newaxis] == np.arange(n_one_hot)
        if rare := self.values[_MAX_ONE_HOT:]:
            hashed = np.zeros((len(self.values) + 1, _HASH_WIDTH), np.float32)
            hashed[_MAX_ONE_HOT:-1] = _hash_vectors(rare)
            features = np.hstack([features, hashed[codes]])
        return EncodedColumn(features, column.expand_to_rows(np.asarray(keys.is_null()), True))


@dataclass(frozen=True)
class TickEncoder(CategoryEncoder, kind="tick_encoder", keys="categories"):
    """A column with one value, such as 1 or x, and otherwise empty cells."""

    empty_is_answer = True


def _hash_vectors(values: list[str]) -> NDArray[Any]:
    """Return a unit vector for each value, whose signs are the bits of its hash."""
    digests = b"".join(blake2s(v.encode(), digest_size=_HASH_WIDTH // 8).digest() for v in values)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(values), _HASH_WIDTH)
    return (2.0 * bits - 1) / _HASH_WIDTH**0.5


def _normalize(text: pa.Array) -> pa.Array:
    """Give equal values one spelling: "Café." and "café", "3.0" and "3", "True" and "1"."""
    text = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(text, "NFKD")), ".")
    booleans = pc.index_in(text, pa.array(["false", "true"])).cast(pa.string())
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    return pc.coalesce(booleans, numbers.cast(pa.float64()).cast(pa.string()), text)

"""Columns of values that repeat and have no order: words, booleans and codes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._checks import check_memory
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict

_MOST = 100
# Longer codes stay text, since a float would round them.
_NUMBER = r"^[+-]?\d{1,15}(\.\d+)?$"


@dataclass(frozen=True)
class Categories(Kind):
    """One feature for each of `values`. A cell that is empty, rare or new has none of them."""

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
            has_words = pc.mean(pc.count_substring(values, " ")).as_py() >= 1
            return LeftOut("free text" if has_words else "id")
        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST])
        kind = cls(values.take(commonest).to_pylist())
        return kind, kind._one_hot(column, keys)

    def transform(self, column: Column) -> Block:
        return self._one_hot(column, _keys(column.text.dictionary))

    def _one_hot(self, column: Column, keys: pa.Array) -> Block:
        codes = _codes(column, keys, pa.array(self.values, pa.string()))
        check_memory(f"column {column.name!r}", len(codes) * len(self.values), "leave it out")
        return Block(codes[:, np.newaxis] == np.arange(len(self.values)), ~column.filled)


def _keys(text: pa.Array) -> pa.Array:
    """One spelling for what people and programs vary: Café. and café, 3.0 and 3, True and 1."""
    text = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(text, "NFKD")), ".")
    truth = pc.index_in(text, pa.array(["false", "true"])).cast(pa.string())
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    return pc.coalesce(truth, numbers.cast(pa.float64()).cast(pa.string()), text)


def _codes(column: Column, keys: pa.Array, values: pa.Array) -> NDArray[Any]:
    """Each row's place in `values`, or -1."""
    return column.for_each_row(np.asarray(pc.index_in(keys, values).fill_null(-1)), -1)

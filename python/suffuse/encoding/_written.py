"""Numbers as people write them: with a unit, a bound, and either decimal mark."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse.encoding._kind import Column

# Any other word before a number, as in "Room 12", makes a name of it.
_CURRENCIES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|TRY|Rs"
)
_PARTS = (
    r"^(?P<bound>[<>]=?|[~\x{2264}\x{2265}])?\s*(?P<sign>[-+(\x{2212}]?)\s*"
    rf"(?P<before>[A-Z]{{0,2}}\p{{Sc}}|%|{_CURRENCIES})?\p{{Zs}}*"
    r"(?P<number>[-+(\x{2212}]?[.,]?\d(?:[\d.,'\x{2019}\p{Zs}]*\d)?\.?(?:[eE][-+]?\d+)?"
    r"|(?i:inf|infinity))\p{Zs}*"
    r"(?P<after>\p{Sc}|%|[\p{L}°][\p{L}°/²³]{0,11}(?:\.|[23])?)?(?P<close>\)?)$"
)
# A far quicker test, which all that `_PARTS` takes will pass.
_START = r"^([^a-z]|Rs)*(\d|(?i:inf))"


def may_be_written(column: Column) -> bool:
    """Whether any cell could be a number, as codes such as "v12" cannot."""
    texts = column.text.dictionary
    return column.has_digits and bool(pc.match_substring_regex(texts, _START).true_count)


class Written:
    """The text of a column, with each spelling taken apart into a number and a unit."""

    def __init__(self, column: Column) -> None:
        self.column = column
        parts = pc.extract_regex(column.text.dictionary, _PARTS)
        bound, sign, before, number, after, close = parts.flatten()
        number = pc.binary_join_element_wise(sign, number, close, "")
        self.readings = {mark: self._rows(_cells.read_numbers(number, mark)) for mark in ".,"}
        self.is_number = ~np.isnan(np.fmax(*self.readings.values()))
        self.is_bound = self._rows(pc.binary_length(bound)) > 0
        units = pc.utf8_lower(pc.binary_join_element_wise(before, after, ""))
        units = pc.replace_substring_regex(units, r"^(\p{L}{2,})s\.?$|\.$", r"\1")  # lbs. is lb
        self._units = units.fill_null("").dictionary_encode()

    def _rows(self, numbers: pa.Array) -> NDArray[Any]:
        return self.column.for_each_row(_cells.as_floats(numbers), np.nan)

    def units(self) -> Counter[str]:
        """How many numbers have each unit."""
        codes = self.column.for_each_row(np.asarray(self._units.indices), 0)[self.is_number]
        names = self._units.dictionary.to_pylist()
        counts = zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True)
        return Counter({name: n for name, n in sorted(counts) if name and n})

    def has_unit(self, unit: str) -> NDArray[Any]:
        """Whether each row holds a number that is bare or has this unit."""
        fits = pc.is_in(self._units.dictionary_decode(), pa.array(["", unit]))
        return np.logical_and(self.is_number, self.column.for_each_row(np.asarray(fits), False))

    def votes(self, mark: str) -> int:
        """How many cells are numbers only with this decimal mark: 1,5 is one, and 1,500 is not."""
        return int((self.is_number & np.isnan(self.readings[other_mark(mark)])).sum())

    def ambiguous(self) -> NDArray[Any]:
        """The rows whose number depends on the decimal mark."""
        point, comma = self.readings.values()
        return np.flatnonzero((point < comma) | (point > comma))

    def values(self, mark: str, unit: str) -> NDArray[Any]:
        """The numbers, or NaN. <0.5 counts as its bound, and 30,8 may stand among points."""
        own, other = self.readings[mark], self.readings[other_mark(mark)]
        return np.where(self.has_unit(unit), np.where(np.isnan(own), other, own), np.nan)


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."

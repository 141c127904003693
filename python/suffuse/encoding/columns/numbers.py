"""Columns of numbers, either typed or written as text with units and either decimal mark."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.encoding._names import (
    are_distinct,
    are_integers,
    is_id_name,
    is_row_counter,
    is_row_number_name,
)
from suffuse.encoding._settings import Settings
from suffuse.encoding.columns.base import (
    ROW_COUNTER,
    Column,
    ColumnEncoder,
    EncodedColumn,
    FitResult,
    LeftOut,
    encode_numbers,
    few_are_unparsable,
    is_numeric,
)

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# If a column has more suffixes than this, they belong to codes or addresses and are not units.
_MAX_UNITS = 5
# A tree can separate fewer codes than this even if they are read as amounts.
_MIN_CODES = 10
# Codes are of use only if this share of the unlabelled rows has one that is labelled.
_MIN_SEEN_SHARE = 0.6
# The step between adjacent codes, as a share of that between random rows, and in standard errors.
_MIN_STEP, _MIN_Z = 0.3, 3
_GROUPED_OR_WHOLE = r"^[+-]?([1-9]\d{0,2}\.\d{3}|\d{1,3})$"

# Python, pandas and spreadsheets write durations in these ways.
_DURATION = (
    r"^(?:(?P<d>-?\d+) days?,? \+?)?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?$"
)
_OVER_A_DAY = r"day|^(2[5-9]|[3-9]\d|\d{3,}):\d\d:"

# Any other word before a number, as in "Room 12", makes the cell a name.
_CURRENCIES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|TRY|Rs"
)
_NUMBER_WITH_UNIT = (
    r"^(?P<bound>[<>]=?|[~\x{2264}\x{2265}])?\s*(?P<sign>[-+(\x{2212}]?)\s*"
    rf"(?P<before>[A-Z]{{0,2}}\p{{Sc}}|%|{_CURRENCIES})?\p{{Zs}}*"
    r"(?P<number>[-+(\x{2212}]?[.,]?\d(?:[\d.,'\x{2019}\p{Zs}]*\d)?\.?(?:[eE][-+]?\d+)?"
    r"|(?i:inf|infinity))\p{Zs}*"
    r"(?P<after>\p{Sc}|%|[\p{L}°][\p{L}°/²³]{0,11}(?:\.|[23])?)?(?P<close>\)?)$"
)
# This quick test passes all that `_NUMBER_WITH_UNIT` matches, and rejects codes such as "v12".
_MAY_BE_NUMBER = r"^([^a-z]|Rs)*(\p{Nd}|(?i:inf))"


class ParsedNumbers:
    """The text of a column, split into numbers and units.

    `by_mark` holds the value of each row under either decimal mark, or NaN. `is_bound` marks cells
    such as "<0.5".
    """

    def __init__(self, column: Column) -> None:
        self.column = column
        parts = pc.extract_regex(column.numerals, _NUMBER_WITH_UNIT)
        bound, sign, before, number, after, close = parts.flatten()
        number = pc.binary_join_element_wise(sign, number, close, "")
        self.by_mark = {mark: self._rows(_cells.read_numbers(number, mark)) for mark in ".,"}
        self.is_number = ~np.isnan(np.fmax(*self.by_mark.values()))
        self.is_bound = self._rows(pc.binary_length(bound)) > 0
        units = pc.utf8_lower(pc.binary_join_element_wise(before, after, ""))
        units = pc.replace_substring_regex(units, r"^(\p{L}{2,})s\.?$|\.$", r"\1")  # lbs. is lb
        self._units = units.fill_null("").dictionary_encode()

    def _rows(self, numbers: pa.Array) -> NDArray[Any]:
        return self.column.expand_to_rows(_cells.as_floats(numbers), np.nan)

    def units(self) -> Counter[str]:
        """Count the numbers that have each unit."""
        codes = self.column.expand_to_rows(np.asarray(self._units.indices), 0)[self.is_number]
        names = self._units.dictionary.to_pylist()
        counts = zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True)
        return Counter({name: n for name, n in sorted(counts) if name and n})

    def has_unit(self, unit: str) -> NDArray[Any]:
        """Whether each row holds a number that has this unit or none."""
        fits = pc.is_in(self._units.dictionary_decode(), pa.array(["", unit]))
        return np.logical_and(self.is_number, self.column.expand_to_rows(np.asarray(fits), False))

    def count_requiring(self, mark: str) -> int:
        """Count the cells that parse only with this decimal mark, as "1,5" does but not "1,500"."""
        return int((self.is_number & np.isnan(self.by_mark[_other_mark(mark)])).sum())

    def ambiguous_rows(self) -> NDArray[Any]:
        """Return the rows whose value depends on the decimal mark."""
        point, comma = self.by_mark.values()
        return np.flatnonzero((point < comma) | (point > comma))

    def values(self, mark: str, unit: str) -> NDArray[Any]:
        """Return the numbers, or NaN where a cell is unparsable or has another unit.

        "<0.5" counts as 0.5, and a cell that parses only with the other decimal mark is kept.
        """
        own, other = self.by_mark[mark], self.by_mark[_other_mark(mark)]
        return np.where(self.has_unit(unit), np.where(np.isnan(own), other, own), np.nan)


def _other_mark(mark: str) -> str:
    return "," if mark == "." else "."


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder, kind="number_encoder", keys="decimal unit"):
    """Gives one feature. `decimal` decides what 1,234 means, and a number may have `unit`."""

    name = "numbers"
    decimal: str = "."
    unit: str = ""

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        may_be_numbers = column.is_text or is_numeric(column.type)
        if column.is_categorical or column.variant or not may_be_numbers:
            return None
        encoder = cls(column.settings.decimal or ".")
        values = encoder._parse_plain(column)
        if values is not None and not column.settings.decimal and _may_be_thousands(column, values):
            raise _ambiguity_error(ParsedNumbers(column))
        if values is None:
            if not (column.has_digits and column.has_match(_MAY_BE_NUMBER)):
                return None
            if (unit := _find_unit(parsed := ParsedNumbers(column))) is None:
                return None
            encoder = cls(_find_decimal(parsed, unit), unit)
            values = parsed.values(encoder.decimal, unit)
            column.warn_of_unparsable(values, cls.name)
        if not (column.requested or encoder.unit or pa.types.is_duration(column.type)):
            if is_row_counter(values, column.name):
                return ROW_COUNTER
            if _is_identifier(column.name, values):
                return None
        is_tick_box = np.isnan(values).any() and np.fmin.reduce(values) == np.fmax.reduce(values)
        return None if is_tick_box else (encoder, encode_numbers(column, values))

    @classmethod
    def fit_last_resort(cls, column: Column, left_out: LeftOut) -> FitResult | None:
        """Treat consecutive numbers as data, instead of as a row counter."""
        return cls.fit(column) if left_out is ROW_COUNTER else None

    def transform(self, column: Column) -> EncodedColumn:
        values = self._parse_plain(column)
        if values is None:
            parsed = ParsedNumbers(column)
            # A column that was fitted on bare numbers may come formatted as money.
            symbols = [unit for unit in parsed.units() if _is_symbol(unit)]
            unit = self.unit or (symbols[0] if len(symbols) == 1 else "")
            mark, other = self.decimal, _other_mark(self.decimal)
            if parsed.count_requiring(other) > 1 and not parsed.count_requiring(mark):
                mark = other  # The new rows were saved in another locale.
            values = parsed.values(mark, unit)
            column.warn_of_unparsable(values, self.name)
        return encode_numbers(column, values)

    def choose_variant(
        self, own: NDArray[Any], others: NDArray[Any], targets: NDArray[Any]
    ) -> tuple[str, ...]:
        """Numbers are codes, like postcodes, if only equal ones have similar labels."""
        values, levels, counts = np.unique(own, return_inverse=True, return_counts=True)
        repeats = np.flatnonzero(counts > 1)
        if len(repeats) < _MIN_CODES or np.isin(others, values).mean() < _MIN_SEEN_SHARE:
            return ()
        members = sparse.csr_array((1 / counts[levels], (levels, np.arange(len(own)))))[repeats]
        means = members @ targets
        noise = (members @ (targets**2).sum(axis=1) - (means**2).sum(axis=1)) / (
            counts[repeats] - 1
        )
        # These are unbiased estimates of the squared steps between the means of adjacent numbers.
        steps = (np.diff(means, axis=0) ** 2).sum(axis=1) - noise[1:] - noise[:-1]
        is_large = steps.mean() > _MIN_STEP * 2 * targets.var(axis=0).sum()
        is_significant = steps.mean() > _MIN_Z * steps.std() / len(steps) ** 0.5
        return ("codes",) if is_large and is_significant else ()

    @property
    def accepts_numbers(self) -> bool:
        return True

    def with_decimal(self, decimal: str) -> Self:
        return replace(self, decimal=decimal)

    def _parse_plain(self, column: Column) -> NDArray[Any] | None:
        """Return the numbers if they are typed or all plain float literals, or else None."""
        cells = column.cells
        if pa.types.is_duration(column.type):
            return np.divide(_cells.as_floats(cells.cast(pa.int64())), _PER_SECOND[cells.type.unit])
        if pa.types.is_decimal(column.type):
            cells = cells.cast(pa.string())  # The direct cast does not give the nearest float.
        elif is_numeric(column.type) or pa.types.is_boolean(column.type):
            return _cells.as_floats(cells)
        elif not column.is_text or self.decimal != ".":
            return None
        # Most columns have no empty cells or padding, and need not be trimmed.
        if (numbers := _cells.try_cast(_cells.distinct(cells), pa.float64())) is not None:
            if column.type == _cells.PACKED_TEXT:
                numbers = _cells.per_cell(cells, lambda text: text.cast(pa.float64()))
            return _cells.as_floats(numbers)
        numbers = _cells.try_cast(column.text.dictionary, pa.float64())
        if numbers is None:
            return _parse_durations(column)
        return column.expand_to_rows(_cells.as_floats(numbers), np.nan)


def _parse_durations(column: Column) -> NDArray[Any] | None:
    """Return seconds if all cells are durations, and some cannot be times of day."""
    text = column.text.dictionary
    if pc.match_substring_regex(text[:16], _DURATION).false_count or not column.has_match(
        _OVER_A_DAY
    ):
        return None
    parts = pc.extract_regex(text, _DURATION)
    if parts.null_count > text.null_count:
        return None
    numbers = [_cells.as_floats(pc.utf8_lpad(part, 1, "0")) for part in parts.flatten()]
    return column.expand_to_rows(np.dot([86_400, 3600, 60, 1], numbers), np.nan)


def parse_amounts(name: str, cells: pa.ChunkedArray, decimal: str | None) -> NDArray[Any]:
    """Parse a column that is known to hold numbers. An unparsable cell becomes NaN."""
    column = Column(name, cells, Settings(decimal=decimal))
    values = NumberEncoder(decimal or ".")._parse_plain(column)
    if values is not None and (decimal or not _may_be_thousands(column, values)):
        return values
    unit = _most_common_unit(parsed := ParsedNumbers(column))
    return parsed.values(_find_decimal(parsed, unit), unit)


def try_parse_amounts(cells: pa.ChunkedArray) -> NDArray[Any]:
    """Parse like `parse_amounts` but never raise, to test whether text holds numbers at all."""
    parsed = ParsedNumbers(Column("", cells))
    return parsed.values(".", _most_common_unit(parsed))


def _is_identifier(name: str, values: NDArray[Any]) -> bool:
    """Whether the numbers are ids. Under a name such as "NO" or "index" they must be distinct."""
    if is_id_name(name):
        return are_integers(values)
    return is_row_number_name(name) and are_integers(values) and are_distinct(values)


def _is_symbol(unit: str) -> bool:
    return unit == "%" or unicodedata.category(unit[-1]) == "Sc"


def _most_common_unit(parsed: ParsedNumbers) -> str:
    units = parsed.units()
    unit, n = units.most_common(1)[0] if units else ("", 0)
    if unit and not _is_symbol(unit) and 2 * n <= parsed.is_number.sum() - units.total() + n:
        return ""  # Among bare numbers, "12b" is unparsable.
    return unit


def _find_unit(parsed: ParsedNumbers) -> str | None:
    """Return the unit of the numbers, which may be "", or None if the column is not numeric."""
    column, units, unit = parsed.column, parsed.units(), _most_common_unit(parsed)
    values = parsed.values(".", unit)
    is_parsed = ~np.isnan(values) & ~parsed.is_bound
    others = int((parsed.is_number & np.isnan(values)).sum())
    if len(units) > 1 and not few_are_unparsable(is_parsed.sum(), others):
        n_unique = len(column.text.filter(parsed.is_number).unique())
        is_measurement = n_unique > max(parsed.is_number.sum() / 2, 2 * len(units))
        if is_measurement and len(units) <= _MAX_UNITS and parsed.is_number.mean() > 0.5:
            raise InputError(
                f"column {column.name!r} mixes the units {listing(map(repr, units))}",
                "convert it to one, or leave it out (--exclude)",
                code="mixed_units",
                column=column.name,
            )
        return None
    unparsable = column.text.filter(column.filled & ~is_parsed).dictionary_decode()
    many_values = len(np.unique(values[is_parsed])) >= 10 * len(unparsable.unique())
    is_numeric_column = many_values or few_are_unparsable(is_parsed.sum(), len(unparsable))
    return unit if is_parsed.any() and is_numeric_column else None


def _find_decimal(parsed: ParsedNumbers, unit: str) -> str:
    """Return the decimal mark that the cells show, or else the one that the user declared."""
    points, commas = parsed.count_requiring("."), parsed.count_requiring(",")
    if points != commas:
        return "." if points > commas else ","
    if parsed.column.settings.decimal or unit in ("$", "£") or not len(parsed.ambiguous_rows()):
        return parsed.column.settings.decimal or "."
    raise _ambiguity_error(parsed)


def _may_be_thousands(column: Column, values: NDArray[Any]) -> bool:
    """Whether the points may separate thousands, as in a column with 900 and 1.200."""
    if not column.is_text:
        return False
    size = np.abs(values[~np.isnan(values)])
    if (size >= 1000).any() or ((size > 0) & (size < 1)).any() or not (size % 1 == 0).any():
        return False
    has, text = column.has_match, column.text.dictionary
    if not has(r"\.") or pc.match_substring_regex(text, _GROUPED_OR_WHOLE).false_count:
        return False
    return has(r"^[+-]?\d{2,3}$") or (has(r"^[+-]?[1-9]$") and has(r"\.\d\d0$"))


def _ambiguity_error(parsed: ParsedNumbers) -> InputError:
    column, row = parsed.column, parsed.ambiguous_rows()[0]
    point, comma = (values[row] for values in parsed.by_mark.values())
    return InputError(
        f"{column.text[row].as_py()!r} in column {column.name!r} is {point:g} with a decimal "
        f"point and {comma:g} with a decimal comma",
        "say which with --decimal, or in Python convert the column to numbers",
        code="ambiguous_decimal",
        column=column.name,
    )

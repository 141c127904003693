"""Columns of dates and times, either typed or written as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError
from suffuse.encoding._settings import TIMELINE
from suffuse.encoding.columns.base import (
    EMPTY,
    Column,
    ColumnEncoder,
    EncodedColumn,
    FitResult,
    few_are_unparsable,
)

_MICROSECONDS_PER_DAY = 86_400e6
# For each cycle, in days: its period, and the span that tells it from a trend.
_CYCLES = {"day": (1, 4), "week": (7, 28), "year": (365.2425, 700)}
_FALSE_ALARM_RATE = 0.003
_ISO = "%Y-%m-%d"
_TIME_ONLY = ""
_FORMATS = (
    *(_ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", _TIME_ONLY),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%b %d %Y"),
)
_DATE_LIKE = r"(?i)^([a-z]{3,9} )?\d{1,4}[-/.:, ]+(\d|[a-z]{3,9}[- ]\d)"
_DATE_AND_TIME = (
    r"(?is)^(?P<date>.*?)(?:(?:^|[T ,]+)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:\.\d{1,6})?)\d{0,3})?\s*(?:(?P<half>[ap])m)?\s*(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_HOUR_ALONE = r"[T ]\d\d($|[Z+-])"


@dataclass(frozen=True)
class DateEncoder(ColumnEncoder, kind="date_encoder", keys="format origin parts"):
    """Gives the days since `origin`, which is a timestamp in microseconds, and their cycles.

    Text is parsed with `format`. `parts` has the timeline first, if at all. Any other is a cycle,
    which gives a sine and a cosine.
    """

    name = "dates"
    format: str
    origin: float
    parts: tuple[str, ...]

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        may_be_dates = column.has_digits if column.is_text else _is_temporal(column.type)
        if column.is_categorical or not may_be_dates:
            return None
        format = _TIME_ONLY if pa.types.is_time(column.type) else _ISO
        timestamps = _parse_iso(column)
        if timestamps is None:
            if not (formats := _best_formats(column)):
                return None
            format = formats[0]
            timestamps = _parse_with_format(column, format)
            others = (_parse_with_format(column, other) for other in formats[1:])
            if not all(np.array_equal(timestamps, other, equal_nan=True) for other in others):
                raise InputError(
                    f"dates such as {pc.min(column.text.dictionary).as_py()!r} in column "
                    f"{column.name!r} could be day first or month first",
                    "pass --day-first or --month-first, or in Python convert the column, "
                    "as with pandas.to_datetime",
                    code="ambiguous_dates",
                    column=column.name,
                )
            column.warn_of_unparsable(timestamps, cls.name)
        if np.isnan(timestamps).all():
            return EMPTY
        origin = float(np.nanquantile(timestamps, 0.5, method="lower"))
        encoder = cls(format, origin, column.variant or (TIMELINE,))
        return encoder, encoder._encode(timestamps)

    def transform(self, column: Column) -> EncodedColumn:
        timestamps = _parse_iso(column)
        if timestamps is None:
            timestamps = _parse_with_format(column, self.format)
            column.warn_of_unparsable(timestamps, self.name)
        return self._encode(timestamps)

    def choose_variant(
        self, own: NDArray[Any], others: NDArray[Any], targets: NDArray[Any]
    ) -> tuple[str, ...]:
        """Add the time of day, of the week or of the year, if the labels depend on it."""
        cycles = [
            name
            for name, (period, min_span) in _CYCLES.items()
            if np.ptp(own) >= min_span and _follows_cycle(own / period, targets)
        ]
        return (TIMELINE, *cycles) if cycles else ()

    @property
    def is_timeline(self) -> bool:
        return TIMELINE in self.parts

    def _encode(self, timestamps: NDArray[Any]) -> EncodedColumn:
        days = (timestamps - self.origin) / _MICROSECONDS_PER_DAY
        parts = [days if p == TIMELINE else _waves(days / _CYCLES[p][0], 1) for p in self.parts]
        return EncodedColumn.of_numbers(np.column_stack(parts))


def _waves(turns: NDArray[Any], n_harmonics: int) -> NDArray[Any]:
    angles = 2 * np.pi * (turns[:, None] % 1) * np.arange(1, n_harmonics + 1)
    return np.hstack([np.sin(angles), np.cos(angles)]).round(6)


def _follows_cycle(turns: NDArray[Any], targets: NDArray[Any]) -> bool:
    """A score test of the first three harmonics, after any linear trend."""
    trend = np.linalg.qr(np.column_stack([np.ones(len(turns)), turns])).Q
    waves, rest = (each - trend @ (trend.T @ each) for each in (_waves(turns, 3), targets))
    axes, lengths, _ = np.linalg.svd(waves, full_matrices=False)
    # Dates without a time have one phase of the day, apart from rounding.
    axes = axes[:, lengths > 0.1 * len(turns) ** 0.5]
    statistic = len(turns) * ((axes.T @ rest) ** 2).sum() / max((rest**2).sum(), 1e-12)
    return bool(axes.size and scipy.special.chdtrc(axes.shape[1], statistic) < _FALSE_ALARM_RATE)


def _is_temporal(dtype: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(dtype) or pa.types.is_date(dtype) or pa.types.is_time(dtype))


def _parse_iso(column: Column) -> NDArray[Any] | None:
    """Return microseconds since 1970 in UTC, if the cells are typed or all in ISO 8601."""
    if _is_temporal(column.type):
        unit = pa.time64("us") if pa.types.is_time(column.type) else pa.timestamp("us")
        return _microseconds(column.cells.cast(unit, safe=False))
    if column.has_match(_HOUR_ALONE):
        # Only the cast can parse these, so their values would depend on the other cells.
        return None
    for dtype in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (typed := _cells.try_cast(column.numerals, dtype)) is not None:
            return column.expand_to_rows(_microseconds(typed), np.nan)
    return None


def _microseconds(timestamps: pa.Array) -> NDArray[Any]:
    return _cells.as_floats(timestamps.cast(pa.int64()))


def _best_formats(column: Column) -> list[str]:
    """Return the formats that parse the most cells, provided that those are nearly all.

    There are several if the column is ambiguous, as 01/02/2024 is.
    """
    text, n_filled = column.numerals, column.filled.sum()

    def n_rows(mask: NDArray[Any]) -> int:
        return int(column.expand_to_rows(mask, False).sum())

    likely = n_rows(np.asarray(pc.match_substring_regex(text, _DATE_LIKE).fill_null(False)))
    if not few_are_unparsable(likely, n_filled - likely):
        return []
    counts = [n_rows(~np.isnan(reading)) for reading in _parse_all_formats(text)]
    best = max(counts)
    if not few_are_unparsable(best, n_filled - best):
        return []
    formats = [format for format, n in zip(_FORMATS, counts, strict=True) if n == best]
    if column.settings.day_first is None:
        return formats
    first = "%d" if column.settings.day_first else "%m"
    return [format for format in formats if format.startswith(first)] or formats


def _parse_with_format(column: Column, format: str) -> NDArray[Any]:
    """Parse the cells. One that `format` rejects is kept if the formats that accept it agree."""
    readings = _parse_all_formats(column.numerals)
    parsed, earliest = readings[_FORMATS.index(format)], np.fmin.reduce(readings)
    has_date = np.isnan(readings[_FORMATS.index(_TIME_ONLY)])
    agreed = has_date & (earliest == np.fmax.reduce(readings))
    return column.expand_to_rows(np.where(np.isnan(parsed) & agreed, earliest, parsed), np.nan)


def _parse_all_formats(text: pa.Array) -> NDArray[Any]:
    """Return microseconds or NaN, with a row per format and a column per cell."""
    parts = pc.extract_regex(text, _DATE_AND_TIME)
    dates = pc.dictionary_encode(pc.struct_field(parts, "date"))
    days = np.array([_parse_dates(dates.dictionary, format) for format in _FORMATS])
    days = np.pad(days, [(0, 0), (0, 1)], constant_values=np.nan)
    return np.add(days[:, np.asarray(dates.indices.fill_null(-1))], _time_of_day(parts))


def _parse_dates(dates: pa.Array, format: str) -> NDArray[Any]:
    if format == _TIME_ONLY:
        return np.where(np.asarray(pc.equal(dates, "")), 0, np.nan)
    timestamps = _microseconds(pc.strptime(dates, format, "us", error_is_null=True))
    # strptime would read the 24 of 1/2/24 as a year of the first century.
    has_century = np.asarray(pc.match_substring_regex(dates, r"\d{4}"))
    return np.where(has_century == ("%Y" in format), timestamps, np.nan)


def _time_of_day(parts: pa.StructArray) -> NDArray[Any]:
    def number(name: str) -> NDArray[Any]:
        return _cells.as_floats(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0"))

    def equals(name: str, letter: str) -> NDArray[Any]:
        found = pc.equal(pc.ascii_lower(pc.struct_field(parts, name)), letter)
        return np.asarray(found.fill_null(False))

    hour, am, pm = number("hour"), equals("half", "a"), equals("half", "p")
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    zone = np.where(equals("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    minutes = 60 * hour + number("minute") - zone
    return np.add(60e6 * minutes, np.rint(1e6 * number("second")))

"""Columns of dates and times, typed or as people write them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict, few_strays

_MICROSECONDS_PER_DAY = 86_400e6
_ISO = "%Y-%m-%d"
_TIME_ONLY = ""
_FORMATS = (
    *(_ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", _TIME_ONLY),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y", "%b %d %Y"),
)
_LIKE_A_DATE = r"(?i)^([a-z]{3,9} )?\d{1,4}[-/.:, ]+(\d|[a-z]{3,9}[- ]\d)"
_PARTS = (
    r"(?is)^(?P<date>.*?)(?:(?:^|[T ,]+)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:\.\d{1,6})?)\d{0,3})?\s*(?:(?P<half>[ap])m)?\s*(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_HOUR_ALONE = r"[T ]\d\d($|[Z+-])"


@dataclass(frozen=True)
class Dates(Kind):
    """One feature: days since `origin`, a moment in microseconds. Text is read by `format`."""

    name = "dates"
    format: str
    origin: float

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        may_be_dates = column.has_digits if column.is_text else _is_moment(column.type)
        if column.is_categorical or not may_be_dates:
            return None
        format, moments = _TIME_ONLY if pa.types.is_time(column.type) else _ISO, _plain(column)
        if moments is None:
            if not (formats := _best_formats(column)):
                return None
            format = formats[0]
            moments = _written(column, format)
            others = (_written(column, other) for other in formats[1:])
            if not all(np.array_equal(moments, other, equal_nan=True) for other in others):
                raise ValueError(
                    f"dates such as {pc.min(column.text.dictionary).as_py()!r} in column "
                    f"{column.name!r} could be day first or month first; pass --day-first or "
                    "--month-first, or in Python convert the column, as with pandas.to_datetime"
                )
            column.warn_of_strays(moments, cls.name)
        if np.isnan(moments).all():
            return LeftOut("empty")
        kind = cls(format, float(np.nanquantile(moments, 0.5, method="lower")))
        return kind, kind._days(moments)

    def transform(self, column: Column) -> Block:
        moments = _plain(column)
        if moments is None:
            moments = _written(column, self.format)
            column.warn_of_strays(moments, self.name)
        return self._days(moments)

    def _days(self, moments: NDArray[Any]) -> Block:
        return Block.of_numbers((moments - self.origin) / _MICROSECONDS_PER_DAY)


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind))


def _plain(column: Column) -> NDArray[Any] | None:
    """Microseconds since 1970 in UTC, if the cells are typed or all in ISO 8601."""
    if _is_moment(column.type):
        unit = pa.time64("us") if pa.types.is_time(column.type) else pa.timestamp("us")
        return _microseconds(column.cells.cast(unit, safe=False))
    if pc.match_substring_regex(column.text.dictionary, _HOUR_ALONE).true_count:
        return None  # Only the cast reads these, so they would depend on the cells beside them.
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (typed := _cells.try_cast(column.text.dictionary, kind)) is not None:
            return column.for_each_row(_microseconds(typed), np.nan)
    return None


def _microseconds(moments: pa.Array) -> NDArray[Any]:
    return _cells.as_floats(moments.cast(pa.int64()))


def _best_formats(column: Column) -> list[str]:
    """The formats that read the most cells, if that is nearly all: two for 01/02/2024."""
    text, n_filled = column.text.dictionary, column.filled.sum()

    def n_rows(holds: NDArray[Any]) -> int:
        return int(column.for_each_row(holds, False).sum())

    likely = n_rows(np.asarray(pc.match_substring_regex(text, _LIKE_A_DATE).fill_null(False)))
    if not few_strays(likely, n_filled - likely):
        return []
    counts = [n_rows(~np.isnan(reading)) for reading in _readings(text)]
    best = max(counts)
    if not few_strays(best, n_filled - best):
        return []
    formats = [format for format, n in zip(_FORMATS, counts, strict=True) if n == best]
    if column.settings.day_first is None:
        return formats
    return [
        f for f in formats if f.startswith("%d" if column.settings.day_first else "%m")
    ] or formats


def _written(column: Column, format: str) -> NDArray[Any]:
    """A cell that `format` cannot read still counts if all formats that can read it agree."""
    readings = _readings(column.text.dictionary)
    own, earliest = readings[_FORMATS.index(format)], np.fmin.reduce(readings)
    has_date = np.isnan(readings[_FORMATS.index(_TIME_ONLY)])
    agreed = has_date & (earliest == np.fmax.reduce(readings))
    return column.for_each_row(np.where(np.isnan(own) & agreed, earliest, own), np.nan)


def _readings(text: pa.Array) -> NDArray[Any]:
    """For each format, each cell in microseconds, or NaN."""
    parts = pc.extract_regex(text, _PARTS)
    dates = pc.dictionary_encode(pc.struct_field(parts, "date"))
    days = np.array([_midnights(dates.dictionary, format) for format in _FORMATS])
    days = np.pad(days, [(0, 0), (0, 1)], constant_values=np.nan)
    return np.add(days[:, np.asarray(dates.indices.fill_null(-1))], _time_of_day(parts))


def _midnights(dates: pa.Array, format: str) -> NDArray[Any]:
    if format == _TIME_ONLY:
        return np.where(np.asarray(pc.equal(dates, "")), 0, np.nan)
    moments = _microseconds(pc.strptime(dates, format, "us", error_is_null=True))
    # strptime takes the 24 of 1/2/24 for a year of the first century.
    has_century = np.asarray(pc.match_substring_regex(dates, r"\d{4}"))
    return np.where(has_century == ("%Y" in format), moments, np.nan)


def _time_of_day(parts: pa.StructArray) -> NDArray[Any]:
    def number(name: str) -> NDArray[Any]:
        return _cells.as_floats(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0"))

    def says(name: str, letter: str) -> NDArray[Any]:
        found = pc.equal(pc.ascii_lower(pc.struct_field(parts, name)), letter)
        return np.asarray(found.fill_null(False))

    hour, am, pm = number("hour"), says("half", "a"), says("half", "p")
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    zone = np.where(says("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    minutes = 60 * hour + number("minute") - zone
    return np.add(60e6 * minutes, np.rint(1e6 * number("second")))

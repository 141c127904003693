"""Formats counts and lists for messages, and normalises names for comparison."""

import math
import unicodedata
from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Format a count, such as "1 row" or "70,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 12) -> str:
    """Join the first `limit` items, and say how many more there are."""
    every = list(items)
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more


def fold(text: str) -> str:
    """Normalise the letter case, the spacing and the Unicode form of `text`."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def percent(share: float | None) -> str:
    """A share as text, with a decimal if it is below 10%. None and NaN are "unknown"."""
    if share is None or math.isnan(share):
        return "unknown"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"

"""Counts and lists in messages, and names as people type them."""

import unicodedata
from collections.abc import Iterable


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "70,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 12) -> str:
    """The first `limit` items, and how many more there are."""
    every = list(items)
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more


def fold(text: str) -> str:
    """`text` without what people vary by accident: letter case, spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()

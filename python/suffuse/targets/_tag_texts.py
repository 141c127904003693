"""Tags that are written in one text: `sea; sunset`, or a list as Python or JSON prints it."""

import re
from collections.abc import Collection

from suffuse._base.wording import listing

SEPARATORS = ";|,"
_LIST = re.compile(r"\s*\[.*\]\s*", re.DOTALL)
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]'"][^,\[\]]*)""")


def is_printed_list(text: str) -> bool:
    """Whether `text` is like `['sea', 'sunset']`, as pandas writes a list to CSV."""
    return bool(_LIST.fullmatch(text))


def find_separator(texts: Collection[str], place: str) -> str | None:
    """The one mark that stands between the tags of `texts`. None if they are all lists."""
    joined = [text for text in texts if text.strip() and not is_printed_list(text)]
    found = [mark for mark in SEPARATORS if any(mark in text for text in joined)]
    if len(found) > 1:
        raise ValueError(
            f"the tags in {place} hold {listing(map(repr, found))}; "
            "say which separates them with --tag-separator, or in Python give lists"
        )
    return (found or SEPARATORS)[0] if joined else None


def split_tags(text: str, separator: str | None) -> list[str]:
    """The tags of one text, without padding."""
    if separator is None or is_printed_list(text):
        parts = ["".join(item) for item in _ITEM.findall(text)]
    else:
        parts = text.split(separator)
    return [part.strip() for part in parts if part.strip()]

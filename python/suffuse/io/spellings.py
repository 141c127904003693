"""Finds the labels that people spelt in several ways."""

import re
from collections import defaultdict
from collections.abc import Mapping

from suffuse._base.wording import fold, listing

_LOOK_ALIKES = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u2010\u2011\u2013\u2212",
    "'''\"\"----",
    "\u00ad\u200b\u200e\u200f\u2060\ufeff",
)
_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:\.(\d*?)0*)?")
_SHORT_WORDS = {"no", "ok", "up", "on", "ja", "si"}


def plain(text: str) -> str:
    """`text` without what varies by accident: case, spaces, unseen marks, trailing zeros."""
    text = fold(text.translate(_LOOK_ALIKES))
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction = number.groups("")
        return f"{sign}{whole}.{fraction}".removesuffix(".")
    return text


def usual_spellings(counts: Mapping[str, int], spelling: str, place: str) -> dict[str, str]:
    """The commonest spelling of each label in `counts`, as far as --spelling allows."""
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], len(text), text.swapcase())):
        groups[text if spelling == "exact" else plain(text)].append(text)
    for group in groups.values():
        if spelling == "auto" and len(group) > 1 and _may_differ(group):
            raise ValueError(
                f"{place} has {listing(map(repr, group), 4)}, which may be one class or several; "
                "pass --spelling exact to keep them apart, or --spelling loose to merge them"
            )
    return {text: group[0] for group in groups.values() for text in group}


def _may_differ(group: list[str]) -> bool:
    """Codes carry meaning where words do not: a and A, AaBb and AAbb, or 1.1 and 1.10."""
    texts = {" ".join(text.translate(_LOOK_ALIKES).split()) for text in group}
    if _NUMBER.fullmatch(word := plain(group[0])):
        return len({re.sub(r"^\+|\.0*$", "", text) for text in texts}) > 1
    if sum(map(str.isalpha, word)) <= 2 and word not in _SHORT_WORDS:
        return len({tuple(c.isupper() for c in text if c.isalpha()) for text in texts}) > 1
    return sum(t not in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in texts) > 1

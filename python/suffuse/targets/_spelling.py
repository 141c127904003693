"""Which spellings of a label are the same class."""

import re

from suffuse._base.wording import fold

# Typographic quotes and dashes become plain ones, and invisible characters are dropped.
_LOOK_ALIKES = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u2010\u2011\u2013\u2212",
    "'''\"\"----",
    "\u00ad\u200b\u200e\u200f\u2060\ufeff",
)
_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:\.(\d*?)0*)?")
_SHORT_WORDS = {"no", "ok", "up", "on", "ja", "si"}


def normalize(text: str) -> str:
    """`text` without accidental variation: case, spaces, invisible characters, trailing zeros."""
    text = fold(text.translate(_LOOK_ALIKES))
    if number := _NUMBER.fullmatch(text):
        sign, whole, fraction = number.groups("")
        return f"{sign}{whole}.{fraction}".removesuffix(".")
    return text


def may_differ(spellings: list[str]) -> bool:
    """Case and zeros matter in codes, though not in words: a and A, AaBb and AAbb, 1.1 and 1.10."""
    texts = {" ".join(text.translate(_LOOK_ALIKES).split()) for text in spellings}
    if _NUMBER.fullmatch(word := normalize(spellings[0])):
        return len({re.sub(r"^\+|\.0*$", "", text) for text in texts}) > 1
    if sum(map(str.isalpha, word)) <= 2 and word not in _SHORT_WORDS:
        return len({tuple(c.isupper() for c in text if c.isalpha()) for text in texts}) > 1
    return sum(t not in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in texts) > 1

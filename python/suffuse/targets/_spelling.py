"""Which spellings of a label are the same class."""

import re
from collections.abc import Collection
from typing import Any

from suffuse._base.errors import InputError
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


def check_one_type(labels: Collection[Any]) -> None:
    """Refuse distinct `labels` that differ only in type, such as 1 and "1"."""
    if not (others := [label for label in labels if not isinstance(label, str)]):
        return
    texts = {normalize(label): label for label in labels if isinstance(label, str)}
    for label in others if texts else ():
        text = label.decode("latin-1") if isinstance(label, bytes) else str(label)
        if (twin := texts.get(normalize(text))) is not None:
            raise InputError(
                f"y has both {label!r} and {twin!r}, which differ only in type",
                "convert all labels to one type",
                code="mixed_label_types",
            )


def may_differ(spellings: list[str]) -> bool:
    """Case and zeros matter in codes, though not in words: a and A, AaBb and AAbb, 1.1 and 1.10."""
    texts = {" ".join(text.translate(_LOOK_ALIKES).split()) for text in spellings}
    if _NUMBER.fullmatch(word := normalize(spellings[0])):
        return len({re.sub(r"^\+|\.0*$", "", text) for text in texts}) > 1
    if sum(map(str.isalpha, word)) <= 2 and word not in _SHORT_WORDS:
        return len({tuple(c.isupper() for c in text if c.isalpha()) for text in texts}) > 1
    return sum(t not in (t.lower(), t.upper(), t.title(), t.capitalize()) for t in texts) > 1

"""Finds columns by name, and recognises ids, row counters and the output of earlier runs."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse._base.wording import fold, listing

_ID = re.compile(
    r"(?i:^$|^(unnamed: \d+|__index_level_\d+__)$"
    r"|(^|[\W_])(id|uuid|guid)$|^id([\W_]|number))|[a-z](Id|ID)$"
)
_ROW = re.compile(r"(?i)row|index|idx|no|nr|#")
_COUNTER = re.compile(r"(?i)(^|[\W_])(no|nr|num|number|key|code|#)\.?$")
_RESULT = re.compile(
    r"(predicted|confidence|novelty|low|high|labelled_by)(_\d+)?|proba_.*", re.DOTALL
)

# Years, ages and doses can also be consecutive and distinct, but not more than this many.
_MAX_SERIES_LENGTH = 500


def find_column(names: Sequence[str], wanted: str, source: str) -> int:
    """Return the position of `wanted`. Without an exact match, case and spacing are ignored."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise InputError(
            f"{source} has {len(found)} columns named {wanted!r}",
            "rename one",
            code="duplicate_column",
            column=wanted,
        )
    if not found:
        by_folded = {fold(name): name for name in names}
        close = difflib.get_close_matches(fold(wanted), by_folded, n=1)
        hint = f"did you mean {by_folded[close[0]]!r}?" if close else None
        raise InputError(
            f"{source} has no column {wanted!r}; it has {listing(map(repr, names))}",
            hint,
            code="unknown_column",
            column=wanted,
            argument=source,
        )
    return found[0]


def find_columns(names: Sequence[str], wanted: Iterable[str], source: str) -> list[int]:
    """Apply `find_column` to each name, with a fast path for exact matches."""
    counts = Counter(names)
    positions = {name: position for position, name in enumerate(names) if counts[name] == 1}
    return [
        positions[name] if name in positions else find_column(names, name, source)
        for name in wanted
    ]


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Make the names unique: the second "a" becomes "a.1", as in pandas."""
    taken, counts, distinct = set(names), Counter[str](), []
    for name in names:
        new = name
        while counts[name] and new in taken:
            new = f"{name}.{counts[name]}"
            counts[name] += new in taken
        counts[name] += 1
        taken.add(new)
        distinct.append(new)
    return distinct


def is_id_name(name: str) -> bool:
    """Whether integers under this name are identifiers rather than measurements."""
    return bool(_ID.search(name.strip()))


def is_row_number_name(name: str) -> bool:
    """Whether this is a usual name for a column of row numbers."""
    return bool(_ROW.fullmatch(name.strip()))


def is_counter_name(name: str) -> bool:
    """Whether consecutive numbers under this name are more likely a counter than data."""
    return is_id_name(name) or is_row_number_name(name) or bool(_COUNTER.search(name.strip()))


def is_earlier_result(name: str, names: Collection[str]) -> bool:
    """Whether `suffuse label` or `review` added this column, so that it would leak predictions."""
    match = _RESULT.fullmatch(fold(name))
    if match is None or match[1] == "predicted":
        return match is not None
    folded, suffix = list(map(fold, names)), match[2] or ""
    if match[1] in (None, "novelty"):
        # A table's own column `novelty` comes before those that were added.
        others = folded[: folded.index(fold(name))] if match[1] else folded
        return any(re.fullmatch(r"predicted(_\d+)?", other) for other in others)
    if match[1] in ("low", "high"):
        # Prices and temperatures have these names too, but not right after `predicted`.
        run = [f"{word}{suffix}" for word in ("predicted", "low", "high")]
        return any(folded[start : start + 3] == run for start in range(len(folded)))
    return f"predicted{suffix}" in folded


def are_integers(values: NDArray[Any]) -> bool:
    return bool((np.isnan(values) | (values == np.rint(values))).all())


def is_row_counter(values: NDArray[Any], name: str = "") -> bool:
    """Whether `values` are distinct integers whose range or name shows that they number rows."""
    numbers = values[~np.isnan(values)]
    n = len(numbers)
    if n <= 2 or len(values) - n > n // 20:
        return False
    first, span = float(numbers.min()), float(numbers.max()) - float(numbers.min()) + 1
    starts_at_first_row = first in (0, 1) and span <= n + n // 20
    dense = span <= 2 * n and (n > _MAX_SERIES_LENGTH or is_counter_name(name))
    return (
        span >= n
        and (starts_at_first_row or dense)
        and are_integers(numbers)
        and are_distinct(numbers)
    )


def are_distinct(values: NDArray[Any]) -> bool:
    return len(np.unique(values, equal_nan=False)) == len(values)

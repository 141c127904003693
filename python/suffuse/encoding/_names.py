"""Finds columns by name, and knows the names that say what a column is."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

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


def find_column(names: Sequence[str], wanted: str, source: str) -> int:
    """Where `wanted` is among the columns of `source`. Case and spaces count only if they must."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise ValueError(f"{source} has {len(found)} columns named {wanted!r}; rename one")
    if not found:
        spellings = {fold(name): name for name in names}
        close = difflib.get_close_matches(fold(wanted), spellings, n=1)
        hint = f"; did you mean {spellings[close[0]]!r}?" if close else ""
        raise ValueError(
            f"{source} has no column {wanted!r}; it has {listing(map(repr, names))}{hint}"
        )
    return found[0]


def find_columns(names: Sequence[str], wanted: Iterable[str], source: str) -> list[int]:
    """`find_column` for each of `wanted`, without a search for those that are spelled exactly."""
    times = Counter(names)
    places = {name: place for place, name in enumerate(names) if times[name] == 1}
    return [places[name] if name in places else find_column(names, name, source) for name in wanted]


def numbered(names: Sequence[str]) -> list[str]:
    """Distinct names: the second "a" becomes "a.1", as in pandas."""
    taken, times, distinct = set(names), Counter[str](), []
    for name in names:
        new = name
        while times[name] and new in taken:
            new = f"{name}.{times[name]}"
            times[name] += new in taken
        times[name] += 1
        taken.add(new)
        distinct.append(new)
    return distinct


def names_an_id(name: str) -> bool:
    """Whether whole numbers under this name tell things apart, and measure nothing."""
    return bool(_ID.search(name.strip()))


def names_a_row(name: str) -> bool:
    """Whether this is a usual name for the numbers of rows."""
    return bool(_ROW.fullmatch(name.strip()))


def may_name_a_counter(name: str) -> bool:
    """Whether a run of numbers under this name is likelier to count than to measure."""
    return names_an_id(name) or names_a_row(name) or bool(_COUNTER.search(name.strip()))


def is_earlier_result(name: str, names: Collection[str]) -> bool:
    """Whether `suffuse label` or `review` added this column, which would echo its guesses."""
    match = _RESULT.fullmatch(fold(name))
    if match is None or match[1] == "predicted":
        return match is not None
    folded, suffix = list(map(fold, names)), match[2] or ""
    if match[1] in (None, "novelty"):
        # A table's own column `novelty` stands before those that were added.
        others = folded[: folded.index(fold(name))] if match[1] else folded
        return any(re.fullmatch(r"predicted(_\d+)?", other) for other in others)
    if match[1] in ("low", "high"):
        # Prices and temperatures have these names too, but not right after `predicted`.
        run = [f"{word}{suffix}" for word in ("predicted", "low", "high")]
        return any(folded[start : start + 3] == run for start in range(len(folded)))
    return f"predicted{suffix}" in folded

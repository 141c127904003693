"""Infers the task from the labels: classes, continuous values, or lists of tags."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse.targets._labels import TaskName
from suffuse.targets._tags import SEPARATORS, is_printed_list, split_tags

_MANY_CLASSES = 20
_FEW_CLASSES = 5
_DIGITS = 10
# These are more often part of a name, so they never separate tags unless the user says so.
_RARE_SEPARATORS = ("\n", "\t", "/", "+", "&", " and ", " ")
_MIN_HIERARCHY = 4


def find_task(labels: NDArray[Any], n_labelled: int) -> TaskName:
    """The task for the distinct `labels` of `n_labelled` rows, or for a matrix with a row each."""
    if labels.ndim == 2:
        is_binary = np.isin(labels, (0, 1)).all()
        return "tags" if is_binary and (labels.sum(axis=1) > 1).any() else "classes"
    if labels.dtype.kind in "iuf":
        return "values" if _are_continuous(labels.astype(float), n_labelled) else "classes"
    texts = [label for label in labels.tolist() if isinstance(label, str)]
    has_lists = any(isinstance(label, list | frozenset) for label in labels.tolist())
    if texts and all(map(is_printed_list, texts)):
        # An interval such as [0, 5] looks the same, but has exactly two unquoted items.
        has_lists = has_lists or any(re.search("['\"]", t) or t.count(",") != 1 for t in texts)
        return "tags" if has_lists else "classes"
    has_lists = has_lists or any(_reading(texts, mark) == "tags" for mark in SEPARATORS + "#")
    return "tags" if has_lists else "classes"


def doubtful_separator(texts: Sequence[str]) -> str | None:
    """The mark that may separate tags in these distinct labels, or be part of their names."""
    if find_task(np.array(texts, object), len(texts)) == "tags" or any(map(is_printed_list, texts)):
        return None
    marks = (*SEPARATORS, "#", *_RARE_SEPARATORS)
    return next((mark for mark in marks if _reading(texts, mark) == "either"), None)


def may_be_counts(numbers: NDArray[np.float64], counts: NDArray[Any]) -> bool:
    """Whether sorted `numbers` that look like classes, with these frequencies, may be counts.

    Classes are numbered from 0 or 1 with few gaps, while counts are rare at their ends.
    """
    if len(numbers) <= _DIGITS:
        return False
    are_whole = (numbers == numbers.round()).all()
    are_numbered = are_whole and numbers[0] in (0, 1) and numbers[-1] <= 1.25 * len(numbers)
    # Labels drawn from even classes have a variance near their mean.
    return not (are_numbered and counts.var() <= 3 * counts.mean())


def _are_continuous(numbers: NDArray[np.float64], n_labelled: int) -> bool:
    n = len(numbers)
    if (numbers != numbers.round()).any():
        return n > _MANY_CLASSES or n > max(_FEW_CLASSES, 0.75 * n_labelled)
    # Classes that are numbered leave few numbers out.
    return n > max(_MANY_CLASSES, n_labelled / 2) and bool(np.ptp(numbers) > 3 * n)


def _reading(texts: Sequence[str], mark: str) -> Literal["tags", "classes", "either"]:
    """Whether `mark` separates tags, which shows as parts of one label recurring in others.

    In names such as "T cell, memory" parts recur too, but each keeps its place.
    """
    if not any(mark in text for text in texts):
        return "classes"
    trimmed = ((re.sub(r"^\W+|\W+$", "", part) for part in split_tags(t, mark)) for t in texts)
    lists = {tuple(dict.fromkeys(filter(None, parts))) for parts in trimmed}
    counts = Counter(part for parts in lists for part in parts)
    several = [set(parts) for parts in lists if len(parts) > 1]
    alone = {parts[0] for parts in lists if len(parts) == 1}
    is_reordered = len(set(map(frozenset, several))) < len(several)
    if mark in _RARE_SEPARATORS:
        return "either" if is_reordered or sum(map(alone.issuperset, several)) > 1 else "classes"
    if mark == ",":  # Commas also stand in names, such as "Paris, Texas".
        recurs = any(parts & alone and all(counts[part] > 1 for part in parts) for parts in several)
    elif mark == "#":
        recurs = any(parts & alone for parts in several)
    else:
        recurs = any(counts[part] > 1 for parts in several for part in parts)
    moves = len({(part, place) for parts in lists for place, part in enumerate(parts)}) > len(
        counts
    )
    if mark == "#" and moves:
        return "tags"
    if not recurs:
        return "either" if is_reordered else "classes"
    return "tags" if moves or (mark in ";|" and len(lists) < _MIN_HIERARCHY) else "either"

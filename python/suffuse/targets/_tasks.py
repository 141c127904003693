"""Infers the task from the labels: classes, continuous values, or lists of tags."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.targets._labels import TaskName
from suffuse.targets._tags import SEPARATORS, is_printed_list

_MANY_CLASSES = 20
_FEW_CLASSES = 5
_DIGITS = 10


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
    return "tags" if has_lists or any(_are_lists(texts, mark) for mark in SEPARATORS) else "classes"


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


def _are_lists(texts: Sequence[str], mark: str) -> bool:
    """Whether `mark` separates tags, which shows as parts of one label recurring in others."""
    lists = [{re.sub(r"^\W+|\W+$", "", part) for part in text.split(mark)} - {""} for text in texts]
    counts = Counter(part for parts in lists for part in parts)
    several = [parts for parts in lists if len(parts) > 1]
    if mark != ",":
        return any(counts[part] > 1 for parts in several for part in parts)
    # Commas also stand in names, such as "Paris, Texas".
    alone = {part for parts in lists if len(parts) == 1 for part in parts}
    return any(parts & alone and all(counts[part] > 1 for part in parts) for parts in several)

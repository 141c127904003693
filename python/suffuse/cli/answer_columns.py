"""Classes, values, tags and probabilities as columns of a command's output."""

from collections.abc import Iterable, Sequence
from math import floor, log10
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.wording import listing
from suffuse.targets import Labels, class_codes

_DIGITS = 5


def label_column(answers: np.ndarray, labels: Labels) -> pa.Array:
    """Classes, values or lists of tags as a column, in the form that `labels` had in the input."""
    if labels.task == "values":
        given = labels.values[:, 0]
        rounded = rounded_values(answers, given.min(), given.max())
        return pa.array(np.where(np.isin(answers, given), answers, rounded))
    if labels.task == "tags":
        has_tag = np.zeros((len(answers), len(labels.classes)), bool)
        columns = {tag: column for column, tag in enumerate(labels.classes.tolist())}
        for row, tags in zip(has_tag, answers, strict=True):
            row[[columns[tag] for tag in tags]] = True
        return tag_column(has_tag, np.ones(len(answers), bool), labels.classes, labels.separator)
    codes = class_codes(answers, labels.classes)
    return labels.arrow_classes.take(pa.array(codes, mask=codes < 0))


def written_columns(names: Sequence[str]) -> str:
    """The added columns, in words."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) <= 5 else listing(names, 4)


def rounded_values(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Round predictions to a few digits of the known values' range, from `low` to `high`."""
    return values.round(_DIGITS - floor(log10(high / 2 - low / 2))) if high > low else values


def confidence_columns(names: Iterable[Any], result: Any, with_proba: bool) -> dict[str, pa.Array]:
    """`confidence` and, `with_proba`, the probability of each class or tag."""
    columns = {"confidence": result.confidence}
    if with_proba:
        columns |= {f"proba_{n}": p for n, p in zip(names, result.proba.T, strict=True)}
    return {name: pa.array(p.round(4), mask=~result.reached) for name, p in columns.items()}


def tag_column(
    has_tag: np.ndarray, shown: np.ndarray, classes: np.ndarray, separator: str | None
) -> pa.Array:
    """Each row's tags as a list, or joined by `separator`. Rows that are not `shown` are null."""
    tags = classes.tolist()
    # Python allows tags of mixed types.
    keeps_type = separator is None and len(set(map(type, tags))) == 1
    names = pa.array(tags if keeps_type else map(str, tags))
    has_tag = has_tag & shown[:, None]
    offsets = pa.array(np.append(0, has_tag.sum(axis=1).cumsum()), pa.int32())
    chosen = names.take(has_tag.nonzero()[1])
    lists = pa.ListArray.from_arrays(offsets, chosen, mask=pa.array(~shown))
    return lists if separator is None else pc.binary_join(lists, separator)

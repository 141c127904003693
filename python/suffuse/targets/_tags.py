"""Turns tags into an indicator matrix. They may be lists, texts like `sea; sunset`, or 0 and 1."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.graph import NodeValues, as_numbers, is_missing, read_node_values
from suffuse.targets._labels import Labels, NoLabelsError
from suffuse.targets._spelling import check_one_type

SEPARATORS = ";|,"
# doccano joins tags with #, which also ends names such as C#.
_HASH = re.compile(r"(?<=\S)#(?=[^#\s])")
_LIST = re.compile(r"\s*\[.*\]\s*", re.DOTALL)
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]'"][^,\[\]]*)""")


def parse_tags(y: Any, nodes: NDArray[Any]) -> Labels:
    """Validate `y` and pick out the labelled nodes."""
    is_matrix = len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1
    if is_matrix and _is_indicator_matrix(targets := read_node_values(y, nodes, "y")):
        labels = _from_indicators(targets)
    else:
        labels = _from_lists(read_node_values(_as_sets(y), nodes, "y"))
    check_tags(labels, len(nodes))
    return labels


def check_tags(labels: Labels, n_rows: int) -> None:
    """Refuse labels without any tag, or with too many to score `n_rows` rows for."""
    if not labels.values.any():
        raise NoLabelsError("y has no tags", "give at least one row a tag", code="no_labels")
    size = 24 * n_rows * len(labels.classes)
    check_memory("a score for each row and tag", size, "use fewer tags")


def tag_labels(rows: NDArray[np.intp], lists: list[list[Any]], separator: str | None) -> Labels:
    """The labels in which row `rows[i]` has the tags `lists[i]`."""
    names = sorted(set().union(*lists), key=lambda tag: (isinstance(tag, str), tag))
    check_one_type(names)
    columns = {name: column for column, name in enumerate(names)}
    check_memory("a mark for each label and tag", 8 * len(lists) * len(names), "use fewer tags")
    indicators = np.zeros((len(lists), len(names)))
    for row, tags in zip(indicators, lists, strict=True):
        row[[columns[tag] for tag in tags]] = 1
    return Labels.of("tags", rows, indicators, np.fromiter(names, object), separator=separator)


def is_printed_list(text: str) -> bool:
    """Whether `text` is like `['sea', 'sunset']`, as pandas writes a list to CSV."""
    return bool(_LIST.fullmatch(text))


def find_separator(texts: Collection[str], source: str) -> str | None:
    """The one character that separates the tags of `texts`, or None if all are printed lists."""
    joined = [text for text in texts if text.strip() and not is_printed_list(text)]
    found = [mark for mark in SEPARATORS if any(mark in text for text in joined)]
    if len(found) > 1:
        raise InputError(
            f"the tags in {source} hold {listing(map(repr, found))}",
            "give lists of tags, or tell read_labels the tag_separator",
            code="ambiguous_tag_separator",
            separators=found,
        )
    if not found and any(map(_HASH.search, joined)):
        return "#"
    return (found or SEPARATORS)[0] if joined else None


def split_tags(text: str, separator: str | None) -> list[str]:
    """The tags of one text, without surrounding spaces."""
    if separator is None or is_printed_list(text):
        parts = ["".join(item) for item in _ITEM.findall(text)]
        if "\\" in text:  # Suffuse writes a list as JSON, which has escapes.
            with suppress(ValueError, TypeError, RecursionError):
                parts = [str(item) for item in json.loads(text)]
    else:
        parts = _HASH.split(text) if separator == "#" else text.split(separator)
    return [part.strip() for part in parts if part.strip()]


def _is_indicator_matrix(targets: NodeValues) -> bool:
    cells = targets.cells
    return bool(cells.dtype.kind in "biuf" or not any(isinstance(c, str) for c in cells.flat))


def _from_indicators(targets: NodeValues) -> Labels:
    matrix = as_numbers(targets, "y")
    labelled = (~np.isnan(matrix)).sum(axis=1) > 0
    for row, column in np.argwhere((matrix != 0) & (matrix != 1) & labelled[:, None])[:1]:
        raise InputError(
            f"{targets.place('y', row)} has {matrix[row, column]} in column {column}",
            "a matrix of tags holds 0 and 1, and a row of NaN is unlabelled",
            code="bad_tag_matrix",
            row=int(targets.rows[row]),
        )
    header = targets.columns
    classes = np.arange(matrix.shape[1]) if header is None else np.fromiter(header, object)
    return Labels.of("tags", targets.rows[labelled], matrix[labelled], classes)


def _as_sets(y: Any) -> Any:
    """Turn each row's list into a set, because lists of equal length would be read as a matrix."""
    if isinstance(y, Mapping):
        return {key: _as_set(cell) for key, cell in y.items()}
    if hasattr(y, "iloc"):
        return y.astype(object).map(_as_set)
    if hasattr(y, "to_pylist"):
        y = y.to_pylist()
    elif hasattr(y, "to_list"):
        y = y.to_list()
    return list(map(_as_set, y)) if isinstance(y, list | tuple | np.ndarray) else y


def _as_set(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return frozenset(cell) if isinstance(cell, list | tuple | set) else cell


def _from_lists(targets: NodeValues) -> Labels:
    cells = targets.cells.tolist()
    separator = find_separator({cell for cell in cells if isinstance(cell, str)}, "y")
    parsed = [_tags_of(cell, separator) for cell in cells]
    labelled = [row for row, tags in enumerate(parsed) if tags is not None]
    lists = [tags for tags in parsed if tags is not None]
    return tag_labels(targets.rows[labelled], lists, separator)


def _tags_of(cell: Any, separator: str | None) -> list[Any] | None:
    """The tags of a cell, or None if it is unlabelled."""
    if isinstance(cell, str):
        return split_tags(cell, separator) if cell.strip() else None
    if isinstance(cell, frozenset):
        return [tag for tag in cell if not is_missing(tag)]
    return None if is_missing(cell) else [cell]

"""Turn the tags that were given, in any of their forms, into rows of 0 and 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse.graph import NodeValues, as_numbers, is_missing, read_node_values
from suffuse.targets._labels import Labels, NoLabelsError
from suffuse.targets._tag_texts import find_separator, split_tags


def parse_tags(y: Any, nodes: NDArray[Any]) -> Labels:
    """Validate `y` and pick out the labelled nodes."""
    is_matrix = len(getattr(y, "shape", ())) == 2 and y.shape[1] > 1
    if is_matrix and _are_flags(targets := read_node_values(y, nodes, "y")):
        known = _from_flags(targets)
    else:
        known = _from_lists(read_node_values(_as_sets(y), nodes, "y"))
    if not known.values.any():
        raise NoLabelsError("y has no tags", "give at least one row a tag", code="no_labels")
    check_memory(
        "a score for each row and tag", 24 * len(nodes) * len(known.classes), "use fewer tags"
    )
    return known


def _are_flags(targets: NodeValues) -> bool:
    cells = targets.cells
    return bool(cells.dtype.kind in "biuf" or not any(isinstance(c, str) for c in cells.flat))


def _from_flags(targets: NodeValues) -> Labels:
    marks = as_numbers(targets, "y")
    labelled = (~np.isnan(marks)).sum(axis=1) > 0
    for row, column in np.argwhere((marks != 0) & (marks != 1) & labelled[:, None])[:1]:
        raise InputError(
            f"{targets.place('y', row)} has {marks[row, column]} in column {column}",
            "a matrix of tags holds 0 and 1, and a row of NaN is unlabelled",
            code="bad_tag_matrix",
            row=int(targets.rows[row]),
        )
    header = targets.columns
    classes = np.arange(marks.shape[1]) if header is None else np.fromiter(header, object)
    return Labels.of("tags", targets.rows[labelled], marks[labelled], classes)


def _as_sets(y: Any) -> Any:
    """Each row's list as one value, or lists of one length would pass for a matrix."""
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
    of_cells = [_tags_of(cell, separator) for cell in cells]
    labelled = [row for row, tags in enumerate(of_cells) if tags is not None]
    lists = [tags for tags in of_cells if tags is not None]
    names = sorted(set().union(*lists), key=lambda tag: (isinstance(tag, str), tag))
    places = {name: place for place, name in enumerate(names)}
    check_memory("a mark for each label and tag", 8 * len(lists) * len(names), "use fewer tags")
    marks = np.zeros((len(lists), len(names)))
    for own, tags in zip(marks, lists, strict=True):
        own[[places[tag] for tag in tags]] = 1
    return Labels.of(
        "tags", targets.rows[labelled], marks, np.fromiter(names, object), separator=separator
    )


def _tags_of(cell: Any, separator: str | None) -> list[Any] | None:
    """None if the cell is unlabelled."""
    if isinstance(cell, str):
        return split_tags(cell, separator) if cell.strip() else None
    if isinstance(cell, frozenset):
        return [tag for tag in cell if not is_missing(tag)]
    return None if is_missing(cell) else [cell]

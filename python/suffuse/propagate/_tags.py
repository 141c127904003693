"""Turn the tags that were given, in any of their forms, into rows of 0 and 1."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._checks import check_memory
from suffuse.graph import Targets, as_numbers, is_missing, read_targets
from suffuse.propagate._labels import NoLabelsError

_SEPARATORS = ";|,"


class KnownTags(NamedTuple):
    """The labelled nodes, and for each whether it has each of the `classes`."""

    rows: NDArray[np.intp]
    marks: NDArray[np.float64]
    classes: NDArray[Any]


def encode_tags(y: Any, nodes: NDArray[Any]) -> KnownTags:
    """Validate `y` and pick out the labelled nodes."""
    if (
        len(getattr(y, "shape", ())) == 2
        and y.shape[1] > 1
        and _are_flags(targets := read_targets(y, nodes, "y"))
    ):
        known = _from_flags(targets)
    else:
        known = _from_lists(read_targets(_as_sets(y), nodes, "y"))
    if not known.marks.any():
        raise NoLabelsError("y has no tags; give at least one row a tag")
    check_memory(
        "a score for each row and tag", 24 * len(nodes) * len(known.classes), "use fewer tags"
    )
    return known


def split_tags(texts: list[str]) -> list[list[str]]:
    """Each text's tags, between the first of `;`, `|` and `,` that any text has.

    A list as Python or JSON prints it is read too, since tables are saved with those.
    """
    if all(re.fullmatch(r"\s*\[.*\]\s*", text, re.DOTALL) for text in texts):
        item = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]'"][^,\[\]]*)""")
        return [["".join(parts).strip() for parts in item.findall(text)] for text in texts]
    mark = next((mark for mark in _SEPARATORS if any(mark in text for text in texts)), ";")
    return [[tag.strip() for tag in text.split(mark) if tag.strip()] for text in texts]


def _are_flags(targets: Targets) -> bool:
    cells = targets.cells
    return bool(cells.dtype.kind in "biuf" or not any(isinstance(c, str) for c in cells.flat))


def _from_flags(targets: Targets) -> KnownTags:
    marks = as_numbers(targets, "y")
    labelled = (~np.isnan(marks)).sum(axis=1) > 0
    for row, column in np.argwhere((marks != 0) & (marks != 1) & labelled[:, None])[:1]:
        raise ValueError(
            f"{targets.place('y', row)} has {marks[row, column]} in column {column}; a matrix of "
            "tags holds 0 and 1, and a row of NaN is unlabelled"
        )
    classes = (
        np.arange(marks.shape[1])
        if targets.columns is None
        else np.fromiter(targets.columns, object)
    )
    return KnownTags(targets.rows[labelled], marks[labelled], classes)


def _as_sets(y: Any) -> Any:
    """Each row's list as one value, or lists of one length would pass for a matrix."""

    def as_set(cell: Any) -> Any:
        return (
            frozenset(np.asarray(cell).tolist() if isinstance(cell, np.ndarray) else cell)
            if isinstance(cell, list | tuple | set | np.ndarray)
            else cell
        )

    if isinstance(y, Mapping):
        return {key: as_set(cell) for key, cell in y.items()}
    if hasattr(y, "iloc"):
        return y.astype(object).map(as_set)
    for method in ("to_pylist", "to_list"):
        y = getattr(y, method, lambda given=y: given)()
    return list(map(as_set, y)) if isinstance(y, list | tuple | np.ndarray) else y


def _from_lists(targets: Targets) -> KnownTags:
    cells = targets.cells.tolist()
    texts = list({cell for cell in cells if isinstance(cell, str) and cell.strip()})
    tags_of = dict(zip(texts, split_tags(texts), strict=True))
    labelled = [
        i
        for i, cell in enumerate(cells)
        if (cell in tags_of if isinstance(cell, str) else not is_missing(cell))
    ]
    lists = [
        c if isinstance(c, frozenset) else tags_of.get(c, [c]) for c in (cells[i] for i in labelled)
    ]
    names = sorted(
        {tag for tags in lists for tag in tags if not is_missing(tag)},
        key=lambda tag: (isinstance(tag, str), tag),
    )
    places = {name: place for place, name in enumerate(names)}
    check_memory("a mark for each label and tag", 8 * len(lists) * len(names), "use fewer tags")
    marks = np.zeros((len(lists), len(names)))
    for own, tags in zip(marks, lists, strict=True):
        own[[places[tag] for tag in tags if tag in places]] = 1
    return KnownTags(targets.rows[labelled], marks, np.fromiter(names, object))

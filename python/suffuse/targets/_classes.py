"""Turns labels of any type into class probabilities, and class indices back into labels."""

from dataclasses import replace
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse.graph import NodeValues, as_numbers, read_node_values
from suffuse.targets._labels import Labels, NoLabelsError
from suffuse.targets._markers import factorize_labels, plain_values, read_markers
from suffuse.targets._spelling import check_one_type
from suffuse.targets._tasks import find_task

# The solver and the result hold this many arrays of shape (n_nodes, n_classes) at once.
_SCORE_ARRAYS = 3


def parse_classes(y: Any, nodes: NDArray[Any], unlabeled: Any = "auto") -> Labels:
    """Validate `y` and pick out the labelled nodes."""
    targets = read_node_values(y, nodes, "y")
    if targets.cells.ndim == 2:
        return _parse_probabilities(targets, len(nodes))
    markers = read_markers(unlabeled)
    distinct, codes, is_marker = factorize_labels(targets, markers)
    kept = _sorted_positions(distinct, np.flatnonzero(~is_marker))
    classes = _as_numeric(distinct[kept])
    check_one_type(plain_values(classes))
    labelled = np.flatnonzero(~is_marker[codes])
    _check_size(len(labelled), len(nodes), len(classes))
    _refuse_other_tasks(classes, len(labelled))
    counts = dict(zip(plain_values(distinct), np.bincount(codes).tolist(), strict=True))
    markers.check(counts, "y", has_gaps=len(codes) < len(nodes))

    class_of_code = np.zeros(len(distinct), dtype=np.intp)
    class_of_code[kept] = np.arange(len(kept))
    if is_marker.any():
        marker = distinct[codes[is_marker[codes].argmax()]]
    elif markers.named is None:
        marker = _default_marker(classes)
    else:
        marker = [*np.array(unlabeled, dtype=object).ravel(), _default_marker(classes)][0]
    rows = targets.rows[labelled]
    labels = class_labels(rows, class_of_code[codes[labelled]], classes, len(nodes))
    return replace(labels, marker=marker)


def class_labels(
    rows: NDArray[np.intp], codes: NDArray[np.intp], classes: NDArray[Any], n_rows: int
) -> Labels:
    """The labels in which row `rows[i]`, of `n_rows`, has the class `classes[codes[i]]`."""
    _check_memory(n_rows, len(classes))
    one_hot = np.zeros((len(rows), len(classes)))
    one_hot[np.arange(len(rows)), codes] = 1
    return Labels.of("classes", rows, one_hot, classes, marker=_default_marker(classes))


def sorted_classes(names: list[Any]) -> NDArray[Any]:
    """The array of classes that labels with these distinct names would have."""
    values = np.fromiter(names, object, len(names))
    return _as_numeric(values[_sorted_positions(values, np.arange(len(values)))])


def class_codes(labels: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.intp]:
    """The position of each label in `classes`, or -1 if it is none of them."""
    codes = {name: code for code, name in enumerate(classes.tolist())}
    return np.fromiter(map(codes.get, labels.tolist(), repeat(-1)), np.intp, len(labels))


def decode_labels(
    codes: NDArray[np.intp], reached: NDArray[np.bool_], classes: NDArray[Any], marker: Any
) -> NDArray[Any]:
    """The label of each class index, in a type that is widened only if the marker needs it."""
    if reached.all():
        return classes[codes]
    labels = classes.astype(_type_with_marker(classes, marker))[codes]
    labels[~reached] = marker
    return labels


def _type_with_marker(classes: NDArray[Any], marker: Any) -> np.dtype[Any]:
    own, other = classes.dtype, np.asarray(marker).dtype
    if own.kind in "iu" and other.kind in "iu":
        for dtype in (own, np.promote_types(own, np.int8), np.dtype(np.int64)):
            if dtype.kind in "iu" and all(
                np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max
                for value in (marker, classes.max())
            ):
                return dtype
    elif own.kind == "f" and other.kind in "iuf":
        return own
    elif own.kind == other.kind:
        return np.promote_types(own, other)
    return np.dtype(object)


def _default_marker(classes: NDArray[Any]) -> Any:
    """The value that means "no label" beside these classes, if `y` had none."""
    if classes.dtype.kind in "iu" and -1 not in classes.tolist():
        return -1
    return np.nan if classes.dtype.kind == "f" else None


def _sorted_positions(values: NDArray[Any], positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """`positions` sorted by their values, or by their texts if the values cannot be compared."""
    try:
        return positions[np.argsort(values[positions])]
    except TypeError:
        return positions[np.argsort([str(value) for value in values[positions]], kind="stable")]


def _as_numeric(classes: NDArray[Any]) -> NDArray[Any]:
    """Numbers that came as objects get a numeric type, if that changes none of them."""
    if classes.dtype == object and all(isinstance(c, Real | np.bool_) for c in classes):
        typed = np.array(classes.tolist())
        if typed.tolist() == plain_values(classes):
            return typed
    return classes


def _parse_probabilities(targets: NodeValues, n_nodes: int) -> Labels:
    cells = targets.cells
    if not sparse.issparse(cells) and cells.dtype.kind not in "biuf":
        cells = as_numbers(targets, "y")
    entries = np.unique(cells.nonzero()[0])
    _check_size(len(entries), n_nodes, cells.shape[1])
    shares = (cells[entries].toarray() if sparse.issparse(cells) else cells[entries]).astype(float)
    shares[np.isnan(shares).all(axis=1)] = 0
    for row, column in np.argwhere(~(np.isfinite(shares) & (shares >= 0)))[:1]:
        raise InputError(
            f"{targets.place('y', entries[row])} has {shares[row, column]} in column {column}",
            "class shares must be finite and not negative, and a row of zeros is unlabelled",
            code="bad_class_shares",
            row=int(targets.rows[entries[row]]),
        )
    labelled = shares.any(axis=1)
    _check_size(int(labelled.sum()), n_nodes, cells.shape[1])
    _refuse_other_tasks(shares, int(labelled.sum()))
    shares = shares[labelled] / shares[labelled].max(axis=1, keepdims=True)
    shares /= shares.sum(axis=1, keepdims=True)
    header = targets.columns
    classes = (
        np.arange(cells.shape[1]) if header is None else _as_numeric(np.fromiter(header, object))
    )
    rows = targets.rows[entries[labelled]]
    return Labels.of("classes", rows, shares, classes, marker=_default_marker(classes))


def _check_size(n_labelled: int, n_nodes: int, n_classes: int) -> None:
    if n_labelled == 0 and n_nodes > 0:
        raise NoLabelsError(
            "y has no labels: every entry is unlabelled",
            "give at least one label, or say with unlabeled= which value marks the unlabelled rows",
            code="no_labels",
        )
    _check_memory(n_nodes, n_classes)


def _check_memory(n_nodes: int, n_classes: int) -> None:
    check_memory(
        f"scoring {n_nodes:,} rows for the {n_classes:,} classes of y",
        8 * _SCORE_ARRAYS * n_nodes * n_classes,
        "if y is continuous, use label_values",
    )


def _refuse_other_tasks(labels: NDArray[Any], n_labelled: int) -> None:
    task = find_task(labels, n_labelled)
    if task == "values":
        raise InputError(
            f"y has {len(labels):,} different numbers among {n_labelled:,} labels, like continuous "
            "values",
            "use label_values or propagate_values, or give them as text to mean classes",
            code="wrong_task",
            task=task,
        )
    if task == "tags":
        way = "make each row sum to 1" if labels.ndim == 2 else "number the classes"
        raise InputError(
            "y seems to give some rows several tags, but a row has one class",
            f"use label_tags, or if they are classes, {way}",
            code="wrong_task",
            task=task,
        )

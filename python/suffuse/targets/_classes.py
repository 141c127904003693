"""Turn labels of any type into rows of class shares, and class numbers back into labels."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse.graph import NodeValues, as_numbers, read_node_values
from suffuse.targets._labels import Labels, NoLabelsError, TaskName
from suffuse.targets._markers import factorize_labels, plain_values, read_markers
from suffuse.targets._tasks import find_task

# Arrays of one score per node and class that are alive at once: the solver's and the result's.
_SCORE_ARRAYS = 3


class OtherTaskError(InputError):
    """The labels look like values or tags, not like classes."""

    @property
    def task(self) -> TaskName:
        return self.details["task"]


def parse_classes(y: Any, nodes: NDArray[Any], unlabeled: Any = "auto") -> Labels:
    """Validate `y` and pick out the labelled nodes."""
    targets = read_node_values(y, nodes, "y")
    if targets.cells.ndim == 2:
        return _encode_rows(targets, len(nodes))
    markers = read_markers(unlabeled)
    distinct, codes, blank = factorize_labels(targets, markers)
    kept = _sorted_positions(distinct, np.flatnonzero(~blank))
    classes = _typed(distinct[kept])
    labelled = np.flatnonzero(~blank[codes])
    _check_size(len(labelled), len(nodes), len(classes))
    _refuse_other_tasks(classes, len(labelled))
    counts = dict(zip(plain_values(distinct), np.bincount(codes).tolist(), strict=True))
    markers.check(counts, "y", has_gaps=len(codes) < len(nodes))

    class_of_code = np.zeros(len(distinct), dtype=np.intp)
    class_of_code[kept] = np.arange(len(kept))
    shares = np.zeros((len(labelled), len(classes)))
    shares[np.arange(len(labelled)), class_of_code[codes[labelled]]] = 1
    if blank.any():
        marker = distinct[codes[blank[codes].argmax()]]
    elif markers.named is None:
        marker = default_marker(classes)
    else:
        marker = [*np.array(unlabeled, dtype=object).ravel(), default_marker(classes)][0]
    return Labels.of("classes", targets.rows[labelled], shares, classes, marker=marker)


def decode_labels(
    codes: NDArray[np.intp], reached: NDArray[np.bool_], classes: NDArray[Any], marker: Any
) -> NDArray[Any]:
    """The label of each class number, in a type that is widened only if the marker needs it."""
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


def default_marker(classes: NDArray[Any]) -> Any:
    """What stands for no label beside these classes, if `y` did not say."""
    if classes.dtype.kind in "iu" and -1 not in classes.tolist():
        return -1
    return np.nan if classes.dtype.kind == "f" else None


def _sorted_positions(values: NDArray[Any], positions: NDArray[np.intp]) -> NDArray[np.intp]:
    """`positions` in the order of their values; of their texts, if those cannot be compared."""
    try:
        return positions[np.argsort(values[positions])]
    except TypeError:
        return positions[np.argsort([str(value) for value in values[positions]], kind="stable")]


def _typed(classes: NDArray[Any]) -> NDArray[Any]:
    """Numbers that came as objects get a numeric type, if that changes none of them."""
    if classes.dtype == object and all(isinstance(c, Real | np.bool_) for c in classes):
        typed = np.array(classes.tolist())
        if typed.tolist() == plain_values(classes):
            return typed
    return classes


def _encode_rows(targets: NodeValues, n_nodes: int) -> Labels:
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
    classes = np.arange(cells.shape[1]) if header is None else _typed(np.fromiter(header, object))
    rows = targets.rows[entries[labelled]]
    return Labels.of("classes", rows, shares, classes, marker=default_marker(classes))


def _check_size(n_labelled: int, n_nodes: int, n_classes: int) -> None:
    if n_labelled == 0 and n_nodes > 0:
        raise NoLabelsError(
            "y has no labels: every entry is unlabelled",
            "give at least one label, or say with unlabeled= which value marks the unlabelled rows",
            code="no_labels",
        )
    check_memory(
        f"scoring {n_nodes:,} rows for the {n_classes:,} classes of y",
        8 * _SCORE_ARRAYS * n_nodes * n_classes,
        "if y is continuous, use label_values",
    )


def _refuse_other_tasks(labels: NDArray[Any], n_labelled: int) -> None:
    task = find_task(labels, n_labelled)
    if task == "values":
        raise OtherTaskError(
            f"y has {len(labels):,} different numbers among {n_labelled:,} labels, like continuous "
            "values",
            "use label_values or propagate_values, or give them as text to mean classes",
            code="wrong_task",
            task=task,
        )
    if task == "tags":
        way = "make each row sum to 1" if labels.ndim == 2 else "number the classes"
        raise OtherTaskError(
            "y seems to give some rows several tags, but a row has one class",
            f"use label_tags, or if they are classes, {way}",
            code="wrong_task",
            task=task,
        )

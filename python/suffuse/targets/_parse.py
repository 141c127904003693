"""From the arguments `y`, `checks` and `suggested` to `Labels`."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError, InputTypeError, SuffuseError
from suffuse.targets._classes import parse_classes
from suffuse.targets._groups import read_groups
from suffuse.targets._labels import Labels, NoLabelsError, Purpose, TaskName
from suffuse.targets._tags import check_tags, parse_tags
from suffuse.targets._values import parse_values
from suffuse.targets._votes import (
    check_look_like_votes,
    read_ballots,
    read_classes,
    with_weak_labels,
)


def as_labels(
    y: Any,
    nodes: NDArray[Any],
    task: str = "classes",
    *,
    unlabeled: Any = "auto",
    checks: Any = None,
    suggested: Any = None,
    groups: Any = None,
    votes: Any = None,
    classes: Any = None,
    allow_empty: bool = False,
) -> Labels:
    """Validate `y` for the rows named `nodes`. The task "auto" is inferred from `y`."""
    check_choice("task", task, ("auto", "classes", "values", "tags"))
    labels, is_weak = Labels.empty(), votes is not None or classes is not None
    allow_empty |= is_weak
    task = "classes" if is_weak and task == "auto" else task
    if y is not None or not allow_empty:
        with suppress(*([NoLabelsError] if allow_empty else [])):
            labels = _parse(y, nodes, task, unlabeled)
    purposes: list[tuple[str, Any, Purpose]] = [
        ("suggested", suggested, "learn"),
        ("checks", checks, "check"),
    ]
    for argument, given, purpose in purposes:
        if given is not None and np.size(given):
            labels = labels.with_purpose(_read_rows(argument, given, labels, len(nodes)), purpose)
    if is_weak:
        if labels.task != "classes":
            problem = f"votes and classes are for classes, but y holds {labels.task}"
            raise InputError(problem, code="wrong_task", task=labels.task)
        ballots = [] if votes is None else read_ballots(votes, nodes, unlabeled)
        named = None if classes is None else read_classes(classes)
        if named is None:
            check_look_like_votes(ballots)
        labels = with_weak_labels(labels, ballots, len(nodes), named)
    return labels if groups is None else labels.with_groups(read_groups(groups, nodes))


def _parse(y: Any, nodes: NDArray[Any], task: str, unlabeled: Any) -> Labels:
    if isinstance(y, Labels):
        return _checked(y, len(nodes), task)
    if task == "auto":
        try:
            return parse_classes(y, nodes, unlabeled)
        except SuffuseError as error:
            if error.code != "wrong_task":
                raise
            task = error.details["task"]
    if task == "classes":
        return parse_classes(y, nodes, unlabeled)
    return parse_values(y, nodes) if task == "values" else parse_tags(y, nodes)


def _checked(labels: Labels, n_rows: int, task: str | TaskName) -> Labels:
    if len(labels) == 0 and n_rows and not labels.is_weak:
        raise NoLabelsError("y has no labels", "give at least one label", code="no_labels")
    if task not in ("auto", labels.task):
        raise InputError(f"y holds {labels.task}, not {task}", code="wrong_task", task=labels.task)
    if (last := labels.rows.max(initial=-1)) >= n_rows:
        raise InputError(
            f"y labels the row {last:,}, but there are {n_rows:,} rows",
            "give the data that the labels were read for",
            code="unknown_row",
            row=int(last),
        )
    if labels.task == "tags":
        check_tags(labels, n_rows)
    return labels


def _read_rows(argument: str, given: Any, labels: Labels, n_rows: int) -> NDArray[np.intp]:
    """The positions of labelled rows, from positions or a mask."""
    rows = np.asarray(given)
    if rows.dtype == bool:
        if rows.shape != (n_rows,):
            raise InputError(
                f"{argument} is a mask of shape {rows.shape}, but there are {n_rows:,} rows",
                code="bad_shape",
            )
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise InputTypeError(
            f"{argument} must be the positions of rows, not {given!r:.60}", code="bad_type"
        )
    for row in np.setdiff1d(rows, labels.rows)[:1]:
        raise InputError(
            f"{argument} names the row {row}, which has no label",
            "label every one of them",
            code="row_without_label",
            row=int(row),
        )
    return rows

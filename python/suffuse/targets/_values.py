"""Reads a numeric target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse.graph import as_numbers, read_node_values
from suffuse.targets._labels import Labels, NoLabelsError


def parse_values(y: Any, nodes: NDArray[Any]) -> Labels:
    """Validate `y` as one number for each labelled row."""
    given = read_values(y, nodes, "y")
    if given.ndim != 1 or len(given) == 0:
        raise InputError(
            f"y has shape {given.shape}", "it must have one number for each row", code="bad_shape"
        )
    rows = np.flatnonzero(~np.isnan(given))
    return value_labels(rows, given[rows])


def value_labels(rows: NDArray[np.intp], values: NDArray[np.float64]) -> Labels:
    """The labels in which row `rows[i]` has the number `values[i]`."""
    return Labels.of("values", rows, values[:, None], np.empty(0), marker=np.nan)


def read_values(values: Any, nodes: NDArray[Any], argument: str = "values") -> NDArray[np.float64]:
    """A new array with one number or row for each node, NaN where it is unknown."""
    entries = read_node_values(values, nodes, argument)
    numbers = as_numbers(entries, argument)
    if 0 in numbers.shape[1:]:
        raise InputError(
            f"{argument} has shape {numbers.shape}",
            "it needs at least one column",
            code="bad_shape",
        )
    for index in np.argwhere(np.isinf(numbers))[:1]:
        raise InputError(
            f"{entries.place(argument, index[0])} holds {numbers[tuple(index)]}",
            "a value must be finite, or NaN if it is unknown",
            code="not_finite",
            row=int(entries.rows[index[0]]),
        )
    given = np.full((len(nodes), *numbers.shape[1:]), np.nan)
    given[entries.rows] = numbers
    for column in np.flatnonzero(np.isnan(given).all(axis=0) & (len(nodes) > 0)):
        where = f" in column {column}" if given.ndim == 2 else ""
        raise NoLabelsError(
            f"{argument} has no known value{where}", "give at least one", code="no_labels"
        )
    return given

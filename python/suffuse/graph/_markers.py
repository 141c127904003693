"""The distinct labels that were given for the nodes, and those that only mark "no label"."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph._names import is_missing
from suffuse.graph._targets import Targets

DEFAULT_MARKERS = (-1, "-1", "", b"-1", b"")


def factorize_labels(
    targets: Targets, markers: Collection[Any] = DEFAULT_MARKERS
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.bool_]]:
    """The distinct cells, each cell's position among them, and which of them mean "no label"."""
    distinct, codes = _factorize(targets)
    blank = np.array([is_missing(v) or v in markers for v in plain_values(distinct)], dtype=bool)
    return distinct, codes, blank


def plain_values(values: NDArray[Any]) -> list[Any]:
    """As `tolist`, which leaves NumPy's scalars in an array of objects as they are."""
    return [value.item() if isinstance(value, np.generic) else value for value in values.tolist()]


def _factorize(targets: Targets) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct cells, and each cell's position among them."""
    if targets.cells.dtype != object:
        return np.unique(targets.cells, return_inverse=True)
    seen: dict[Any, int] = {}
    codes = []
    try:
        for cell in targets.cells.tolist():
            # Each NaN would be a key of its own.
            key = np.nan if isinstance(cell, float) and cell != cell else cell
            codes.append(seen.setdefault(key, len(seen)))
    except TypeError:
        raise TypeError(
            f"{targets.place('y', len(codes))} is {cell!r:.60}; a label must be one value, "
            "and rows of class shares must all have one length"
        ) from None
    return np.fromiter(seen, dtype=object, count=len(seen)), np.array(codes, dtype=np.intp)

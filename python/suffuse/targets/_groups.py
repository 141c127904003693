"""From the argument `groups` to a number for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse.graph import is_missing, read_node_values
from suffuse.targets._labels import NO_GROUP


def read_groups(groups: Any, nodes: NDArray[Any]) -> NDArray[np.intp]:
    """The number of each row's group. A row whose cell is empty is in none."""
    given = read_node_values(groups, nodes, "groups")
    cells = given.cells.tolist() if given.cells.ndim == 1 else [[]]
    try:
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise InputError(
            "groups must have one value for each row", code="bad_shape", argument="groups"
        ) from None
    numbers |= {cell: NO_GROUP for cell in numbers if is_missing(cell) or cell == ""}
    codes = np.full(len(nodes), NO_GROUP, np.intp)
    codes[given.rows] = [numbers[cell] for cell in cells]
    return codes

"""Reads one value per node from a sequence, mapping, data frame or sparse matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputError, InputTypeError
from suffuse.graph._graph import Graph
from suffuse.graph._names import as_names, counts_up, index_of, is_missing, look_up


@dataclass(frozen=True)
class NodeValues:
    """Values of some nodes. `cells[i]` belongs to the node `names[i]`, at position `rows[i]`."""

    cells: Any  # an array of one or two dimensions, or a CSR array
    rows: NDArray[np.intp]
    names: NDArray[Any]
    columns: list[Any] | None  # the header of a data frame

    def place(self, argument: str, entry: int) -> str:
        """How a message refers to an entry."""
        return f"{argument}[{self.names.item(entry)!r}]"


def read_node_values(given: Any, nodes: NDArray[Any], argument: str) -> NodeValues:
    """Match a mapping or a pandas index to `nodes` by name, and anything else by position."""
    if isinstance(given, Mapping):
        rows = _positions(given, nodes, argument)
        cells, columns = _cells(list(given.values()), argument)
    else:
        cells, columns = _cells(given, argument)
        rows = _rows_of_sequence(given, cells.shape[0], nodes, argument)
    if (np.diff(rows) < 0).any():
        order = np.argsort(rows)
        rows, cells = rows[order], cells[order]
    return NodeValues(cells, rows, nodes[rows], columns)


def without_index(given: Any) -> Any:
    """Remove a pandas index, so that `read_node_values` matches `given` by position."""
    return given.set_axis([None] * len(given)) if hasattr(given, "iloc") else given


def for_nodes_of(graph: Graph, given: Any) -> Any:
    """Remove the pandas index of `given` if the graph has no node names to match it to."""
    return without_index(given) if graph._names is None else given


def as_numbers(targets: NodeValues, argument: str) -> NDArray[np.float64]:
    """The cells as a dense array of floats, with NaN for the missing ones."""
    cells = targets.cells.toarray() if sparse.issparse(targets.cells) else targets.cells
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    numbers = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells.astype(object)):
        if np.ndim(cell) == 0 and is_missing(cell):
            numbers[index] = np.nan
        elif np.ndim(cell) == 0 and hasattr(cell, "__float__"):
            numbers[index] = float(cell)
        else:
            raise InputTypeError(
                f"{targets.place(argument, index[0])} holds {cell!r}, not a number",
                code="not_numeric",
                row=int(targets.rows[index[0]]),
                argument=argument,
            )
    return numbers


def _positions(names: Iterable[Any], nodes: NDArray[Any], argument: str) -> NDArray[np.intp]:
    index = index_of(nodes)
    if len(index) < len(nodes):
        raise InputError(
            f"{argument} is a mapping, but names of rows repeat",
            "give one entry a row",
            code="duplicate_names",
            argument=argument,
        )
    return look_up(index, as_names(argument, names), argument)


def _rows_of_sequence(
    given: Any, length: int, nodes: NDArray[Any], argument: str
) -> NDArray[np.intp]:
    if hasattr(given, "iloc") and _index_lists_nodes(given.index.to_numpy(), nodes, argument):
        return _positions(given.index.tolist(), nodes, argument)
    if length != len(nodes):
        raise InputError(
            f"{argument} has {length} entries, but there are {len(nodes)} nodes or rows",
            "give one entry for each, or a mapping from node to entry",
            code="length_mismatch",
            argument=argument,
        )
    return np.arange(length)


def _index_lists_nodes(index: NDArray[Any], nodes: NDArray[Any], argument: str) -> bool:
    """Whether a pandas index lists nodes, other than all of them in their own order."""
    keys, names = index.tolist(), nodes.tolist()
    if keys == names:
        return False
    distinct, known = set(keys), set(names)
    matches = distinct <= known and len(distinct) == len(keys) and len(known) == len(names)
    if counts_up(index):  # The index that pandas gives by default.
        return matches and len(keys) == len(names)
    if not matches and not distinct.isdisjoint(known):
        unknown = [key for key in keys if key not in known]
        fault = f"names {unknown[0]!r}, which is no row or node" if unknown else "has repeats"
        raise InputError(
            f"the index of {argument} cannot be matched to the data's, as it {fault}",
            f"to go by position, pass {argument}.to_numpy()",
            code="ambiguous_index",
            argument=argument,
        )
    return matches


def _cells(given: Any, argument: str) -> tuple[Any, list[Any] | None]:
    frame = nw.from_native(given, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        if len(frame.columns) == 1:
            return _array(frame.get_column(frame.columns[0]).to_native()), None
        return frame.to_numpy(), frame.columns
    if sparse.issparse(given):
        if given.ndim == 2 and given.shape[1] > 1:
            return sparse.csr_array(given), None
        given = given.toarray()
    cells = _array(given)
    if cells.ndim == 0:
        raise InputTypeError(
            f"{argument} must be a sequence or a mapping, not {given!r:.60}",
            code="bad_type",
            argument=argument,
        )
    if cells.ndim > 2:
        raise InputError(
            f"{argument} has shape {cells.shape}",
            "it must have one or two dimensions",
            code="bad_shape",
            argument=argument,
        )
    return (cells[:, 0] if cells.shape[1:] == (1,) else cells), None


def _array(given: Any) -> NDArray[Any]:
    """Convert to an array and keep the values' types.

    By itself NumPy turns a -1 among strings into text, and integers with missing values into
    floats.
    """
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        given = given.tolist()
    elif hasattr(given, "to_pylist") and given.null_count:  # Arrow
        given = given.to_pylist()
    elif nw.dependencies.is_polars_series(given) and given.null_count():
        given = given.to_list()
    if isinstance(given, list | tuple):
        return np.array(given, dtype=object)
    if hasattr(getattr(given, "dtype", None), "na_value") and np.asarray(given.isna()).any():
        return np.asarray(given.astype(object))  # pandas' nullable and categorical types
    cells = np.asarray(given)
    return cells.astype(object) if cells.dtype.kind == "T" else cells

"""Translates between the names of a two-sided graph's nodes and the ids that other files have."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.errors import InputError
from suffuse._base.keys import find_nodes, texts, with_header
from suffuse._base.wording import fold
from suffuse.graph import Sides, kind_of, sides_of
from suffuse.io.output import with_columns
from suffuse.io.tables import Table

_SIDE = re.compile(r"side(_\d+)?")


def with_side_column(table: pa.Table, position: int = 0, side: str = "side") -> pa.Table:
    """Split a column of names such as `user_id:1` into the ids, and then their sides."""
    parts = pc.split_pattern(table.column(position), ":", max_splits=1)
    side = with_columns(table, {side: parts}).column_names[-1]
    table = table.set_column(position, table.column_names[position], pc.list_element(parts, 1))
    return table.add_column(position + 1, side, pc.list_element(parts, 0))


def with_full_names(file: Table, nodes: np.ndarray, key_is_first: bool = False) -> Table:
    """`file` with names such as `user_id:1` for its ids, if `nodes` are of a two-sided graph.

    An id's side is that of a column `side`, or else the one that its header names, or else the
    only one that has the id.
    """
    if (sides := sides_of(nodes)) is None or len(file.data) == 0:
        return file
    data, body = file.data, with_header(file.data)
    top, header = body.column_names, list(map(fold, body.column_names))
    named = {i: side for i, name in enumerate(top) if (side := _side_named(name, sides))}
    key = 0 if key_is_first else next((i for i, name in enumerate(header) if name == "node"), 0)
    if (column := _side_column(body, sides)) is not None:
        by_name = {fold(side): side for side in sides}
        own = [by_name.get(fold(cell)) for cell in texts(body.column(column))]
        body, key = body.remove_column(column), key - (column < key)
    elif named and (0 in named or not key_is_first):
        if len(set(named.values())) > 1 and not key_is_first:
            raise _unclear_side_error(f"{file.name} has a column for each side", sides)
        key = min(named)
        own = [named[key]] * len(body)
    else:
        names = _by_id(texts(data.column(key)), nodes, sides, file.name, key_is_first)
        return replace(file, data=data.set_column(key, data.column_names[key], [names]))
    ids = texts(body.column(key))
    names = [
        name if is_full or not name or side is None else f"{side}:{name}"
        for name, side, is_full in zip(
            _without_zeros(ids, nodes, sides), own, find_nodes(ids, nodes) >= 0, strict=True
        )
    ]
    title = body.column_names[key] if "node" in header else "node"
    return replace(file, data=body.set_column(key, title, [names]))


def _side_named(header: str, sides: Sides) -> str | None:
    """The side that a header such as `user_id`, `UserID` or `user` stands for."""
    kind = None if re.search(r"[\d:]", header) else kind_of(header)
    found = [side for side in sides if fold(side) == fold(header)]
    found = found or [side for side in sides if kind and kind_of(side) == kind]
    return found[0] if len(found) == 1 else None


def _side_column(data: pa.Table, sides: Sides) -> int | None:
    """A column `side` may also hold labels, so its cells must name the sides."""
    for position, name in enumerate(data.column_names):
        cells = set(texts(data.column(position))) - {""} if _SIDE.fullmatch(fold(name)) else ()
        if cells and set(map(fold, cells)) <= set(map(fold, sides)):
            return position
    return None


def _without_zeros(ids: list[str], nodes: np.ndarray, sides: Sides) -> list[str]:
    """pandas writes 7 as 7.0 in a column that has a gap."""
    is_known = np.logical_or(*_on_sides(ids, nodes, sides))
    pairs = zip(ids, is_known, strict=True)
    return [name if known else re.sub(r"^(-?\d+)\.0+$", r"\1", name) for name, known in pairs]


def _on_sides(ids: list[str], nodes: np.ndarray, sides: Sides) -> np.ndarray:
    return np.array([find_nodes([f"{side}:{name}" for name in ids], nodes) >= 0 for side in sides])


def _by_id(ids: list[str], nodes: np.ndarray, sides: Sides, file: str, adds: bool) -> list[str]:
    """Give each id the only side that has it. If the file `adds` nodes, those need a side too."""
    names = np.array(ids := _without_zeros(ids, nodes, sides), object)
    is_bare = np.array([bool(name) and name.partition(":")[0] not in sides for name in ids])
    found = _on_sides(ids, nodes, sides) & is_bare
    for name in names[found.all(axis=0)][:1]:
        raise _unclear_side_error(f"{file} names {name!r}, which both sides have", sides)
    if adds and (is_new := is_bare & ~found.any(axis=0)).any():
        if found.any(axis=1).sum() != 1:
            problem = f"{file} names {names[is_new][0]!r}, which neither side has"
            raise _unclear_side_error(problem, sides)
        found[found.any(axis=1)] |= is_new
    for side, own in zip(sides, found, strict=True):
        names[own] = f"{side}:" + names[own]
    return list(names)


def _unclear_side_error(problem: str, sides: Sides) -> InputError:
    return InputError(
        problem,
        f"give it one column of ids, with the header {sides[0]!r} or {sides[1]!r}, or add a column "
        "'side' that holds those words",
        code="ambiguous_side",
    )

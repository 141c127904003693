"""Turns a table or a .npy file into the matrix in which near rows are alike."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError

import numpy as np
from scipy import sparse

from suffuse._checks import check_memory
from suffuse.io.columns import Categories, Column, LeftOut, Numbers, interpret
from suffuse.io.scaling import Spread, measure, ranges_differ_widely
from suffuse.io.sparse_files import read_sparse
from suffuse.io.tables import Table
from suffuse.io.wording import count, listing

# Columns are written to the matrix this many at a time, which fills whole cache lines.
_BLOCK = 32


@dataclass(frozen=True)
class Features:
    """The matrix, the rows that have no value in it, and how it was made."""

    matrix: np.ndarray
    blank: np.ndarray
    standardised: bool = False
    used: dict[str, list[str]] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    empty_cells: dict[str, int] = field(default_factory=dict)


def table_features(
    table: Table,
    *,
    target: int | None = None,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    scale: str = "auto",
) -> Features:
    """The features of `columns` (by default all that are of use), less `target` and `exclude`."""
    wanted = {table.position(name) for name in columns}
    excluded = {table.position(name) for name in exclude}
    if target in wanted:
        raise ValueError("--columns names the target, which cannot also be a feature")
    found: list[Column] = []
    for position, name in enumerate(table.data.column_names):
        if position == target:
            continue
        if position in excluded or (wanted and position not in wanted):
            found.append(LeftOut(name, "as asked"))
        elif target is not None and is_earlier_result(name, table.data.column_names) and not wanted:
            found.append(LeftOut(name, "earlier result"))
        else:
            found += interpret(name, table.data.column(position), table.decimal, bool(wanted))
    return _assemble(table.name, found, table.data.num_rows, scale)


def array_features(path: str, scale: str = "auto") -> Features:
    """The memory-mapped array in `path`, left as it is unless `scale` is "standard"."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"cannot read {path} as a .npy array of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ValueError(
            f"{path} holds {array.dtype} in shape {array.shape}; it must hold rows of numbers"
        )
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if scale != "standard":
        return Features(array, np.zeros(len(array), bool))
    flat = array.reshape(len(array), -1)

    def column(index: int) -> Numbers:
        return Numbers(str(index), "numbers", lambda: flat[:, index].astype(np.float64))

    return _assemble(path, [column(i) for i in range(flat.shape[1])], len(flat), scale)


def node_features(path: str, n_nodes: int, scale: str = "auto") -> np.ndarray | sparse.csr_array:
    """One row for each node, from a .npy file or from SciPy's .npz."""
    matrix: np.ndarray | sparse.csr_array
    if path.lower().endswith(".npz"):
        matrix = read_sparse(path, Path(path).read_bytes(), "save a dense array as .npy")
    else:
        matrix = array_features(path, scale).matrix
    if matrix.shape[0] != n_nodes:
        raise ValueError(
            f"{path} has {count(matrix.shape[0], 'row')}, but the graph has "
            f"{count(n_nodes, 'node')}; give a row for each, in the order of their sorted names"
        )
    return sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix


def is_earlier_result(name: str, names: Collection[str]) -> bool:
    """Whether `name` is one of a pair that `suffuse label` added, which would echo its guesses."""
    stem, _, suffix = name.partition("_")
    pair = {f"{word}_{suffix}".rstrip("_") for word in ("predicted", "confidence")}
    return stem in ("predicted", "confidence") and pair <= set(names)


def _assemble(source: str, found: list[Column], n_rows: int, scale: str) -> Features:
    used, left_out = defaultdict(list), defaultdict(list)
    numbers, spreads, categories, empty_cells = [], [], [], {}
    blank = np.ones(n_rows, bool)
    for column in found:
        if isinstance(column, LeftOut):
            left_out[column.reason].append(column.name)
            continue
        if isinstance(column, Categories):
            empty = column.codes < 0
            categories.append(column)
            used["categories"].append(column.name)
        else:
            values = _finite_or_nan(column)
            empty = np.isnan(values)
            if empty.all() or (spread := measure(values[~empty])).range == 0:
                left_out["empty" if empty.all() else "constant"].append(column.name)
                continue
            numbers.append(column)
            spreads.append(spread)
            used[column.kind].append(column.name)
        blank &= empty
        if empty.any():
            empty_cells[column.name] = int(empty.sum())
    if not used:
        reasons = "".join(f"; {why}: {listing(names)}" for why, names in left_out.items())
        raise ValueError(f"{source} has no column to use as a feature{reasons} (see --columns)")
    standardise = scale == "standard" or (scale == "auto" and ranges_differ_widely(spreads))
    matrix = _fill(numbers, spreads, categories, n_rows, standardise)
    return Features(matrix, blank, standardise, dict(used), dict(left_out), empty_cells)


def _finite_or_nan(column: Numbers) -> np.ndarray:
    values = column.load()
    if (huge := np.abs(values) > 1e300).any():
        raise ValueError(
            f"column {column.name!r} holds {values[huge][0]} in data row {huge.argmax() + 1}; "
            "empty that cell, or leave the column out with --exclude"
        )
    return values


def _fill(
    numbers: list[Numbers],
    spreads: list[Spread],
    categories: list[Categories],
    n_rows: int,
    standardise: bool,
) -> np.ndarray:
    width = len(numbers) + sum(column.n_categories for column in categories)
    job = f"a matrix of {count(n_rows, 'row')} and {count(width, 'feature')}"
    check_memory(job, 4 * n_rows * width, "use fewer columns")
    matrix = np.zeros((n_rows, width), np.float32)

    # One common unit changes no neighbour, and brings extreme numbers within float32.
    widest = max((spread.range for spread in spreads), default=1)
    common_unit = 1 if 1e-12 < widest < 1e12 else widest
    units = [spread.deviation if standardise else common_unit for spread in spreads]
    for start in range(0, len(numbers), _BLOCK):
        block = range(start, min(start + _BLOCK, len(numbers)))
        rescaled = [_rescale(numbers[i].load(), spreads[i], units[i]) for i in block]
        matrix[:, block.start : block.stop] = np.array(rescaled).T

    # Another category is as far away as another value of a typical numeric column.
    deviations = [spread.deviation / unit for spread, unit in zip(spreads, units, strict=True)]
    weight = np.median(deviations) if deviations else 1
    start = len(numbers)
    for column in categories:
        rows = np.flatnonzero(column.codes >= 0)
        matrix[rows, start + column.codes[rows]] = weight
        start += column.n_categories
    return matrix


def _rescale(values: np.ndarray, spread: Spread, unit: float) -> np.ndarray:
    """Shifted before rounding, or float32 would lose the differences between large numbers."""
    filled = np.where(np.isnan(values), spread.mean, values)
    return ((filled - spread.low) / unit).astype(np.float32)

"""Turns columns into the matrix in which near rows are alike."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from suffuse._checks import check_memory
from suffuse._wording import count, listing
from suffuse.encoding._columns import Categories, Column, LeftOut, Numbers
from suffuse.encoding._scaling import Spread, measure, ranges_differ_widely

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


def assemble(source: str, found: list[Column], n_rows: int, scale: str) -> Features:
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

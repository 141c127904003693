"""Decides what each column of a table is, or why it is of no use as a feature."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from suffuse._wording import listing
from suffuse.encoding._categories import ID, Categories
from suffuse.encoding._dates import Dates
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict
from suffuse.encoding._names import find_columns, is_earlier_result, may_name_a_counter, numbered
from suffuse.encoding._numbers import ROW_COUNTER, Numbers
from suffuse.encoding._texts import Texts
from suffuse.encoding._vectors import Vectors

# The first kind that takes a column has it.
KINDS: tuple[type[Kind], ...] = (Numbers, Vectors, Dates, Texts, Categories)
TARGET = LeftOut("target")


def choose_columns(
    table: pa.Table,
    argument: str,
    only: Sequence[str],
    exclude: Sequence[str],
    target: str | None,
    metric: str,
    as_column: Callable[..., Column],
) -> dict[str, Verdict]:
    """The verdict on each column, in the table's order. At least one is used."""
    if table.num_rows == 0:
        raise ValueError(f"{argument} has no rows")
    names = table.column_names
    verdicts = _ruled_out(names, argument, only, exclude, target)
    distinct = numbered(names)

    def column(place: int, wanted: bool) -> Column:
        return as_column(distinct[place], table.column(place), wanted=wanted)

    def judge(place: int, wanted: bool) -> Verdict:
        return _judge(column(place, wanted), metric)

    verdicts |= {i: judge(i, bool(only)) for i in range(len(names)) if i not in verdicts}
    if _none_is_used(verdicts):
        # Consecutive numbers that are all there is, and are not named as an id, are the data.
        counters = [i for i, verdict in verdicts.items() if verdict is ROW_COUNTER]
        verdicts |= {i: judge(i, True) for i in counters if not may_name_a_counter(names[i])}
    if _none_is_used(verdicts):
        # So are single words, such as addresses on the web or sequences of letters.
        words = [i for i, v in verdicts.items() if v is ID and not may_name_a_counter(names[i])]
        verdicts |= {i: Texts.learn(column(i, True)) for i in words if column(i, True).is_text}
    found = {name: verdicts[place] for place, name in enumerate(distinct)}
    if _none_is_used(verdicts):
        raise ValueError(f"{argument} has no column to use as a feature{_reasons(found)}")
    return found


def choose_content(column: Column) -> dict[str, Verdict]:
    """The verdict on a list of strings, which are texts even if they look like anything else."""
    if not column.filled.any():
        raise ValueError("every text is empty")
    return {column.name: Texts.learn(column)}


def _ruled_out(
    names: list[str], argument: str, only: Sequence[str], exclude: Sequence[str], target: str | None
) -> dict[int, Verdict]:
    """The columns that are left out whatever they hold."""
    wanted = set(find_columns(names, only, argument))
    targets = find_columns(names, [] if target is None else [target], argument)
    if wanted.intersection(targets):
        raise ValueError("the choice of columns names the target, which cannot also be a feature")
    others = [place for place in range(len(names)) if place not in wanted]
    echoes = [place for place in others if is_earlier_result(names[place], names)]
    unwanted = find_columns(names, exclude, argument) + (others if wanted else [])
    return {
        **dict.fromkeys(echoes, LeftOut("earlier result")),
        **dict.fromkeys(unwanted, LeftOut("as asked")),
        **dict.fromkeys(targets, TARGET),
    }


def _judge(column: Column, metric: str) -> Verdict:
    if column.cells.null_count == len(column.cells):
        return LeftOut("empty")
    verdict = next(filter(None, (kind.fit(column) for kind in KINDS)), None)
    if verdict is None or isinstance(verdict, LeftOut):
        return verdict or LeftOut(f"type {column.type}")
    kind, block = verdict
    if block.empty.all():
        return LeftOut("empty")
    # A constant adds nothing to a distance, but it is part of an angle.
    if kind.measured and metric != "cosine" and _is_constant(block):
        return LeftOut("constant")
    return verdict


def _is_constant(block: Block) -> bool:
    return not (np.fmin.reduce(block.values) < np.fmax.reduce(block.values)).any()


def _none_is_used(verdicts: dict[int, Verdict]) -> bool:
    return all(isinstance(verdict, LeftOut) for verdict in verdicts.values())


def _reasons(found: dict[str, Verdict]) -> str:
    names = defaultdict(list)
    for name, verdict in found.items():
        if isinstance(verdict, LeftOut) and verdict is not TARGET:
            names[verdict.reason].append(name)
    return "".join(f"; {reason}: {listing(some)}" for reason, some in names.items())

"""Decides what each column of a table is, or why it is of no use as a feature."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from suffuse._base.wording import listing
from suffuse.encoding._categories import ID, Categories
from suffuse.encoding._content import Content
from suffuse.encoding._dates import Dates
from suffuse.encoding._embedder import Function
from suffuse.encoding._images import Images, lists_files
from suffuse.encoding._kind import Block, Column, Kind, LeftOut, Verdict
from suffuse.encoding._names import find_columns, is_earlier_result, may_name_a_counter, numbered
from suffuse.encoding._numbers import ROW_COUNTER, Numbers
from suffuse.encoding._report import NoFeaturesError
from suffuse.encoding._settings import Settings, nothing_to_embed
from suffuse.encoding._texts import Texts
from suffuse.encoding._vectors import Vectors

# The first kind that takes a column has it. 7.png would pass for a number with a unit.
KINDS: tuple[type[Kind], ...] = (Images, Numbers, Vectors, Dates, Texts, Categories)
TARGET = LeftOut("target")


def choose_columns(table: pa.Table, argument: str, settings: Settings) -> dict[str, Verdict]:
    """The verdict on each column, in the table's order. At least one is used."""
    if table.num_rows == 0:
        raise ValueError(f"{argument} has no rows")
    names = table.column_names
    verdicts = _ruled_out(names, argument, settings)
    distinct = numbered(names)

    def column(place: int, wanted: bool) -> Column:
        return Column(distinct[place], table.column(place), settings, wanted)

    def judge(place: int, wanted: bool) -> Verdict:
        return _judge(column(place, wanted), settings.metric)

    chosen = bool(settings.columns)
    verdicts |= {i: judge(i, chosen) for i in range(len(names)) if i not in verdicts}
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
        raise NoFeaturesError(f"{argument} has no column to use as a feature{_reasons(found)}")
    return _embedded(found, lambda name: column(distinct.index(name), True), argument, settings)


def choose_content(cells: pa.ChunkedArray, argument: str, settings: Settings) -> dict[str, Verdict]:
    """The verdict on a list of strings, which are paths or texts, whatever else they look like."""
    column = Column("text", cells, settings)
    if not column.filled.any():
        raise ValueError(f"every text of {argument} is empty")
    if lists_files(column):
        column = Column("file", cells, settings)
        verdict = Images.learn(column)
    else:
        verdict = Texts.learn(column)
    if isinstance(verdict, LeftOut):
        raise ValueError(f"{argument} lists files, but has {verdict.reason}")
    return _embedded({column.name: verdict}, lambda _: column, argument, settings)


def _embedded(
    found: dict[str, Verdict], column: Callable[[str], Column], argument: str, settings: Settings
) -> dict[str, Verdict]:
    """The same verdicts, with an embedding for each column that the embedder takes."""
    if (embedder := settings.embed) is None:
        return found
    used = {name: verdict for name, verdict in found.items() if not isinstance(verdict, LeftOut)}
    taken = {
        name: (kind, block)
        for name, (kind, block) in used.items()
        if isinstance(kind, Content) and embedder.takes(kind.medium)
    }
    if not taken:
        raise nothing_to_embed(argument)
    if isinstance(embedder, Function) and len({kind.medium for kind, _ in taken.values()}) > 1:
        raise ValueError(
            f"a function for embed takes either texts or images, but {argument} has both, in "
            f"{listing(map(repr, taken))}; leave one out, or embed it yourself as a column of lists"
        )
    return found | {
        name: kind.embedded(embedder, column(name), block) for name, (kind, block) in taken.items()
    }


def _ruled_out(names: list[str], argument: str, settings: Settings) -> dict[int, Verdict]:
    """The columns that are left out whatever they hold."""
    wanted = set(find_columns(names, settings.columns, argument))
    targets = find_columns(names, [] if settings.target is None else [settings.target], argument)
    if wanted.intersection(targets):
        raise ValueError("the choice of columns names the target, which cannot also be a feature")
    others = [place for place in range(len(names)) if place not in wanted]
    echoes = [place for place in others if is_earlier_result(names[place], names)]
    unwanted = find_columns(names, settings.exclude, argument) + (others if wanted else [])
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

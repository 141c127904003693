"""Splits a file of votes into its sources, and joins it to the rows as a label file is joined."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from suffuse._base import cells
from suffuse._base.errors import InputError
from suffuse._base.keys import ROW_NUMBER, texts
from suffuse._base.wording import count, fold, listing
from suffuse.targets._join import FILE_NAME, PURPOSE, ROW, LabelColumn, Table, some_lines
from suffuse.targets._votes import ITEM, LABEL, SOURCE

_INDEX = re.compile(r"|index|unnamed: 0")
# The join is given the lines' numbers as their labels, in a column of this name.
_LINE = "line of votes"

# Joins a label file, given the name of its column of labels.
Join = Callable[[Table, str], LabelColumn]


@dataclass(frozen=True)
class VoteFile:
    """A file's columns that name rows, and for each source its lines and their cells.

    If `keys` has no column, the lines are in the order of the rows.
    """

    file: Table
    keys: pa.Table
    n_lines: int
    sources: list[tuple[str, np.ndarray, pa.ChunkedArray]]

    @classmethod
    def of(
        cls, file: Table, own: Collection[str], target: str | None, is_id: Callable[[str], bool]
    ) -> "VoteFile":
        """`file` was read with a header. Its copies of the data's `own` columns hold no votes."""
        lines = _with_header(file, is_id)
        header = list(map(fold, lines.column_names))
        labels = [i for i, name in enumerate(header) if LABEL.fullmatch(name)]
        labels = [i for i, name in enumerate(header) if target and name == fold(target)] + labels
        voters = [i for i, name in enumerate(header) if SOURCE.fullmatch(name)]
        is_long = bool(labels and voters) and len(header) > 2
        others = [i for i in range(len(header)) if i not in labels + voters * is_long]
        kinds = _kinds_of_keys({i: header[i] for i in others}, set(map(fold, own)), is_id)
        keys = next(filter(None, kinds), [])
        if not keys and (is_long or (len(header) > 1 and others[:1] == [0] and _is_key(lines))):
            keys = others[:1]
        if is_long:
            sources = _by_source(lines.column(voters[0]), lines.column(labels[0]), file.name)
        else:
            unused, every = set(keys).union(*kinds), np.arange(len(lines))
            # Several files may each have a column `label`.
            names = {labels[0]: PurePath(file.name).name} if labels else {}
            sources = [
                (names.get(i, lines.column_names[i].strip()), every, lines.column(i))
                for i, name in enumerate(header)
                if i not in unused and not PURPOSE.fullmatch(name)
            ]
        if not sources or (is_long and not keys):
            raise InputError(
                f"{file.name} has only the columns {listing(map(repr, lines.column_names))}",
                "it needs one that names the rows and one for each source, "
                "or the three columns item, source and label",
                code="bad_vote_file",
            )
        return cls(file, lines.select(keys), len(lines), sources)

    def joined(self, join: Join) -> list[tuple[str, LabelColumn]]:
        """Each source's name and its votes."""
        keys, numbers = self.keys, pa.array(np.arange(self.n_lines))
        keys = keys if keys.num_columns else pa.table({"row_0": numbers})
        found = join(replace(self.file, data=keys.append_column(_LINE, numbers)), _LINE)
        # A join may drop lines that are comments.
        places = np.full(self.n_lines, -1)
        places[np.asarray(found.cells)] = np.arange(len(found.rows))

        def column(name: str, lines: np.ndarray, votes: pa.ChunkedArray) -> LabelColumn:
            own = places[lines][places[lines] >= 0]
            source = f"the source {name!r} in {self.file.name}"
            return some_lines(found, source, own, cells.decoded(votes).filter(places[lines] >= 0))

        return [(name, column(name, lines, votes)) for name, lines, votes in self.sources]


def _with_header(file: Table, is_id: Callable[[str], bool]) -> pa.Table:
    """The lines without blank columns. Only a file of two columns may lack a header."""
    named = zip(file.data.column_names, file.data.columns, strict=True)
    lines = file.data.select([i for i, (n, c) in enumerate(named) if n.strip() or any(texts(c))])
    top = [name.strip() for name in lines.column_names]
    if any(_kinds_of_keys({0: fold(top[0])}, set(), is_id)) and not FILE_NAME.fullmatch(top[0]):
        return lines
    columns = list(map(texts, lines.columns))
    recurs = any(name and name in column for name, column in zip(top, columns, strict=True))
    if not (recurs or ROW_NUMBER.fullmatch(top[0]) or FILE_NAME.fullmatch(top[0])):
        return lines
    if len(top) != 2:
        raise InputError(
            f"{file.name} starts with {listing(map(repr, top), 4)}, which looks like votes",
            "give it a header: item, source and label, or row and the name of each source",
            code="missing_header",
        )
    return pa.table({"item": [top[0], *columns[0]], "label": [top[1], *columns[1]]})


def _kinds_of_keys(
    header: dict[int, str], own: set[str], is_id: Callable[[str], bool]
) -> list[list[int]]:
    """The columns that may name rows, by kind, the most likely kind first."""
    numbers, items, index = (
        [i for i, name in header.items() if pattern.fullmatch(name)]
        for pattern in (ROW, ITEM, _INDEX)
    )
    ids = [i for i, name in header.items() if is_id(name)]
    shared = [i for i, name in header.items() if name in own]
    shared_ids = [i for i in ids if i in shared]
    return [numbers and numbers + shared_ids, items, shared_ids, shared, ids, index]


def _is_key(lines: pa.Table) -> bool:
    """Whether the first column names each line that has a vote, and none twice."""
    keys = texts(lines.column(0))
    blank = lines.filter(pa.array([not key for key in keys]))
    is_distinct = len(set(keys) - {""}) == len(keys) - len(blank)
    return is_distinct and not any(any(texts(column)) for column in blank.columns)


def _by_source(
    voters: pa.ChunkedArray, votes: pa.ChunkedArray, name: str
) -> list[tuple[str, np.ndarray, pa.ChunkedArray]]:
    lines: dict[str, list[int]] = {}
    names, spellings = texts(voters), dict[str, str]()
    usual = {voter: spellings.setdefault(fold(voter), voter) for voter in dict.fromkeys(names)}
    for line, voter in enumerate(names):
        lines.setdefault(usual[voter], []).append(line)
    votes, nameless = cells.decoded(votes), np.array(lines.pop("", []), np.intp)
    if len(nameless := nameless[np.array(texts(votes.take(nameless)), object) != ""]):
        raise InputError(
            f"{name} has {count(len(nameless), 'vote')} without a source, the first in data row "
            f"{nameless[0] + 1:,}",
            code="bad_vote",
            row=int(nameless[0]),
        )
    return [(voter, np.array(own), votes.take(own)) for voter, own in lines.items()]

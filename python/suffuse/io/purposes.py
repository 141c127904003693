"""The column `purpose`, which `suggest` writes to say why it chose each row."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from suffuse._base.keys import texts
from suffuse._base.wording import fold

_PURPOSES = ("learn", "check")
# It is purpose_2 beside a table that has a column named purpose.
_NAME = re.compile(r"purpose(_\d+)?")


def split_purposes(
    lines: pa.Table, place: str, target: str | None, own: Mapping[str, pa.ChunkedArray]
) -> tuple[pa.Table, np.ndarray]:
    """The lines of a file of labels without that column, and each one's purpose or "".

    A column that `target` names, or that repeats one of the table's `own`, is another.
    """
    for number, name in reversed(list(enumerate(map(fold, lines.column_names)))):
        if not _NAME.fullmatch(name) or name == fold(target or ""):
            continue
        words = _words(lines.column(number))
        is_known = np.isin(words, _PURPOSES)
        if 2 * is_known.sum() <= np.count_nonzero(words):
            continue
        if name in own and np.isin(_words(own[name]), _PURPOSES).any():
            continue
        for word in words[~is_known & (words != "")][:1]:
            raise ValueError(
                f"{place} has {word!r} in its column {lines.column_names[number]!r}; "
                "a purpose is learn, check or empty"
            )
        if lines.num_columns < 3:
            raise ValueError(f"{place} has no labels yet; add a column named label, and fill it in")
        return lines.remove_column(number), words
    return lines, np.full(len(lines), "", object)


def _words(column: pa.ChunkedArray) -> np.ndarray:
    return np.array([fold(text) for text in texts(column)], object)

"""Makes what the library says of one batch of rows true of the whole file."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from suffuse._base.wording import count
from suffuse.cli.summary import Summary

_ROW = re.compile(r"(?<= in data row )\d+|(?<= at row )\d+")
_STRAYS = re.compile(
    r"(?s)(?P<start>(?P<column>.*?), but also .*; )(?P<n>[\d,]+) such cells? counted as empty"
)


class BatchMessages:
    """Counts rows from the file's start, and gives one warning for a column's stray cells."""

    def __init__(self) -> None:
        self._warnings: dict[str, str] = {}
        self._n_strays = Counter[str]()

    @contextmanager
    def after(self, n_rows: int, name: str) -> Iterator[None]:
        """For the work on a batch that follows `n_rows` rows of the file `name`."""

        def placed(message: object) -> str:
            text = re.sub(r"^data\b", lambda _: name, str(message))
            return _ROW.sub(lambda number: str(int(number[0]) + n_rows), text)

        try:
            with warnings.catch_warnings(record=True) as caught:
                yield
        except ValueError as error:
            raise ValueError(placed(error)) from None
        for text in (placed(warning.message) for warning in caught):
            if strays := _STRAYS.fullmatch(text):
                self._warnings.setdefault(strays["column"], strays["start"])
                self._n_strays[strays["column"]] += int(strays["n"].replace(",", ""))
            else:
                self._warnings[text] = text

    def warn(self, summary: Summary) -> None:
        """Give the warnings of all batches."""
        for topic, text in self._warnings.items():
            n = self._n_strays[topic]
            summary.warn(f"{text}{count(n, 'such cell')} counted as empty" if n else text)

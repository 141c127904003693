"""How the labelled rows came to be labelled, as far as their files say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from suffuse.io.label_files import Entries


@dataclass(frozen=True)
class Origins:
    """The rows that were drawn at random, those that were suggested, and those that came last."""

    # The labelled rows whose purpose is `check`, and how many other such rows have no label.
    checks: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    n_skipped_checks: int = 0
    # The labelled rows whose purpose is `learn`.
    suggested: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    # The rows that only the last source labels; None unless an earlier one labels any.
    latest: np.ndarray | None = None

    @property
    def are_chosen(self) -> bool:
        """Whether some labels are known not to be random, and none are known to be."""
        return len(self.suggested) > 0 and len(self.checks) == 0

    @classmethod
    def of(cls, sources: Sequence[Entries], is_filled: np.ndarray) -> Self:
        """`is_filled` says which cells of all the sources, one after another, hold a label."""
        rows = np.concatenate([source.rows for source in sources])
        checking, learning = (
            np.concatenate([source.has_purpose(purpose) for source in sources])
            for purpose in ("check", "learn")
        )
        drawn = np.unique(rows[checking & (rows >= 0)])
        checks = drawn[np.isin(drawn, rows[is_filled])]
        is_last = np.arange(len(rows)) >= len(rows) - len(sources[-1].rows)
        earlier = rows[is_filled & ~is_last]
        return cls(
            checks,
            len(drawn) - len(checks),
            np.unique(rows[learning & is_filled]),
            np.setdiff1d(rows[is_filled & is_last], earlier) if len(earlier) else None,
        )
